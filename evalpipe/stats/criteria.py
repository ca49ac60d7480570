"""Judges acceptance criteria."""

from collections.abc import Iterator, Mapping, Sequence

from evalpipe.config.models import Criterion
from evalpipe.model.results import CriterionResult, Difference, Gap, SliceResult, Value, Verdict
from evalpipe.model.wording import reason_text
from evalpipe.stats.formulas import Interval, trials_to_exclude
from evalpipe.stats.measure import Measurement

EACH = "each"
# Only the last bits of a float: 0.90 - 0.91 must meet `min: -0.01`.
_ROUNDING = 1e-15

Scope = Measurement | SliceResult


def judge(
    criteria: Sequence[Criterion],
    overall: Measurement,
    slices: Mapping[str, Mapping[str, SliceResult]],
    z: float | None,
    gaps: Sequence[Gap] = (),
) -> list[CriterionResult]:
    """`z` is None under the point rule."""
    results = []
    for criterion in criteria:
        for where, scope in _scopes(criterion, overall, slices):
            names: list[str | None] = [criterion.class_name]
            skipped = []
            if criterion.class_name == EACH and scope is not None:
                skipped = [name for name, entry in scope.classes.items() if not entry.support]
                names = [name for name, entry in scope.classes.items() if entry.support] or names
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
                )
                _decide(result, scope, gaps, z)
                results.append(result)
    return results


def overall_verdict(results: Sequence[CriterionResult]) -> Verdict | None:
    verdicts = {result.verdict for result in results}
    worst_first: tuple[Verdict, ...] = ("fail", "inconclusive", "pass")
    return next((verdict for verdict in worst_first if verdict in verdicts), None)


def _scopes(
    criterion: Criterion, overall: Measurement, slices: Mapping[str, Mapping[str, SliceResult]]
) -> Iterator[tuple[dict[str, str] | None, Scope | None]]:
    if criterion.slice is None:
        yield None, overall
        return
    [(column, value)] = criterion.slice.items()
    for name in slices[column] if value == EACH else [value]:
        yield {column: name}, slices[column].get(name)


def _entry(result: CriterionResult, scope: Scope, gaps: Sequence[Gap]) -> Value | Difference:
    name = result.class_name
    if result.gap is not None:
        wanted = result.gap, result.metric, name
        return next(gap for gap in gaps if (gap.column, gap.metric, gap.class_name) == wanted)
    if result.baseline is not None:
        comparison = scope.comparisons[result.baseline]
        return (comparison.metrics if name is None else comparison.classes[name])[result.metric]
    return (scope.metrics if name is None else scope.classes[name].metrics)[result.metric]


def _decide(
    result: CriterionResult, scope: Scope | None, gaps: Sequence[Gap], z: float | None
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
    span = (result.value, result.value) if z is None else entry.ci
    if span is None:
        return undecided(entry.ci_reason_code)
    result.verdict = _verdict(span, result.min, result.max)
    if result.verdict == "inconclusive":
        undecided("straddles")
        if z is not None and isinstance(entry, Value) and entry.ci_method == "wilson":
            crossed = [
                x for x in (result.min, result.max) if x is not None and span[0] <= x <= span[1]
            ]
            needed = [trials_to_exclude(result.value, limit, z) for limit in crossed]
            result.samples_needed = (
                None if None in needed else max(filter(None, needed), default=None)
            )
    return None


def _verdict(span: Interval, lowest: float | None, highest: float | None) -> Verdict:
    low = float("-inf") if lowest is None else lowest - _ROUNDING
    high = float("inf") if highest is None else highest + _ROUNDING
    if low <= span[0] and span[1] <= high:
        return "pass"
    return "fail" if span[1] < low or span[0] > high else "inconclusive"
