"""Values, intervals and paired differences for a model and its baselines on one set of samples."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from evalpipe.metrics.arrays import Floats, totals
from evalpipe.metrics.evidence import Evidence
from evalpipe.metrics.metric import Key, Metric, RateRatio
from evalpipe.model.results import ClassResult, Comparison, Difference, Value
from evalpipe.model.wording import reason_text
from evalpipe.parallel.executor import Executor
from evalpipe.stats import formulas, methods_v1, methods_v2, ratios
from evalpipe.stats.agreement import reconcile
from evalpipe.stats.resampling import Sampling
from evalpipe.stats.score_intervals import hull
from evalpipe.stats.units import Units


@dataclass
class Measurement:
    units: int
    metrics: dict[str, Value] = field(default_factory=dict)
    classes: dict[str, ClassResult] = field(default_factory=dict)
    comparisons: dict[str, Comparison] = field(default_factory=dict)
    bias: dict[str, float] = field(default_factory=dict)  # the bootstrap's, by overall metric


def measure(
    evidence: Evidence,
    metrics: Sequence[Metric],
    baselines: Mapping[str, Evidence] | None = None,
    sampling: Sampling | None = None,
    with_interval: Collection[Key] = (),
    executor: Executor | None = None,
) -> Measurement:
    baselines = baselines or {}
    models = [evidence, *baselines.values()]
    wanted = [metric for metric in metrics if metric.key in with_interval]
    units, executor = (
        Units(evidence, sampling.groups if sampling else None),
        executor or Executor(1),
    )
    estimator: methods_v1.Estimator | methods_v2.Estimator | None = None
    is_weighted = evidence.sample_weights() is not None
    if sampling and sampling.version == 1 and not is_weighted:
        estimator = methods_v1.Estimator(models, wanted, sampling, executor)
    elif sampling:
        estimator = methods_v2.Estimator(models, wanted, sampling, executor, units)
    supports = zip(evidence.classes, _unweighted_support(evidence), units.by_class(), strict=True)
    result = Measurement(
        classes={name: ClassResult(int(support), {}, count) for name, support, count in supports},
        units=len(units),
        comparisons={name: Comparison({}) for name in baselines},
    )
    for metric in metrics:
        by_model = [_values(metric, model) for model in models]
        values = by_model[0]
        differences = [list(map(_difference, values, theirs)) for theirs in by_model[1:]]
        if estimator and sampling and metric.key in with_interval:
            estimator.fill(metric, by_model, differences)
            if ratio := metric.rate_ratio:
                for model, (value, *_) in zip(models, by_model, strict=True):
                    _bound_ratio(value, ratio, model, sampling, executor)
            if isinstance(estimator, methods_v2.Estimator):
                for entries, theirs in zip(differences, by_model[1:], strict=True):
                    for entry, value, baseline in zip(entries, values, theirs, strict=True):
                        reconcile(entry, value, baseline, sampling.level)
            for value, size in zip(values, units.behind(metric), strict=True):
                value.units = size.count if value.ci else None
        _file(result, metric, values, differences)
    if estimator:
        spreads = estimator.drawn.items()
        result.bias = {name: float(s.bias[0, 0]) for (name, per), s in spreads if not per}
    return result


def _bound_ratio(
    entry: Value, ratio: RateRatio, evidence: Evidence, sampling: Sampling, executor: Executor
) -> None:
    """A ratio is too skewed for an interval from its standard error."""
    if entry.value is None:
        return
    rates = [ratio.top, ratio.bottom]
    newest = replace(sampling, version=max(sampling.version, 2))  # version 1 had no such metric
    found = measure(evidence, rates, None, newest, {rate.key for rate in rates}, executor)
    top, bottom = found.metrics.values()
    ends, method = ratios.from_intervals(top, bottom), "rates_mover"
    if of_rows := ratios.by_logarithm(top, bottom, sampling.z):
        ends = hull(ends, of_rows)
        if sampling.groups is None:
            ends, method = of_rows, "log_ratio"
    entry.ci, entry.ci_method = (ratio.to_metric(ends[0]), ratio.to_metric(ends[1])), method
    entry.standard_error = entry.ci_reason = entry.ci_reason_code = None


def _unweighted_support(evidence: Evidence) -> Floats:
    if evidence.sample_weights() is None:
        return evidence.support
    return totals(evidence.presence("truth")[1], evidence.amounts("truth"), len(evidence.classes))


def adjust_for_number(differences: Iterable[Difference]) -> None:
    """Gives those that were tested their Holm-adjusted p-values."""
    tested = [(entry, entry.p_value) for entry in differences if entry.p_value is not None]
    for (entry, _), adjusted in zip(tested, formulas.holm([p for _, p in tested]), strict=True):
        entry.p_holm = adjusted


def _file(
    result: Measurement, metric: Metric, values: list[Value], differences: list[list[Difference]]
) -> None:
    for across in zip(*differences, strict=True):
        adjust_for_number(across)
    compared = list(zip(result.comparisons.values(), differences, strict=True))
    if not metric.per_class:
        result.metrics[metric.name] = values[0]
        for comparison, entries in compared:
            comparison.metrics[metric.name] = entries[0]
        return
    for index, (name, entry) in enumerate(result.classes.items()):
        entry.metrics[metric.name] = values[index]
        for comparison, entries in compared:
            comparison.classes.setdefault(name, {})[metric.name] = entries[index]


def _values(metric: Metric, evidence: Evidence) -> list[Value]:
    numbers = np.atleast_1d(metric.compute(evidence.plain)).tolist()
    values = [_value(metric, evidence, index, number) for index, number in enumerate(numbers)]
    if metric.proportion and evidence.sample_weights() is None:
        parts = np.broadcast_arrays(*map(np.atleast_1d, metric.proportion.parts(evidence.plain)))
        for value, above, below in zip(values, *parts, strict=True):
            if value.value is not None:
                value.numerator, value.denominator = int(above), int(below)
    return values


def _value(metric: Metric, evidence: Evidence, index: int, number: float) -> Value:
    if math.isnan(number):
        code = metric.why_undefined(evidence.plain, index)
        return Value(None, reason_text("en", code), code)
    is_whole = metric.is_count and evidence.sample_weights() is None
    return Value(int(number) if is_whole else number)


def _difference(model: Value, baseline: Value) -> Difference:
    if model.value is None or baseline.value is None:
        missing = model if model.value is None else baseline
        return Difference(baseline.value, None, missing.reason, missing.reason_code)
    return Difference(baseline.value, model.value - baseline.value)
