"""One model's source while it is read, and what reading it gives."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from evalpipe.data.class_map import ClassMap
from evalpipe.data.job import Job
from evalpipe.data.label_columns import distinct, first_place
from evalpipe.data.source_labels import Labels, Names
from evalpipe.io.formats.class_lists import read_classes
from evalpipe.io.formats.samples import (
    Rows,
)
from evalpipe.metrics.arrays import Array, Floats, Ints
from evalpipe.model.roles import Role
from evalpipe.tasks.classification.settings import BinarySettings, ClassificationSettings

_TWINS = {"false": "0", "true": "1", "0": "false", "1": "true"}
_UNNAMED_CLASS = re.compile(r"^LABEL_(?=\d+$)")  # Hugging Face, for a model without id2label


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
    ranked: Ints | None = None  # top-k lists, as codes: one row a sample, one column a rank
    confidence: Floats | None = None  # binary: the probability of each row's own label

    @property
    def table_columns(self) -> set[str]:
        """Those that were read."""
        return {*self.rows.table.entry.columns.values(), *self.rows.table.used}

    @property
    def empty(self) -> Array:
        """Rows that have an id but no prediction."""
        if self.scores is None:
            assert self.codes is not None
            return self.codes < 0
        return (
            np.zeros(len(self.scores), bool) if self.rows.is_array else np.isnan(self.scores[:, 0])
        )


class ModelSource:
    def __init__(
        self, job: Job[ClassificationSettings], role: Role, rows: Rows, class_map: ClassMap
    ) -> None:
        self.job, self.role, self.rows, self.class_map = job, role, rows, class_map
        self.source, self.findings = job.config.models[role], job.findings.about(role)
        self.table, self.place = rows.table, rows.table.entry.place()
        self.own = read_classes(job.store, role.class_list, self.source.classes)
        self.binary = isinstance(job.config, BinarySettings)

    def wrap(self, texts: list[str]) -> Labels:
        return Labels(self.role, texts, lambda _: self.place, self.source, self.own)

    def labels(self, column: str) -> tuple[Labels, Ints]:
        return self.labels_in(self.table.keys(column), self.table.place)

    def labels_in(self, keys: pl.Series, place: Callable[[int], str]) -> tuple[Labels, Ints]:
        texts, codes = distinct(keys, self.place)
        labels = replace(self.wrap(texts), place=first_place(codes, place))
        if texts and all(map(_UNNAMED_CLASS.match, texts)) and not any(self.class_map.peek(labels)):
            numbers = [_UNNAMED_CLASS.sub("", text) for text in texts]
            return replace(labels, texts=numbers, numbered=True), codes
        if self.binary and not any(self.class_map.peek(labels)):
            # `scores > 0.5` gives false and true, where the truth may hold 0 and 1.
            twins = replace(labels, texts=[_TWINS.get(text.lower(), text) for text in texts])
            labels = twins if all(self.class_map.peek(twins)) else labels
        return labels, codes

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
