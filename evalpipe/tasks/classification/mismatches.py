"""Signs that the truth and the predictions do not speak of the same classes or the same rows."""

from math import sqrt

import numpy as np

from evalpipe.data.pairing import same_file
from evalpipe.model.errors import examples
from evalpipe.model.findings import Findings
from evalpipe.model.roles import PREDICTIONS, Role
from evalpipe.tasks.classification.evidence import ClassEvidence
from evalpipe.tasks.classification.load import Inputs

_NO_LABEL = ("-1", "-100", "-999")
_FEWEST_ROWS, _FEWEST_OF_OTHER_CLASSES = 100, 10
_SAME_SHARES = 0.1  # total variation
_STANDARD_ERRORS = 3
_NEAR_CHANCE = 0.1


def review_labels(inputs: Inputs, role: Role, evidence: ClassEvidence, findings: Findings) -> None:
    """Without `classes`, any text becomes a class, whatever it stands for."""
    if inputs.class_map.declared is not None:
        return
    tally, names = evidence.plain, np.array(evidence.classes, object)
    in_truth, called = tally.support > 0, tally.called > 0
    if called.any() and not (in_truth & called).any():
        shown = {"truth": examples(names[in_truth]), "predictions": examples(names[called])}
        findings.add("no_label_shared", 1, **shown)
    elif role == PREDICTIONS and "0" in names and "1" in names:
        unlabelled = in_truth & ~called & np.isin(names, _NO_LABEL)
        rows = np.isin(evidence.truth, np.flatnonzero(unlabelled)).sum() if unlabelled.any() else 0
        findings.add("placeholder_label", rows, labels=examples(names[unlabelled]))


def review_order(inputs: Inputs, role: Role, evidence: ClassEvidence, findings: Findings) -> None:
    """A shuffled loader leaves each class as frequent as in the truth, but on the wrong rows."""
    truth, model = inputs.truth_rows, inputs.models[role][0].rows
    has_ids = truth.ids is not None and model.ids is not None
    # In memory, an untrained model is far likelier than two passes over a loader.
    is_stored = model.table.entry.address is not None
    if role != PREDICTIONS or has_ids or not is_stored or same_file(truth, model):
        return
    tally, size = evidence.plain, len(evidence)
    if evidence.predicted is None or size < _FEWEST_ROWS:
        return
    if tally.ranking is not None and abs(tally.ranking.auc - 0.5) > _NEAR_CHANCE:
        return
    true, called = (counts / tally.support.sum() for counts in (tally.support, tally.called))
    is_varied = size * (1 - max(called.max(), true.max())) >= _FEWEST_OF_OTHER_CLASSES
    if not is_varied or np.abs(true - called).sum() / 2 > _SAME_SHARES:
        return
    chance, now = float(true @ called), float(tally.tp.sum() / tally.support.sum())
    luck = _STANDARD_ERRORS * sqrt(chance * (1 - chance) / size)
    if abs(now - chance) <= min(luck, 2 * _NEAR_CHANCE * (1 - chance)):
        findings.add("rows_look_shuffled", 1, now=f"{now:.0%}", chance=f"{chance:.0%}")
