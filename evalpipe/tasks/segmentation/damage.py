"""Label maps whose values are no longer the labels that were drawn or predicted."""

from typing import NamedTuple

import numpy as np

from evalpipe.metrics.arrays import Array, run_starts
from evalpipe.model.errors import examples
from evalpipe.model.findings import Findings
from evalpipe.model.roles import PREDICTIONS, TRUTH, Role
from evalpipe.tasks.segmentation.evidence import PixelEvidence
from evalpipe.tasks.segmentation.load import LabelMaps

_IMAGES_TRIED, _ROWS_TRIED = 4, 128
_THIN = 4  # pixels
_FEWEST_RAMPS = 50
_NEAR_WHITE = [str(value) for value in range(240, 255)]
_MOSTLY = 0.5
_FEWEST_INSTANCES = 6


class Edges(NamedTuple):
    """What the rows of a map show where its value changes."""

    jumps: int  # changes that skip a value
    ramps: int  # thin runs whose value lies between their neighbours'
    specks: int  # other thin runs


def review_maps(inputs: LabelMaps, evidence: PixelEvidence, findings: Findings) -> None:
    is_two_valued = inputs.files.notes.values[TRUTH] == {0, 255}
    has_ignored = inputs.pixels_read > evidence.support.sum() + inputs.pixels_of_other_classes
    if is_two_valued and has_ignored and "255" in inputs.class_map.ignored:
        findings.add("foreground_ignored")
    for role in inputs.files.names:
        _doubt_own_numberings(inputs, role, findings.about(role))
    _doubt_instance_ids(inputs, evidence, findings)
    if not _doubt_greys(inputs, evidence, findings):
        _doubt_blended_edges(inputs, findings)


def _doubt_own_numberings(inputs: LabelMaps, role: Role, findings: Findings) -> None:
    """LabelMe's export numbers the classes of each image anew, and lists them beside the map."""
    entry, names_of = inputs.files.entries[role], dict[int, set[str]]()
    for file in inputs.files.names[role] if entry.address else ():
        beside = file.removesuffix("label.png") + "label_names.txt"
        if file.endswith("/label.png") and entry.file(beside).exists():
            lines = entry.consult(beside).decode(errors="replace").splitlines()
            for value, name in enumerate(filter(None, map(str.strip, lines))):
                names_of.setdefault(value, set()).add(name)
    if mixed := [value for value, names in names_of.items() if len(names) > 1]:
        names = examples(sorted(names_of[mixed[0]]))
        findings.add("maps_numbered_apart", 1, side=role.side, value=mixed[0], classes=names)


def _doubt_instance_ids(inputs: LabelMaps, evidence: PixelEvidence, findings: Findings) -> None:
    """Objects are counted 1, 2, 3 in each map, whereas a map can lack any of the classes."""
    names = [name if name.isdigit() else "-1" for name in [*evidence.classes, ""]]
    if inputs.class_map.declared is not None or len(names) <= _FEWEST_INSTANCES:
        return
    size = len(names)
    regions = run_starts(evidence.sample * size + evidence.truth)
    sample, value = evidence.sample[regions], np.array(names, int)[evidence.truth[regions]]
    counts, highest = np.bincount(sample, value > 0), np.zeros(sample.max(initial=-1) + 1, int)
    np.maximum.at(highest, sample, value)
    if (counts != highest).any() or highest.max(initial=0) < _FEWEST_INSTANCES:
        return
    # With equally many in every map, the sign is that the model numbers the same regions otherwise.
    truth = np.repeat(np.arange(len(regions)), np.diff(regions, append=len(evidence.truth)))
    is_main = 2 * evidence.pixels > np.bincount(truth, evidence.pixels)[truth]
    main = np.unique(np.column_stack([evidence.sample, evidence.predicted])[is_main], axis=0)
    renumbered = (is_main & (evidence.truth != evidence.predicted)).sum()
    is_renumbered = min(len(main), 1.5 * renumbered) >= 0.8 * len(regions) and len(counts) > 1
    if len(np.unique(counts)) > 2 or is_renumbered:
        findings.add("instance_ids", len(counts), highest=int(highest.max()))


def _doubt_greys(inputs: LabelMaps, evidence: PixelEvidence, findings: Findings) -> bool:
    """JPEG and smoothing scatter a black and white mask over the greys."""
    if inputs.class_map.declared is not None:
        return False
    names, tally, found = np.array(evidence.classes, object), evidence.plain, False
    for role, pixels in ((TRUTH, tally.support), (PREDICTIONS, tally.predicted)):
        greys = names[(pixels > 0) & ~np.isin(names, ("0", "255"))]
        white, near_white = pixels[names == "255"].sum(), pixels[np.isin(names, _NEAR_WHITE)]
        is_mask = pixels[names == "0"].sum() + white >= _MOSTLY * pixels.sum()
        if is_mask and np.count_nonzero(near_white) > 1 and white > near_white.max():
            findings.add("mask_with_greys", len(greys), side=role.side, values=examples(greys))
            found = True
    return found


def _doubt_blended_edges(inputs: LabelMaps, findings: Findings) -> None:
    """Smooth resizing draws a thin band of class 1 wherever 0 meets 2, on one side only."""
    files, roles = inputs.files, (TRUTH, PREDICTIONS)
    has_values_between = any(len(files.notes.values[role]) > 2 for role in roles)
    if files.are_volumes or not files.can_decode_again or not has_values_between:
        return
    samples = range(0, len(files.shapes), -(-len(files.shapes) // _IMAGES_TRIED))
    edges = {}
    for role in roles:
        maps = [files.decode_again(role, sample) for sample in samples]
        if any(label_map.is_rgb for label_map in maps):
            return
        edges[role] = Edges(*np.sum([_edges(label_map.pixels) for label_map in maps], axis=0))
    for role, other in (roles, roles[::-1]):
        own, theirs = edges[role], edges[other]
        is_banded = own.ramps >= max(_FEWEST_RAMPS, 3 * own.specks, 10 * theirs.ramps)
        if is_banded and own.ramps >= theirs.jumps / 2 >= _FEWEST_RAMPS / 2:
            findings.add("edges_blended", 1, side=role.side)


def _edges(pixels: Array) -> Edges:
    line = pixels[:: len(pixels) // _ROWS_TRIED + 1].ravel()
    starts = np.flatnonzero(line[1:] != line[:-1]) + 1
    steps = line[starts].astype(np.int64) - line[starts - 1]
    is_thin, goes_on = np.diff(starts) <= _THIN, np.diff(np.sign(steps)) == 0
    kinds = (np.abs(steps) > 1, is_thin & goes_on, is_thin & ~goes_on)
    return Edges(*(int(kind.sum()) for kind in kinds))
