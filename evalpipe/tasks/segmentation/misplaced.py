"""Predicted maps that are flipped or transposed, or that belong to other images."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from evalpipe.data.checks.other_readings import suggest
from evalpipe.data.checks.random_pairing import check_pairing
from evalpipe.metrics.arrays import Floats, Ints, evenly
from evalpipe.model.findings import Findings
from evalpipe.model.roles import TRUTH, Role
from evalpipe.tasks.segmentation.counting import codes_of
from evalpipe.tasks.segmentation.evidence import PixelEvidence
from evalpipe.tasks.segmentation.load import LabelMaps

_GOOD_DICE = 0.8
_MAPS_AT_FIRST, _MOST_MAPS, _MOST_PIXELS = 2, 48, 10**8
_POINTS_PER_AXIS = {2: 96, 3: 40}


def check_placement(
    inputs: LabelMaps, role: Role, evidence: PixelEvidence, findings: Findings
) -> None:
    """Decode a few maps again, and more of them only if another orientation fits those better."""
    tally, files = evidence.plain, inputs.files
    if not tally.support.any():
        return
    background = int(tally.support.argmax())
    overlap, true, predicted = (
        counts.sum() - counts[background] for counts in (tally.tp, tally.support, tally.predicted)
    )
    is_comparable = files.can_decode_again and len(set(map(len, files.shapes))) == 1
    if not (is_comparable and predicted) or 2 * overlap >= _GOOD_DICE * (true + predicted):
        return
    background = int(inputs.class_map.numbers([evidence.classes[background]])[0])
    occupied = np.unique(evidence.sample[evidence.truth != tally.support.argmax()])
    if not len(occupied):
        return

    def dice(truth: Ints, maps: Ints) -> Floats:
        """Return each map's Dice over all classes but the most common one."""
        axes, scored = tuple(range(1, truth.ndim)), truth >= 0
        ours, theirs = ((side != background) & scored for side in (truth, maps))
        common = (ours & (truth == maps)).sum(axes)
        return np.asarray(2 * common / (ours.sum(axes) + theirs.sum(axes)).clip(1))

    most = int(np.clip(_MOST_PIXELS // np.prod(files.shapes[0]), 4, _MOST_MAPS))
    for count in (_MAPS_AT_FIRST, most):
        samples = occupied[evenly(len(occupied), count)]
        truth, maps = (_small_maps(inputs, side, samples) for side in (TRUTH, role))
        now, *others = (dice(truth, other).mean() for _, other in _orientations(maps))
        if now > 1.5 * max(*others, dice(truth, np.roll(maps, 1, 0)).mean()):
            return
    if better := suggest(_orientations(maps), lambda other: dice(truth, other[1])):
        findings.add("maps_flipped", len(samples), formula=better.reading[0], **better.fits)
    elif now < 0.5:
        check_pairing(findings, len(samples), lambda order: dice(truth, maps[order]).mean())


def _orientations(maps: Ints) -> Iterator[tuple[str, Ints]]:
    """Yield the maps unchanged, flipped and transposed, each with its NumPy expression."""
    axes = range(maps.ndim - 1)
    arranged = {"m": maps}
    for a, b in combinations(axes, 2):
        arranged[f"m.swapaxes({a}, {b})"] = maps.swapaxes(a + 1, b + 1)
    for name, turned in arranged.items():
        yield name, turned
        for flipped in (chosen for n in axes for chosen in combinations(axes, n + 1)):
            yield f"np.flip({name}, {list(flipped)})", np.flip(turned, tuple(np.add(flipped, 1)))


def _small_maps(inputs: LabelMaps, role: Role, samples: Ints) -> Ints:
    """Class numbers on one coarse grid, with -1 for no class."""
    codes = []
    for sample in samples.tolist():
        label_map = inputs.files.decode_again(role, sample)
        shape = label_map.pixels.shape
        points = _POINTS_PER_AXIS[len(shape)]
        grid = [((np.arange(points) + 0.5) * size / points).astype(int) for size in shape]
        codes.append(codes_of(label_map, label_map.pixels[np.ix_(*grid)]))
    distinct = np.unique(codes)
    classes = inputs.reading.lenient(role, distinct).astype(np.int32)
    return np.asarray(classes[np.searchsorted(distinct, codes)])
