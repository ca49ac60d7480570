"""Operating points: the threshold that is best for a target, such as a precision of 0.9."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from evalpipe.metrics.arrays import Array, Bools, Floats, Ints, mean_of_classes, running
from evalpipe.metrics.evidence import T
from evalpipe.metrics.metric import Basis, Catalogue, Holder, Metric
from evalpipe.metrics.rates import RATES, Counts

_ROUNDING = 1e-12  # sums of fractional weights are inexact
_UNMET = -1.0


@dataclass(frozen=True)
class Target:
    """Make one rate as high as possible while another keeps to a limit."""

    rate: str  # a row of RATES
    limit: float | None  # None to make `rate` itself as high as possible
    has_negatives: bool = True  # objects have no true negatives

    @property
    def maximised(self) -> str:
        if self.limit is None:
            return self.rate
        if self.rate != "recall":
            return "recall"
        return "specificity" if self.has_negatives else "precision"

    @property
    def name(self) -> str:
        """The name of the metric, such as recall_at_precision_0.9 or best_f1."""
        if self.limit is None:
            return f"best_{self.rate}"
        limit = np.format_float_positional(self.limit, 12, trim="-")
        return f"{self.maximised}_at_{self.rate}_{limit}"


def targets_of(
    stated: Iterable[tuple[str, float | None]], has_negatives: bool = True
) -> list[Target]:
    """The config's `operating_points`, without repeats."""
    targets = (Target(rate, limit, has_negatives) for rate, limit in stated)
    return list({target.name: target for target in targets}.values())


def best_thresholds(curve: Counts, target: Target, starts: Ints) -> tuple[Ints, Floats]:
    """For each class, the position of the best threshold on its curve, and the value there.

    The curve has the counts at each candidate threshold, class after class, and `starts` says where
    each class begins. Nothing is interpolated. Of equally good thresholds, the last listed wins. If
    none keeps to the limit, the position is -1 and the value 0.
    """
    if not len(starts):
        return starts, np.zeros(0)
    values = RATES[target.maximised].of(curve)
    values[np.isnan(values)] = 0
    if target.limit is not None:
        rate = RATES[target.rate]
        if rate.direction == "higher":
            values[rate.of(curve) < target.limit - _ROUNDING] = _UNMET
        else:
            values[rate.of(curve) > target.limit + _ROUNDING] = _UNMET
    stops = np.append(starts[1:], len(values))
    least = np.maximum.reduceat(values, starts) - _ROUNDING
    best = np.flatnonzero(values >= (least if len(starts) == 1 else least.repeat(stops - starts)))
    last = best[np.searchsorted(best, stops) - 1]
    return np.where(values[last] == _UNMET, -1, last), np.maximum(values[last], 0)


class ScoreLevels:
    """A detector's candidate thresholds: the scores of its true positives.

    They are in order of class, then falling score. Each takes every detection with its score.
    """

    def __init__(self, sample: Ints, label: Ints, score: Floats, is_hit: Bools) -> None:
        """The arguments describe the true and the false positives, in that same order."""
        is_last = np.ones(len(score), bool)
        is_last[:-1] = (score[1:] != score[:-1]) | (label[1:] != label[:-1])
        ends = np.flatnonzero(is_last)
        last = np.unique(ends[np.searchsorted(ends, np.flatnonzero(is_hit))])
        self.label: Ints = label[last]
        self.score: Floats = score[last]
        self._sample, self._is_hit = sample, is_hit
        self._start, self._stop = np.searchsorted(label, self.label), last + 1

    def counts(self, weights: Array) -> tuple[Array, Array]:
        """At each level, the true positives and all detections."""
        weight = weights[self._sample]
        found, taken = running(weight * self._is_hit), running(weight)
        return found[self._stop] - found[self._start], taken[self._stop] - taken[self._start]


def with_class_targets(
    catalogue: Catalogue[T],
    targets: list[Target],
    by_class: Callable[[T, Target], Floats],
    why_no_mean: Any,
    why_no_class: Any,
    rarer_side: Holder = "truth",
) -> Catalogue[T]:
    """Adds what each class achieves at its own threshold, and the mean over the classes.

    A specificity at a recall rests on the positives or the negatives, whichever are fewer.
    """

    def metrics(target: Target) -> list[Metric[T]]:
        basis = Basis(rarer_side) if target.maximised == "specificity" else None
        return [
            Metric(
                target.name,
                lambda t: mean_of_classes(by_class(t, target)),
                why_no_mean,
                basis=basis,
            ),
            Metric(target.name, lambda t: by_class(t, target), why_no_class, True, basis=basis),
        ]

    added = [metric for target in targets for metric in metrics(target)]
    names = [target.name for target in targets]
    return replace(catalogue, metrics=[*catalogue.metrics, *added], requested=names)
