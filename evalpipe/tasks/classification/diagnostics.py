"""Curves, calibration bins and the most confident mistakes."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import polars as pl

from evalpipe.metrics.arrays import totals
from evalpipe.metrics.confusions import confusion_matrix
from evalpipe.model.results.diagnostics import Curve, CurveSet, DataTable, Diagnostic
from evalpipe.tasks.classification.calibration import CALIBRATION_BINS
from evalpipe.tasks.classification.evidence import ClassEvidence
from evalpipe.tasks.classification.thresholds import counts_at, threshold_table
from evalpipe.tasks.rows.diagnostics import (
    MOST_MISTAKES,
    MOST_POINTS,
    class_curves,
    curves_of,
    curves_through,
)
from evalpipe.tasks.rows.scores import to_probability


def figures(
    evidence: ClassEvidence, baselines: Mapping[str, ClassEvidence]
) -> Iterator[Diagnostic]:
    if evidence.predicted is not None:
        yield confusion_matrix(evidence.classes, evidence.truth, evidence.predicted)
        yield DataTable.of("mistakes", _mistakes(evidence))
    yield CurveSet(_curves(evidence))
    yield from (CurveSet(_curves(other), baseline=name) for name, other in baselines.items())
    yield from class_curves(evidence.plain)
    yield DataTable.of("reliability", _reliability(evidence))
    yield DataTable.of("thresholds", threshold_table(evidence))


def _curves(evidence: ClassEvidence) -> dict[str, Curve]:
    """A binary task with few distinct scores gets a point for each."""
    ranking, scored = evidence.plain.ranking or evidence.plain.pooled_ranking, evidence.scored_set
    if ranking is None or scored is None or np.isnan(ranking.auc):
        return curves_of(ranking)
    at_least = len(scored.levels) + len(set(scored.sorted_negatives[:1024]))
    if at_least > MOST_POINTS or len(cuts := np.unique(scored.scores)[::-1]) > MOST_POINTS:
        return curves_of(ranking)
    tp, fp = counts_at(evidence, cuts)
    return curves_through(np.append(0, tp), np.append(0, fp))


def _reliability(evidence: ClassEvidence) -> list[dict[str, float]]:
    calibration = evidence.calibration
    if calibration is None:
        return []
    sizes = totals(calibration.bin, None, CALIBRATION_BINS).tolist()
    weights, forecast, came_true = (
        evidence.plain.by(calibration.bin, values, CALIBRATION_BINS).tolist()
        for values in (np.ones(len(evidence)), calibration.forecast, calibration.came_true)
    )
    return [
        {"confidence": said / weight, "observed": seen / weight, "samples": int(size)}
        for size, weight, said, seen in zip(sizes, weights, forecast, came_true, strict=True)
        if size
    ]


def _mistakes(evidence: ClassEvidence) -> list[dict[str, Any]]:
    wrong = evidence.take(np.flatnonzero(~evidence.correct))
    if wrong.predicted is None or not len(wrong):
        return []
    if wrong.score is not None and wrong.score_type:
        shown = to_probability(wrong.score, wrong.score_type)
        sureness = np.abs(shown - (evidence.threshold or 0))
    elif wrong.matrix is not None:
        shown = sureness = wrong.matrix.at(wrong.predicted).astype(np.float64)
    else:
        return []
    frame = pl.DataFrame([wrong.ids.cast(pl.String).alias("id")]).with_columns(
        truth=wrong.truth, predicted=wrong.predicted, shown=shown, sureness=sureness
    )
    worst = frame.sort("sureness", "id", descending=[True, False]).head(MOST_MISTAKES)
    names = wrong.classes
    return [
        {"id": name, "truth": names[truth], "predicted": names[predicted], "score": score}
        for name, truth, predicted, score, _ in worst.iter_rows()
    ]
