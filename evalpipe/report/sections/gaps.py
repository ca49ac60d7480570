"""Gaps between the slices of a column."""

from evalpipe.model.results import Gap
from evalpipe.report.grid import Cells, Grid, grid, interval, number, undefined_note
from evalpipe.report.page import Page


def gaps(page: Page, column: str) -> Grid | None:
    t, slices = page.t, page.results.slices[column]
    found = [gap for gap in page.results.gaps if gap.column == column]
    shown = found[: page.most(8, 30, len(found))]

    def end(gap: Gap, name: str | None) -> str:
        if name is None:
            return ""
        value = t.notation(gap.metric).figure(gap.values[name])
        label = t.slice_name(column, name)
        return t("gap_slice", name=label, value=value, count=slices[name].samples)

    def row(gap: Gap) -> Cells:
        name, notation = t.metric(gap.metric), t.gap_notation(gap.metric)
        if gap.class_name is not None:
            name = t("criterion_on", metric=name, scope=t("scope_class", name=gap.class_name))
        return [
            name,
            number(gap.value, notation),
            interval(gap.ci, notation, t.method(gap.ci_method)),
            end(gap, gap.highest),
            end(gap, gap.lowest),
        ]

    notes = [undefined_note(t, shown)]
    if len(slices) > 2 and any(gap.ci for gap in shown):
        notes.append(t("gap_reads_high", count=len(slices)))
    if len(shown) < len(found):
        notes.append(t("see_csv", file=page.file("gaps")))
    heads = [t("metric"), t("gap"), page.level, t("gap_highest"), t("gap_lowest")]
    return grid(heads, list(map(row, shown)), t("gaps", column=column), notes, page.file("gaps"))
