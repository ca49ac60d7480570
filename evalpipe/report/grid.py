"""Tables as frozen data, so that templates only lay them out."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from evalpipe.model.results import Value
from evalpipe.report.language import LONGEST_WORD, Words, elided
from evalpipe.report.numbers import Notation

_LONGEST_WHOLE_WORD = 14
_METHOD_MARKS = "ᵃᵇᶜᵈᵉᶠᵍʰⁱʲᵏˡᵐⁿᵒᵖ"


@dataclass(frozen=True)
class Cell:
    text: str
    kind: str = ""  # CSS classes
    order: float | None = None  # what the HTML sorts by
    below: str = ""
    method: str = ""  # of the interval or p-value that it ends with
    tip: str = ""  # on screen: shown while the pointer rests on it
    link: str = ""  # on screen: where it leads
    anchor: str = ""  # the id that others link to

    @property
    def classes(self) -> str:
        """A very long word may break anywhere, and a short one must not."""
        words = f"{self.text} {self.below}".split()
        if "num" in self.kind or not words:
            return self.kind
        if max(map(len, words)) > _LONGEST_WHOLE_WORD:
            return f"{self.kind} long-word".strip()
        return f"{self.kind} one-word".strip() if len(words) == 1 else self.kind


@dataclass(frozen=True)
class Grid:
    heads: tuple[Cell, ...]
    rows: tuple[tuple[Cell, ...], ...]
    caption: str = ""
    notes: tuple[str, ...] = ()
    file: str = ""  # the CSV file that holds its values in full
    kind: str = ""  # criteria, runs, headline or half, which have less room on paper


Cells = list[Cell | str]


def _fitted(entry: Cell | str) -> Cell:
    cell = Cell(entry) if isinstance(entry, str) else entry
    if max(len(cell.text), len(cell.below)) <= LONGEST_WORD:
        return cell
    return replace(cell, text=elided(cell.text), below=elided(cell.below))


def grid(
    heads: Sequence[Cell | str],
    rows: Iterable[Sequence[Cell | str]],
    caption: str = "",
    notes: Iterable[str] = (),
    file: str = "",
    kind: str = "",
) -> Grid | None:
    """None without rows. A column with nothing in it is left out."""
    cells = [list(map(_fitted, row)) for row in rows]
    if not cells:
        return None
    columns = []
    for head, column in zip(map(_fitted, heads), zip(*cells, strict=True), strict=True):
        alignment = "num" if any("num" in cell.kind for cell in column) else ""
        if any(cell.text for cell in column):
            aligned = [cell if cell.text else Cell("", alignment) for cell in column]
            columns.append((replace(head, kind=alignment), aligned))
    kept = tuple(zip(*(column for _, column in columns), strict=True))
    notes = tuple(filter(None, notes))
    return Grid(tuple(head for head, _ in columns), kept, caption, notes, file, kind)


def with_methods(words: Words, table: Grid | None) -> Grid | None:
    """Names the method of each interval and p-value in a note, with marks if there are several."""
    if table is None:
        return None
    methods = dict.fromkeys(cell.method for row in table.rows for cell in row if cell.method)
    if len(methods) < 2:
        notes = [words("note_method", name=name) for name in methods]
        return replace(table, notes=(*table.notes, *notes))
    marks = dict(zip(methods, _METHOD_MARKS, strict=False))

    def marked(cell: Cell) -> Cell:
        if cell.method not in marks:
            return cell
        if cell.below:
            return replace(cell, below=f"{cell.below}\xa0{marks[cell.method]}")
        return replace(cell, text=f"{cell.text}\xa0{marks[cell.method]}")

    named = "; ".join(f"{mark}\xa0{name}" for name, mark in marks.items())
    rows = tuple(tuple(map(marked, row)) for row in table.rows)
    return replace(table, rows=rows, notes=(*table.notes, words("note_methods", names=named)))


def number(value: float | None, notation: Notation | None = None) -> Cell:
    text = (notation or Notation()).figure(value)
    return Cell(text, "num" if value is not None else "num muted", value)


def numeric(text: str, order: float | None = None) -> Cell:
    return Cell(text, "num", order)


def interval(ends: tuple[float, float] | None, notation: Notation, method: str) -> Cell:
    if ends is None:
        return numeric("")
    return Cell(notation.span(ends), "num", ends[0], method=method)


def stacked(words: Words, metric: str, value: Value) -> Cell:
    """A value with its interval beneath it."""
    notation = words.notation(metric)
    method = words.method(value.ci_method) if value.ci else ""
    return replace(number(value.value, notation), below=notation.span(value.ci), method=method)


def undefined_note(words: Words, values: Iterable[Value]) -> str:
    values = list(values)
    reasons = {words.reason(v.reason_code, v.reason): 0 for v in values if v.value is None}
    spreads = {words.reason(v.ci_reason_code, v.ci_reason): 0 for v in values if v.ci_reason}
    notes = [words("note_undefined", reasons="; ".join(reasons))] if reasons else []
    notes += [words("note_no_interval", reasons="; ".join(spreads))] if spreads else []
    return " ".join(notes)
