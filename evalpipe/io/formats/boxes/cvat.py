"""CVAT for images, version 1.1: one file, or a folder of them."""

from xml.etree.ElementTree import Element

import numpy as np

from evalpipe.io.formats.boxes.box_set import BoxSet, Request
from evalpipe.io.formats.boxes.drawing import Drawing, DrawnShape, read_xml
from evalpipe.io.formats.labels import tidy
from evalpipe.io.formats.outlines import Corners, Outline, Patch, box_around, ellipse
from evalpipe.model import limits
from evalpipe.model.errors import InputError, Problems, examples

_ROOT = {"version", "meta", "image"}
_IMAGE = {"id", "name", "width", "height", "subset", "task_id", "job_id"}
_SHAPE = {
    "label", "group_id", "source", "occluded", "z_order", "keyframe", "id", "track_id",
    "truncated", "pose", "xtl", "ytl", "xbr", "ybr", "points", "cx", "cy", "rx", "ry", "rle",
    "left", "top", "width", "height",
}  # fmt: skip


def read_cvat(request: Request) -> BoxSet:
    entry, problems = request.entry, Problems()
    drawing = Drawing(request, entry.files([".xml"]), "shape")
    subsets: set[str] = set()
    for file, name in enumerate(drawing.files):
        with problems.collect():
            root = read_xml(entry, name)
            if root.find("track") is not None or root.find("image") is None:
                raise InputError(
                    entry.place(name),
                    "this holds video tracks, or no <image>",
                    "Export the task as 'CVAT for images 1.1'.",
                    "unsupported_format",
                )
            drawing.fields.check_file({child.tag: child.text for child in root}, _ROOT, "")
            if root.findtext("meta/task/flipped", "").strip().lower() == "true":
                drawing.fields.doubt("flipped")
            for image in root.findall("image"):
                subsets.add(image.get("subset", ""))
                _read_image(drawing, file, image)
    problems.raise_any()
    if len(subsets) > 1 and not request.scored:
        entry.findings.add("several_subsets", len(subsets), subsets=examples(sorted(subsets)))
    return drawing.boxes()


def _read_image(drawing: Drawing, file: int, image: Element) -> None:
    name = tidy(image.get("name", ""))
    drawing.add_image(name, image.get("width"), image.get("height"))
    drawing.fields.check_file(image.attrib, _IMAGE, "image.")
    for number, shape in enumerate(image, 1):
        label, group = shape.get("label"), shape.get("group_id", "0").strip().lstrip("0") or None
        if shape.tag == "tag":  # a label of the whole image
            continue
        if shape.tag not in ("box", "polygon", "ellipse", "mask"):
            drawing.skip(label, grouped=group is not None)
            continue
        position = f"{number} of image '{name}'"
        place = drawing.place(file, position)
        fields: dict[str, object] = dict(shape.attrib)
        for child in shape:
            fields[child.get("name", "") if child.tag == "attribute" else child.tag] = child.text
        rotation = shape.get("rotation") if shape.tag == "box" else None
        if shape.tag == "box" and drawing.request.shape != "rotated_box":
            drawing.fields.refuse_rotation(rotation, place)
        elif "rotation" in shape.attrib or shape.tag != "box":
            fields.pop("rotation", None)  # it is applied, or the shape's points are final
        marks = drawing.fields.read_attributes(fields, _SHAPE, place)
        corners: Corners | list[str | None]
        if shape.tag == "box":
            corners, outline = [shape.get(key) for key in ("xtl", "ytl", "xbr", "ybr")], None
        else:
            corners, outline = _outline(shape, place)
        drawing.figures.append(
            DrawnShape(file, position, name, label, corners, marks, outline, group, rotation)
        )


def _outline(shape: Element, place: str) -> tuple[Corners, Outline]:
    try:
        if shape.tag == "ellipse":
            x, y, rx, ry = (float(shape.get(key, "")) for key in ("cx", "cy", "rx", "ry"))
            return ellipse((x, y), (rx, ry), float(shape.get("rotation", 0)))
        if shape.tag == "mask":
            patch = _patch(shape)
            return patch.corners(), Outline(patches=(patch,))
        pairs = [point.split(",") for point in shape.get("points", "").split(";")]
        points = [(float(x), float(y)) for x, y in pairs]
    except (ValueError, OverflowError):
        cause = {
            "ellipse": "`cx`, `cy`, `rx` and `ry` are not all numbers",
            "mask": "the runs of `rle` do not fill `width` by `height` pixels",
        }.get(shape.tag, "the points are not `x,y;x,y`")
        raise InputError(place, cause, "Export the task again.", "invalid_value") from None
    return box_around(points), Outline.through(points)


def _patch(shape: Element) -> Patch:
    left, top, width, height = (int(shape.get(k, "")) for k in ("left", "top", "width", "height"))
    runs = [int(run) for run in shape.get("rle", "").split(",")]
    fits = min(width, height) > 0 and width * height <= limits.IMAGE_PIXELS
    if not fits or min(runs) < 0 or sum(runs) != width * height:
        raise ValueError
    return Patch(left, top, width, height, np.array(runs))
