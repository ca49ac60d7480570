"""Curves, thinned to what a chart can show, and pictures of mistakes."""

from typing import Any

import numpy as np

from evalpipe.data.job import Job
from evalpipe.data.photos import encoded, find_photos, fitted, resized
from evalpipe.metrics.arrays import Array, evenly
from evalpipe.model.results.diagnostics import Curve, Diagnostics
from evalpipe.tasks.rows.evidence import RowTally
from evalpipe.tasks.rows.ranking import Ranking
from evalpipe.tasks.spec import Pictures

MOST_POINTS = 512
MOST_CLASS_CURVES = 200
MOST_MISTAKES = 20
MOST_PICTURES = 12


def class_curves(tally: RowTally) -> dict[str, dict[str, Curve]]:
    """Of the classes with the lowest AUC."""
    rankings = dict(zip(tally.evidence.classes, tally.class_rankings or (), strict=False))
    areas = {name: ranking.auc for name, ranking in rankings.items() if not np.isnan(ranking.auc)}
    weakest = set(sorted(areas, key=areas.__getitem__)[:MOST_CLASS_CURVES])
    return {name: curves_of(rankings[name], 50) for name in areas if name in weakest}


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


def pictures_of_mistakes(job: Job[Any], diagnostics: Diagnostics) -> Pictures:
    if job.config.aggregate:  # a patient has no one photograph
        return {}
    photos = find_photos(job, [m.id for m in diagnostics.mistakes[:MOST_PICTURES]])
    return {n: {"photo": encoded(resized(p, fitted(p.size, 240)))} for n, p in photos.items()}
