"""Reads truth and predictions, finds the classes, and accounts for every sample."""

from dataclasses import dataclass, replace

import numpy as np

from evalpipe.data.checks.matches import Matches
from evalpipe.data.checks.numbering import review_numbering
from evalpipe.data.class_map import ClassMap
from evalpipe.data.job import Job
from evalpipe.data.row_join import Joined, RowJoin
from evalpipe.io.formats.class_lists import read_classes
from evalpipe.io.formats.labels import Lookup, whole
from evalpipe.io.formats.samples import Rows
from evalpipe.metrics.arrays import Ints
from evalpipe.model.errors import InputError, Problems, examples, nearest
from evalpipe.model.results import Accounting
from evalpipe.model.roles import CLASSES, PREDICTIONS, TRUTH, Role
from evalpipe.tasks.classification.class_scores import Predictions
from evalpipe.tasks.classification.predictions import PredictionReader
from evalpipe.tasks.classification.settings import (
    BinarySettings,
    ClassificationSettings,
    MulticlassSettings,
)
from evalpipe.tasks.classification.truth import truth_labels

_USUAL_PAIRS = (("0", "1"), ("false", "true"))


@dataclass
class Inputs:
    class_map: ClassMap
    join: RowJoin
    scored: Joined
    truth: Ints
    positive: int | None
    models: dict[Role, tuple[Predictions, Ints]]  # each with the row of every scored sample

    @property
    def truth_rows(self) -> Rows:
        return self.join.truth

    @property
    def accounting(self) -> Accounting:
        return self.scored.samples.accounting()


def read_inputs(job: Job[ClassificationSettings]) -> Inputs:
    config, problems = job.config, Problems()
    with problems.collect():
        declared = read_classes(job.store, CLASSES, config.classes)
        class_map = ClassMap(declared, job.findings, config.class_map)
    join = RowJoin(job, problems)
    truth_rows, samples = join.truth, join.samples
    headers = join.models[PREDICTIONS].table.frame.columns

    models: dict[Role, Predictions] = {}
    truth_names = None
    with problems.collect():
        labels, codes = truth_labels(job, truth_rows, declared.names if declared else headers)
        names = class_map.add_truth(labels)
        positive = None
        if isinstance(config, BinarySettings):
            positive = _positive_class(job, config.positive, class_map, labels.texts)
        truth_names = names
    if truth_names is None:
        problems.raise_any()
    assert truth_names is not None
    truth_column = truth_rows.table.column(truth_rows.table.entry.columns.get("label", ""))
    for role, rows in join.models.items():
        with problems.collect():
            reader = PredictionReader(job, role, rows, class_map, join.taken(role))
            shared = join.shares_table(role)
            models[role] = reader.read(truth_column if shared else None, shared)
    if (
        positive is not None
        and len(class_map.names) == 1
        and not class_map.ensure(f"not {positive}")
    ):
        problems.add(
            job.loaded.place("classes"),
            "a binary task has two classes",
            "List both.",
            "invalid_setting",
        )

    class_map.warn_of_near_duplicates()
    class_map.report_unused_merges()
    truth = class_map.numbers(truth_names)[codes]
    truth[~samples.kept] = -1
    samples.keep_labelled((truth >= 0) | np.isin(codes, class_map.left_out(truth_names)))
    for role, model in models.items():
        with problems.collect():
            _check_labels(job, class_map, role, model, truth, join.partners.get(role))
    if isinstance(config, MulticlassSettings) and config.only_classes:
        class_map.keep_only(config.only_classes, job.loaded.place("only_classes"))
        truth = class_map.numbers(truth_names)[codes]
    if class_map.all_left_out() or getattr(config, "only_classes", None):
        others = dict.fromkeys(truth_names[code] for code in class_map.left_out(truth_names))
        left_out = (samples.kept & (truth < 0)).sum()
        job.findings.add("samples_of_other_classes", left_out, classes=examples(others))
        samples.keep_of_classes((truth >= 0) | ~samples.kept)
    scored = join.finish({role: model.empty for role, model in models.items()})
    classes = class_map.ordered()
    if config.has_grades:
        _refuse_unknown_order(job, classes)
    return Inputs(
        class_map,
        join,
        scored,
        scored.of_truth(truth),
        None if positive is None else classes.index(positive),
        {role: (model, scored.rows[role]) for role, model in models.items()},
    )


def _refuse_unknown_order(job: Job, classes: list[str]) -> None:
    """Names have no order of their own, and a grade that no sample has still counts as a step."""
    if job.config.classes is not None:
        return
    numbers = [whole(name) for name in classes]
    first = numbers[0]
    if first is None or numbers != list(range(first, first + len(numbers))):
        raise InputError(
            job.loaded.place("ordered"),
            f"the labels {examples(classes)} do not give the whole scale in order",
            "List every grade in `classes`, from the lowest to the highest.",
            "missing_setting",
        )


def _positive_class(
    job: Job[ClassificationSettings], stated: str | None, class_map: ClassMap, in_truth: list[str]
) -> str:
    """Also completes the pair of classes when the truth holds only one of them."""
    place = job.loaded.place("positive")
    if len(class_map.names) > 2:
        raise InputError(
            job.store.entries[TRUTH].place(),
            f"a binary task has two classes, but there are {len(class_map.names):,}: "
            f"{examples(class_map.ordered())}",
            "Use `task: multiclass`, or merge classes with `class_map`. Case and spelling count.",
            "wrong_task",
        )
    for usual in _USUAL_PAIRS:
        lookup = Lookup((label, index) for index, label in enumerate(usual))
        named_so = all(lookup.get(name) is not None for name in class_map.names)
        # Truth of 0 and 1 also says which is positive when `classes` gives the two names.
        written_so = not job.config.truth.label_map and all(
            lookup.get(t) is not None for t in in_truth
        )
        if named_so or (written_so and all(map(class_map.find, usual))):
            names = [class_map.find(label) or class_map.ensure(label) for label in usual]
            if stated is None and names[1] and names[1] not in class_map.ignored:
                return names[1]
    if stated is None:
        raise InputError(
            job.loaded.place("task"),
            f"the labels {examples(class_map.ordered())} do not say which class is positive",
            f"Add `positive:` with one of them, such as `positive: {class_map.ordered()[-1]}`.",
            "missing_setting",
        )
    name = class_map.find(stated) or (
        class_map.ensure(stated) if len(class_map.names) < 2 else None
    )
    if name is None or name in class_map.ignored:
        raise InputError(
            place, f"'{stated}' is not a class", nearest(stated, class_map.names), "unknown_class"
        )
    return name


def _check_labels(
    job: Job[ClassificationSettings],
    class_map: ClassMap,
    role: Role,
    model: Predictions,
    truth: Ints,
    partners: Ints | None,
) -> None:
    if model.labels is None or model.names is None:
        return
    codes = classes = np.zeros(0, np.int64)
    if partners is not None:
        rows = np.flatnonzero((partners >= 0) & (truth >= 0))[:20_000]
        if model.scores is None:
            assert model.codes is not None
            codes = model.codes[partners[rows]]
        else:
            rows = rows[:2000]
            codes = model.scores[partners[rows]].argmax(axis=1)
        codes, classes = codes[codes >= 0], truth[rows][codes >= 0]
    # Columns follow the class order only until the source says otherwise, as any line would.
    own = model.labels.own if model.labels.source.classes else None
    labels = replace(model.labels, own=own, are_columns=model.scores is not None)
    # Of two classes, the review tells the other order from the ranking.
    is_binary = isinstance(job.config, BinarySettings)
    review_numbering(class_map, labels, model.names, Matches(codes, classes), not is_binary)
    if is_binary and len(class_map.names) > 2:
        raise InputError(
            model.rows.table.entry.place(),
            f"a binary task has two classes, but these make {examples(class_map.ordered())}",
            "Correct the labels. If they are scores, name them with `columns: {score: ...}` or, "
            "for an array, set `score_type`.",
            "unknown_class",
        )
