"""Precision, recall, F1 and the other rates of a confusion matrix, for every task.

TP, FP, FN and TN are the true and false positives and the false and true negatives. They may count
samples, labels, boxes, segments or pixels. Each function gives a numerator and a denominator, and
a rate whose denominator is 0 is undefined. For a survey, see Sokolova and Lapalme (2009).
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from evalpipe.metrics.arrays import Floats, ratio
from evalpipe.metrics.evidence import Side, T
from evalpipe.metrics.metric import Metric, Proportion

Fraction = tuple[Any, Any]


@dataclass(frozen=True)
class Counts:
    """Numbers or arrays. A `CountTally` has the same attributes, and may stand in for this."""

    tp: Any
    fp: Any
    support: Any  # TP + FN
    negatives: Any = None  # TN + FP; None for objects, which have no true negatives
    images: Any = None  # that the objects were sought in

    @classmethod
    def of_outcomes(cls, outcomes: Floats) -> "Counts":
        tp, fp, fn, tn = outcomes
        return cls(tp, fp, tp + fn, tn + fp)

    @property
    def predicted(self) -> Any:
        return self.tp + self.fp

    @property
    def fn(self) -> Any:
        return self.support - self.tp

    @property
    def tn(self) -> Any:
        return self.negatives - self.fp


def precision(c: Counts) -> Fraction:
    """TP / (TP + FP). For the negative class, this is the negative predictive value."""
    return c.tp, c.predicted


def recall(c: Counts) -> Fraction:
    """TP / (TP + FN), also called sensitivity."""
    return c.tp, c.support


def f1(c: Counts) -> Fraction:
    """2·TP / (2·TP + FP + FN), the harmonic mean of precision and recall (van Rijsbergen 1979).

    For pixels this is the Dice coefficient (Dice 1945), and for segments recognition quality.
    """
    return 2 * c.tp, c.support + c.predicted


def iou(c: Counts) -> Fraction:
    """Intersection over union: TP / (TP + FP + FN) (Jaccard 1912)."""
    return c.tp, c.support + c.predicted - c.tp


def specificity(c: Counts) -> Fraction:
    """TN / (TN + FP)."""
    return c.tn, c.negatives


def false_positive_rate(c: Counts) -> Fraction:
    """FP / (TN + FP)."""
    return c.fp, c.negatives


def false_negative_rate(c: Counts) -> Fraction:
    """FN / (TP + FN)."""
    return c.fn, c.support


def false_positives_per_image(c: Counts) -> Fraction:
    """FP / images."""
    return c.fp, c.images


def hamming_loss(c: Counts) -> Fraction:
    """(FP + FN) / (TP + FP + FN + TN)."""
    return c.fp + c.fn, c.support + c.negatives


@dataclass(frozen=True)
class Rate:
    parts: Callable[[Any], Fraction]
    undefined: str  # the reason to give for a class whose denominator is 0
    side: Side | None = None  # the side whose positives are the denominator, if one is
    direction: Literal["higher", "lower"] = "higher"
    is_proportion: bool = True  # whether it takes the interval of a proportion

    def of(self, counts: Any) -> Any:
        return ratio(*self.parts(counts))

    def slopes(self, outcomes: Floats) -> Floats:
        """The derivative by TP, FP, FN and TN (rows) for each class, or 0 where it is undefined."""
        counts = Counts.of_outcomes(outcomes)
        # Both parts are linear, so one of each outcome gives their coefficients.
        above, below = self.parts(Counts.of_outcomes(np.eye(4)))
        rises = above[:, None] - np.outer(below, self.of(counts))
        slopes: Floats = np.nan_to_num(ratio(rises, self.parts(counts)[1]))
        return slopes


RATES = {
    "precision": Rate(precision, "never_predicted", "predicted"),
    "recall": Rate(recall, "no_truth", "truth"),
    "f1": Rate(f1, "class_absent", is_proportion=False),
    "dice": Rate(f1, "class_absent", is_proportion=False),
    "iou": Rate(iou, "class_absent", is_proportion=False),
    "specificity": Rate(specificity, "no_negatives"),
    "fpr": Rate(false_positive_rate, "no_negatives", direction="lower"),
    "fnr": Rate(false_negative_rate, "no_truth", "truth", direction="lower"),
    "fppi": Rate(false_positives_per_image, "no_samples", direction="lower", is_proportion=False),
    "hamming_loss": Rate(hamming_loss, "no_samples", direction="lower"),
}


def rate_metric(
    name: str,
    counts: Callable[[T], Any] = lambda tally: tally,
    undefined: Any = None,
    both: Callable[[T, T], Any] | None = None,
    independent: bool = True,
    **rest: Any,
) -> Metric[T]:
    """A row of `RATES` as a metric of the counts that a tally gives."""
    rate = RATES[name]
    proportion = Proportion[T](lambda t: rate.parts(counts(t)), rate.side, None, both, independent)
    return Metric(
        name,
        lambda t: rate.of(counts(t)),
        undefined or rate.undefined,
        direction=rate.direction,
        proportion=proportion if rate.is_proportion else None,
        **rest,
    )


def values_at_threshold(
    tp: float, fp: float, positives: float, negatives: float | None = None
) -> dict[str, int | float | None]:
    """The counts and rates in one row of a threshold table."""
    counts = Counts(tp, fp, positives, negatives)
    left_out = ("tn", "specificity") if negatives is None else ()
    values = {
        name: getattr(counts, name) for name in ("tp", "fp", "tn", "fn") if name not in left_out
    }
    for name in ("precision", "recall", "specificity", "f1"):
        if name not in left_out:
            rate = float(RATES[name].of(counts))
            values[name] = None if math.isnan(rate) else rate
    return values
