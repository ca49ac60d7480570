"""CSV and TSV. Every cell is read as text, so `007` and `True` stay as typed."""

import csv
import io
import re
from collections.abc import Collection
from itertools import islice

import polars as pl

from evalpipe.io.formats.tables.grid import HEADER_SEARCH_ROWS, best_header, table_from_grid
from evalpipe.io.formats.tables.table import Table
from evalpipe.io.storage.store import Entry
from evalpipe.model.errors import InputError

_SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\x1f"
_QUOTES_FIX = "Check that the file is whole and that its quotes are paired."


def read_delimited(entry: Entry, known: Collection[str]) -> Table:
    text = entry.text()
    text = re.sub(r"\r+\n|\r", "\n", text) if "\r" in text else text
    head = [m.group() for m in islice(re.finditer(r".*\n|.+", text), HEADER_SEARCH_ROWS)]
    try:
        splits = {s: [_cells(line, s) for line in head] for s in _SEPARATORS}
    except csv.Error as error:
        raise InputError(entry.place(), f"not a table ({error})", _QUOTES_FIX) from None
    ranks = {separator: best_header(rows, known) for separator, rows in splits.items()}

    def fitness(separator: str) -> tuple[int, ...]:
        names, filled, above = ranks[separator]
        cells = splits[separator][-above] if head else []
        # With decimal commas a comma splits the rows too, but it never splits their header.
        return names, above if filled > 1 else -len(head), filled, len(cells)

    separator = max(ranks, key=fitness)
    position = -ranks[separator][2]
    header = splits[separator][position] if head else []
    titles = splits[separator][:position]
    if len(header) == 1:  # one column, whose values may hold decimal commas
        separator = _NO_SEPARATOR
    body = text[sum(map(len, head[: position + 1])) :]
    grid = _read_body(body, separator, len(header), entry, position + 2)
    return table_from_grid([*titles, header], grid, entry, "line")


def _cells(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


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
        raise InputError(place, f"the quotes are broken ({error})", _QUOTES_FIX) from None
    return pl.DataFrame(rows, schema=schema, orient="row")
