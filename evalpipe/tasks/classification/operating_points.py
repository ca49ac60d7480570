"""Thresholds that are chosen for a target, and what they achieve."""

from dataclasses import replace

import numpy as np

from evalpipe.metrics.metric import Basis, Metric
from evalpipe.metrics.operating_points import Target
from evalpipe.model.results import OperatingPoint
from evalpipe.stats.measure import measure
from evalpipe.tasks.classification.count_metrics import binary_counts
from evalpipe.tasks.classification.evidence import ClassEvidence, ClassTally
from evalpipe.tasks.classification.score_metrics import why_unranked
from evalpipe.tasks.rows.scores import to_threshold


def achieved_at(target: Target, positive: int) -> Metric[ClassTally]:
    """The highest value of the maximised rate at any threshold that meets the target."""

    def compute(tally: ClassTally) -> float:
        ranking = tally.ranking
        if ranking is None or not ranking.total or not ranking.negatives:
            return np.nan
        return ranking.best_level(target)[1]

    # Where a recall sets the threshold, the positives move the specificity as the negatives do.
    basis = Basis() if target.rate == "recall" else Basis(of_class=positive)
    return Metric(target.name, compute, why_unranked, basis=basis)


def operating_point(evidence: ClassEvidence, target: Target) -> OperatingPoint:
    point = OperatingPoint(target.rate, target.limit, target.name, None, True, {})
    ranking = evidence.plain.ranking
    level = ranking.best_level(target)[0] if ranking else None
    if ranking is None or level is None or evidence.score is None or not evidence.score_type:
        return point
    assert evidence.positive is not None
    is_positive = evidence.score >= ranking.levels[level]
    there = replace(evidence, predicted=(is_positive == bool(evidence.positive)).astype(np.int64))
    below = float(evidence.score.max(initial=-np.inf, where=~is_positive))
    point.threshold = to_threshold(ranking.levels[level], below, evidence.score_type)
    counts = {m.name: m for m in binary_counts(evidence.positive) if not m.per_class}
    names = ["recall", "specificity", "fpr", "precision", "tp", "fp"]
    if target.rate in ("recall", "f1"):
        names.append("f1")
    point.metrics = measure(there, [counts[name] for name in names]).metrics
    return point
