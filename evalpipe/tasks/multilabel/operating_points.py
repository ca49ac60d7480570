"""A threshold for each label, chosen as in a binary task."""

from collections.abc import Iterator

import numpy as np

from evalpipe.metrics.arrays import Floats
from evalpipe.metrics.operating_points import Target
from evalpipe.metrics.ranking import Ranking
from evalpipe.metrics.rates import values_at_threshold
from evalpipe.model.errors import examples
from evalpipe.model.findings import Findings
from evalpipe.model.results import OperatingPoint
from evalpipe.model.results.parts import ClassPoint
from evalpipe.tasks.multilabel.evidence import LabelEvidence, LabelTally
from evalpipe.tasks.rows.scores import to_threshold


def _best(tally: LabelTally, target: Target) -> Iterator[tuple[int, Ranking, int | None, float]]:
    """For each label with positives and negatives: its ranking, its best level and the value."""
    for label, ranking in enumerate(tally.class_rankings or ()):
        if ranking.total and ranking.negatives:
            # No threshold predicts a label that the model gave no score.
            unscored = int(ranking.levels[0] == -np.inf)
            yield label, ranking, *ranking.best_level(target, first=unscored)


def achieved_by_label(tally: LabelTally, target: Target) -> Floats:
    """The highest value at any threshold that meets the target, or 0 if none does."""
    values = np.full(tally.size, np.nan)
    for label, _, _, value in _best(tally, target):
        values[label] = value
    return values


def operating_point(evidence: LabelEvidence, target: Target) -> OperatingPoint:
    classes, number = {}, int if evidence.weights is None else float
    for label, ranking, level, _ in _best(evidence.plain, target):
        if level is None or evidence.score_type is None:
            continue
        scores, score = evidence.scored_sets[label].scores, ranking.levels[level]
        next_below = float(scores.max(initial=-np.inf, where=scores < score))
        if (threshold := to_threshold(float(score), next_below, evidence.score_type)) is not None:
            counts = ranking.tp[level], ranking.fp[level], ranking.total, ranking.negatives
            values = values_at_threshold(*map(number, counts))
            classes[evidence.classes[label]] = ClassPoint(threshold, values)
    return OperatingPoint(target.rate, target.limit, target.name, None, True, {}, classes)


def warn_of_unmet(evidence: LabelEvidence, target: Target, findings: Findings) -> None:
    best = _best(evidence.plain, target)
    names = [evidence.classes[label] for label, _, level, _ in best if level is None]
    findings.add(
        "classes_without_threshold", len(names), point=target.name, classes=examples(names)
    )
