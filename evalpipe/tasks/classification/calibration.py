"""What each sample adds to the log loss, the Brier score and the calibration bins."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from evalpipe.metrics.arrays import Bools, Floats, Ints
from evalpipe.tasks.classification.score_matrix import ScoreMatrix
from evalpipe.tasks.rows.scores import to_probability

CALIBRATION_BINS = 15
_SMALLEST = float(np.finfo(np.float64).eps)


@dataclass(frozen=True)
class Calibration:
    """Per sample. A binary task forecasts the positive class; a multi-class one, its top class."""

    forecast: Floats
    came_true: Bools
    loss: Floats
    squared_error: Floats

    @classmethod
    def of_score(cls, score: Floats, score_type: str, came_true: Bools) -> Self:
        forecast = to_probability(score, score_type).clip(0, 1)
        own = np.where(came_true, forecast, 1 - forecast)
        if score_type == "logit":  # 1 - forecast has few digits left for a large logit
            own = to_probability(np.where(came_true, score, -score), "logit")
        return cls(forecast, came_true, _loss(own), (forecast - came_true) ** 2)

    @classmethod
    def of_matrix(cls, matrix: ScoreMatrix, truth: Ints, predicted: Ints) -> Self:
        def squares(span: slice) -> Floats:
            block = matrix.block(span).astype(np.float64).clip(0, 1)
            block[np.arange(len(block)), truth[span]] -= 1
            sums: Floats = (block * block).sum(axis=1)
            return sums

        own = matrix.at(truth).astype(np.float64)
        forecast = matrix.at(predicted).astype(np.float64).clip(0, 1)
        squared = np.concatenate(list(matrix.executor.map(squares, matrix.row_spans())))
        return cls(forecast, truth == predicted, _loss(own), squared)

    @cached_property
    def bin(self) -> Ints:
        return np.minimum((self.forecast * CALIBRATION_BINS).astype(np.int64), CALIBRATION_BINS - 1)


def _loss(of_truth: Floats) -> Floats:
    loss: Floats = -np.log(of_truth.clip(_SMALLEST, 1 - _SMALLEST))
    return loss
