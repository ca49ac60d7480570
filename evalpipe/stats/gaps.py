"""The gap between slices: the highest slice's value minus the lowest's.

Each pair's difference gets its limits from the two slices' own intervals (MOVER). The gap is the
largest of these differences, so its upper limit is the largest upper limit. Its lower limit is the
largest lower limit, which one pair in many would reach by luck; so that one is made from intervals
at a level corrected for the number of pairs (Bonferroni).
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from evalpipe.metrics.arrays import Floats, Ints
from evalpipe.metrics.evidence import Evidence
from evalpipe.metrics.metric import Metric
from evalpipe.model.results import Gap, Value
from evalpipe.model.wording import reason_text
from evalpipe.parallel.executor import Executor
from evalpipe.stats.measure import Measurement, measure
from evalpipe.stats.resampling import NEWEST_VERSION, Sampling

Wanted = tuple[Metric, str | None]  # with the class, for a per-class metric


def gaps_between(
    evidence: Evidence,
    column: str,
    members: Mapping[str, Ints],
    wanted: Sequence[Wanted],
    sampling: Sampling | None,
    executor: Executor | None = None,
) -> list[Gap]:
    metrics = list({metric.key: metric for metric, _ in wanted}.values())
    parts = [(evidence.take(samples), samples) for samples in members.values()]

    def measured(at: Sampling | None) -> list[Measurement]:
        keys = {metric.key for metric in metrics}
        return [
            measure(part, metrics, None, at.take(samples) if at else None, keys, executor)
            for part, samples in parts
        ]

    if sampling:  # version 1 had no gaps, and gives some values no interval
        sampling = replace(sampling, version=NEWEST_VERSION)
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
    if all(entry.ci for entry in usual):
        low, high = _pair_limits(strict)[0].max(), _pair_limits(usual)[1].max()
        gap.ci, gap.ci_method = (max(float(low), 0.0), float(high)), "gap_mover"
    return gap


def _pair_limits(slices: list[Value]) -> tuple[Floats, Floats]:
    """Of the first's value minus the second's, for every ordered pair."""
    value = np.array([entry.value for entry in slices], float)
    down, up = np.abs(np.array([entry.ci for entry in slices]).T - value)
    first, second = np.nonzero(~np.eye(len(slices), dtype=bool))
    difference = value[first] - value[second]
    return (
        difference - np.hypot(down[first], up[second]),
        difference + np.hypot(up[first], down[second]),
    )
