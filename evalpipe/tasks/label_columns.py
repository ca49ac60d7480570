"""Between columns of labels and arrays of class numbers."""

from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from evalpipe.arrays import Array, Ints
from evalpipe.sources.labels import check_class_count


def distinct(series: pl.Series, place: str) -> tuple[list[str], Ints]:
    """The distinct labels as text, and each row's position among them; -1 for null."""
    values = series.drop_nulls().unique().sort()
    check_class_count(len(values), place)
    if series.dtype == pl.Int64 and not series.has_nulls():
        codes = np.searchsorted(values.to_numpy(), series.to_numpy())
    else:
        positions = pl.int_range(len(values), eager=True)
        codes = series.replace_strict(
            values, positions, default=-1, return_dtype=pl.Int64
        ).to_numpy()
    return values.cast(pl.String).to_list(), codes


def first_place(codes: Ints, place: Callable[[int], str]) -> Callable[[int], str]:
    return lambda label: place(int(np.argmax(codes == label)))


def as_names(classes: Sequence[str], indices: Array) -> pl.Series:
    """Class numbers as the user's names. A number past the last class gives null."""
    return pl.Series([*classes, None], dtype=pl.String).gather(indices)


def as_indices(classes: Sequence[str], names: pl.Series) -> Ints:
    """The inverse of `as_names`."""
    numbers = range(len(classes))
    return names.replace_strict(
        classes, numbers, default=len(classes), return_dtype=pl.Int64
    ).to_numpy()
