"""Reads boxes, masks and keypoints. Each format has its own module and an entry in READERS."""

from collections.abc import Callable
from dataclasses import replace

from evalpipe.io.formats.boxes.box_set import BoxSet, Request, Shape
from evalpipe.io.formats.boxes.coco import read_coco
from evalpipe.io.formats.boxes.cvat import read_cvat
from evalpipe.io.formats.boxes.detect import detect_format
from evalpipe.io.formats.boxes.dota import read_dota
from evalpipe.io.formats.boxes.fields import ROTATED_TASK
from evalpipe.io.formats.boxes.in_memory import is_table, read_in_memory
from evalpipe.io.formats.boxes.kitti import read_kitti
from evalpipe.io.formats.boxes.label_studio import read_label_studio
from evalpipe.io.formats.boxes.labelme import read_labelme
from evalpipe.io.formats.boxes.mapped_json import read_record_boxes
from evalpipe.io.formats.boxes.points import resolve_rotation
from evalpipe.io.formats.boxes.table import read_box_table
from evalpipe.io.formats.boxes.text import read_text
from evalpipe.io.formats.boxes.ultralytics import is_project, number_results, read_project
from evalpipe.io.formats.boxes.voc import read_voc, read_voc_results
from evalpipe.io.formats.boxes.yolo import read_yolo
from evalpipe.io.formats.tables import TABLE_FORMATS
from evalpipe.model.errors import InputError

__all__ = ["BoxSet", "Request", "Shape", "is_project", "read_boxes", "read_project"]

READERS: dict[str, Callable[[Request], BoxSet]] = {
    "coco": read_coco,
    "voc": read_voc,
    "voc_results": read_voc_results,
    "yolo": read_yolo,
    "text": read_text,
    "kitti": read_kitti,
    "cvat": read_cvat,
    "labelme": read_labelme,
    "labelstudio": read_label_studio,
    "dota": read_dota,
    **dict.fromkeys(("openimages", "frame", *TABLE_FORMATS), read_box_table),
}
_KEYS_OF_ONE_FORMAT = {"split": "ultralytics", "kpt_shape": "yolo", "annotator": "labelstudio"}
_FORMATS_BY_SHAPE: dict[Shape, tuple[str, list[str]]] = {
    "box": ("boxes", [name for name in READERS if name != "dota"]),
    "mask": ("masks", ["coco", "yolo", "labelme", "cvat", "labelstudio"]),
    "rotated_box": (
        "rotated boxes",
        ["dota", "yolo", "coco", "cvat", "labelme", "labelstudio", "frame", *TABLE_FORMATS],
    ),
    "keypoint": ("keypoints", ["coco", "yolo"]),
}


def read_boxes(request: Request) -> BoxSet:
    if request.source.data is not None and not is_table(request):
        _refuse_unused_keys(request, "arrays")
        boxes = read_in_memory(request)
    else:
        boxes = _read_by_format(request)
    if request.shape == "rotated_box":
        resolve_rotation(request, boxes)
    if request.truth and boxes.skeleton is None:
        boxes.skeleton = request.truth.skeleton
    source = request.source
    boxes.box_format = source.box_format or boxes.box_format
    boxes.normalized = boxes.normalized if source.normalized is None else source.normalized
    return boxes


def _read_by_format(request: Request) -> BoxSet:
    entry, found = request.entry, detect_format(request)
    what, usable = _FORMATS_BY_SHAPE[request.shape]
    try:
        if found.format == "dota" and found.format not in usable:
            raise InputError(entry.place(), "DOTA's boxes are rotated", ROTATED_TASK, "wrong_task")
        if found.format not in usable:
            raise InputError(
                entry.place(),
                f"{what} cannot be read from the format '{found.format}'",
                f"Check `task`, or set `format` to {', '.join(f for f in usable if f != 'frame')}.",
                "unsupported_format",
            )
        _refuse_unused_keys(request, found.format)
        entry.format = found.format
        if found.format == "coco":
            boxes = read_coco(request, found.data)
        elif found.is_mapped:
            boxes = read_record_boxes(request, found.writer)
        else:
            boxes = READERS[found.format](request)
    except InputError as error:
        if found.why:
            first = error.problems[0]
            assumed = f"The format '{found.format}' was assumed, since {found.why}."
            if found.format in ("coco", "labelme"):
                assumed += " For JSON of another layout, `evalpipe init` proposes a mapping."
            error.problems[0] = replace(first, fix=f"{first.fix} {assumed}")
        raise
    number_results(boxes, request)
    return boxes


def _refuse_unused_keys(request: Request, name: str) -> None:
    for key, owner in _KEYS_OF_ONE_FORMAT.items():
        if getattr(request.source, key) is not None and name != owner:
            raise InputError(
                request.entry.place(),
                f"`{key}` belongs to the format '{owner}', and would do nothing here",
                f"Remove `{key}` from this source.",
                "invalid_setting",
            )
