"""The tables and charts that a task brings itself."""

from dataclasses import replace

from evalpipe.model.results.diagnostics import DataTable
from evalpipe.model.wording import fill
from evalpipe.report.charts import Row, Series, line_chart
from evalpipe.report.grid import Grid, grid, number
from evalpipe.report.page import Block, Figure, Page, Topic, rows_figure
from evalpipe.report.spreadsheets import exhibit_table
from evalpipe.report.svg import PALE_BLUE

MOST_CHART_ROWS = 40

Line = list[str | int | float | None]


def added(page: Page, section: str, topics: list[Topic]) -> list[Topic]:
    """A section's topics, with each of its exhibits in the topic that it names."""
    by_id = {topic.id: topic for topic in topics}
    for exhibit in page.diagnostics.exhibits:
        if exhibit.section == section and exhibit.rows and not page.is_short:
            title = page.t.find("topics", exhibit.topic) or _spelled_out(exhibit.topic)
            topic = by_id.get(exhibit.topic, Topic(exhibit.topic, title, ()))
            by_id[topic.id] = replace(topic, blocks=(*topic.blocks, *_blocks(page, exhibit)))
    return list(by_id.values())


def _spelled_out(name: str) -> str:
    return name.replace("_", " ").capitalize()


def _head(page: Page, column: str) -> str:
    return page.t.find("columns", column) or page.t.metric(column)


def _blocks(page: Page, exhibit: DataTable) -> list[Block]:
    sentence = page.t.find("exhibits", exhibit.name)
    caption = fill(sentence, exhibit.details) if sentence else _spelled_out(exhibit.name)
    blocks: list[Block | None] = []
    if exhibit.chart == "lines":
        blocks.append(_lines(page, exhibit, caption))
    elif exhibit.chart:
        blocks.append(_rows(page, exhibit, caption))
    if exhibit.tabulated or not any(blocks):
        blocks.append(_table(page, exhibit, "" if any(blocks) else caption))
    return [block for block in blocks if block]


def _cut_note(page: Page, exhibit: DataTable, most: int) -> str:
    if len(exhibit.rows) <= most:
        return ""
    return page.t("rows_cut", shown=most, total=len(exhibit.rows), file=_file(page, exhibit))


def _file(page: Page, exhibit: DataTable) -> str:
    return page.file(exhibit_table(page.diagnostics.exhibits, exhibit))


def _table(page: Page, exhibit: DataTable, caption: str) -> Grid | None:
    most = 60 if page.on_paper else 1000
    return grid(
        [_head(page, column) for column in exhibit.columns],
        [
            [
                cell if isinstance(cell, str) else number(cell, page.t.notation(column))
                for column, cell in zip(exhibit.columns, row, strict=True)
            ]
            for row in exhibit.rows[:most]
        ],
        caption,
        [_cut_note(page, exhibit, most)],
        _file(page, exhibit),
    )


def _numbers(row: Line) -> list[float | None]:
    return [None if isinstance(cell, str) else cell for cell in row]


def _lines(page: Page, exhibit: DataTable, caption: str) -> Figure | None:
    rows, series = [_numbers(row) for row in exhibit.rows], []
    for at, column in enumerate(exhibit.columns[1:], 1):
        known = [(x, y) for row in rows if (x := row[0]) is not None and (y := row[at]) is not None]
        if known:
            series.append(Series(_head(page, column), [x for x, _ in known], [y for _, y in known]))
    if not series:
        return None
    xs, ys = [x for line in series for x in line.x], [y for line in series for y in line.y]
    axes = _head(page, exhibit.columns[0]), _head(page, exhibit.axis or exhibit.columns[1])
    y_range = exhibit.axis_range or (min(0, *ys), max(ys))
    chart = line_chart(caption, series, axes, (min(xs), max(xs)), y_range=y_range)
    return Figure(caption, (chart,), "half")


def _span(low: float | None, high: float | None) -> tuple[float, float] | None:
    return None if low is None or high is None else (low, high)


def _rows(page: Page, exhibit: DataTable, caption: str) -> Figure:
    axis = exhibit.axis or ("value" if exhibit.chart == "boxes" else exhibit.columns[1])
    notation, rows = page.t.notation(axis), []
    for line in exhibit.rows[:MOST_CHART_ROWS]:
        label, values = str(line[0]), _numbers(line[1:])
        if exhibit.chart == "boxes":
            least, lower, median, upper, most = values[:5]
            box, whiskers = _span(lower, upper), _span(least, most)
            rows.append(Row(label, notation.figure(median), box, median, whiskers, PALE_BLUE))
            continue
        value, whiskers = values[0], _span(*values[1:3]) if len(values) > 2 else None
        if exhibit.chart == "bars":
            rows.append(
                Row(label, notation.figure(value), _span(0, value), None, whiskers, PALE_BLUE)
            )
        else:
            rows.append(Row(label, notation.figure(value), None, value, whiskers))
    caption = f"{caption} {_cut_note(page, exhibit, MOST_CHART_ROWS)}".strip()
    percent = bool(notation.percent_sign)
    return rows_figure(caption, rows, _head(page, axis), None, percent, page.on_paper)
