"""The decision for a whole image: whether it has any object, as in OK/NG inspection.

A task reduces each image to a label, a score and a decision. The metrics are then those of a
binary classifier.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from evalpipe.metrics.arrays import Array, Bools, Floats, Ints, evenly
from evalpipe.metrics.evidence import Evidence, Tally
from evalpipe.metrics.metric import (
    Basis,
    Catalogue,
    Influence,
    Jackknife,
    Metric,
    Proportion,
    proportion_metric,
)
from evalpipe.metrics.ranking import ScoredSet
from evalpipe.metrics.rates import RATES, Counts
from evalpipe.model.results.diagnostics import DataTable

_MOST_CURVE_POINTS = 200
_TP, _FP, _FN, _TN, _LEFT_OUT = range(5)
# The outcomes in each numerator and denominator, and the reason to give if the latter is 0.
_PROPORTIONS = {
    "image_recall": ((_TP,), (_TP, _FN), "no_positive_images"),
    "image_fnr": ((_FN,), (_TP, _FN), "no_positive_images"),
    "image_specificity": ((_TN,), (_TN, _FP), "no_negative_images"),
    "image_fpr": ((_FP,), (_TN, _FP), "no_negative_images"),
    "image_precision": ((_TP,), (_TP, _FP), "no_predicted_positives"),
    "image_accuracy": ((_TP, _TN), (_TP, _FP, _FN, _TN), "no_samples"),
}
IMAGE_METRICS = (*_PROPORTIONS, "image_f1", "image_roc_auc")


@dataclass(eq=False)
class ImageDecisions:
    """One entry per image. An image that is neither positive nor negative is left out."""

    is_positive: Bools
    is_negative: Bools
    score: Array
    is_flagged: Bools | None  # None if the model has no threshold

    @cached_property
    def outcome(self) -> Ints:
        if (flagged := self.is_flagged) is None:
            return np.full(len(self.score), _LEFT_OUT)
        positive, negative = self.is_positive, self.is_negative
        kinds = [positive & flagged, negative & flagged, positive, negative]
        return np.select(kinds, [_TP, _FP, _FN, _TN], _LEFT_OUT)

    @cached_property
    def counted(self) -> Ints:
        return np.flatnonzero(self.is_positive | self.is_negative)

    @cached_property
    def scores(self) -> ScoredSet:
        return ScoredSet(self.score[self.counted], self.is_positive[self.counted])

    def totals(self, weights: Array | None) -> Floats:
        """TP, FP, FN and TN."""
        return np.bincount(self.outcome, weights, _LEFT_OUT + 1)[:_LEFT_OUT].astype(np.float64)


Decide = Callable[[Any], ImageDecisions]  # from a task's evidence


def with_image_metrics(catalogue: Catalogue, decide: Decide) -> Catalogue:
    """Adds the metrics of whole images, which are computed only when they are named."""
    known = WeakKeyDictionary[Evidence, ImageDecisions]()

    def decisions(tally: Tally) -> ImageDecisions:
        if tally.evidence not in known:
            known[tally.evidence] = decide(tally.evidence)
        return known[tally.evidence]

    added = [*(_proportion(name, decisions) for name in _PROPORTIONS), _f1(decisions)]
    metrics = [*catalogue.metrics, *added, _roc_auc(decisions)]
    return replace(catalogue, metrics=metrics, optional={*catalogue.optional, *IMAGE_METRICS})


def _images(which: Callable[[Tally], Bools]) -> Basis:
    def holder(tally: Tally) -> tuple[Ints, Ints]:
        samples = np.flatnonzero(which(tally))
        return samples, np.zeros(len(samples), np.int64)

    return Basis(holder, pooled=True)


def _why(code: str, decisions: Decide) -> Callable[[Tally, int], str]:
    return lambda t, _: "no_score_threshold" if decisions(t).is_flagged is None else code


def _proportion(name: str, decisions: Decide) -> Metric:
    above, below, undefined = _PROPORTIONS[name]

    def parts(tally: Tally) -> tuple[float, float]:
        counts = decisions(tally).totals(tally.weights)
        return counts[list(above)].sum(), counts[list(below)].sum()

    def both(ours: Tally, theirs: Tally) -> int:
        first, second = (np.isin(decisions(tally).outcome, above) for tally in (ours, theirs))
        return int(np.count_nonzero(first & second))

    return proportion_metric(
        name,
        # Two models flag different images, so their precisions have no common denominator.
        Proportion(parts, both=None if name == "image_precision" else both),
        _why(undefined, decisions),
        direction="lower" if above[0] in (_FP, _FN) else "higher",
        basis=_images(lambda tally: np.isin(decisions(tally).outcome, below)),
        jackknife=Jackknife(),
    )


def _f1(decisions: Decide) -> Metric:
    return Metric(
        "image_f1",
        lambda t: RATES["f1"].of(Counts.of_outcomes(decisions(t).totals(t.weights))),
        _why("no_positive_images", decisions),
        basis=_images(lambda tally: decisions(tally).is_positive),
        jackknife=Jackknife(),
    )


def _roc_auc(decisions: Decide) -> Metric:
    def auc(tally: Tally) -> float:
        images = decisions(tally)
        weights = None if tally.weights is None else tally.weights[images.counted]
        return images.scores.ranking(weights).auc

    def influence(tally: Tally, _: int) -> Floats:
        images, values = decisions(tally), np.zeros(len(tally.evidence))
        values[images.counted] = images.scores.spread(images.scores.ranking(None).auc_influence())
        return values

    def rarer_side(tally: Tally) -> Bools:
        return min(decisions(tally).is_positive, decisions(tally).is_negative, key=np.sum)

    return Metric(
        "image_roc_auc",
        auc,
        lambda t, _: f"no_{'negative' if decisions(t).is_positive.any() else 'positive'}_images",
        influence=Influence(influence, "delong"),
        basis=_images(rarer_side),
    )


def asks_for_images(metrics: Collection[str]) -> bool:
    return not set(IMAGE_METRICS).isdisjoint(metrics)


def image_figures(images: ImageDecisions, of: str, **details: str) -> list[DataTable]:
    """The confusion matrix and the ROC curve. `of` (objects or pixels) selects their captions."""
    figures, topic = [], "whole_images"
    if images.is_flagged is not None:
        tp, fp, fn, tn = map(int, images.totals(None))
        rows = [
            {"true_decision": "NG (+)", "predicted_ng": tp, "predicted_ok": fn},
            {"true_decision": "OK (−)", "predicted_ng": fp, "predicted_ok": tn},
        ]
        figures.append(DataTable.of(f"image_confusion_{of}", rows, topic=topic, details=details))
    ranking = images.scores.ranking(None)
    if ranking.total and ranking.negatives:
        # Each level has two corners: before and after the images that have exactly its score.
        fp_at = np.column_stack([ranking.fp - ranking.tied, ranking.fp])[::-1].ravel()
        tp_at = np.column_stack([ranking.tp - ranking.positives, ranking.tp])[::-1].ravel()
        kept = evenly(len(fp_at), _MOST_CURVE_POINTS)
        x = [0.0, *(fp_at[kept] / ranking.negatives).tolist(), 1.0]
        y = [0.0, *(tp_at[kept] / ranking.total).tolist(), 1.0]
        points = ({"image_fpr": a, "image_recall": b} for a, b in zip(x, y, strict=True))
        shown = {"chart": "lines", "tabulated": False, "axis_range": (0.0, 1.0)}
        figures.append(DataTable.of(f"image_roc_{of}", points, topic=topic, **shown))
    return figures
