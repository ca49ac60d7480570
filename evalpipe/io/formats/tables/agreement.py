"""Whether two columns say the same. Each function gives the rows in which they do not."""

import polars as pl

_ROUNDING = 0.00501  # one column may be the other, cut to two decimals


def differing_labels(first: pl.Series, second: pl.Series) -> pl.Series:
    """Columns in different words, such as class numbers and class names, must map one to one."""
    ours, theirs = (as_label(column) for column in (first, second))
    if ours.drop_nulls().is_in(theirs.drop_nulls().implode()).any():
        return (ours != theirs).fill_null(False)
    a, b = pl.col("a"), pl.col("b")
    strays = (b != b.drop_nulls().first().over(a)) | (a != a.drop_nulls().first().over(b))
    frame = pl.DataFrame({"a": ours, "b": theirs})
    return frame.select((strays & a.is_not_null() & b.is_not_null()).fill_null(False)).to_series()


def differing_scores(first: pl.Series, second: pl.Series) -> pl.Series:
    """One may be the other as a percentage, a logit or a logarithm."""
    readings = [(first, second)]
    for plain, other in ((first, second), (second, first)):
        readings += [(plain, other / 100), (plain, 1 / (1 + (-other).exp())), (plain, other.exp())]
    gaps = (((a - b).abs() > _ROUNDING).fill_null(False) for a, b in readings)
    return min(gaps, key=lambda differs: differs.sum())


def as_label(keys: pl.Series) -> pl.Series:
    text = keys.cast(pl.String).str.to_lowercase().str.replace(r"^(-?\d+)[.,]0+$", "${1}")
    return text.replace({"false": "0", "true": "1"})
