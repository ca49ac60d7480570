"""Quantiles and ranks under any weights, from values that are sorted once."""

import math
from functools import cached_property

import numpy as np

from evalpipe.metrics.arrays import Array, Floats, Ints, run_starts


class SortedValues:
    def __init__(self, values: Floats) -> None:
        self.values = values

    @cached_property
    def _order(self) -> Ints:
        return np.argsort(self.values)

    @cached_property
    def _sorted(self) -> Floats:
        return self.values[self._order]

    def quantile(self, probability: float, counts: Array | None = None) -> float:
        """By linear interpolation, as NumPy's default (Hyndman and Fan 1996, type 7).

        `counts` says how often each value occurs.
        """
        size = len(self.values) if counts is None else counts.sum()
        if size < 1:
            return math.nan
        if counts is None:
            return float(np.quantile(self.values, probability))
        position = (size - 1) * probability
        ranks = [math.floor(position), min(math.floor(position) + 1, size - 1)]
        low, high = self._sorted[np.searchsorted(np.cumsum(counts[self._order]), ranks, "right")]
        return float(low + (position - ranks[0]) * (high - low))

    def median(self, weights: Array | None = None) -> float:
        """Where half of the weight is reached. Exactly between two values, it is their mean."""
        if weights is None or not weights.any():
            return self.quantile(0.5, weights)
        reached = np.cumsum(weights[self._order]) / weights.sum()
        return float(self._sorted[np.searchsorted(reached, [0.5 - 1e-12, 0.5 + 1e-12])].mean())

    def ranks(self, weights: Array | None = None) -> Floats:
        """The weight below each value, plus half of that of the values equal to it."""
        ordered, ranks = self._sorted, np.empty(len(self.values))
        starts = run_starts(ordered)
        sizes = np.diff(starts, append=len(ordered))
        tied = sizes if weights is None else np.add.reduceat(weights[self._order], starts)
        ranks[self._order] = np.repeat(np.cumsum(tied) - tied / 2, sizes)
        return ranks
