"""Reads the paired label maps, and collects their pixel counts and what their headers say."""

from array import array
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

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
from evalpipe.metrics.arrays import Array, Ints
from evalpipe.model.errors import InputError, examples
from evalpipe.model.findings import Findings
from evalpipe.model.roles import PREDICTIONS, TRUTH, Role
from evalpipe.tasks.maps.pairs import ImagePairs, MapSource, Side
from evalpipe.tasks.segmentation.counting import Counted, FileFacts, count_sides, empty_like
from evalpipe.tasks.segmentation.settings import SegmentationSettings

# No one would pick greys this close to tell classes apart by eye.
_CLOSEST_FOR_DISPLAY = 4
_OF_DISTANCES = ("spacing_against_affine", "volumes_sheared", "volumes_without_unit")


class MapFiles:
    """The paired label maps. `names` has each source's files in the order of the images."""

    def __init__(self, job: Job[SegmentationSettings], paired: Paired) -> None:
        self.job, self.names = job, (names := paired.files)
        self.outcomes: list[Counted] | None = outcomes_of(job, paired)
        self.entries = {role: job.store.entries[role] for role in names}
        self.pairs = ImagePairs(job.executor, {role: self._source(role) for role in names})
        self.notes = FileNotes(list(names))
        self.codes: Ints = np.zeros(0, np.int64)  # every pixel code that occurs
        self.shapes: list[tuple[int, ...]] = []
        self.spacings: list[Spacing | None] = []

    @property
    def can_decode_again(self) -> bool:
        return self.outcomes is None or all(outcome.kept for outcome in self.outcomes)

    @property
    def are_volumes(self) -> bool:
        return any(len(shape) == 3 for shape in self.shapes)

    @property
    def are_nifti(self) -> bool:
        return self.entries[TRUTH].format == "nifti"

    def count(self) -> dict[Role, Array]:
        """Return each model's rows of sample, true value, predicted value and pixel count.

        Values are positions in `codes`. The rows grow with the images, so they use 32 bits.
        """
        models, positions = list(self.names)[1:], dict[int, int]()
        rows = {role: array("i") for role in models}  # these grow in place, without a copy
        images: Iterable[tuple[int, Counted]] = enumerate(self.outcomes or ())
        if self.outcomes is None:
            images = self.pairs.map(count_sides, "Reading label maps", self.are_nifti)
        for sample, counted in images:
            for role, facts in zip(self.names, counted.facts, strict=True):
                if (name := self.names[role][sample]) != NO_FILE:
                    self.notes.add(role, name, facts)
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
        threshold, values = self.job.config.truth.threshold, self.notes.values[TRUTH]
        if threshold is not None and values and not {0, 1} <= values:
            raise InputError(
                self.entries[TRUTH].place(),
                f"`threshold: {threshold:g}` leaves no {'back' if 1 in values else 'fore'}ground "
                "in any of the truth's maps",
                "Give the threshold in the pixels' own units, such as 0.5 for probabilities or 128 "
                "for 8-bit images.",
                "invalid_setting",
            )

    def decode_again(self, role: Role, sample: int) -> LabelMap:
        if (label_map := self.pairs.decode(role, sample)) is not None:
            return label_map
        other = next(role for role, names in self.names.items() if names[sample] != NO_FILE)
        return empty_like(self.decode_again(other, sample))

    def _source(self, role: Role) -> MapSource[LabelMap]:
        entry, names, position = self.entries[role], self.names[role], list(self.names).index(role)

        def from_memory(sample: int) -> Side[LabelMap]:
            if self.outcomes is None:
                return read_side(self.job, role, names[sample])
            return Side(self.outcomes[sample].kept[position].unpacked(), entry.place(names[sample]))

        return MapSource(
            entry,
            [None if name == NO_FILE else name for name in names],
            partial(decode_label_map, reading=_reading(self.job, role)),
            from_memory if self.outcomes is not None or entry.address is None else None,
        )


class FileNotes:
    """Collects what the files state besides their pixel values, and reports it as findings."""

    def __init__(self, roles: list[Role]) -> None:
        self.values = {role: set[int]() for role in roles}
        self.unshaded = {role: set[int]() for role in roles}  # of files that store plain values
        self.shades = {role: defaultdict[int, set[int]](set) for role in roles}
        self.turned = {role: list[str]() for role in roles}
        self.remarks = defaultdict[tuple[Role, str], list[str]](list)
        self.nodata: set[tuple[int, int]] = set()  # the truth's, each with its code

    def add(self, role: Role, name: str, facts: FileFacts) -> None:
        self.values[role].update(facts.values)
        if not facts.shades:
            self.unshaded[role].update(facts.values)
        for value, shade in zip(facts.values, facts.shades, strict=False):
            self.shades[role][value].add(shade)
        if facts.is_turned:
            self.turned[role].append(name)
        for code in sorted(facts.remarks):
            self.remarks[role, code].append(name)
        if role == TRUTH and facts.nodata is not None:
            self.nodata.add(facts.nodata)

    def report(self, findings: Findings, ignored_codes: Collection[int]) -> None:
        for role, names in self.turned.items():
            about = findings.about(role)
            about.add(f"{role.side}_maps_not_turned", len(names), files=examples(names))
            if shown := self._greys_that_may_be_labels(role):
                about.add(f"{role.side}_maps_in_greys", 1, greys=shown, line="palette: color")
        # Many writers mark the background, 0, as missing only to make it transparent.
        scored = sorted({v for v, code in self.nodata if v != 0 and code not in ignored_codes})
        findings.add("nodata_scored", len(scored), line=f"ignore: {scored}")

    def report_headers(self, findings: Findings, uses_header_spacing: bool) -> None:
        """Only the truth's spacing is used, and only for distances."""
        for (role, code), names in self.remarks.items():
            if code in _OF_DISTANCES and not (role == TRUTH and uses_header_spacing):
                continue
            files = examples([f"{role.side}/{name}".rstrip("/") for name in names])
            findings.about(role).add(code, len(names), files=files)

    def _greys_that_may_be_labels(self, role: Role) -> str | None:
        """A PNG optimiser may store a grey image in fewer bits, or with a palette in any order."""
        shades = self.shades[role]
        pairs = sorted((value, shade) for value in shades for shade in shades[value])
        moved = [(value, shade) for value, shade in pairs if value != shade]
        if not moved:
            return None
        others = self.values[PREDICTIONS if role == TRUTH else TRUTH]
        greys = sorted({shade for _, shade in pairs})
        varies_by_file = len(pairs) > len(shades)
        look_alike = any(b - a < _CLOSEST_FOR_DISPLAY for a, b in pairwise(greys))
        are_values_elsewhere = any(
            shade not in shades and shade in elsewhere and value not in elsewhere
            for elsewhere in (others, self.unshaded[role])
            for value, shade in moved
        )
        if varies_by_file or look_alike or are_values_elsewhere:
            return ", ".join(f"{value} → {shade}" for value, shade in moved[:5])
        return None


def read_side(job: Job[SegmentationSettings], role: Role, name: str) -> Side[LabelMap]:
    entry, source = job.store.entries[role], job.config.sources[role]
    if source.data is not None:
        return adopt_side(job, role, sample_in(source, name), entry.place(name))
    file = entry.file(name)
    data, digest = file.read()
    return Side(decode_label_map(data, file.place, _reading(job, role)), file.place, digest)


def adopt_side(
    job: Job[SegmentationSettings], role: Role, value: Any, place: str
) -> Side[LabelMap]:
    pixels = as_array(value, place)
    # `argmax` gives 64 bits per pixel, which are slow to hash and to count.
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
