"""Curves, the most confident mistakes, and the task's own tables."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import polars as pl

from evalpipe.metrics.arrays import totals
from evalpipe.model.results.diagnostics import CurveSet, DataTable, Diagnostic
from evalpipe.tasks.multilabel.evidence import LabelEvidence, cells_of
from evalpipe.tasks.rows.diagnostics import MOST_MISTAKES, class_curves, curves_of
from evalpipe.tasks.rows.scores import to_probability

NO_LABEL = "-"
_MOST_LABELS_APART = 8


def figures(
    evidence: LabelEvidence, baselines: Mapping[str, LabelEvidence]
) -> Iterator[Diagnostic]:
    yield CurveSet(curves_of(evidence.plain.pooled_ranking))
    for name, other in baselines.items():
        yield CurveSet(curves_of(other.plain.pooled_ranking), baseline=name)
    yield from class_curves(evidence.plain)
    yield DataTable.of("mistakes", _mistakes(evidence))
    yield from _by_number_of_labels(evidence)


def _mistakes(evidence: LabelEvidence) -> list[dict[str, Any]]:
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
        mistakes.append({"id": name, "truth": truth, "predicted": predicted, "score": score})
    return mistakes


def _by_number_of_labels(evidence: LabelEvidence) -> list[DataTable]:
    """Shows how much of subset accuracy comes from samples that have no label."""
    if evidence.predicted is None:
        return []
    number = np.minimum(evidence.truth.sum(axis=0), _MOST_LABELS_APART)
    weights = np.ones(len(evidence)) if evidence.weights is None else evidence.weights
    whole, predicted, right = (
        totals(number, weights * values, 0)
        for values in (1, evidence.predicted.sum(axis=0), evidence.wholly_right)
    )
    rows: list[list[str | int | float | None]] = [
        [
            f"{at}+" if at == _MOST_LABELS_APART else str(at),
            size,
            float(predicted[at] / whole[at]),
            float(right[at] / whole[at]),
        ]
        for at, size in enumerate(np.bincount(number).tolist())
        if size
    ]
    columns = ["true_labels", "labelled_samples", "labels_predicted", "subset_accuracy"]
    return [DataTable("by_number_of_labels", "label_counts", columns, rows, section="failures")]
