"""CSV and TSV. Every cell is read as text, so `007` and `True` stay as typed."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import polars as pl

from evalpipe.io.formats.tables.column_profile import number_in
from evalpipe.io.formats.tables.grid import HEADER_SEARCH_ROWS, Layout, best_header, table_from_grid
from evalpipe.io.formats.tables.table import Table
from evalpipe.io.storage.store import Entry
from evalpipe.model.errors import InputError

_SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\x1f"
_FEWEST_ON_ONE_LINE = 10  # fewer could be one box, or one number with separators
_QUOTES_FIX = "Check that the file is complete and that its quotes are paired."


def read_delimited(entry: Entry, layout: Layout) -> Table:
    text = entry.text()
    text = re.sub(r"\r+\n|\r", "\n", text) if "\r" in text else text
    lines = [m.group() for m in islice(re.finditer(r".*\n|.+", text), 2 * HEADER_SEARCH_ROWS)]
    try:
        splits = {s: list(islice(_rows(lines, s), HEADER_SEARCH_ROWS)) for s in _SEPARATORS}
    except csv.Error as error:
        raise InputError(
            entry.place(), f"this is not a table ({error})", _QUOTES_FIX, "unreadable_file"
        ) from None
    if not lines:
        splits = {",": [([], 0)]}
    ranks = {s: best_header([cells for cells, _ in rows], layout) for s, rows in splits.items()}
    has_decimal_commas = not re.search(r"(?<!\d),|,(?!\d)", "".join(lines))

    def fitness(separator: str) -> tuple[int, ...]:
        names, filled, above = ranks[separator]
        width = len(splits[separator][-above][0])
        # With decimal commas a comma splits the rows too, but it never splits a header of words.
        is_likely = separator != "," or not has_decimal_commas
        return names, above if filled > 1 else -len(lines), is_likely, filled, width

    separator = max(ranks, key=fitness)
    *titles, (header, lines_read) = splits[separator][: 1 - ranks[separator][2]]
    if len(header) == 1:  # one column, whose values may hold decimal commas
        separator = _NO_SEPARATOR
    body = text[sum(map(len, lines[:lines_read])) :]
    if not (titles or body.strip()) and (values := _values_on_one_line(header, layout)):
        column = pl.DataFrame({"0": values[1:]})
        layout = replace(layout, header=False)
        return table_from_grid([values[:1]], column, entry, layout, "line 1, value")
    grid = _read_body(body, separator, len(header), entry, lines_read + 1)
    return table_from_grid([*(cells for cells, _ in titles), header], grid, entry, layout, "line")


def _values_on_one_line(cells: list[str], layout: Layout) -> list[str]:
    """A file's only line, if it lists samples as `",".join(labels)` does, and is no header."""
    values = [cell.strip() for cell in (cells if "".join(cells[-1:]).strip() else cells[:-1])]
    if layout.header or layout.positions or len(values) < _FEWEST_ON_ONE_LINE or not all(values):
        return []
    are_numbers = all(number_in(value) is not None for value in values)
    counts_columns = values == list(map(str, range(len(values))))
    return values if values[0] in values[1:] or (are_numbers and not counts_columns) else []


def _rows(lines: list[str], separator: str) -> Iterator[tuple[list[str], int]]:
    """Each row's cells, and the number of lines read so far. A quoted cell may hold line breaks."""
    at = 0
    while at < len(lines):
        reader = csv.reader(lines[at:], delimiter=separator, skipinitialspace=True, strict=True)
        try:
            cells = next(reader)
        except csv.Error:  # a stray quote, which must not swallow the next lines
            reader = csv.reader(lines[at : at + 1], delimiter=separator, skipinitialspace=True)
            cells = next(reader)
        at += reader.line_num
        yield cells, at


def _quotes_are_regular(body: str, separator: str) -> bool:
    cell = rf'(?:[^"\n{separator}]*|"(?:[^"]|"")*")'
    return pl.Series([body]).str.contains(rf"\A{cell}(?:[\n{separator}]{cell})*\z").all()


def _read_body(
    body: str, separator: str, width: int, entry: Entry, first_line: int
) -> pl.DataFrame:
    # One spare column catches a row with too many values.
    schema = {str(i): pl.String for i in range(width + 1)}
    if not body.strip():
        return pl.DataFrame(schema=schema)
    if '"' not in body or _quotes_are_regular(body, separator):
        try:
            return pl.read_csv(
                (separator * width + "\n" + body).encode(),
                has_header=False,
                separator=separator,
                schema=schema,
            ).slice(1)
        except pl.exceptions.PolarsError:
            pass
    # Polars may merge rows at a stray quote, and cannot say on which line a row is broken.
    body = re.sub(rf'" +(?=[{separator}\n]|$)', '"', body)
    reader = csv.reader(io.StringIO(body), delimiter=separator, skipinitialspace=True, strict=True)
    try:
        rows = [
            (*row[:width], *[None] * (width - len(row)), "".join(row[width:])) for row in reader
        ]
    except csv.Error as error:
        place = f"{entry.place()}, line {first_line + reader.line_num - 1}"
        raise InputError(
            place, f"the quotes are broken ({error})", _QUOTES_FIX, "unreadable_file"
        ) from None
    return pl.DataFrame(rows, schema=schema, orient="row")
