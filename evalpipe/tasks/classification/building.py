"""Turns each model's output into evidence, by sample and by scored unit such as a patient."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from evalpipe.data.checks.joined_labels import USUAL_MARKS, joined_labels
from evalpipe.data.job import Job
from evalpipe.data.sample_set import shown
from evalpipe.data.scored_units import ScoredUnits
from evalpipe.data.source_labels import Names
from evalpipe.metrics.arrays import Array, Floats, Ints, renumbering
from evalpipe.model.errors import InputError, examples, nearest, try_each
from evalpipe.model.roles import Role
from evalpipe.tasks.classification.class_scores import Predictions
from evalpipe.tasks.classification.evidence import ClassEvidence
from evalpipe.tasks.classification.load import Inputs, read_inputs
from evalpipe.tasks.classification.other_columns import review_other_columns
from evalpipe.tasks.classification.score_matrix import ScoreMatrix
from evalpipe.tasks.classification.settings import (
    ClassificationSettings,
    MulticlassSettings,
)
from evalpipe.tasks.rows.reading import unit_scores
from evalpipe.tasks.rows.scores import DEFAULT_THRESHOLD, require_probability, resolve_score_type


class SampleBatches:
    def __init__(self, job: Job[ClassificationSettings]) -> None:
        self.job, config = job, job.config
        self.joined = joined = read_inputs(job)
        self.class_map = joined.class_map
        samples = try_each(lambda role: _samples_of(job, joined, role), joined.models)
        self.by_sample = dict(zip(joined.models, samples, strict=True))
        review_other_columns(job, joined)
        self.unweighed: list[str] = []  # classes that `class_weights` leaves out
        if isinstance(config, MulticlassSettings) and config.class_weights is not None:
            weights = self._class_weights(config.class_weights)
            for batch in samples:
                batch.class_weights = weights
        self.units = units = joined.scored.units
        self.columns = units.columns
        _review_units(job, units, samples[0])
        self.batches = {role: _by_unit(job, role, units, s) for role, s in self.by_sample.items()}

    def _class_weights(self, stated: dict[str, float]) -> Floats:
        classes, by_name = self.joined.class_map.ordered(), {}
        for label, weight in stated.items():
            name = self.joined.class_map.find(label)
            if name is None:
                place = self.job.loaded.place("class_weights", label)
                raise InputError(
                    place, f"'{label}' is not a class", nearest(label, classes), "unknown_class"
                )
            by_name[name] = weight
        self.unweighed = [name for name in classes if name not in by_name]
        return np.array([by_name.get(name, 0.0) for name in classes])


def _samples_of(job: Job[ClassificationSettings], inputs: Inputs, role: Role) -> ClassEvidence:
    model, rows = inputs.models[role]
    findings, classes = job.findings.about(role), inputs.class_map.ordered()
    samples = ClassEvidence(inputs.scored.ids, classes, inputs.truth, positive=inputs.positive)
    if model.confidence is not None:
        _add_binary_scores(job, role, samples, _as_positive_score(inputs, model), rows)
    elif model.scores is None:
        _add_labels(job, inputs, role, samples)
    elif inputs.positive is not None:
        _add_binary_scores(job, role, samples, model, rows)
        if samples.threshold is None and model.stated and None not in model.stated[1]:
            # Raw scores have no default threshold, so the model's own labels give the counts.
            _, names, codes = model.stated
            predicted = inputs.class_map.numbers(names)[codes[rows]]
            samples.predicted = predicted if (predicted >= 0).all() else None
        if model.names is None:  # one score has no label to replace
            idle = job.config.models[role].label_map
            findings.add("label_map_unused", len(idle), side="predictions", labels=examples(idle))
    else:
        _add_class_scores(job, inputs, role, samples)
    return samples


def _as_positive_score(inputs: Inputs, model: Predictions) -> Predictions:
    assert model.names is not None and model.confidence is not None
    is_positive = inputs.class_map.numbers(model.names)[model.codes] == inputs.positive
    scores = np.where(is_positive, model.confidence, 1 - model.confidence)
    return Predictions(model.rows, scores=scores[:, None])


def _add_labels(
    job: Job[ClassificationSettings], inputs: Inputs, role: Role, samples: ClassEvidence
) -> None:
    (model, rows), findings = inputs.models[role], job.findings.about(role)
    assert model.names is not None and model.codes is not None
    numbers = inputs.class_map.numbers(model.names)
    numbers[inputs.class_map.left_out(model.names)] = len(samples.classes)
    samples.predicted = numbers[model.codes[rows]]
    others = np.flatnonzero(samples.predicted == len(samples.classes))
    if len(others) and (inputs.positive is not None or job.config.has_grades):
        labels = examples(dict.fromkeys(model.names[code] for code in model.codes[rows[others]]))
        raise InputError(
            model.rows.table.place(int(rows[others[0]])),
            f"{len(others):,} samples are predicted as {labels}, which `class_map` leaves out",
            "Map that class to one that is scored, since every prediction must count.",
            "unknown_class",
        )
    findings.add("predicted_other_class", len(others))
    if model.ranked is not None and inputs.positive is None:
        is_true = numbers[model.ranked[rows]] == samples.truth[:, None]
        samples.ranks_known = depth = is_true.shape[1]
        samples.ahead = np.where(is_true.any(axis=1), is_true.argmax(axis=1), depth)
        findings.add("top_k_lists", k=depth)
    stated = {
        "threshold": job.config.threshold_of(role),
        "score_type": job.config.score_type_of(role),
    }
    unused = [key for key, value in stated.items() if value is not None]
    # The threshold may be meant for another model; with no scores at all, it is a misreading.
    has_no_use = "threshold" in unused and all(
        other.scores is None and other.confidence is None for other, _ in inputs.models.values()
    )
    has_no_use |= job.config.models[role].threshold is not None
    findings.add("needs_scores", len(unused), keys=", ".join(unused), minor=not has_no_use)


def _add_binary_scores(
    job: Job[ClassificationSettings],
    role: Role,
    samples: ClassEvidence,
    model: Predictions,
    rows: Ints,
) -> None:
    assert model.scores is not None and samples.positive is not None
    findings = job.findings.about(role)
    place, positive = model.rows.table.entry.place(), samples.classes[samples.positive]
    names = model.names or [positive]
    if positive not in names:
        raise InputError(
            place,
            f"there is a score for {examples(names)}, but none for the positive class '{positive}'",
            "Add that column, or change `positive`.",
            "missing_column",
        )
    scores = model.scores.take(rows, axis=0).astype(np.float64, copy=False)
    samples.score_type = resolve_score_type(scores, job.config.score_type_of(role), place, findings)
    scores, names = _with_classes_merged(scores, names, samples.score_type, place)
    if left_out := [at for at, name in enumerate(names) if name not in samples.classes]:
        findings.add("top_class_left_out", np.isin(scores.argmax(axis=1), left_out).sum())
    own = names.index(positive)
    samples.score = np.ascontiguousarray(scores[:, own])
    if samples.score_type == "logit" and len(names) > 1:
        samples.score = samples.score - np.logaddexp.reduce(np.delete(scores, own, 1), axis=1)
    threshold = samples.threshold = job.config.threshold_of(role)
    if threshold is None:
        samples.threshold = None if samples.score_type == "raw" else DEFAULT_THRESHOLD
    elif samples.score_type != "raw":
        is_own = role.baseline and job.config.models[role].threshold is not None
        owner = ("baselines", role.baseline or "") if is_own else ()
        require_probability(threshold, job.loaded.place(*owner, "threshold"))


def _add_class_scores(
    job: Job[ClassificationSettings], inputs: Inputs, role: Role, samples: ClassEvidence
) -> None:
    (model, rows), findings = inputs.models[role], job.findings.about(role)
    assert model.scores is not None and model.names is not None
    place = model.rows.table.entry.place()
    columns = np.full(len(samples.classes), -1)
    numbers = inputs.class_map.numbers(model.names)[:-1]
    columns[numbers[numbers >= 0]] = np.flatnonzero(numbers >= 0)
    in_truth = np.bincount(samples.truth, minlength=len(columns)) > 0
    if len(lacking := np.flatnonzero(in_truth & (columns < 0))):
        raise InputError(
            place,
            f"there is no score for the classes {examples([samples.classes[i] for i in lacking])}",
            "If a sample can have several labels, use `task: multilabel`."
            if joined_labels(samples.classes, USUAL_MARKS)
            else "Add a column for each class, or score the labels with `columns: {label: ...}`.",
            "missing_column",
        )
    in_order = len(rows) == len(model.scores) and bool((rows == np.arange(len(rows))).all())
    used = model.scores if len(rows) == len(model.scores) else model.scores[rows]
    samples.score_type = resolve_score_type(used, job.config.score_type_of(role), place, findings)
    if samples.score_type == "probability":
        off = np.abs(used.sum(axis=1, dtype=np.result_type(used.dtype, np.float32)) - 1) > 0.02
        findings.add("rows_do_not_sum_to_one", int(off.sum()))
    raw = model.scores
    if len(set(model.names)) < len(model.names):
        raw, names = _with_classes_merged(raw[rows], model.names, samples.score_type, place)
        used, in_order, numbers = raw, True, inputs.class_map.numbers(names)[:-1]
        columns[numbers[numbers >= 0]] = np.flatnonzero(numbers >= 0)
    if (numbers < 0).any():
        findings.add("top_class_left_out", (numbers[used.argmax(axis=1)] < 0).sum())
    samples.matrix = ScoreMatrix(
        raw, None if in_order else rows, columns, samples.score_type, job.executor
    )


def _with_classes_merged(
    scores: Array, names: Names, score_type: str, place: str
) -> tuple[Array, Names]:
    """The probabilities of merged classes add up, so their logits and logarithms log-add."""
    columns = defaultdict[str | None, list[int]](list)
    for at, name in enumerate(names):
        columns[name].append(at)
    if len(columns) == len(names):
        return scores, names
    if score_type == "raw":
        raise InputError(
            place,
            "`class_map` merges classes whose scores are not probabilities, and cannot add them",
            "If they are logits or log-probabilities, say so with `score_type: logit`.",
            "conflicting_settings",
        )
    add = np.add if score_type == "probability" else np.logaddexp
    sums = [add.reduce(scores[:, own], axis=1, dtype=np.float64) for own in columns.values()]
    return np.column_stack(sums), list(columns)


def _review_units(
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


def _by_unit(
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
