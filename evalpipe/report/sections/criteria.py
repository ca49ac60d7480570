"""Acceptance criteria and their outcomes."""

import math
from collections.abc import Sequence

from evalpipe.model.errors import examples
from evalpipe.model.results import CriterionResult, Difference, Results, SliceResult, Value
from evalpipe.model.results.parts import WORST_FIRST
from evalpipe.report.grid import Cell, Cells, Grid, grid, interval, numeric, with_methods
from evalpipe.report.numbers import Notation
from evalpipe.report.page import Page, Topic
from evalpipe.report.sections.definitions import metric_cell, metric_label
from evalpipe.report.sections.scores import counts_cell


def criteria(page: Page, on_first_page: int) -> list[Topic]:
    if len(page.results.criteria) <= on_first_page:
        return []
    return page.topic("criteria", all_criteria(page))


def all_criteria(page: Page) -> Grid | None:
    """Those that did not pass come first."""
    t, every = page.t, page.results.criteria
    shown, notes = _failures_first(every), []
    if len(every) > (most := page.most(12, 60, len(every))):
        shown = most_important(every, most)
        notes.append(t("criteria_cut", shown=most, total=len(every), file=page.file("criteria")))
    notes += dict.fromkeys(
        t("skipped", classes=t.counted(examples(c.skipped, most=12))) for c in every if c.skipped
    )
    return _grid(page, shown, notes, page.file("criteria"))


def for_first_page(page: Page, most: int) -> list[CriterionResult]:
    every = page.results.criteria
    return _failures_first(every) if len(every) <= most else most_important(every, most)


def first_page_table(page: Page, shown: Sequence[CriterionResult]) -> Grid | None:
    t, every = page.t, page.results.criteria
    notes = [t("some_skipped")] if any(c.skipped for c in every) else []
    if count := len(every) - len(shown):
        unmet = sum(c.verdict != "pass" for c in every) - sum(c.verdict != "pass" for c in shown)
        notes.append(t("more_criteria" if unmet else "more_that_pass", count=count, unmet=unmet))
    return with_methods(t, _grid(page, shown, notes))


def _failures_first(every: Sequence[CriterionResult]) -> list[CriterionResult]:
    return sorted(every, key=lambda c: (not c.required, WORST_FIRST.index(c.verdict)))


def most_important(every: Sequence[CriterionResult], most: int) -> list[CriterionResult]:
    """Unmet ones first, then those whose interval includes the limit, then the closest to it."""

    def rank(c: CriterionResult) -> tuple[bool, bool, int, bool, float]:
        is_met = c.verdict == "pass"
        is_safe = is_met and not crosses_limit(c)
        return is_met, not c.required, WORST_FIRST.index(c.verdict), is_safe, _margin(c)

    return sorted(every, key=rank)[:most]


def _margin(criterion: CriterionResult) -> float:
    """How far the value lies within its limit: relative to the limit, if that is above 1."""
    if (value := criterion.value) is None:
        return -math.inf
    sides = ((criterion.min, 1), (criterion.max, -1))
    return min(sign * (value - x) / max(abs(x), 1) for x, sign in sides if x is not None)


def crosses_limit(criterion: CriterionResult) -> bool:
    if criterion.ci is None:
        return False
    low, high = criterion.ci
    crosses_min = criterion.min is not None and low < criterion.min <= high
    return crosses_min or (criterion.max is not None and low <= criterion.max < high)


def _is_marked(criterion: CriterionResult) -> bool:
    """An inconclusive one gives its reason instead."""
    return criterion.verdict != "inconclusive" and crosses_limit(criterion)


def _grid(
    page: Page, shown: Sequence[CriterionResult], notes: list[str], file: str = ""
) -> Grid | None:
    t = page.t
    marks = [t("crossing_note")] if any(map(_is_marked, shown)) else []
    notes = [*marks, *notes, t.named("rules", page.results.method.decision_rule)]
    heads = [t("criterion"), t("limit"), t("result"), page.level, t("count"), t("outcome")]
    return grid(heads, [_row(page, c) for c in shown], notes=notes, file=file, kind="criteria")


def label(page: Page, criterion: CriterionResult) -> str:
    if scope := page.t.scope(criterion):
        return page.t("criterion_on", metric=page.t.metric(criterion.metric), scope=scope)
    return metric_label(page, criterion.metric)


def _row(page: Page, criterion: CriterionResult) -> Cells:
    t, judged = page.t, _judged(page.results, criterion)
    is_difference = criterion.baseline is not None
    notation = t.notation(criterion.metric, signed=is_difference).deciding(criterion)
    if criterion.gap is not None:
        notation = t.gap_notation(criterion.metric).deciding(criterion)
    limits = [(s, x) for s, x in (("≥", criterion.min), ("≤", criterion.max)) if x is not None]
    method = criterion.ci_method or (judged.ci_method if judged else None)
    outcome, order = t.named("verdicts", criterion.verdict), WORST_FIRST.index(criterion.verdict)
    outcome += "\xa0*" if _is_marked(criterion) else ""
    if not criterion.required:
        outcome, order = t("not_required", outcome=outcome), order + len(WORST_FIRST)
    return [
        metric_cell(page, criterion.metric, label(page, criterion)),
        numeric(", ".join(f"{sign} {notation.limit(x)}" for sign, x in limits), limits[0][1]),
        numeric(notation.figure(criterion.value), criterion.value),
        interval(criterion.ci, notation, t.method(method)),
        counts_cell(page, criterion.metric, judged) if isinstance(judged, Value) else "",
        Cell(
            outcome,
            criterion.verdict if criterion.required else "",
            order,
            _remark(page, criterion, notation),
        ),
    ]


def _remark(page: Page, criterion: CriterionResult, notation: Notation) -> str:
    t = page.t
    parts = [t.reason(criterion.reason_code, criterion.reason)]
    if criterion.sample_size_bound is not None:
        parts.append(t("sample_size_bound", bound=notation.figure(criterion.sample_size_bound)))
    parts.append(t.units_needed(criterion, page.results))
    return "; ".join(filter(None, parts))


def _judged(results: Results, criterion: CriterionResult) -> Value | Difference | None:
    """The entry of the record that holds the criterion's value, if one does."""
    name = criterion.class_name
    scope: Results | SliceResult = results
    if criterion.gap is not None:
        return None
    try:
        for column, key in (criterion.slice or {}).items():
            scope = results.slices[column][key]
        if criterion.baseline is not None:
            compared = scope.comparisons[criterion.baseline]
            return (compared.metrics if name is None else compared.classes[name])[criterion.metric]
        value = (scope.metrics if name is None else scope.classes[name].metrics)[criterion.metric]
    except KeyError:
        return None
    return value if value.value == criterion.value else None
