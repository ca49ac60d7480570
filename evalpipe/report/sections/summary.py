"""The first page, which a reader can understand without the rest."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from evalpipe.model.errors import shorten
from evalpipe.model.results import CriterionResult, Finding
from evalpipe.report import highlights
from evalpipe.report.grid import Grid, with_methods
from evalpipe.report.numbers import p_value
from evalpipe.report.page import Page
from evalpipe.report.sections import criteria
from evalpipe.report.sections.accounting import Remark, remark
from evalpipe.report.sections.changes import plan_facts
from evalpipe.report.sections.comparisons import name_of_test
from evalpipe.report.sections.declarations import amendment, marked
from evalpipe.report.sections.definitions import arrow_legend, terms
from evalpipe.report.sections.scores import metric_grid

MOST_CRITERIA = 6
_MOST_FINDINGS = 3
_MOST_NAMES = 3
_LONGEST_FACT = 240
_LONGEST_FINDING = 480


@dataclass(frozen=True)
class Highlight:
    text: str
    topic: str  # the id of the subsection that has the details
    link_text: str


@dataclass(frozen=True)
class Summary:
    test: str
    verdict: str
    verdict_text: str
    doubts: list[str]
    more_doubts: int
    amendment: str
    facts: list[tuple[str, str]]
    facts_note: str
    criteria: Grid | None
    headline: Grid | None
    headline_legend: str
    terms: list[tuple[str, str]]
    highlights: list[Highlight]
    warnings: list[Remark]
    more_warnings: int


def summary(page: Page, is_complete: bool = False) -> Summary:
    """A complete one cuts no finding short and leaves none out, for a file that has no sections."""
    t, results = page.t, page.results
    most, length = (
        (len(results.findings), None) if is_complete else (_MOST_FINDINGS, _LONGEST_FINDING)
    )
    found = [
        _remark(page, *entry, length) for entry in highlights.without_repeats(results.findings)
    ]
    doubts = [entry.text for entry in found if entry.level == "doubt"]
    warnings = [
        entry for level in ("accepted", "warning") for entry in found if entry.level == level
    ]
    # A line that announces one more warning may as well state it.
    most_warnings = most + 1 if len(warnings) == most + 1 else most
    facts, has_marks = _facts(page)
    headline, judged = results.method.headline, criteria.for_first_page(page, MOST_CRITERIA)
    named = [*headline, *(criterion.metric for criterion in judged)]
    if highlights.weakest_classes(results) and results.method.class_metric:
        named.append(results.method.class_metric)
    return Summary(
        test=highlights.describe_test(t, results),
        verdict=results.verdict or "none",
        verdict_text=_verdict_text(page),
        doubts=doubts[:most],
        more_doubts=len(doubts[most:]),
        amendment=_without_middle(amendment(page), length),
        facts=[(label, shorten(value, _LONGEST_FACT)) for label, value in facts],
        facts_note=t("from_customer_note") if has_marks else "",
        criteria=criteria.first_page_table(page, judged),
        headline=with_methods(t, metric_grid(page, headline, is_headline=True)),
        headline_legend=arrow_legend(page, headline),
        terms=terms(page, named),
        highlights=[*_weakest_class(page), *_worst_slices(page), *_differences(page)],
        warnings=warnings[:most_warnings],
        more_warnings=len(warnings[most_warnings:]),
    )


def _remark(page: Page, finding: Finding, baselines: list[str], length: int | None) -> Remark:
    found = remark(page, finding)
    text = _without_middle(found.text, length)
    if baselines:
        text += " " + page.t("also_baselines", count=len(baselines), names=_quoted(page, baselines))
    return Remark(found.level, text)


def _without_middle(text: str, length: int | None) -> str:
    """An accepted doubt ends with its reason, so the end must stay."""
    text = " ".join(text.split())
    if length is None or len(text) <= length:
        return text
    return f"{text[: length // 2]} … {text[-length // 2 :]}"


def _listed(page: Page, names: Sequence[str], separator: str = ", ") -> str:
    shown, more = separator.join(names[:_MOST_NAMES]), len(names[_MOST_NAMES:])
    return page.t("and_more", names=shown, count=more) if more else shown


def _quoted(page: Page, names: Sequence[str]) -> str:
    return _listed(page, [f"'{shorten(name)}'" for name in names])


def _facts(page: Page) -> tuple[list[tuple[str, str]], bool]:
    """Labels and values, and whether any is marked as the customer's."""
    t, manifest, declared = page.t, page.run.manifest, page.run.config.settings.declared
    paths = {record.role: record.shown or t("in_memory") for record in manifest.inputs}
    model = ", ".join(filter(None, [declared.model, declared.model_version]))

    def stated(key: str) -> tuple[str, str | None, list[str]]:
        return t.named("declared", key), getattr(declared, key), [key]

    def file(role: str) -> tuple[str, str | None, list[str]]:
        return t.named("roles", role), paths.get(role), []

    main_role = page.run.config.settings.main_role.key
    facts = [
        *map(stated, ("report_number", "issuer", "customer", "test_dates", "place")),
        (t("tested"), model, ["model", "model_version"]) if model else file(main_role),
        (t("tested_on"), declared.dataset, ["dataset"]) if declared.dataset else file("truth"),
        (t("basis"), highlights.describe_settings(t, page.results), []),
        *((label, value, []) for label, value in plan_facts(page)),
        (t("issued"), t.moment(manifest.issued), []),
        (t("report_id"), manifest.report_id, []),
    ]
    shown = [(marked(page, label, *keys), value) for label, value, keys in facts if value]
    return shown, shown != [(label, value) for label, value, _ in facts if value]


def _verdict_text(page: Page) -> str:
    t, results = page.t, page.results
    required = [criterion for criterion in results.criteria if criterion.required]
    if not required:
        return t("none_required" if results.criteria else "no_criteria")
    passed = [criterion for criterion in required if criterion.verdict == "pass"]
    key = "criteria_met" if len(required) == len(results.criteria) else "required_met"
    parts = [t(key, passed=len(passed), total=len(required)), *_not_passed(page, required)]
    if results.open_doubts:
        parts.append(t("held_by_doubt" if results.verdict_reason_code else "judged_despite_doubt"))
    if crossing := sum(map(criteria.crosses_limit, passed)):
        parts.append(t("passes_that_cross", count=crossing))
    return " ".join(parts)


def _not_passed(page: Page, required: Sequence[CriterionResult]) -> Iterator[str]:
    for verdict in ("fail", "inconclusive"):
        names = [shorten(criteria.label(page, c), 80) for c in required if c.verdict == verdict]
        if names:
            listed = _listed(page, list(dict.fromkeys(names)), "; ")
            yield page.t(f"criteria_{verdict}", names=listed)


def _weakest_class(page: Page) -> Iterator[Highlight]:
    t, results = page.t, page.results
    names, metric = highlights.weakest_classes(results), results.method.class_metric
    if names and metric:
        text = t(
            "highlight_class" if len(names) == 1 else "highlight_classes",
            count=len(names),
            names=_quoted(page, names),
            metric=t.metric(metric),
            value=t.notation(metric).figure(results.classes[names[0]].metrics[metric].value),
        )
        yield Highlight(text, "weakest", t("see_errors"))


def _worst_slices(page: Page) -> Iterator[Highlight]:
    t, results = page.t, page.results
    for column, slices in list(results.slices.items())[:2]:
        metric = highlights.slice_metric(results, column)
        if metric and (names := highlights.worst_slices(results, column, metric)):
            text = t(
                "highlight_slice",
                column=shorten(column),
                names=_quoted(page, [t.slice_name(column, name) for name in names]),
                metric=t.metric(metric),
                value=t.notation(metric).figure(slices[names[0]].metrics[metric].value),
                samples=sum(slices[name].size for name in names),
            )
            yield Highlight(text, "slices", t("see_details"))


def _differences(page: Page) -> Iterator[Highlight]:
    t, results = page.t, page.results
    for name, comparison in list(results.comparisons.items())[:2]:
        if (metric := highlights.compared_metric(results, comparison)) is None:
            continue
        entry, signed, evidence = comparison.metrics[metric], t.notation(metric, signed=True), []
        if entry.ci:
            evidence.append(f"{page.level} {signed.span(entry.ci)}")
        if entry.p_value is not None:
            evidence.append(f"p {p_value(entry.p_value, '= ')}, {name_of_test(t, entry)}")
        text = t(
            "highlight_baseline",
            name=shorten(name),
            metric=t.metric(metric),
            value=t.notation(metric).figure(results.metrics[metric].value),
            baseline=t.notation(metric).figure(entry.baseline),
            difference=signed.figure(entry.difference),
            evidence=f" ({'; '.join(evidence)})" if evidence else "",
        )
        yield Highlight(text, "baselines", t("see_details"))
