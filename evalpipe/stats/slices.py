"""Cuts the samples into slices by the values of a column, and measures the gaps between them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import polars as pl

from evalpipe.metrics.arrays import Floats, Ints
from evalpipe.metrics.evidence import Evidence
from evalpipe.metrics.metric import Metric
from evalpipe.model.results import Gap, MetricInfo, SliceResult, Value
from evalpipe.model.wording import exact, reason_text
from evalpipe.parallel.executor import Executor
from evalpipe.stats.formulas import Interval
from evalpipe.stats.measure import Measurement, measure
from evalpipe.stats.resampling import Sampling

MISSING = "(missing)"

Wanted = tuple[Metric, str | None]  # with the class, for a per-class metric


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


def gaps_between(
    evidence: Evidence,
    column: str,
    members: Mapping[str, Ints],
    wanted: Sequence[Wanted],
    sampling: Sampling | None,
    executor: Executor | None = None,
) -> list[Gap]:
    """The highest slice's value minus the lowest's.

    Each pair's difference gets its limits from the two slices' own intervals (MOVER). The gap is
    the largest of these differences, so its upper limit is the largest upper limit. One pair in
    many would reach a high lower limit by luck, so lower limits come from intervals at a level
    corrected for the number of pairs (Bonferroni).
    """
    metrics = list({metric.key: metric for metric, _ in wanted}.values())
    parts = [(evidence.take(samples), samples) for samples in members.values()]

    def measured(at: Sampling | None) -> list[Measurement]:
        keys = {metric.key for metric in metrics}
        return [
            measure(part, metrics, None, at.take(samples) if at else None, keys, executor)
            for part, samples in parts
        ]

    usual = strict = measured(sampling)
    pairs = len(members) * (len(members) - 1) // 2
    if sampling and pairs > 1:
        strict = measured(replace(sampling, level=1 - (1 - sampling.level) / pairs))

    def values(slices: list[Measurement], name: str, of_class: str | None) -> list[Value]:
        return [(s if of_class is None else s.classes[of_class]).metrics[name] for s in slices]

    return [
        _gap(
            Gap(None, column=column, metric=metric.name, class_name=of_class),
            list(members),
            values(usual, metric.name, of_class),
            values(strict, metric.name, of_class),
        )
        for metric, of_class in wanted
    ]


def _gap(gap: Gap, names: list[str], usual: list[Value], strict: list[Value]) -> Gap:
    gap.values = {name: entry.value for name, entry in zip(names, usual, strict=True)}
    known = {name: value for name, value in gap.values.items() if value is not None}
    if len(names) < 2 or len(known) < len(names):
        gap.reason_code = "one_slice" if len(names) < 2 else "slice_undefined"
        gap.reason = reason_text("en", gap.reason_code)
        return gap
    rising = sorted(known, key=known.__getitem__)
    gap.lowest, gap.highest = rising[0], rising[-1]
    least, most = known[gap.lowest], known[gap.highest]
    gap.value = most - least
    gap.ratio = least / most if least >= 0 and most > 0 else None
    if lacking := next((entry for entry in (*usual, *strict) if entry.ci is None), None):
        gap.ci_reason, gap.ci_reason_code = lacking.ci_reason, lacking.ci_reason_code
        return gap

    def limits(ends: Callable[[Value], Interval | None]) -> Interval:
        low, high = _pair_limits(strict, ends)[0].max(), _pair_limits(usual, ends)[1].max()
        return max(float(low), 0.0), float(high)

    gap.ci, gap.ci_method = limits(lambda entry: entry.ci), "gap_mover"
    if (wider := limits(lambda entry: entry.sample_size_bounds or entry.ci)) != gap.ci:
        gap.sample_size_bounds = wider
    return gap


def _pair_limits(
    slices: list[Value], ends: Callable[[Value], Interval | None]
) -> tuple[Floats, Floats]:
    """Of the first's value minus the second's, for every ordered pair."""
    value = np.array([entry.value for entry in slices], float)
    down, up = np.abs(np.array([ends(entry) for entry in slices]).T - value)
    first, second = np.nonzero(~np.eye(len(slices), dtype=bool))
    difference = value[first] - value[second]
    return (
        difference - np.hypot(down[first], up[second]),
        difference + np.hypot(up[first], down[second]),
    )
