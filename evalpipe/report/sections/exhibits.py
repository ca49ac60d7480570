"""The tables and charts that a task brings itself."""

import math
from dataclasses import replace
from typing import Any

from evalpipe.model.results.diagnostics import DataTable
from evalpipe.model.wording import fill
from evalpipe.report.charts import Row, Series, histogram_chart, line_chart, scatter_chart
from evalpipe.report.grid import Cell, Grid, grid, number, numeric
from evalpipe.report.numbers import Notation
from evalpipe.report.page import Block, Figure, Page, Topic, rows_figure
from evalpipe.report.sections.failures import gallery
from evalpipe.report.spreadsheets import csv_name
from evalpipe.report.svg import PALE_BLUE

MOST_CHART_ROWS = 40

Line = list[str | int | float | None]


def added(page: Page, section: str, topics: list[Topic]) -> list[Topic]:
    """A section's topics, with each of the task's tables in the topic that it names."""
    by_id = {topic.id: topic for topic in topics}
    for table in page.diagnostics.exhibits:
        if table.section == section and table.rows and not page.is_short:
            title = page.t.find("topics", table.topic) or _spelled_out(table.topic)
            topic = by_id.get(table.topic, Topic(table.topic, title, ()))
            by_id[topic.id] = replace(topic, blocks=(*topic.blocks, *_blocks(page, table)))
    return list(by_id.values())


def _spelled_out(name: str) -> str:
    return name.replace("_", " ").capitalize()


def _head(page: Page, column: str) -> str:
    return page.t.find("columns", column) or page.t.metric(column)


def _with_unit(head: str, table: DataTable) -> str:
    return f"{head} ({table.unit})" if table.unit else head


def _notation(page: Page, table: DataTable, column: str) -> Notation:
    """The unit itself goes in the head of the column or the axis."""
    return page.t.notation(column) if table.unit is None else Notation(unit="")


def _is_measured(table: DataTable, at: int) -> bool:
    return any(isinstance(row[at], float) for row in table.rows)


def _decimals(table: DataTable) -> int:
    """The same for all columns: four significant digits in the one with the smallest numbers."""
    columns = zip(*table.rows, strict=True)
    sizes = [max((abs(c) for c in cells if isinstance(c, float)), default=0) for cells in columns]
    return max(3 - math.floor(math.log10(min(filter(None, sizes), default=1))), 0)


def _heads(page: Page, table: DataTable) -> list[str]:
    return [
        _with_unit(_head(page, column), table) if _is_measured(table, at) else _head(page, column)
        for at, column in enumerate(table.columns)
    ]


def _blocks(page: Page, table: DataTable) -> list[Block]:
    sentence = page.t.find("exhibits", table.name)
    caption = fill(sentence, table.details) if sentence else _spelled_out(table.name)
    blocks: list[Block | None] = []
    if table.chart == "lines":
        blocks.append(_lines(page, table, caption))
    elif table.chart in ("scatter", "agreement"):
        blocks.append(_scatter(page, table, caption))
    elif table.chart == "histogram":
        axes = _with_unit(_head(page, table.axis or "value"), table), _heads(page, table)[2]
        bins: list[Any] = table.rows
        blocks.append(Figure(caption, (histogram_chart(caption, bins, axes),), "half"))
    elif table.chart:
        blocks.append(_rows(page, table, caption))
    if table.tabulated or not any(blocks):
        blocks.append(_table(page, table, "" if any(blocks) else caption))
    if "id" in table.columns:
        blocks.append(gallery(page))
    return [block for block in blocks if block]


def _cut_note(page: Page, table: DataTable, most: int) -> str:
    if len(table.rows) <= most:
        return ""
    return page.t("rows_cut", shown=most, total=len(table.rows), file=_file(page, table))


def _file(page: Page, table: DataTable) -> str:
    return page.file(csv_name(page.diagnostics.exhibits, table))


def _table(page: Page, table: DataTable, caption: str) -> Grid | None:
    def shown(column: str, cell: str | float | None) -> Cell | str:
        if isinstance(cell, float) and decimals is not None:
            return numeric(f"{cell:,.{decimals}f}", cell)
        return cell if isinstance(cell, str) else number(cell, page.t.notation(column))

    decimals = None if table.unit is None else _decimals(table)
    most = 60 if page.on_paper else 1000
    return grid(
        _heads(page, table),
        [
            [shown(column, cell) for column, cell in zip(table.columns, row, strict=True)]
            for row in table.rows[:most]
        ],
        caption,
        [_cut_note(page, table, most)],
        _file(page, table),
    )


def _numbers(row: Line) -> list[float | None]:
    return [None if isinstance(cell, str) else cell for cell in row]


def _lines(page: Page, table: DataTable, caption: str) -> Figure | None:
    rows, series = [_numbers(row) for row in table.rows], []
    for at, column in enumerate(table.columns[1:], 1):
        known = [(x, y) for row in rows if (x := row[0]) is not None and (y := row[at]) is not None]
        if known:
            series.append(Series(_head(page, column), [x for x, _ in known], [y for _, y in known]))
    if not series:
        return None
    xs, ys = [x for line in series for x in line.x], [y for line in series for y in line.y]
    axes = _head(page, table.columns[0]), _head(page, table.axis or table.columns[1])
    y_range = table.axis_range or (min(0, *ys), max(ys))
    chart = line_chart(caption, series, axes, (min(xs), max(xs)), y_range=y_range)
    return Figure(caption, (chart,), "half")


def _scatter(page: Page, table: DataTable, caption: str) -> Figure:
    notation, (across, up) = Notation(unit=table.unit), _heads(page, table)
    levels = {f"{_head(page, name)}: {notation.figure(y)}": y for name, y in table.levels.items()}
    points: list[Any] = table.rows
    chart = scatter_chart(caption, points, (across, up), levels, table.chart == "agreement")
    return Figure(caption, (chart,), "half")


def _span(low: float | None, high: float | None) -> tuple[float, float] | None:
    return None if low is None or high is None else (low, high)


def _row_label(page: Page, cell: str | float | None) -> str:
    """The row without a label is the model's, among its baselines."""
    return page.t("model") if cell is None else str(cell)


def _rows(page: Page, table: DataTable, caption: str) -> Figure:
    axis = table.axis or ("value" if table.chart == "boxes" else table.columns[1])
    notation, rows = _notation(page, table, axis), []
    for line in table.rows[:MOST_CHART_ROWS]:
        label, values = _row_label(page, line[0]), _numbers(line[1:])
        if table.chart == "boxes":
            least, lower, median, upper, most = values[:5]
            box, whiskers = _span(lower, upper), _span(least, most)
            rows.append(Row(label, notation.figure(median), box, median, whiskers, PALE_BLUE))
            continue
        value, whiskers = values[0], _span(*values[1:3]) if len(values) > 2 else None
        if table.chart == "bars":
            rows.append(
                Row(label, notation.figure(value), _span(0, value), None, whiskers, PALE_BLUE)
            )
        else:
            rows.append(Row(label, notation.figure(value), None, value, whiskers))
    caption = f"{caption} {_cut_note(page, table, MOST_CHART_ROWS)}".strip()
    percent = bool(notation.percent_sign)
    return rows_figure(
        caption, rows, _with_unit(_head(page, axis), table), None, percent, page.on_paper
    )
