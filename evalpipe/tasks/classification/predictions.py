"""Works out what a model's source holds: one score, a score per class, top-k lists or labels."""

import re
from dataclasses import replace

import numpy as np
import polars as pl
import yaml

from evalpipe.io.formats.column_roles import (
    ANY_PREDICTED,
    ANY_TRUTH,
    CONFIDENCE,
    LABEL,
    PREDICTED,
    PREDICTED_OF,
    SCORE,
    SCORE_LIST,
    SCORE_OF,
    class_in_header,
    with_subject,
)
from evalpipe.io.formats.labels import whole
from evalpipe.io.formats.ranked_lists import find_ranked_lists
from evalpipe.io.formats.samples import score_matrix
from evalpipe.io.formats.tables.table import same_labels, same_numbers
from evalpipe.metrics.score_precision import in_precision_of
from evalpipe.model.errors import InputError, examples
from evalpipe.tasks.classification.class_scores import ClassScoreReader, Predictions

_FRACTION = re.compile(r"-?\d*[.,]\d+(e-?\d+)?|-?\de-\d+")
_SAYS_PREDICTED = re.compile("pred|label|class|result|예측|판정|결과", re.IGNORECASE)


class PredictionReader(ClassScoreReader):
    def read(self, truth_column: str | None, shared: bool) -> Predictions:
        """`shared` says that the truth is in this table too, in `truth_column` if it has one."""
        table, named = self.table, self.source.columns
        if self.source.cuts:
            return self._cut_into_grades()
        if self.rows.matrix is not None:
            return self.by_position(self.finite(self.rows.matrix))
        if self.rows.is_array:
            return self._scores_or_labels("values")
        self._pass_over_other_spellings()
        label = table.find("label", ANY_PREDICTED, self.taken)
        if label is not None and label == truth_column:
            raise InputError(
                self.place,
                f"the column '{label}' is named as both the truth and the prediction",
                "Name the predictions' own column.",
                "conflicting_settings",
            )
        if "confidence" in named:
            return self._labels_with_confidence(label)
        lists = find_ranked_lists(table, self.taken)
        found = None
        names_scores = "score" in named or ("scores" in named and lists is None)
        if names_scores or not {"label", "scores"} & set(named):
            listed = lists.columns if lists else []
            found = self._scores({*self.taken, label, *listed}, label is not None, shared)
        if found is not None:
            table.entry.columns.pop("label", None)
            label = label or self._label_of_same_model()
            self._doubt_confidence(label, found)
            return self._beside(found, label)
        if lists is not None:
            return self._beside(self.by_rank(lists), label)
        return self._one_column(label, truth_column)

    def _pass_over_other_spellings(self) -> None:
        """A model may give its label twice, such as by number and by the truth's own name."""
        columns = list(self.table.candidates(PREDICTED, self.taken))
        if len(columns) > 1 and (fitting := list(filter(self._holds_classes, columns))):
            self.taken.update(set(columns).difference(fitting))

    def _label_of_same_model(self) -> str | None:
        """`xgb_pred` beside the score `xgb_prob`."""
        name = SCORE_OF.subject(self.table.entry.columns.get("score", ""))
        marked = with_subject(self.table, PREDICTED_OF, self.taken) if name else []
        return next((column for column in marked if PREDICTED_OF.subject(column) == name), None)

    def _scores(self, taken: set[str | None], has_label: bool, shared: bool) -> Predictions | None:
        table = self.table
        single = table.choose("score", SCORE, taken, same_numbers) if self.binary else None
        listed = None if single else table.find("scores", SCORE_LIST, taken)
        if not self.binary and listed is None:
            column = table.find("score", SCORE, taken)
            table.entry.columns.pop("score", None)
            listed = column if column and self._holds_lists(column) else None
        if single and self._holds_lists(single):
            single, listed = None, single
        if single:
            self._refuse_rival_scores(single, taken)
            return Predictions(self.rows, scores=self.scores_in([single]))
        if listed:
            table.entry.columns["scores"] = listed
            return self.by_position(score_matrix(table, table.number_lists(listed)))
        return self.by_header(taken, has_label, shared)

    def _refuse_rival_scores(self, single: str, taken: set[str | None]) -> None:
        """Beside one column per class, `score` is often that of the predicted class."""
        headers = [c for c in self.table.frame.columns if c not in {*taken, single}]
        rivals = [c for c in headers if self.is_class(class_in_header(c))]
        if len(rivals) > 1 and "score" not in self.source.columns:
            raise InputError(
                self.place,
                f"the columns {examples([single, *rivals])} could each hold the score",
                "Name the positive class's with `columns: {score: <column>}`.",
                "ambiguous_input",
            )

    def _holds_lists(self, column: str) -> bool:
        cells = self.table.frame[column]
        is_printed = cells.dtype == pl.String and cells.head(9).str.contains(r"^\s*\[").any()
        return cells.dtype.is_nested() or is_printed

    def _one_column(self, label: str | None, truth_column: str | None) -> Predictions:
        """Without the usual scores: the labels, or else a score under a rarer header."""
        table, truth = self.table, self.job.config.truth
        if label is not None and ("label" in table.named or label not in LABEL):
            return self._scores_or_labels(table.choose("label", PREDICTED, self.taken) or label)
        # A bare `label` may be the truth again, beside a column such as `final_prediction`.
        bare, marked = list(table.candidates(LABEL, self.taken)), self._marked_predictions()
        if marked and truth_column:
            bare = [column for column in bare if same_labels(table, truth_column, column).any()]
        if bare or marked:
            table.entry.columns.pop("label", None)
            if not bare and len(marked) > 1 and all(map(table.has_fractions, marked)):
                table.choose("score", marked, agree=same_numbers)
            return self._scores_or_labels(table.choose("label", [*bare, *marked]) or marked[0])
        if self.binary and (found := self._rarer_score()):
            return found
        if self.source.path != truth.path or self.source.data is not truth.data:
            label = table.find("label", ANY_PREDICTED)  # a faultless model writes the same file
        if label is None:
            role, name = ("score", "score") if self.binary else ("label", "predicted")
            raise table.lacks(role, name, ", nor one for each class")
        return self._scores_or_labels(label)

    def _marked_predictions(self) -> list[str]:
        """Columns such as `Predicted Spam` that hold classes or, failing that, a binary score."""
        table = self.table
        marked = with_subject(table, PREDICTED_OF, self.taken)
        marked = [column for column in marked if not table.frame[column].dtype.is_nested()]
        scores = [column for column in marked if table.has_fractions(column)]
        labels = [
            column for column in marked if column not in scores and self._holds_classes(column)
        ]
        return labels or (scores if self.binary and "label" not in table.entry.columns else [])

    def _holds_classes(self, column: str) -> bool:
        try:
            names = self.class_map.peek(self.labels_in(self.table.keys(column).head(1000))[0])
        except InputError:
            return False
        return 2 * names.count(None) < len(names)

    def _rarer_score(self) -> Predictions | None:
        table = self.table
        if column := table.choose("score", CONFIDENCE, self.taken, same_numbers):
            found = Predictions(self.rows, scores=self.scores_in([column]))
            return None if _none_below_half(found) else found
        probabilities = [
            column
            for column in with_subject(table, SCORE_OF, self.taken)
            if table.has_fractions(column) and table.numbers(column, True).is_between(0, 1).all()
        ]
        column = table.choose("score", probabilities, agree=same_numbers)
        return Predictions(self.rows, scores=self.scores_in([column])) if column else None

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
        if "label" not in self.source.columns and label in ANY_TRUTH:
            return found
        if found.names and len(set(found.names)) < len(found.names):
            return found  # the sum of merged classes may rightly beat the model's own choice
        cells = self.table.frame[label]
        if cells.dtype.is_nested() or (self.binary and cells.drop_nulls().n_unique() > 2):
            return found  # more scores, not labels
        labels, codes = self.labels(label)
        return replace(found, stated=(label, self.class_map.peek(labels), codes))

    def _doubt_confidence(self, label: str | None, found: Predictions) -> None:
        """Many libraries write the predicted label, and beside it that label's own probability."""
        table, scores = self.table, found.scores
        if not self.binary or found.names is not None or scores is None:
            return
        if "score" not in table.entry.columns or not _none_below_half(found):
            return
        others = [c for c in table.unused() if c not in self.taken and _SAYS_PREDICTED.search(c)]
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

    def _cut_into_grades(self) -> Predictions:
        """A value on a cut goes up."""
        table, cuts, grades = self.table, self.source.cuts or [], self.class_map.ordered()
        if len(cuts) != len(grades) - 1:
            raise InputError(
                self.place,
                f"{len(grades)} grades need {len(grades) - 1} `cuts`, not {len(cuts)}",
                "Give one cut between each grade and the next.",
                "invalid_setting",
            )
        role = "label" if "label" in self.source.columns else "score"
        column = (
            "values"
            if self.rows.is_array
            else table.choose(role, SCORE | ANY_PREDICTED, self.taken)
        )
        if column is None or self.rows.matrix is not None:
            raise InputError(
                self.place,
                "`cuts` needs one number per sample",
                "Name its column with `columns: {score: ...}`, or remove `cuts`.",
                "missing_column",
            )
        values = table.numbers(column, optional=not self.rows.is_array).to_numpy()
        cuts = [in_precision_of(values, cut) for cut in cuts]
        codes = np.where(np.isnan(values), -1, np.searchsorted(cuts, values, side="right"))
        return Predictions(self.rows, names=list(grades), codes=codes)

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
                    "Provide one label per sample, or a score for each class. For measured values, "
                    "use `task: regression`.",
                    "invalid_value",
                )
        return Predictions(self.rows, labels, self.class_map.add(labels), codes=codes)


def _none_below_half(found: Predictions) -> bool:
    """As probabilities, or as percentages."""
    assert found.scores is not None
    return any(not ((found.scores < top / 2) | (found.scores > top)).any() for top in (1, 100))
