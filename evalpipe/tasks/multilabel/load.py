"""Joins the truth with each model, finds the classes, and accounts for every sample."""

from dataclasses import replace

import numpy as np

from evalpipe.data.class_map import ClassMap
from evalpipe.data.class_thresholds import read_class_thresholds
from evalpipe.data.job import Job
from evalpipe.data.row_join import RowJoin
from evalpipe.io.formats.class_lists import read_classes
from evalpipe.io.formats.labels import Numbering, whole
from evalpipe.io.formats.tables.table import fold
from evalpipe.metrics.arrays import Array, Floats, Ints, transposed
from evalpipe.model.errors import InputError, Problems, examples, try_each
from evalpipe.model.roles import CLASSES, PREDICTIONS, TRUTH, Role
from evalpipe.tasks.multilabel.cells import NO, UNKNOWN, YES, Cells
from evalpipe.tasks.multilabel.evidence import LabelEvidence
from evalpipe.tasks.multilabel.headers import labels_scored
from evalpipe.tasks.multilabel.reading import LabelReader, refuse_too_many_cells
from evalpipe.tasks.multilabel.settings import MultilabelSettings
from evalpipe.tasks.rows.reading import in_class_order, unit_scores
from evalpipe.tasks.rows.scores import (
    DEFAULT_THRESHOLD,
    require_probability,
    resolve_score_type,
)

# In a list these say that there is no label, unless `classes` or a model's column makes them one.
_NO_LABEL = {"none", "no_finding", "no_findings", "no_label", "nan", "-", "없음", "소견없음"}


class LabelBatches:
    def __init__(self, job: Job[MultilabelSettings]) -> None:
        self.job, config, problems = job, job.config, Problems()
        declared = read_classes(job.store, CLASSES, config.classes)
        self.class_map = ClassMap(declared, job.findings, config.class_map)
        join = RowJoin(job, problems)
        problems.raise_any()
        self.sources = self._read(join)
        truth, samples = self.sources[TRUTH], join.samples
        self.class_map.warn_of_near_duplicates()
        self.class_map.report_unused_merges()
        self.class_map.keep_only(config.only_classes, job.loaded.place("only_classes"))
        self.classes, left_out = self.class_map.ordered(), self.class_map.all_left_out()
        if not self.classes:
            raise InputError(
                truth.rows.table.entry.place(),
                "no sample has a label",
                "Check that this is the truth, and that `columns` names its labels.",
                "no_data",
            )
        refuse_too_many_cells(len(truth.rows), len(self.classes), truth.rows.table.entry.place())

        marks = self.by_class(truth, np.arange(len(truth.rows)))
        if config.on_missing == "error" and len(bare := np.flatnonzero(truth.empty & samples.kept)):
            raise InputError(
                truth.rows.table.place(int(bare[0])),
                f"the row says nothing of any label ({len(bare):,} such rows)",
                "Fill it in, or set `on_missing: exclude` to leave it out and count it.",
                "missing_value",
            )
        unjudged = (marks == UNKNOWN).all(axis=1) if config.unknown else False
        samples.keep_labelled(~(truth.empty | unjudged))
        scored = join.finish({role: self.sources[role].empty for role in join.models})
        self.rows, self.units = scored.rows, scored.units
        self.columns = self.units.columns
        self.class_thresholds = read_class_thresholds(job, config.class_thresholds, self.class_map)

        marks = transposed(self.units.highest(scored.of_truth(marks)))
        unknown = marks == UNKNOWN
        known = ~unknown if unknown.any() else None
        base = LabelEvidence(self.units.ids, self.classes, marks == YES, known=known)
        base.weights = self.units.weights
        models = try_each(lambda role: self._model(role, base), config.models)
        self.batches = dict(zip(config.models, models, strict=True))
        counts = {
            "labels_true": int(np.count_nonzero(base.truth)),
            "samples_without_labels": len(base) - int(np.count_nonzero(base.truth.any(axis=0))),
            "cells_unknown": int(np.count_nonzero(unknown)),
            "classes_left_out": len(left_out),
        }
        self.accounting = scored.accounting(**counts)
        job.findings.add("labels_left_out", len(left_out), classes=examples(left_out))

    def _read(self, join: RowJoin) -> dict[Role, Cells]:
        job, class_map, harmless = self.job, self.class_map, self.job.config.named_columns
        named = {fold(name) for name in (*class_map.names, *class_map.merges)}
        for role, rows in join.models.items():
            # A column that the config uses, or the truth's own, may be in the model's file too.
            is_shared = join.shares_table(role)
            named |= labels_scored(rows.table, rows.table.frame.columns if is_shared else harmless)
        truth = LabelReader(job, TRUTH, join.truth, class_map).truth(named)
        if truth.by_position and not class_map.declared and not truth.labels.own:
            self._name_after_model(truth, join)
        self._enter(truth, named)
        sources = {TRUTH: truth}
        for role, rows in join.models.items():
            taken = () if "label" in rows.table.named else join.taken(role)
            reader = LabelReader(job, role, rows, class_map, taken)
            sources[role] = reader.predictions(truth.are_listed and role == PREDICTIONS)
            self._enter(sources[role], named)
            if sources[role].are_listed and not truth.are_listed:
                self._refuse_labels_without_truth(truth, sources[role])
            if beside := sources[role].beside:
                beside.names = class_map.peek(beside.labels)
        join.note_unused()
        return sources

    def _refuse_labels_without_truth(self, truth: Cells, model: Cells) -> None:
        """Without a column in the truth, such a label is neither right nor wrong."""
        known = {*truth.names, *self.class_map.ignored}
        strays = [at for at, name in enumerate(model.names) if name not in known]
        if strays and not self.job.config.only_classes:
            labels = model.labels
            raise InputError(
                labels.place(strays[0]),
                f"the truth has no column for {examples([labels.texts[at] for at in strays])}",
                "Correct the label, or list the classes to score under `only_classes`.",
                "unknown_class",
            )

    def _name_after_model(self, truth: Cells, join: RowJoin) -> None:
        """Unnamed columns of truth take the headers of as many columns of the model's."""
        table = join.models[PREDICTIONS].table
        names = [name.rstrip() for name in table.unused(self.job.config.named_columns)]
        if len(names) == len(truth.labels.texts) and all(whole(name) is None for name in names):
            truth.labels = replace(truth.labels, own=Numbering.from_zero(names))
            self.job.findings.add("column_order_assumed", source="truth", order=examples(names))

    def _enter(self, cells: Cells, named: set[str]) -> None:
        class_map, role = self.class_map, cells.labels.role
        if cells.by_position:
            cells.labels, assumed = in_class_order(
                cells.labels, class_map, bool(class_map.declared)
            )
            findings = cells.rows.table.entry.findings
            findings.add("column_order_assumed", bool(assumed), source=str(role), order=assumed)
        if cells.are_listed:
            self._drop_no_label(cells, named)
        if role == TRUTH:
            cells.names = class_map.add_truth(cells.labels)
            return
        cells.names = class_map.add(cells.labels)
        class_map.refuse_unknown(cells.labels, cells.names)

    def _drop_no_label(self, cells: Cells, named: set[str]) -> None:
        labels, entry = cells.labels, cells.rows.table.entry
        folded = [fold(text) for text in labels.relabelled()]
        is_label = np.array([text not in _NO_LABEL or text in named for text in folded], bool)
        kept = np.flatnonzero(is_label).tolist()
        words = [text for text, stays in zip(labels.texts, is_label, strict=True) if not stays]
        if not words:
            return
        rows = np.count_nonzero(cells.values[:, ~is_label].any(axis=1))
        entry.findings.add(
            "no_label_words", int(rows), source=str(entry.role), labels=examples(words)
        )
        label_map = {k: v for k, v in labels.source.label_map.items() if k not in words}
        cells.values = cells.values[:, is_label]
        cells.labels = replace(
            labels,
            texts=[labels.texts[at] for at in kept],
            place=lambda at: labels.place(kept[at]),
            source=labels.source.model_copy(update={"label_map": label_map}),
        )

    def by_class(self, cells: Cells, rows: Ints) -> Array:
        """These rows, with a column for each class. Labels that share a class are merged."""
        numbers, values = self.class_map.numbers(cells.names)[:-1], _rows_of(cells.values, rows)
        if np.array_equal(numbers, np.arange(len(self.classes))):
            return values
        columns = np.bincount(numbers[numbers >= 0], minlength=len(self.classes))
        place, classes = cells.rows.table.entry.place(), np.array(self.classes, object)
        if not cells.are_listed and not columns.all():
            raise InputError(
                place,
                f"there is no column for the classes {examples(classes[columns == 0])}",
                "Add a column for each, rename one with `label_map`, or list the classes to "
                "score under `only_classes`.",
                "missing_column",
            )
        if cells.are_scores and (columns > 1).any():
            # Labels can occur together, so their scores do not add up. Any of them is enough.
            self.class_map.refuse_repeated_columns(cells.labels, place)
            return np.column_stack(
                [values[:, numbers == n].max(axis=1) for n in range(len(columns))]
            )
        if cells.are_scores:
            return values[:, np.argsort(numbers)[np.count_nonzero(numbers < 0) :]]
        merged = np.full((len(self.classes), len(values)), NO, np.uint8)
        for marks, number in zip(transposed(values), numbers.tolist(), strict=True):
            if number >= 0:
                np.maximum(merged[number], marks, out=merged[number])
        return merged.T

    def _model(self, role: Role, base: LabelEvidence) -> LabelEvidence:
        job, cells = self.job, self.sources[role]
        values, findings = self.by_class(cells, self.rows[role]), job.findings.about(role)
        if not cells.are_scores:
            if self.units.averages:
                raise InputError(
                    job.loaded.place("aggregate", "score"),
                    f"`{role}` holds labels, which have no mean score",
                    "Use `score: max`, under which a label of any sample counts.",
                    "conflicting_settings",
                )
            return replace(base, predicted=transposed(self.units.highest(values)) == YES)
        place = cells.rows.table.entry.place()
        if values.dtype not in (np.float32, np.float64):
            values = values.astype(np.float64)
        score_type = resolve_score_type(
            values, job.config.score_type_of(role), place, findings, exclusive=False
        )
        values, score_type = unit_scores(self.units, values, score_type)
        scores = transposed(values)
        thresholds = self._thresholds(role, score_type)
        return replace(base, scores=scores, score_type=score_type, thresholds=thresholds)

    def _thresholds(self, role: Role, score_type: str) -> Floats | None:
        config, place = self.job.config, self.job.loaded.place
        own = config.models[role].threshold
        by_class, usual = (self.class_thresholds, config.threshold) if own is None else ({}, own)
        if score_type != "raw":
            key = "class_thresholds" if by_class else "threshold"
            for value in (*by_class.values(), usual):
                if value is not None:
                    require_probability(value, place("threshold" if value == usual else key))
            usual = DEFAULT_THRESHOLD if usual is None else usual
        lacking = [name for name in self.classes if name not in by_class]
        if usual is None and lacking:
            if not by_class:
                return None
            raise InputError(
                place("class_thresholds"),
                f"the scores are raw, so there is no default threshold for {examples(lacking)}",
                "Give each class its own, or set `threshold` for the others.",
                "missing_setting",
            )
        return np.array([by_class.get(name, usual) for name in self.classes], np.float64)


def _rows_of(matrix: Array, rows: Ints) -> Array:
    return matrix if np.array_equal(rows, np.arange(len(matrix))) else matrix[rows]
