"""Gives each segment its class and its pixels, checks the lists against the maps, and matches."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from evalpipe.data.checks.matches import Matches
from evalpipe.data.checks.numbering import review_numbering
from evalpipe.data.class_map import ClassMap
from evalpipe.data.columns import Columns
from evalpipe.data.job import Job
from evalpipe.data.label_columns import distinct, first_place
from evalpipe.data.source_labels import Labels, Names
from evalpipe.io.formats.class_lists import read_classes
from evalpipe.io.formats.panoptic.id_maps import VOID
from evalpipe.io.formats.tables import Table
from evalpipe.io.formats.tables.table import fold
from evalpipe.metrics.arrays import Ints, renumbering
from evalpipe.model.errors import InputError, Problems, examples, try_each
from evalpipe.model.roles import CLASSES, PREDICTIONS, TRUTH, Role
from evalpipe.tasks.panoptic.evidence import PanopticEvidence
from evalpipe.tasks.panoptic.matching import excused, outcomes, overlapping
from evalpipe.tasks.panoptic.reading import PairedImages
from evalpipe.tasks.panoptic.settings import PanopticSettings

_SEGMENT = ["sample", "id"]


@dataclass
class _Side:
    rows: pl.DataFrame  # of the scored images, with `sample`, `row` and the label's `code`
    labels: Labels
    names: Names


class Segments:
    def __init__(self, job: Job[PanopticSettings]) -> None:
        self.job = job
        declared = read_classes(job.store, CLASSES, job.config.classes)
        self.class_map = ClassMap(declared, job.findings, job.config.class_map)
        self.paired = PairedImages(job)
        self.sides = {role: self._side(role) for role in self.paired.sets}
        self.class_map.warn_of_near_duplicates()
        self.class_map.report_unused_merges()
        self.classes = self.class_map.ordered()
        self.things = self._things()
        cells = self.paired.count()
        self.truth, new_ids = self._merged(TRUTH, self._true_segments(cells[PREDICTIONS]))
        cells = {role: _with_ids(own, "true_id", new_ids) for role, own in cells.items()}
        batches = try_each(lambda role: self._matched(role, cells[role]), cells)
        self.batches = dict(zip(cells, batches, strict=True))
        self.pixels_read = int(cells[PREDICTIONS]["pixels"].sum())
        self.void_pixels = int(cells[PREDICTIONS].filter(true_id=VOID)["pixels"].sum())
        self.columns = self._columns()

    def _side(self, role: Role) -> _Side:
        written, source = self.paired.sets[role], self.job.config.sources[role]
        sample = renumbering(self.paired.images[role], len(written.names))
        rows = written.rows.with_columns(
            sample=sample[written.rows["image"].to_numpy()], row=pl.int_range(pl.len())
        ).filter(pl.col("sample") >= 0)
        if len(again := rows.filter(~pl.struct(_SEGMENT).is_first_distinct())):
            place = written.place(again["row"][0])
            raise InputError(
                place, "the image lists this id twice", "Give each segment its own id.", "duplicate"
            )
        if role == TRUTH and len(void := rows.filter(id=VOID)):
            raise InputError(
                written.place(void["row"][0]),
                "the id 0 marks void pixels in the truth, and cannot be a segment too",
                "Remove the entry, or give the segment another id.",
                "invalid_value",
            )
        texts, codes = distinct(rows["label"], self.job.store.entries[role].place())
        place_of = first_place(codes, lambda at: written.place(rows["row"][at]))
        labels = Labels(
            role,
            texts,
            place_of if texts else lambda _: self.job.store.entries[role].place(),
            source,
            read_classes(self.job.store, role.class_list, source.classes),
            written.categories,
            numbered=True,
            uses_truth_ids=self.paired.sets[TRUTH].categories is not None and role != TRUTH,
        )
        names = self.class_map.add_truth(labels) if role == TRUTH else self.class_map.add(labels)
        return _Side(rows.with_columns(code=codes), labels, names)

    def _things(self) -> pl.Series:
        """Whether each class is a thing, from the truth's categories, its segments or a model's."""
        truth, labels = self.paired.sets[TRUTH], self.sides[TRUTH].labels
        statements: list[list[tuple[str | None, bool | None]]] = []
        if truth.categories:
            names = self.class_map.peek(replace(labels, texts=truth.categories.values))
            statements.append(list(zip(names, truth.things, strict=True)))
        for side in self.sides.values():
            stated = side.rows.select("code", "is_thing").unique().iter_rows()
            statements.append([(side.names[code], is_thing) for code, is_thing in stated])
        things: dict[str | None, bool | None] = {}
        for statement in statements:
            kinds = defaultdict[str | None, set[bool]](set)
            for name, is_thing in statement:
                if is_thing is not None:
                    kinds[name].add(is_thing)
            for name, said in kinds.items():
                things.setdefault(name, said.pop() if len(said) == 1 else None)
        return pl.Series([*map(things.get, self.classes), None], dtype=pl.Boolean)

    def _with_pixels(self, role: Role, cells: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
        """Return the listed segments with their areas, and the ids that only the maps hold."""
        side, own_id = self.sides[role], "true_id" if role == TRUTH else "id"
        areas = cells.group_by("sample", id=own_id).agg(pl.col("pixels").sum())
        label = self.class_map.numbers(side.names)[side.rows["code"].to_numpy()]
        rows = side.rows.with_columns(label=label, is_thing=self.things.gather(label)).join(
            areas, on=_SEGMENT, how="left", maintain_order="left"
        )
        unlisted = areas.filter(pl.col("id") != VOID).join(rows, on=_SEGMENT, how="anti")
        return rows.with_columns(pl.col("pixels").fill_null(0)), unlisted.sort(_SEGMENT)

    def _true_segments(self, cells: pl.DataFrame) -> pl.DataFrame:
        """panopticapi does not check the truth. We give the same numbers, but raise doubts."""
        (rows, unlisted), findings = self._with_pixels(TRUTH, cells), self.job.findings
        absent = rows.filter(pixels=0)
        if len(absent) == len(rows) and len(unlisted):
            self._refuse_mismatch(TRUTH, absent, unlisted)
        other_area = rows.filter(
            ~pl.col("crowd"), pl.col("pixels") > 0, pl.col("area") != pl.col("pixels")
        )
        findings.add("segments_not_listed", len(unlisted), segments=self._examples(unlisted))
        findings.add("segments_without_pixels", len(absent), segments=self._examples(absent))
        findings.add("segment_areas_differ", len(other_area), segments=self._examples(other_area))
        return rows.with_columns(pl.col("area").fill_null(pl.col("pixels")))

    def _merged(self, role: Role, rows: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
        """Applies `class_map` to segments, and gives the `new_id` of each that it changes.

        A class that is left out becomes void. Merged stuff joins into one segment per image.
        """
        class_map, names = self.class_map, self.sides[role].names
        is_left_out = pl.col("code").is_in(class_map.left_out(names))
        targets = [i for i, name in enumerate(self.classes) if name in class_map.merges.values()]
        joins = pl.col("label").is_in(targets) & pl.col("is_thing").eq_missing(False)
        if role == TRUTH:
            joins &= ~pl.col("crowd")
        first = pl.col("id").filter(joins).max().over("sample", "label")
        new_id = pl.when(is_left_out).then(VOID).when(joins).then(first).otherwise("id")
        rows = rows.with_columns(new_id=new_id)
        changed = rows.filter(pl.col("new_id") != pl.col("id")).select(*_SEGMENT, "new_id")
        if changed.is_empty():
            return rows.drop("new_id"), changed
        if self.job.config.boundary:
            raise InputError(
                self.job.loaded.place("class_map"),
                "boundaries are measured before `class_map` joins or removes segments",
                "Remove `boundary`, or apply the class map to the label maps themselves.",
                "conflicting_settings",
            )
        left_out = rows.filter(is_left_out)["code"]
        shown = examples(dict.fromkeys(names[code] for code in left_out))
        self.job.findings.about(role).add(
            "other_classes", len(left_out), side=role.side, classes=shown
        )
        sizes = pl.col("pixels", "area") if role == TRUTH else pl.col("pixels")
        rows = rows.filter(~is_left_out).with_columns(sizes.sum().over("sample", "new_id"))
        return rows.filter(pl.col("new_id") == pl.col("id")).drop("new_id"), changed

    def _matched(self, role: Role, cells: pl.DataFrame) -> PanopticEvidence:
        (model, unlisted), side = self._with_pixels(role, cells), self.sides[role]
        self._refuse_mismatch(role, model.filter(pixels=0), unlisted)
        model, new_ids = self._merged(role, model)
        cells = _with_ids(cells, "id", new_ids)
        pairs = overlapping(self.truth, model, cells)
        self._refuse_impossible(pairs)
        matches = Matches(pairs["code"].to_numpy(), pairs["true_label"].to_numpy())
        review_numbering(self.class_map, side.labels, side.names, matches)
        rows, findings = outcomes(self.truth, model, cells, pairs), self.job.findings.about(role)

        false = rows.filter(outcome="fp").select("sample", id="predicted_id")
        spared = false.join(excused(self.truth.filter("crowd"), model, cells), on=_SEGMENT)
        findings.add("only_last_crowd", len(spared), segments=self._examples(spared))
        findings.add("void_id_listed", len(model.filter(id=VOID)))
        stuff = model.filter(~pl.col("is_thing"))
        split = len(stuff) - stuff.select("sample", "label").n_unique()
        findings.add("stuff_in_pieces", split)
        return PanopticEvidence(self.paired.ids, self.classes, rows)

    def _refuse_mismatch(self, role: Role, absent: pl.DataFrame, unlisted: pl.DataFrame) -> None:
        problems = Problems()
        fix = "Write the list and the map together. A colour is the id R + 256·G + 65536·B."
        for segments, cause in (
            (unlisted, "these ids are in the maps, but not in `segments_info`"),
            (absent, "these ids are in `segments_info`, but not in the maps"),
        ):
            if len(segments):
                place = self.paired.place(role, segments["sample"][0])
                problems.add(place, f"{cause}: {self._examples(segments)}", fix, "invalid_value")
        problems.raise_any()

    def _refuse_impossible(self, pairs: pl.DataFrame) -> None:
        """An IoU above 1 or a second match can only come from an `area` that is too small."""
        true = ["sample", "true_id"]
        odd = pairs.filter((pl.col("mask_iou") > 1) | pl.struct(true).is_duplicated())
        if len(odd):
            sample, true_id = odd.select(true).row(0)
            segment = self.truth.filter(sample=sample, id=true_id).row(0, named=True)
            raise InputError(
                self.paired.sets[TRUTH].place(segment["row"]),
                f"its `area` is {segment['area']:g}, but it has {segment['pixels']} pixels, "
                "which gives it an IoU above 1 or two matches",
                "Correct `area`, or remove it so that the pixels are counted.",
                "invalid_value",
            )

    def _examples(self, segments: pl.DataFrame) -> str:
        ordered = segments.select(_SEGMENT).sort(_SEGMENT).iter_rows()
        return examples((f"{self.paired.ids[at]}: {id_}" for at, id_ in ordered), len(segments))

    def _columns(self) -> Columns:
        job, paired, truth = self.job, self.paired, self.paired.sets[TRUTH]
        columns = Columns(len(paired.ids))
        sample = np.append(renumbering(paired.images[TRUTH], len(truth.names)), -1)
        if job.config.needs_columns and any(truth.image_fields):
            keys = dict.fromkeys(key for fields in truth.image_fields for key in fields)
            frame = pl.DataFrame(
                {key: [_cell(f.get(key)) for f in truth.image_fields] for key in keys},
                dict.fromkeys(keys, pl.String),
            )
            columns.add(Table(frame, job.store.entries[TRUTH], truth.image_place), sample[:-1])

        def locate(ids: pl.Series | None, size: int) -> Ints:
            if ids is None:
                return np.full(size, -1)
            if fold(ids.name) != "image_id":
                return sample[paired.index.find_rows(ids)]
            references = ids.cast(pl.String).fill_null("").to_list()
            return sample[paired.index.find(references, ids_first=True)]

        columns.add_metadata(job, locate)
        return columns


def _with_ids(cells: pl.DataFrame, column: str, changed: pl.DataFrame) -> pl.DataFrame:
    if changed.is_empty():
        return cells
    return (
        cells.join(
            changed.rename({"id": column}), on=["sample", column], how="left", maintain_order="left"
        )
        .with_columns(pl.coalesce("new_id", column).alias(column))
        .group_by("sample", "true_id", "id", maintain_order=True)
        .agg(pl.col("pixels").sum())
    )


def _cell(value: object) -> str | None:
    if isinstance(value, bool):
        return str(value).lower()
    return None if value is None else str(value)
