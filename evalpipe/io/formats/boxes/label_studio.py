"""Label Studio's JSON and JSON-MIN exports. Coordinates are percentages of the image's size."""

import base64
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import Annotated, Any
from urllib.parse import parse_qsl, unquote

import msgspec
import numpy as np
import polars as pl

from evalpipe.io.formats.boxes.box_set import BoxSet, Request
from evalpipe.io.formats.boxes.drawing import Drawing, DrawnShape
from evalpipe.io.formats.boxes.fields import is_upright
from evalpipe.io.formats.images import PHOTO_ENDINGS, too_many_pixels
from evalpipe.io.formats.json_text import convert_json, read_json
from evalpipe.io.formats.labels import tidy
from evalpipe.io.formats.outlines import (
    Corners,
    Outline,
    Patch,
    Point,
    box_around,
    ellipse,
    rotated,
)
from evalpipe.model import limits
from evalpipe.model.errors import InputError, Problems, examples

_BOOKKEEPING = {
    "created_at", "updated_at", "updated_by", "project", "task", "meta", "file_upload", "drafts",
    "inner_id", "total_annotations", "cancelled_annotations", "total_predictions", "comment_count",
    "unresolved_comment_count", "last_comment_updated_at", "comment_authors", "comments",
    "agreement", "is_labeled", "overlap", "allow_skip", "state", "lead_time", "prediction",
    "result_count", "unique_id", "import_id", "last_action", "last_created_by", "bulk_created",
    "parent_prediction", "parent_annotation", "draft_created_at", "created_ago", "history",
    "created_username", "reviews", "cluster", "neighbors", "mislabeling", "model", "model_run",
    "from_name", "origin", "readonly", "hidden", "parentID", "from_id", "to_id", "direction",
    "labels",
}  # fmt: skip
# JSON-MIN drops a region's type, so the first of these keys that it has gives the type.
_TYPE_BY_KEY = {
    "sequence": "videorectangle", "rle": "brush", "points": "polygon", "radiusX": "ellipse",
    "height": "rectangle", "x": "keypoint",
}  # fmt: skip
_GEOMETRY_KEYS = (*_TYPE_BY_KEY, "y", "width", "radiusY", "rotation")
_Side = Annotated[float, msgspec.Meta(ge=1, le=2**31)]

_KINDS = ("rectangle", "polygon", "ellipse", "brush")
# These describe the image or another region, and enclose nothing themselves.
_NOT_SHAPES = {"", "choices", "textarea", "number", "rating", "taxonomy", "datetime", "relation"}
_VALUE = {
    "x", "y", "width", "height", "rotation", "radiusX", "radiusY", "points", "closed", "rle",
    "format", "labels", *(f"{kind}labels" for kind in _KINDS),
}  # fmt: skip
_UPLOAD_PREFIX = re.compile(r"^.*?\bupload/(?:\d+/)?[0-9a-f]{8}-")

_CHANNELS = 4
_HALF_COVERED = 128  # the brush's edge is anti-aliased


class Result(msgspec.Struct):
    type: str
    value: dict[str, Any] = {}
    id: str | int | None = None
    to_name: str | None = None
    item_index: int | None = None
    original_width: _Side | None = None
    original_height: _Side | None = None
    image_rotation: float | None = None
    score: float | None = None

    @property
    def kind(self) -> str:
        return self.type.lower().removesuffix("labels")

    @property
    def labels(self) -> list[str]:
        labels = self.value.get(self.type.lower()) or []
        return [tidy(label) for label in (labels if isinstance(labels, list) else [labels])]


class Annotation(msgspec.Struct):
    """An annotation or a prediction."""

    result: list[Result] = []
    id: str | int | None = None
    completed_by: int | str | dict[str, Any] | None = None
    model_version: str | int | None = None
    was_cancelled: bool | None = None
    ground_truth: bool | None = None
    score: float | None = None
    created_at: Any = None

    @property
    def authors(self) -> list[str]:
        """The names by which `annotator` can select it."""
        who = self.completed_by
        names = [who.get("email"), who.get("id")] if isinstance(who, dict) else [who]
        return [tidy(name) for name in (*names, self.model_version) if name is not None]


class Task(msgspec.Struct):
    data: dict[str, Any]
    id: str | int | None = None
    annotations: list[Annotation] = []
    completions: list[Annotation] = []  # their name before version 1
    predictions: list[Annotation | int] = []  # an export may hold only their ids


def _read_tasks(drawing: Drawing, file: int) -> list[Task]:
    entry, name = drawing.request.entry, drawing.files[file]
    tree = read_json(entry, list[dict[str, Any]] | dict[str, Any], name)
    trees = tree if isinstance(tree, list) else [tree]
    if any("data" not in row and "annotation_id" in row for row in trees):
        trees = _from_json_min(trees)
    tasks: list[Task] = convert_json(trees, list[Task], entry.place(name))
    known = {
        shape: {*_BOOKKEEPING, *shape.__struct_fields__} for shape in (Task, Annotation, Result)
    }
    for task in trees:
        drawing.fields.check_file(task, known[Task], "task.")
        for annotation in task.get("predictions" if drawing.request.scored else "annotations", []):
            if isinstance(annotation, dict):
                drawing.fields.check_file(annotation, known[Annotation], "annotation.")
                for result in annotation.get("result", []):
                    drawing.fields.check_file(result, known[Result], "result.")
    return tasks


def _select_annotations(request: Request, tasks: Sequence[Task]) -> list[Annotation | None]:
    """Select one annotation or prediction per task, or None if it has no eligible one."""
    wanted, offered = request.source.annotator, [_finished(request, task) for task in tasks]
    authors = list(
        dict.fromkeys(w.authors[0] for annotations in offered for w in annotations if w.authors)
    )
    chosen: list[Annotation | None] = []
    for task, annotations in zip(tasks, offered, strict=True):
        if wanted in ("first", "last"):
            annotations = annotations[:1] if wanted == "first" else annotations[-1:]
        elif wanted is not None:
            annotations = [annotation for annotation in annotations if wanted in annotation.authors]
        annotations = [
            annotation for annotation in annotations if annotation.ground_truth
        ] or annotations
        if len(annotations) > 1:
            raise InputError(
                f"{request.entry.place()}, task {task.id}",
                f"the image was labelled {len(annotations)} times, and only one can be scored",
                f"Add `annotator` to this source: first, last, or one of {examples(authors)}.",
                "ambiguous_input",
            )
        chosen.append(annotations[0] if annotations else None)
    if tasks and not any(chosen):
        what = "prediction" if request.scored else "finished annotation"
        raise InputError(
            request.entry.place(),
            f"no task has a {what}" + (f" by '{wanted}'" if wanted else ""),
            f"Set `annotator` to one of {examples(authors)}." if authors else "Check the export.",
            "no_data",
        )
    passed_over = sum(map(len, offered)) - sum(annotation is not None for annotation in chosen)
    request.entry.findings.add("annotations_passed_over", passed_over, side=request.entry.role.side)
    return chosen


def _finished(request: Request, task: Task) -> list[Annotation]:
    annotations = task.predictions if request.scored else [*task.annotations, *task.completions]
    finished = [
        annotation
        for annotation in annotations
        if isinstance(annotation, Annotation) and not annotation.was_cancelled
    ]
    # JSON-MIN lists the newest first, so the order in the file is only the last resort.
    with suppress(TypeError, ValueError):
        return sorted(
            finished, key=lambda annotation: datetime.fromisoformat(annotation.created_at)
        )
    if all(isinstance(annotation.id, int) for annotation in finished):
        return sorted(finished, key=lambda annotation: int(annotation.id or 0))
    return finished


def _from_json_min(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Convert JSON-MIN, which has one row per annotation and regions under their control's name."""
    tasks: dict[str, dict[str, Any]] = {}
    for row in rows:
        regions = [
            region
            for value in row.values()
            if isinstance(value, list)
            for region in value
            if isinstance(region, dict)
        ]
        data = {
            key: value
            for key, value in row.items()
            if key not in _BOOKKEEPING and key != "annotator" and isinstance(value, str)
        }
        task: dict[str, Any] = {"id": row.get("id"), "data": data, "annotations": []}
        task = tasks.setdefault(str(row.get("id")), task)
        if regions or row.get("annotation_id") not in (None, ""):  # else nobody has labelled it
            task["annotations"].append(
                {
                    "id": row.get("annotation_id"),
                    "completed_by": row.get("annotator"),
                    "created_at": row.get("created_at"),
                    "result": _as_results(regions),
                }
            )
    return list(tasks.values())


def _as_results(regions: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Convert JSON-MIN regions. A region is repeated under each control that describes it."""

    def geometry(region: dict[str, Any]) -> str:
        return repr([region.get(key) for key in _GEOMETRY_KEYS])

    def label_key(region: dict[str, Any]) -> str | None:
        return next((key for key in region if key.endswith("labels")), None)

    labelled, results = {geometry(region) for region in regions if label_key(region)}, []
    for region in regions:
        key = label_key(region)
        shape = next((name for sign, name in _TYPE_BY_KEY.items() if sign in region), "")
        if key is None and (not shape or geometry(region) in labelled):
            continue
        value = dict(region)
        sizes = {side: value.pop(side, None) for side in ("original_width", "original_height")}
        if key == "labels":
            key = f"{shape}labels"
            value[key] = value.pop("labels")
        results.append({"type": key or shape, "value": value, **sizes})
    return results


class _Rectangle(msgspec.Struct):
    x: float
    y: float
    width: float
    height: float
    rotation: float | None = None


class _Ellipse(msgspec.Struct, rename="camel"):
    x: float
    y: float
    radius_x: float
    radius_y: float
    rotation: float | None = None


class _Polygon(msgspec.Struct):
    points: Annotated[list[Point], msgspec.Meta(min_length=3)]


class _Brush(msgspec.Struct):
    rle: list[int]


def read_label_studio(request: Request) -> BoxSet:
    entry, problems = request.entry, Problems()
    drawing = Drawing(request, entry.files([".json"]), "region")
    tasks = [
        (file, task) for file in range(len(drawing.files)) for task in _read_tasks(drawing, file)
    ]
    annotations = _select_annotations(request, [task for _, task in tasks])
    hulls = 0
    for (file, task), annotation in zip(tasks, annotations, strict=True):
        with problems.collect():
            hulls += _read_task(drawing, file, task, annotation or Annotation())
    problems.raise_any()
    if request.shape == "box":
        entry.findings.add("rotated_as_hull", hulls, side=entry.role.side)
    boxes = drawing.boxes()
    assert boxes.images is not None
    if not request.scored:
        boxes.images = boxes.images.with_columns(
            labelled=pl.Series([bool(w) for w in annotations], dtype=pl.Boolean)
        )
        boxes.other_ids = [tidy(task.id) for _, task in tasks]
    if request.fields:
        fields = [{key: tidy(value) for key, value in task.data.items()} for _, task in tasks]
        frame = pl.DataFrame(fields, infer_schema_length=None)
        boxes.image_fields = frame.with_columns(name=boxes.images["name"])
    return boxes


def _read_task(drawing: Drawing, file: int, task: Task, annotation: Annotation) -> int:
    """Add a task's regions to the drawing, and return the number of rotated rectangles."""
    place = f"{drawing.request.entry.place(drawing.files[file])}, task {task.id}"
    regions = [
        (n, result) for n, result in enumerate(annotation.result, 1) if result.kind in _KINDS
    ]
    sizes = {(result.original_width, result.original_height) for _, result in regions}
    targets = {(result.to_name, result.item_index or 0) for _, result in regions}
    if (
        len(sizes) > 1
        or len(targets) > 1
        or any(r.kind.startswith("video") for r in annotation.result)
    ):
        raise InputError(
            place,
            "its regions lie on several images, or on a video",
            "Export a project that has one image per task.",
            "unsupported_format",
        )
    image = _image_name(task, place)
    drawing.add_image(image, *next(iter(sizes), (None, None)))
    # With <Rectangle> and <Labels> apart, two results share the region's id.
    labels_by_id = {r.id: r.labels for r in annotation.result if r.type == "labels" and r.id}
    region_ids = {result.id for _, result in regions}
    for result in annotation.result:
        alone = result.type == "labels" and result.id not in region_ids
        if alone or result.kind not in (*_KINDS, *_NOT_SHAPES):
            drawing.skip("".join(result.labels[:1]) or result.type)
    for number, result in regions:
        position = f"{number} of task {task.id}"
        at = drawing.place(file, position)
        labels = result.labels or labels_by_id.get(result.id or "", [])
        if len(labels) != 1:
            raise InputError(
                at,
                f"it needs one label, and has {examples(labels)}",
                "Give it exactly one.",
                "invalid_value",
            )
        if result.image_rotation:
            drawing.fields.doubt("image_rotation")
        marks = drawing.fields.read_attributes(result.value, _VALUE, at)
        marks.score = next(
            (s for s in (result.score, marks.score) if s is not None), annotation.score
        )
        corners, outline = _geometry(result, at, drawing.request.shape == "rotated_box")
        drawing.figures.append(
            DrawnShape(file, position, image, labels[0], corners, marks, outline)
        )
    return sum(
        r.kind == "rectangle" and not is_upright(r.value.get("rotation")) for _, r in regions
    )


def _geometry(result: Result, place: str, keeps_corners: bool) -> tuple[Corners, Outline | None]:
    """Convert a region to pixels, then rotate it. A rectangle rotates about its top left corner."""
    width, height = result.original_width, result.original_height
    if not width or not height:
        raise InputError(
            place,
            "`original_width` and `original_height` are missing, so its percentages cannot be "
            "converted to pixels",
            "Export the project again.",
            "missing_value",
        )

    def pixels(x: float, y: float) -> Point:
        return x * width / 100, y * height / 100

    if result.kind == "brush":
        coded = convert_json(result.value, _Brush, place).rle
        patch = _brush_patch(coded, int(width), int(height), place)
        return patch.corners(), Outline(patches=(patch,))
    if result.kind == "polygon":
        points = [pixels(*point) for point in convert_json(result.value, _Polygon, place).points]
        return box_around(points), Outline.through(points)
    if result.kind == "ellipse":
        oval = convert_json(result.value, _Ellipse, place)
        radii = pixels(oval.radius_x, oval.radius_y)
        return ellipse(pixels(oval.x, oval.y), radii, oval.rotation or 0)
    box = convert_json(result.value, _Rectangle, place)
    w, h = pixels(box.width, box.height)
    offsets = ((0, 0), (w, 0), (w, h), (0, h))
    points = rotated(offsets, pixels(box.x, box.y), box.rotation or 0)
    return box_around(points), Outline.through(points) if keeps_corners else None


def _image_name(task: Task, place: str) -> str:
    """Return the image's file name, without what the server adds to an upload or a link."""
    texts: dict[str, Any] = {k: v for k, v in task.data.items() if isinstance(v, str)}
    names = {key: _file_in(link) for key, link in texts.items()}
    photos = [name for name in names.values() if name.lower().endswith(PHOTO_ENDINGS)]
    candidates = [names["image"]] if "image" in names else photos or list(names.values())
    if len(candidates) != 1:
        raise InputError(
            place,
            f"`data` does not say which image this is; it has {examples(task.data)}",
            "Give the image's path under the key `image`.",
            "missing_column",
        )
    return tidy(candidates[0])


def _file_in(link: str) -> str:
    """Return the file that a link names: by its path, or by the query of a storage proxy."""
    path, _, query = link.partition("?")
    parameters = dict(parse_qsl(query))
    if "d" in parameters:  # local storage
        return parameters["d"]
    if "fileuri" in parameters:  # cloud storage
        with suppress(ValueError):
            return base64.urlsafe_b64decode(parameters["fileuri"].replace(" ", "+")).decode()
    return _UPLOAD_PREFIX.sub("", parameters.get("filepath") or unquote(path))


class _Bits:
    def __init__(self, data: bytes) -> None:
        self._data, self._at = data, 0

    def take(self, count: int) -> int:
        first, self._at = self._at // 8, self._at + count
        last = -(-self._at // 8)
        if last > len(self._data):
            raise ValueError
        return int.from_bytes(self._data[first:last], "big") >> (-self._at % 8) & ((1 << count) - 1)


def _brush_patch(coded: list[int], width: int, height: int, place: str) -> Patch:
    """Decode a brush stroke to the pixels that are at least half as opaque as its centre.

    The stroke is the RGBA bytes of the whole image, run-length coded in a stream of bits.
    """
    if width * height > limits.IMAGE_PIXELS:
        raise too_many_pixels(place)
    try:
        values, lengths = _runs(_Bits(bytes(coded)), width * height * _CHANNELS)
    except ValueError:
        raise InputError(
            place,
            "the brush's `rle` does not cover its image",
            "Export the project again.",
            "invalid_value",
        ) from None
    # Alpha is the last byte of a pixel, so a run holds one alpha per pixel that ends in it.
    alphas = np.diff(np.cumsum(lengths) // _CHANNELS, prepend=0)
    levels = np.array(values)
    full = max(int(levels[alphas > 0].max()), 1)
    pixels = np.repeat(levels * 255 >= _HALF_COVERED * full, alphas)
    return Patch.of(0, 0, pixels.reshape(height, width))


def _runs(bits: _Bits, size: int) -> tuple[list[int], list[int]]:
    """The header gives the number of values, their width, and four widths for a run's length."""
    if bits.take(32) != size:
        raise ValueError
    value_width = bits.take(5) + 1
    length_widths = [bits.take(4) + 1 for _ in range(4)]
    values, lengths, left = list[int](), list[int](), size
    while left > 0:
        repeats = bits.take(1)
        count = bits.take(length_widths[bits.take(2)]) + 1
        values += [bits.take(value_width) for _ in range(1 if repeats else count)]
        lengths += [count] if repeats else [1] * count
        left -= count
    if left:
        raise ValueError
    return values, lengths
