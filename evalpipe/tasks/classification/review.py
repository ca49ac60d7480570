"""Findings about predictions that can be scored, but may not be what the user meant."""

import numpy as np

from evalpipe.metrics.arrays import Ints
from evalpipe.metrics.counts import review_classes
from evalpipe.model.findings import Findings
from evalpipe.model.roles import Role
from evalpipe.tasks.classification.evidence import ClassEvidence
from evalpipe.tasks.classification.load import Inputs
from evalpipe.tasks.classification.mismatches import review_labels, review_order
from evalpipe.tasks.rows.scores import to_score

_TOO_MANY_TO_BE_ALL_RIGHT = 30
_FAR_BELOW_CHANCE = 0.4  # the other reading is half as good again


def review_model(
    inputs: Inputs, role: Role, evidence: ClassEvidence, findings: Findings, threshold_set: bool
) -> None:
    model, rows = inputs.models[role]
    is_large = len(evidence) >= _TOO_MANY_TO_BE_ALL_RIGHT
    if evidence.score_type is None and is_large and evidence.correct.all():
        findings.add("same_as_truth", len(evidence))
    if model.stated and evidence.predicted is not None:
        column, labels, codes = model.stated
        stated = inputs.class_map.numbers(labels)[codes[rows]]
        is_left_out = np.isin(codes[rows], inputs.class_map.left_out(labels))
        differs = np.flatnonzero((stated != evidence.predicted) & ~is_left_out)
        code = "label_disagrees" if inputs.positive is None else "label_off_threshold"
        is_harmless = not len(differs) or _explains_itself(evidence, stated, differs, threshold_set)
        findings.add(
            code, len(differs), column=column, minor=is_harmless or model.may_be_confidence
        )
    tally, names = evidence.plain, np.array(evidence.classes, object)
    review_order(inputs, role, evidence, findings)
    if evidence.positive is None:
        review_labels(inputs, role, evidence, findings)
        review_classes(tally, findings)
        return
    other = names[1 - evidence.positive]
    if not tally.support.all():
        findings.add("one_class_truth", 1, label=names[tally.support.argmax()])
    elif tally.ranking is not None and tally.ranking.auc < 0.5:
        auc = tally.ranking.auc
        is_far_below = auc <= _FAR_BELOW_CHANCE
        findings.add(
            "auc_below_half",
            1,
            now=f"{auc:.3f}",
            then=f"{1 - auc:.3f}",
            other=other,
            minor=not is_far_below or model.may_be_confidence,
        )
    elif tally.ranking is None and (tally.tp / tally.support).mean() < _FAR_BELOW_CHANCE:
        findings.add("labels_look_swapped", 1, first=names[0], second=names[1])
    elif evidence.predicted is not None and not tally.called.all():
        findings.add("one_class_predicted", 1, label=names[tally.called.argmax()])


def _explains_itself(
    evidence: ClassEvidence, stated: Ints, differs: Ints, threshold_set: bool
) -> bool:
    """Whether labels and scores part only at ties, or by a threshold that was overruled."""
    assert evidence.predicted is not None
    if (stated[differs] < 0).any():
        return False
    if evidence.matrix is not None:
        matrix = evidence.matrix.take(differs)
        if (matrix.columns[stated[differs]] < 0).any():
            return False
        return bool((matrix.at(stated[differs]) == matrix.at(evidence.predicted[differs])).all())
    if evidence.score is None or evidence.threshold is None or evidence.score_type is None:
        return False
    if (evidence.score[differs] == to_score(evidence.threshold, evidence.score_type)).all():
        return True
    called = stated == evidence.positive
    lowest_called = evidence.score.min(initial=np.inf, where=called)
    return threshold_set and bool(
        lowest_called >= evidence.score.max(initial=-np.inf, where=~called)
    )
