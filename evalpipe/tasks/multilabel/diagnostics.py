"""Curves, the most confident mistakes, and the task's own tables."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from evalpipe.metrics.arrays import totals
from evalpipe.model.results.diagnostics import Diagnostics, Exhibit, Mistake
from evalpipe.tasks.multilabel.evidence import LabelEvidence, cells_of
from evalpipe.tasks.rows.diagnostics import MOST_MISTAKES, class_curves, curves_of
from evalpipe.tasks.rows.scores import to_probability

NO_LABEL = "-"
_MOST_LABELS_APART = 8


def diagnose(evidence: LabelEvidence, baselines: Mapping[str, LabelEvidence]) -> Diagnostics:
    of_baselines = {n: curves_of(other.plain.pooled_ranking) for n, other in baselines.items()}
    return Diagnostics(
        curves=curves_of(evidence.plain.pooled_ranking),
        class_curves=class_curves(evidence.plain),
        baseline_curves={name: curves for name, curves in of_baselines.items() if curves},
        mistakes=_mistakes(evidence),
        exhibits=_by_number_of_labels(evidence),
    )


def _mistakes(evidence: LabelEvidence) -> list[Mistake]:
    """The wrong cells that lie farthest from their thresholds, one a sample."""
    scores, thresholds = evidence.scores, evidence.thresholds
    if scores is None or thresholds is None or evidence.score_type is None:
        return []
    sample, label = cells_of(evidence.truth != evidence.predicted)
    shown = to_probability(scores[label, sample].astype(np.float64), evidence.score_type)
    cells = {
        "id": evidence.ids.gather(sample).cast(pl.String),
        "label": label,
        "is_miss": evidence.truth[label, sample],
        "shown": shown,
        "sureness": np.abs(shown - thresholds[label]),
    }
    ranked = pl.DataFrame(cells).sort("sureness", "id", "label", descending=[True, False, False])
    worst = ranked.filter(pl.col("id").is_first_distinct()).head(MOST_MISTAKES)
    mistakes = []
    for name, number, is_miss, score, _ in worst.iter_rows():
        text = evidence.classes[number]
        truth, predicted = (text, NO_LABEL) if is_miss else (NO_LABEL, text)
        mistakes.append(Mistake(name, truth, predicted, score))
    return mistakes


def _by_number_of_labels(evidence: LabelEvidence) -> list[Exhibit]:
    """Shows how much of subset accuracy comes from samples that have no label."""
    if evidence.predicted is None:
        return []
    number = np.minimum(evidence.truth.sum(axis=0), _MOST_LABELS_APART)
    weights = np.ones(len(evidence)) if evidence.weights is None else evidence.weights
    whole, called, right = (
        totals(number, weights * values, 0)
        for values in (1, evidence.predicted.sum(axis=0), evidence.wholly_right)
    )
    rows: list[list[str | int | float | None]] = [
        [
            f"{at}+" if at == _MOST_LABELS_APART else str(at),
            size,
            float(called[at] / whole[at]),
            float(right[at] / whole[at]),
        ]
        for at, size in enumerate(np.bincount(number).tolist())
        if size
    ]
    columns = ["true_labels", "labelled_samples", "labels_predicted", "subset_accuracy"]
    return [Exhibit("by_number_of_labels", "label_counts", columns, rows, section="failures")]
