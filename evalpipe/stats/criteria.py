"""Judges acceptance criteria."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from evalpipe.metrics.metric import Key, Metric
from evalpipe.model.results import (
    CriterionResult,
    Difference,
    Gap,
    Results,
    SliceResult,
    Value,
    Verdict,
)
from evalpipe.model.results.parts import worst_of
from evalpipe.model.wording import reason_text
from evalpipe.stats import formulas
from evalpipe.stats.distributions import z_for
from evalpipe.stats.formulas import Interval
from evalpipe.stats.measure import Measurement

EACH = "each"
# Only the last bits of a float: 0.90 - 0.91 must meet `min: -0.01`.
_ROUNDING = 1e-15
_OF_PROPORTIONS = ("wilson", "clopper_pearson", "effective_wilson", "korn_graubard")

Scope = Measurement | SliceResult


@dataclass(frozen=True)
class Criterion:
    """A limit that a value must meet, with its class and slice spelled as in the data."""

    metric: str
    min: float | None = None
    max: float | None = None
    class_name: str | None = None
    slice: dict[str, str] | None = None
    baseline: str | None = None
    gap: str | None = None
    untested: frozenset[str] = frozenset()  # declared classes without samples, which `each` covers
    required: bool = True
    over: str | None = None

    @property
    def key(self) -> Key:
        return self.metric, self.class_name is not None


@dataclass(frozen=True)
class IntervalRule:
    """What `decision_rule: interval` must know in order to say how many units it would need."""

    level: float
    metrics: Mapping[Key, Metric]
    classes: Sequence[str]
    positive: str | None = None
    is_weighted: bool = False


def judge(
    criteria: Sequence[Criterion],
    overall: Measurement,
    slices: Mapping[str, Mapping[str, SliceResult]],
    rule: IntervalRule | None,
    gaps: Sequence[Gap] = (),
) -> list[CriterionResult]:
    """`rule` is None under the point rule."""
    results = []
    for criterion in criteria:
        for where, scope in _scopes(criterion, overall, slices):
            names: list[str | None] = [criterion.class_name]
            skipped = []
            if criterion.class_name == EACH and scope is not None:
                covered = [
                    n for n, c in scope.classes.items() if c.support or n in criterion.untested
                ]
                skipped = [
                    n
                    for n, c in scope.classes.items()
                    if not (c.support or n in criterion.untested)
                ]
                names = [*covered] or names
            for position, name in enumerate(names):
                result = CriterionResult(
                    metric=criterion.metric,
                    class_name=name,
                    slice=where,
                    baseline=criterion.baseline,
                    gap=criterion.gap,
                    min=criterion.min,
                    max=criterion.max,
                    value=None,
                    verdict="inconclusive",
                    skipped=[] if position else skipped,
                    required=criterion.required,
                    over=criterion.over,
                )
                if name in criterion.untested:
                    result.reason_code = "class_not_tested"
                    result.reason = reason_text("en", result.reason_code)
                else:
                    _decide(result, scope, gaps, rule)
                results.append(result)
    return results


def overall_verdict(results: Sequence[CriterionResult]) -> Verdict | None:
    return worst_of(result.verdict for result in results if result.required)


def _scopes(
    criterion: Criterion, overall: Measurement, slices: Mapping[str, Mapping[str, SliceResult]]
) -> Iterator[tuple[dict[str, str] | None, Scope | None]]:
    if criterion.slice is None:
        yield None, overall
        return
    [(column, value)] = criterion.slice.items()
    for name in slices[column] if value == EACH else [value]:
        yield {column: name}, slices[column].get(name)


def units_behind(result: CriterionResult, results: Results) -> int:
    """The independent samples or groups behind a judged value, or 0 if it has no interval."""
    scope: Scope | Results = results
    if result.value is None:
        return 0
    for column, name in (result.slice or {}).items():
        scope = results.slices[column][name]
    return _entry(result, scope, results.gaps).units or 0


def _entry(
    result: CriterionResult, scope: Scope | Results, gaps: Sequence[Gap]
) -> Value | Difference:
    name = result.class_name
    if result.gap is not None:
        wanted = result.gap, result.metric, name
        return next(gap for gap in gaps if (gap.column, gap.metric, gap.class_name) == wanted)
    if result.baseline is not None:
        comparison = scope.comparisons[result.baseline]
        return (comparison.metrics if name is None else comparison.classes[name])[result.metric]
    return (scope.metrics if name is None else scope.classes[name].metrics)[result.metric]


def _decide(
    result: CriterionResult, scope: Scope | None, gaps: Sequence[Gap], rule: IntervalRule | None
) -> None:
    def undecided(code: str | None) -> None:
        result.reason_code = code or "no_spread"
        result.reason = reason_text("en", result.reason_code)

    if scope is None:
        return undecided("empty_slice")
    if result.class_name is not None and result.class_name not in scope.classes:
        return undecided("no_truth")
    entry = _entry(result, scope, gaps)
    result.value = entry.value if isinstance(entry, Value) else entry.difference
    result.ci, result.ci_method = entry.ci, entry.ci_method
    if result.value is None:
        return undecided(entry.reason_code)
    if rule is None:
        result.verdict = verdict_on((result.value, result.value), result.min, result.max)
        return None
    if entry.ci is None:
        undecided(entry.ci_reason_code)
    elif (verdict := verdict_on(entry.ci, result.min, result.max)) == "inconclusive":
        undecided("straddles")
    elif verdict == "pass" and verdict_on(_widest(entry), result.min, result.max) != "pass":
        undecided("sample_too_small")
    else:
        result.verdict = verdict
    result.sample_size_bound = _deciding_bound(result, entry)
    if result.verdict == "inconclusive" and entry.units:
        _say_what_is_needed(result, result.value, entry, scope, rule)
    return None


def _widest(entry: Value | Difference) -> Interval:
    return entry.sample_size_bounds or entry.ci or (-math.inf, math.inf)


def _deciding_bound(result: CriterionResult, entry: Value | Difference) -> float | None:
    """The sample-size rule's bound, if it is stricter than the interval on the side of a limit."""
    sides = zip((result.min, result.max), _widest(entry), entry.ci or (), (1, -1), strict=False)
    margins = {
        bound: sign * (bound - limit)
        for limit, bound, end, sign in sides
        if limit is not None and bound != end
    }
    return min(margins, key=margins.__getitem__, default=None)


def _say_what_is_needed(
    result: CriterionResult,
    value: float,
    entry: Value | Difference,
    scope: Scope,
    rule: IntervalRule,
) -> None:
    metric, (low, high) = rule.metrics[result.metric, result.class_name is not None], _widest(entry)
    crossed = [x for x in (result.min, result.max) if x is not None and low <= x <= high]
    needed = [_units_needed(entry, value, limit, metric, rule.level) for limit in crossed]
    if not needed or None in needed or not entry.units:
        return
    units = max([entry.units + 1, *filter(None, needed)])
    result.samples_counted = what_units_are(metric, rule)
    if result.samples_counted == "samples":  # all of them, with the classes in today's proportions
        units = math.ceil(units * (scope.units or entry.units) / entry.units)
    result.samples_needed = units


def _units_needed(
    entry: Value | Difference, value: float, limit: float, metric: Metric, level: float
) -> int | None:
    """For 80% power to leave out the limit, were the value the true one. None if none is enough."""
    units, margin, side = entry.units or 1, value - limit, int(limit > value)
    if entry.ci is None:
        if (
            metric.quantile
            and entry.ci_method == "order_statistics"
            and entry.ci_reason_code == "too_few"
        ):
            return formulas.samples_for_quantile(metric.quantile.probability, level)
        return None
    if math.isclose(value, limit):
        return None
    if isinstance(entry, Difference) and entry.discordant:
        gained, lost = (count / units for count in entry.discordant)
        variances = (formulas.tango_variance(gained, lost, at) for at in (limit, value))
        return formulas.sample_size_from_variances(margin, next(variances), next(variances), level)

    def by_bound(bound: float) -> int:
        # The bound lies z² / (n + z²) of the way from the value to the metric's extreme.
        squared = z_for(level) ** 2
        return math.ceil((units + squared) * (value - bound) / margin - squared)

    if isinstance(entry, Value) and entry.ci_method in _OF_PROPORTIONS:
        low, width = metric.bounds[0], metric.bounds[1] - metric.bounds[0]
        trials = formulas.sample_size((limit - low) / width, (value - low) / width, level)
        needed = trials and math.ceil(trials * units / (entry.n_effective or units))
        if needed and entry.ci_method == "effective_wilson":
            # On a few groups the interval is wider than the rule's bounds, which are not recorded.
            bounds = formulas.sample_size_bounds(value, units, metric.bounds, z_for(level))
            needed = max(needed, by_bound(bounds[side]))
    elif entry.standard_error == 0:
        needed = by_bound(entry.ci[side])
    else:
        variance = units * ((entry.ci[side] - value) / z_for(level)) ** 2
        if entry.standard_error:
            variance = max(variance, units * entry.standard_error**2)
        needed = formulas.sample_size_from_variances(margin, variance, variance, level)
    if needed is not None and (bound := _widest(entry)[side]) != entry.ci[side]:
        return max(needed, by_bound(bound))
    return needed


def what_units_are(metric: Metric, rule: IntervalRule) -> str:
    basis = metric.rests_on
    if rule.is_weighted or basis.holder not in ("truth", "predicted"):
        return "samples"
    prefix = "predicted_" if basis.holder == "predicted" else ""
    if metric.per_class:
        return (
            prefix
            + {"class": "class", "rest": "other_classes", "both": "class_and_others"}[basis.part]
        )
    if basis.of_class is not None and rule.positive is not None:
        is_positive = (rule.classes[basis.of_class] == rule.positive) == (basis.part == "class")
        return prefix + ("positives" if is_positive else "negatives")
    is_of_two = len(rule.classes) == 2 and not basis.pooled and not prefix
    return "each_class" if is_of_two else "samples"


def verdict_on(span: Interval, lowest: float | None, highest: float | None) -> Verdict:
    low = float("-inf") if lowest is None else lowest - _ROUNDING
    high = float("inf") if highest is None else highest + _ROUNDING
    if low <= span[0] and span[1] <= high:
        return "pass"
    return "fail" if span[1] < low or span[0] > high else "inconclusive"
