"""Label Studio's JSON and JSON-MIN exports. Coordinates are percentages of the image's size."""

import base64
import re
from contextlib import suppress
from typing import Annotated, Any
from urllib.parse import parse_qsl, unquote

import msgspec
import polars as pl

from evalpipe.io.formats.boxes.box_set import BoxSet, Request
from evalpipe.io.formats.boxes.brush import brush_patch
from evalpipe.io.formats.boxes.drawing import Drawing, Figure
from evalpipe.io.formats.boxes.fields import is_upright
from evalpipe.io.formats.boxes.label_studio_tasks import Result, Task, Work, chosen_work, read_tasks
from evalpipe.io.formats.images import PHOTO_ENDINGS
from evalpipe.io.formats.json_text import convert_json
from evalpipe.io.formats.labels import tidy
from evalpipe.io.formats.outlines import Corners, Outline, Point, box_around, ellipse, turned
from evalpipe.model.errors import InputError, Problems, examples

_KINDS = ("rectangle", "polygon", "ellipse", "brush")
# These describe the image or another region, and enclose nothing themselves.
_REMARKS = {"", "choices", "textarea", "number", "rating", "taxonomy", "datetime", "relation"}
_VALUE = {
    "x", "y", "width", "height", "rotation", "radiusX", "radiusY", "points", "closed", "rle",
    "format", "labels", *(f"{kind}labels" for kind in _KINDS),
}  # fmt: skip
_UPLOAD_PREFIX = re.compile(r"^.*?\bupload/(?:\d+/)?[0-9a-f]{8}-")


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
        (file, task) for file in range(len(drawing.files)) for task in read_tasks(drawing, file)
    ]
    works = chosen_work(request, [task for _, task in tasks])
    hulls = 0
    for (file, task), work in zip(tasks, works, strict=True):
        with problems.collect():
            hulls += _read_task(drawing, file, task, work or Work())
    problems.raise_any()
    if request.shape == "box":
        entry.findings.add("rotated_as_hull", hulls, side=entry.role.side)
    boxes = drawing.boxes()
    assert boxes.images is not None
    if not request.scored:
        boxes.images = boxes.images.with_columns(
            labelled=pl.Series([bool(w) for w in works], dtype=pl.Boolean)
        )
        boxes.other_ids = [tidy(task.id) for _, task in tasks]
    if request.fields:
        fields = [{key: tidy(value) for key, value in task.data.items()} for _, task in tasks]
        frame = pl.DataFrame(fields, infer_schema_length=None)
        boxes.image_fields = frame.with_columns(name=boxes.images["name"])
    return boxes


def _read_task(drawing: Drawing, file: int, task: Task, work: Work) -> int:
    """Gives the number of rotated rectangles."""
    place = f"{drawing.request.entry.place(drawing.files[file])}, task {task.id}"
    regions = [(n, result) for n, result in enumerate(work.result, 1) if result.kind in _KINDS]
    sizes = {(result.original_width, result.original_height) for _, result in regions}
    targets = {(result.to_name, result.item_index or 0) for _, result in regions}
    if len(sizes) > 1 or len(targets) > 1 or any(r.kind.startswith("video") for r in work.result):
        raise InputError(
            place,
            "its regions lie on several images, or on a video",
            "Export a project that has one image a task.",
        )
    image = _image_name(task, place)
    drawing.add_image(image, *next(iter(sizes), (None, None)))
    # With <Rectangle> and <Labels> apart, two results share the region's id.
    labels_by_id = {r.id: r.labels for r in work.result if r.type == "labels" and r.id}
    region_ids = {result.id for _, result in regions}
    for result in work.result:
        alone = result.type == "labels" and result.id not in region_ids
        if alone or result.kind not in (*_KINDS, *_REMARKS):
            drawing.skip("".join(result.labels[:1]) or result.type)
    for number, result in regions:
        position = f"{number} of task {task.id}"
        at = drawing.place(file, position)
        labels = result.labels or labels_by_id.get(result.id or "", [])
        if len(labels) != 1:
            raise InputError(
                at, f"it needs one label, and has {examples(labels)}", "Give it exactly one."
            )
        if result.image_rotation:
            drawing.fields.doubt("image_rotation")
        marks = drawing.fields.marks(result.value, _VALUE, at)
        marks.score = next((s for s in (result.score, marks.score) if s is not None), work.score)
        corners, outline = _geometry(result, at, drawing.request.shape == "rotated_box")
        drawing.figures.append(Figure(file, position, image, labels[0], corners, marks, outline))
    return sum(
        r.kind == "rectangle" and not is_upright(r.value.get("rotation")) for _, r in regions
    )


def _geometry(result: Result, place: str, keeps_corners: bool) -> tuple[Corners, Outline | None]:
    """Shapes turn in pixels, not in percentages: a rectangle about its top left corner."""
    width, height = result.original_width, result.original_height
    if not width or not height:
        raise InputError(
            place,
            "`original_width` and `original_height` are missing, so its percentages have no size",
            "Export the project again.",
        )

    def pixels(x: float, y: float) -> Point:
        return x * width / 100, y * height / 100

    if result.kind == "brush":
        coded = convert_json(result.value, _Brush, place).rle
        patch = brush_patch(coded, int(width), int(height), place)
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
    points = turned(offsets, pixels(box.x, box.y), box.rotation or 0)
    return box_around(points), Outline.through(points) if keeps_corners else None


def _image_name(task: Task, place: str) -> str:
    """The file's own name, without what the server adds to an upload or a link."""
    texts: dict[str, Any] = {k: v for k, v in task.data.items() if isinstance(v, str)}
    names = {key: _file_in(link) for key, link in texts.items()}
    photos = [name for name in names.values() if name.lower().endswith(PHOTO_ENDINGS)]
    candidates = [names["image"]] if "image" in names else photos or list(names.values())
    if len(candidates) != 1:
        raise InputError(
            place,
            f"`data` does not say which image this is; it has {examples(task.data)}",
            "Give the image's path under the key `image`.",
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
