"""The distinct labels of a column."""

from collections.abc import Callable

import numpy as np
import polars as pl

from evalpipe.io.formats.labels import check_class_count
from evalpipe.metrics.arrays import Ints, positions_among


def distinct(series: pl.Series, place: str) -> tuple[list[str], Ints]:
    """The distinct labels as text, and each row's position among them; -1 for null."""
    values = series.drop_nulls().unique().sort()
    check_class_count(len(values), place)
    if series.dtype == pl.Int64 and not series.has_nulls():
        codes = positions_among(values.to_numpy(), series.to_numpy())
    else:
        positions = pl.int_range(len(values), eager=True)
        codes = series.replace_strict(
            values, positions, default=-1, return_dtype=pl.Int64
        ).to_numpy()
    return values.cast(pl.String).to_list(), codes


def first_place(codes: Ints, place: Callable[[int], str]) -> Callable[[int], str]:
    return lambda label: place(int(np.argmax(codes == label)))
