"""Statistics of one measured value per row."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, ClassVar, Literal

import numpy as np
import polars as pl

from evalpipe.metrics.arrays import Floats
from evalpipe.metrics.evidence import Measurements, Tally, Weights
from evalpipe.metrics.metric import Basis, Catalogue, Influence, Metric, Quantile
from evalpipe.metrics.sorted_values import SortedValues

_PERCENTILE = re.compile(r"p(\d{1,2}(?:\.\d+)?)")


@dataclass(eq=False)
class Log(Measurements["Totals"]):
    """The values in the order in which they were measured."""

    per_sample: ClassVar = {"values": "value"}

    ids: pl.Series
    values: Floats
    unit: str = ""
    higher_is_better: bool = False

    def tally(self, weights: Weights | None) -> "Totals":
        return Totals(self, weights)

    @cached_property
    def sorted(self) -> SortedValues:
        return SortedValues(self.values)


class Totals(Tally):
    evidence: Log

    def __init__(self, evidence: Log, weights: Weights | None) -> None:
        self.evidence, self.weights = evidence, weights
        self.n = float(len(evidence) if weights is None else weights.sum())

    def mean(self, values: Floats) -> float:
        return float(np.average(values, weights=self.weights)) if self.n else math.nan

    @cached_property
    def deviations(self) -> Floats:
        return self.evidence.values - mean(self)


def mean(t: Totals) -> float:
    """The arithmetic mean."""
    return t.mean(t.evidence.values)


def sd(t: Totals) -> float:
    """The sample standard deviation, which divides by n - 1."""
    return math.sqrt(t.mean(t.deviations**2) * t.n / (t.n - 1)) if t.n > 1 else math.nan


def quantile(probability: float, t: Totals) -> float:
    """NumPy's default quantile. A percentile needs one value beyond it, so p99 needs 100."""
    beyond = t.n * min(probability, 1 - probability)
    if probability not in (0, 0.5, 1) and beyond < 1 - 1e-9:
        return math.nan
    return t.evidence.sorted.quantile(probability, t.weights)


def measurement_catalogue(log: Log, named: Iterable[str]) -> Catalogue[Totals]:
    direction: Literal["higher", "lower"] = "higher" if log.higher_is_better else "lower"
    usual: dict[str, Any] = {"basis": Basis("samples"), "unit": log.unit}
    on_scale: dict[str, Any] = usual | {"direction": direction, "bounds": (-math.inf, math.inf)}

    def of_quantile(name: str, probability: float) -> Metric[Totals]:
        declared = Quantile[Totals](lambda t: t.evidence.values, probability)
        compute = partial(quantile, probability)
        return Metric(name, compute, "too_few_for_percentile", quantile=declared, **on_scale)

    # The percentiles and the extreme on the bad side.
    *tail, worst = (
        ("p10", "p5", "p1", "min") if log.higher_is_better else ("p90", "p95", "p99", "max")
    )
    matches = filter(None, map(_PERCENTILE.fullmatch, dict.fromkeys([*tail, *named])))
    percentiles = {match[0]: float(f"{match[1]}e-2") for match in matches}
    metrics = [
        Metric("mean", mean, influence=Influence(lambda t, _: t.deviations / t.n), **on_scale),
        Metric(
            "sd",
            sd,
            "one_value",
            direction="lower",
            bounds=(0.0, math.inf),
            influence=Influence(_of_sd),
            **usual,
        ),
        of_quantile("median", 0.5),
        *(
            of_quantile(name, percentiles[name])
            for name in sorted(percentiles, key=percentiles.__getitem__)
        ),
        of_quantile("min", 0),
        of_quantile("max", 1),
    ]
    return Catalogue(metrics, ["mean", "median", *tail[1:], worst])


def _of_sd(t: Totals, _: int) -> Floats:
    """The delta method, which needs no normal distribution."""
    squares = t.deviations**2
    return (squares - t.mean(squares)) / (2 * sd(t) or 1) / max(t.n - 1, 1)
