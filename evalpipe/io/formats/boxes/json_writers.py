"""The JSON that detectors write, each kind with the mapping that reads it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import msgspec

from evalpipe.io.formats.json_text import DECODE_ERRORS
from evalpipe.io.storage.store import Entry
from evalpipe.model.errors import InputError

_SIGN = re.compile(rb'"box"\s*:\s*\{|"(bboxes|predictions)"\s*:\s*\[')
_BYTES_SEARCHED = 1 << 20
_IMAGE_KEYS = ("image", "image_path", "img_path", "file_name", "filename", "image_id", "file", "id")


@dataclass(frozen=True)
class Writer:
    name: str
    sign: str  # what tells its output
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
    """The tool that wrote this file, with its mapping from the file's root."""
    if not _SIGN.search(data, 0, _BYTES_SEARCHED):
        return None
    try:
        tree = msgspec.json.decode(data)
    except DECODE_ERRORS:
        return None
    if writer := _of_one_image(tree):
        return _rooted(writer, "$", tree)
    results = tree.values() if isinstance(tree, dict) else tree if isinstance(tree, list) else ()
    for result in results:
        if writer := _of_one_image(result):
            if isinstance(tree, dict):
                return _rooted(writer, "$.*", result, image="$key")
            return _rooted(writer, "$[*]", result, image=_image_in(result, entry.place(name)))
    return None


def _of_one_image(result: Any) -> Writer | None:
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
    """The column that names the image of one result in a list of results."""
    is_object = isinstance(result, dict)
    first = _first_object(result.get("predictions") if is_object else result)
    for key in _IMAGE_KEYS:
        if is_object and isinstance(result.get(key), str | int):
            return f"$[*].{key}"
        if key != "id" and isinstance(first.get(key), str | int):
            return key
    raise InputError(
        place,
        "this list of results does not name the image of each",
        "Save a mapping from each image's name to its result, or one file an image.",
    )


def _rooted(writer: Writer, root: str, result: Any, **columns: str) -> Writer:
    for role, column in writer.columns.items():
        columns[role] = root + column[1:] if column.startswith("$") else column
    size = result.get("image") if writer is ROBOFLOW else None
    if isinstance(size, dict) and {"width", "height"} <= size.keys():
        columns |= {f"image_{side}": f"{root}.image.{side}" for side in ("width", "height")}
    return replace(writer, records=root + writer.records, columns=columns)
