"""Multi-label evidence: a cell for each label and sample, and the totals of its outcomes."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl

from evalpipe.metrics.arrays import Array, Bools, Floats, Ints
from evalpipe.metrics.evidence import Side, Stored, Tables, Weights
from evalpipe.metrics.ranking import Ranking, ScoredSet, Sensitivity
from evalpipe.metrics.score_precision import meets
from evalpipe.tasks.rows.evidence import MOST_SCORES_STORED, RowEvidence, RowTally
from evalpipe.tasks.rows.scores import to_score

OUTCOMES = ("tp", "fp", "fn", "tn")
TP, FP, FN, TN = range(4)


@dataclass(eq=False)
class LabelEvidence(RowEvidence["LabelTally"]):
    """Matrices are class × sample. An unknown cell is neither true nor predicted."""

    per_sample: ClassVar = {
        "truth": None,
        "known": None,
        "predicted": None,
        "scores": None,
        "weights": "weight",
    }
    class_columns = ("class",)

    known: Bools | None = None  # None when every cell is
    scores: Array | None = None
    thresholds: Floats | None = None  # by class; for logits too, they are probabilities

    def decided(self) -> Self:
        """Scores become predictions."""
        predicted = self.predicted
        if self.scores is not None and self.score_type and self.thresholds is not None:
            predicted = np.empty(self.scores.shape, bool)
            for label, threshold in enumerate(self.thresholds.tolist()):
                predicted[label] = meets(self.scores[label], to_score(threshold, self.score_type))
        if predicted is not None and self.known is not None:
            predicted = predicted & self.known
        return replace(self, predicted=predicted)

    def tally(self, weights: Weights | None) -> "LabelTally":
        return LabelTally(self, weights)

    def presence(self, side: Side) -> tuple[Ints, Ints]:
        return cells_of(self.truth if side == "truth" or self.predicted is None else self.predicted)

    @property
    def negative(self) -> Bools:
        return ~self.truth if self.known is None else self.known & ~self.truth

    @cached_property
    def outcomes(self) -> list[Bools]:
        """The cells of each of `OUTCOMES`."""
        truth, predicted = self.truth, self.predicted
        assert predicted is not None
        return [
            truth & predicted,
            predicted & ~truth,
            truth & ~predicted,
            self.negative & ~predicted,
        ]

    @cached_property
    def row_counts(self) -> list[Ints]:
        """Each sample's TP, FP and FN."""
        return [cells.sum(axis=0, dtype=np.int32) for cells in self.outcomes[:TN]]

    @cached_property
    def wholly_right(self) -> Bools:
        right: Bools = self.row_counts[FP] + self.row_counts[FN] == 0
        return right

    def known_of(self, index: int | slice, values: Array) -> Array:
        """Of one class's values, or of a whole matrix, those of the known cells in one line."""
        return values.ravel() if self.known is None else values[self.known[index]]

    @cached_property
    def scored_sets(self) -> list[ScoredSet]:
        return [self._scored(index) for index in range(len(self.classes))]

    @cached_property
    def pooled_set(self) -> ScoredSet:
        return self._scored(slice(None))

    def _scored(self, index: int | slice) -> ScoredSet:
        assert self.scores is not None
        return ScoredSet(*(self.known_of(index, part[index]) for part in (self.scores, self.truth)))

    def to_frames(self) -> Tables:
        """`labels` holds every cell but the true negatives; `scores`, if small, holds all."""
        columns, listed = {"labels": self.truth.sum(axis=0)}, ~self.negative
        if self.predicted is not None:
            columns["correct"] = self.wholly_right
            listed |= self.predicted
        sample, label = cells_of(listed)
        truth = pl.Series(self.truth[label, sample])
        if self.known is not None:
            truth = truth.scatter(np.flatnonzero(~self.known[label, sample]), None)
        cells = {"sample": sample, "class": label, "truth": truth}
        if self.predicted is not None:
            cells["predicted"] = self.predicted[label, sample]
        if self.scores is not None:
            cells["score"] = self.scores[label, sample].astype(np.float64)
        frames = {
            "samples": pl.DataFrame(columns | super().to_frames()["samples"].to_dict()),
            "labels": pl.DataFrame(cells),
        }
        if self.scores is not None and self.scores.size <= MOST_SCORES_STORED:
            sample, label = np.divmod(np.arange(self.scores.size), len(self.classes))
            scores = {"sample": sample, "class": label, "score": self.scores.T.ravel()}
            frames["scores"] = pl.DataFrame(scores)
        return frames

    @classmethod
    def fields_from(cls, frames: Tables, stored: Stored) -> dict[str, Any]:
        def matrix(rows: pl.DataFrame, values: pl.Series, elsewhere: Any) -> Array:
            whole = np.full((len(stored.classes), len(frames["samples"])), elsewhere)
            whole[rows["class"].to_numpy(), rows["sample"].to_numpy()] = values.to_numpy()
            return whole

        cells, fields = frames["labels"], super().fields_from(frames, stored)
        fields["truth"] = matrix(cells, cells["truth"].fill_null(False), False)
        if cells["truth"].has_nulls():
            fields["known"] = matrix(cells, cells["truth"].is_not_null(), True)
        if "predicted" in cells:
            fields["predicted"] = matrix(cells, cells["predicted"], False)
        if "scores" in frames:
            fields["scores"] = matrix(frames["scores"], frames["scores"]["score"], -np.inf)
        return fields | {"score_type": stored.score_type}


def cells_of(marked: Bools) -> tuple[Ints, Ints]:
    """(sample, class) of the marked cells, sample by sample."""
    label, sample = np.divmod(np.flatnonzero(marked), marked.shape[1])
    return np.divmod(np.sort(sample * len(marked) + label), len(marked))


class LabelTally(RowTally):
    evidence: LabelEvidence

    def by_class(self, cells: Bools) -> Floats:
        if self.weights is None:
            return np.array([np.count_nonzero(row) for row in cells], np.float64)
        return np.array([self.weights[row].sum() for row in cells], np.float64)

    @cached_property
    def n(self) -> float:
        return float(len(self.evidence) if self.weights is None else self.weights.sum())

    @cached_property
    def support(self) -> Floats:
        return self.by_class(self.evidence.truth)

    @cached_property
    def counts(self) -> Floats:
        """Outcome × class; NaN where nothing is predicted, for lack of a threshold."""
        if self.evidence.predicted is None:
            return np.full((len(OUTCOMES), len(self.support)), np.nan)
        return np.array([self.by_class(cells) for cells in self.evidence.outcomes])

    @property
    def tp(self) -> Floats:
        hits: Floats = self.counts[TP]
        return hits

    @property
    def predicted(self) -> Floats:
        predicted: Floats = self.counts[TP] + self.counts[FP]
        return predicted

    @cached_property
    def class_rankings(self) -> list[Ranking] | None:
        if self.evidence.scores is None:
            return None
        sets = enumerate(self.evidence.scored_sets)
        return [scored.ranking(self._cell_weights(index)) for index, scored in sets]

    @cached_property
    def pooled_ranking(self) -> Ranking | None:
        if self.evidence.scores is None:
            return None
        return self.evidence.pooled_set.ranking(self._cell_weights(slice(None)))

    def class_influence(self, sensitivity: Sensitivity, index: int) -> Floats:
        assert self.class_rankings is not None
        by_bucket = sensitivity(self.class_rankings[index])
        return self._in_cells(index, self.evidence.scored_sets[index].spread(by_bucket))

    def pooled_influence(self, sensitivity: Sensitivity) -> Floats:
        assert self.pooled_ranking is not None
        of_known = self.evidence.pooled_set.spread(sensitivity(self.pooled_ranking))
        by_sample: Floats = self._in_cells(slice(None), of_known).sum(axis=0)
        return by_sample

    def summed_influence(
        self, sensitivity: Sensitivity, weights: Floats, by_truth: Floats | None
    ) -> Floats:
        total = np.zeros(len(self.evidence))
        for index in np.flatnonzero(weights).tolist():
            # A label with one positive has no variance of its own to add.
            total += weights[index] * np.nan_to_num(self.class_influence(sensitivity, index))
            if by_truth is not None:
                total += by_truth[index] * self.evidence.truth[index]
        return total

    def _in_cells(self, index: int | slice, of_known: Floats) -> Floats:
        """The inverse of `known_of`, with 0 for an unknown cell."""
        shape, known = self.evidence.truth[index].shape, self.evidence.known
        if known is None:
            return of_known.reshape(shape)
        cells = np.zeros(shape)
        cells[known[index]] = of_known
        return cells

    def _cell_weights(self, index: int | slice) -> Weights | None:
        if self.weights is None:
            return None
        shape = self.evidence.truth[index].shape
        return self.evidence.known_of(index, np.broadcast_to(self.weights, shape))
