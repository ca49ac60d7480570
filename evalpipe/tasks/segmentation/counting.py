"""Reduces pairs of label maps to counts of (truth, prediction) values. This runs on workers."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from evalpipe.io.formats.images import UPRIGHT
from evalpipe.io.formats.label_maps import (
    LabelMap,
    PackedMap,
    Spacing,
    looks_continuous,
)
from evalpipe.metrics.arrays import Array, Ints, totals
from evalpipe.model import limits
from evalpipe.model.errors import InputError, try_each
from evalpipe.tasks.maps.pairs import Side
from evalpipe.tasks.segmentation.grids import aligned, remarks_on_pair, require_same_grid

# A code says what a pixel stores: a plain value, a colour, or a palette index and its colour.
RGB, PALETTE = 1 << 32, 1 << 33
_PIXELS_IN_CACHE = 1 << 17
_MANY_VALUES = 16  # with fewer, a map is not tested for being continuous


class FileFacts(NamedTuple):
    values: list[int]  # the pixel values that occur, unless they are colours
    shades: list[int]  # the grey level of each value, if the file has a grey palette
    nodata: tuple[int, int] | None  # the value marked as missing and its code, if it occurs
    is_turned: bool
    remarks: frozenset[str]  # codes of the findings about the file


@dataclass
class Counted:
    """One image. `cells` has, for each model, rows of truth code, predicted code and pixels."""

    facts: list[FileFacts] = field(default_factory=list)
    cells: list[Ints] = field(default_factory=list)
    shape: tuple[int, ...] = ()
    spacing: Spacing | None = None  # from the truth's header
    kept: list[PackedMap] = field(default_factory=list)  # for maps that cannot be read again


def empty_like(label_map: LabelMap) -> LabelMap:
    return LabelMap(np.zeros_like(label_map.pixels, np.uint8), grid=label_map.grid)


def with_empty_maps(sides: list[Side[LabelMap] | None]) -> list[Side[LabelMap]]:
    """A source without a file gets a map of zeros, on the grid of the first source with one."""
    first = next(side for side in sides if side)
    return [side or Side(empty_like(first.label_map), first.place) for side in sides]


def codes_of(label_map: LabelMap, values: Array) -> Ints:
    codes = values.astype(np.int64)
    if label_map.palette is not None:
        codes = PALETTE | codes << 24 | label_map.palette[codes]
    return RGB | codes if label_map.is_rgb else codes


def values_of(codes: Ints) -> Ints:
    """The inverse of `codes_of`."""
    return np.select([codes >= PALETTE, codes >= RGB], [codes >> 24 & 0xFF, codes - RGB], codes)


def count_sides(sides: list[Side[LabelMap] | None]) -> Counted:
    """Count one image's pixels. The truth comes first, then each model."""
    truth, *models = with_empty_maps(sides)
    models = [replace(m, label_map=aligned(truth.label_map, m.label_map)) for m in models]
    try_each(lambda m: require_same_grid(truth.label_map, m.label_map, m.place), models)
    found = try_each(lambda m: _cells(truth.label_map, m.label_map, truth.place, m.place), models)
    counted = Counted([_facts(truth.label_map, found[0][1])])
    grid = truth.label_map.grid
    counted.shape, counted.spacing = truth.label_map.pixels.shape, grid.spacing if grid else None
    for model, (cells, _, values) in zip(models, found, strict=True):
        counted.cells.append(cells)
        counted.facts.append(
            _facts(model.label_map, values, remarks_on_pair(grid, model.label_map.grid))
        )
    return counted


def _facts(label_map: LabelMap, values: Array, remarks: frozenset[str] = frozenset()) -> FileFacts:
    listed = [] if label_map.is_rgb else sorted(set(values.tolist()))
    shades = [] if label_map.shades is None else label_map.shades[listed].tolist()
    nodata = None
    if label_map.nodata is not None and label_map.nodata in listed:
        nodata = label_map.nodata, int(codes_of(label_map, np.array([label_map.nodata]))[0])
    remarks |= label_map.remarks
    if len(listed) > _MANY_VALUES and looks_continuous(label_map.pixels):
        remarks |= {"maps_need_threshold"}
    return FileFacts(listed, shades, nodata, label_map.orientation != UPRIGHT, remarks)


def _cells(
    truth: LabelMap, predicted: LabelMap, truth_place: str, place: str
) -> tuple[Ints, Array, Array]:
    """Return the rows of counts, and each row's value in the truth and in the prediction."""
    ours, theirs = truth.pixels, predicted.pixels
    if ours.flags.f_contiguous:  # as NIfTI is stored, so that nothing is copied
        ours, theirs = ours.T, theirs.T
    ours, theirs = ours.ravel(), theirs.ravel()
    starts = _run_starts(ours, theirs)
    lengths = np.diff(starts, append=len(ours))
    ours, theirs = ours.take(starts), theirs.take(starts)
    pixels: Array
    if ours.dtype == np.uint8 and theirs.dtype == np.uint8:  # few enough pairs for one table
        table = np.bincount(ours.astype(np.intp) << 8 | theirs, lengths)
        cells = np.flatnonzero(table > 0)
        true_values, values, pixels = cells >> 8, cells & 0xFF, table[cells]
    else:
        true_distinct, true_at = _distinct(ours, truth_place)
        distinct, at = _distinct(theirs, place)
        cells, cell_at = _distinct(true_at * len(distinct) + at, None)
        rows, columns = np.divmod(cells, len(distinct))
        true_values, values = true_distinct[rows], distinct[columns]
        pixels = totals(cell_at, lengths, len(cells))
    codes = codes_of(truth, true_values), codes_of(predicted, values)
    return np.column_stack([*codes, pixels.astype(np.int64)]), true_values, values


def _run_starts(ours: Array, theirs: Array) -> Ints:
    """Find where either map changes. Label maps have far fewer runs than pixels."""
    starts = [np.zeros(1, np.int64)]
    for first in range(0, len(ours), _PIXELS_IN_CACHE):
        a, b = (pixels[first : first + _PIXELS_IN_CACHE + 1] for pixels in (ours, theirs))
        changes = a[1:] != a[:-1]
        changes |= b[1:] != b[:-1]
        starts.append(changes.nonzero()[0] + (first + 1))
    return np.concatenate(starts)


def _distinct(values: Array, place: str | None) -> tuple[Array, Ints]:
    if values.min() >= 0 and values.max() < 1 << 16:  # a table is faster than a sort
        present = np.bincount(values) > 0
        return np.flatnonzero(present), (np.cumsum(present) - 1)[values]
    distinct, at = np.unique(values, return_inverse=True)
    if place is not None and len(distinct) > limits.VALUES_IN_A_LABEL_MAP:
        raise InputError(
            place,
            f"it holds more than the limit of {limits.VALUES_IN_A_LABEL_MAP:,} distinct values",
            "Check that this is a label map, not a photograph.",
            "too_large",
        )
    return distinct, at
