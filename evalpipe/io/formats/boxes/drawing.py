"""What the readers of VOC, CVAT, LabelMe and Label Studio share: from drawn shapes to objects."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import reduce
from operator import or_
from xml.etree.ElementTree import Element, ParseError

import polars as pl

from evalpipe.io.formats.boxes.box_set import (
    IMAGE_SCHEMA,
    NUMBERS,
    BoxSet,
    Request,
    with_usable_sizes,
)
from evalpipe.io.formats.boxes.fields import Attributes, FieldLog, as_number, attribute_table
from evalpipe.io.formats.boxes.points import add_drawn_corners
from evalpipe.io.formats.boxes.text import boxes_in_cells
from evalpipe.io.formats.labels import tidy
from evalpipe.io.formats.outlines import Outline
from evalpipe.io.formats.rle import Segment
from evalpipe.io.storage.store import Entry
from evalpipe.model.errors import InputError, examples, explaining


@dataclass
class DrawnShape:
    """One shape. Its corners may still be the text that the file holds."""

    file: int
    position: str
    image: str
    label: object
    corners: Sequence[object]
    marks: Attributes = field(default_factory=Attributes)
    outline: Outline | None = None  # None for a box
    group: object = None  # figures of one image, label and group are one object
    rotation: object = None  # of a box about its centre, in degrees


class Drawing:
    def __init__(self, request: Request, files: Sequence[str], unit: str) -> None:
        self.request, self.files, self.unit = request, files, unit
        self.fields = FieldLog(request)
        self.figures: list[DrawnShape] = []
        self._images: list[list[str | None]] = []
        self._names_other: dict[str, str] = {}  # the different name inside an image's file
        self._skipped: Counter[str] = Counter()
        self._skipped_alone: Counter[str] = Counter()

    def place(self, file: int, position: object) -> str:
        return f"{self.request.entry.place(self.files[file])}, {self.unit} {position}"

    def add_image(self, image: str, width: object, height: object, stated: object = None) -> None:
        """Add an image. `stated` is the image name written inside its annotation file."""
        self._images.append(_texts(image, width, height))
        if isinstance(stated, str) and stated.strip():
            folder, slash, own = image.rpartition("/")
            name = (
                unicodedata.normalize("NFC", stated).strip().replace("\\", "/").rpartition("/")[2]
            )
            stem = name.rpartition(".")[0] or name
            if own not in (name, stem):
                self._names_other[image] = folder + slash + stem

    def skip(self, label: object, grouped: bool = False) -> None:
        """Count a point, a line or another shape that has no area."""
        self._skipped[tidy(label)] += 1
        self._skipped_alone[tidy(label)] += not grouped

    def boxes(self) -> BoxSet:
        self._doubt_crossed_names()
        request, figures = self.request, self.figures
        names = ("position", "image", "label", *NUMBERS, "score")
        cells = pl.DataFrame(
            [_texts(f.position, f.image, f.label, *f.corners, f.marks.score) for f in figures],
            dict.fromkeys(names, pl.String),
            orient="row",
        ).with_columns(file=pl.Series([f.file for f in figures], dtype=pl.Int64))
        boxes = boxes_in_cells(request, self.files, cells, "xyxy", named=True, unit=self.unit)
        images = pl.DataFrame(self._images, dict.fromkeys(IMAGE_SCHEMA, pl.String), orient="row")
        boxes.images = with_usable_sizes(images)
        if not request.scored:
            boxes.rows = boxes.rows.with_columns(
                difficult=pl.Series([f.marks.difficult for f in figures], dtype=pl.Boolean),
                crowd=pl.Series([f.marks.crowd for f in figures], dtype=pl.Boolean),
            )
            doubt_scores(
                request, pl.Series([as_number(f.marks.score) for f in figures], dtype=pl.Float64)
            )
        objects = self._objects()
        if request.attributes:  # of an object with several shapes, the first shape's
            is_merged = request.shape != "rotated_box"
            firsts = [figures[parts[0]] for parts in objects] if is_merged else figures
            boxes.attributes = attribute_table(figure.marks.fields for figure in firsts)
        if request.shape == "rotated_box":
            add_drawn_corners(boxes, [f.outline for f in figures], [f.rotation for f in figures])
            if len(objects) < len(figures):  # a group has no single rotated box
                self.fields.doubt("group_id")
        elif len(objects) < len(figures):
            self._merge(boxes, objects)
        if request.shape == "mask":
            boxes.segments = [_mask([figures[i] for i in parts]) for parts in objects]
            boxes.rows = boxes.rows.drop(NUMBERS)
        self._report()
        return boxes

    def _doubt_crossed_names(self) -> None:
        """Raise a doubt if annotation files seem to name each other's images.

        A stale name left by renaming is harmless. But if a file names a second file's image, and
        that file names a third, the other source may be using those inner names.
        """
        entry, others = self.request.entry, self._names_other
        crossed = [f"{image} → {other}" for image, other in others.items() if other in others]
        entry.findings.add(
            "names_other_image", len(crossed), side=entry.role.side, files=examples(crossed)
        )

    def _objects(self) -> list[list[int]]:
        """Return the indices of the shapes that make up each object."""
        objects: dict[object, list[int]] = {}
        for index, f in enumerate(self.figures):
            key = index if f.group is None else (f.file, f.image, tidy(f.label), f.group)
            objects.setdefault(key, []).append(index)
        return list(objects.values())

    def _merge(self, boxes: BoxSet, objects: list[list[int]]) -> None:
        number = {index: i for i, parts in enumerate(objects) for index in parts}
        boxes.rows = (
            boxes.rows.with_columns(object=pl.Series([number[i] for i in range(len(number))]))
            .group_by("object", maintain_order=True)
            .agg(
                pl.col("image", "label").first(),
                pl.col("a", "b").min(),
                pl.exclude("image", "label", "a", "b").max(),
            )
            .drop("object")
        )
        place = boxes.place
        boxes.place = lambda row: place(objects[row][0])
        entry = self.request.entry
        grouped = sum(len(parts) > 1 for parts in objects)
        entry.findings.add("shapes_grouped", grouped, side=entry.role.side)

    def _report(self) -> None:
        findings, side = self.request.entry.findings, self.request.entry.role.side
        self.fields.report()
        findings.add("shapes_skipped", self._skipped.total(), side=side)
        # A line among boxes of its own class is an object drawn with another tool.
        scored = {tidy(figure.label) for figure in self.figures}
        lost = {k: count for k, count in self._skipped_alone.items() if count and k in scored}
        findings.add("objects_skipped", sum(lost.values()), side=side, labels=examples(lost))


def doubt_scores(request: Request, scores: pl.Series) -> None:
    """Raise a doubt if every true object has a score and some are below 1: a model wrote them."""
    if len(scores) and not scores.has_nulls() and (scores < 1).any():
        request.entry.findings.add("truth_has_scores", len(scores))


def _mask(figures: list[DrawnShape]) -> Segment:
    """Return the union of the outlines. A box grouped with an outline adds nothing to it."""
    outlines = [figure.outline for figure in figures if figure.outline is not None]
    return reduce(or_, outlines) if outlines else b""


def _texts(*values: object) -> list[str | None]:
    return [None if value is None else str(value) for value in values]


def read_xml(entry: Entry, name: str = "") -> Element:
    from defusedxml import DefusedXmlException, ElementTree

    data = entry.read(name)
    content = entry.decode(data, name).lstrip() if entry.encoding else data.lstrip()
    place = entry.place(name)
    fix = "Check that the file is complete. If it is not UTF-8, set `encoding`, such as cp949."
    with explaining(place, "this is not valid XML", fix, ParseError, ValueError, LookupError):
        try:
            root: Element = ElementTree.fromstring(content)
        except DefusedXmlException:
            raise InputError(
                place,
                "XML entities are refused",
                "Remove the <!ENTITY> declarations.",
                "unsupported_format",
            ) from None
    return root
