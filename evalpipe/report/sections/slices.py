"""Results by slice, what they rest on, and the gaps between slices."""

from evalpipe.model.errors import shorten
from evalpipe.model.results import Gap, SliceResult
from evalpipe.report.charts import Row
from evalpipe.report.grid import (
    Cell,
    Cells,
    Grid,
    grid,
    interval,
    number,
    numeric,
    stacked,
    undefined_note,
)
from evalpipe.report.highlights import ranked_slices, slice_metric, worst_slices
from evalpipe.report.page import Block, Page, Topic, ends
from evalpipe.report.sections.definitions import metric_cell, metric_head
from evalpipe.report.svg import BLUE, RED

MOST_COLUMNS = 6
MOST_ROWS = 30


def slices(page: Page) -> list[Topic]:
    every = list(page.results.slices)
    shown = every[:2] if page.is_short else every
    blocks = [block for column in shown for block in (*_results(page, column), _gaps(page, column))]
    if len(shown) < len(every):
        blocks.append(page.t("see_csv", file=page.file("slices")))
    return page.topic("slices", *blocks)


def _columns(page: Page, main: str) -> list[str]:
    """The metrics that criteria judge come first."""
    judged = {criterion.metric for criterion in page.results.criteria}
    names = sorted(page.results.method.headline, key=lambda name: name not in judged)
    return list(dict.fromkeys([main, *names]))[: 4 if page.is_short else MOST_COLUMNS]


def _results(page: Page, column: str) -> list[Block | None]:
    t, results, entries = page.t, page.results, page.results.slices[column]
    if (main := slice_metric(results, column)) is None:
        return []
    names, shown, notes = _columns(page, main), list(entries), []
    ranked, worst = ranked_slices(results, column, main), worst_slices(results, column, main)
    if len(entries) > (most := page.most(8, MOST_ROWS, len(entries))):
        shown = ends(ranked, most, most // 2)
        notes = [t("slices_cut", shown=len(shown), total=len(entries), file=page.file("slices"))]

    def label(key: str) -> Cell:
        if key not in worst:
            return Cell(t.slice_name(column, key))
        return Cell(t.slice_name(column, key), "strong", below=t("worst", metric=t.metric(main)))

    values = [entries[key].metrics[name] for key in shown for name in names]
    if any(value.ci for value in values):
        notes.append(t("interval_beneath", level=page.level))
    if of_objects := any(entry.objects for entry in entries.values()):
        notes.append(t("object_slices"))
    counts_of = [page.by_unit("unit"), *([page.support_head] if of_objects else [])]
    table = grid(
        [column, *counts_of, *(metric_head(page, name) for name in names)],
        [
            [
                label(key),
                number(entries[key].samples),
                *([number(entries[key].objects)] if of_objects else []),
                *(stacked(t, name, entries[key].metrics[name]) for name in names),
            ]
            for key in shown
        ],
        notes=[*notes, undefined_note(t, values)],
        file=page.file("slices"),
    )
    counts = _class_counts(page, column, {key: entries[key] for key in shown})
    if page.is_short:
        return [table, counts]
    rows = []
    for key in ends(ranked, MOST_ROWS, 15) if len(shown) > MOST_ROWS else shown:
        value, is_worst = entries[key].metrics[main], key in worst
        text = f"{t.notation(main).figure(value.value)} (n = {entries[key].size:,})"
        colour = RED if is_worst else BLUE
        rows.append(Row(label(key).text, text, None, value.value, value.ci, colour, is_worst))
    caption = t("figure_slices", metric=t.metric(main), column=shorten(column))
    chart = page.rows_figure(caption, rows, t.metric(main), main, results.metrics[main].value)
    return [chart, table, counts]


def _class_counts(page: Page, column: str, entries: dict[str, SliceResult]) -> Grid | None:
    """What each slice's rates rest on: its ground truth by class, and the units that contain it."""
    t, present = page.t, [name for name, entry in page.results.classes.items() if entry.support]
    if not any(entry.support for entry in entries.values()):
        return None
    has_units = any(e.class_units and e.class_units != e.support for e in entries.values())

    def amount(entry: SliceResult, name: str) -> Cell:
        support, units = entry.support.get(name, 0), entry.class_units.get(name, 0)
        return numeric(f"{support:,} ({units:,})" if has_units else f"{support:,}", support)

    def by_class(entry: SliceResult) -> Cells:
        if len(present) <= most:
            return [amount(entry, name) for name in present]
        rarest = min(present, key=lambda name: entry.support.get(name, 0))
        return [number(sum(entry.support.values())), rarest, amount(entry, rarest)]

    most = page.most(4, 10, 30)
    heads = present if len(present) <= most else [t("all"), t("rarest_class"), t("number")]
    is_grouped = any(entry.units not in (None, entry.samples) for entry in entries.values())
    caption = t("slice_counts", what=page.support_head)
    return grid(
        [column, page.units_head, *heads],
        [
            [t.slice_name(column, key), number(entry.units) if is_grouped else "", *by_class(entry)]
            for key, entry in entries.items()
        ],
        t("with_units", text=caption, units=page.units_head) if has_units else caption,
        [t("see_csv", file=page.file("slice_counts"))] if len(present) > most else [],
        page.file("slice_counts"),
    )


def _gaps(page: Page, column: str) -> Grid | None:
    t, entries = page.t, page.results.slices[column]
    found = [gap for gap in page.results.gaps if gap.column == column]
    shown = found[: page.most(8, 30, len(found))]

    def end(gap: Gap, name: str | None) -> str:
        if name is None:
            return ""
        value = t.notation(gap.metric).figure(gap.values[name])
        label = t.slice_name(column, name)
        return t("gap_slice", name=label, value=value, count=entries[name].size)

    def row(gap: Gap) -> Cells:
        name, notation = t.metric(gap.metric), t.gap_notation(gap.metric)
        if gap.class_name is not None:
            name = t("criterion_on", metric=name, scope=t("scope_class", name=gap.class_name))
        return [
            metric_cell(page, gap.metric, name),
            number(gap.value, notation),
            interval(gap.ci, notation, t.method(gap.ci_method)),
            end(gap, gap.highest),
            end(gap, gap.lowest),
        ]

    notes = [undefined_note(t, shown)]
    if len(entries) > 2 and any(gap.ci for gap in shown):
        notes.append(t("gap_reads_high", count=len(entries)))
    if len(shown) < len(found):
        notes.append(t("see_csv", file=page.file("gaps")))
    heads = [t("metric"), t("gap"), page.level, t("gap_highest"), t("gap_lowest")]
    return grid(heads, list(map(row, shown)), t("gaps", column=column), notes, page.file("gaps"))
