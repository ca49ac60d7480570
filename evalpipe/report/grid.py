"""Tables as frozen data, so that templates only lay them out."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from evalpipe.report.language import Words
from evalpipe.report.numbers import figure
from evalpipe.results import Value

_LONGEST_WORD = 14


@dataclass(frozen=True)
class Cell:
    text: str
    kind: str = ""  # a CSS class
    order: float | None = None  # what the HTML sorts by
    below: str = ""

    @property
    def classes(self) -> str:
        """A very long word may break anywhere, and a short Korean one must not."""
        words = f"{self.text} {self.below}".split()
        if "num" in self.kind or not words:
            return self.kind
        if max(map(len, words)) > _LONGEST_WORD:
            return f"{self.kind} long-word".strip()
        return f"{self.kind} one-word".strip() if len(words) == 1 else self.kind


@dataclass(frozen=True)
class Grid:
    heads: tuple[Cell, ...]
    rows: tuple[tuple[Cell, ...], ...]
    caption: str = ""
    notes: tuple[str, ...] = ()


Cells = list[Cell | str]


def grid(
    heads: Sequence[str],
    rows: Iterable[Sequence[Cell | str]],
    caption: str = "",
    notes: Iterable[str] = (),
) -> Grid | None:
    """None without rows. A column with nothing in it is left out."""
    cells = [[Cell(c) if isinstance(c, str) else c for c in row] for row in rows]
    if not cells:
        return None
    columns = [
        (Cell(head, "num" if any("num" in cell.kind for cell in column) else ""), column)
        for head, column in zip(heads, zip(*cells, strict=True), strict=True)
        if any(cell.text for cell in column)
    ]
    kept = tuple(zip(*(column for _, column in columns), strict=True))
    return Grid(tuple(head for head, _ in columns), kept, caption, tuple(filter(None, notes)))


def number(value: float | None, signed: bool = False) -> Cell:
    return Cell(figure(value, signed=signed), "num" if value is not None else "num muted", value)


def numeric(text: str, order: float | None = None) -> Cell:
    return Cell(text, "num", order)


def stacked(words: Words, value: Value) -> Cell:
    """A value with its interval beneath it."""
    cell = number(value.value)
    return Cell(cell.text, cell.kind, cell.order, words.span(value.ci))


def undefined_note(words: Words, values: Iterable[Value]) -> str:
    values = list(values)
    reasons = {words.reason(v.reason_code, v.reason): 0 for v in values if v.value is None}
    spreads = {words.reason(v.ci_reason_code, v.ci_reason): 0 for v in values if v.ci_reason}
    notes = [words("note_undefined", reasons="; ".join(reasons))] if reasons else []
    notes += [words("note_no_interval", reasons="; ".join(spreads))] if spreads else []
    return " ".join(notes)
