"""Finds the columns that each stand for one label."""

from collections.abc import Collection

import numpy as np

from evalpipe.io.formats.column_roles import LABEL_OF, class_in_header, predicted_in_header
from evalpipe.io.formats.tables import Table
from evalpipe.io.formats.tables.table import fold
from evalpipe.tasks.multilabel.cells import BLANK, UNREAD, Marks
from evalpipe.tasks.rows.reading import ByHeader

_ROWS_JUDGED = 1000
_HIGHEST_MARK = 2


def _of_truth(header: str) -> str:
    return LABEL_OF.subject(header) or header


def labels_scored(table: Table, unless_scores: Collection[str] = ()) -> set[str]:
    """What a model's headers may stand for, folded. Some count only if they hold scores."""
    doubtful, found = set(map(fold, unless_scores)), set()
    for column in table.frame.columns:
        header = column.rstrip()
        found |= {
            fold(way(header))
            for way in (class_in_header, predicted_in_header)
            if way(header) != header
        }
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
            for way in (class_in_header, predicted_in_header)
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
    if all(fold(h) in named and fold(_of_truth(h)) not in named for h in found.values()):
        return found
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
