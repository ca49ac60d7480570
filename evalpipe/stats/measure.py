"""Values, intervals and paired differences for a model and its baselines on one set of samples."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from evalpipe.metrics.arrays import Floats, totals
from evalpipe.metrics.evidence import Evidence
from evalpipe.metrics.metric import Key, Metric
from evalpipe.model.results import ClassResult, Comparison, Difference, Value
from evalpipe.parallel.executor import Executor
from evalpipe.stats import formulas
from evalpipe.stats.distributions import student_p, t_for
from evalpipe.stats.intervals import Estimator, values_with_counts
from evalpipe.stats.resampling import Sampling
from evalpipe.stats.units import Units


@dataclass
class Measurement:
    units: int
    metrics: dict[str, Value] = field(default_factory=dict)
    classes: dict[str, ClassResult] = field(default_factory=dict)
    comparisons: dict[str, Comparison] = field(default_factory=dict)
    bias: dict[str, float] = field(default_factory=dict)  # from resampling, by overall metric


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
    estimator = Estimator(models, wanted, sampling, executor, units) if sampling else None
    supports = zip(evidence.classes, _unweighted_support(evidence), units.by_class(), strict=True)
    result = Measurement(
        classes={name: ClassResult(int(support), {}, count) for name, support, count in supports},
        units=len(units),
        comparisons={name: Comparison({}) for name in baselines},
    )
    for metric in metrics:
        values, *others = (values_with_counts(metric, model) for model in models)
        differences = [list(map(_difference, values, theirs)) for theirs in others]
        if estimator and metric.key in with_interval:
            estimator.fill(metric, values, differences)
            if not metric.per_class and (bias := estimator.bias(metric)) is not None:
                result.bias[metric.name] = bias
        _file(result, metric, values, differences)
    return result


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


def _difference(model: Value, baseline: Value) -> Difference:
    if model.value is None or baseline.value is None:
        missing = model if model.value is None else baseline
        return Difference(baseline.value, None, missing.reason, missing.reason_code)
    return Difference(baseline.value, model.value - baseline.value)


def unpaired_difference(model: Value, baseline: Value, level: float) -> Difference:
    """Of two values from different samples.

    Values with a standard error get Welch's t (Welch 1947). Quantiles have none, so their own
    intervals are combined by MOVER (Zou and Donner 2008), which gives no p-value.
    """
    entry = _difference(model, baseline)
    if model.value is None or baseline.value is None or not model.ci_method:
        return entry
    difference, sides = model.value - baseline.value, (model, baseline)
    errors = [(side.standard_error or 0) ** 2 for side in sides]
    entry.units = min(side.units or 0 for side in sides)
    if model.ci is None or baseline.ci is None:
        lacking = model if model.ci is None else baseline
        entry.ci_reason, entry.ci_reason_code = lacking.ci_reason, lacking.ci_reason_code
    elif model.ci_method == "percentile" or not sum(errors):
        down = math.hypot(model.value - model.ci[0], baseline.ci[1] - baseline.value)
        up = math.hypot(model.ci[1] - model.value, baseline.value - baseline.ci[0])
        entry.ci, entry.ci_method = (difference - down, difference + up), "unpaired_mover"
    else:
        parts = zip(errors, sides, strict=True)
        spread = sum(
            (own / sum(errors)) ** 2 / (side.degrees_of_freedom or 1) for own, side in parts
        )
        error, freedom = math.sqrt(sum(errors)), int(1 / spread + 1e-9)  # rounded down
        half = t_for(level, freedom) * error
        entry.ci, entry.p_value = (
            (difference - half, difference + half),
            student_p(difference / error, freedom),
        )
        entry.standard_error, entry.degrees_of_freedom = error, freedom
        entry.ci_method = entry.p_method = "welch_t"
        entry.se_method = model.se_method
    return entry


def unpaired_comparisons(
    model: Measurement, baselines: Mapping[str, Measurement], level: float
) -> dict[str, Comparison]:
    comparisons = {name: Comparison({}) for name in baselines}
    for metric, value in model.metrics.items():
        for name, baseline in baselines.items():
            difference = unpaired_difference(value, baseline.metrics[metric], level)
            comparisons[name].metrics[metric] = difference
        adjust_for_number(comparison.metrics[metric] for comparison in comparisons.values())
    return comparisons
