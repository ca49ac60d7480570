"""Between class numbers and the user's names."""

from collections.abc import Sequence

import polars as pl

from evalpipe.metrics.arrays import Array, Ints


def as_names(classes: Sequence[str], indices: Array) -> pl.Series:
    """Class numbers as the user's names. A number past the last class gives null."""
    return pl.Series([*classes, None], dtype=pl.String).gather(indices)


def as_indices(classes: Sequence[str], names: pl.Series) -> Ints:
    """The inverse of `as_names`."""
    numbers = range(len(classes))
    return names.replace_strict(
        classes, numbers, default=len(classes), return_dtype=pl.Int64
    ).to_numpy()
