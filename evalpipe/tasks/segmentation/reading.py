"""Sends the paired label maps to workers, and collects their counts."""

import math
from array import array
from collections.abc import Iterator
from typing import Any

import numpy as np

from evalpipe.config.addresses import is_url
from evalpipe.data.file_pairs import NO_FILE, Paired, outcomes_of
from evalpipe.data.job import Job
from evalpipe.io.formats.label_maps import (
    LabelMap,
    Reading,
    Spacing,
    decode_label_map,
    label_map_of,
)
from evalpipe.io.formats.labels import whole
from evalpipe.io.formats.memory import as_array, digest_of_arrays, sample_in
from evalpipe.metrics.arrays import Array, Ints, spans
from evalpipe.model.errors import InputError
from evalpipe.model.roles import TRUTH, Role
from evalpipe.tasks.maps.workers import Uncounted, gathered
from evalpipe.tasks.segmentation.counting import (
    Batch,
    Counted,
    Side,
    count_batch,
    count_sides,
    empty_like,
    read_file,
    with_empty_maps,
)
from evalpipe.tasks.segmentation.file_notes import FileNotes
from evalpipe.tasks.segmentation.settings import SegmentationSettings

_IMAGES_AT_ONCE = 8
# Decoding PNG holds the interpreter lock. Fewer pixels take less time than processes to start.
PIXELS_FOR_PROCESSES = 200_000_000


class MapFiles:
    """`names` has each role's files in the order of the images, with the truth first."""

    def __init__(self, job: Job[SegmentationSettings], paired: Paired) -> None:
        self.job, self.names = job, (names := paired.files)
        self.outcomes: list[Counted] | None = outcomes_of(job, paired)
        self.entries = {role: job.store.entries[role] for role in names}
        self.readings = {role: _reading(job, role) for role in names}
        self.notes = FileNotes(list(names))
        self.codes: Ints = np.zeros(0, np.int64)  # all that occur
        self.shapes: list[tuple[int, ...]] = []
        self.spacings: list[Spacing | None] = []

    @property
    def are_all_stored(self) -> bool:
        """Whether a worker can read every map."""
        are_files = all(e.address and NO_FILE not in self.names[r] for r, e in self.entries.items())
        return self.outcomes is None and are_files

    @property
    def can_decode_again(self) -> bool:
        return self.outcomes is None or all(outcome.kept for outcome in self.outcomes)

    @property
    def are_volumes(self) -> bool:
        return any(len(shape) == 3 for shape in self.shapes)

    @property
    def at_once(self) -> int:
        """The number of pairs in a batch. One volume is enough work."""
        return 1 if self.are_volumes or self._are_nifti else _IMAGES_AT_ONCE

    @property
    def _are_nifti(self) -> bool:
        return self.entries[TRUTH].format == "nifti"

    def count(self) -> dict[Role, Array]:
        """Return each model's rows of sample, true value, predicted value and pixel count.

        Values are positions in `codes`. The rows grow with the images, so they use 32 bits.
        """
        models, positions = list(self.names)[1:], dict[int, int]()
        rows = {role: array("i") for role in models}  # these grow in place, without a copy
        for sample, counted in gathered(self._counted()):
            for role, digest, facts in zip(self.names, counted.digests, counted.facts, strict=True):
                if self.names[role][sample] == NO_FILE:
                    continue
                self.entries[role].record(self.names[role][sample], digest)
                self.notes.add(role, self.names[role][sample], facts)
            self.shapes.append(counted.shape)
            self.spacings.append(counted.spacing)
            for role, cells in zip(models, counted.cells, strict=True):
                for true_code, code, pixels in cells.tolist():
                    true_at = positions.setdefault(true_code, len(positions))
                    at = positions.setdefault(code, len(positions))
                    rows[role].extend((sample, true_at, at, pixels))
        self.codes = np.array(list(positions), np.int64)
        self._refuse_threshold_beyond_truth()
        return {role: np.frombuffer(rows[role], np.intc).reshape(-1, 4) for role in models}

    def _refuse_threshold_beyond_truth(self) -> None:
        """Masks that a threshold has emptied or filled would agree perfectly."""
        threshold, values = self.readings[TRUTH].threshold, self.notes.values[TRUTH]
        if threshold is not None and values and not {0, 1} <= values:
            raise InputError(
                self.entries[TRUTH].place(),
                f"`threshold: {threshold:g}` leaves no {'back' if 1 in values else 'fore'}ground "
                "in any of the truth's maps",
                "Give the threshold in the pixels' own units, such as 0.5 for probabilities or 128 "
                "for 8-bit images.",
            )

    def decode_again(self, role: Role, sample: int) -> LabelMap:
        if self.outcomes is not None:
            return self.outcomes[sample].kept[list(self.names).index(role)].unpacked()
        entry, name = self.entries[role], self.names[role][sample]
        if name == NO_FILE:
            other = next(role for role, names in self.names.items() if names[sample] != NO_FILE)
            return empty_like(self.decode_again(other, sample))
        if entry.address is None:
            return read_side(self.job, role, name).label_map
        return decode_label_map(entry.consult(name), entry.place(name), self.readings[role])

    def _counted(self) -> Iterator[Counted | Uncounted]:
        if self.outcomes is not None:
            yield from self.outcomes
        elif any(entry.address is None for entry in self.entries.values()):
            for names in zip(*self.names.values(), strict=True):
                sides = [
                    None if name == NO_FILE else read_side(self.job, role, name)
                    for role, name in zip(self.names, names, strict=True)
                ]
                yield count_sides(with_empty_maps(sides))
        else:
            yield from self._counted_by_workers()

    def _counted_by_workers(self) -> Iterator[Counted | Uncounted]:
        images = min(map(len, self.names.values()))
        batches = [self._batch(span) for span in spans(images, self.at_once)]
        executor, stage = self.job.executor, "Reading label maps"
        for batch in executor.distribute(count_batch, batches, stage, self._is_heavy(batches)):
            yield from batch

    def _batch(self, span: slice) -> Batch:
        return Batch(
            [entry.file() for entry in self.entries.values()],
            [
                [None if n == NO_FILE else entry.stored_name(n) for n in self.names[role][span]]
                for role, entry in self.entries.items()
            ],
            list(self.readings.values()),
        )

    def _is_heavy(self, batches: list[Batch]) -> bool:
        """Whether processes would help, judging by the first image. Downloads need only threads."""
        if len(batches) < 2 or any(is_url(folder.address) for folder in batches[0].folders):
            return False
        if self._are_nifti:  # zlib and NumPy release the lock
            return False
        [first] = count_batch(self._batch(slice(1)))
        if isinstance(first, Uncounted) or len(first.shape) == 3:
            return False
        pixels = math.prod(first.shape)
        return pixels * sum(map(len, self.names.values())) >= PIXELS_FOR_PROCESSES


def read_side(job: Job[SegmentationSettings], role: Role, name: str) -> Side:
    entry, source = job.store.entries[role], job.config.sources[role]
    if source.data is not None:
        return adopt_side(job, role, sample_in(source, name), entry.place(name))
    return read_file(entry.file(name), _reading(job, role))


def adopt_side(job: Job[SegmentationSettings], role: Role, value: Any, place: str) -> Side:
    pixels = as_array(value, place)
    # `argmax` gives 64 bits a pixel, which are slow to hash and to count.
    is_wide = pixels.dtype.kind in "iu" and pixels.itemsize > 1 and pixels.size > 0
    is_flat = pixels.ndim == 2 or 1 in pixels.shape  # three channels of bytes would be colours
    if is_wide and is_flat and pixels.min() >= 0 and pixels.max() <= 0xFF:
        pixels = pixels.astype(np.uint8)
    return Side(label_map_of(pixels, place, _reading(job, role)), place, digest_of_arrays(pixels))


def _reading(job: Job[SegmentationSettings], role: Role) -> Reading:
    config, source = job.config, job.config.sources[role]
    ignored = map(whole, config.ignore if role == TRUTH else ())
    void_values = tuple(value for value in ignored if value is not None and value not in (0, 1))
    axes = len(config.spacing or ())
    return Reading(bool(config.colors), source.palette, axes, source.threshold, void_values)
