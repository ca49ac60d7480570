"""The metrics of regression. An error is the predicted value minus the true one."""

import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np
import polars as pl

from evalpipe.metrics.arrays import Bools, Floats
from evalpipe.metrics.evidence import Measurements, Tally, Weights
from evalpipe.metrics.metric import (
    Basis,
    Catalogue,
    Influence,
    Jackknife,
    Metric,
    Proportion,
    Quantile,
    proportion_metric,
)
from evalpipe.metrics.sorted_values import SortedValues

_WITHIN = re.compile(r"within_(\d+(?:\.\d+)?)")
_NOT_NEGATIVE, _ANY = (0.0, math.inf), (-math.inf, math.inf)


@dataclass(eq=False)
class Predictions(Measurements["Errors"]):
    per_sample: ClassVar = {"truth": "truth", "predicted": "predicted", "weights": "weight"}

    ids: pl.Series
    truth: Floats
    predicted: Floats
    weights: Floats | None = None
    unit: str = ""

    def tally(self, weights: Weights | None) -> "Errors":
        if self.weights is not None:
            weights = self.weights if weights is None else weights * self.weights
        return Errors(self, weights)

    def sample_weights(self) -> Floats | None:
        return self.weights

    @cached_property
    def error(self) -> Floats:
        return self.predicted - self.truth

    @cached_property
    def absolute_error(self) -> Floats:
        return np.abs(self.error)

    @cached_property
    def sorted_errors(self) -> SortedValues:
        return SortedValues(self.absolute_error)

    @cached_property
    def sorted_sides(self) -> tuple[SortedValues, SortedValues]:
        return SortedValues(self.truth), SortedValues(self.predicted)

    def is_within(self, tolerance: float) -> Bools:
        """1.1 - 1.0 exceeds 0.1 in binary, so the rounding of the two values is allowed for."""
        rounding = np.spacing(np.maximum(np.abs(self.truth), np.abs(self.predicted)))
        return np.asarray(self.absolute_error - 2 * rounding <= tolerance)


class Errors(Tally):
    evidence: Predictions

    def __init__(self, evidence: Predictions, weights: Weights | None) -> None:
        self.evidence, self.weights = evidence, weights
        self.n = float(len(evidence) if weights is None else weights.sum())

    def total(self, values: Floats | Bools) -> float:
        return float((values if self.weights is None else values * self.weights).sum())

    def mean(self, values: Floats) -> float:
        return self.total(values) / self.n if self.n else math.nan

    def counted(self, values: Floats) -> Floats:
        return values if self.weights is None else values[self.weights > 0]

    def centred(self, values: Floats) -> Floats:
        """Exactly 0 for a constant, whose mean may be rounded."""
        counted = self.counted(values)
        is_constant = not len(counted) or counted.min() == counted.max()
        return np.zeros(len(values)) if is_constant else values - self.mean(values)

    def correlation(self, first: Floats, second: Floats) -> float:
        x, y = self.centred(first), self.centred(second)
        spread = math.sqrt(self.total(x * x) * self.total(y * y))
        return min(max(self.total(x * y) / spread, -1), 1) if spread else math.nan


def mae(t: Errors) -> float:
    """Mean absolute error."""
    return t.mean(t.evidence.absolute_error)


def rmse(t: Errors) -> float:
    """The root of the mean squared error."""
    return math.sqrt(t.mean(t.evidence.error**2))


def r2(t: Errors) -> float:
    """1 - Σ error² / Σ (truth - mean truth)². It is undefined for a constant truth."""
    spread = t.total(t.centred(t.evidence.truth) ** 2)
    return 1 - t.total(t.evidence.error**2) / spread if spread else math.nan


def mape(t: Errors) -> float:
    """The mean of |error| / |truth|, as a fraction. It is undefined if a true value is 0."""
    return t.mean(_relative_errors(t)) if t.counted(t.evidence.truth).all() else math.nan


def median_ae(t: Errors) -> float:
    """Median absolute error."""
    return t.evidence.sorted_errors.median(t.weights)


def max_error(t: Errors) -> float:
    """The largest absolute error."""
    return float(t.counted(t.evidence.absolute_error).max()) if t.n else math.nan


def bias(t: Errors) -> float:
    """The mean error: above 0 if the model predicts too much."""
    return t.mean(t.evidence.error)


def pearson(t: Errors) -> float:
    """Pearson's correlation of the true and the predicted values."""
    return t.correlation(t.evidence.truth, t.evidence.predicted)


def spearman(t: Errors) -> float:
    """Pearson's correlation of their ranks. Ties get their average rank."""
    return t.correlation(*(side.ranks(t.weights) for side in t.evidence.sorted_sides))


def within(name: str, tolerance: float) -> Metric[Errors]:
    """The proportion of samples whose absolute error is at most the tolerance."""
    proportion = Proportion[Errors](
        lambda t: (t.total(t.evidence.is_within(tolerance)), t.n),
        both=lambda a, b: a.total(
            a.evidence.is_within(tolerance) & b.evidence.is_within(tolerance)
        ),
    )
    influence = _of_mean(lambda t: t.evidence.is_within(tolerance).astype(np.float64))
    return proportion_metric(name, proportion, "no_samples", influence=influence)


def tolerances(names: Iterable[str]) -> dict[str, float]:
    """Of the names such as within_0.5."""
    return {name: float(match[1]) for name in names if (match := _WITHIN.fullmatch(name))}


def regression_catalogue(unit: str, named: Iterable[str]) -> Catalogue[Errors]:
    def metric(compute: Callable[[Errors], float], **rest: Any) -> Metric[Errors]:
        return Metric(compute.__name__, compute, basis=Basis("samples"), **rest)

    error = partial(metric, direction="lower", bounds=_NOT_NEGATIVE, unit=unit)
    correlation = partial(metric, bounds=(-1.0, 1.0), undefined="constant_values")
    asked = [within(name, tolerance) for name, tolerance in tolerances(named).items()]
    metrics = [
        error(mae, influence=_of_mean(lambda t: t.evidence.absolute_error)),
        error(rmse, influence=_of_mean(lambda t: t.evidence.error**2 / (2 * rmse(t) or 1))),
        metric(r2, bounds=(-math.inf, 1.0), undefined="constant_truth", influence=_of_mean(_of_r2)),
        error(
            mape,
            unit=None,
            is_fraction=True,
            undefined="zero_truth",
            influence=_of_mean(_relative_errors),
        ),
        error(median_ae, quantile=Quantile[Errors](lambda t: t.evidence.absolute_error, 0.5)),
        error(max_error, quantile=Quantile[Errors](lambda t: t.evidence.absolute_error, 1)),
        error(bias, bounds=_ANY, ideal=0.0, influence=_of_mean(lambda t: t.evidence.error)),
        correlation(pearson, influence=_of_mean(_of_pearson)),
        correlation(spearman, jackknife=Jackknife(is_costly=True)),
    ]
    headline = ["mae", "rmse", "r2", "bias", *(each.name for each in asked)]
    return Catalogue([*metrics, *asked], headline)


def _relative_errors(t: Errors) -> Floats:
    size = np.abs(t.evidence.truth)
    relative: Floats = np.divide(
        t.evidence.absolute_error, size, np.zeros(len(size)), where=size > 0
    )
    return relative


def _of_mean(values: Callable[[Errors], Floats]) -> Influence[Errors]:
    """The delta method, for a metric that moves as the mean of these values does."""
    return Influence(lambda t, _: t.centred(values(t)) / t.n)


def _of_r2(t: Errors) -> Floats:
    squares = t.centred(t.evidence.truth) ** 2
    return ((1 - r2(t)) * squares - t.evidence.error**2) / t.mean(squares)


def _of_pearson(t: Errors) -> Floats:
    x, y = t.centred(t.evidence.truth), t.centred(t.evidence.predicted)
    x, y = x / math.sqrt(t.mean(x * x)), y / math.sqrt(t.mean(y * y))
    return x * y - pearson(t) * (x * x + y * y) / 2
