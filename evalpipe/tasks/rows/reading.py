"""Reads one source's labels or scores, for the binary, multi-class and multi-label tasks.

A table is wide (one column per class), or holds a list in each row, or is long (one row per rank),
which `read_rows` turns into lists. Values without headers follow the order of the classes.
"""

from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np
import polars as pl

from evalpipe.data.class_map import ClassMap
from evalpipe.data.job import Job
from evalpipe.data.label_columns import distinct, first_place
from evalpipe.data.scored_units import ScoredUnits
from evalpipe.data.source_labels import Labels
from evalpipe.io.formats.class_lists import read_classes
from evalpipe.io.formats.column_roles import class_in_header, predicted_in_header
from evalpipe.io.formats.labels import Numbering
from evalpipe.io.formats.ranked_lists import RankedLists
from evalpipe.io.formats.samples import Rows, score_matrix
from evalpipe.io.formats.tables import Table
from evalpipe.metrics.arrays import Array, Floats, Ints, spans
from evalpipe.model.errors import InputError, examples
from evalpipe.model.results.parts import COLUMN_A_CLASS
from evalpipe.model.roles import TRUTH, Role
from evalpipe.tasks.rows.scores import to_probability

ByHeader = dict[str, str]  # a column to the label that it names
SPELLINGS = (class_in_header, predicted_in_header, str)


class SourceReader:
    """`taken` holds the columns that have other roles, such as the truth's in a shared table."""

    def __init__(
        self, job: Job, role: Role, rows: Rows, class_map: ClassMap, taken: Collection[str] = ()
    ) -> None:
        self.job, self.role, self.rows, self.class_map = job, role, rows, class_map
        self.table, self.place, self.taken = rows.table, rows.table.entry.place(), set(taken)
        self.source, self.findings = job.config.sources[role], job.findings.about(role)
        self.own = read_classes(job.store, role.class_list, self.source.classes)

    def wrap(self, texts: list[str]) -> Labels:
        return Labels(self.role, texts, lambda _: self.place, self.source, self.own)

    def is_class(self, text: str) -> bool:
        try:
            labels = self.wrap([text])
            if self.role == TRUTH and self.own and not self.class_map.declared:
                return labels.spelled(None, None)[0] is not None
            return self.class_map.peek(labels)[0] is not None
        except InputError:  # `label_offset` on a word
            return False

    def labels_in(self, keys: pl.Series, rows: Ints | None = None) -> tuple[Labels, Ints]:
        """The distinct labels, and each key's position among them. `rows` locates list items."""
        texts, codes = distinct(keys, self.place)

        def place(at: int) -> str:
            return self.table.place(at if rows is None else int(rows[at]))

        labels = self.wrap(texts)
        return replace(labels, place=first_place(codes, place)) if texts else labels, codes

    def use_columns(self, role: str, columns: ByHeader) -> Labels:
        """Records that a wide table's columns fill this role."""
        self.table.used.update(columns)
        shown = ", ".join(map(str.rstrip, columns)) if len(columns) <= 3 else COLUMN_A_CLASS
        self.table.entry.columns[role] = shown
        return self.wrap(list(columns.values()))

    def scores_in(self, columns: Collection[str]) -> Array:
        return score_matrix(self.table, [self.table.frame[column] for column in columns])

    def scores_of_lists(self, lists: RankedLists, codes: Ints, width: int) -> Floats:
        """One column per label, with NaN where a row does not list it."""
        scores = np.full((len(lists.lengths), width), np.nan)
        scores[lists.rows, codes] = lists.scores
        return scores

    def finite(self, matrix: Array) -> Array:
        """A large matrix is checked in blocks, so that it can stay on disk."""
        if matrix.dtype.kind != "f":
            return matrix.astype(np.float64)
        for span in spans(len(matrix), max(1_000_000 // matrix.shape[1], 1)):
            if not (finite := np.isfinite(matrix[span])).all():
                row, column = np.argwhere(~finite)[0].tolist()
                raise InputError(
                    f"{self.table.place(span.start + row)}, column {column}",
                    f"the score {matrix[span][row, column]} is not finite",
                    "Every score must be finite; clip probabilities before taking their log.",
                    "invalid_value",
                )
        return matrix

    def numbered(self, width: int) -> Labels:
        """The labels of columns that have no names."""
        return replace(self.wrap(list(map(str, range(width)))), numbered=True, are_columns=True)


def in_class_order(labels: Labels, class_map: ClassMap, is_listed: bool) -> tuple[Labels, str]:
    """Names numbered columns by the source's `classes`, or else by the run's.

    Also gives the order as text if it was assumed, which it is unless the classes are listed.
    """
    order, is_stated = class_map.column_order(len(labels.texts)), bool(labels.own or is_listed)
    is_renumbered = labels.own is None and (labels.source.label_map or labels.source.label_offset)
    if is_renumbered or (not is_stated and set(order) <= set(labels.texts)):
        return labels, ""
    names = labels.own.names if labels.own else order
    if len(names) != len(labels.texts):
        raise InputError(
            labels.place(0),
            f"each row has {len(labels.texts):,} values, but there are {len(names):,} classes: "
            f"{examples(names)}",
            "List the class of each column, in order, under `classes`.",
            "wrong_shape",
        )
    return replace(labels, own=Numbering(names, labels.texts)), "" if is_stated else examples(names)


def wide_readings(
    table: Table, taken: Collection[str | None], is_class: Callable[[str], bool]
) -> list[ByHeader]:
    """Each way in which the headers name classes, the likeliest for the predictions first."""
    free = {column: column.rstrip() for column in table.frame.columns if column not in taken}
    readings = []
    for spell in SPELLINGS:
        spelled = {column: spell(header) for column, header in free.items()}
        reading = {
            column: label
            for column, label in spelled.items()
            if (spell is str or label != free[column]) and is_class(label)
        }
        if reading:
            readings.append(reading)

    def fitness(reading: ByHeader) -> tuple[bool, int]:
        is_full = 2 * len(reading) > max(map(len, readings))
        return is_full and any(map(table.has_fractions, reading)), len(reading)

    return sorted(readings, key=fitness, reverse=True) if len(readings) > 1 else readings


def headed_alike(reading: ByHeader, columns: Collection[str]) -> ByHeader:
    """The other columns that are headed as these are, but name no known class."""
    first, label = next(iter(reading.items()))
    spell = next(spell for spell in SPELLINGS[::-1] if spell(first.rstrip()) == label)
    spelled = {column: spell(column.rstrip()) for column in columns if column not in reading}
    return {c: text for c, text in spelled.items() if spell is str or text != c.rstrip()}


def unit_scores(units: ScoredUnits, scores: Array, score_type: str) -> tuple[Array, str]:
    """With their type. A mean is that of the probabilities, however they were written."""
    if units.averages and score_type != "raw":
        return units.scores(to_probability(scores, score_type)), "probability"
    return units.scores(scores), score_type
