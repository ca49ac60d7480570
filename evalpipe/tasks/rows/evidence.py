"""Evidence with the truth, a model's answer and perhaps its scores for each sample."""

from abc import abstractmethod
from dataclasses import dataclass, field

import polars as pl

from evalpipe.metrics.arrays import Array, Floats
from evalpipe.metrics.counts import CountTally
from evalpipe.metrics.evidence import Evidence, T, Weights
from evalpipe.metrics.ranking import Ranking, Sensitivity

MOST_SCORES_STORED = 1_000_000  # past this, a run folder keeps only a few scores per sample


@dataclass(eq=False)
class RowEvidence(Evidence[T]):
    ids: pl.Series
    classes: list[str]
    truth: Array
    predicted: Array | None = None  # None for scores that no threshold has decided
    score_type: str | None = None  # None for labels only
    weights: Floats | None = field(default=None, kw_only=True)  # sampling weights, all above 0

    def sample_weights(self) -> Floats | None:
        return self.weights


class RowTally(CountTally):
    """An influence has one value per sample: how much that sample changes a ranking metric."""

    evidence: RowEvidence

    def __init__(self, evidence: RowEvidence, weights: Weights | None) -> None:
        if evidence.weights is not None:
            weights = evidence.weights if weights is None else weights * evidence.weights
        super().__init__(evidence, weights)

    def total(self, values: Array) -> float:
        """The weighted sum of one value per sample."""
        return float((values if self.weights is None else values * self.weights).sum())

    @property
    @abstractmethod
    def n(self) -> float: ...

    @property
    @abstractmethod
    def class_rankings(self) -> list[Ranking] | None:
        """Each class against the rest. None without a score for each."""

    @property
    @abstractmethod
    def pooled_ranking(self) -> Ranking | None:
        """Every (sample, class) cell as one binary problem."""

    @abstractmethod
    def class_influence(self, sensitivity: Sensitivity, index: int) -> Floats: ...

    @abstractmethod
    def pooled_influence(self, sensitivity: Sensitivity) -> Floats: ...

    @abstractmethod
    def summed_influence(
        self, sensitivity: Sensitivity, weights: Floats, by_truth: Floats | None
    ) -> Floats:
        """Σ weight · `class_influence`, plus `by_truth` for each class that a sample truly has."""
