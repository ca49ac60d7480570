"""The distribution of the values, the values in order, and the worst of them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from evalpipe.metrics.arrays import Floats, Ints
from evalpipe.model.results.diagnostics import DataTable, Diagnostic
from evalpipe.tasks.measurement.metrics import Log

MOST_WORST = 10
MOST_POINTS = 1500
MOST_BINS = 60
_SPREAD = ["least", "lower_quartile", "median", "upper_quartile", "most"]


def figures(log: Log, baselines: Mapping[str, Log]) -> list[Diagnostic]:
    values = log.values

    def chart(name: str, columns: list[str], rows: Any, kind: Any, **rest: Any) -> DataTable:
        return DataTable(name, "distribution", columns, rows, kind, False, unit=log.unit, **rest)

    shown = _extremes_in_order(values)
    in_order = [
        [at + 1, value] for at, value in zip(shown.tolist(), values[shown].tolist(), strict=True)
    ]
    found: list[Diagnostic] = [
        chart("histogram", ["from", "to", "measurements"], _histogram(values), "histogram"),
        chart(
            "values_in_order",
            ["measurement_number", "value"],
            in_order,
            "scatter",
            details={"shown": len(shown), "total": len(values)},
            levels={"median": log.sorted.quantile(0.5)},
        ),
    ]
    if baselines:
        rows = [
            [name, *np.quantile(model.values, [0, 0.25, 0.5, 0.75, 1]).tolist()]
            for name, model in ((None, log), *baselines.items())
        ]
        found.append(chart("spread_by_model", ["model", *_SPREAD], rows, "boxes"))
    worst = np.argsort(values if log.higher_is_better else -values, kind="stable")[:MOST_WORST]
    listed = ({"id": str(log.ids[at]), "value": float(values[at])} for at in worst.tolist())
    return [*found, DataTable.of("worst_values", listed, section="failures", unit=log.unit)]


def _histogram(values: Floats) -> list[list[float]]:
    """Bins of equal width, as many as Rice's rule gives."""
    low, high = float(values.min()), float(values.max())
    if high - low <= 1e-9 * abs(high):
        return [[low, high, len(values)]]
    counts, edges = np.histogram(values, min(round(2 * len(values) ** (1 / 3)), MOST_BINS))
    return [[*edges[at : at + 2].tolist(), count] for at, count in enumerate(counts.tolist())]


def _extremes_in_order(values: Floats) -> Ints:
    """Of a long log: the first, lowest and highest value of each stretch, so every spike shows."""
    if len(values) <= MOST_POINTS:
        return np.arange(len(values))
    stretches = np.array_split(np.arange(len(values)), MOST_POINTS // 3)
    return np.unique(
        [(at[0], at[values[at].argmin()], at[values[at].argmax()]) for at in stretches]
    )
