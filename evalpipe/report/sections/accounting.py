"""How much data was read, excluded and evaluated, and what the checks found."""

from dataclasses import dataclass

from evalpipe.model.errors import examples
from evalpipe.model.results import Finding
from evalpipe.model.results.parts import COLUMN_A_CLASS
from evalpipe.report.grid import Cell, Cells, Grid, grid, number, numeric
from evalpipe.report.numbers import percent
from evalpipe.report.page import Page, ends


@dataclass(frozen=True)
class Remark:
    level: str  # doubt, accepted, warning or note
    text: str


def accounting(page: Page) -> list[Grid]:
    return [table for table in (_counts(page), _class_sizes(page)) if table]


def _counts(page: Page) -> Grid | None:
    t, counts = page.t, page.results.accounting
    groups = (f"{kind}_accounting" for kind in (page.view.wording, page.view.counts, counts.unit))
    group = next(filter(t.knows, groups), "sample_accounting")
    rows: list[Cells] = [
        [t.named(group, key), number(getattr(counts, key))]
        for key in ("read", "matched", "missing", "excluded", "scored")
        # A task without ground truth matches nothing. A lab also states the counts that are 0.
        if t.find(group, key) and (page.is_for_lab or getattr(counts, key))
    ]
    rows += [[t.named("counts", key), number(n)] for key, n in counts.counts.items() if n]
    if counts.aggregation:
        rows.append([page.by_unit("unit"), number(counts.aggregation.units)])
    return grid([t("item"), t("number")], rows, kind="half")


def _class_sizes(page: Page) -> Grid | None:
    t, classes = page.t, page.results.classes
    total, counts = sum(entry.support for entry in classes.values()) or 1, page.results.accounting
    if page.view.counts == "samples":  # a sample may have several classes, or none
        total = counts.aggregation.units if counts.aggregation else counts.scored
    has_units = any(entry.units not in (None, entry.support) for entry in classes.values())
    shown, notes, each = list(classes), [], 3 if page.is_short else 5
    if len(classes) > (6 if page.is_short else 30):
        shown = ends(sorted(classes, key=lambda name: -classes[name].support), 0, each)
        notes.append(t("class_counts_cut", each=each, total=len(classes)))
    rows: list[Cells] = [
        [
            name,
            number(classes[name].support),
            numeric(percent(classes[name].support / total)),
            number(classes[name].units) if has_units else "",
        ]
        for name in shown
    ]
    return grid(
        [t("class"), page.support_head, t("share"), page.units_head], rows, notes=notes, kind="half"
    )


def columns_read(page: Page) -> Grid | None:
    """Which column of each table filled each role."""
    t = page.t
    rows: list[Cells] = [
        [
            Cell(input_name(page, entry.role), "term"),
            "; ".join(_column(page, role, column) for role, column in entry.columns.items()),
        ]
        for entry in page.results.inputs
        if entry.columns
    ]
    return grid([t("input"), t("columns_read")], rows)


def _column(page: Page, role: str, column: str) -> str:
    key = "columns_by_class" if column == COLUMN_A_CLASS else "column_as"
    return page.t(key, role=page.t.named("column_roles", role), column=column)


def input_name(page: Page, role: str) -> str:
    """A run folder records a baseline's role as baseline:<name>."""
    kind, _, name = role.partition(":")
    return f"{page.t.named('roles', kind)} {name}".strip()


def exclusions(page: Page) -> list[tuple[str, str]]:
    """Each reason that the user gave for leaving samples out, with all of their ids."""
    by_reason: dict[str, list[str]] = {}
    for exclusion in page.results.accounting.exclusions:
        by_reason.setdefault(exclusion.reason, []).append(exclusion.id)
    return [(examples(ids, most=len(ids)), reason) for reason, ids in by_reason.items()]


def remarks(page: Page) -> list[Remark]:
    """Every finding: open doubts, accepted ones, warnings and then notes."""
    order = ("doubt", "accepted", "warning", "note")
    found = [remark(page, finding) for finding in page.results.findings]
    return sorted(found, key=lambda entry: order.index(entry.level))


def remark(page: Page, finding: Finding) -> Remark:
    text = page.t.finding(finding)
    if finding.accepted is not None:
        return Remark("accepted", f"{text} {page.t('accepted_because', reason=finding.accepted)}")
    return Remark("doubt" if finding.doubt else finding.level, text)
