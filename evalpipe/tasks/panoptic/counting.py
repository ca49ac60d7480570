"""Reduces an image's maps to the pixels that each pair of segments shares. This runs on workers."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from evalpipe.io.formats.panoptic.id_maps import VOID, IdMap
from evalpipe.metrics.arrays import Array, Ints, stable_order, totals
from evalpipe.metrics.bands import Canvas, Runs, meeting
from evalpipe.model.errors import InputError, try_each
from evalpipe.tasks.maps.pairs import Side

_CELLS_IN_A_TABLE = 1 << 16


@dataclass
class Counted:
    """One image. `cells` has, for each model, rows of true id, predicted id and shared pixels.

    With `boundary`, three more columns give the overlap of the two boundary bands and their areas.
    """

    turned: list[bool]
    cells: list[Ints]


class _Bands(NamedTuple):
    runs: Runs
    at: Ints
    areas: Ints


def count_sides(sides: list[Side[IdMap]], boundary: bool) -> Counted:
    """Count one image's overlaps. The truth comes first, then each model."""
    truth = sides[0].label_map
    bands = _bands(truth, whole_void=True) if boundary else None
    cells = try_each(lambda model: _cells(truth, bands, model.label_map, model.place), sides[1:])
    return Counted([side.label_map.is_turned for side in sides], cells)


def _cells(truth: IdMap, true_bands: _Bands | None, model: IdMap, place: str) -> Ints:
    if (truth.height, truth.width) != (model.height, model.width):
        raise InputError(
            place,
            f"its size is {model.width}×{model.height}, "
            f"but the truth's is {truth.width}×{truth.height}",
            "Predict at the truth's size; resize maps of ids only by nearest neighbour.",
            "size_mismatch",
        )
    size = len(model.ids)
    ours, theirs, both = meeting(truth.runs, model.runs)
    keys = truth.at[ours] * size + model.at[theirs]
    if len(truth.ids) * size <= _CELLS_IN_A_TABLE:  # faster than a sort
        table = np.bincount(keys, both.lengths)
        cells = np.flatnonzero(table)
        pixels = table[cells]
    else:
        cells, at = np.unique(keys, return_inverse=True)
        pixels = np.bincount(at, both.lengths)
    true_at, model_at = np.divmod(cells, size)
    columns: list[Array] = [truth.ids[true_at], model.ids[model_at], pixels]
    if true_bands is not None:
        bands = _bands(model, whole_void=False)
        ours, theirs, both = meeting(true_bands.runs, bands.runs)
        at = np.searchsorted(cells, true_bands.at[ours] * size + bands.at[theirs])
        shared = totals(at, both.lengths, len(cells))
        columns += [shared, true_bands.areas[true_at], bands.areas[model_at]]
    return np.column_stack(columns).astype(np.int32)


def _bands(id_map: IdMap, whole_void: bool) -> _Bands:
    """Return the boundary bands of all segments, at their positions in the image."""
    canvas, order = Canvas(id_map.height, id_map.width), stable_order(id_map.at)
    void = order[:0]
    if whole_void and id_map.ids[0] == VOID:
        void, order = np.split(order, [np.count_nonzero(id_map.at == 0)])
    apart = canvas.bands(id_map.runs.at(order).moved(id_map.at[order] * canvas.stride))
    at = apart.starts // canvas.stride
    bands, whole = apart.moved(-at * canvas.stride), id_map.runs.at(void)
    runs = Runs(np.append(whole.starts, bands.starts), np.append(whole.stops, bands.stops))
    at = np.append(np.zeros_like(void), at)
    areas = totals(at, runs.lengths, len(id_map.ids)).astype(np.int64)
    by_position = np.argsort(runs.starts, kind="stable")
    return _Bands(runs.at(by_position), at[by_position], areas)
