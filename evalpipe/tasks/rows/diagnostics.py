"""Curves, thinned to what a chart can show."""

import numpy as np

from evalpipe.metrics.arrays import Array, evenly
from evalpipe.metrics.ranking import Ranking
from evalpipe.model.results.diagnostics import Curve, CurveSet
from evalpipe.tasks.rows.evidence import RowTally

MOST_POINTS = 512
MOST_CLASS_CURVES = 200
MOST_MISTAKES = 20


def class_curves(tally: RowTally) -> list[CurveSet]:
    """Of the classes with the lowest AUC."""
    rankings = dict(zip(tally.evidence.classes, tally.class_rankings or (), strict=False))
    areas = {name: ranking.auc for name, ranking in rankings.items() if not np.isnan(ranking.auc)}
    weakest = set(sorted(areas, key=areas.__getitem__)[:MOST_CLASS_CURVES])
    return [CurveSet(curves_of(rankings[name], 50), name) for name in areas if name in weakest]


def curves_of(ranking: Ranking | None, most_levels: int = MOST_POINTS // 2) -> dict[str, Curve]:
    """Two points a level: just above it, and on it."""
    if ranking is None or np.isnan(ranking.auc):
        return {}
    kept = evenly(len(ranking.levels), most_levels)[::-1]
    tp, fp = ranking.tp[kept], ranking.fp[kept]
    tp = np.column_stack([tp - ranking.positives[kept], tp]).ravel()
    fp = np.column_stack([fp - ranking.tied[kept], fp]).ravel()
    return curves_through(np.r_[0, tp, ranking.total], np.r_[0, fp, ranking.negatives])


def curves_through(tp: Array, fp: Array) -> dict[str, Curve]:
    moves = np.append(True, np.diff(tp + fp) > 0)
    tp, fp = tp[moves], fp[moves]
    recall = tp / tp[-1]
    return {
        "roc": Curve((fp / fp[-1]).tolist(), recall.tolist()),
        "pr": Curve(recall[1:].tolist(), (tp[1:] / (tp + fp)[1:]).tolist()),
    }
