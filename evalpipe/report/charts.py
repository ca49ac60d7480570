"""The kinds of chart that reports use: lines, points, a histogram, rows and a matrix."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from markupsafe import Markup

from evalpipe.report.svg import (
    BLUE,
    GREY,
    INK,
    LINE_STYLES,
    MUTED,
    PALE_BLUE,
    RULE,
    Canvas,
    fit,
    scale,
    text_width,
    ticks,
)

FULL, NARROW, HALF, SMALL = 660, 340, 320, 126
_ROW = 17

_LEVEL_STYLES = ((GREY, "6 3"), (INK, ""), (GREY, "2 2"))

Point = tuple[float, float]
Frame = tuple[float, float, float, float]  # left, right, top and bottom


@dataclass(frozen=True)
class Series:
    label: str
    x: Sequence[float]
    y: Sequence[float]
    dots: bool = False


@dataclass(frozen=True)
class Row:
    label: str
    text: str
    bar: tuple[float, float] | None = None
    point: float | None = None
    interval: tuple[float, float] | None = None
    colour: str = BLUE
    strong: bool = False


def line_chart(
    title: str,
    series: Sequence[Series],
    axes: tuple[str, str],
    x_range: tuple[float, float] = (0, 1),
    diagonal: bool = False,
    rule_at: float | None = None,
    mark: tuple[float, float] | None = None,
    y_range: tuple[float, float] = (0, 1),
) -> Markup:
    series = series[: len(LINE_STYLES)]
    legend = series if len(series) > 1 else []
    left, right, top, bottom = 42, HALF - 12, 8, 188
    canvas = Canvas(HALF, bottom + 38 + 15 * ((len(legend) + 1) // 2), title)
    x, y = _draw_axes(canvas, (left, right, top, bottom), ticks(*x_range), ticks(*y_range), axes)
    if diagonal:
        canvas.lines([[(left, bottom), (right, top)]], GREY, 0.8, "3 3")
    if rule_at is not None:
        canvas.lines([[(x(rule_at), top), (x(rule_at), bottom)]], INK, 0.8)
    for line, (colour, dash) in reversed(list(zip(series, LINE_STYLES, strict=False))):
        points = [(x(a), y(b)) for a, b in zip(line.x, line.y, strict=True)]
        canvas.lines(_between(points, top, bottom), colour, 1.7, dash)
        for cx, cy in points if line.dots else ():
            canvas.add("circle", cx=cx, cy=cy, r=2.5, fill=colour)
    if mark is not None:
        canvas.add(
            "circle", cx=x(mark[0]), cy=y(mark[1]), r=3.5, fill="#fff", stroke=INK, stroke_width=1.5
        )
    for index, (line, (colour, dash)) in enumerate(zip(legend, LINE_STYLES, strict=False)):
        at, level = left + index % 2 * 138, bottom + 43 + index // 2 * 15
        canvas.lines([[(at, level), (at + 20, level)]], colour, 1.7, dash)
        canvas.text(at + 25, level, fit(line.label, 110))
    return canvas.markup()


def _draw_axes(
    canvas: Canvas, frame: Frame, xs: list[float], ys: list[float], names: tuple[str, str]
) -> tuple[Callable[[float], float], Callable[[float], float]]:
    """Returns the two scales."""
    left, right, top, bottom = frame
    x, y = scale(xs, left, right), scale(ys, bottom, top)
    canvas.lines(
        [[(x(v), top), (x(v), bottom)] for v in xs] + [[(left, y(v)), (right, y(v))] for v in ys],
        RULE,
    )
    space = (right - left) / (len(xs) - 1)
    for value in xs[:: math.ceil((max(text_width(_tick(v)) for v in xs) + 4) / space)]:
        canvas.text(x(value), bottom + 10, _tick(value), "middle", MUTED)
    for value in ys:
        canvas.text(left - 5, y(value), _tick(value), "end", MUTED)
    canvas.text((left + right) / 2, bottom + 26, names[0], "middle")
    canvas.text(8, (top + bottom) / 2, names[1], "middle", turn=-90)
    return x, y


def _tick(value: float) -> str:
    return f"{value:,.10g}"


def _frame(xs: list[float], ys: list[float]) -> Frame:
    """Of a chart in the data's own unit, whose labels may be long."""
    left = max(42, max(text_width(_tick(value)) for value in ys) + 22)
    return left, HALF - max(12, text_width(_tick(xs[-1])) / 2), 8, 208


def scatter_chart(
    title: str,
    points: Sequence[Point],
    axes: tuple[str, str],
    levels: Mapping[str, float],
    diagonal: bool = False,
) -> Markup:
    """`levels` are labelled horizontal lines. With the `diagonal`, the axes share one scale."""
    across, up = [a for a, _ in points], [*(b for _, b in points), *levels.values()]
    if diagonal:
        across = up = across + up
    xs, ys = ticks(min(across), max(across)), ticks(min(up), max(up))
    left, right, top, bottom = frame = _frame(xs, ys)
    canvas = Canvas(HALF, bottom + 38 + 15 * len(levels), title)
    x, y = _draw_axes(canvas, frame, xs, ys, axes)
    radius, opacity = (2.4, 0.7) if len(points) < 200 else (1.7, 0.4)
    for cx, cy in dict.fromkeys((round(x(a), 1), round(y(b), 1)) for a, b in points):
        canvas.add("circle", cx=cx, cy=cy, r=radius, fill=BLUE, fill_opacity=opacity)
    if diagonal:
        canvas.lines([[(left, bottom), (right, top)]], INK, 0.9, "3 3")
    for index, (label, level) in enumerate(levels.items()):
        colour, dash = _LEVEL_STYLES[index % len(_LEVEL_STYLES)]
        row = bottom + 43 + 15 * index
        strokes = [[(left, y(level)), (right, y(level))], [(left, row), (left + 20, row)]]
        canvas.lines(strokes, colour, 1.1, dash)
        canvas.text(left + 25, row, fit(label, HALF - left - 26))
    return canvas.markup()


def histogram_chart(
    title: str, bins: Sequence[tuple[float, float, float]], axes: tuple[str, str]
) -> Markup:
    """Each bin has its two edges and its count."""
    xs, ys = ticks(bins[0][0], bins[-1][1]), ticks(0, max(5, *(count for *_, count in bins)))
    frame = _frame(xs, ys)
    canvas = Canvas(HALF, frame[3] + 38, title)
    x, y = _draw_axes(canvas, frame, xs, ys, axes)
    for low, high, count in bins:
        if count:  # a single outlier must show beside thousands
            width, height = max(x(high) - x(low), 1), max(y(0) - y(count), 1)
            box = {"x": x(low), "y": y(0) - height, "width": width, "height": height}
            canvas.add("rect", None, **box, fill=PALE_BLUE, stroke=BLUE, stroke_width=0.5)
    return canvas.markup()


def _between(points: Sequence[Point], top: float, bottom: float) -> list[list[Point]]:
    """The stretches of a line that lie between two heights."""
    stretches: list[list[Point]] = [[]]
    for (x0, y0), (x1, y1) in pairwise(points):
        if max(y0, y1) < top - 0.01 or min(y0, y1) > bottom + 0.01:
            continue
        ends = []
        for x, y in ((x0, y0), (x1, y1)):
            within = min(max(y, top), bottom)
            ends.append((x if y0 == y1 else x + (within - y) * (x1 - x0) / (y1 - y0), within))
        if stretches[-1][-1:] != ends[:1]:
            stretches.append(ends[:1])
        stretches[-1].append(ends[1])
    return [stretch for stretch in stretches if stretch]


def small_curve(label: str, text: str, series: Series) -> Markup:
    """One of many, on axes from 0 to 1 that the caption names."""
    canvas = Canvas(SMALL, 108, f"{label}: {text}")
    canvas.text(4, 7, fit(label, SMALL - 8), font_weight="bold")
    canvas.text(4, 20, text, fill=MUTED)
    x, y = scale([0, 1], 4, SMALL - 6), scale([0, 1], 102, 30)
    canvas.add(
        "rect", x=x(0), y=y(1), width=x(1) - x(0), height=y(0) - y(1), fill="none", stroke=RULE
    )
    canvas.lines([[(x(a), y(b)) for a, b in zip(series.x, series.y, strict=True)]], BLUE, 1.5)
    return canvas.markup()


def row_chart(
    title: str,
    rows: Sequence[Row],
    axis: str,
    rule_at: float | None = None,
    percent: bool = False,
    width: int = FULL,
) -> Markup:
    """Bars, a forest plot or a waterfall, by what the rows hold."""
    left = min(max(text_width(row.label[:100]) for row in rows) * 1.08, width / 3) + 10
    right = width - max(text_width(row.text) for row in rows) - 22
    bottom = len(rows) * _ROW + 4
    canvas = Canvas(width, bottom + 33, title)
    values = [v for row in rows for v in (*(row.bar or ()), *(row.interval or ()), row.point)]
    known = [v for v in (*values, rule_at) if v is not None] or [0, 1]
    marks = ticks(min(known), max(known))
    x = scale(marks, left, right)
    canvas.lines([[(x(v), 0), (x(v), bottom)] for v in marks], RULE)
    labels = {v: f"{v * 100:,g}%" if percent else f"{v:,g}" for v in marks}
    spacing = (right - left) / (len(marks) - 1)
    for value in marks[:: math.ceil((max(map(text_width, labels.values())) + 4) / max(spacing, 1))]:
        canvas.text(x(value), bottom + 9, labels[value], "middle", MUTED)
    canvas.text((left + right) / 2, bottom + 24, fit(axis, width * 0.7), "middle")
    if rule_at is not None:
        canvas.lines([[(x(rule_at), 0), (x(rule_at), bottom)]], INK, 0.9, "3 2")
    for index, row in enumerate(rows):
        y, weight = 2 + (index + 0.5) * _ROW, "bold" if row.strong else ""
        canvas.text(left - 8, y, fit(row.label, left - 9), "end", font_weight=weight)
        canvas.text(width - 1, y, row.text, "end", font_weight=weight)
        if row.bar:
            start, end = sorted(map(x, row.bar))
            canvas.add(
                "rect", x=start, y=y - 5.5, width=max(end - start, 0.8), height=11, fill=row.colour
            )
        if row.interval:
            low, high = map(x, row.interval)
            caps = [[(end, y - 3), (end, y + 3)] for end in (low, high)]
            canvas.lines([[(low, y), (high, y)], *caps], INK if row.bar else row.colour, 1.1)
        if row.point is not None:
            canvas.add("circle", cx=x(row.point), cy=y, r=3.4, fill=INK if row.bar else row.colour)
    return canvas.markup()


def matrix_chart(
    title: str,
    rows: Sequence[str],
    columns: Sequence[str],
    cells: Sequence[Sequence[tuple[str, float, str]]],
    axes: tuple[str, str],
) -> Markup:
    """Each cell has its text, its shade from 0 to 1, and its colour."""
    rows, columns = [fit(name, 130) for name in rows], [fit(name, 110) for name in columns]
    left = max(map(text_width, rows)) + 26
    widest = max(text_width(text, 9) for row in cells for text, *_ in row) + 6
    width = min((FULL - left - 2) / len(columns), max(widest, 72 if len(columns) < 5 else 36))
    height = 30 if len(rows) < 5 else 19
    upright = max(map(text_width, columns)) <= width - 3
    top = 36 if upright else max(map(text_width, columns)) + 24
    canvas = Canvas(left + width * len(columns) + 2, top + height * len(rows) + 2, title)
    canvas.text(left + width * len(columns) / 2, 7, axes[1], "middle", MUTED)
    canvas.text(7, top + height * len(rows) / 2, axes[0], "middle", MUTED, -90)
    for j, name in enumerate(columns):
        at = left + (j + 0.5) * width
        if upright:
            canvas.text(at, top - 9, fit(name, width), "middle")
        else:
            canvas.text(at, top - 5, name, turn=-90)
    size = min(10, 9 * width / widest)
    for i, (name, row) in enumerate(zip(rows, cells, strict=True)):
        y = top + i * height
        canvas.text(left - 6, y + height / 2, name, "end")
        for j, (text, shade, colour) in enumerate(row):
            if text:
                # The root makes rare confusions visible beside the diagonal.
                depth = 0.06 + 0.94 * shade**0.6
                fill = (
                    "#"
                    + bytes(round(255 - depth * (255 - c)) for c in bytes.fromhex(colour[1:])).hex()
                )
                canvas.add("rect", x=left + j * width, y=y, width=width, height=height, fill=fill)
                ink = "#fff" if depth > 0.65 else INK
                canvas.text(
                    left + (j + 0.5) * width, y + height / 2, text, "middle", ink, font_size=size
                )
    xs = [left + j * width for j in range(len(columns) + 1)]
    ys = [top + i * height for i in range(len(rows) + 1)]
    canvas.lines(
        [[(x, ys[0]), (x, ys[-1])] for x in xs] + [[(xs[0], y), (xs[-1], y)] for y in ys], RULE, 0.7
    )
    return canvas.markup()
