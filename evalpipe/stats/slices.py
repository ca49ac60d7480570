"""Cuts samples or objects into slices by a column, and measures the gaps between the slices."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import polars as pl

from evalpipe.metrics.arrays import Floats, Ints
from evalpipe.metrics.evidence import Evidence
from evalpipe.metrics.metric import Metric
from evalpipe.model.results import Gap, MetricInfo, SliceResult, Value
from evalpipe.model.roles import Role
from evalpipe.model.wording import exact, reason_text
from evalpipe.parallel.executor import Executor
from evalpipe.stats.formulas import Interval
from evalpipe.stats.measure import Measurement, measure
from evalpipe.stats.resampling import Sampling

MISSING = "(missing)"

Wanted = tuple[Metric, str | None]  # with the class, for a per-class metric
Part = tuple[Evidence, Sampling | None]  # what is measured for one slice


class ObjectSlices(ABC):
    """Slices of the objects within the samples. Each keeps all samples and ignores some objects."""

    @abstractmethod
    def samples(self, name: str) -> Ints:
        """The samples that have an object of this slice."""

    @abstractmethod
    def evidence(self, role: Role, name: str) -> Evidence: ...

    @abstractmethod
    def stored(self, role: Role) -> dict[str, pl.Series]:
        """For each table of a model's evidence, the slice of each row. Null means every slice."""


class ObjectColumns(ABC):
    """The columns that have one value per object, in a task whose samples contain objects."""

    @abstractmethod
    def has(self, column: str) -> bool: ...

    @abstractmethod
    def get(self, column: str, place: str, numeric: bool) -> pl.Series: ...

    @abstractmethod
    def sliced(
        self, column: str, of_object: pl.Series, binned: Callable[[pl.Series], pl.Series]
    ) -> ObjectSlices:
        """`of_object` names each object's slice, and `binned` does so for further numbers."""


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
    column: str,
    parts: Mapping[str, Part],
    wanted: Sequence[Wanted],
    sampling: Sampling | None,
    executor: Executor | None = None,
) -> list[Gap]:
    """The highest slice's value minus the lowest's.

    Each pair's difference gets its limits from the two slices' own intervals (MOVER). The gap is
    the largest of these differences, so its upper limit is the largest upper limit. One pair in
    many would reach a high lower limit by luck, so lower limits come from intervals at a level
    corrected for the number of pairs (Bonferroni). Object slices share their images and false
    positives. That tends to move their values together, which makes these limits cautious.
    """
    metrics = list({metric.key: metric for metric, _ in wanted}.values())

    def measured(level: float) -> list[Measurement]:
        keys = {metric.key for metric in metrics}
        return [
            measure(part, metrics, None, own and replace(own, level=level), keys, executor)
            for part, own in parts.values()
        ]

    usual = strict = measured(sampling.level if sampling else 0)
    pairs = len(parts) * (len(parts) - 1) // 2
    if sampling and pairs > 1:
        strict = measured(1 - (1 - sampling.level) / pairs)

    def values(slices: list[Measurement], name: str, of_class: str | None) -> list[Value]:
        return [(s if of_class is None else s.classes[of_class]).metrics[name] for s in slices]

    return [
        _gap(
            Gap(None, column=column, metric=metric.name, class_name=of_class),
            list(parts),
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
