"""Numbers as people type them: 92.0%, 0,25, 1,234.5 and full-width digits."""

from collections.abc import Callable

import numpy as np
import polars as pl

Refuse = Callable[[pl.Series, pl.Series, str, str], None]  # as `Table.refuse`
Marks = Callable[[], set[str]]  # the table's `decimal_marks`, which few columns need

_SAMPLE_ROWS = 1000
_SIGN = "^[+-]?"
# Spaces and apostrophes never mark decimals, so between groups of three they mark thousands.
_SPACED = rf"{_SIGN}\d{{1,3}}(?:[ '\u2019]\d{{3}})+(?:[.,]\d+)?$"
_OTHER_MARK = {",": ".", ".": ","}


def in_ascii(text: pl.Series) -> pl.Series:
    """Full-width forms, the minus sign and narrow spaces as their plain characters."""
    wide = [chr(point) for point in range(0xFF01, 0xFF5F)]  # NFKC would also turn 10² into 102
    plain = {char: chr(ord(char) - 0xFEE0) for char in wide}
    plain |= {"\u2212": "-", "\xa0": " ", "\u2009": " ", "\u202f": " "}
    return text.str.replace_many(plain)


def with_plain_digits(keys: pl.Series) -> pl.Series:
    """Ids that are numbers in full-width digits, as the plain ones."""
    if keys.dtype != pl.String or not keys.str.contains("[\uff10-\uff19]").any():
        return keys
    return in_ascii(keys).zip_with(keys.str.contains(r"^\d+$"), keys)


def decimal_marks(frame: pl.DataFrame) -> set[str]:
    """Those that some column shows beyond doubt."""
    columns = frame.head(_SAMPLE_ROWS).select(pl.col(pl.String).str.strip_chars("% "))
    return {mark for mark in ",." if any(_marks_decimals(cells, mark) for cells in columns)}


def plain_numbers_in(cells: pl.Series) -> pl.Series | None:
    """The usual case in one cast, which matters with thousands of columns. None for any other."""
    if not (cells.dtype.is_numeric() or cells.dtype == pl.String):
        return None
    numbers = cells.cast(pl.Float64, strict=False)
    if numbers.has_nulls() or not np.isfinite(values := numbers.to_numpy()).all():
        return None
    sample = np.abs(values[:_SAMPLE_ROWS]).clip(max=1e9)
    # A point that could mark thousands, as in 1.200, needs the other columns to decide.
    has_decimals = ((sample > 0) & (sample < 1)) | (sample.round(3) != sample)
    return numbers if cells.dtype != pl.String or has_decimals.any() else None


def parse_numbers(text: pl.Series, marks: Marks, refuse: Refuse) -> pl.Series:
    values = text.cast(pl.Float64, strict=False)
    if values.null_count() == text.null_count():
        if _could_mark_thousands(text.head(_SAMPLE_ROWS), ".") and "," in marks():
            _refuse_mark(text, ".", "point", refuse)
        return values
    plain = in_ascii(text)
    is_percent = plain.str.ends_with("%")
    plain = plain.str.replace(r" *%$", "")
    plain = plain.str.replace_all("[ '\u2019]", "").zip_with(plain.str.contains(_SPACED), plain)
    plain = _with_decimal_points(plain, marks, refuse)
    # By its exponent, 10.5% is the very number that 0.105 is; a division would round twice.
    values = (plain + "e-2").zip_with(is_percent, plain).cast(pl.Float64, strict=False)
    refuse(values.is_null() & text.is_not_null(), text, "is not a number", "Write a plain number.")
    if is_percent.any():
        refuse(
            ~is_percent & (values != 0),
            text,
            "has no % sign, though others in its column have",
            "Write all of them as percentages, or none.",
        )
    return values.alias(text.name)


def _with_decimal_points(text: pl.Series, marks: Marks, refuse: Refuse) -> pl.Series:
    for mark in ",.":
        if _must_mark_thousands(text, mark):
            return text.str.replace_all(mark, "", literal=True).str.replace(",", ".")
    has_comma = text.str.contains(",")
    if _could_mark_thousands(text, ",") and "," not in marks():
        if not (_marks_decimals(text.filter(~has_comma), ".") or "." in marks()):
            _refuse_mark(text, ",", "comma", refuse)
        return text.str.replace_all(",", "")
    if text.str.contains(".", literal=True).any():
        _refuse_mark(text, ",", "comma", refuse)
    return text.str.replace(",", ".")


def _refuse_mark(text: pl.Series, mark: str, name: str, refuse: Refuse) -> None:
    refuse(
        text.str.contains(mark, literal=True),
        text,
        f"could have a decimal {name} or a thousands separator",
        "Write every number with a decimal point and no thousands separator.",
    )


def _could_mark_thousands(text: pl.Series, mark: str) -> bool:
    """Whether the mark occurs, and only ever between groups of three digits."""
    marked = text.filter(text.str.contains(mark, literal=True))
    decimals = rf"(?:[{_OTHER_MARK[mark]}]\d+)?"
    grouped = marked.str.contains(rf"{_SIGN}[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+{decimals}$")
    return len(marked) > 0 and grouped.all()


def _must_mark_thousands(text: pl.Series, mark: str) -> bool:
    """As in 1,234,567 or 1,234.5, where it cannot be the decimal mark."""
    return _could_mark_thousands(text, mark) and text.str.contains(f"[{mark}].*[.,]").any()


def _marks_decimals(text: pl.Series, mark: str) -> bool:
    """Whether a column shows it beyond doubt, as 0,25 does and 1,250 does not."""
    return (
        text.str.contains(rf"{_SIGN}\d*[{mark}]?\d*$").all()
        and text.str.contains(mark, literal=True).any()
        and not _could_mark_thousands(text, mark)
    )
