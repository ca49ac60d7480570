"""A score threshold for each class: by precision, by recall or by best F1."""

from dataclasses import dataclass, replace

import numpy as np

from evalpipe.metrics.arrays import Floats, Ints, mean_of_classes, ratio, run_starts
from evalpipe.metrics.counts import f1_of, values_at_threshold
from evalpipe.metrics.metric import Catalogue, Metric
from evalpipe.model.errors import examples
from evalpipe.model.findings import Findings
from evalpipe.model.results import OperatingPoint
from evalpipe.model.results.parts import ClassPoint
from evalpipe.tasks.detection.evidence import DetectionEvidence, DetectionTally

_SLACK = 1e-12  # for sums of fractional weights


@dataclass(frozen=True)
class Aim:
    target: str  # precision, recall or f1
    limit: float | None

    @property
    def achieved(self) -> str:
        """What is made as high as the limit allows."""
        return {"precision": "recall", "recall": "precision"}.get(self.target, self.target)

    @property
    def name(self) -> str:
        if self.limit is None:
            return f"best_{self.target}"
        limit = np.format_float_positional(self.limit, 12, trim="-")
        return f"{self.achieved}_at_{self.target}_{limit}"

    def at_levels(self, tally: DetectionTally) -> Floats:
        """What each level achieves; 0 where it misses the limit."""
        levels = tally.evidence.levels
        (found, taken), objects = levels.counts(tally.weights), tally.support[levels.label]
        rates = {
            "precision": ratio(found, taken),
            "recall": ratio(found, objects),
            "f1": f1_of(found, objects, taken),
        }
        meets = rates[self.target] >= (self.limit or 0) - _SLACK
        return np.where(meets, np.nan_to_num(rates[self.achieved]), 0.0)

    def of_classes(self, tally: DetectionTally) -> Floats:
        """The highest value over the thresholds that meet the limit; 0 if none does."""
        best = np.zeros(tally.size)
        np.maximum.at(best, tally.evidence.levels.label, self.at_levels(tally))
        return np.where(tally.support > 0, best, np.nan)

    def chosen(self, evidence: DetectionEvidence) -> Ints:
        """The best level of each class that has one. Of equal ones, that which finds most."""
        values, label = self.at_levels(evidence.plain), evidence.levels.label
        order = np.lexsort((evidence.levels.score, -values, label))
        best: Ints = order[run_starts(label[order])]
        return best[values[best] > 0]


def with_operating_points(
    catalogue: Catalogue[DetectionTally], aims: list[Aim]
) -> Catalogue[DetectionTally]:
    added = [metric for aim in aims for metric in _metrics(aim)]
    names = [aim.name for aim in aims]
    return replace(catalogue, metrics=[*catalogue.metrics, *added], requested=names)


def _metrics(aim: Aim) -> list[Metric[DetectionTally]]:
    """The overall value is the mean over the classes that have objects."""
    return [
        Metric(aim.name, lambda tally: mean_of_classes(aim.of_classes(tally)), "no_objects"),
        Metric(aim.name, aim.of_classes, "no_truth", per_class=True),
    ]


def operating_point(evidence: DetectionEvidence, aim: Aim) -> OperatingPoint:
    levels, classes = evidence.levels, {}
    found, taken = levels.counts(evidence.plain.weights)
    for level in aim.chosen(evidence):
        label, tp = levels.label[level], int(found[level])
        values = values_at_threshold(tp, int(taken[level]) - tp, int(evidence.support[label]))
        classes[evidence.classes[label]] = ClassPoint(float(levels.score[level]), values)
    return OperatingPoint(aim.target, aim.limit, aim.name, None, True, {}, classes)


def warn_of_unmet(evidence: DetectionEvidence, aim: Aim, findings: Findings) -> None:
    unmet = evidence.support > 0
    unmet[evidence.levels.label[aim.chosen(evidence)]] = False
    names = [evidence.classes[i] for i in np.flatnonzero(unmet)]
    findings.add("classes_without_threshold", len(names), point=aim.name, classes=examples(names))
