"""PASCAL VOC and ImageNet: one XML file per image, named after it, and their text results."""

import re
from xml.etree.ElementTree import Element

from evalpipe.io.formats.boxes.box_set import NUMBERS, BoxSet, Request
from evalpipe.io.formats.boxes.drawing import Drawing, DrawnShape, read_xml
from evalpipe.io.formats.boxes.text import boxes_by_class, boxes_in_cells, read_cells
from evalpipe.model.errors import InputError, Problems

VOC_RESULT_PREFIX = re.compile(r"^(?:comp\d+[\w-]*?_)?det_[^_]+_")
_IMAGENET_LINE = re.compile(r"\s*\d+[ \t]+\d+([ \t]+\S+){5}")
_CORNERS = ("xmin", "ymin", "xmax", "ymax")
_FILE = {"folder", "filename", "path", "source", "owner", "size", "segmented", "object", "metadata"}
# A <part> has a name and a box too, but is not an object. Roboflow adds <polygon> beside the box.
_OBJECT = {
    *_CORNERS, "name", "bndbox", "pose", "truncated", "occluded", "part", "actions", "point",
    "polygon", "attributes", "subcategory", "trackid", "track_id", "keyframe", "generated",
    "type", "robndbox", "cx", "cy", "w", "h", "metadata",
}  # fmt: skip


def read_voc(request: Request) -> BoxSet:
    entry, problems = request.entry, Problems()
    drawing = Drawing(request, entry.files([".xml"]), "object")
    shared = 0
    for file, name in enumerate(drawing.files):
        with problems.collect():
            root, image = _annotation(read_xml(entry, name), entry.place(name)), entry.stem(name)
            drawing.fields.check_file({child.tag: child.text for child in root}, _FILE, "")
            drawing.add_image(image, *map(root.findtext, ("size/width", "size/height", "filename")))
            for position, item in enumerate(root.findall("object"), 1):
                figures = _figures(drawing, file, str(position), image, item)
                drawing.figures += figures
                shared += len(figures) > 1
    problems.raise_any()
    entry.findings.add("several_boxes", shared, side=entry.role.side)
    return drawing.boxes()


def read_voc_results(request: Request) -> BoxSet:
    """Read one file per class, or ImageNet's single file with numbered images and classes."""
    entry = request.entry
    if not request.scored:
        raise InputError(
            entry.place(),
            "VOC result files hold predictions, not truth",
            "Check that `truth` and `predictions` are not swapped.",
            "unsupported_format",
        )
    if entry.files([".txt"]) == [""] and _IMAGENET_LINE.match(entry.text()):
        fields = ["image", "label", "score", *NUMBERS]
        cells = read_cells(entry, [""], fields, "image class score xmin ymin xmax ymax")
        return boxes_in_cells(request, [""], cells, "xyxy", named=False)
    return boxes_by_class(request, VOC_RESULT_PREFIX, NUMBERS, "image score xmin ymin xmax ymax")


def _annotation(root: Element, place: str) -> Element:
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2].lower()
    if root.tag != "annotation":
        raise InputError(
            place,
            f"the root is <{root.tag}>, not VOC's <annotation>",
            "Move the file out of the folder, or set `format`.",
            "unsupported_format",
        )
    misplaced = [
        c.tag for c in root if c.tag != "object" and next(c.iter("xmin"), None) is not None
    ]
    if misplaced or root.find("object//object") is not None:
        raise InputError(
            place,
            f"there is a box within <{misplaced[0] if misplaced else 'object><object'}>",
            "Make each box an <object> directly under <annotation>.",
            "unsupported_format",
        )
    return root


def _figures(
    drawing: Drawing, file: int, position: str, image: str, item: Element
) -> list[DrawnShape]:
    """Return an <object>'s boxes. Some tools put all boxes of a class into one <object>."""
    place, boxes = drawing.place(file, position), item.findall("bndbox")
    names = [name.text for name in item.findall("name")] or [None]
    if len(set(names)) == 1:
        names = names[:1] * max(len(boxes), 1)
    repeats = any(len(box.findall(corner)) > 1 for box in boxes for corner in _CORNERS)
    if repeats or len(names) != max(len(boxes), 1):
        raise InputError(
            place,
            "it has several names or corners for one box",
            "Give each <object> one <name> and one <bndbox>.",
            "ambiguous_input",
        )
    fields = {child.tag: child.text for child in (*item, *item.findall("robndbox/*"))}
    # CVAT writes a box's rotation, and the user's own attributes, as names and values.
    for attribute in item.findall("attributes/attribute"):
        fields[attribute.findtext("name", "")] = attribute.findtext("value")
    figures = []
    for name, box in zip(names, boxes or [Element("bndbox")], strict=True):
        marks = drawing.fields.read_attributes(
            fields | {c.tag: c.text for c in box}, _OBJECT, place
        )
        corners = [box.findtext(corner) for corner in _CORNERS]
        figures.append(DrawnShape(file, position, image, name, corners, marks))
    return figures
