"""The facts that a task reduces its inputs to, and their weighted totals."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Generic, Literal, Self

import polars as pl
from typing_extensions import TypeVar

from evalpipe.metrics.arrays import Array, Floats, Ints

Side = Literal["truth", "predicted"]
Weights = Array  # one a sample, from 0 up: whole or not
Tables = dict[str, pl.DataFrame]


class Tally(ABC):
    """Totals in which each sample counts by its weight. Metrics read nothing else."""

    evidence: "Evidence"
    weights: Weights | None  # None when every sample counts once

    @property
    @abstractmethod
    def support(self) -> Floats:
        """By class: the weight of what the truth holds."""


T = TypeVar("T", bound=Tally, default=Any)


class Evidence(ABC, Generic[T]):
    """The facts about one model's samples, computed once."""

    ids: pl.Series
    classes: list[str]

    def __len__(self) -> int:
        return len(self.ids)

    @abstractmethod
    def tally(self, weights: Weights | None) -> T: ...

    @abstractmethod
    def take(self, samples: Ints) -> Self:
        """These samples alone, in rising order: weights of 0 and 1 without the cost of the 0s."""

    @classmethod
    @abstractmethod
    def concat(cls, parts: Sequence[Self]) -> Self:
        """The samples of all parts, in that order. They share their classes and settings."""

    @abstractmethod
    def presence(self, side: Side) -> tuple[Ints, Ints]:
        """(sample, class) for everything that the truth, or the prediction, holds."""

    @abstractmethod
    def tables(self) -> Tables:
        """The evidence under the user's own names. Every table has a `sample` column."""

    def amounts(self, side: Side) -> Array | None:
        """How much each entry of `presence` counts, such as its pixels. None when all count 1."""
        return None

    def sample_weights(self) -> Floats | None:
        """Sampling weights that every tally applies. None when the samples have none."""
        return None

    def entries(self) -> int | None:
        """The length of a tally's arrays, if `tally` also takes stacked weights, a row a draw."""
        return None

    def kinds(self) -> list[Ints] | None:
        """Columns such that `from_counts` metrics cannot tell apart samples that agree in them."""
        return None

    @cached_property
    def plain(self) -> T:
        return self.tally(None)

    @property
    def support(self) -> Floats:
        return self.plain.support
