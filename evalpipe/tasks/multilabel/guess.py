"""Recognises multi-label files, and fills in their config."""

from contextlib import suppress

import numpy as np
import polars as pl

from evalpipe.config.sources import Source
from evalpipe.data.checks.joined_labels import joined_labels
from evalpipe.init.nearby_files import class_lists
from evalpipe.init.proposal import ROLES, ConfigProposal
from evalpipe.io.formats.column_roles import (
    ANY_TRUTH,
    PREDICTED,
    SCORE,
    SCORE_LIST,
)
from evalpipe.io.formats.samples import Rows, looks_like_image, score_matrix
from evalpipe.io.formats.tables import TABLE_FORMATS, format_by_ending
from evalpipe.io.formats.tables.table import fold
from evalpipe.model.errors import InputError
from evalpipe.tasks.multilabel import headers
from evalpipe.tasks.multilabel.cells import UNREAD, YES, Marks
from evalpipe.tasks.multilabel.label_lists import read_lists
from evalpipe.tasks.multilabel.reading import TRUTH_LISTS
from evalpipe.tasks.rows.reading import wide_readings
from evalpipe.tasks.rows.survey import TableSurvey, guess_score_type

_MARKS = Marks(Source.model_validate({"path": "-"}), ["-1"])


def recognises(proposal: ConfigProposal) -> bool:
    """Whether some sample of the truth has several labels."""
    for entry in map(proposal.entry, ROLES):
        if entry.is_folder or format_by_ending(entry) not in (*TABLE_FORMATS, "npy"):
            return False
    with suppress(InputError):
        truth = proposal.rows("truth")
        shared = proposal.path("truth") == proposal.path("predictions")
        if truth.matrix is not None:
            if shared or looks_like_image(truth.matrix):
                return False
            marks = _MARKS.in_matrix(truth.matrix)
            return not (marks == UNREAD).any() and bool(((marks == YES).sum(axis=1) > 1).any())
        column = "values" if truth.is_array else next(truth.table.candidates(TRUTH_LISTS), None)
        if column is not None:
            return _lists_several(truth, column)
        return _marks_several(truth, proposal.rows("predictions"), shared)
    return False


def _lists_several(truth: Rows, column: str) -> bool:
    cells = truth.table.frame[column]
    if cells.dtype == pl.String and not cells.str.starts_with("[").all():
        return joined_labels(cells.drop_nulls().unique().to_list(), "|;, ") is not None
    lists = read_lists(truth.table, column, None, lambda _: False)
    marks = _MARKS.in_column(lists.items)
    if lists.width and not (marks == UNREAD).any():
        return bool(np.bincount(lists.rows, marks == YES).max(initial=0) > 1)
    return bool(lists.lengths.max() > 1)


def _marks_several(truth: Rows, model: Rows, shared: bool) -> bool:
    """Only columns that the model scores too: others may be a binary label and a patient's sex."""
    table, named = truth.table, headers.labels_scored(model.table)
    columns = headers.truth_columns(table, _MARKS, named, ANY_TRUTH.among(table.frame.columns))
    if model.matrix is None:
        labels = set(map(fold, columns.values()))
        readings = wide_readings(
            model.table, columns if shared else (), lambda text: fold(text) in labels
        )
        if readings and any(model.table.candidates(PREDICTED | SCORE)):
            # Beside a plain prediction, flags that both files carry are the samples' attributes.
            readings = [
                r
                for r in readings
                if any(c != label or model.table.has_fractions(c) for c, label in r.items())
            ]
        scored = {fold(label) for reading in readings[:1] for label in reading.values()}
        columns = {column: label for column, label in columns.items() if fold(label) in scored}
    elif model.matrix.shape[1] != len(columns):
        return False
    marked = sum((_MARKS.in_column(table.frame[column]) == YES).astype(int) for column in columns)
    return bool(np.any(marked > 1))


def fill(proposal: ConfigProposal, stated: str | None) -> None:
    proposal.guess("task", "multilabel", "" if stated else "some samples have several labels")
    survey = TableSurvey(proposal)
    truth, model = survey.truth, survey.model
    if survey.lacks_ids_on_one_side:
        ours, theirs = survey.truth_columns, survey.model_columns
        reading = next(iter(wide_readings(model.table, (), ours.__contains__)), {})
        survey.pair_by_position(
            any(theirs[c].beats_chance(ours[n]) for c, n in reading.items() if c in theirs)
        )
    scores, table = model.matrix, model.table
    if scores is None and (column := table.find("scores", SCORE_LIST)):
        scores = score_matrix(table, table.number_lists(column))
    width = None if scores is None else scores.shape[1]
    has_headers = not truth.is_array and not any(truth.table.candidates(TRUTH_LISTS))
    for listed in () if has_headers else class_lists(proposal):
        if len(listed.numbering.names) == width:
            proposal.adopt(listed.under("classes"))
            break
    if scores is None:
        columns = [table.frame[name] for name in table.unused() if table.has_fractions(name)]
        scores = score_matrix(table, columns) if len(columns) > 1 else None
    if scores is not None:
        guess_score_type(proposal, scores)
