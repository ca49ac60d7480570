"""What every task makes of its hits, its truth and its predictions."""

import math
from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np

from evalpipe.metrics.arrays import Bools, Floats, ratio
from evalpipe.metrics.evidence import Evidence, Tally, Weights
from evalpipe.model.errors import examples
from evalpipe.model.findings import Findings


class CountTally(Tally, ABC):
    """By class. NaN where the model has no threshold, and so predicts nothing."""

    def __init__(self, evidence: Evidence, weights: Weights | None) -> None:
        self.evidence, self.weights, self.size = evidence, weights, len(evidence.classes)

    @property
    @abstractmethod
    def called(self) -> Floats:
        """The weight of what was predicted."""

    @property
    @abstractmethod
    def tp(self) -> Floats: ...

    @cached_property
    def fp(self) -> Floats:
        return self.called - self.tp

    @cached_property
    def fn(self) -> Floats:
        return self.support - self.tp

    @cached_property
    def occurs(self) -> Bools:
        """In the truth or the predictions."""
        return (self.support > 0) | (self.called > 0)


def f1_of(tp: Any, support: Any, called: Any) -> Any:
    """2·TP / (2·TP + FP + FN). Of pixels, this is Dice."""
    return ratio(2 * tp, support + called)


def class_f1(tally: CountTally) -> Floats:
    """2·TP / (2·TP + FP + FN), for each class."""
    value: Floats = f1_of(tally.tp, tally.support, tally.called)
    return value


def review_classes(tally: CountTally, findings: Findings) -> None:
    """Tells of the classes that one side lacks, or that both do."""
    names = np.array(tally.evidence.classes, object)
    for code, which in (
        ("never_predicted", (tally.support > 0) & (tally.called == 0)),
        ("only_predicted", (tally.support == 0) & (tally.called > 0)),
        ("classes_absent", ~tally.occurs),
    ):
        findings.add(code, which.sum(), classes=examples(names[which]))


def values_at_threshold(
    tp: float, fp: float, positives: float, negatives: float | None = None
) -> dict[str, int | float | None]:
    """A row of a threshold table. Boxes have no negatives."""
    tn = None if negatives is None else negatives - fp
    counts = {"tp": tp, "fp": fp, "tn": tn, "fn": positives - tp}
    rates = {"precision": ratio(tp, tp + fp), "recall": ratio(tp, positives)}
    if tn is not None:
        rates["specificity"] = ratio(tn, negatives)
    rates["f1"] = f1_of(tp, positives, tp + fp)
    return {
        **{name: count for name, count in counts.items() if count is not None},
        **{name: None if math.isnan(rate) else float(rate) for name, rate in rates.items()},
    }
