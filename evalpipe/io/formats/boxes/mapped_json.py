"""Boxes in JSON of any layout, read by the config's mapping or by that of a known detector."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import msgspec

from evalpipe.io.formats.boxes.box_set import BoxSet, Request
from evalpipe.io.formats.boxes.fields import ROTATED_TASK, FieldLog, may_matter
from evalpipe.io.formats.boxes.headers import BOX_HEADERS
from evalpipe.io.formats.boxes.points import CORNERS
from evalpipe.io.formats.boxes.table import boxes_in_table
from evalpipe.io.formats.json_text import DECODE_ERRORS
from evalpipe.io.formats.labels import Numbering
from evalpipe.io.storage.store import Entry
from evalpipe.model.errors import InputError, examples

_SIGN = re.compile(rb'"box"\s*:\s*\{|"(bboxes|predictions)"\s*:\s*\[')
_BYTES_SEARCHED = 1 << 20
_IMAGE_KEYS = ("image", "image_path", "img_path", "file_name", "filename", "image_id", "file", "id")


@dataclass(frozen=True)
class Writer:
    """A detector's JSON layout, with the mapping that reads it."""

    name: str
    sign: str  # how its output is recognised
    records: str
    columns: Mapping[str, str]
    harmless: tuple[str, ...] = ()
    has_names: bool = True  # or else positions in the model's class list


# From ObjectDetectionPipeline.postprocess; the zero-shot pipeline writes the same.
HUGGING_FACE = Writer(
    "Hugging Face",
    "`score`, `label` and a `box` of `xmin` to `ymax`",
    "[*]",
    {"label": "label", "score": "score", "box": "box"},
)
# From Results.summary, which to_json writes out.
ULTRALYTICS = Writer(
    "Ultralytics",
    "`name`, `confidence` and a `box` of `x1` to `y2`",
    "[*]",
    {"label": "name", "score": "confidence", "box": "box"},
    harmless=("class", "track_id"),
)
# From DetInferencer.pred2dict.
MMDETECTION = Writer(
    "MMDetection",
    "the lists `bboxes`, `labels` and `scores`",
    ".bboxes[*]",
    {"label": "$.labels[*]", "score": "$.scores[*]", "box": "@"},
    has_names=False,
)
# From ObjectDetectionPrediction, whose x and y are the centre.
ROBOFLOW = Writer(
    "Roboflow",
    "`predictions` with `x`, `y`, `width`, `height` and `confidence`",
    ".predictions[*]",
    {"label": "class", "score": "confidence", "cx": "x", "cy": "y", "w": "width", "h": "height"},
    harmless=("class_id", "detection_id", "image_path", "prediction_type", "tracker_id"),
)


def writer_of(entry: Entry, name: str, data: bytes) -> Writer | None:
    """Return the tool that wrote this file, with its mapping adapted to the file's root."""
    if not _SIGN.search(data, 0, _BYTES_SEARCHED):
        return None
    try:
        tree = msgspec.json.decode(data)
    except DECODE_ERRORS:
        return None
    if writer := _writer_of_result(tree):
        return _rooted(writer, "$", tree)
    results = tree.values() if isinstance(tree, dict) else tree if isinstance(tree, list) else ()
    for result in results:
        if writer := _writer_of_result(result):
            if isinstance(tree, dict):
                return _rooted(writer, "$.*", result, image="$key")
            return _rooted(writer, "$[*]", result, image=_image_in(result, entry.place(name)))
    return None


def _writer_of_result(result: Any) -> Writer | None:
    if isinstance(result, dict):
        if all(isinstance(result.get(key), list) for key in ("bboxes", "labels", "scores")):
            return MMDETECTION
        first = _first_object(result.get("predictions"))
        if {"x", "y", "width", "height", "confidence", "class"} <= first.keys():
            return ROBOFLOW
        is_empty = result.get("predictions") == [] and isinstance(result.get("image"), dict)
        return ROBOFLOW if is_empty else None
    first = _first_object(result)
    box = first.get("box")
    sides = box.keys() if isinstance(box, dict) else set()
    if {"score", "label"} <= first.keys() and {"xmin", "ymin", "xmax", "ymax"} <= sides:
        return HUGGING_FACE
    if {"name", "confidence"} <= first.keys() and {"x1", "y1", "x2", "y2"} <= sides:
        return ULTRALYTICS
    return None


def _first_object(items: Any) -> dict[str, Any]:
    return items[0] if isinstance(items, list) and items and isinstance(items[0], dict) else {}


def _image_in(result: Any, place: str) -> str:
    """Return the path to the image name of one result in a list of results."""
    is_object = isinstance(result, dict)
    first = _first_object(result.get("predictions") if is_object else result)
    for key in _IMAGE_KEYS:
        if is_object and isinstance(result.get(key), str | int):
            return f"$[*].{key}"
        if key != "id" and isinstance(first.get(key), str | int):
            return key
    raise InputError(
        place,
        "this list of results does not name the image of each result",
        "Save a mapping from each image's name to its result, or one file per image.",
        "missing_column",
    )


def _rooted(writer: Writer, root: str, result: Any, **columns: str) -> Writer:
    for role, column in writer.columns.items():
        columns[role] = root + column[1:] if column.startswith("$") else column
    size = result.get("image") if writer is ROBOFLOW else None
    if isinstance(size, dict) and {"width", "height"} <= size.keys():
        columns |= {f"image_{side}": f"{root}.image.{side}" for side in ("width", "height")}
    return replace(writer, records=root + writer.records, columns=columns)


def read_record_boxes(request: Request, writer: Writer | None) -> BoxSet:
    from evalpipe.io.formats.records.reader import read_records

    if writer is not None:
        request = _mapped_as(writer, request)
    table = read_records(request.entry, request.source, BOX_HEADERS, "image")
    if writer is not None:
        table.used.update(writer.harmless)
        if writer.name == ULTRALYTICS.name and table.outlines:
            raise InputError(
                table.place(table.outlines[0]),
                "the box has four corners, so it is a rotated one",
                ROTATED_TASK,
                "wrong_task",
            )
    if request.shape == "rotated_box" and table.outlines:
        raise InputError(
            table.place(table.outlines[0]),
            "`box` would read this outline as the upright box around it",
            "Map each corner instead: `columns: {x1: …, y1: …}` up to y4.",
            "wrong_task",
        )
    boxes = boxes_in_table(request, table)
    log = FieldLog(request, boxes.box_format)
    for field in table.outside:
        if may_matter(field.key):
            for value in field.values:
                log.check_file({field.key: value}, (), "$..")
    log.report()
    if writer is not None and writer.has_names:
        boxes.named = request.source.columns["label"] == writer.columns["label"]
    elif writer is not None:
        _number_by_position(request, boxes)
    return boxes


def _mapped_as(writer: Writer, request: Request) -> Request:
    source = request.source
    changes: dict[str, object] = {
        "records": writer.records,
        "columns": dict([*writer.columns.items(), *source.columns.items()]),
    }
    if writer.name == ULTRALYTICS.name and request.shape == "rotated_box":
        named = {role: column for role, column in writer.columns.items() if role != "box"}
        changes["columns"] = named | {c: f"box.{c}" for c in CORNERS} | source.columns
    if writer.name == MMDETECTION.name:
        changes["box_format"] = source.box_format or "xyxy"
    return replace(request, source=source.model_copy(update=changes))


def _number_by_position(request: Request, boxes: BoxSet) -> None:
    """MMDetection numbers a COCO file's categories from 0, in the file's order."""
    source, entry = request.source, request.entry
    boxes.numbered = True
    categories = request.truth.categories if request.truth else None
    if categories is None or source.explains_labels:
        return
    boxes.categories = Numbering.from_zero(categories.names)
    listed = examples(f"{position}: {name}" for position, name in enumerate(categories.names))
    entry.findings.add("json_labels_by_position", side=entry.role.side, classes=listed)
