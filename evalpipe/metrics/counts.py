"""The true positives, false positives and false negatives of each class, in any task."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np

from evalpipe.metrics.arrays import Bools, Floats
from evalpipe.metrics.evidence import Evidence, Tally, Weights
from evalpipe.metrics.rates import Counts
from evalpipe.model.errors import examples
from evalpipe.model.findings import Findings


class CountTally(Tally, ABC):
    """By class. NaN where the model has no threshold, and so predicts nothing."""

    def __init__(self, evidence: Evidence, weights: Weights | None) -> None:
        self.evidence, self.weights, self.size = evidence, weights, len(evidence.classes)

    @property
    @abstractmethod
    def predicted(self) -> Floats:
        """The weight of what was predicted."""

    @property
    @abstractmethod
    def tp(self) -> Floats: ...

    @cached_property
    def fp(self) -> Floats:
        return self.predicted - self.tp

    @cached_property
    def fn(self) -> Floats:
        return self.support - self.tp

    @cached_property
    def occurs(self) -> Bools:
        """In the truth or the predictions."""
        return (self.support > 0) | (self.predicted > 0)

    def pooled(self) -> Counts:
        """The counts of all classes added up."""
        return Counts(*(counts.sum(axis=-1) for counts in (self.tp, self.fp, self.support)))


def review_classes(tally: CountTally, findings: Findings) -> None:
    """Reports the classes that are missing from the truth, the predictions or both."""
    names = np.array(tally.evidence.classes, object)
    for code, which in (
        ("never_predicted", (tally.support > 0) & (tally.predicted == 0)),
        ("only_predicted", (tally.support == 0) & (tally.predicted > 0)),
        ("classes_absent", ~tally.occurs),
    ):
        findings.add(code, which.sum(), classes=examples(names[which]))
