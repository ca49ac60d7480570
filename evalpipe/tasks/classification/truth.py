"""Finds the truth's labels: in a column, in a column for each class, or in folders' names."""

from collections.abc import Collection

import numpy as np
import polars as pl

from evalpipe.data.job import Job
from evalpipe.data.label_columns import distinct, first_place
from evalpipe.data.source_labels import Labels
from evalpipe.io.formats.class_lists import read_classes
from evalpipe.io.formats.column_roles import (
    ANY_PREDICTED,
    LABEL_OF,
    class_in_header,
    likely_true_label_column,
    true_label_column,
)
from evalpipe.io.formats.image_folder import class_folders
from evalpipe.io.formats.labels import Numbering, whole
from evalpipe.io.formats.samples import Rows
from evalpipe.io.formats.tables import Table
from evalpipe.io.formats.tables.table import fold
from evalpipe.metrics.arrays import Bools, Ints
from evalpipe.model.errors import InputError, counted, examples
from evalpipe.model.results.parts import COLUMN_A_CLASS
from evalpipe.model.roles import TRUTH
from evalpipe.tasks.classification.settings import ClassificationSettings


def truth_labels(
    job: Job[ClassificationSettings], rows: Rows, class_names: Collection[str]
) -> tuple[Labels, Ints]:
    """`class_names` are those known so far, which tell one-hot columns from other flags."""
    table, source = rows.table, job.config.truth
    series, categories = label_series(rows, class_names)
    if job.config.on_missing == "error":
        fix = "Give it a label, or set `on_missing: exclude` to leave it out and count it."
        table.refuse(series.is_null(), series, "is not a label", fix)
    texts, codes = distinct(series, table.entry.place())
    own = read_classes(job.store, TRUTH.class_list, source.classes)
    if categories is not None and own is not None:  # the source's own list renames them
        texts, categories = [categories.names[int(text)] for text in texts], None
    return Labels(TRUTH, texts, first_place(codes, table.place), source, own, categories), codes


def label_series(rows: Rows, class_names: Collection[str]) -> tuple[pl.Series, Numbering | None]:
    """Each row's label; with a numbering, the labels are its values."""
    table = rows.table
    if rows.matrix is not None:
        one_each = ((rows.matrix == 1).sum(axis=1) == 1).all()
        if not one_each or np.count_nonzero(rows.matrix) != len(rows):
            if not table.has_header:
                raise table.lacks("label", "label")
            raise InputError(
                table.entry.place(),
                f"the truth is a matrix of shape {rows.matrix.shape}, and not one-hot",
                "Save one label per sample, and check that truth and predictions are not swapped.",
                "wrong_shape",
            )
        return pl.Series(rows.matrix.argmax(axis=1)), None
    if rows.is_array:
        return table.keys("values"), None
    column = true_label_column(table)
    if column is None:
        flags = _flag_columns(table)
        marks = sum(cells.astype(np.int64) for cells in flags.values())
        column = (
            None if len(flags) > 1 and np.all(marks == 1) else _rarer_column(table, class_names)
        )
        if column is None:
            return _one_hot(table, flags, class_names)
    labels = table.keys(column)
    if table.entry.format == "image_folder":
        folders = labels.unique(maintain_order=True).to_list()
        # Folders named by numbers are those numbers; others are numbered as ImageFolder does.
        if all(whole(name) is None for name in folders):
            folders = class_folders(table.entry, folders)
            numbers = labels.replace_strict(folders, range(len(folders)), return_dtype=pl.Int64)
            return numbers, Numbering.from_zero(folders)
    return labels, None


def _rarer_column(table: Table, class_names: Collection[str]) -> str | None:
    """Unless the headers are those of one column per class, such as `true_cat` and `true_dog`."""
    known = {fold(class_in_header(name)) for name in class_names}
    subjects = (LABEL_OF.subject(column) for column in table.frame.columns)
    is_one_hot = sum(fold(subject) in known for subject in subjects if subject) > 1
    return None if is_one_hot else likely_true_label_column(table)


def _one_hot(
    table: Table, flags: dict[str, Bools], class_names: Collection[str]
) -> tuple[pl.Series, Numbering | None]:
    known = {fold(text) for name in class_names for text in (name, class_in_header(name))}
    by_prefix = [column for column in flags if LABEL_OF.subject(column)]
    by_name = [column for column in flags if fold(column) in known]
    choices = [columns for columns in (list(flags), by_prefix, by_name) if len(columns) > 1]
    if not choices:
        raise table.lacks("label", "label", ", nor one of 0 and 1 for each class")
    marks = [sum(flags[column].astype(np.int64) for column in columns) for columns in choices]
    best = int(np.argmax([np.mean(counts == 1) for counts in marks]))
    columns, counts = choices[best], np.asarray(marks[best])
    if len(several := np.flatnonzero(counts > 1)):
        raise InputError(
            table.place(int(several[0])),
            f"with no 'label' column, {examples(columns)} were read as a column for each class, "
            f"but {counted(len(several), 'row marks', 'rows mark')} more than one",
            "List the classes under `classes`, name the column with `columns: {label: ...}`, or "
            "use `task: multilabel` if a sample can have several.",
            "wrong_task",
        )
    table.used.update(columns)
    table.entry.columns["label"] = ", ".join(columns) if len(columns) <= 3 else COLUMN_A_CLASS
    marked = np.column_stack([flags[column] for column in columns]).argmax(axis=1)
    numbers = pl.Series("the class columns", marked).scatter(np.flatnonzero(counts == 0), None)
    names = _class_names(columns, known)
    if all(whole(name) is not None for name in names):
        return pl.Series(numbers.name, names).gather(numbers), None
    return numbers, Numbering.from_zero(names)


def _flag_columns(table: Table) -> dict[str, Bools]:
    flags = {}
    for column in table.frame.columns:
        if column == table.entry.columns.get("id") or column in ANY_PREDICTED:
            continue
        try:
            flags[column] = table.flags(column).to_numpy()
        except InputError:
            continue
    return {name: cells for name, cells in flags.items() if table.keys(name).is_not_null().any()}


def _class_names(columns: list[str], known: set[str]) -> list[str]:
    """pandas' get_dummies writes label_cat and label_dog."""
    names = [column.rstrip() for column in columns]
    short = [LABEL_OF.subject(name) or "" for name in names]
    is_known_whole = all(fold(name) in known for name in names)
    is_known_short = all(fold(name) in known for name in short)
    return names if (is_known_whole and not is_known_short) or not all(short) else short
