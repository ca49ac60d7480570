"""Thresholds that are chosen for a target, and what they achieve."""

from dataclasses import replace

import numpy as np

from evalpipe.metrics.arrays import Floats
from evalpipe.metrics.counts import f1_of
from evalpipe.metrics.metric import Basis, Metric
from evalpipe.model.results import OperatingPoint
from evalpipe.stats.measure import measure
from evalpipe.tasks.classification.count_metrics import binary_counts
from evalpipe.tasks.classification.evidence import ClassEvidence, ClassTally
from evalpipe.tasks.classification.score_metrics import why_unranked
from evalpipe.tasks.rows.ranking import Ranking
from evalpipe.tasks.rows.scores import to_threshold

_ROUNDING = 1e-12


def operating_name(target: str, limit: float | None) -> str:
    if limit is None:
        return f"best_{target}"
    achieved = "specificity" if target == "recall" else "recall"
    return f"{achieved}_at_{target}_{np.format_float_positional(limit, 12, trim='-')}"


def operating_level(ranking: Ranking, target: str, limit: float | None) -> int | None:
    """The highest level with the recall or the best F1; for other limits, the lowest."""
    rate = ranking.fp / (ranking.negatives or 1)
    if not ranking.total:
        return None
    if limit is None:
        met = _f1(ranking) >= np.nanmax(_f1(ranking)) - _ROUNDING
    elif target == "recall":
        met = ranking.tp / ranking.total >= limit - _ROUNDING
    elif target == "specificity":
        met = 1 - rate >= limit - _ROUNDING
    elif target == "fpr":
        met = rate <= limit + _ROUNDING
    else:
        met = ranking.precision >= limit - _ROUNDING
    levels = np.flatnonzero(met & (ranking.positives > 0))
    if not len(levels):
        return None
    return int(levels[-1] if target in ("recall", "f1") else levels[0])


def _f1(ranking: Ranking) -> Floats:
    by_level: Floats = f1_of(ranking.tp, ranking.total, ranking.tp + ranking.fp)
    return by_level


def achieved_at(target: str, limit: float | None, positive: int) -> Metric[ClassTally]:
    """The highest F1; or specificity, at a recall; or else recall, where the target is met."""

    def compute(tally: ClassTally) -> float:
        ranking = tally.ranking
        if ranking is None or not ranking.total or not ranking.negatives:
            return np.nan
        level = operating_level(ranking, target, limit)
        if level is None:
            return 0.0
        if limit is None:
            return float(_f1(ranking)[level])
        if target == "recall":
            return float(ranking.below[level] / ranking.negatives)
        return float(ranking.tp[level] / ranking.total)

    # Where a recall sets the threshold, the positives move the specificity as the negatives do.
    basis = Basis() if target == "recall" else Basis(of_class=positive)
    return Metric(operating_name(target, limit), compute, why_unranked, basis=basis)


def operating_point(evidence: ClassEvidence, target: str, limit: float | None) -> OperatingPoint:
    point = OperatingPoint(target, limit, operating_name(target, limit), None, True, {})
    ranking = evidence.plain.ranking
    level = operating_level(ranking, target, limit) if ranking else None
    if ranking is None or level is None or evidence.score is None or not evidence.score_type:
        return point
    assert evidence.positive is not None
    called = evidence.score >= ranking.levels[level]
    there = replace(evidence, predicted=(called == bool(evidence.positive)).astype(np.int64))
    below = float(evidence.score.max(initial=-np.inf, where=~called))
    point.threshold = to_threshold(ranking.levels[level], below, evidence.score_type)
    counts = {m.name: m for m in binary_counts(evidence.positive) if not m.per_class}
    names = ["recall", "specificity", "fpr", "precision", "tp", "fp"]
    if target in ("recall", "f1"):
        names.append("f1")
    point.metrics = measure(there, [counts[name] for name in names]).metrics
    return point
