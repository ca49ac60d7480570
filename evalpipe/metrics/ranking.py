"""ROC AUC, average precision and their variances, from how scores rank.

All three need only the distinct scores of the positives, and how many negatives lie below and on
each. Equal scores therefore form one step, in any row order.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from evalpipe.metrics.arrays import Array, Bools, Floats, Ints, ratio, run_starts, totals
from evalpipe.metrics.evidence import Weights
from evalpipe.metrics.operating_points import Target, best_thresholds
from evalpipe.metrics.rates import Counts


@dataclass(frozen=True)
class Ranking:
    levels: Array  # rising
    positives: Floats
    below: Floats
    tied: Floats
    negatives: float
    is_weighted: bool = False

    def plus_negatives(self, other: "Ranking") -> "Ranking":
        below, tied = self.below + other.below, self.tied + other.tied
        return replace(self, below=below, tied=tied, negatives=self.negatives + other.negatives)

    @cached_property
    def total(self) -> float:
        return float(self.positives.sum())

    @cached_property
    def tp(self) -> Floats:
        """With each level as the threshold."""
        return np.cumsum(self.positives[::-1])[::-1]

    @cached_property
    def fp(self) -> Floats:
        return self.negatives - self.below

    @cached_property
    def precision(self) -> Floats:
        predicted = self.tp + self.fp
        return self.tp / np.where(predicted > 0, predicted, 1)

    @cached_property
    def auc(self) -> float:
        """P(a positive outscores a negative) + P(they tie) / 2 (Hanley and McNeil 1982)."""
        wins = (self.positives * (self.below + self.tied / 2)).sum()
        return float(ratio(wins, self.total * self.negatives))

    @cached_property
    def average_precision(self) -> float:
        """Σ (rise in recall) · precision, over the distinct scores, as in scikit-learn."""
        return float(ratio((self.positives * self.precision).sum(), self.total))

    def best_level(self, target: Target, first: int = 0) -> tuple[int | None, float]:
        """The best of the levels from `first` on, if one meets the target, and the value there.

        Of equally good levels, this is the highest.
        """
        if not self.total or first == len(self.levels):
            return None, 0.0
        curve = Counts(self.tp[first:], self.fp[first:], self.total, self.negatives)
        [level], [value] = best_thresholds(curve, target, np.zeros(1, np.int64))
        return None if level < 0 else first + int(level), float(value)

    def auc_influence(self) -> tuple[Floats, Floats]:
        """The components of DeLong et al. (1988) by bucket, for a positive and for a negative.

        They are scaled so that their squares sum to the variance.
        """
        m, n = self.total, self.negatives
        beats = _by_bucket(np.zeros(len(self.levels) + 1), (self.below + self.tied / 2) / n)
        beaten = _by_bucket(np.append(self.tp, 0), self.tp - self.positives / 2) / m
        if self.is_weighted:  # a sum of weights is no number of samples
            return ratio(beats - self.auc, m), ratio(beaten - self.auc, n)
        return (
            ratio(beats - self.auc, np.sqrt(m * (m - 1))),
            ratio(beaten - self.auc, np.sqrt(n * (n - 1))),
        )

    def ap_influence(self) -> tuple[Floats, Floats]:
        """The derivative of average precision by one sample's weight, by bucket."""
        scale = np.nan_to_num(ratio(self.positives, (self.tp + self.fp) ** 2)) / self.total
        gain, loss = np.cumsum(scale * self.fp), np.cumsum(scale * self.tp)
        own = (self.precision - self.average_precision) / self.total
        return _by_bucket(np.zeros(len(own) + 1), own + gain), -_by_bucket(np.append(0, loss), loss)


Sensitivity = Callable[[Ranking], tuple[Floats, Floats]]  # one of the two influences above


def _by_bucket(between: Floats, on: Floats) -> Floats:
    out = np.empty(len(between) + len(on))
    out[0::2], out[1::2] = between, on
    return out


def buckets(levels: Array, scores: Array) -> Ints:
    """2i for a score just below level i, and 2i + 1 for a score on it."""
    if not len(levels):
        return np.zeros(scores.shape, np.int64)
    index = np.searchsorted(levels, scores)
    found: Ints = 2 * index + (levels.take(index, mode="clip") == scores)
    return found


def distinct_levels(positive_scores: Array) -> tuple[Array, Floats]:
    ordered = np.sort(positive_scores)
    starts = run_starts(ordered)
    return ordered[starts], np.diff(starts, append=len(ordered)).astype(np.float64)


def rank_against(levels: Array, positives: Floats, sorted_negatives: Array) -> Ranking:
    below = np.searchsorted(sorted_negatives, levels, side="left").astype(np.float64)
    tied = np.searchsorted(sorted_negatives, levels, side="right") - below
    return Ranking(levels, positives, below, tied, len(sorted_negatives))


def rank_weighted(levels: Array, positives: Floats, negatives_by_bucket: Floats) -> Ranking:
    upto = np.cumsum(negatives_by_bucket)
    return Ranking(levels, positives, upto[:-1:2], negatives_by_bucket[1::2], float(upto[-1]), True)


class ScoredSet:
    """One score a sample, and which samples are positive."""

    def __init__(self, scores: Array, is_positive: Bools) -> None:
        self.scores, self.is_positive = scores, is_positive
        self.levels, self.counts = distinct_levels(scores[is_positive])

    @cached_property
    def sorted_negatives(self) -> Array:
        negatives = self.scores[~self.is_positive]
        negatives.sort()
        return negatives

    @cached_property
    def cells(self) -> Ints:
        """Each sample's bucket; the positives' follow all of the negatives'."""
        return buckets(self.levels, self.scores) + self.is_positive * (2 * len(self.levels) + 1)

    def ranking(self, weights: Weights | None) -> Ranking:
        if weights is None:
            return rank_against(self.levels, self.counts, self.sorted_negatives)
        negatives, positives = np.split(totals(self.cells, weights, 4 * len(self.levels) + 2), 2)
        return rank_weighted(self.levels, positives[1::2], negatives)

    def spread(self, by_bucket: tuple[Floats, Floats]) -> Floats:
        """Values by bucket, for positives and negatives, as one value per sample."""
        return np.concatenate(by_bucket[::-1])[self.cells]
