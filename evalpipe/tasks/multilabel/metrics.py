"""The multi-label metrics: of each label's counts, of whole samples, and of scores.

Every rate is one sum of counts over another. Its derivative by a sample's weight therefore has a
closed form, which gives a standard error that allows for labels that occur together.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from evalpipe.metrics.arrays import Array, Floats, Ints, mean_defined
from evalpipe.metrics.metric import Basis, Catalogue, Influence, Metric, Proportion, count
from evalpipe.metrics.operating_points import Target, with_class_targets
from evalpipe.metrics.rates import RATES, Counts, rate_metric
from evalpipe.tasks.multilabel.evidence import (
    FN,
    FP,
    OUTCOMES,
    TN,
    TP,
    LabelEvidence,
    LabelTally,
    cells_of,
)
from evalpipe.tasks.multilabel.operating_points import achieved_by_label
from evalpipe.tasks.rows.metrics import (
    AVERAGE_PRECISION,
    ROC_AUC,
    if_decided,
    mean_of_samples,
    ranked_family,
)


def multilabel_catalogue(
    evidence: LabelEvidence, targets: Sequence[Target] = ()
) -> Catalogue[LabelTally]:
    catalogue, why = _without_targets(evidence), (_why_no_average, _why_unranked)
    return with_class_targets(catalogue, list(targets), achieved_by_label, *why, _rarer_side)


def _without_targets(evidence: LabelEvidence) -> Catalogue[LabelTally]:
    has_unknown = evidence.known is not None
    of_auc = Basis(_rarer_side) if has_unknown else Basis(part="both")
    why = _why_unranked, _why_no_average
    ranked = [
        *ranked_family(ROC_AUC, *why, of_auc, holder=_rarer_side),
        *ranked_family(AVERAGE_PRECISION, *why, Basis()),
    ]
    metrics = [*_count_metrics(has_unknown), *ranked]
    counted = ["f1_macro", "f1_micro", "subset_accuracy"]
    if evidence.score_type is None:
        optional = {metric.name for metric in ranked}
        return Catalogue(metrics, [*counted, "hamming_loss"], "f1", optional)
    headline = ["roc_auc_macro", "roc_auc_micro", "average_precision_macro"]
    if evidence.predicted is not None:
        headline += counted
    return Catalogue(metrics, headline, "roc_auc")


def _rarer_side(tally: LabelTally) -> tuple[Ints, Ints]:
    """A label's AUC rests on its positives or on its negatives, whichever are fewer."""
    truth, negative = tally.evidence.truth, tally.evidence.negative
    is_common = tally.support > tally.by_class(negative)
    return cells_of(np.where(is_common[:, None], negative, truth))


def _why_unranked(tally: LabelTally, index: int) -> str:
    if tally.evidence.scores is None:
        return "no_scores"
    return "no_negatives" if tally.support[index] else "no_truth"


def _why_no_average(tally: LabelTally, index: int) -> str:
    if tally.evidence.scores is None:
        return "no_scores"
    return "no_negatives" if tally.support.any() else "no_positives"


def _count_metrics(has_unknown: bool) -> list[Metric[LabelTally]]:
    # Without unknown cells, a class's negatives are simply all the other samples.
    negatives = Basis(_negatives) if has_unknown else Basis(part="rest")
    bases = {"precision": Basis("predicted"), "specificity": negatives}
    return [
        _subset_accuracy(),
        _pooled("hamming_loss", "no_samples", Basis("samples")),
        mean_of_samples("f1_samples", _row_f1, if_decided("no_samples")),
        *(average for name in ("precision", "recall", "f1") for average in _averages(name)),
        *(
            _per_class(name, bases.get(name, Basis()))
            for name in ("precision", "recall", "f1", "specificity")
        ),
        *(_count(outcome, negatives if outcome in (FP, TN) else Basis()) for outcome in range(4)),
    ]


def _negatives(tally: LabelTally) -> tuple[Ints, Ints]:
    return cells_of(tally.evidence.negative)


def _by_sample(tally: LabelTally, slopes: Floats, label: int | None = None) -> Floats:
    """Sums, over all labels or one, the slope of each sample's outcome. Unknown cells have none."""
    total = np.zeros(len(tally.evidence))
    for outcome, cells in enumerate(tally.evidence.outcomes):
        for index in range(tally.size) if label is None else [label]:
            if slopes[outcome, index]:
                total += slopes[outcome, index] * cells[index]
    return total


def _per_class(name: str, basis: Basis) -> Metric[LabelTally]:
    rate = RATES[name]

    def why(tally: LabelTally, index: int) -> str:
        is_absent = name != "specificity" and not tally.occurs[index]
        return if_decided("class_absent" if is_absent else rate.undefined)(tally, index)

    def both(a: LabelTally, b: LabelTally) -> Floats:
        outcome = TP if name == "recall" else TN
        return a.by_class(a.evidence.outcomes[outcome] & b.evidence.outcomes[outcome])

    return rate_metric(
        name,
        lambda t: Counts.of_outcomes(t.counts),
        why,
        both if name in ("recall", "specificity") else None,
        per_class=True,
        influence=Influence(lambda t, index: _by_sample(t, rate.slopes(t.counts), index)),
        basis=basis,
    )


def _count(outcome: int, basis: Basis) -> Metric[LabelTally]:
    def influence(tally: LabelTally, index: int) -> Floats:
        cells = tally.evidence.outcomes[outcome][index]
        centred: Floats = cells - tally.counts[outcome, index] / tally.n
        return centred

    return count(
        OUTCOMES[outcome],
        lambda t: t.counts[outcome],
        "no_threshold",
        per_class=True,
        influence=Influence(influence),
        basis=basis,
    )


def _pooled(name: str, code: str, basis: Basis) -> Metric[LabelTally]:
    """The rate of the counts summed over all labels."""

    def influence(tally: LabelTally, _: int) -> Floats:
        slopes = RATES[name].slopes(tally.counts.sum(axis=1, keepdims=True))
        return _by_sample(tally, np.broadcast_to(slopes, tally.counts.shape))

    return rate_metric(
        name,
        lambda t: Counts.of_outcomes(t.counts.sum(axis=1)),
        if_decided(code),
        independent=False,
        influence=Influence(influence),
        basis=basis,
    )


def _averages(name: str) -> list[Metric[LabelTally]]:
    """Macro: the plain mean. Micro: of the pooled counts. Weighted: Σ support·value / Σ support."""
    rate = RATES[name]

    def values(tally: LabelTally) -> Floats:
        if tally.evidence.predicted is None:
            return tally.tp
        # Skipping a label that is never predicted would flatter the model.
        own = rate.of(Counts.of_outcomes(tally.counts))
        return np.where(tally.occurs, np.nan_to_num(own), np.nan)

    def of_macro(tally: LabelTally, _: int) -> Floats:
        return _by_sample(tally, rate.slopes(tally.counts) / tally.occurs.sum())

    def of_weighted(tally: LabelTally, _: int) -> Floats:
        own, slopes = values(tally), rate.slopes(tally.counts) * tally.support
        slopes[[TP, FN]] += np.nan_to_num(own - mean_defined(own, tally.support))
        return _by_sample(tally, slopes / tally.support.sum())

    is_precision = name == "precision"
    holder: Any = "predicted" if is_precision else "truth"
    code = "no_predicted_positives" if is_precision else "no_positives"
    return [
        Metric(
            f"{name}_macro",
            lambda t: mean_defined(values(t)),
            if_decided("no_positives"),
            influence=Influence(of_macro),
            companion=name,
            basis=Basis(holder),
        ),
        replace(
            _pooled(name, code, Basis(holder, pooled=True)), name=f"{name}_micro", companion=name
        ),
        Metric(
            f"{name}_weighted",
            lambda t: mean_defined(values(t), t.support),
            if_decided("no_positives"),
            influence=Influence(of_weighted),
            companion=name,
            basis=Basis(holder, pooled=True),
        ),
    ]


def _subset_accuracy() -> Metric[LabelTally]:
    """Samples with no FP and no FN / all samples."""

    def terms(tally: LabelTally) -> Array | None:
        return None if tally.evidence.predicted is None else tally.evidence.wholly_right

    def parts(tally: LabelTally) -> tuple[float, float]:
        right = terms(tally)
        return np.nan if right is None else tally.total(right), tally.n

    def both(a: LabelTally, b: LabelTally) -> float:
        return a.total(a.evidence.wholly_right & b.evidence.wholly_right)

    mean = mean_of_samples("subset_accuracy", terms, if_decided("no_samples"))
    return replace(mean, proportion=Proportion(parts, both=both))


def _row_f1(tally: LabelTally) -> Floats | None:
    """2·TP / (2·TP + FP + FN) of each sample, which is 0 for a row without any."""
    if tally.evidence.predicted is None:
        return None
    tp, fp, fn = tally.evidence.row_counts
    values: Floats = np.nan_to_num(RATES["f1"].of(Counts(tp, fp, tp + fn)))
    return values
