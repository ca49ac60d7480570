"""An Ultralytics or Roboflow data set: its data.yaml leads to the images, labels and classes."""

from collections.abc import Iterable
from dataclasses import replace

import polars as pl

from evalpipe.config.addresses import join, shared_start, split
from evalpipe.config.sources import Source
from evalpipe.io.formats.boxes.box_set import BoxSet, Request, Shape, images_named
from evalpipe.io.formats.boxes.data_yaml import KNOWN_KEYS, DataYaml, labels_of
from evalpipe.io.formats.boxes.fields import FieldLog
from evalpipe.io.formats.boxes.lines import is_stray
from evalpipe.io.formats.boxes.skeletons import skeleton_of_project
from evalpipe.io.formats.boxes.yolo import read_yolo
from evalpipe.io.formats.images import PHOTO_ENDINGS
from evalpipe.io.formats.labels import COCO_IDS, Numbering, tidy
from evalpipe.io.storage.files import File
from evalpipe.io.storage.store import Entry, Store
from evalpipe.model.errors import InputError, examples
from evalpipe.model.roles import IMAGES, TRUTH, Role

DATA_YAML = Role("data_yaml")
# Ultralytics also validates these, which Pillow cannot open.
_UNREADABLE_ENDINGS = (".dng", ".heic", ".heif", ".pfm")
_OF_OTHER_FORMATS = ("records", "columns", "sheet", "annotator", "angle_unit", "angle_direction")


def is_project(source: Source) -> bool:
    is_yaml = isinstance(source.path, str) and source.path.lower().endswith((".yaml", ".yml"))
    return source.format == "ultralytics" or (is_yaml and source.format in (None, "yolo"))


def read_project(store: Store, source: Source, shape: Shape, lends_images: bool) -> BoxSet:
    """The label files are the truth, so that its digest is theirs."""
    project = DataYaml.of(store.open(DATA_YAML, source.path, source.encoding))
    idle = [*_OF_OTHER_FORMATS, *(["box_format"] if shape == "rotated_box" else [])]
    if key := next((key for key in idle if getattr(source, key)), None):
        cause = f"this data set's labels are YOLO lines, so `{key}` would do nothing"
        raise InputError(project.entry.place(), cause, f"Remove `{key}` from this source.")
    name, classes = source.split or "val", project.classes()
    folders, listed = [], []
    for number, file in enumerate(project.split(name)):
        if file.name.lower().endswith(".txt"):
            role = Role(f"split_list_{number + 1}" if number else "split_list")
            listed += project.listed_photos(store.open(role, file.address, source.encoding))
        else:
            folders.append(file.address)
    trained = project.split("train") if "train" in project.splits_present() else []
    is_shared = any(_within(a.address, b.address) for a in project.split(name) for b in trained)
    store.findings.add("tested_on_training_set", is_shared, split=name)
    parents = [*folders, *(join(photo, "..") for photo in listed)]
    photos = list(listed)
    if present := _outermost(parents, project.entry.cache_key):
        images = (store if lends_images else Store()).open(IMAGES, present)
        in_folders = _addresses(images, images.listing((*PHOTO_ENDINGS, *_UNREADABLE_ENDINGS)))
        photos += [a for a in in_folders if any(_within(a, folder) for folder in folders)]
    if unreadable := [split(p)[-1] for p in photos if p.lower().endswith(_UNREADABLE_ENDINGS)]:
        raise InputError(
            project.entry.place(),
            f"the split `{name}` has images of a type that cannot be read: {examples(unreadable)}",
            "Convert them to JPEG or PNG.",
        )
    with_photos = {join(photo, "..") for photo in photos} or parents
    present = _outermost(map(labels_of, with_photos), project.entry.cache_key)
    if not present:
        raise InputError(
            project.entry.place(),
            f"the split `{name}` has no labels",
            "Put them where the images' path leads once its last `images` is changed to `labels`.",
        )
    entry = store.open(TRUTH, present, source.encoding)
    entry.pinned, entry.format = source.sha256, "ultralytics"
    keypoints = source.kpt_shape or project.keypoint_shape()
    request = Request(entry, source.model_copy(update={"kpt_shape": keypoints}), False, shape)
    log = FieldLog(request)
    log.of_file(project.tree, {*KNOWN_KEYS, name}, "")
    log.report()
    boxes = _read_labels(request, list(dict.fromkeys(photos)), is_whole=not listed)
    boxes.box_format = source.box_format or boxes.box_format
    boxes.normalized = source.normalized is not False
    if shape == "keypoint":
        boxes.skeleton = skeleton_of_project(project.tree, boxes)
        boxes.sigmas = project.sigmas((boxes.keypoint_shape or (0, 0))[0])
    return replace(boxes, categories=classes, project=True)


def _read_labels(request: Request, photos: list[str], is_whole: bool) -> BoxSet:
    entry = request.entry
    files = [name for name in entry.files([".txt"]) if not is_stray(entry, name)]
    if not photos:
        return read_yolo(request, files)
    depth = shared_start([split(photo)[:-1] for photo in photos])
    names = ["/".join(split(photo)[depth:]) for photo in photos]
    wanted: dict[str, str] = {}
    for photo, name in zip(photos, names, strict=True):
        if (other := wanted.setdefault(tidy(labels_of(photo).rpartition(".")[0]), name)) != name:
            raise InputError(
                entry.place(),
                f"the images '{other}' and '{name}' share a label file",
                "Rename one.",
            )
    owners = {
        file: wanted.get(tidy(address.rpartition(".")[0]))
        for file, address in zip(files, _addresses(entry, files), strict=True)
    }
    used = {file: name for file, name in owners.items() if name is not None}
    if not used:
        raise InputError(
            entry.place(),
            f"no label file is named as one of the images {examples(names)}",
            "Give each label file its image's name.",
        )
    if is_whole:
        orphans = [file for file in files if file not in used]
        entry.findings.add("labels_without_images", len(orphans), images=examples(orphans))
    boxes = read_yolo(request, list(used))
    by_stem = {entry.stem(file): tidy(name) for file, name in used.items()}
    boxes.rows = boxes.rows.with_columns(pl.col("image").replace(by_stem))
    boxes.images = images_named([tidy(name) for name in names])
    return boxes


def _addresses(entry: Entry, names: list[str]) -> list[str]:
    return [join(entry.file().address, name) for name in names]


def _within(address: str, folder: str) -> bool:
    return address.startswith(folder) and split(address)[: len(split(folder))] == split(folder)


def _outermost(folders: Iterable[str], cache_key: str) -> list[str]:
    """Those that exist, and lie within no other."""
    kept: list[str] = []
    for folder in sorted(set(folders), key=split):
        if not (kept and _within(folder, kept[-1])) and File(folder, cache_key).kind() == "folder":
            kept.append(folder)
    return kept


def number_results(boxes: BoxSet, request: Request) -> None:
    """Says what `category_id` means in a predictions.json, unless the config does.

    Ultralytics counts from 1, or by COCO's own ids on COCO. Its older releases count from 0.
    """
    source, truth = request.source, request.truth
    is_table = request.entry.format == "json"  # as its results for rotated boxes are read
    has_ids = boxes.refers_to_ids or (
        is_table and request.entry.columns.get("label") == "category_id"
    )
    if not (truth and truth.project and truth.categories and has_ids):
        return
    labels = boxes.rows["label"]
    if source.explains_labels or boxes.categories or labels.is_empty() or labels.dtype != pl.Int64:
        return
    names, findings = truth.categories.names, request.entry.findings
    used = set(labels.unique())
    if len(names) == len(COCO_IDS) and max(used) > len(names) and used <= set(COCO_IDS):
        values = COCO_IDS
        findings.add("ultralytics_coco_ids")
    else:
        first = 0 if 0 in used else 1
        values = [int(value) + first for value in truth.categories.values]
        findings.add("ultralytics_ids", first=first)
    boxes.categories = Numbering(names, [str(value) for value in values])
