"""Predictions that give a score for each class, or each sample's likeliest classes."""

import re
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from evalpipe.data.job import Job
from evalpipe.data.source_labels import Labels, Names
from evalpipe.io.formats.column_roles import KNOWN, predicted_in_header
from evalpipe.io.formats.ranked_lists import RankedLists
from evalpipe.io.formats.samples import Rows
from evalpipe.metrics.arrays import Array, Floats, Ints
from evalpipe.model.errors import InputError, examples
from evalpipe.tasks.classification.settings import BinarySettings, ClassificationSettings
from evalpipe.tasks.rows.reading import (
    ByHeader,
    SourceReader,
    headed_alike,
    in_class_order,
    wide_readings,
)

_OTHER_SPELLING = {"false": "0", "true": "1", "0": "false", "1": "true"}
_UNNAMED_CLASS = re.compile(r"^LABEL_(?=\d+$)")  # Hugging Face, for a model without id2label
_ROUNDING = 0.02  # of a sum of probabilities


@dataclass
class Predictions:
    """Either `scores`, whose columns `names` names, or label `codes`, which index `names`."""

    rows: Rows
    labels: Labels | None = None
    names: Names | None = None  # None for a single score of the positive class
    scores: Array | None = None
    codes: Ints | None = None
    stated: tuple[str, Names, Ints] | None = None  # a label column beside the scores
    may_be_confidence: bool = False  # a doubt that explains other oddities
    ranked: Ints | None = None  # top-k lists, as codes: a row per sample, a column per rank
    confidence: Floats | None = None  # binary: the probability of each row's own label

    @property
    def empty(self) -> Array:
        """Rows that have an id but no prediction."""
        if self.scores is None:
            assert self.codes is not None
            return self.codes < 0
        return (
            np.zeros(len(self.scores), bool) if self.rows.is_array else np.isnan(self.scores[:, 0])
        )


class ClassScoreReader(SourceReader):
    job: Job[ClassificationSettings]

    @property
    def binary(self) -> bool:
        return isinstance(self.job.config, BinarySettings)

    def labels(self, column: str) -> tuple[Labels, Ints]:
        return self.labels_in(self.table.keys(column))

    def labels_in(self, keys: pl.Series, rows: Ints | None = None) -> tuple[Labels, Ints]:
        labels, codes = super().labels_in(keys, rows)
        texts, peek = labels.texts, self.class_map.peek
        if texts and all(map(_UNNAMED_CLASS.match, texts)) and not any(peek(labels)):
            numbers = [_UNNAMED_CLASS.sub("", text) for text in texts]
            return replace(labels, texts=numbers, numbered=True), codes
        if self.binary and not any(peek(labels)):
            # `scores > 0.5` gives false and true, where the truth may hold 0 and 1.
            other = replace(labels, texts=[_OTHER_SPELLING.get(t.lower(), t) for t in texts])
            labels = other if all(peek(other)) else labels
        return labels, codes

    def by_position(self, scores: Array) -> Predictions:
        width = scores.shape[1]
        if width == 1 and self.binary:
            return Predictions(self.rows, scores=scores)
        is_listed = bool(self.class_map.declared or self.class_map.truth_numbering)
        labels, assumed = in_class_order(self.numbered(width), self.class_map, is_listed)
        self.findings.add("column_order_assumed", width if assumed else 0, order=assumed)
        return self.with_names(scores, labels)

    def by_header(
        self, taken: set[str | None], has_label: bool, shared: bool
    ) -> Predictions | None:
        """One column per class, bound by name whatever their order."""
        table = self.table
        readings = wide_readings(table, taken, self.is_class)
        columns = next((r for r in readings if self._holds_class_scores(r, has_label)), None)
        free = [column for column in table.unused() if column not in taken]
        if columns is None:  # pandas heads the columns of a bare matrix with their numbers
            is_unnamed = not table.has_header or free == list(map(str, range(len(free))))
            if len(free) < 2 or not is_unnamed or not all(map(table.has_fractions, free)):
                return None
            self.use_columns("scores", dict(zip(free, free, strict=True)))
            return self.by_position(self.scores_in(free))
        others = {
            column: label
            for column, label in headed_alike(columns, free).items()
            if column not in KNOWN and table.is_numeric(column)
        }
        if others:
            columns |= self._further_classes(columns, others, shared)
        return self.with_names(self.scores_in(columns), self.use_columns("scores", columns))

    def _holds_class_scores(self, reading: ByHeader, has_label: bool) -> bool:
        """`pred_0` and `pred_1` may also be two folds, two models or two ranks."""
        column, label = next(iter(reading.items()))
        if not self.binary and len(reading) == 1 and has_label:
            return False
        if label == column.rstrip() or predicted_in_header(column) != label:
            return True
        columns = [*reading, *headed_alike(reading, self.table.frame.columns)]
        if not all(map(self.table.is_numeric, columns)):
            return False
        is_named = not label.isdigit() and self.table.has_fractions(column)
        return is_named or self._sum_to_one(columns)

    def _sum_to_one(self, columns: list[str]) -> bool:
        cells = [self.table.frame[column].head(1000) for column in columns]
        sums = sum(self.table.to_numbers(column, True).to_numpy() for column in cells)
        return not (np.abs(sums - 1) > _ROUNDING).any()

    def _further_classes(self, columns: ByHeader, others: ByHeader, shared: bool) -> ByHeader:
        """Numeric columns that name no known class: classes without truth, or something else."""
        findings, shown = self.findings, examples(others)
        closed = self.class_map.declared is not None or self.own is not None
        is_pair = self.binary and len(self.class_map.names) > 1
        if is_pair:
            merged = set(others.values()) & set(self.job.config.truth.label_map)
            if merged or (
                self._sum_to_one([*columns, *others]) and not self._sum_to_one(list(columns))
            ):
                raise InputError(
                    self.place,
                    f"a binary task has two classes, but the columns {shown} score others",
                    "Merge classes with `class_map`, which adds up their scores, or name the "
                    "column to use with `columns: {score: <column>}`.",
                    "wrong_task",
                )
        elif not closed and self._sum_to_one([*columns, *others]):
            return others
        if is_pair or closed or self._sum_to_one(list(columns)):
            findings.add("columns_unused", len(others), columns=shown)
            self.table.used.update(others)  # listed once
            return {}
        if shared:
            raise InputError(
                self.place,
                f"the columns {shown} could be classes without truth, or other data",
                "List the classes under `classes`.",
                "ambiguous_input",
            )
        findings.add("columns_as_classes", len(others), columns=shown)
        return others

    def by_rank(self, lists: RankedLists) -> Predictions:
        """Lists that score every class are a matrix. Shorter ones give only the first ranks."""
        table, rows = self.table, lists.rows
        table.used.update(lists.columns)
        table.entry.columns["label"] = lists.columns[0]
        if lists.scores is not None:
            table.entry.columns["scores"] = (
                lists.columns[-1] if len(lists.columns) < 3 else "a column a rank"
            )
        labels, codes = self.labels_in(lists.labels, rows)
        names = self.class_map.add(labels)
        lengths = lists.lengths[lists.lengths > 0]
        depth = int(lengths.min()) if len(lengths) else 1
        ranked = np.full((len(lists.lengths), depth), -1)
        known = lists.ranks < depth
        ranked[rows[known], lists.ranks[known]] = codes[known]
        found = Predictions(self.rows, labels, names, codes=ranked[:, 0], ranked=ranked)
        if lists.scores is None or not len(lengths):
            return found
        if self.binary and lengths.max() == 1:
            confidence = np.full(len(ranked), np.nan)
            confidence[rows] = lists.scores
            return self.with_confidence(found, confidence, lists.columns[-1])
        if not (lengths == len(names)).all() or len(names) < len(self.class_map.names):
            return found
        scores = self.scores_of_lists(lists, codes, len(names))
        listed = scores[lists.lengths > 0]
        # With no list of classes, only the sum shows that the model has no others.
        is_closed = self.binary or self.class_map.declared is not None or self.own is not None
        is_whole = is_closed or np.allclose(listed.sum(axis=1), 1, atol=_ROUNDING)
        if not is_whole or np.isnan(listed).any():
            return found
        self.findings.add("scores_by_label", column=lists.columns[0])
        return self.with_names(scores, labels)

    def with_confidence(
        self, labelled: Predictions, confidence: Floats, column: str
    ) -> Predictions:
        """Of two classes, the one that is not predicted has the rest of the probability."""
        assert labelled.codes is not None
        if np.nanmin(confidence, initial=100) >= 50:  # percentages
            confidence = confidence / 100
        is_probability = (confidence >= 0) & (confidence <= 1)
        self.table.refuse(
            pl.Series((labelled.codes >= 0) & ~is_probability),
            pl.Series(column, confidence, nan_to_null=True),
            "is not the probability of a label",
            "Give a number from 0 to 1.",
        )
        return replace(labelled, confidence=confidence, ranked=None)

    def with_names(self, scores: Array, labels: Labels) -> Predictions:
        names = self.class_map.add(labels)
        self.class_map.refuse_unknown(labels, names)
        self.class_map.refuse_repeated_columns(labels, self.place)
        return Predictions(self.rows, labels, names, scores)
