"""A score threshold for each class, chosen for a precision, a recall or the best F1."""

import numpy as np

from evalpipe.metrics.arrays import Floats, Ints, run_starts
from evalpipe.metrics.metric import Catalogue
from evalpipe.metrics.operating_points import Target, best_thresholds, with_class_targets
from evalpipe.metrics.rates import Counts, values_at_threshold
from evalpipe.model.errors import examples
from evalpipe.model.findings import Findings
from evalpipe.model.results import OperatingPoint
from evalpipe.model.results.parts import ClassPoint
from evalpipe.tasks.detection.evidence import DetectionEvidence, DetectionTally


def _best(tally: DetectionTally, target: Target) -> tuple[Ints, Floats]:
    """For each class that has a true positive: its best level, and the value there.

    The levels are in order of falling score, so the lowest of equally good thresholds wins.
    """
    levels = tally.evidence.levels
    tp, detections = levels.counts(tally.weights)
    curve = Counts(tp, detections - tp, tally.support[levels.label])
    return best_thresholds(curve, target, run_starts(levels.label))


def achieved_by_class(tally: DetectionTally, target: Target) -> Floats:
    """The highest value at any threshold that meets the target, or 0 if none does."""
    label, values = tally.evidence.levels.label, np.zeros(tally.size)
    values[label[run_starts(label)]] = _best(tally, target)[1]
    return np.where(tally.support > 0, values, np.nan)


def with_operating_points(
    catalogue: Catalogue[DetectionTally], targets: list[Target]
) -> Catalogue[DetectionTally]:
    return with_class_targets(catalogue, targets, achieved_by_class, "no_objects", "no_truth")


def operating_point(evidence: DetectionEvidence, target: Target) -> OperatingPoint:
    levels, classes = evidence.levels, {}
    found, detections = levels.counts(evidence.plain.weights)
    for level in _chosen(evidence, target):
        label, tp = levels.label[level], int(found[level])
        values = values_at_threshold(tp, int(detections[level]) - tp, int(evidence.support[label]))
        classes[evidence.classes[label]] = ClassPoint(float(levels.score[level]), values)
    return OperatingPoint(target.rate, target.limit, target.name, None, True, {}, classes)


def warn_of_unmet_target(evidence: DetectionEvidence, target: Target, findings: Findings) -> None:
    unmet = evidence.support > 0
    unmet[evidence.levels.label[_chosen(evidence, target)]] = False
    names = [evidence.classes[i] for i in np.flatnonzero(unmet)]
    findings.add(
        "classes_without_threshold", len(names), point=target.name, classes=examples(names)
    )


def _chosen(evidence: DetectionEvidence, target: Target) -> Ints:
    levels, values = _best(evidence.plain, target)
    return levels[values > 0]
