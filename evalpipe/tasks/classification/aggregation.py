"""From one row a sample to one row a scored unit, such as a patient."""

from dataclasses import replace

import numpy as np

from evalpipe.data.job import Job
from evalpipe.data.sample_set import shown
from evalpipe.data.scored_units import ScoredUnits
from evalpipe.metrics.arrays import Ints, renumbering
from evalpipe.model.errors import InputError
from evalpipe.model.roles import Role
from evalpipe.tasks.classification.evidence import ClassEvidence
from evalpipe.tasks.classification.score_matrix import ScoreMatrix
from evalpipe.tasks.classification.settings import ClassificationSettings
from evalpipe.tasks.rows.reading import unit_scores


def review_truth(
    job: Job[ClassificationSettings], units: ScoredUnits, samples: ClassEvidence
) -> None:
    if job.config.aggregate is None:
        return
    column = job.config.aggregate.by
    mixed = units.ids.filter(units.highest(samples.truth) != units.lowest(samples.truth))
    if samples.positive is not None:
        job.findings.add("mixed_truth", len(mixed), column=column, ids=shown(mixed))
    elif job.config.has_grades:
        job.findings.add("mixed_grades", len(mixed), column=column, ids=shown(mixed))
    elif len(mixed):
        raise InputError(
            job.loaded.place("aggregate"),
            f"the samples of one '{column}' are of different classes: {shown(mixed)}",
            "Give them one class or, if the classes are grades, set `ordered: true` to take the "
            f"highest. To score each sample, use `intervals: {{group: {column}}}` instead.",
            "invalid_value",
        )


def by_unit(
    job: Job[ClassificationSettings], role: Role, units: ScoredUnits, samples: ClassEvidence
) -> ClassEvidence:
    if units.of_sample is None:
        return replace(samples, weights=units.weights)
    if job.config.aggregate is None:
        kept = samples.take(np.flatnonzero(units.of_sample >= 0))
        return replace(kept, weights=units.weights)
    truth = _most_severe(units, samples, samples.truth)
    joined = replace(samples, ids=units.ids, truth=truth, weights=units.weights)
    if samples.score is not None and samples.score_type:
        joined.score, joined.score_type = unit_scores(units, samples.score, samples.score_type)
        if samples.predicted is not None:
            joined.predicted = (
                None if units.averages else _most_severe(units, samples, samples.predicted)
            )
    elif samples.matrix is not None:
        joined.matrix = _unit_matrix(units, samples.matrix, samples.truth, job.config.has_grades)
        joined.score_type = joined.matrix.score_type
    elif units.averages or (samples.positive is None and not job.config.has_grades):
        raise InputError(
            job.store.entries[role].place(),
            "`aggregate` needs scores here, but these are labels",
            "Give scores. Binary labels and ordered grades can also be joined by `score: max`.",
            "conflicting_settings",
        )
    else:
        assert samples.predicted is not None
        joined.predicted = _most_severe(units, samples, samples.predicted)
        joined.ahead = joined.ranks_known = None
    return joined


def _most_severe(units: ScoredUnits, samples: ClassEvidence, classes: Ints) -> Ints:
    """Positive if any is, or the highest grade."""
    return units.lowest(classes) if samples.positive == 0 else units.highest(classes)


def _unit_matrix(
    units: ScoredUnits, matrix: ScoreMatrix, truth: Ints, has_grades: bool
) -> ScoreMatrix:
    if has_grades and not units.averages:  # the scores of the sample that is graded highest
        grade, _ = matrix.places(truth)
        order = np.lexsort((matrix.at(grade), grade))
        return matrix.take(order[units.highest(renumbering(order, len(order)))])
    scored = np.flatnonzero(matrix.columns >= 0)
    scores = units.scores(matrix.block(slice(None))[:, scored])
    # The highest scores of several samples do not sum to 1.
    score_type = "probability" if units.averages and matrix.score_type != "raw" else "raw"
    columns = renumbering(scored, len(matrix.columns))
    return ScoreMatrix(scores, None, columns, score_type, matrix.executor)
