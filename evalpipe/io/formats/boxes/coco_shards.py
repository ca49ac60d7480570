"""COCO results for a truth of several files, each of which numbers its own images."""

from collections.abc import Collection, Sequence
from pathlib import PurePosixPath

import numpy as np
import polars as pl

from evalpipe.io.formats.boxes.box_set import BoxSet, Request
from evalpipe.io.formats.tables.table import as_keys
from evalpipe.metrics.arrays import Ints
from evalpipe.model.errors import InputError, examples


def with_truths_names(
    request: Request, boxes: BoxSet, files: Sequence[str], file_of_row: Ints | None
) -> BoxSet:
    """Replaces the results' image ids by names, where an id alone does not identify an image."""
    truth = request.truth
    if truth is None or not truth.ids_by_file or "file_name" in boxes.rows:
        return boxes
    by_file, entry = truth.ids_by_file, request.entry
    rows = pl.DataFrame(
        {
            "file": np.zeros(len(boxes.rows), np.int64) if file_of_row is None else file_of_row,
            "id": as_keys(boxes.rows["image"]).cast(pl.String),
        }
    )
    used = rows.unique(maintain_order=True)
    if used.is_empty() or not set(used["id"]) <= set().union(*by_file.values()):
        return boxes  # they are file names, as Ultralytics writes them
    partners = [_file_named_like(file or entry.name, by_file) for file in files]
    names = []
    for file, image_id in used.rows():
        partner = partners[file]
        own = by_file[partner] if partner and truth.other_ids is None else {}
        searched = [own] if image_id in own else by_file.values()
        found = sorted({ids[image_id] for ids in searched if image_id in ids})
        if len(found) > 1:
            raise InputError(
                entry.place(files[file]),
                f"the image id {image_id} could be any of {examples(found)}, because the truth "
                f"files {examples(by_file)} each number their own images",
                "Give each results file the name of its truth file, as in `truth: [gt/day.json, "
                "gt/night.json]` with `predictions: [pred/day.json, pred/night.json]`, or add "
                "`file_name` to each result.",
            )
        names += found
    named = rows.join(
        used.with_columns(name=pl.Series(names)), ["file", "id"], maintain_order="left"
    )
    if all(partners):
        _refuse_shared_names(request, named.with_columns(boxes.rows["label"]), by_file)
    if truth.other_ids is None:
        boxes.rows = boxes.rows.with_columns(image=named["name"])
    return boxes


def _file_named_like(name: str, truth_files: Collection[str]) -> str | None:
    """The one truth file with the same path, the same name or a folder of the same name."""
    for part in (str, lambda path: path.name, lambda path: path.parent.name):
        own = part(PurePosixPath(name))
        alike = [file for file in truth_files if own and part(PurePosixPath(file)) == own]
        if len(alike) == 1:
            return alike[0]
    return None


def _refuse_shared_names(request: Request, rows: pl.DataFrame, files: Collection[str]) -> None:
    """Pairs of files may split one image by class. Otherwise a shared name may be two images."""
    shared = rows.filter(pl.col("file").n_unique().over("name", "label") > 1)
    if len(shared):
        raise InputError(
            request.entry.place(),
            f"several results files have detections of one class for '{shared['name'][0]}', so "
            f"the truth files {examples(files)} may give that name to different images",
            "Give different images different values of `file_name`, such as day/1.jpg and "
            "night/1.jpg, or merge the results of one image into one file.",
        )
