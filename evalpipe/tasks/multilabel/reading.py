"""Reads one source's labels or scores, in whichever layout it has them."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import polars as pl

from evalpipe.data.class_map import ClassMap
from evalpipe.data.job import Job
from evalpipe.data.source_labels import Labels
from evalpipe.io.formats.column_roles import (
    LABEL,
    LABEL_LIST,
    LIKELY_TRUTH,
    PREDICTED,
    SCORE,
    SCORE_LIST,
)
from evalpipe.io.formats.column_roles import TRUTH as TRUTH_HEADERS
from evalpipe.io.formats.labels import Numbering, whole
from evalpipe.io.formats.ranked_lists import RankedLists, find_ranked_lists
from evalpipe.io.formats.samples import Rows, looks_like_image, score_matrix
from evalpipe.io.formats.tables import Table
from evalpipe.io.formats.tables.agreement import differing_labels
from evalpipe.io.formats.tables.headers import Headers
from evalpipe.io.formats.tables.table import fold
from evalpipe.metrics.arrays import Array, Bools, Ints
from evalpipe.model import limits
from evalpipe.model.errors import InputError, examples
from evalpipe.model.roles import PREDICTIONS, TRUTH, Role
from evalpipe.tasks.multilabel import headers
from evalpipe.tasks.multilabel.cells import BLANK, NO, UNREAD, YES, Cells, Marks, fill_blanks
from evalpipe.tasks.multilabel.label_lists import Lists, read_lists
from evalpipe.tasks.multilabel.settings import MultilabelSettings
from evalpipe.tasks.rows.reading import ByHeader, SourceReader, headed_alike, wide_readings

TRUTH_LISTS = TRUTH_HEADERS | LABEL_LIST | LIKELY_TRUTH
_ROWS_JUDGED = 1000


class LabelReader(SourceReader):
    job: Job[MultilabelSettings]

    def __init__(
        self,
        job: Job[MultilabelSettings],
        role: Role,
        rows: Rows,
        class_map: ClassMap,
        taken: Collection[str] = (),
    ) -> None:
        super().__init__(job, role, rows, class_map, taken)
        self.harmless = job.config.named_columns  # such as those of slices
        unknown = job.config.unknown if role == TRUTH else ()
        self.marks = Marks(self.source, unknown, self.table.frame.columns)
        self.stated, self.source = self.source, self.marks.source
        is_stated_above = role == PREDICTIONS and job.config.score_type is not None
        self._are_said_to_be_scores = is_stated_above or self.source.score_type is not None

    def truth(self, named: Collection[str]) -> Cells:
        """`named` holds the labels that the config or a model names, folded."""
        table = self.table
        if self.rows.is_array:
            return self._array(named)
        columns = headers.truth_columns(table, self.marks, named, self.harmless)
        if self.class_map.declared or self.own:
            listed = {column: text for column, text in columns.items() if self.is_class(text)}
            columns = listed or columns
        # Beside other columns of 0 and 1, one that is headed `target` or `class` is a label too.
        taken = columns if len(columns) > 1 and "label" not in table.named else ()
        column = self._list_column(TRUTH_HEADERS, taken) or self._list_column(TRUTH_LISTS, taken)
        if column is not None:
            return self._lists(column, named)
        if not columns:
            raise table.lacks("label", "labels", ", nor one of 0 and 1 for each label")
        cells, texts = self._by_header(columns, False), list(columns.values())
        if self.own is None and any(whole(text) is None for text in texts):
            # As categories they keep their order, which a model's unnamed columns follow.
            order = Numbering.from_zero(texts)
            cells.labels = replace(cells.labels, texts=order.values, categories=order)
        return cells

    def predictions(self, may_add_classes: bool) -> Cells:
        table = self.table
        if self.rows.is_array:
            return self._array(())
        taken = self.taken
        if "label" in table.named and not {"score", "scores"} & set(table.named):
            return self._lists(table.require("label", ()), ())
        ranked = find_ranked_lists(table, taken)
        if ranked is not None and ranked.scores is not None:
            return self._scored_lists(ranked)
        readings = wide_readings(table, taken, self.is_class)
        named_so = {column for reading in readings for column in reading}
        column = table.find("scores", SCORE_LIST, taken)
        column = column or table.find("score", SCORE, {*taken, *named_so})
        if column is not None and (not readings or {"score", "scores"} & set(table.named)):
            cells = self._by_position(score_matrix(table, table.number_lists(column)), True)
        elif readings:
            for role in ("score", "scores"):
                table.entry.columns.pop(role, None)
            cells = self._by_model_headers(readings[0], taken, may_add_classes)
        else:
            column = self._list_column(PREDICTED, taken)
            column = column or self._list_column(LABEL | LABEL_LIST, taken)
            if column is None:
                raise table.lacks("label", "labels", ", nor one for each of the truth's labels")
            return self._lists(column, ())
        if cells.are_scores:
            cells.beside = self._labels_beside(readings[1:], {*taken, *named_so})
        return cells

    def _labels_beside(self, readings: list[ByHeader], taken: set[str]) -> Cells | None:
        """Only under a header that says so: a bare one may be a copy of the truth."""
        stated = dict(self.table.entry.columns)
        try:
            for reading in readings:
                is_bare = any(column.rstrip() == label for column, label in reading.items())
                if not is_bare and self._hold_marks(list(reading)):
                    return self._by_header(reading, False)
            column = next(self.table.candidates(PREDICTED, taken), None)
            return None if column is None else self._lists(column, ())
        finally:
            self.table.entry.columns.clear()
            self.table.entry.columns.update(stated)

    def _list_column(self, usual: Headers, taken: Collection[str]) -> str | None:
        def differing(table: Table, first: str, second: str) -> pl.Series:
            ours, theirs = (read_lists(table, c, None, self.is_class) for c in (first, second))
            return pl.Series(ours.lengths != theirs.lengths) | _differing_items(ours, theirs)

        return self.table.choose("label", usual, taken, differing)

    def _array(self, named: Collection[str]) -> Cells:
        matrix = self.rows.matrix
        if matrix is None:
            return self._lists("values", named)
        are_scores = self.role != TRUTH and (
            self._are_said_to_be_scores
            or any((self.marks.in_matrix(part) == UNREAD).any() for part in (matrix[:9], matrix))
        )
        if self.role == TRUTH and not self.class_map.declared and looks_like_image(matrix):
            raise InputError(
                self.place,
                f"this array of shape {matrix.shape} looks like an image, not a table of labels",
                "Use `task: segmentation`. If its rows are samples, list its columns in `classes`.",
                "wrong_task",
            )
        return self._by_position(self.finite(matrix) if are_scores else matrix, are_scores)

    def _by_position(self, matrix: Array, are_scores: bool) -> Cells:
        labels = self.numbered(matrix.shape[1])
        if are_scores:
            empty = np.isnan(matrix[:, 0])
            return Cells(self.rows, labels, matrix, empty, are_scores=True, by_position=True)
        marks = self.marks.in_matrix(matrix)
        empty = fill_blanks(self.rows, marks, lambda row, at: (f"column {at}", matrix[row, at]))
        return Cells(self.rows, labels, marks, empty, by_position=True)

    def _hold_marks(self, columns: list[str]) -> bool:
        """Unless a column holds a number that is no mark. Odd words are refused as marks."""

        def holds_scores(cells: pl.Series) -> bool:
            unread = self.marks.in_column(cells) == UNREAD
            return bool(unread.any()) and self.table.is_numeric(cells.name)

        frame = self.table.frame
        heads = (frame[column].head(_ROWS_JUDGED) for column in columns)
        if any(map(holds_scores, heads)):
            return False
        return frame.height <= _ROWS_JUDGED or not any(holds_scores(frame[c]) for c in columns)

    def _by_model_headers(
        self, columns: ByHeader, taken: Collection[str], may_add_classes: bool
    ) -> Cells:
        are_scores = self._are_said_to_be_scores or not self._hold_marks(list(columns))
        is_closed = self.own or self.class_map.declared or self.job.config.only_classes
        if are_scores and not is_closed:
            others = headed_alike(columns, self.table.unused([*taken, *self.harmless]))
            further = {c: label for c, label in others.items() if self.table.has_fractions(c)}
            findings, shown = self.table.entry.findings, examples(further)
            if may_add_classes:
                findings.add("columns_as_classes", len(further), columns=shown)
                columns = columns | further
            else:
                findings.add("scores_without_truth", len(further), columns=shown)
                self.table.used.update(further)
        return self._by_header(columns, are_scores)

    def _by_header(self, columns: ByHeader, are_scores: bool) -> Cells:
        table, names = self.table, list(columns)
        labels = replace(
            self.use_columns("scores" if are_scores else "label", columns), are_columns=True
        )
        if are_scores:
            scores = self.scores_in(names)
            return Cells(self.rows, labels, scores, np.isnan(scores[:, 0]), are_scores=True)
        marks = np.column_stack([self.marks.in_column(table.frame[name]) for name in names])
        empty = fill_blanks(
            self.rows, marks, lambda row, at: (f"'{names[at]}'", table.frame[names[at]][row])
        )
        return Cells(self.rows, labels, marks, empty)

    def _lists(self, column: str, named: Collection[str]) -> Cells:
        table = self.table
        if table.frame.width == 1 and table.last_gap:
            raise InputError(
                self.place,
                "a blank line could be a sample without labels, or no sample at all",
                "Add an `id` column, or write `none` for a sample without labels.",
                "ambiguous_input",
            )

        def is_class(text: str) -> bool:
            return fold(text) in named or self.is_class(text)

        table.used.add(column)
        lists = read_lists(table, column, self.source.separator, is_class)
        if (cells := self._as_matrix(column, lists)) is not None:
            return cells
        if self.role == TRUTH and self.job.config.unknown:
            raise InputError(
                self.job.loaded.place("unknown"),
                "the truth lists each sample's labels, and so has no cell that could be unknown",
                "Give the truth a column for each label, or remove `unknown`.",
                "conflicting_settings",
            )
        rows, items = lists.rows, self._as_table(column, lists)
        items.refuse(pl.Series([items.has_fractions(column)]), lists.items, "is not a label")
        labels, codes = self._listed(items.texts(column), rows)
        marks = np.full(self._shape(labels), NO, np.uint8)
        marks[rows, codes] = YES
        return Cells(self.rows, labels, marks, lists.missing, are_listed=True)

    def _as_table(self, column: str, lists: Lists) -> Table:
        rows = lists.rows
        frame = lists.items.to_frame(column)
        return replace(self.table, frame=frame, locate=lambda at: self.table.locate(int(rows[at])))

    def _as_matrix(self, column: str, lists: Lists) -> Cells | None:
        """Lists of one length that hold marks or scores, and so name no label."""
        width, filled = lists.width, lists.lengths > 0
        items = self._as_table(column, lists)
        if width is None or width < 2 or not len(lists.items):
            return None
        if self.role != TRUTH and items.has_fractions(column):
            scores = np.full((len(filled), width), np.nan)
            scores[filled] = items.numbers(column).to_numpy().reshape(-1, width)
            return self._by_position(scores, True)
        read = self.marks.in_column(lists.items).reshape(-1, width)
        odd = np.count_nonzero(read == UNREAD)
        # No list of labels repeats one, and of three marks two are nearly always the same.
        repeats = (np.diff(np.sort(read, axis=1), axis=1) == 0) & (read.min(axis=1) < BLANK)[
            :, None
        ]
        if odd and (width < 3 or 2 * odd >= read.size or not repeats.any()):
            return None
        marks = np.full((len(filled), width), NO, np.uint8)
        marks[filled] = read
        starts = np.cumsum(lists.lengths) - lists.lengths
        empty = fill_blanks(
            self.rows, marks, lambda row, at: (f"'{column}'", lists.items[int(starts[row]) + at])
        )
        return Cells(self.rows, self.numbered(width), marks, empty | ~filled, by_position=True)

    def _scored_lists(self, ranked: RankedLists) -> Cells:
        """[{"label": "a", "score": 0.9}, ...], as a Hugging Face pipeline gives."""
        table, rows = self.table, ranked.rows
        table.used.update(ranked.columns)
        table.entry.columns["scores"] = ranked.columns[-1]
        labels, codes = self._listed(ranked.labels, rows)
        scores = self.scores_of_lists(ranked, codes, self._shape(labels)[1])
        is_whole = (ranked.lengths == len(labels.texts)) & ~np.isnan(scores).any(axis=1)
        if len(partial := np.flatnonzero(~is_whole & (ranked.lengths > 0))):
            raise InputError(
                table.place(int(partial[0])),
                f"the list does not score each of the {len(labels.texts):,} labels once",
                "Save a score for every label. To score only the listed labels as predicted, save "
                "them in a column of their own and name it with `columns: {label: ...}`.",
                "missing_value",
            )
        return Cells(self.rows, labels, scores, ranked.lengths == 0, are_scores=True)

    def _listed(self, items: pl.Series, rows: Ints) -> tuple[Labels, Ints]:
        """A list holds no marks, so every entry of `label_map` is for a label."""
        labels, codes = self.labels_in(items, rows)
        return replace(labels, source=self.stated), codes

    def _shape(self, labels: Labels) -> tuple[int, int]:
        refuse_too_many_cells(len(self.rows), len(labels.texts), self.place)
        return len(self.rows), len(labels.texts)


def _differing_items(ours: Lists, theirs: Lists) -> pl.Series:
    """For lists of the same lengths. A class's number and its name agree if they go together."""
    differs: Bools = np.zeros(len(ours.lengths), bool)
    if np.array_equal(ours.lengths, theirs.lengths):
        differs[ours.rows[differing_labels(ours.items, theirs.items).to_numpy()]] = True
    return pl.Series(differs)


def refuse_too_many_cells(samples: int, labels: int, place: str) -> None:
    if samples * labels > limits.LABEL_CELLS:
        raise InputError(
            place,
            f"{samples:,} samples by {labels:,} labels are more than the limit of "
            f"{limits.LABEL_CELLS:,} cells",
            "Check that these are labels, and that `separator` is right.",
            "too_large",
        )
