"""Excel workbooks."""

import numpy as np
import polars as pl

from evalpipe.io.formats.tables.grid import HEADER_SEARCH_ROWS, Layout, best_header, table_from_grid
from evalpipe.io.formats.tables.table import Table
from evalpipe.io.formats.tables.worksheet_xml import (
    XML_ERRORS,
    Range,
    SheetFacts,
    letters,
    scan_sheets,
)
from evalpipe.io.storage.store import Entry
from evalpipe.model.errors import InputError, examples, explaining, nearest

_MIDNIGHT = r"^(\d{4}-\d\d-\d\d) 00:00:00$"
_YEAR_FIRST = r"^\s*(\d{4})\s*[-/.년]\s*(\d\d?)\s*[-/.월]\s*(\d\d?)\s*[.일]?\s*$"
_OTHER_DATE = r"^\s*\d\d?[-/. ]+(?:\d\d?|\pL{3,9})[-/., ]+\d{2,4}\s*$|^\pL{3,9}\.? \d\d?, \d{4}$"


def read_workbook(entry: Entry, layout: Layout) -> Table:
    import fastexcel

    data, sheet = entry.read(), layout.sheet
    errors = (fastexcel.FastExcelError, pl.exceptions.PanicException, *XML_ERRORS)
    cause, fix = "this is not a readable workbook", "Save it again as .xlsx."
    with explaining(entry.place(), cause, fix, *errors):
        scanned = scan_sheets(data, sheet, entry.place())
        book = fastexcel.read_excel(data)
        if sheet is not None and sheet not in book.sheet_names:
            raise InputError(
                entry.place(),
                f"there is no sheet '{sheet}'",
                nearest(sheet, book.sheet_names),
                "invalid_setting",
            )
        grids = {
            name: book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
            for name in (book.sheet_names if sheet is None else [sheet])
        }
        ranks = {
            name: best_header(grid.head(HEADER_SEARCH_ROWS).rows(), layout)
            for name, grid in grids.items()
            if grid.width
        }
        name = _choose_sheet(ranks, entry)
        numbers = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="float")
        grid = _with_full_precision(grids[name], numbers.to_polars())
    facts, margin = scanned.get(name, SheetFacts()), numbers.selected_columns[0].absolute_index
    position = _foot_of_header(-ranks[name][2], facts.merged, grid.height)
    grid = _with_merged_cells_filled(grid, facts.merged, margin, position)
    source, others = str(entry.role), [other for other in ranks if other != name]
    entry.findings.add("sheets_ignored", len(others), source=source, sheets=examples(others))
    filled = sum(cells.top > position and cells.bottom > cells.top for cells in facts.merged)
    entry.findings.add("merged_cells", filled, source=source)
    hidden = sum(position < row < grid.height for row in facts.hidden_rows)
    entry.findings.add("hidden_rows", hidden, source=source)
    body, mixed_dates = _with_plain_dates(grid.slice(position + 1))
    table = table_from_grid(grid.head(position + 1).rows(), body, entry, layout, "row", margin)
    # The reader gives these formulas as empty or as 0, which could pass for `no label` or `no`.
    uncalculated = facts.uncalculated()
    for code, cells in (
        ("error_cells", facts.errors),
        ("uncalculated_cells", uncalculated),
        ("mixed_dates", [(row + position + 1, column + margin) for row, column in mixed_dates]),
    ):
        names = [
            f"{letters(column)}{row + 1}"
            for row, column in cells
            if row >= position and row + 1 not in layout.skip_rows
        ]
        entry.findings.add(code, len(names), source=source, cells=examples(names))
    table.advice |= {
        f"row {row + 1}": f"The formula in {letters(column)}{row + 1} was never calculated. Open "
        "the workbook in a spreadsheet program, and save it."
        for row, column in uncalculated
    }
    return table


def _with_plain_dates(body: pl.DataFrame) -> tuple[pl.DataFrame, list[tuple[int, int]]]:
    """Spells a day as 2024-03-01, whether its cell holds a date or typed text.

    Also gives the typed dates among date cells whose order of day and month is unknown.
    """
    columns, unclear = body.get_columns(), []
    has_dates = body.select(pl.all().str.contains(_MIDNIGHT).any()).row(0)
    for at in np.flatnonzero(has_dates).tolist():
        cells = columns[at].str.replace(_MIDNIGHT, "$1")
        days = cells.str.replace(_YEAR_FIRST, "$1-$2-$3").str.to_date("%Y-%m-%d", strict=False)
        is_day = cells.str.contains(_YEAR_FIRST) & days.is_not_null()
        columns[at] = days.cast(pl.String).zip_with(is_day.fill_null(False), cells)
        unclear += [(row, at) for row in cells.str.contains(_OTHER_DATE).arg_true()]
    return pl.DataFrame(columns), unclear


def _foot_of_header(position: int, merged: list[Range], height: int) -> int:
    """A header of two tiers, whose single headings are merged down through both, ends lower."""
    bottoms = [cells.bottom for cells in merged if cells.top <= position <= cells.bottom]
    return min(max(bottoms, default=position), height - 1)


def _with_merged_cells_filled(
    grid: pl.DataFrame, merged: list[Range], margin: int, header: int
) -> pl.DataFrame:
    """A merged cell's value fills its range. Titles, and the name of a total, stay in one cell."""
    if not merged:
        return grid
    origins = np.arange(grid.height * grid.width).reshape(grid.width, grid.height)
    for cells in merged:
        left = cells.left - margin
        if cells.bottom < header or cells.top >= grid.height or not 0 <= left < grid.width:
            continue
        is_heading = cells.top <= header or left == 0
        right = left if is_heading else cells.right - margin
        origins[left : right + 1, cells.top : cells.bottom + 1] = left * grid.height + cells.top
    values = pl.concat([column.alias("") for column in grid])
    return pl.DataFrame(dict(zip(grid.columns, map(values.gather, origins), strict=True)))


def _choose_sheet(ranks: dict[str, tuple[int, ...]], entry: Entry) -> str:
    likely = [name for name, rank in ranks.items() if rank[0]] or list(ranks)
    if not likely:
        raise InputError(
            entry.place(), "the workbook is empty", "Save a header row, then the data.", "no_data"
        )
    if len(likely) > 1:
        raise InputError(
            entry.place(),
            f"the sheets {examples(likely)} could each hold the table",
            "Add `sheet: <name>` to this source.",
            "ambiguous_input",
        )
    return likely[0]


def _with_full_precision(text: pl.DataFrame, numbers: pl.DataFrame) -> pl.DataFrame:
    """As text, a number comes back cut to nine decimals; as a number, `007` loses its zeros."""
    columns = []
    for cells, values in zip(text, numbers, strict=True):
        was_cut = (cells.cast(pl.Float64, strict=False) != values).fill_null(False)
        columns.append(values.cast(pl.String).zip_with(was_cut, cells).alias(cells.name))
    return pl.DataFrame(columns)
