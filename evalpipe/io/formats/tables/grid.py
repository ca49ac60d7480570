"""Finds the table in a grid of text cells: past any title, without empty rows and columns."""

import unicodedata
from collections.abc import Collection, Sequence
from itertools import zip_longest

import polars as pl

from evalpipe.io.formats.tables.table import RowAbove, Table, fold, refuse_repeated_headers
from evalpipe.io.storage.store import Entry
from evalpipe.model.errors import InputError, shorten

HEADER_SEARCH_ROWS = 40


def best_header(rows: Sequence[Sequence[str | None]], known: Collection[str]) -> tuple[int, ...]:
    """(known names, filled cells, -position) of the row that looks most like the header."""
    folded = {fold(name) for name in known}
    filled = [[fold(cell) for cell in row if cell and cell.strip()] for row in rows]
    widest = max(map(len, filled), default=0)
    ranks = []
    for position, cells in enumerate(filled):
        names = len(folded.intersection(cells))
        # Metadata such as `Image: a.png` has a known name too, but is narrower than the table.
        names = names if 2 * len(cells) > widest else 0
        # An unnamed index column leaves the header one cell short of its rows.
        index = len(rows[position]) > 2 and not rows[position][0] and len(cells) == widest - 1
        ranks.append((names, 0 if names else len(cells) + index, -position))
    return max(ranks, default=(0, 0, 0))


def table_from_grid(
    head: Sequence[Sequence[str | None]], body: pl.DataFrame, entry: Entry, unit: str
) -> Table:
    """`head` holds the file's first rows, of which the last is the header."""
    *titles, header = [[_trimmed(cell) for cell in row] for row in head]
    names = header + [""] * (body.width - len(header))
    refuse_repeated_headers(filter(None, names), f"{entry.place()}, {unit} {len(head)}")
    named = {column: name for column, name in zip(body.columns, names, strict=True) if name}
    if not named:
        raise InputError(entry.place(), "the table is empty", "Save a header row, then the data.")
    filled = body.select(pl.any_horizontal(pl.all().str.contains(r"\S").fill_null(False)))[:, 0]
    narrow = [title for title in titles if 0 < 2 * sum(map(bool, title)) <= len(named)]
    again = _repeats(body, named, narrow, entry, unit, len(head))
    keep = filled & ~again
    numbers, body = keep.arg_true() + len(head) + 1, body.filter(keep)
    above = [
        RowAbove(
            f"{unit} {number}",
            [cell for cell, name in zip_longest(title, names) if name],
            ", ".join(filter(None, title)),
        )
        for number, title in enumerate(titles, 1)
        if any(title) and not title[0].startswith("sep=")  # Excel's hint at the separator
    ]
    # Before the first header stands pandas' index, or the margin of a sheet.
    first_named = body.columns.index(next(iter(named)))
    headless = [
        f"#{position + 1}"
        for position, column in enumerate(body)
        if position > first_named and column.name not in named and column.str.contains(r"\S").any()
    ]
    blank = (~filled).arg_true() + len(head) + 1
    last_blank = blank.filter(blank < (numbers.max() or 0)).max() or 0
    frame = body.select(list(named)).rename(named)
    table = Table(
        frame,
        entry,
        lambda row: f"{unit} {numbers[row]}",
        above=above,
        headless=headless,
        last_gap=int((numbers < last_blank).sum()),
    )

    last_named = body.columns.index(list(named)[-1])
    for column in body.columns[last_named + 1 :]:
        table.refuse(
            body[column].str.contains(r"\S"),
            body[column].alias("no column"),
            "is past the last header",
            "Give the column a header, or quote values that hold the separator.",
        )
    return table


def _trimmed(cell: str | None) -> str:
    return unicodedata.normalize("NFC", cell or "").strip().removeprefix("\ufeff")


def _suspects(body: pl.DataFrame, named: dict[str, str], titles: list[list[str]]) -> pl.Series:
    """Rows with headers in their first and last columns, or that begin as a title does."""

    def is_one_of(cell: pl.Expr, texts: list[str]) -> pl.Expr:
        return (
            cell.str.strip_chars("\ufeff \t").str.to_lowercase().is_in([t.lower() for t in texts])
        )

    headers, (first, *others) = list(named.values()), named
    beginnings = [next(filter(None, title)) for title in titles]
    leading = pl.coalesce(first, *body.columns[:3])
    holds_one = leading.str.contains_any([*headers, *beginnings], ascii_case_insensitive=True)
    near = body.select(holds_one).to_series().arg_true()
    ends = [is_one_of(pl.col(column), headers) for column in (first, *others[:1], *others[-1:])]
    alike = pl.all_horizontal(ends) | is_one_of(leading, beginnings)
    return near.filter(body[near].select(alike).to_series())


def _repeats(
    body: pl.DataFrame,
    named: dict[str, str],
    titles: list[list[str]],
    entry: Entry,
    unit: str,
    rows_before: int,
) -> pl.Series:
    """The rows that repeat the header or a title, as joined files and printed pages do."""
    header = [fold(name) for name in named.values()]
    suspects = _suspects(body, named, titles)
    repeated = []
    for row, found in zip(suspects, body[suspects].iter_rows(named=True), strict=True):
        cells = [fold(_trimmed(found[column])) for column in named]
        words = [text for cell in found.values() if (text := _trimmed(cell))]
        is_title = any(words == [cell for cell in title if cell] for title in titles)
        if cells == header or is_title:
            repeated.append((row, ", ".join(words)))
        elif sorted(cells) == sorted(header):
            raise InputError(
                f"{entry.place()}, {unit} {rows_before + row + 1}",
                "the header is repeated with its columns in another order",
                "Give all the rows one order of columns.",
            )
    if repeated:
        first = f"{rows_before + repeated[0][0] + 1}: '{shorten(repeated[0][1], 60)}'"
        entry.findings.add("header_rows", len(repeated), source=str(entry.role), first=first)
    return pl.repeat(False, body.height, eager=True).scatter([row for row, _ in repeated], True)
