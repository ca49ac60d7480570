"""Results against the threshold: the table of thresholds, and the decision curve."""

import math
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any

import numpy as np

from evalpipe.metrics.arrays import Array
from evalpipe.metrics.operating_points import Target
from evalpipe.metrics.rates import values_at_threshold
from evalpipe.metrics.score_precision import in_precision_of
from evalpipe.model.results.diagnostics import DataTable
from evalpipe.tasks.classification.evidence import ClassEvidence
from evalpipe.tasks.rows.scores import to_score, to_threshold

_ROUND_STEPS = (0.01, 0.05, *(i / 10 for i in range(1, 10)), 0.95, 0.99)
_RECALLS = (1.0, 0.99, 0.95, *(i / 10 for i in range(9, 0, -1)))
_STEEP_FALL = 0.1  # of recall, from one row to the next

ThresholdRow = dict[str, Any]


def counts_at(evidence: ClassEvidence, cuts: Array) -> tuple[Array, Array]:
    """TP and FP, with each cut as the threshold."""
    scored = evidence.scored_set
    assert scored is not None
    cuts = np.array([in_precision_of(scored.scores, cut) for cut in cuts.tolist()])
    if evidence.weights is None:
        at_or_above = np.append(np.cumsum(scored.counts[::-1])[::-1], 0).astype(np.int64)
        fp = len(scored.sorted_negatives) - np.searchsorted(scored.sorted_negatives, cuts)
        return at_or_above[np.searchsorted(scored.levels, cuts)], fp
    order = np.argsort(scored.scores, kind="stable")
    first = np.searchsorted(scored.scores[order], cuts)
    tp, fp = (
        np.append(np.cumsum((evidence.weights * side)[order][::-1])[::-1], 0)[first]
        for side in (scored.is_positive, ~scored.is_positive)
    )
    return tp, fp


def threshold_table(evidence: ClassEvidence) -> list[ThresholdRow]:
    """Round thresholds, and more of them wherever recall falls steeply between two."""
    if evidence.score is None:
        return []
    steps = list(_ROUND_STEPS)
    if evidence.score_type == "raw":
        steps = np.quantile(evidence.score, steps, method="inverted_cdf").tolist()
    if evidence.threshold is not None:
        steps.append(evidence.threshold)
    rows = _rows(evidence, sorted(set(steps)))
    added = _rows(evidence, sorted(set(_along_the_curve(evidence, rows))))
    marked = [row | {"follows_curve": n >= len(rows)} for n, row in enumerate(rows + added)]
    return sorted(marked, key=lambda row: row["threshold"])


def _rows(evidence: ClassEvidence, thresholds: list[float]) -> list[ThresholdRow]:
    assert evidence.score_type is not None
    cuts = [to_score(threshold, evidence.score_type) for threshold in thresholds]
    (positives, *tps), (negatives, *fps) = (
        counts.tolist() for counts in counts_at(evidence, np.array([-np.inf, *cuts]))
    )
    return [
        {"threshold": threshold, **values_at_threshold(tp, fp, positives, negatives)}
        for threshold, tp, fp in zip(thresholds, tps, fps, strict=True)
    ]


def _along_the_curve(evidence: ClassEvidence, rows: list[ThresholdRow]) -> Iterator[float]:
    ranking, scores = evidence.plain.ranking, evidence.score
    if ranking is None or not ranking.total or scores is None or evidence.score_type is None:
        return
    shown = [row["recall"] or 0 for row in rows]
    falls = [(high, low) for high, low in pairwise([1, *shown, 0]) if high - low > _STEEP_FALL]
    for wanted in _RECALLS if falls else ():
        level, _ = ranking.best_level(Target("recall", wanted))
        assert level is not None
        recall = ranking.tp[level] / ranking.total
        is_shown = any(math.isclose(recall, other) for other in shown)
        if not is_shown and any(low < recall <= high for high, low in falls):
            score = ranking.levels[level]
            below = float(scores.max(initial=-np.inf, where=scores < score))
            if (threshold := to_threshold(score, below, evidence.score_type)) is not None:
                yield _shortest(threshold, below, evidence.score_type)


def _shortest(threshold: float, next_below: float, score_type: str) -> float:
    """The threshold with the fewest decimals that takes the same samples."""
    for digits in range(2, 16):
        short = round(threshold, digits)
        if short > threshold:
            short = round(short - 10.0**-digits, digits)
        if short <= threshold and to_score(short, score_type) > next_below:
            return short
    return threshold


def decision_curve(model: ClassEvidence, baselines: Mapping[str, ClassEvidence]) -> list[DataTable]:
    """Net benefit against the risk at which one would treat."""
    if model.score_type == "raw":
        return []
    risks = np.arange(1, 100) / 100  # 30 / 100 is 0.3 to the last digit, and 30 * 0.01 need not be
    odds, tally = risks / (1 - risks), model.plain

    def net_benefit(evidence: ClassEvidence) -> Array:
        if evidence.score_type is None:
            tp, fp = evidence.plain.tp[model.positive], evidence.plain.fp[model.positive]
        else:
            cuts = [to_score(risk, evidence.score_type) for risk in risks.tolist()]
            tp, fp = counts_at(evidence, np.array(cuts))
        found: Array = (tp - fp * odds) / tally.n
        return found

    prevalence = float(tally.support[model.positive]) / tally.n
    others = {name: other for name, other in baselines.items() if other.score_type != "raw"}
    lines = [net_benefit(evidence) for evidence in (model, *others.values())]
    lines += [prevalence - (1 - prevalence) * odds, np.zeros(len(risks))]
    top = prevalence or 1.0
    return [
        DataTable(
            "decision_curve",
            "decision_curve",
            ["risk_threshold", "this_model", *others, "treat_all", "treat_none"],
            np.column_stack([risks, *lines]).tolist(),
            chart="lines",
            tabulated=False,
            axis="net_benefit",
            axis_range=(-top / 4, top * 1.05),
        )
    ]
