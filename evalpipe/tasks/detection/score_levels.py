"""The score thresholds worth trying for each class: the scores of its hits."""

import numpy as np

from evalpipe.metrics.arrays import Array, Bools, Floats, Ints, running


class ScoreLevels:
    """In order of class, then falling score. A level takes every detection with its score."""

    def __init__(self, sample: Ints, label: Ints, score: Floats, is_hit: Bools) -> None:
        """Of the hits and the false positives, in that same order."""
        is_last = np.ones(len(score), bool)
        is_last[:-1] = (score[1:] != score[:-1]) | (label[1:] != label[:-1])
        ends = np.flatnonzero(is_last)
        last = np.unique(ends[np.searchsorted(ends, np.flatnonzero(is_hit))])
        self.label: Ints = label[last]
        self.score: Floats = score[last]
        self._sample, self._is_hit = sample, is_hit
        self._start, self._stop = np.searchsorted(label, self.label), last + 1

    def counts(self, weights: Array) -> tuple[Array, Array]:
        """At each level: the hits, and all detections taken."""
        weight = weights[self._sample]
        found, taken = running(weight * self._is_hit), running(weight)
        return found[self._stop] - found[self._start], taken[self._stop] - taken[self._start]
