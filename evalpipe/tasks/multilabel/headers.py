"""Finds the columns that each stand for one label."""

import re
from collections.abc import Callable, Collection

import numpy as np

from evalpipe.io.formats.samples import class_in_header
from evalpipe.io.formats.tables import Table
from evalpipe.io.formats.tables.table import fold
from evalpipe.tasks.multilabel.cells import BLANK, UNREAD, Marks

_ROWS_JUDGED = 1000
_HIGHEST_MARK = 2

ByHeader = dict[str, str]  # a column to the label that it names


def _without(before: str, after: str) -> Callable[[str], str]:
    pattern = re.compile(rf"^(?:{before})[_ :=.-](?=.)|(?<=.)[_ :.-](?:{after})$", re.IGNORECASE)
    return lambda header: pattern.sub("", header, count=1)


_of_truth = _without("label|true|truth|gt|target|y_true|y|정답", "label|true|truth|gt|정답")
_of_prediction = _without("y_pred|pred|predicted|prediction|예측", "pred|predicted|prediction|예측")
_of_suffixed_score = _without(
    "y_score|y_prob|확률|점수", "score|proba?|probability|logit|확률|점수"
)


def _of_score(header: str) -> str:
    short = _of_suffixed_score(header)
    return class_in_header(header) if short == header else short


def labels_scored(table: Table, unless_scores: Collection[str] = ()) -> set[str]:
    """What a model's headers may stand for, folded. Some count only if they hold scores."""
    doubtful, found = set(map(fold, unless_scores)), set()
    for column in table.frame.columns:
        header = column.rstrip()
        found |= {fold(way(header)) for way in (_of_score, _of_prediction) if way(header) != header}
        if fold(header) not in doubtful or table.has_fractions(column):
            found.add(fold(header))
    return found


def truth_columns(
    table: Table, marks: Marks, named: Collection[str], not_labels: Collection[str]
) -> ByHeader:
    """The columns that mostly hold marks. `named` holds the labels known elsewhere, folded."""
    headers = {column: column.rstrip() for column in table.frame.columns}
    present = {fold(way(header)) for header in headers.values() for way in (str, _of_truth)}
    unused, found = set(table.unused(not_labels)), {}
    for column, header in headers.items():
        is_models = any(
            way(header) != header and fold(way(header)) in present
            for way in (_of_score, _of_prediction)
        )
        is_named = fold(_of_truth(header)) in named or fold(header) in named
        is_id = header == table.entry.columns.get("id")
        if is_models or is_id or not (column in unused or is_named):
            continue
        cells = table.frame[column].drop_nulls().head(_ROWS_JUDGED)
        read = marks.in_column(cells)
        filled = read[read != BLANK]
        # CheXpert's -1 and a stray word must be refused, and not make the column be passed over.
        odd = np.count_nonzero(filled == UNREAD) - _minus_ones(cells.to_list())
        holds_marks = 2 * odd < len(filled) if len(filled) else is_named
        if holds_marks or (is_named and _could_be_label(table, column)):
            found[column] = header
    if all(_of_truth(header) != header for header in found.values()):
        return {column: _of_truth(header) for column, header in found.items()}
    return {c: _of_truth(h) if fold(_of_truth(h)) in named else h for c, h in found.items()}


def _could_be_label(table: Table, column: str) -> bool:
    """Odd marks or soft labels, but not an age or a name that both files carry."""
    if not table.is_numeric(column):
        return False
    numbers = table.numbers(column, optional=True)
    return bool(numbers.is_between(-1, _HIGHEST_MARK).all())


def _minus_ones(values: list[object]) -> int:
    return sum(str(value).strip() in ("-1", "-1.0") for value in values)


def model_columns(
    table: Table, taken: Collection[str], is_class: Callable[[str], bool]
) -> list[ByHeader]:
    """Each way in which the headers name classes, the likeliest for the predictions first."""
    free = [column for column in table.frame.columns if column not in taken]
    readings = []
    for way in (_of_score, _of_prediction, str):
        spelled = {column: way(column.rstrip()) for column in free}
        reading = {
            column: label
            for column, label in spelled.items()
            if (way is str or label != column.rstrip()) and is_class(label)
        }
        if reading:
            readings.append(reading)

    def fitness(reading: ByHeader) -> tuple[bool, int]:
        is_full = 2 * len(reading) > max(map(len, readings))
        return is_full and any(map(table.has_fractions, reading)), len(reading)

    return sorted(readings, key=fitness, reverse=True)


def further_scores(table: Table, reading: ByHeader, harmless: Collection[str]) -> ByHeader:
    """Columns of scores that are headed like these, but name no class of the truth."""
    column, label = next(iter(reading.items()))
    way = next(way for way in (str, _of_score, _of_prediction) if way(column.rstrip()) == label)
    return {
        other: way(other.rstrip())
        for other in table.unused([*harmless, *reading])
        if (way is str or way(other) != other) and table.has_fractions(other)
    }
