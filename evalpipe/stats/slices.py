"""Cuts the samples into slices by the values of a column."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
import polars as pl

from evalpipe.metrics.arrays import Ints
from evalpipe.metrics.metric import Metric
from evalpipe.model.results import MetricInfo, SliceResult
from evalpipe.model.wording import exact

MISSING = "(missing)"


def bin_names(edges: Sequence[float]) -> list[str]:
    shown = [exact(edge) for edge in edges]
    between = [f"{low} to <{high}" for low, high in pairwise(shown)]
    return [f"<{shown[0]}", *between, f">={shown[-1]}"]


def binned(numbers: pl.Series, edges: Sequence[float]) -> pl.Series:
    positions = np.searchsorted(edges, numbers.fill_null(0).to_numpy(), side="right")
    return pl.Series(bin_names(edges)).gather(positions).set(numbers.is_null(), None)


def members(values: pl.Series, order: Sequence[str]) -> dict[str, Ints]:
    """The samples of each slice that has any. Those with no value form the last slice."""
    grouped = values.fill_null(MISSING).to_frame("value").with_row_index().group_by("value").all()
    rows = dict(zip(grouped["value"], grouped["index"], strict=True))
    return {
        name: np.sort(rows[name].to_numpy()).astype(np.int64)
        for name in (*order, MISSING)
        if name in rows
    }


def mark_worst(slices: Mapping[str, SliceResult], metric: Metric) -> None:
    info = MetricInfo(metric.direction, ideal=metric.ideal)
    values = {
        name: info.merit(value)
        for name, entry in slices.items()
        if (value := entry.metrics[metric.name].value) is not None
    }
    if len(set(values.values())) > 1:
        slices[min(values, key=values.__getitem__)].worst = True
