"""Classification evidence: one row per sample, and totals that are computed on demand."""

from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property, reduce
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl

from evalpipe.metrics.arrays import Array, Bools, Floats, Ints, totals
from evalpipe.metrics.evidence import Side, Stored, Tables, Weights
from evalpipe.metrics.ranking import (
    Ranking,
    ScoredSet,
    Sensitivity,
    buckets,
    distinct_levels,
    rank_against,
    rank_weighted,
)
from evalpipe.metrics.score_precision import meets
from evalpipe.parallel.executor import Executor
from evalpipe.tasks.classification.calibration import Calibration
from evalpipe.tasks.classification.score_matrix import ScoreMatrix
from evalpipe.tasks.rows.evidence import MOST_SCORES_STORED, RowEvidence, RowTally
from evalpipe.tasks.rows.scores import to_logit, to_score


@dataclass(eq=False)
class ClassEvidence(RowEvidence["ClassTally"]):
    """Classes are numbers. A prediction past the last class lies outside `only_classes`."""

    per_sample: ClassVar = {
        "truth": "truth",
        "predicted": "predicted",
        "score": "score",
        "weights": "weight",
        "ahead": None,
        "matrix": None,
    }
    class_columns = ("truth", "predicted", "class")

    positive: int | None = None  # binary
    score: Floats | None = None  # binary
    matrix: ScoreMatrix | None = None  # multi-class
    ahead: Ints | None = None  # how many classes outrank the true one
    _: KW_ONLY
    ranks_known: int | None = None  # the length of top-k lists, at which `ahead` is cut
    threshold: float | None = None  # binary
    class_weights: Floats | None = None  # multi-class; None weighs by support

    def decided(self) -> Self:
        """Scores become predictions: by the threshold, or by the top class."""
        evidence = replace(self)
        if self.matrix is not None:
            evidence.predicted, evidence.ahead = self.matrix.places(self.truth)
        elif self.score is not None and self.score_type and self.threshold is not None:
            is_positive = meets(self.score, to_score(self.threshold, self.score_type))
            evidence.predicted = (is_positive == bool(self.positive)).astype(np.int64)
        return evidence

    def tally(self, weights: Weights | None) -> "ClassTally":
        return ClassTally(self, weights)

    def kinds(self) -> list[Ints]:
        return [column for column in (self.truth, self.predicted, self.ahead) if column is not None]

    def presence(self, side: Side) -> tuple[Ints, Ints]:
        classes = self.truth if side == "truth" or self.predicted is None else self.predicted
        return np.arange(len(self)), classes

    @cached_property
    def correct(self) -> Bools:
        correct: Bools = self.truth == self.predicted
        return correct

    @cached_property
    def scored_set(self) -> ScoredSet | None:
        return None if self.score is None else ScoredSet(self.score, self.truth == self.positive)

    @cached_property
    def calibration(self) -> Calibration | None:
        if self.score_type is None or self.score_type == "raw":
            return None
        if self.score is not None:
            return Calibration.of_score(self.score, self.score_type, self.truth == self.positive)
        if self.matrix is None or self.predicted is None:
            return None
        return Calibration.of_matrix(self.matrix, self.truth, self.predicted)

    @cached_property
    def logits(self) -> Floats | None:
        """Of a binary task's probabilities; infinite for 0 and 1."""
        if self.score is None or self.score_type == "raw":
            return None
        return to_logit(self.score, self.score_type)

    def to_frames(self) -> Tables:
        frames, added = super().to_frames(), dict[str, Any]()
        if self.predicted is not None:
            added["correct"] = self.correct
        if self.ahead is not None:
            added["truth_rank"] = pl.Series(self.ahead + 1)
        if self.ahead is not None and self.ranks_known is not None:
            added["truth_rank"].scatter(np.flatnonzero(self.ahead >= self.ranks_known), None)
            added["ranks_known"] = pl.repeat(self.ranks_known, len(self), eager=True)
        if self.matrix is not None and self.predicted is not None:
            for name, classes in (("score", self.predicted), ("truth_score", self.truth)):
                added[name] = self.matrix.at(classes).astype(np.float64)
        frames["samples"] = frames["samples"].with_columns(**added)
        if self.matrix is not None and len(self) * len(self.classes) <= MOST_SCORES_STORED:
            scored = np.flatnonzero(self.matrix.columns >= 0)
            cells = {
                "sample": np.repeat(np.arange(len(self)), len(scored)),
                "class": np.tile(scored, len(self)),
                "score": self.matrix.raw_block(slice(None))[:, scored].ravel(),
            }
            frames["scores"] = pl.DataFrame(cells)
        return frames

    @classmethod
    def fields_from(cls, frames: Tables, stored: Stored) -> dict[str, Any]:
        rows, classes, parameters = frames["samples"], stored.classes, stored.parameters
        fields = super().fields_from(frames, stored)
        fields |= {"score_type": stored.score_type, "threshold": parameters.get("threshold")}
        if "positive" in parameters:
            fields["positive"] = classes.index(parameters["positive"])
        if weights := parameters.get("class_weights"):
            fields["class_weights"] = np.array([weights.get(name, 0.0) for name in classes])
        if "truth_rank" in rows:  # multi-class, whose `score` is only that of the top class
            depth = rows["ranks_known"][0] if "ranks_known" in rows else None
            ahead = rows["truth_rank"].fill_null((depth or 0) + 1).to_numpy() - 1
            fields |= {"ahead": ahead, "ranks_known": depth, "score": None}
        if stored.score_type and "scores" in frames:
            raw = frames["scores"]["score"].to_numpy().reshape(len(rows), -1)
            columns = np.full(len(classes), -1)
            scored = frames["scores"]["class"].head(raw.shape[1]).to_numpy()
            columns[scored] = np.arange(len(scored))
            fields["matrix"] = ScoreMatrix(raw, None, columns, stored.score_type, Executor())
        return fields


class ClassTally(RowTally):
    """Counts are one-against-rest, one value per class, and NaN where there are no predictions."""

    evidence: ClassEvidence

    def by(self, index: Ints, values: Array, size: int) -> Floats:
        return totals(index, values if self.weights is None else values * self.weights, size)

    @cached_property
    def support(self) -> Floats:
        return totals(self.evidence.truth, self.weights, self.size)

    @cached_property
    def n(self) -> float:
        return float(self.support.sum())

    @cached_property
    def predicted(self) -> Floats:
        if self.evidence.predicted is None:
            return np.full(self.size, np.nan)
        return totals(self.evidence.predicted, self.weights, self.size)[: self.size]

    @cached_property
    def outside(self) -> float:
        """The weight of what was predicted as none of the classes."""
        predicted = self.evidence.predicted
        return 0.0 if predicted is None else self.total(predicted == self.size)

    @cached_property
    def tp(self) -> Floats:
        if self.evidence.predicted is None:
            return self.predicted
        return self.by(self.evidence.truth, self.evidence.correct, self.size)

    @cached_property
    def negatives(self) -> Floats:
        """0 for a class that occurs nowhere, which leaves its rates undefined."""
        return np.maximum((self.n - self.support) * self.occurs, np.nan_to_num(self.fp))

    @cached_property
    def tn(self) -> Floats:
        return np.maximum(self.negatives - self.fp, 0)  # sums of weights are rounded

    @cached_property
    def occurs(self) -> Bools:
        """In the truth or the predictions. A binary task always has both its classes."""
        return super().occurs | (self.evidence.positive is not None)

    def within_top(self, k: int) -> Bools | None:
        evidence = self.evidence
        if evidence.ahead is not None:
            return evidence.ahead < k if k <= (evidence.ranks_known or k) else None
        return evidence.correct if k == 1 else None

    @cached_property
    def ranking(self) -> Ranking | None:
        scored = self.evidence.scored_set
        return None if scored is None else scored.ranking(self.weights)

    @cached_property
    def class_rankings(self) -> list[Ranking] | None:
        matrix, truth = self.evidence.matrix, self.evidence.truth
        if matrix is None:
            return None

        def of_classes(classes: slice) -> list[Ranking]:
            columns = matrix.class_scores(classes)
            return [ScoredSet(scores, truth == c).ranking(self.weights) for c, scores in columns]

        blocks = matrix.executor.map(of_classes, matrix.column_spans(), "Ranking scores")
        return [ranking for block in blocks for ranking in block]

    @cached_property
    def pooled_ranking(self) -> Ranking | None:
        matrix, truth, weights = self.evidence.matrix, self.evidence.truth, self.weights
        if matrix is None:
            return None
        own = matrix.at(truth)
        levels, positives = distinct_levels(own)
        if weights is not None:
            positives = totals(np.searchsorted(levels, own), weights, len(levels))

        def of_rows(span: slice) -> Ranking:
            others = self._other_scores(span)
            if weights is None:
                flat = others.ravel()
                flat.sort()
                return rank_against(levels, positives, flat)
            repeated = np.repeat(weights[span], others.shape[1])
            by_bucket = totals(buckets(levels, others.ravel()), repeated, 2 * len(levels) + 1)
            return rank_weighted(levels, positives, by_bucket)

        return reduce(Ranking.plus_negatives, matrix.executor.map(of_rows, matrix.row_spans()))

    def class_influence(self, sensitivity: Sensitivity, index: int) -> Floats:
        [(_, scores)] = self._matrix.class_scores(slice(index, index + 1))
        return self._of_column(sensitivity, index, scores)

    def pooled_influence(self, sensitivity: Sensitivity) -> Floats:
        matrix, ranking = self._matrix, self.pooled_ranking
        assert ranking is not None
        as_positive, as_negative = sensitivity(ranking)
        others = matrix.executor.map(
            lambda span: as_negative[buckets(ranking.levels, self._other_scores(span))].sum(axis=1),
            matrix.row_spans(),
        )
        own = as_positive[buckets(ranking.levels, matrix.at(self.evidence.truth))]
        total: Floats = own + np.concatenate(list(others))
        return total

    def summed_influence(
        self, sensitivity: Sensitivity, weights: Floats, by_truth: Floats | None
    ) -> Floats:
        matrix = self._matrix

        def of_block(classes: slice) -> Floats:
            total = np.zeros(len(matrix))
            for index, scores in matrix.class_scores(classes):
                if weights[index]:  # a class of one sample has no variance of its own to add
                    own = self._of_column(sensitivity, index, scores)
                    total += weights[index] * np.nan_to_num(own)
            return total

        total = sum(matrix.executor.map(of_block, matrix.column_spans()), np.zeros(len(matrix)))
        return total if by_truth is None else total + by_truth[self.evidence.truth]

    @property
    def _matrix(self) -> ScoreMatrix:
        assert self.evidence.matrix is not None
        return self.evidence.matrix

    def _of_column(self, sensitivity: Sensitivity, index: int, scores: Floats) -> Floats:
        assert self.class_rankings is not None
        scored = ScoredSet(scores, self.evidence.truth == index)
        return scored.spread(sensitivity(self.class_rankings[index]))

    def _other_scores(self, span: slice) -> Array:
        """These samples' scores for every class that the model scores, but their true one."""
        block = self._matrix.block(span)
        is_other = np.arange(self.size) != self.evidence.truth[span, None]
        others: Array = block[is_other & (self._matrix.columns >= 0)].reshape(len(block), -1)
        return others
