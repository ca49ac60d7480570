"""Objects passed from Python: COCO's dicts and lists, its results array, or one dict per image."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from evalpipe.io.formats.boxes.box_set import NUMBERS, BoxSet, Request
from evalpipe.io.formats.boxes.coco import read_coco
from evalpipe.io.formats.boxes.torchvision import (
    ImageObjects,
    holds_images,
    ids_within,
    objects_in,
    read_image_objects,
)
from evalpipe.io.formats.boxes.ultralytics import number_results
from evalpipe.io.formats.memory import (
    are_exact_integers,
    as_array,
    data_of,
    digest_of_arrays,
    is_frame,
    is_records,
    json_of,
)
from evalpipe.metrics.arrays import Array, spans
from evalpipe.model.errors import InputError

_RESULT_COLUMNS = ("image", *NUMBERS, "score", "label")
_ROWS_IN_CACHE = 4096


def is_table(request: Request) -> bool:
    data = data_of(request.source)
    if is_records(data):
        return not holds_images(data) and (bool(request.source.columns) or not _is_coco(data[0]))
    return is_frame(data)


def read_in_memory(request: Request) -> BoxSet:
    data, place = data_of(request.source), request.entry.place()
    if is_records(data) and holds_images(data):
        objects = objects_in(data, request.shape, request.scored, place)
        objects.ids = _ids_of(request, data)
        data = objects
    if isinstance(data, ImageObjects):
        return read_image_objects(request, data)
    is_empty_list = isinstance(data, list | tuple) and not data
    if isinstance(data, Mapping) or is_records(data) or is_empty_list:
        boxes = _read_coco(request, data)
    else:
        boxes = _read_results_array(request, as_array(data, place))
    number_results(boxes, request)
    return boxes


def _is_coco(record: Mapping[str, Any]) -> bool:
    has_shape = not record.keys().isdisjoint(("bbox", "segmentation", "keypoints"))
    return has_shape and "image_id" in record and "category_id" in record


def _ids_of(request: Request, images: Sequence[Any]) -> pl.Series | None:
    """Return the image ids. Predicted dicts without ids follow the order of the truth's dicts."""
    truth, place = request.truth, request.entry.place()
    own = ids_within(images, place)
    if not request.scored or (own is not None and not (truth and truth.by_position)):
        return own
    if truth is None:  # the truth has an error of its own
        return None
    if truth.given is None:
        raise InputError(
            place,
            "the dicts have no `image_id`, so they cannot be paired with the truth's images",
            "Add `image_id` to each dict.",
            "unmatched_samples",
        )
    if len(images) != len(truth.given):
        raise InputError(
            place,
            f"it has {len(images):,} images, and the truth has {len(truth.given):,}",
            "Give a dict for every image, including those without objects.",
            "size_mismatch",
        )
    return truth.given


def _read_coco(request: Request, data: Any) -> BoxSet:
    """Convert to JSON first, so that the data gets the same checks as a file."""
    entry = request.entry
    if isinstance(data, Mapping) and isinstance(data.get("annotations"), list | tuple):
        data = {**data, "annotations": _with_counts_as_text(data["annotations"])}
    elif not isinstance(data, Mapping):
        data = _with_counts_as_text(data)
    text = json_of(data, entry.place())
    entry.format = "coco"
    entry.record_content(text)
    return read_coco(request, text)


def _with_counts_as_text(records: Sequence[Any]) -> list[Any]:
    """pycocotools' `encode` gives bytes, which JSON would hold in base 64."""

    def with_text_counts(record: Any) -> Any:
        rle = record["segmentation"]
        if not isinstance(rle, Mapping) or not isinstance(rle.get("counts"), bytes):
            return record
        return {**record, "segmentation": {**rle, "counts": rle["counts"].decode("latin-1")}}

    return [
        with_text_counts(r) if isinstance(r, dict) and "segmentation" in r else r for r in records
    ]


def _read_results_array(request: Request, array: Array) -> BoxSet:
    entry = request.entry
    has_columns = array.shape[1:] == (len(_RESULT_COLUMNS),) and array.dtype.kind in "iuf"
    if not (has_columns and request.scored and request.shape == "box"):
        raise InputError(
            entry.place(),
            f"an array of {array.dtype} in the shape {array.shape} cannot be read here",
            "An array holds a detector's results, one per row: image id, x, y, width, height, "
            "score "
            "and category id. Give truth and other shapes as COCO's dicts, or as one dict per "
            "image.",
            "wrong_shape",
        )

    def place(row: int) -> str:
        return f"{entry.place()}, index {row}"

    entry.format = "arrays"
    entry.record_later(lambda: digest_of_arrays(array))
    by_column = np.empty(array.shape[::-1])
    for span in spans(len(array), _ROWS_IN_CACHE):
        by_column[:, span] = array[span].T
    columns: dict[str, Array] = dict(zip(_RESULT_COLUMNS, by_column, strict=True))
    for name, position in (("image", 0), ("label", -1)):
        values = columns[name] if array.dtype == np.float64 else array[:, position]
        if values.dtype.kind == "f" and not are_exact_integers(values):
            raise InputError(
                entry.place(),
                f"the {'first' if position == 0 else 'last'} column holds numbers that are not "
                f"ids, "
                f"or too large for {array.dtype} to hold exactly",
                "Give image id, x, y, width, height, score and category id, in float64.",
                "invalid_value",
            )
        columns[name] = values.astype(np.int64)
    if len(bad := np.flatnonzero(~np.isfinite(columns["score"]))):
        raise InputError(
            place(int(bad[0])),
            "the score is not a finite number",
            "Correct that value.",
            "invalid_value",
        )
    return BoxSet(pl.DataFrame(columns), place, "xywh", numbered=True, refers_to_ids=True)
