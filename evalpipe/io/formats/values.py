"""A column of measured numbers, with one per row."""

from collections.abc import Collection

from evalpipe.io.formats.samples import Rows
from evalpipe.io.formats.tables import Table
from evalpipe.metrics.arrays import Floats
from evalpipe.model.errors import InputError, examples

# The fourth powers of larger values, which standard errors need, would overflow.
LARGEST = 1e70


def only_column_of_numbers(
    table: Table, taken: Collection[str], sliced: Collection[str]
) -> str | None:
    """For a table whose headers do not say which column holds the values."""
    free = [column for column in table.unused() if column not in taken]
    if len(free) > 1:
        free = [column for column in free if table.is_mostly_numeric(column)]
    if len(free) > 1:
        free = [column for column in free if column in table.unused(sliced)]
    return table.find("value", free) if len(free) == 1 else None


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
            "Add `columns: {value: <column>}` to this source.",
            "missing_column",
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
