"""Signs that the truth and the predictions do not speak of the same classes or the same rows."""

import numpy as np

from evalpipe.data.checks.random_pairing import WEAK_SKILL, check_pairing, skill_of_labels
from evalpipe.data.pairing import same_file
from evalpipe.metrics.arrays import Ints, evenly
from evalpipe.model.errors import examples
from evalpipe.model.findings import Findings
from evalpipe.model.roles import PREDICTIONS, Role
from evalpipe.tasks.classification.evidence import ClassEvidence
from evalpipe.tasks.classification.load import Inputs

_NO_LABEL = ("-1", "-100", "-999")
_ROWS_TRIED = 20_000


def review_labels(inputs: Inputs, role: Role, evidence: ClassEvidence, findings: Findings) -> None:
    """Without `classes`, any text becomes a class, whatever it stands for."""
    if inputs.class_map.declared is not None:
        return
    tally, names = evidence.plain, np.array(evidence.classes, object)
    in_truth, predicted = tally.support > 0, tally.predicted > 0
    if predicted.any() and not (in_truth & predicted).any():
        shown = {"truth": examples(names[in_truth]), "predictions": examples(names[predicted])}
        findings.add("no_label_shared", 1, **shown)
    elif role == PREDICTIONS and "0" in names and "1" in names:
        unlabelled = in_truth & ~predicted & np.isin(names, _NO_LABEL)
        rows = np.isin(evidence.truth, np.flatnonzero(unlabelled)).sum() if unlabelled.any() else 0
        findings.add("placeholder_label", rows, labels=examples(names[unlabelled]))


def review_order(inputs: Inputs, role: Role, evidence: ClassEvidence, findings: Findings) -> None:
    """A shuffled loader leaves each class as frequent as in the truth, but on the wrong rows."""
    truth, model = inputs.truth_rows, inputs.models[role][0].rows
    has_ids = truth.ids is not None and model.ids is not None
    # In memory, an untrained model is far likelier than two passes over a loader.
    by_position = not (has_ids or model.table.entry.address is None or same_file(truth, model))
    rows, predicted = evenly(len(evidence), _ROWS_TRIED), evidence.predicted
    if predicted is None:
        return
    true, predicted = evidence.truth[rows], predicted[rows]

    def skill() -> float:
        size, calibration = len(evidence.classes) + 1, evidence.take(rows).calibration
        confidence = 0.0
        if calibration is not None:
            top = calibration.forecast
            confidence = (top if evidence.positive is None else np.maximum(top, 1 - top)).mean()
        held, given = (np.bincount(side, minlength=size) for side in (true, predicted))
        return skill_of_labels(held, given, confidence, WEAK_SKILL if by_position else 0)

    def agreement(order: Ints) -> float:
        return float(np.mean(true == predicted[order]))

    check_pairing(findings, len(rows), agreement, skill, by_position=by_position)
