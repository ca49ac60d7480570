"""Reduces an image's maps to the pixels that each pair of segments shares. This runs on workers."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from evalpipe.io.formats.panoptic.id_maps import VOID, IdMap, PackedMap, decode_id_map
from evalpipe.io.storage.files import File
from evalpipe.metrics.arrays import Array, Ints, stable_order, totals
from evalpipe.metrics.bands import Canvas, Runs, meeting
from evalpipe.model.errors import InputError, try_each
from evalpipe.tasks.maps.workers import Uncounted, attempted

_CELLS_IN_A_TABLE = 1 << 16


class Stored(NamedTuple):
    content: File | PackedMap
    place: str


class Batch(NamedTuple):
    images: list[list[Stored]]  # each has the truth first, then each model
    boundary: bool


@dataclass
class Counted:
    """One image. `cells` has, for each model, rows of true id, predicted id and shared pixels.

    With `boundary` there follow the pixels that their bands share, and those of either band.
    """

    digests: list[str | None]
    turned: list[bool]
    cells: list[Ints]


class _Bands(NamedTuple):
    runs: Runs
    at: Ints
    areas: Ints


def count_batch(batch: Batch) -> list[Counted | Uncounted]:
    return [
        attempted(
            partial(_count_image, sides, batch.boundary),
            [content for content, _ in sides if isinstance(content, File)],
        )
        for sides in batch.images
    ]


def _read(side: Stored) -> tuple[IdMap, str | None]:
    if isinstance(side.content, PackedMap):
        return side.content.unpacked(side.place), None
    data, digest = side.content.read()
    return decode_id_map(data, side.place), digest


def _count_image(sides: list[Stored], boundary: bool) -> Counted:
    maps, digests = zip(*try_each(_read, sides), strict=True)
    truth, models = maps[0], range(1, len(maps))
    bands = _bands(truth, whole_void=True) if boundary else None
    cells = try_each(lambda at: _cells(truth, bands, maps[at], sides[at].place), models)
    return Counted(list(digests), [id_map.is_turned for id_map in maps], cells)


def _cells(truth: IdMap, true_bands: _Bands | None, model: IdMap, place: str) -> Ints:
    if (truth.height, truth.width) != (model.height, model.width):
        raise InputError(
            place,
            f"its size is {model.width}×{model.height}, "
            f"but the truth's is {truth.width}×{truth.height}",
            "Predict at the truth's size; resize maps of ids only by nearest neighbour.",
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
    """The bands of all segments, in their places in the image."""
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
