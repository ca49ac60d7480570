"""The multi-label catalogue, and its metrics that need scores."""

from collections.abc import Sequence

import numpy as np

from evalpipe.metrics.arrays import Ints
from evalpipe.metrics.metric import Basis, Catalogue
from evalpipe.metrics.operating_points import Target, with_class_targets
from evalpipe.tasks.multilabel.count_metrics import count_metrics
from evalpipe.tasks.multilabel.evidence import LabelEvidence, LabelTally, cells_of
from evalpipe.tasks.multilabel.operating_points import achieved_by_label
from evalpipe.tasks.rows.metrics import AVERAGE_PRECISION, ROC_AUC, ranked_family


def multilabel_catalogue(
    evidence: LabelEvidence, targets: Sequence[Target] = ()
) -> Catalogue[LabelTally]:
    why = _why_no_average, _why_unranked
    return with_class_targets(_without_targets(evidence), list(targets), achieved_by_label, *why)


def _without_targets(evidence: LabelEvidence) -> Catalogue[LabelTally]:
    has_unknown = evidence.known is not None
    of_auc = Basis(_rarer_side) if has_unknown else Basis(part="both")
    why = _why_unranked, _why_no_average
    ranked = [
        *ranked_family(ROC_AUC, *why, of_auc, holder=_rarer_side),
        *ranked_family(AVERAGE_PRECISION, *why, Basis()),
    ]
    metrics = [*count_metrics(has_unknown), *ranked]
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
