"""COCO's panoptic format: one JSON file, and a folder with one PNG per image."""

from collections.abc import Collection, Iterable
from typing import Any

import msgspec

from evalpipe.config.sources import Source
from evalpipe.io.formats.boxes import Request
from evalpipe.io.formats.boxes.fields import FieldLog
from evalpipe.io.formats.json_text import Flag, convert_json, read_json
from evalpipe.io.formats.labels import Numbering, tidy, whole
from evalpipe.io.formats.panoptic.segment_set import (
    SegmentRecord,
    SegmentSet,
    as_flag,
    log_other_fields,
    segment_rows,
)
from evalpipe.io.storage.files import File, without_gz
from evalpipe.io.storage.store import Entry, Store
from evalpipe.model.errors import InputError, examples, repeated
from evalpipe.model.roles import TRUTH, Role

NAME_BOTH = "Name both, as in `[segments.json, folder]`."
_FILE_KEYS = {"annotations", "categories", "images", "info", "licenses"}
_CATEGORY_KEYS = {"id", "name", "isthing", "supercategory", "color"}
_IMAGE_KEYS = {
    "id", "file_name", "width", "height", "license", "coco_url", "flickr_url", "date_captured",
}  # fmt: skip


class _Annotation(msgspec.Struct, gc=False):
    image_id: int | str
    file_name: str
    segments_info: list[SegmentRecord]


class _Category(msgspec.Struct, gc=False):
    id: int | str
    name: int | str | None = None
    isthing: Flag = None


class _Document(msgspec.Struct, gc=False):
    annotations: list[_Annotation]
    categories: list[_Category] | None = None
    images: list[dict[str, Any]] | None = None


def open_with_maps(store: Store, role: Role, source: Source) -> Entry:
    """Open a JSON file together with the folder or zip of the same name, under one digest."""
    path = source.path
    if isinstance(path, str) and without_gz(path).lower().endswith(".json"):
        stem = without_gz(path)[: -len(".json")]
        if folder := next((p for p in (stem, f"{stem}.zip") if File(p).exists()), None):
            source = source.model_copy(update={"path": [path, folder]})
    return store.open_source(role, source)


def read_coco_panoptic(entry: Entry, source: Source, columns: Collection[str]) -> SegmentSet:
    """Read the JSON file. `columns` names the image fields that slices or groups need."""
    name = json_file(entry)
    place, entry.format = entry.place(name), "coco"
    tree = read_json(entry, Any, name)
    if isinstance(tree, list):  # the annotations alone
        tree = {"annotations": tree}
    if not lists_segments(tree):
        raise InputError(
            place,
            "there are no `annotations` with `segments_info`",
            "Use COCO's panoptic format, or `task: instance_segmentation` for polygons and RLE.",
            "missing_column",
        )
    document: _Document = convert_json(tree, _Document, place)
    annotations, categories = document.annotations, document.categories or []
    image_ids = [tidy(annotation.image_id) for annotation in annotations]
    files = [annotation.file_name for annotation in annotations]
    _refuse_repeats(place, "image_id", image_ids)
    _refuse_repeats(place, "file_name", files)
    values = [tidy(category.id) for category in categories]
    names = [tidy(c.id if c.name in (None, "") else c.name) for c in categories]
    _refuse_repeats(place, "category id", values)
    _refuse_repeats(place, "category name", names)
    log = FieldLog(Request(entry, source, entry.role != TRUTH, "mask"))
    _report_other_fields(tree, log, {*_IMAGE_KEYS, *columns})

    images = {_image_id(image.get("id")): image for image in document.images or []}
    if entry.role == TRUTH:
        bare = sorted(images.keys() - set(image_ids))
        entry.findings.add("images_unlabelled", len(bare), images=examples(bare))
    return SegmentSet(
        files,
        image_ids,
        files,
        segment_rows([annotation.segments_info for annotation in annotations]),
        lambda image: f"{place}, image {image_ids[image]}",
        Numbering(names, values) if categories else None,
        [as_flag(category.isthing) for category in categories],
        [images.get(image_id, {}) for image_id in image_ids],
    )


def lists_segments(tree: Any) -> bool:
    listed = tree.get("annotations") if isinstance(tree, dict) else None
    return isinstance(listed, list) and any(
        isinstance(annotation, dict) and "segments_info" in annotation for annotation in listed
    )


def json_file(entry: Entry) -> str:
    if not entry.is_folder:
        return ""
    named = [shard for shard in entry.shards if without_gz(shard).lower().endswith(".json")]
    found = named or entry.listing((".json",))
    if len(found) != 1:
        raise InputError(
            entry.place(),
            f"panoptic segments need one JSON file beside their maps, but it has {examples(found)}",
            f"{NAME_BOTH} For label maps alone, use `task: segmentation`.",
            "file_not_found",
        )
    return found[0]


def _image_id(value: object) -> str:
    """pandas writes the id 1 as 1.0."""
    text = tidy(value)
    number = whole(text) if isinstance(value, float) else None
    return text if number is None else str(number)


def _refuse_repeats(place: str, what: str, values: Iterable[str]) -> None:
    if twice := repeated(values):
        raise InputError(
            place, f"a {what} is repeated: {examples(twice)}", "Make each one unique.", "duplicate"
        )


def _report_other_fields(tree: dict[str, Any], log: FieldLog, image_keys: Collection[str]) -> None:
    log.check_file(tree, _FILE_KEYS, "")
    for category in tree.get("categories") or []:
        log.check_file(category, _CATEGORY_KEYS, "categories.")
    for image in tree.get("images") or []:
        log.check_file(image, image_keys, "images.")
    for annotation in tree["annotations"]:
        log.check_file(annotation, _Annotation.__struct_fields__, "annotations.")
        log_other_fields(log, annotation["segments_info"])
    log.report()
