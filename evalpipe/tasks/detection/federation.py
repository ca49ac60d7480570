"""Federated truth, in which each image was searched for only some classes (LVIS, Open Images)."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from evalpipe.data.checks.near_duplicates import without_typing_marks
from evalpipe.data.class_map import ClassMap
from evalpipe.data.image_index import without_suffix
from evalpipe.data.job import Job
from evalpipe.data.source_labels import Labels, Names
from evalpipe.io.formats.boxes import BoxSet
from evalpipe.io.formats.boxes.open_images import read_hierarchy, read_image_labels
from evalpipe.io.formats.class_lists import read_classes
from evalpipe.model.errors import InputError, examples
from evalpipe.model.roles import TRUTH, Role
from evalpipe.tasks.detection.evaluate import pair_keys
from evalpipe.tasks.detection.images import ImageSet
from evalpipe.tasks.detection.protocols import FREQUENCIES, PROTOCOLS
from evalpipe.tasks.detection.settings import DetectionSettings, ObjectSettings

IMAGE_LABELS, HIERARCHY = Role("image_labels"), Role("hierarchy")


class Federation:
    """Call its methods in the order below. They do nothing under other protocols."""

    def __init__(self, job: Job[ObjectSettings]) -> None:
        self.job, config = job, job.config
        protocols = [PROTOCOLS[name] for name in (config.protocol_name, *config.other_protocols)]
        self.is_used = any(protocol.verified_only for protocol in protocols)
        self.needs_lvis = any(protocol.excuses for protocol in protocols)
        self.source = config.image_labels if isinstance(config, DetectionSettings) else None
        file = config.hierarchy if isinstance(config, DetectionSettings) else None
        self.hierarchy: dict[str, list[str]] = {}  # each class's ancestors
        if file is not None:
            self.hierarchy = read_hierarchy(job.store.open(HIERARCHY, file.path, file.encoding))
        self.labels: pl.DataFrame | None = None
        if self.source is not None:
            rows = read_image_labels(job.store.open_source(IMAGE_LABELS, self.source), self.source)
            if self.source.suffix:
                names = without_suffix(rows["image"].to_list(), self.source.suffix)
                rows = rows.with_columns(image=pl.Series(names))
            self.labels = rows
        self.copies = 0
        self.knows_absent = self.labels is not None and not self.labels["present"].all()
        self._above: dict[str, list[str]] = {}  # by class: the classes that its boxes also have
        # Pairs of an image and a class, as `pair_keys` numbers them.
        self.absent = pl.Series(dtype=pl.Int64)
        self.present: pl.Series | None = None
        self.not_exhaustive: pl.Series | None = None
        self._frequencies: dict[int, str] = {}

    @property
    def labelled_images(self) -> list[str]:
        """These are scored too, whether or not they have a box."""
        if self.labels is None:
            return []
        return self.labels["image"].unique(maintain_order=True).to_list()

    def add_ancestors(self, class_map: ClassMap, names: Names) -> None:
        """`names` are the classes of the truth's boxes."""
        if not self.hierarchy:
            return
        renamed, present = self.job.config.truth.label_map, dict.fromkeys(filter(None, names))
        outside: dict[str, None] = {}
        for node, ancestors in self.hierarchy.items():
            name = class_map.find(renamed.get(node, node))
            if name is None or name not in present:
                continue
            above = self._above.setdefault(name, [])
            for ancestor in (renamed.get(text, text) for text in ancestors):
                found = class_map.find(ancestor) or class_map.ensure(ancestor)
                if found is None:
                    outside[ancestor] = None
                elif found != name and found not in above:
                    above.append(found)
        if present and not self._above:
            raise InputError(
                self.job.store.entries[HIERARCHY].place(),
                f"none of its classes has a box: it has {examples(self.hierarchy)}, and "
                f"the truth has {examples(present)}",
                "Use the same names in both, or give `classes` a table with an `alias` column.",
                "unknown_class",
            )
        absent, findings = [name for name in present if name not in self._above], self.job.findings
        findings.add("not_in_hierarchy", len(absent), classes=examples(absent))
        findings.add("ancestors_not_classes", len(outside), classes=examples(sorted(outside)))

    def with_copies(
        self, rows: pl.DataFrame, names: Names, class_map: ClassMap
    ) -> tuple[pl.DataFrame, Names]:
        """Each true box is also an object of every ancestor. `code` indexes the names."""
        if not self._above:
            return rows, names
        pairs = [
            (code, other)
            for code, name in enumerate(names)
            for other in (name, *self._above.get(name or "", ()))
        ]
        all_names = [name for _, name in pairs]
        copies = pl.DataFrame(
            {
                "own": pl.Series([code for code, _ in pairs], dtype=pl.Int32),
                "code": pl.Series(range(len(pairs)), dtype=pl.Int32),
                "label": class_map.numbers(all_names)[:-1],
            }
        )
        own = rows.drop("label").rename({"code": "own"})
        copied = own.join(copies, "own", maintain_order="left_right").drop("own")
        self.copies = len(copied) - len(rows)
        return copied, all_names

    def find_searched_classes(
        self, class_map: ClassMap, images: ImageSet, truth: BoxSet, labels: Labels
    ) -> None:
        """Once the classes are final, finds what each image was searched for."""
        if self.is_used and truth.searched is not None:
            self._add_lvis(class_map, images, truth.searched(), truth.frequencies or {}, labels)
            bare = truth.images_without_lists
            self.job.findings.add("images_without_lists", len(bare), images=examples(bare))
        elif self.needs_lvis:
            raise InputError(
                self.job.store.entries[TRUTH].place(),
                "the protocol lvis needs to know which classes each image was searched for, but no "
                "image has `neg_category_ids` or `not_exhaustive_category_ids`",
                "Use LVIS's own annotation file, or `protocol: coco` if every class is labelled.",
                "missing_column",
            )
        if self.labels is not None:
            self._add_image_labels(class_map, images, self.labels)

    def marked(
        self, objects: pl.DataFrame, detections: pl.DataFrame, classes: int
    ) -> tuple[pl.DataFrame, pl.DataFrame]:
        if self.labels is None and self.not_exhaustive is None:
            return objects, detections
        keys = pair_keys(detections, classes)
        verified = self.absent if self.present is None else pl.concat([self.absent, self.present])
        marks = {"verified": keys.is_in(verified.implode())}
        if self.not_exhaustive is not None:
            marks["not_exhaustive"] = keys.is_in(self.not_exhaustive.implode())
            by_label = pl.Series(list(map(self._frequencies.get, range(classes))), dtype=pl.String)
            objects = objects.with_columns(frequency=by_label.gather(objects["label"]))
        return objects, detections.with_columns(**marks)

    def _add_lvis(
        self,
        class_map: ClassMap,
        images: ImageSet,
        rows: pl.DataFrame,
        frequencies: dict[str, str],
        labels: Labels,
    ) -> None:
        def classes_of(texts: list[str]) -> Names:
            names = class_map.peek(replace(labels, texts=texts))
            if labels.categories and class_map.truth_numbering and not labels.source.label_offset:
                by_value = class_map.truth_numbering.name_all(texts, numbered=True)
                return [name or other for name, other in zip(names, by_value, strict=True)]
            return names

        texts = rows["label"].unique(maintain_order=True).to_list()
        rows = rows.with_columns(
            image=pl.Series(
                without_suffix(rows["image"].to_list(), labels.source.suffix), dtype=pl.String
            )
        )
        names = classes_of(texts)
        self.knows_absent |= rows["absent"].any()
        self.absent = _keys(rows.filter("absent"), texts, names, class_map, images)
        listed = labels.categories.name_all(texts, numbered=True) if labels.categories else names
        unknown = [
            text for text, *found in zip(texts, names, listed, strict=True) if not any(found)
        ]
        self.job.findings.add("searched_unknown", len(unknown), ids=examples(unknown))
        self.not_exhaustive = _keys(rows.filter(~pl.col("absent")), texts, names, class_map, images)
        numbers = class_map.numbers(classes_of(list(frequencies)))[:-1].tolist()
        self._frequencies = {
            number: mark
            for number, mark in zip(numbers, frequencies.values(), strict=True)
            if mark in FREQUENCIES.values()
        }

    def _add_image_labels(self, class_map: ClassMap, images: ImageSet, rows: pl.DataFrame) -> None:
        """A present class implies its ancestors. An absent class rules out its descendants."""
        assert self.source is not None
        entry, texts = self.job.store.entries[IMAGE_LABELS], rows["label"].unique().sort().to_list()
        own = read_classes(self.job.store, IMAGE_LABELS.class_list, self.source.classes)
        spelled = class_map.peek(
            Labels(IMAGE_LABELS, texts, lambda _: entry.place(), self.source, own)
        )
        known = {text: name or text for text, name in zip(texts, spelled, strict=True)}
        renamed = self.job.config.truth.label_map

        def named(node: str) -> str:
            return class_map.find(renamed.get(node, node)) or node

        nodes = {node: named(node) for node in self.hierarchy}
        links = {(name, name, present) for name in known.values() for present in (False, True)}
        links |= {
            link
            for node, ancestors in self.hierarchy.items()
            for above in ancestors
            for link in ((nodes[node], nodes[above], True), (nodes[above], nodes[node], False))
        }
        implied = pl.DataFrame(sorted(links), ["stated", "label", "present"], orient="row")
        rows = rows.select("image", "present", stated=pl.col("label").replace_strict(known))
        rows = rows.join(implied, ["stated", "present"])
        names = rows["label"].unique().to_list()
        classes = set(class_map.names)
        if classes and classes.isdisjoint(names):
            raise InputError(
                entry.place(),
                f"none of its labels is a class: it has {examples(texts)}, and the classes are "
                f"{examples(class_map.names)}",
                Labels.fix,
                "unknown_class",
            )
        others = [text for text, name in known.items() if name not in classes]
        self.job.findings.add("labels_not_classes", len(others), labels=examples(others))
        near = _near_classes(others, class_map.names)
        self.job.findings.add("labels_near_classes", len(near), labels=examples(near))
        absent, present = (
            _keys(rows.filter(present=state), names, names, class_map, images)
            for state in (False, True)
        )
        self.absent = pl.concat([self.absent, absent])
        self.present = present if rows["present"].any() else None


def _near_classes(labels: Sequence[str], classes: Sequence[str]) -> list[str]:
    """The labels that differ from a class only by a likely typing error."""
    plain = set(map(without_typing_marks, classes))
    return [label for label in labels if without_typing_marks(label) in plain]


def _keys(
    rows: pl.DataFrame, texts: Sequence[str], names: Names, class_map: ClassMap, images: ImageSet
) -> pl.Series:
    """The pairs of a scored image and a class among the rows. Each text has its class's name."""
    if rows.is_empty():
        return pl.Series(dtype=pl.Int64)
    label = rows["label"].replace_strict(
        texts, class_map.numbers(names)[:-1], return_dtype=pl.Int64
    )
    pairs = pl.DataFrame({"sample": images.find(rows["image"]), "label": label})
    return pair_keys(pairs.filter(pl.min_horizontal(pl.all()) >= 0), len(class_map.ordered()))
