"""Excel workbooks."""

from collections.abc import Collection

import numpy as np
import polars as pl

from evalpipe.io.formats.tables.grid import HEADER_SEARCH_ROWS, best_header, table_from_grid
from evalpipe.io.formats.tables.sheet_survey import (
    SURVEY_ERRORS,
    Range,
    Survey,
    letters,
    survey_sheets,
)
from evalpipe.io.formats.tables.table import Table
from evalpipe.io.storage.store import Entry
from evalpipe.model.errors import InputError, examples, explaining, nearest


def read_workbook(entry: Entry, known: Collection[str], sheet: str | None) -> Table:
    import fastexcel

    data = entry.read()
    errors = (fastexcel.FastExcelError, pl.exceptions.PanicException, *SURVEY_ERRORS)
    with explaining(entry.place(), "not a readable workbook", "Save it again as .xlsx.", *errors):
        surveys = survey_sheets(data, sheet, entry.place())
        book = fastexcel.read_excel(data)
        if sheet is not None and sheet not in book.sheet_names:
            raise InputError(
                entry.place(), f"there is no sheet '{sheet}'", nearest(sheet, book.sheet_names)
            )
        grids = {
            name: book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
            for name in (book.sheet_names if sheet is None else [sheet])
        }
        ranks = {
            name: best_header(grid.head(HEADER_SEARCH_ROWS).rows(), known)
            for name, grid in grids.items()
            if grid.width
        }
        name = _choose_sheet(ranks, entry)
        numbers = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="float")
        grid = _with_full_precision(grids[name], numbers.to_polars())
    survey, margin = surveys.get(name, Survey()), numbers.selected_columns[0].absolute_index
    position = _foot_of_header(-ranks[name][2], survey.merged, grid.height)
    grid = _with_merged_cells_filled(grid, survey.merged, margin, position)
    source, others = str(entry.role), [other for other in ranks if other != name]
    entry.findings.add("sheets_ignored", len(others), source=source, sheets=examples(others))
    filled = sum(cells.top > position and cells.bottom > cells.top for cells in survey.merged)
    entry.findings.add("merged_cells", filled, source=source)
    hidden = sum(position < row < grid.height for row in survey.hidden_rows)
    entry.findings.add("hidden_rows", hidden, source=source)
    _doubt_errors(entry, [cell for cell in survey.errors if cell[0] >= position])
    return table_from_grid(grid.head(position + 1).rows(), grid.slice(position + 1), entry, "row")


def _doubt_errors(entry: Entry, cells: list[tuple[int, int]]) -> None:
    """The reader gives a failed formula as an empty cell, which may mean `no label` or `no`."""
    names = [f"{letters(column)}{row + 1}" for row, column in cells]
    entry.findings.add("error_cells", len(names), source=str(entry.role), cells=examples(names))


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
            entry.place(), "the workbook is empty", "Save a header row, then the data."
        )
    if len(likely) > 1:
        raise InputError(
            entry.place(),
            f"the sheets {examples(likely)} could each hold the table",
            "Add `sheet: <name>` to this source.",
        )
    return likely[0]


def _with_full_precision(text: pl.DataFrame, numbers: pl.DataFrame) -> pl.DataFrame:
    """As text, a number comes back cut to nine decimals; as a number, `007` loses its zeros."""
    columns = []
    for cells, values in zip(text, numbers, strict=True):
        was_cut = (cells.cast(pl.Float64, strict=False) != values).fill_null(False)
        columns.append(values.cast(pl.String).zip_with(was_cut, cells).alias(cells.name))
    return pl.DataFrame(columns)
