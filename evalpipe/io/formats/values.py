"""A column of measured numbers, with one per row."""

import re
from collections.abc import Callable, Collection

import polars as pl

from evalpipe.io.formats.samples import Rows
from evalpipe.io.formats.tables import Table
from evalpipe.metrics.arrays import Floats
from evalpipe.model.errors import InputError, examples

# The fourth powers of larger values, which standard errors need, would overflow.
LARGEST = 1e70
_NUMBER_WITH_UNIT = r"^\s*[-+]?[\d.,]+\D*$"
# The first line of a list of numbers is taken for a header whenever it cannot be read.
_DAMAGED_VALUE = re.compile(
    r"1|-?inf|nan|n/?a|null|none|#[A-Z/0]+[!?]?|(.*\s)?\W?\d+\.\d+(\s.*)?", re.I
)


def only_column_of_numbers(
    table: Table, taken: Collection[str], sliced: Collection[str]
) -> str | None:
    """For a table whose headers do not say which column holds the values."""
    empty = [column.name for column in table.frame if column.null_count() == len(column)]
    free = [column for column in (*table.unused(), *empty) if column not in taken]
    filters: list[Callable[[str], bool]] = [
        lambda column: not _counts_rows(table, column),
        lambda column: column in empty or _may_hold_numbers(table, column),
        lambda column: column in empty or column in table.unused(sliced),
    ]
    for keeps in filters:
        free = list(filter(keeps, free)) if len(free) > 1 else free
    return table.find("value", free) if len(free) == 1 else None


def _counts_rows(table: Table, column: str) -> bool:
    if not table.is_numeric(column):
        return False
    steps = table.to_numbers(table.frame[column].head(100), True).diff().drop_nulls()
    return len(steps) > 1 and (steps == 1).all()


def _may_hold_numbers(table: Table, column: str) -> bool:
    """A column of `12 ms` cannot be read, but no other may be read in its place."""
    first = table.frame[column].head(100).drop_nulls()
    has_units = first.dtype == pl.String and first.str.contains(_NUMBER_WITH_UNIT).all()
    return has_units or table.is_mostly_numeric(column)


def read_values(rows: Rows, column: str | None, optional: bool = False) -> Floats:
    """Text is an error that names its row. So is an empty cell, unless it is `optional` and NaN."""
    table = rows.table
    if rows.matrix is not None:
        raise InputError(
            table.entry.place(),
            f"it has {rows.matrix.shape[1]:,} numbers per sample, but one is needed",
            "Pass one column. Evaluate each output of the model separately."
            if rows.is_array
            else "Add `columns: {value: <position>}` to this source, counting from 0. If the "
            "commas are decimal marks, replace them with points.",
            "wrong_shape",
        )
    if column is None:
        raise InputError(
            table.entry.place(),
            f"no header says which column holds the values of `{table.entry.role}`; the columns "
            f"are {examples(table.frame.columns, most=12)}",
            "Add `columns: {value: <column>}` to this source."
            + ("" if table.has_header else " If commas are decimal marks, write points instead."),
            "missing_column",
        )
    if table.frame.width == 1 and "value" not in table.named and _DAMAGED_VALUE.fullmatch(column):
        table.numbers(column, True)  # a later row that is not a number would be the cause
        place = f"{table.entry.place()}, row 1"
        fix = "Correct it, or remove the row. If it is the header, name it in `columns`."
        raise InputError(
            place, f"'{column}' is neither a plain number nor a header", fix, "invalid_value"
        )
    if table.frame.width == 1 and table.last_gap:  # in one column, a blank line is an empty cell
        raise InputError(
            f"{table.entry.place()}, row {table.last_gap}",
            "the value is empty",
            "Fill it in, or remove the row.",
            "missing_value",
        )
    series = table.numbers(column, optional)
    values: Floats = series.to_numpy()
    table.refuse(series.abs() > LARGEST, series, "is too large to be a measurement")
    return values
