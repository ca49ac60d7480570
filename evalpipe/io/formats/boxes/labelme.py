"""LabelMe, and AnyLabeling which extends it: one JSON file per image."""

import base64
import math
from typing import Any

import msgspec
import numpy as np

from evalpipe.io.formats.boxes.box_set import BoxSet, Request
from evalpipe.io.formats.boxes.drawing import Drawing, DrawnShape
from evalpipe.io.formats.images import opened
from evalpipe.io.formats.json_text import convert_json, read_json
from evalpipe.io.formats.outlines import Corners, Outline, Patch, Point, box_around, ellipse
from evalpipe.model.errors import InputError, Problems

_ROTATED = ("oriented_rectangle", "rotation")
_FEWEST_POINTS = {"rectangle": 2, "circle": 2, "mask": 2, "polygon": 3} | dict.fromkeys(_ROTATED, 4)
_NO_CLASSES = ("__ignore__", "_background_")
_FILE = {
    "version", "flags", "shapes", "imagePath", "imageData", "imageWidth", "imageHeight",
    "lineColor", "fillColor", "description", "text",
}  # fmt: skip
_SHAPE = {
    "label", "points", "shape_type", "group_id", "mask", "flags", "attributes", "description",
    "line_color", "fill_color", "text", "kie_linking", "direction", "occluded", "truncated",
}  # fmt: skip


class _Shape(msgspec.Struct):
    label: str | int
    points: list[Point]
    shape_type: str | None = None
    group_id: int | str | None = None
    mask: str | None = None
    flags: dict[str, Any] | None = None
    attributes: Any = None

    @property
    def kind(self) -> str:
        return (self.shape_type or "polygon").strip().lower()


class _File(msgspec.Struct, rename="camel"):
    shapes: list[_Shape]
    image_width: float | None = None
    image_height: float | None = None


def read_labelme(request: Request) -> BoxSet:
    entry, problems = request.entry, Problems()
    drawing = Drawing(request, entry.files([".json"]), "shape")
    regions = 0
    for file, name in enumerate(drawing.files):
        with problems.collect():
            tree = read_json(entry, dict[str, Any], name)
            content = convert_json(tree, _File, entry.place(name))
            drawing.fields.check_file(tree, _FILE, "")
            image = entry.stem(name)
            drawing.add_image(
                image, content.image_width, content.image_height, tree.get("imagePath")
            )
            for position, (shape, fields) in enumerate(
                zip(content.shapes, tree["shapes"], strict=True), 1
            ):
                if shape.label in _NO_CLASSES:
                    regions += 1
                elif shape.kind not in _FEWEST_POINTS:
                    drawing.skip(shape.label, grouped=shape.group_id is not None)
                else:
                    drawing.figures.append(_figure(drawing, file, position, image, shape, fields))
    problems.raise_any()
    entry.findings.add("ignore_regions", regions, side=entry.role.side, label="__ignore__")
    return drawing.boxes()


def _figure(
    drawing: Drawing, file: int, position: int, image: str, shape: _Shape, fields: dict[str, Any]
) -> DrawnShape:
    place, kind, points = drawing.place(file, position), shape.kind, shape.points
    if len(points) < _FEWEST_POINTS[kind]:
        raise InputError(
            place, f"the {kind} has too few points", "Draw it again, or remove it.", "wrong_shape"
        )
    attributes = shape.attributes if isinstance(shape.attributes, dict) else {}
    marks = drawing.fields.read_attributes(fields | attributes | (shape.flags or {}), _SHAPE, place)
    corners, outline = box_around(points), None
    if kind in _ROTATED and drawing.request.shape == "rotated_box":
        outline = Outline.through(points)
    elif kind in _ROTATED:
        (x0, y0), (x1, y1) = points[:2]
        degrees = round(math.degrees(math.atan2(y1 - y0, x1 - x0)), 3)
        drawing.fields.refuse_rotation(degrees if degrees % 90 else 0, place, kind)
    elif kind == "circle":
        radius = math.dist(*points[:2])
        corners, outline = ellipse(points[0], (radius, radius))
    elif kind == "polygon":
        outline = Outline.through(points)
    elif kind == "mask" and shape.mask:
        patch = _patch(shape.mask, corners, place)
        corners = patch.corners()
        outline = Outline(patches=(patch,)) if drawing.request.shape == "mask" else None
    elif kind == "mask":  # its second point is its last pixel, not the corner beyond it
        corners = (corners[0], corners[1], corners[2] + 1, corners[3] + 1)
    group = None if shape.group_id == "" else shape.group_id
    return DrawnShape(file, str(position), image, shape.label, corners, marks, outline, group)


def _patch(encoded: str, corners: Corners, place: str) -> Patch:
    """Decode a base64 PNG whose first pixel lies at the shape's top left point."""
    try:
        data, left, top = base64.b64decode(encoded), int(corners[0]), int(corners[1])
    except ValueError:
        raise InputError(place, "the mask is damaged", "Draw it again.", "invalid_value") from None
    with opened(data, place) as picture:
        return Patch.of(left, top, np.asarray(picture.convert("L")) > 0)
