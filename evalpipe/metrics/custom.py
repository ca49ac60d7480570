"""Metrics from other installed packages, found through the entry point `evalpipe.metrics`."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

import numpy as np
import polars as pl

from evalpipe.metrics import ENTRY_POINT_GROUP
from evalpipe.metrics.evidence import Evidence, Tally
from evalpipe.metrics.metric import Metric
from evalpipe.model.errors import InputError, first_line

_ROUNDING = 1e-9


@dataclass(frozen=True, kw_only=True)
class CustomMetric:
    """A metric of your own. Its name is that of the entry point that refers to it.

    `compute` takes the evidence tables by name and returns a number, or None where the metric is
    undefined. Every table has a `weight` column: count each row that many times.
    """

    compute: Callable[[Mapping[str, pl.DataFrame]], float | None]
    tasks: tuple[str, ...]
    definition: str
    direction: Literal["higher", "lower"] = "higher"
    bounds: tuple[float, float] = (-math.inf, math.inf)


def custom_metrics(names: Iterable[str], task: str, place: str) -> list[Metric]:
    """Only the packages whose metrics are named get imported."""
    from importlib.metadata import entry_points

    metrics = []
    for name in dict.fromkeys(names):
        points = [p for p in entry_points(group=ENTRY_POINT_GROUP) if p.name.lower() == name]
        providers = sorted({f"{p.dist.name} {p.dist.version}" for p in points if p.dist})
        if len(providers) > 1:
            raise InputError(
                place,
                f"{' and '.join(providers)} both offer '{name}'",
                "Uninstall one of them.",
                code="duplicate",
            )
        if points:
            metrics.append(_adopt(name, points[0].load, providers[0], task, place))
    return metrics


def _adopt(name: str, load: Callable[[], Any], provider: str, task: str, place: str) -> Metric:
    def failed(cause: str) -> InputError:
        return InputError(
            place,
            f"the metric '{name}' of {provider} {cause}",
            "Fix that package, or remove the metric from the config.",
            code="invalid_setting",
        )

    try:
        custom = load()
    except Exception as error:
        raise failed(f"cannot be loaded ({first_line(error)})") from error
    if not isinstance(custom, CustomMetric):
        raise failed("is not an evalpipe.CustomMetric")
    if task not in custom.tasks:
        raise failed(f"is for {', '.join(custom.tasks)}, not {task}")

    @cache
    def tables_of(evidence: Evidence) -> dict[str, pl.DataFrame]:
        return evidence.tables()

    def compute(tally: Tally) -> float:
        weights = np.ones(len(tally.evidence), np.int64) if tally.weights is None else tally.weights
        tables = {
            key: table.with_columns(weight=weights[table["sample"].to_numpy()])
            for key, table in tables_of(tally.evidence).items()
        }
        try:
            value = custom.compute(tables)
            number = math.nan if value is None else float(value)
        except Exception as error:
            raise failed(f"failed ({type(error).__name__}: {first_line(error)})") from error
        if not math.isfinite(number):
            return math.nan
        low, high = custom.bounds
        if not low - _ROUNDING <= number <= high + _ROUNDING:
            raise failed(f"gave {number:g}, outside its own bounds of {low:g} to {high:g}")
        return min(max(number, low), high)

    return Metric(
        name,
        compute,
        "custom",
        direction=custom.direction,
        bounds=custom.bounds,
        definition=custom.definition,
        provider=provider,
    )
