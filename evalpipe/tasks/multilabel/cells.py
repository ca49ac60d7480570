"""A source as a matrix with one column per label, and what the marks in its cells mean."""

import re
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from evalpipe.config.sources import Source
from evalpipe.data.source_labels import Labels, Names
from evalpipe.io.formats.labels import tidy, whole
from evalpipe.io.formats.samples import Rows
from evalpipe.metrics.arrays import Array, Bools
from evalpipe.model.errors import InputError, counted, shorten
from evalpipe.model.roles import TRUTH

# In this order, the highest of several marks is right for merged labels and for a patient.
NO, UNKNOWN, YES, BLANK, UNREAD = range(5)
EMPTY = "empty"  # the config's word for a cell that holds nothing
_USUAL = {
    **dict.fromkeys(("1", "true", "yes", "y", "positive", "양성", "유"), YES),
    **dict.fromkeys(("0", "false", "no", "n", "negative", "음성", "무"), NO),
    EMPTY: BLANK,
}


@dataclass
class Cells:
    rows: Rows
    labels: Labels
    values: Array  # row × label: scores, or else NO, UNKNOWN and YES
    empty: Bools  # rows that say nothing at all
    are_scores: bool = False
    are_listed: bool = False  # a label that no row lists is negative, and not missing
    by_position: bool = False  # the columns have no names
    names: Names = field(default_factory=list)  # each label's class
    beside: "Cells | None" = None  # predicted labels in the same table as these scores


def spelled(value: object) -> str:
    text = "" if value is None else tidy(value).casefold()
    with suppress(ValueError):  # also 1,0 and the 1.000e+00 of numpy.savetxt
        if (number := float(text.replace(",", "."))).is_integer():
            return str(int(number))
    return EMPTY if text in ("", "nan") else text


class Marks:
    """`label_map` may give a mark the value 0 or 1; `source` keeps its entries for labels."""

    def __init__(
        self, source: Source, unknown: Sequence[str] = (), headers: Collection[str] = ()
    ) -> None:
        def is_mark(key: str, target: str) -> bool:
            number = whole(key)
            return target in ("0", "1") and key not in headers and (number is None or number < 0)

        of_labels = {k: v for k, v in source.label_map.items() if not is_mark(k, v)}
        recoded = {spelled(k): _USUAL[v] for k, v in source.label_map.items() if k not in of_labels}
        self.source = source.model_copy(update={"label_map": of_labels})
        unjudged = dict.fromkeys(map(spelled, unknown), UNKNOWN)
        in_voc_style = {"-1": NO} if "0" in unjudged else {}
        self.meanings = _USUAL | in_voc_style | recoded | unjudged

    def of(self, value: object) -> int:
        return self.meanings.get(spelled(value), UNREAD)

    def in_column(self, column: pl.Series) -> Array:
        if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Object):
            return np.full(len(column), UNREAD, np.uint8)
        texts = column.cast(pl.String).fill_null("")
        values = texts.unique()
        marks = pl.Series(list(map(self.of, values)), dtype=pl.UInt8)
        return texts.replace_strict(values, marks, return_dtype=pl.UInt8).to_numpy()

    def in_matrix(self, matrix: Array) -> Array:
        is_one = matrix == 1
        if np.count_nonzero(is_one) == np.count_nonzero(matrix) and self.of(0) == NO:
            marks: Array = is_one * np.uint8(self.of(1))
            return marks
        marks = np.full(matrix.shape, UNREAD, np.uint8)
        for text, meaning in self.meanings.items():
            if (number := whole(text)) is not None:
                marks[matrix == number] = meaning
        marks[matrix != matrix] = self.of(None)
        return marks


def fill_blanks(rows: Rows, marks: Array, shown: Callable[[int, int], tuple[str, object]]) -> Bools:
    """Refuses marks without a meaning, fills blanks in place, and gives the empty rows.

    `shown` gives a cell's column and its value.
    """
    empty = np.zeros(len(marks), bool)
    if marks.max(initial=NO) <= YES:
        return empty
    blank, entry = marks == BLANK, rows.table.entry
    if (marks == NO).any():
        empty = blank.all(axis=1)
        marks[empty] = NO
    else:  # a sheet in which only the positives are marked
        marks[blank] = NO
        entry.findings.add(
            "blank_as_negative", int(np.count_nonzero(blank)), source=str(entry.role)
        )
    unread = marks > YES
    if not unread.any():
        return empty
    row, at = divmod(int(unread.argmax()), marks.shape[1])
    column, value = shown(row, at)
    mark = shorten(spelled(value))
    what = "the empty value" if mark == EMPTY else f"'{shorten(str(value))}'"
    fix = f"If it means no, add `label_map: {{{mark}: 0}}` to this source."
    if re.fullmatch(r"-?\d*[.,]\d+(e-?\d+)?", mark):
        fix = "Write 0 or 1, and check that truth and predictions are not swapped."
    elif entry.role == TRUTH:
        fix += (
            f" If it means that the label was not judged, add `unknown: {mark}`. If the column "
            "is no label, list the labels under `classes`."
        )
    raise InputError(
        rows.table.place(row),
        f"{what} in {column} is neither 0 nor 1 ({counted(np.count_nonzero(unread), 'such cell')})",
        fix,
        "invalid_value",
    )
