"""The band along a mask's edge, as Boundary IoU defines it, worked out on runs of pixels.

The masks of one image lie end to end on one line of positions, so each step serves them all.
"""

from dataclasses import dataclass
from math import sqrt
from typing import NamedTuple

import numpy as np

from evalpipe.metrics.arrays import Floats, Ints, running, totals

SHARE_OF_DIAGONAL = 0.02


class Runs(NamedTuple):
    """In rising order, without overlap. A stop is the position past a run's last pixel."""

    starts: Ints
    stops: Ints

    def moved(self, by: int | Ints) -> "Runs":
        return Runs(self.starts + by, self.stops + by)

    def at(self, which: Ints) -> "Runs":
        return Runs(self.starts[which], self.stops[which])

    @property
    def lengths(self) -> Ints:
        return self.stops - self.starts


def meeting(ours: Runs, theirs: Runs) -> tuple[Ints, Ints, Runs]:
    """What both cover, with the run of either that each piece comes from."""
    first = np.searchsorted(theirs.stops, ours.starts, "right")
    own, other = _ranges(first, np.searchsorted(theirs.starts, ours.stops) - first)
    starts = np.maximum(ours.starts[own], theirs.starts[other])
    return own, other, Runs(starts, np.minimum(ours.stops[own], theirs.stops[other]))


@dataclass(frozen=True)
class Canvas:
    """An image stored line by line: by rows or by columns, which gives the same bands."""

    lines: int
    length: int

    @property
    def band_width(self) -> int:
        """2% of the diagonal, rounded half to even, and at least 1."""
        return max(round(SHARE_OF_DIAGONAL * sqrt(self.lines**2 + self.length**2)), 1)

    @property
    def stride(self) -> int:
        """Mask i begins at i strides. An empty image after each keeps it from the next."""
        return 2 * self.lines * self.length

    def bands(self, masks: Runs) -> Runs:
        """Each mask less its erosion by a square of 2d + 1. Outside the image is background."""
        masks = _joined(masks)
        inner = self._eroded(masks)
        starts, stops = np.append(masks.starts, inner.stops), np.append(masks.stops, inner.starts)
        return Runs(np.sort(starts, kind="stable"), np.sort(stops, kind="stable"))

    def iou(self, masks: Runs, ours: Ints, theirs: Ints) -> Floats:
        """Of these pairs of masks, none of which is empty."""
        count = int(max(ours.max(), theirs.max())) + 1
        first = np.searchsorted(masks.starts, np.arange(count + 1) * self.stride)
        areas = np.diff(running(masks.lengths)[first])
        pair, run = _ranges(first[ours], np.diff(first)[ours])
        # `meeting` needs order only in its second argument.
        own, _, both = meeting(masks.at(run).moved((theirs - ours)[pair] * self.stride), masks)
        common = totals(pair[own], both.lengths, len(ours))
        iou: Floats = common / (areas[ours] + areas[theirs] - common)
        return iou

    def _eroded(self, masks: Runs) -> Runs:
        """Along each line, and then across lines by windows that double in width."""
        width, length = self.band_width, self.length
        masks = masks.at(np.flatnonzero(masks.lengths > 2 * width))
        first = masks.starts // length
        run, line = _ranges(first, (masks.stops - 1) // length - first + 1)
        starts = np.maximum(masks.starts[run], line * length) + width
        stops = np.minimum(masks.stops[run], (line + 1) * length) - width
        inner, window = Runs(starts, stops).at(np.flatnonzero(starts < stops)), 1
        while window <= 2 * width and len(inner.starts):
            step = min(window, 2 * width + 1 - window)
            inner, window = meeting(inner, inner.moved(step * length))[2], window + step
        return inner.moved(-width * length)


def _ranges(first: Ints, counts: Ints) -> tuple[Ints, Ints]:
    """For each i, `counts[i]` numbers from `first[i]` on: the i of each, and the numbers."""
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) + (first - running(counts)[:-1])[owner]


def _joined(runs: Runs) -> Runs:
    """An RLE may hold runs, and gaps, of no length."""
    starts, stops = runs.at(np.flatnonzero(runs.lengths))
    apart = starts[1:] > stops[:-1]
    return Runs(np.append(starts[:1], starts[1:][apart]), np.append(stops[:-1][apart], stops[-1:]))
