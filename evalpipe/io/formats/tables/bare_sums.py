"""A last row of sums under no name, as a spreadsheet's AutoSum leaves it."""

import math

import polars as pl

_FEWEST_SAMPLES = 5
_ROWS_GLANCED_AT = 200
_ROUNDED_MEAN = 0.005


def summed_columns(frame: pl.DataFrame) -> int:
    """How many cells of the last row are their column's sum, and too large to be a next class.

    It is 0 unless every other filled cell there is its column's sum, count or mean too.
    """
    if frame.height <= _FEWEST_SAMPLES:
        return 0
    sums = 0
    # Most tables are settled by the first column, before any whole column is parsed.
    for column in frame:
        if not (column.dtype == pl.String or column.dtype.is_numeric()):
            return 0
        if column[-1] is None or column[-1] == "":
            continue
        last = _numbers(column.tail(1))[0]
        if last is None or last in _numbers(column.head(-1).head(_ROWS_GLANCED_AT)):
            return 0
        above = _numbers(column.head(-1)).drop_nulls().to_numpy()
        if len(above) < _FEWEST_SAMPLES:
            return 0
        if last > above.max() + 1 and math.isclose(last, above.sum(), rel_tol=1e-4):
            sums += 1
        elif not _is_count_or_mean(last, len(above), above.max(), above.mean()):
            return 0
    return sums


def _is_count_or_mean(number: float, count: int, largest: float, mean: float) -> bool:
    is_count = number == count and count > largest + 1  # a serial number is none
    return is_count or abs(number - mean) <= _ROUNDED_MEAN


def _numbers(column: pl.Series) -> pl.Series:
    if column.dtype == pl.String:
        column = column.str.strip_chars().str.replace(r",(\d{3})$", "$1")
    return column.cast(pl.Float64, strict=False)
