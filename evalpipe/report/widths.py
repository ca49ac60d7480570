"""The widths of a table's columns, in ems, estimated from its text.

On paper they spare WeasyPrint from measuring every cell twice, a fifth of its time.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from evalpipe.report.grid import Cell, Grid
from evalpipe.report.svg import text_width

_PAPER_EMS = {"": 58, "criteria": 58, "runs": 58, "headline": 58, "half": 27}  # by kind
_MOST_EMS = 72  # a table this wide prints at about 7 pt
_SMALLEST_BEFORE_WRAPPING = 0.85
_PADDING, _INDENT, _SMALL_TYPE, _LONG_WORD, _WIDEST_COLUMN = 1, 0.9, 0.8, 6, 45


@dataclass(frozen=True)
class PaperLayout:
    scale: float  # of the type
    wraps: bool  # whether an interval beneath a value may take two lines
    percentages: list[float]


def least_ems(table: Grid) -> int:
    """With its intervals on two lines. A browser shrinks its type to print it whole."""
    return math.ceil(sum(_least(table, wraps=True)))


def in_parts(table: Grid, continued: str) -> list[Grid]:
    """Splits a table that is too wide to print legibly. Each part repeats the first column."""
    first, *rest = _least(table, wraps=True)
    count = min(math.ceil(sum(rest) / max(_MOST_EMS - first, 1)), len(rest))
    if count < 2:
        return [table]
    size, parts = math.ceil(len(rest) / count), list[Grid]()
    for start in range(1, len(table.heads), size):
        heads, *rows = ((row[0], *row[start : start + size]) for row in (table.heads, *table.rows))
        parts.append(Grid(heads, tuple(rows), continued if parts else table.caption))
    return [*parts[:-1], replace(parts[-1], notes=table.notes, file=table.file)]


def paper_layout(table: Grid) -> PaperLayout:
    available = float(_PAPER_EMS[table.kind])
    least, wraps = _least(table, wraps=False), False
    if sum(least) * _SMALLEST_BEFORE_WRAPPING > available:
        least, wraps = _least(table, wraps=True), True
    scale = min(math.floor(100 * available / sum(least)) / 100, 1)
    spare = available / scale - sum(least)
    wanted = [max(most - low, 0) for most, low in zip(_most(table), least, strict=True)]
    granted = min(spare / (sum(wanted) or 1), 1)
    widths = [low + more * granted for low, more in zip(least, wanted, strict=True)]
    percentages = [round(100 * width / sum(widths), 2) for width in widths]
    return PaperLayout(scale, wraps, percentages)


def _least(table: Grid, wraps: bool) -> list[float]:
    def longest_word(text: str) -> float:
        return max((min(text_width(word, 1), 2 * _LONG_WORD) for word in text.split()), default=0)

    def narrowest(cell: Cell) -> float:
        if "long-word" in cell.classes:
            return _LONG_WORD
        if "num" not in cell.kind:
            return max(longest_word(cell.text), longest_word(cell.below) * _SMALL_TYPE)
        below = cell.below.split(" ") if wraps else [cell.below]
        return max(text_width(cell.text, 1.02), *(text_width(p, _SMALL_TYPE) for p in below))

    columns = zip(table.heads, zip(*table.rows, strict=True), _margins(table.heads), strict=True)
    return [
        max(longest_word(head.text), *map(narrowest, set(cells))) + margin
        for head, cells, margin in columns
    ]


def _most(table: Grid) -> list[float]:
    def widest(cell: Cell) -> float:
        if "digest" in cell.kind:  # on two lines
            return text_width(cell.text, 0.45)
        return max(text_width(cell.text, 1), text_width(cell.below, _SMALL_TYPE))

    columns = zip(zip(table.heads, *table.rows, strict=True), _margins(table.heads), strict=True)
    return [min(max(map(widest, set(cells))), _WIDEST_COLUMN) + margin for cells, margin in columns]


def _margins(heads: Sequence[Cell]) -> list[float]:
    """Text after a number is indented."""
    kinds = [head.kind for head in heads]
    pairs = zip(["", *kinds], kinds, strict=False)
    return [_PADDING + _INDENT if before and not own else _PADDING for before, own in pairs]
