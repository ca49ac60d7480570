"""A folder of images for each class, as torchvision's ImageFolder and Keras read it."""

import unicodedata
from collections.abc import Collection

import polars as pl

from evalpipe.io.formats.images import PHOTO_ENDINGS
from evalpipe.io.formats.tables import Table
from evalpipe.io.storage.store import Entry
from evalpipe.model.errors import InputError, examples

IMAGE_ENDINGS = (*PHOTO_ENDINGS, ".jp2", ".heic", ".heif", ".dcm", ".nii", ".nii.gz")
DIGEST_COLUMN = "sha256"  # `group` can name it, so that copies of an image count once
_SPLITS = {"train", "training", "val", "valid", "validation", "test", "testing"}
_SYSTEM_FILES = ("thumbs.db", "desktop.ini")


def read_image_folder(entry: Entry) -> Table:
    """Rows are in ImageFolder's order: by class, then by folder and file, each sorted as text."""
    entry.format = "image_folder"
    if not entry.is_folder:
        raise InputError(
            entry.place(),
            "`format: image_folder` needs a folder",
            "Name the folder that holds one folder of images for each class.",
            "conflicting_settings",
        )
    names = sorted(entry.files(IMAGE_ENDINGS), key=_order_of_loading)
    paths = [unicodedata.normalize("NFC", name).split("/") for name in names]
    _refuse_other_layouts(entry, paths)
    for name in names:
        entry.read(name)  # the digest covers the images as well as their paths
    others = set(entry.listing([""])).difference(names)
    others = {name for name in others if not name.lower().endswith(_SYSTEM_FILES)}
    entry.findings.add(
        "files_not_images", len(others), source=str(entry.role), files=examples(sorted(others))
    )
    ids = [path[-1] for path in paths]
    if len(set(ids)) < len(ids):
        ids = ["/".join(path) for path in paths]
    frame = pl.DataFrame({"id": ids, "label": [path[0] for path in paths]})
    digests = [entry.digests[entry.stored_name(name)] for name in names]
    frame = frame.with_columns(pl.Series(DIGEST_COLUMN, digests))
    return Table(frame, entry, lambda row: f"image '{names[row]}'", used={DIGEST_COLUMN})


def class_folders(entry: Entry, filled: Collection[str]) -> list[str]:
    """In order of class number. An empty folder keeps its number, as in Keras and Ultralytics."""
    root = entry.file()
    others = [] if entry.shards else root.children()
    empty = [name for name in others if name not in filled and root.child(name).kind() == "folder"]
    return sorted({*filled, *(unicodedata.normalize("NFC", name) for name in empty)})


def _order_of_loading(name: str) -> tuple[str, str, str]:
    folder, _, file = name.rpartition("/")
    return name.partition("/")[0], folder, file


def _refuse_other_layouts(entry: Entry, paths: list[list[str]]) -> None:
    assumed = "this was read as a folder of images for each class, but"
    if loose := [path[0] for path in paths if len(path) == 1]:
        raise InputError(
            entry.place(),
            f"{assumed} these images are outside the class folders: {examples(loose)}",
            "Move each into the folder of its class, or name a table of labels.",
            "wrong_shape",
        )
    folders = sorted({path[0] for path in paths})
    wraps_classes = len(folders) == 1 and all(len(path) > 2 for path in paths)
    if wraps_classes or sum(folder.lower() in _SPLITS for folder in folders) > len(folders) / 2:
        raise InputError(
            entry.place(),
            f"{assumed} {examples(folders)} look like splits of a data set, not classes",
            f"Name the split to score, such as {entry.place(folders[-1])}.",
            "wrong_shape",
        )
