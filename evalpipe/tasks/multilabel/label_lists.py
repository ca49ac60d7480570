"""A column of lists: real ones, printed ones such as ['a', 'b'], or delimited text such as a|b."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from evalpipe.data.checks.joined_labels import USUAL_MARKS
from evalpipe.io.formats.labels import whole
from evalpipe.io.formats.tables import Table
from evalpipe.io.formats.tables.table import as_keys
from evalpipe.metrics.arrays import Bools, Ints
from evalpipe.model.errors import InputError

_BRACKETED = r"(?s)^[\[({].*[\])}]$|^set\(\)$"
_QUOTED = r"""'[^']*'|"[^"]*\""""
_VALUES_JUDGED = 2000


@dataclass(frozen=True)
class Lists:
    """All the lists end to end."""

    items: pl.Series
    lengths: Ints
    missing: Bools  # a null where the format could have held an empty list

    @property
    def rows(self) -> Ints:
        return np.repeat(np.arange(len(self.lengths)), self.lengths)

    @property
    def width(self) -> int | None:
        """The length that all the lists have, but for empty ones."""
        lengths = np.unique(self.lengths[self.lengths > 0])
        return int(lengths[0]) if len(lengths) == 1 else None


def read_lists(
    table: Table, column: str, separator: str | None, is_class: Callable[[str], bool]
) -> Lists:
    cells = table.frame[column]
    missing = np.zeros(len(cells), bool)
    if isinstance(cells.dtype, pl.Array):
        cells = cells.arr.to_list()
    if isinstance(cells.dtype, pl.List):
        missing = cells.is_null().to_numpy()
        if cells.dtype.inner.is_nested():
            table.refuse(cells.list.len() > 0, cells, "is not a list of labels or numbers")
    else:
        texts = table.keys(column).cast(pl.String)
        if texts.str.contains(_BRACKETED).all() and texts.null_count() < len(texts):
            missing, cells = texts.is_null().to_numpy(), _printed(texts)
        else:
            cells = _delimited(texts, separator or _separator_in(table, texts, is_class))
    lengths = cells.list.len().fill_null(0).cast(pl.Int64)
    items = cells.filter(lengths > 0).explode().alias(column)
    return Lists(items if items.dtype.is_float() else as_keys(items), lengths.to_numpy(), missing)


def _printed(texts: pl.Series) -> pl.Series:
    inner = texts.str.replace(r"(?s)^(?:set)?.(.*).$", "$1")
    # NumPy prints its items with spaces between them, and Python with commas.
    bare = r"[^\s,][^,]*" if inner.str.contains(",").any() else r"\S+"
    items = inner.str.extract_all(f"{_QUOTED}|{bare}")
    return items.list.eval(pl.element().str.replace(r"""^['"](.*)['"]$""", "$1"))


def _delimited(texts: pl.Series, separator: str | None) -> pl.Series:
    if separator is None:
        return texts.reshape((-1, 1)).arr.to_list().list.drop_nulls()
    parts = texts.str.split(separator)
    return parts.list.eval(pl.element().filter(pl.element().str.contains(r"\S")))


def _separator_in(table: Table, texts: pl.Series, is_class: Callable[[str], bool]) -> str | None:
    values = texts.drop_nulls().unique(maintain_order=True)

    def unexplained(mark: str) -> list[str]:
        """The values that hold the mark, and are not one class's name."""
        holding = values.filter(values.str.contains(mark, literal=True)).head(_VALUES_JUDGED)
        return [value for value in holding if not is_class(value)]

    found = {mark: holding[0] for mark in USUAL_MARKS if (holding := unexplained(mark))}
    if len(found) > 1:
        for mark in found:
            parts = _delimited(values.head(_VALUES_JUDGED), mark).explode().drop_nulls().unique()
            if all(is_class(part.strip()) for part in parts):
                return mark
        mark, other = list(found)[:2]
        raise InputError(
            table.place(texts.index_of(found[other]) or 0),
            f"both '{mark}' and '{other}' could separate the labels in '{texts.name}'",
            f'Say which does: add, say, `separator: "{mark}"` to this source.',
            "ambiguous_input",
        )
    if found:
        return next(iter(found))
    words = {word for value in unexplained(" ") for word in value.split()}
    return " " if words and all(is_class(w) or _is_number(w) for w in words) else None


def _is_number(word: str) -> bool:
    return whole(word) is not None or word.replace(".", "", 1).isdigit()
