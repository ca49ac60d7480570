"""The first page, which stands alone."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from evalpipe.model.errors import shorten
from evalpipe.report.grid import Cell, Grid, with_methods
from evalpipe.report.numbers import p_value
from evalpipe.report.page import Page
from evalpipe.report.sections.accounting import Remark, remarks
from evalpipe.report.sections.contrasts import name_of_test
from evalpipe.report.sections.criteria import crosses_limit, first_criteria
from evalpipe.report.sections.declarations import amendment, marked
from evalpipe.report.sections.method import basis
from evalpipe.report.sections.scores import metric_grid
from evalpipe.report.svg import text_width
from evalpipe.report.widths import paper_layout


@dataclass(frozen=True)
class Summary:
    facts: list[tuple[str, str]]
    facts_note: str
    amendment: str
    doubts: list[str]
    more_doubts: int
    verdict: str
    verdict_text: str
    criteria: Grid | None
    headline: Grid | None
    highlights: list[str]
    warnings: list[Remark]
    more_warnings: int


@dataclass(frozen=True)
class Room:
    """How much of each part is shown."""

    criteria: int
    headline: int
    highlights: int
    warnings: int
    doubts: int
    characters: int


_ROOMS = (
    Room(6, 7, 5, 4, 4, 330),
    Room(6, 7, 3, 4, 3, 330),
    Room(6, 4, 3, 3, 3, 330),
    Room(6, 4, 0, 3, 3, 330),
    Room(6, 4, 0, 2, 3, 240),
    Room(6, 3, 0, 2, 3, 240),
    Room(6, 2, 0, 2, 3, 240),
    Room(6, 1, 0, 2, 3, 240),
    Room(5, 1, 0, 1, 3, 240),
    Room(4, 1, 0, 1, 2, 200),
    Room(3, 1, 0, 0, 2, 120),
)
_NO_LIMIT = Room(0, *[10**6] * 5)
_LINES_ON_A_PAGE, _COPY_NOTE_LINES, _SPACE_EMS = 53.2, 1.1, 0.28


def summary(page: Page, is_copy: bool) -> Summary:
    """The fullest that fits on one sheet."""
    lines = _LINES_ON_A_PAGE - (_COPY_NOTE_LINES if is_copy else 0)
    for room in _ROOMS:
        fitted = _summary(page, room)
        if not page.on_paper or _lines(page, fitted) <= lines:
            break
    return fitted


def whole_summary(page: Page) -> Summary:
    """With every doubt and warning, and without the table of criteria."""
    return _summary(page, _NO_LIMIT)


def _summary(page: Page, room: Room) -> Summary:
    found = [Remark(r.level, _cut(r.text, room)) for r in remarks(page)]
    doubts = [remark.text for remark in found if remark.level == "doubt"]
    warnings = [remark for remark in found if remark.level in ("accepted", "warning")]
    facts, has_marks = _facts(page)
    headline = metric_grid(page, page.results.method.headline[: room.headline], is_headline=True)
    return Summary(
        facts=[(label, shorten(value, min(room.characters, 240))) for label, value in facts],
        facts_note=page.t("from_customer_note") if has_marks else "",
        amendment=_cut(amendment(page), room),
        doubts=doubts[: room.doubts],
        more_doubts=len(doubts[room.doubts :]),
        verdict=page.results.verdict or "none",
        verdict_text=_verdict_text(page),
        criteria=first_criteria(page, room.criteria),
        headline=with_methods(page.t, headline),
        highlights=_highlights(page)[: room.highlights],
        warnings=warnings[: room.warnings],
        more_warnings=len(warnings[room.warnings :]),
    )


def _cut(text: str, room: Room) -> str:
    """An accepted doubt ends with its reason, so the middle gives way."""
    text, half = " ".join(text.split()), room.characters * 3 // 4
    return text if len(text) <= 2 * half else f"{text[:half]} … {text[-half:]}"


def _facts(page: Page) -> tuple[list[tuple[str, str]], bool]:
    """Labels and values, and whether any is marked as the customer's."""
    t, results, manifest = page.t, page.results, page.run.manifest
    declared, counts = page.run.config.settings.declared, results.accounting
    paths = {record.role: record.shown or t("in_memory") for record in manifest.inputs}
    model = ", ".join(filter(None, [declared.model, declared.model_version]))
    scored = page.by_unit("scored", scored=counts.scored, excluded=counts.excluded)

    def stated(key: str) -> tuple[str, str | None, list[str]]:
        return t.named("declared", key), getattr(declared, key), [key]

    facts = [
        stated("report_number"),
        (t("report_id"), manifest.report_id, []),
        (t("issued"), t.moment(manifest.issued), []),
        *map(stated, ("issuer", "customer", "test_dates", "place")),
        (
            t("tested"),
            model or paths.get(page.run.config.settings.main_role.key),
            ["model", "model_version"],
        ),
        (t("tested_on"), declared.dataset or paths.get("truth"), ["dataset"]),
        (t("task"), f"{t.named('tasks', results.task)}; {scored}", []),
        (t("basis"), basis(page), []),
    ]
    shown = [(marked(page, label, *keys), value) for label, value, keys in facts if value]
    return shown, shown != [(label, value) for label, value, _ in facts if value]


def _verdict_text(page: Page) -> str:
    t, every = page.t, page.results.criteria
    if not every:
        return t("no_criteria")
    required = [criterion for criterion in every if criterion.required]
    if not required:
        return t("none_required")
    passed = [criterion for criterion in required if criterion.verdict == "pass"]
    key = "criteria_met" if len(required) == len(every) else "required_met"
    parts = [t(key, passed=len(passed), total=len(required))]
    if page.results.verdict_reason_code:
        parts.append(t("held_by_doubt"))
    parts.append(t.named("rules", page.results.method.decision_rule))
    if crossing := sum(map(crosses_limit, passed)):
        parts.append(t("passes_that_cross", count=crossing))
    return " ".join(parts)


def _highlights(page: Page) -> list[str]:
    t, results, lines = page.t, page.results, []
    for name in results.method.headline[:1]:
        metric, signed = t.metric(name), t.notation(name, signed=True)
        for baseline, comparison in list(results.comparisons.items())[:2]:
            entry = comparison.metrics[name]
            text, behind = signed.figure(entry.difference), []
            if entry.ci:
                behind.append(f"{signed.span(entry.ci)}, {t.method(entry.ci_method)}")
            if entry.p_value is not None:
                behind.append(f"p {p_value(entry.p_value, '= ')}, {name_of_test(t, entry)}")
            text += f" ({'; '.join(behind)})" if behind else ""
            lines.append(t("highlight_baseline", metric=metric, name=shorten(baseline), text=text))
        for column, slices in list(results.slices.items())[:2]:
            lines += [
                t(
                    "highlight_slice",
                    column=shorten(column),
                    name=shorten(t.slice_name(column, key)),
                    metric=metric,
                    value=t.notation(name).figure(entry.metrics[name].value),
                    samples=entry.samples,
                )
                for key, entry in slices.items()
                if entry.worst
            ]
    ranked, ranked_by = page.ranked_classes(), results.method.class_metric
    if len(ranked) > 2 and ranked_by:
        value = t.notation(ranked_by).figure(results.classes[ranked[-1]].metrics[ranked_by].value)
        lines.append(
            t("highlight_class", name=shorten(ranked[-1]), metric=t.metric(ranked_by), value=value)
        )
    return lines


def _lines(page: Page, shown: Summary) -> float:
    """An estimate of its height in lines of text, from the sizes in base.css and paper.css."""
    title = page.run.config.settings.report.title or "-"
    frame = 2.3 + 1.75 * _wrapped([title], 19 if page.run.manifest.logo else 27)
    boxes = _wrapped([shown.verdict_text], 52, 3.6) + _wrapped([shown.amendment], 52, 2.5)
    doubts = 3 + _wrapped(shown.doubts, 50, 0.15) if shown.doubts else 0
    facts = 0.9 * _wrapped((value for _, value in shown.facts), 42, 0.46)
    facts += _wrapped([shown.facts_note], 60, 0.2)
    tables = _table_lines(shown.criteria, 0.7) + _table_lines(shown.headline, 2.1)
    listed = _wrapped([*shown.highlights, *(r.text for r in shown.warnings)], 53, 0.15)
    return frame + boxes + doubts + facts + tables + listed + 2.1 + bool(shown.more_warnings)


def _table_lines(table: Grid | None, around: float) -> float:
    if table is None:
        return 0
    layout = paper_layout(table)

    def cell_lines(cell: Cell, ems: float) -> float:
        own = 1 if "num" in cell.kind and cell not in table.heads else _wrapped([cell.text], ems)
        return 0.9 * own + 0.72 * _wrapped([cell.below], ems / 0.87)

    rows = (max(map(cell_lines, row, layout.text_ems)) for row in (table.heads, *table.rows))
    notes = 0.9 * _wrapped([" ".join(table.notes)], 60, 0.25)
    return around + layout.scale * sum(row + 0.41 for row in rows) + notes


def _wrapped(texts: Iterable[str], ems: float, gap: float = 0) -> float:
    return sum(_line_count(text, ems) + gap for text in texts if text)


def _line_count(text: str, ems: float) -> int:
    """Lines break between words. `text_width` errs wider for Latin letters than for others."""
    lines, left = 0, 0.0
    for word in text.split():
        width = text_width(word, 0.88 if word.isascii() else 0.96)
        if width > left:
            taken = math.ceil(width / ems)
            lines, left = lines + taken, taken * ems
        left -= width + _SPACE_EMS
    return lines
