"""Measures one case's surface distances, class by class. This runs on workers."""

from typing import NamedTuple

import numpy as np

from evalpipe.io.formats.label_maps import LabelMap, Reading, Spacing, decode_label_map
from evalpipe.io.storage.files import File
from evalpipe.metrics.arrays import Array, Bools
from evalpipe.model.errors import InputError
from evalpipe.tasks.segmentation.distances import Distances, surface_distances
from evalpipe.tasks.segmentation.grids import aligned

_MOST_COMPARISONS = 16  # past this many values, a table is quicker


class Masks(NamedTuple):
    """The stored values that make up one class in a case."""

    truth: list[int]
    predicted: list[int]
    tolerance: float | None


class Case(NamedTuple):
    spacing: Spacing
    scored: list[int] | None  # the truth's values that count; None when all do
    masks: list[list[Masks]]  # for each model
    pooled_hd95: bool


class StoredCase(NamedTuple):
    """Each list has the truth first, then each model."""

    case: Case
    files: list[File]
    digests: list[str]
    readings: list[Reading]


def measure_stored(batch: list[StoredCase]) -> list[list[list[Distances]]]:
    return [
        measure_case(stored.case, list(map(_read, stored.files, stored.digests, stored.readings)))
        for stored in batch
    ]


def measure_case(case: Case, maps: list[LabelMap]) -> list[list[Distances]]:
    truth, *models = (maps[0].pixels, *(aligned(maps[0], own).pixels for own in maps[1:]))
    scored = None if case.scored is None else _mask(truth, case.scored)

    def measure(predicted: Array, masks: Masks) -> Distances:
        ours, theirs = _mask(truth, masks.truth), _mask(predicted, masks.predicted)
        if scored is not None:
            theirs &= scored
        return surface_distances(ours, theirs, case.spacing, masks.tolerance, case.pooled_hd95)

    return [
        [measure(pixels, masks) for masks in own]
        for pixels, own in zip(models, case.masks, strict=True)
    ]


def _read(file: File, digest: str, reading: Reading) -> LabelMap:
    data, found = file.read()
    if found != digest:
        raise InputError(file.place, "the file changed while it was read", "Run again.")
    return decode_label_map(data, file.place, reading)


def _mask(pixels: Array, values: list[int]) -> Bools:
    if len(values) > _MOST_COMPARISONS:
        return np.isin(pixels, values)
    mask: Bools = pixels == values[0]
    for value in values[1:]:
        mask |= pixels == value
    return mask
