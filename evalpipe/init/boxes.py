"""Guesses how to read a source of boxes, masks or keypoints, for every task that scores objects."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

import polars as pl

from evalpipe.config.sources import Source
from evalpipe.data.image_index import ImageIndex
from evalpipe.init.nearby_files import class_lists
from evalpipe.init.proposal import ConfigProposal, Reading, label_offsets, relative
from evalpipe.init.unknown_json import map_boxes
from evalpipe.io.formats.boxes import BoxSet, Shape, is_project, read_boxes, read_project
from evalpipe.io.formats.boxes.box_set import NUMBERS
from evalpipe.io.formats.boxes.detect import detect_format
from evalpipe.io.formats.boxes.ultralytics import DATA_YAML, DataYaml
from evalpipe.io.formats.labels import whole
from evalpipe.io.formats.tables import TABLE_FORMATS
from evalpipe.io.storage.store import Store
from evalpipe.model.errors import InputError

_USUAL_YAML_NAMES = ("data.yaml", "dataset.yaml", "data.yml")
_EDGE = 0.05  # how far a normalised box may extend beyond the image
_FILES_TRIED = 20
_LIKELIEST = "the likeliest reading of the numbers"


@dataclass
class BoxSource:
    """A source's boxes, its format, and each way to read it, with the likeliest first."""

    boxes: BoxSet
    format: str
    readings: list[Reading]

    @property
    def has_only_class_numbers(self) -> bool:
        labels = self.boxes.rows["label"].drop_nulls().unique().cast(pl.String)
        return self.boxes.categories is None and all(whole(label) is not None for label in labels)

    @property
    def images(self) -> list[str]:
        """The names or ids of the images that the source mentions."""
        listed = self.boxes.images
        names = self.boxes.rows["image"].drop_nulls().unique() if listed is None else listed["name"]
        return names.cast(pl.String).to_list()

    @property
    def index(self) -> ImageIndex:
        listed = self.boxes.images
        if listed is None or "id" not in listed:
            return ImageIndex(self.images)
        return ImageIndex(self.images, listed["id"].cast(pl.String).fill_null("").to_list())


def holds_boxes(proposal: ConfigProposal, role: str) -> bool:
    with suppress(InputError):
        _read(proposal, role, "box", box_format="xywh")
        return True
    return False


def box_source(proposal: ConfigProposal, role: str, shape: Shape) -> BoxSource:
    _guess_annotator(proposal, role)
    if shape == "box":
        map_boxes(proposal, role)

    def reading(why: str, **keys: Any) -> Reading:
        return {f"{role}.{key}": (value, why) for key, value in keys.items()}

    try:
        boxes, name = _read(proposal, role, shape)
    except InputError:
        yolo = read_as_yolo(proposal, role, shape)
    else:
        is_scaled = name in TABLE_FORMATS and _is_normalized(boxes)
        scale = reading("no number is far above 1", normalized=True) if is_scaled else {}
        readings: list[Reading] = [{**reading("", format=name), **scale}]
        if name == "coco" and role != "truth" and shape == "box":
            readings.append({**readings[0], **reading(_LIKELIEST, box_format="xyxy")})
        return BoxSource(boxes, name, readings)

    try:  # the files do not say what their four numbers are
        boxes, name = _read(proposal, role, shape, box_format="xywh")
    except InputError:
        if yolo is None:
            raise
        return BoxSource(yolo, "yolo", [reading("its lines are polygons or poses", format="yolo")])
    is_scaled = _is_normalized(boxes)
    common = {
        **reading("each line holds a class and a box" if name == "text" else "", format=name),
        **(reading("no number is far above 1", normalized=True) if is_scaled else {}),
    }
    formats = _box_formats(boxes, is_scaled)
    readings = [{**common, **reading(_LIKELIEST, box_format=own)} for own in formats]
    if name == "text" and is_scaled and yolo:
        as_yolo = reading(_LIKELIEST, format="yolo")
        if _are_inside_as_centres(yolo, proportion=1 if role == "truth" else 0.9):
            return BoxSource(yolo, "yolo", [as_yolo, *readings])
        readings.append(as_yolo)
    return BoxSource(boxes, name, readings)


def class_numberings(proposal: ConfigProposal, truth: BoxSource, model: BoxSource) -> list[Reading]:
    """Return the ways to name the predictions' class numbers, with the likeliest first."""
    if not model.has_only_class_numbers:
        return [{}]
    lists = [c.under("predictions.classes") for c in class_lists(proposal, "predictions", "truth")]
    if truth.format == "labelstudio" and not truth.has_only_class_numbers:
        names = sorted(truth.boxes.rows["label"].drop_nulls().unique())
        why = "the truth's classes in alphabetical order, as Label Studio numbers them"
        return [
            *lists,
            *({"predictions.classes": (dict(enumerate(names, n)), why)} for n in (0, 1)),
        ]
    offsets = label_offsets("class numbers")
    if model.boxes.refers_to_ids or truth.has_only_class_numbers:
        return [{}, *lists, *offsets]
    if truth.boxes.categories is None:  # the truth has no numbers that the predictions could share
        return lists or [{}]
    return [*lists, {}, *offsets]


def read_as_yolo(proposal: ConfigProposal, role: str, shape: Shape) -> BoxSet | None:
    with suppress(InputError):
        if proposal.entry(role).listing([".txt"]):
            return read_boxes(proposal.request(role, shape, format="yolo"))
    return None


def fields_per_line(proposal: ConfigProposal) -> int:
    """Return the length of the predictions' first lines, or 0 if they are not a folder of text."""
    entry = proposal.entry("predictions")
    names = entry.listing([".txt"])[:_FILES_TRIED] if entry.is_folder else []
    return max((len(entry.consult(name).partition(b"\n")[0].split()) for name in names), default=0)


def data_yamls(proposal: ConfigProposal) -> list[str]:
    """Return the truth if it is a data YAML, or else those in its folder, nearest first."""
    if is_project(proposal.source("truth")):
        return [proposal.path("truth")]
    entry, found = proposal.entry("truth"), []
    if not entry.is_folder or entry.shards:
        return []
    names = entry.listing([".yaml", ".yml"])
    if len(entry.listing([".xml", ".json"])) > len(entry.listing([".txt"])):
        names = [name for name in names if name in _USUAL_YAML_NAMES]  # the truth is not YOLO text
    names.sort(key=lambda n: (n.count("/"), PurePosixPath(n).name not in _USUAL_YAML_NAMES))
    for name in names:
        with suppress(InputError):  # label files may lie beside a YAML that only lists the classes
            if DataYaml.of(entry.part(name)).splits_present():
                found.append(entry.file(name).address)
    return found


def predicted_splits(
    proposal: ConfigProposal, yamls: list[str], shape: Shape, predicted: list[str]
) -> list[Reading]:
    """Return the splits of these data sets that hold the most predicted images."""
    counted: list[tuple[int, Reading]] = []
    for address, split in _splits(proposal, yamls):
        if split == "train" and any(count == len(predicted) for count, _ in counted):
            continue  # it is slow to read, and cannot hold more
        count, reading = 0, dict[str, tuple[Any, str]]()
        with suppress(InputError):
            source = Source.model_validate({"path": address, "split": split})
            images = read_project(Store(), source, shape, lends_images=False).images
            names = [] if images is None else images["name"].to_list()
            count = int((ImageIndex(names).find(predicted) >= 0).sum())
        if address != proposal.path("truth"):
            reading["truth.path"] = relative(address), "the data set's YAML file, in that folder"
        if split not in ("val", "valid", "validation"):
            why = "it holds the predicted images" if count else "the data set has no `val` split"
            reading["truth.split"] = split, why
        counted.append((count, reading))
    most = max(count for count, _ in counted)
    return [reading for count, reading in counted if count == most]


def _splits(proposal: ConfigProposal, yamls: list[str]) -> Iterator[tuple[str, str]]:
    for address in yamls:
        entry = Store().open(DATA_YAML, address, proposal.values.get("truth.encoding"))
        yield from ((address, split) for split in DataYaml.of(entry).splits_present() or ["val"])


def _guess_annotator(proposal: ConfigProposal, role: str) -> None:
    request = proposal.request(role)
    try:
        if detect_format(request).format == "labelstudio":
            read_boxes(request)
    except InputError as error:
        if error.code == "ambiguous_input":
            why = "some images were labelled more than once; or write last, or a user's id"
            proposal.guess(f"{role}.annotator", "first", why)


def _read(proposal: ConfigProposal, role: str, shape: Shape, **keys: Any) -> tuple[BoxSet, str]:
    annotator = proposal.values.get(f"{role}.annotator")
    request = proposal.request(role, shape, annotator=annotator, **keys)
    return read_boxes(request), request.entry.format or ""


def _is_normalized(boxes: BoxSet) -> bool:
    small = pl.all_horizontal(pl.col(NUMBERS).abs() <= 2).all()
    return len(boxes.rows) > 0 and bool(boxes.rows.select(small).item())


def _are_inside_as_centres(boxes: BoxSet, proportion: float) -> bool:
    a, b, c, d = (pl.col(name) for name in NUMBERS)
    inside = pl.max_horizontal((a - 0.5).abs() + c / 2, (b - 0.5).abs() + d / 2) <= 0.5 + _EDGE
    return bool(boxes.rows.select(inside.mean() >= proportion).item())


def _box_formats(boxes: BoxSet, normalized: bool) -> list[str]:
    a, b, c, d = (pl.col(name) for name in NUMBERS)
    corners = ["xyxy"] if boxes.rows.select(((c >= a) & (d >= b)).all()).item() else []
    centred = normalized and _are_inside_as_centres(boxes, proportion=1)
    return [*corners, *(["cxcywh", "xywh"] if centred else ["xywh", "cxcywh"])]
