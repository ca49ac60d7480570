"""Works out what a predictions file holds: one score, a score a class, top-k lists or labels."""

import re
from dataclasses import replace

import numpy as np
import yaml

from evalpipe.data.pairing import same_file
from evalpipe.io.formats.labels import whole
from evalpipe.io.formats.ranked_lists import find_ranked_lists
from evalpipe.io.formats.samples import (
    CONFIDENCE_HEADERS,
    EITHER_HEADERS,
    FURTHER_SCORE_HEADERS,
    PREDICTED_HEADERS,
    SURE_PREDICTED_HEADERS,
    TRUTH_HEADERS,
    Rows,
    score_matrix,
)
from evalpipe.io.formats.tables.table import fold, same_numbers
from evalpipe.metrics.arrays import Array, spans
from evalpipe.model.errors import InputError
from evalpipe.tasks.classification.grades import cut_into_grades
from evalpipe.tasks.classification.model_source import ModelSource, Predictions
from evalpipe.tasks.classification.score_columns import ScoreColumns
from evalpipe.tasks.classification.top_k_lists import from_ranked_lists

_FRACTION = re.compile(r"-?\d*[.,]\d+(e-?\d+)?|-?\de-\d+")
_SAYS_PREDICTED = re.compile("pred|label|class|result|예측|판정|결과", re.IGNORECASE)


class PredictionReader(ModelSource):
    def read(self, truth: Rows) -> Predictions:
        table, named = self.table, self.source.columns
        if self.source.cuts and self.rows.is_array:
            return cut_into_grades(self, set())
        if self.rows.matrix is not None:
            return ScoreColumns(self).by_position(_finite(self.rows.matrix, self.place))
        if self.rows.is_array:
            return self._scores_or_labels("values")
        shared = same_file(truth, self.rows)
        taken = {table.column(table.entry.columns["id"]) if "id" in table.entry.columns else None}
        if shared:
            taken |= {table.column(truth.table.entry.columns.get("label", "")), *truth.table.used}
        if self.source.cuts:
            return cut_into_grades(self, taken)
        label = table.find("label", PREDICTED_HEADERS, taken)
        if label in taken and label is not None and label not in truth.table.used:
            raise InputError(
                self.place,
                f"the column '{label}' is named as both the truth and the prediction",
                "Name the predictions' own column.",
            )
        if "confidence" in named:
            return self._labels_with_confidence(label)
        lists = find_ranked_lists(table, taken)
        found = None
        names_scores = "score" in named or ("scores" in named and lists is None)
        if names_scores or not {"label", "scores"} & set(named):
            listed = lists.columns if lists else []
            found = ScoreColumns(self).find({*taken, label, *listed}, shared)
        if found is not None:
            table.entry.columns.pop("label", None)
            self._doubt_confidence(label, found, taken)
            return self._beside(found, label)
        if lists is not None:
            return self._beside(from_ranked_lists(self, lists), label)
        return self._one_column(label, taken)

    def _one_column(self, label: str | None, taken: set[str | None]) -> Predictions:
        """Without the usual scores: the labels, or else a score under a rarer header."""
        table, given = self.table, self.job.config.truth
        if label is not None:
            rivals = EITHER_HEADERS if fold(label) in EITHER_HEADERS else SURE_PREDICTED_HEADERS
            return self._scores_or_labels(table.choose("label", rivals, taken) or label)
        if self.binary and (
            score := table.choose("score", FURTHER_SCORE_HEADERS, taken, same_numbers)
        ):
            found = Predictions(self.rows, scores=score_matrix(table, [table.frame[score]]))
            if fold(score) not in CONFIDENCE_HEADERS or not _none_below_half(found):
                return found
        if self.source.path != given.path or self.source.data is not given.data:
            label = table.find("label", PREDICTED_HEADERS)  # a faultless model writes the same file
        if label is None:
            role, name = ("score", "score") if self.binary else ("label", "predicted")
            raise table.lacks(role, name, ", nor one for each class")
        return self._scores_or_labels(label)

    def _labels_with_confidence(self, label: str | None) -> Predictions:
        table = self.table
        column = table.require("confidence", ["confidence"])
        if label is None:
            raise table.lacks("label", "predicted", ", whose probability `confidence` gives")
        labels, codes = self.labels(label)
        found = Predictions(self.rows, labels, self.class_map.add(labels), codes=codes)
        confidence = table.numbers(column, optional=True).to_numpy()
        return self.with_confidence(found, confidence, column) if self.binary else found

    def _beside(self, found: Predictions, label: str | None) -> Predictions:
        """A column of labels is held against the scores, unless it may be a copy of the truth."""
        if label is None or label in self.table.used:
            return found
        self.table.used.add(label)
        if "label" not in self.source.columns and fold(label) in TRUTH_HEADERS:
            return found
        if found.names and len(set(found.names)) < len(found.names):
            return found  # the sum of merged classes may rightly beat the model's own choice
        cells = self.table.frame[label]
        if cells.dtype.is_nested() or (self.binary and cells.drop_nulls().n_unique() > 2):
            return found  # more scores, not labels
        labels, codes = self.labels(label)
        return replace(found, stated=(label, self.class_map.peek(labels), codes))

    def _doubt_confidence(
        self, label: str | None, found: Predictions, taken: set[str | None]
    ) -> None:
        """Many libraries write the predicted label, and beside it that label's own probability."""
        table, scores = self.table, found.scores
        if not self.binary or found.names is not None or scores is None:
            return
        if "score" not in table.entry.columns or not _none_below_half(found):
            return
        others = [c for c in table.unused() if c not in taken and _SAYS_PREDICTED.search(c)]
        for column in [label] if label else others:
            if table.frame[column].dtype.is_nested():
                continue
            keys = table.keys(column)
            if keys.drop_nulls().n_unique() != 2 or not all(
                self.class_map.peek(self.labels(column)[0])
            ):
                continue
            columns = {key: name for key, name in table.named.items() if key != "score"}
            columns |= {"label": column.rstrip(), "confidence": table.entry.columns["score"]}
            # Labels that a higher threshold would give are no sign of it.
            first = (keys == keys.drop_nulls()[0]).to_numpy()
            groups = [scores[first == side, 0] for side in (True, False)]
            is_parted = max(map(np.nanmin, groups)) > min(map(np.nanmax, groups))
            has_own_threshold = is_parted and self.job.config.threshold_of(self.role) is not None
            line = yaml.safe_dump(
                {"columns": columns},
                default_flow_style=None,
                allow_unicode=True,
                sort_keys=False,
                width=10**6,
            ).strip()
            self.findings.add(
                "score_looks_like_confidence", 1, column=column, line=line, minor=has_own_threshold
            )
            found.may_be_confidence = not has_own_threshold
            return

    def _scores_or_labels(self, column: str) -> Predictions:
        config, series = self.job.config, self.table.frame[column]
        is_numeric = series.dtype.is_float() or self.table.is_numeric(column)
        if self.binary and "label" not in self.source.columns and is_numeric:
            numbers = self.table.numbers(column, optional=not self.rows.is_array)
            stated = (
                config.score_type_of(self.role) is not None
                or config.threshold_of(self.role) is not None
            )
            # The settings may be for another model, so integers that are classes stay labels.
            are_scores = stated and self.rows.is_array
            if are_scores and not series.dtype.is_float() and series.n_unique() <= 2:
                are_scores = None in self.class_map.peek(self.labels(column)[0])
            if are_scores or (numbers != numbers.round()).any():
                if self.table.entry.columns.pop("label", None):
                    self.table.entry.columns["score"] = column
                return Predictions(self.rows, scores=numbers.to_numpy()[:, None])
        labels, codes = self.labels(column)
        known = self.class_map.peek(labels)
        for index, text in enumerate(labels.texts):
            if known[index] is None and whole(text) is None and _FRACTION.fullmatch(text):
                raise InputError(
                    labels.place(index),
                    f"these look like scores, not classes: '{text}'",
                    "Give one label a sample, or a score for each class.",
                )
        return Predictions(self.rows, labels, self.class_map.add(labels), codes=codes)


def _none_below_half(found: Predictions) -> bool:
    """As probabilities, or as percentages."""
    assert found.scores is not None
    return any(not ((found.scores < top / 2) | (found.scores > top)).any() for top in (1, 100))


def _finite(matrix: Array, place: str) -> Array:
    if matrix.dtype.kind != "f":
        return matrix.astype(np.float64)
    for span in spans(len(matrix), max(1_000_000 // matrix.shape[1], 1)):
        if not (finite := np.isfinite(matrix[span])).all():
            row, column = np.argwhere(~finite)[0]
            raise InputError(
                f"{place}, index [{span.start + row}, {column}]",
                f"the score {matrix[span][row, column]} is not finite",
                "Every score must be a finite number; clip probabilities before taking their log.",
            )
    return matrix
