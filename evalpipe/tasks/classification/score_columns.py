"""Finds a table's scores, and the class that each belongs to."""

from dataclasses import replace

import numpy as np
import polars as pl

from evalpipe.io.formats.labels import Numbering, whole
from evalpipe.io.formats.samples import (
    PREDICTED_HEADERS,
    SCORE_HEADERS,
    SCORE_LIST_HEADERS,
    TRUTH_HEADERS,
    class_in_header,
    score_matrix,
)
from evalpipe.io.formats.tables.table import fold, same_numbers
from evalpipe.metrics.arrays import Array
from evalpipe.model.errors import InputError, examples
from evalpipe.model.results.parts import COLUMN_A_CLASS
from evalpipe.tasks.classification.model_source import ModelSource, Predictions

_RESERVED = {
    *TRUTH_HEADERS,
    *PREDICTED_HEADERS,
    *SCORE_HEADERS,
    "confidence",
    "index",
    "unnamed:_0",
}


class ScoreColumns:
    def __init__(self, model: ModelSource) -> None:
        self.model, self.table, self.place = model, model.table, model.place
        self.class_map = model.class_map

    def find(self, taken: set[str | None], shared: bool) -> Predictions | None:
        table = self.table
        single = (
            table.choose("score", SCORE_HEADERS, taken, same_numbers) if self.model.binary else None
        )
        listed = None if single else table.find("scores", SCORE_LIST_HEADERS, taken)
        if not self.model.binary and listed is None:
            column = table.find("score", SCORE_HEADERS, taken)
            table.entry.columns.pop("score", None)
            listed = column if column and self._holds_lists(column) else None
        if single and self._holds_lists(single):
            single, listed = None, single
        if single:
            self._refuse_rival_scores(single, taken)
            return Predictions(self.model.rows, scores=score_matrix(table, [table.frame[single]]))
        if listed:
            table.entry.columns["scores"] = listed
            return self.by_position(score_matrix(table, table.number_lists(listed)))
        return self._by_header([c for c in table.frame.columns if c not in taken], shared)

    def _refuse_rival_scores(self, single: str, taken: set[str | None]) -> None:
        """Beside a column for each class, `score` is often that of the predicted one."""
        headers = [c for c in self.table.frame.columns if c not in {*taken, single}]
        rivals = [c for c in headers if self._peek_header(class_in_header(c))]
        if len(rivals) > 1 and "score" not in self.model.source.columns:
            raise InputError(
                self.place,
                f"the columns {examples([single, *rivals])} could each hold the score",
                "Name the positive class's with `columns: {score: <column>}`.",
            )

    def _holds_lists(self, column: str) -> bool:
        series = self.table.frame[column]
        is_text = series.dtype == pl.String
        return series.dtype.is_nested() or (
            is_text and series.head(9).str.contains(r"^\s*\[").any()
        )

    def _by_header(self, headers: list[str], shared: bool) -> Predictions | None:
        """A column a class, bound by name whatever their order."""
        spellings = [[h.rstrip() for h in headers], [class_in_header(h.rstrip()) for h in headers]]
        found = [[self._peek_header(text) for text in texts] for texts in spellings]
        choice = int(sum(map(bool, found[1])) > sum(map(bool, found[0])))
        columns = {
            h: t for h, t, n in zip(headers, spellings[choice], found[choice], strict=True) if n
        }
        if not columns:
            return None
        others = {
            header: text
            for header, text in zip(headers, spellings[choice], strict=True)
            if header not in columns
            and fold(header) not in _RESERVED
            and (not choice or header != text)
            and self.table.is_numeric(header)
        }
        if others:
            columns |= self._further_classes(columns, others, shared)
        scores = score_matrix(self.table, [self.table.frame[header] for header in columns])
        self.table.used.update(columns)
        self.table.entry.columns["scores"] = (
            ", ".join(map(str.rstrip, columns)) if len(columns) <= 3 else COLUMN_A_CLASS
        )
        return self.model.with_names(scores, self.model.wrap(list(columns.values())))

    def _peek_header(self, text: str) -> str | None:
        if self.model.source.label_offset and whole(text) is None:
            return None
        return self.class_map.peek(self.model.wrap([text]))[0]

    def _further_classes(
        self, columns: dict[str, str], others: dict[str, str], shared: bool
    ) -> dict[str, str]:
        """Numeric columns that name no known class: classes without truth, or something else."""

        def sum_to_one(headers: list[str]) -> bool:
            cells = [self.table.frame[header].head(1000) for header in headers]
            sums = sum(self.table.to_numbers(column, True).to_numpy() for column in cells)
            return not (np.abs(sums - 1) > 0.02).any()

        findings, shown = self.model.findings, examples(others)
        closed = self.class_map.declared is not None or self.model.own is not None
        is_pair = self.model.binary and len(self.class_map.names) > 1
        if is_pair:
            merged = set(others.values()) & set(self.model.job.config.truth.label_map)
            if merged or (sum_to_one([*columns, *others]) and not sum_to_one(list(columns))):
                raise InputError(
                    self.place,
                    f"a binary task has two classes, but the columns {shown} score others",
                    "Merge classes with `class_map`, which adds up their scores, or name the "
                    "column to use with `columns: {score: <column>}`.",
                )
        elif not closed and sum_to_one([*columns, *others]):
            return others
        if is_pair or closed or sum_to_one(list(columns)):
            findings.add("columns_unused", len(others), columns=shown)
            self.table.used.update(others)  # listed once
            return {}
        if shared:
            raise InputError(
                self.place,
                f"the columns {shown} could be classes without truth, or other data",
                "List the classes under `classes`.",
            )
        findings.add("columns_as_classes", len(others), columns=shown)
        return others

    def by_position(self, scores: Array) -> Predictions:
        """Columns without names follow the class order."""
        width, source = scores.shape[1], self.model.source
        order = self.class_map.column_order(width)
        if width == 1 and self.model.binary:
            return Predictions(self.model.rows, scores=scores)
        numbers = [str(i) for i in range(width)]
        own, listed = self.model.own, self.class_map.declared or self.class_map.truth_numbering
        columns = replace(self.model.wrap(numbers), numbered=True, are_columns=True)
        if own is None and (source.label_map or source.label_offset):
            return self.model.with_names(scores, columns)
        if own is None and listed is None and set(order) <= set(numbers):
            return self.model.with_names(scores, columns)
        names = own.names if own else order
        if len(names) != width:
            raise InputError(
                self.place,
                f"there are {width:,} scores a row, but {len(names):,} classes: {examples(names)}",
                "List the class of each column, in order, under `classes`.",
            )
        if own is None and listed is None:
            self.model.findings.add("column_order_assumed", width, order=examples(order))
        labels = replace(columns, own=Numbering(names, numbers))
        return self.model.with_names(scores, labels)
