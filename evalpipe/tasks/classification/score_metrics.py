"""Metrics that need scores: ranking and calibration."""

from collections.abc import Callable

import numpy as np

from evalpipe.metrics.arrays import Floats
from evalpipe.metrics.metric import Basis, Influence, Metric
from evalpipe.tasks.classification.calibration import CALIBRATION_BINS, Calibration
from evalpipe.tasks.classification.evidence import ClassTally
from evalpipe.tasks.rows.metrics import (
    AVERAGE_PRECISION,
    ROC_AUC,
    Ranked,
    mean_of_samples,
    ranked_family,
)


def why_unranked(tally: ClassTally, index: int) -> str:
    if tally.evidence.score_type is None:
        return "no_scores"
    if tally.ranking is not None:
        return "no_negatives" if tally.ranking.total else "no_positives"
    return "one_class_only" if tally.support[index] else "no_truth"


def _why_no_average(tally: ClassTally, index: int) -> str:
    return "no_scores" if tally.evidence.matrix is None else "one_class_only"


def binary_ranked(positive: int) -> list[Metric[ClassTally]]:
    def metric(ranked: Ranked, basis: Basis) -> Metric[ClassTally]:
        name, read, sensitivity, method = ranked
        return Metric(
            name,
            lambda t: np.nan if t.ranking is None else read(t.ranking),
            why_unranked,
            influence=Influence(
                lambda t, _: t.evidence.scored_set.spread(sensitivity(t.ranking)), method
            ),
            basis=basis,
        )

    return [metric(ROC_AUC, Basis()), metric(AVERAGE_PRECISION, Basis(of_class=positive))]


def multiclass_ranked(weights: Floats | None) -> list[Metric[ClassTally]]:
    why = why_unranked, _why_no_average
    return [
        *ranked_family(ROC_AUC, *why, Basis(part="both"), class_weights=weights),
        *ranked_family(AVERAGE_PRECISION, *why, Basis(), class_weights=weights),
    ]


def why_no_probabilities(tally: ClassTally, index: int) -> str:
    return "no_scores" if tally.evidence.score_type is None else "not_probabilities"


def _calibration_gaps(tally: ClassTally, calibration: Calibration) -> Floats:
    return tally.by(calibration.bin, calibration.came_true - calibration.forecast, CALIBRATION_BINS)


def calibration_metrics(binary: bool) -> list[Metric[ClassTally]]:
    """Means over samples: -ln p(truth); Σ (p - outcome)²; and for ECE, outcome - p with the sign
    of its bin's gap, which gives Σ |gap of a bin| / n.
    """

    def metric(
        name: str, terms: Callable[[ClassTally, Calibration], Floats], top: float
    ) -> Metric[ClassTally]:
        return mean_of_samples(
            name,
            lambda t: terms(t, t.evidence.calibration) if t.evidence.calibration else None,
            why_no_probabilities,
            rough=name == "ece",
            direction="lower",
            bounds=(0, top),
        )

    return [
        metric("log_loss", lambda t, c: c.loss, np.inf),
        metric("brier", lambda t, c: c.squared_error, 1 if binary else 2),
        metric(
            "ece",
            lambda t, c: np.sign(_calibration_gaps(t, c))[c.bin] * (c.came_true - c.forecast),
            1,
        ),
    ]
