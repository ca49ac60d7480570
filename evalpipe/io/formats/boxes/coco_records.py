"""The annotations or results of COCO files, as rows."""

import struct
from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any

import msgspec
import numpy as np
import polars as pl

from evalpipe.io.formats.boxes.box_set import NUMBERS, Request
from evalpipe.io.formats.boxes.coco_keypoints import KeypointReader
from evalpipe.io.formats.boxes.drawing import doubt_scores
from evalpipe.io.formats.boxes.fields import ROTATED_TASK, FieldLog, as_number, may_matter
from evalpipe.io.formats.boxes.points import CORNERS
from evalpipe.io.formats.boxes.record_reader import RecordReader
from evalpipe.io.formats.boxes.rotation import ROTATED_LENGTHS, cell_names
from evalpipe.io.formats.json_text import Flag, decode_json
from evalpipe.io.formats.rle import Extent, extent
from evalpipe.io.formats.tables.table import as_keys
from evalpipe.model.errors import InputError

Key = int | float | str
Place = Callable[[int], str]

_HARMLESS = {
    "id", "area", "bbox", "segmentation", "keypoints", "num_keypoints", "file_name", "score",
    "iscrowd", "ignore", "attributes", "category_name", "isbbox", "color", "metadata",
    "track_id", "occluded", "truncated", "center", "scale", "keyframe",
}  # fmt: skip
_HARMLESS_ATTRIBUTES = {"occluded", "truncated", "pose", "track_id", "keyframe"}


class _Record(msgspec.Struct, gc=False):
    image_id: Key
    category_id: Key


class _Result(_Record, gc=False):
    score: float
    file_name: Key | None = None  # Ultralytics writes it, beside an id made from the name


class _BoxResult(_Result, gc=False):
    bbox: tuple[float, ...] | None = None


class _Object(_Record, gc=False):
    id: Key | None = None
    area: float | None = None
    iscrowd: Flag = None
    ignore: Flag = None


class _BoxObject(_Object, gc=False):
    bbox: tuple[float, ...] | None = None


class _PoseResult(_BoxResult, gc=False):
    keypoints: tuple[float, ...] | None = None


class _PoseObject(_BoxObject, gc=False):
    keypoints: tuple[float, ...] | None = None
    num_keypoints: float | None = None


_STRUCTS = {  # of an object, and of a result
    "box": (_BoxObject, _BoxResult),
    "rotated_box": (_BoxObject, _BoxResult),
    "mask": (_Object, _Result),
    "keypoint": (_PoseObject, _PoseResult),
}


def read_records(
    request: Request, records: Sequence[msgspec.Raw], place: Place, log: FieldLog
) -> tuple[pl.DataFrame, list[bytes] | None]:
    """The rows, and each row's `segmentation` where masks are wanted."""
    masks = request.shape == "mask"
    poses = KeypointReader(request) if request.shape == "keypoint" else None
    reader = RecordReader(_STRUCTS[request.shape][request.scored], place)
    frames, segments, box_length = [], [], 0
    for start, batch in reader.batches(records):
        columns: dict[str, Any] = {
            "image": keys([record.image_id for record in batch]),
            "label": keys([record.category_id for record in batch]),
        }

        def at(i: int, start: int = start) -> str:
            return place(start + i)

        if poses:
            columns |= poses.columns(reader, batch, at)
        if masks:
            segments += reader.raw(batch, "segmentation")
        elif request.shape == "rotated_box":
            box_length = box_length or (len(batch[0].bbox or ()) if batch else len(CORNERS))
            columns |= _rotated_boxes(batch, box_length, at)
        elif not (poses and request.scored):
            columns |= _boxes(reader, batch, at, request.scored)
        if request.scored:
            columns |= _of_results(reader, batch, masks)
        else:
            columns |= _of_objects(reader, batch)
        columns |= _of_other_keys(reader, batch, at, log, columns)
        frames.append(pl.DataFrame(columns))
    log.of_object(dict.fromkeys(reader.met), {*_HARMLESS, "difficult"}, "")
    rows = pl.concat(frames, how="diagonal_relaxed").rechunk()
    if poses:
        rows = poses.with_poses(rows, place)
    if "difficult" in rows:
        rows = rows.with_columns(pl.col("difficult").fill_null(False))
    if "score" in rows and not request.scored:
        doubt_scores(request, rows.drop_in_place("score"))
    return rows, segments if masks else None


def keys(values: Sequence[Key | None]) -> pl.Series:
    try:
        return pl.Series(values, dtype=pl.Int64)
    except (TypeError, OverflowError):
        whole = (int(v) if isinstance(v, float) and v.is_integer() else v for v in values)
        return as_keys(pl.Series([v if v is None else str(v) for v in whole], dtype=pl.String))


def _boxes(reader: RecordReader, batch: list[Any], place: Place, scored: bool) -> dict[str, Any]:
    boxes, columns = [record.bbox or () for record in batch], {}
    if set(map(len, boxes)) - {len(NUMBERS)}:
        # As in pycocotools, a mask stands in for a missing box, and gives a result its area.
        extents = [Extent([])] * len(batch)
        for i, segment in enumerate(reader.raw(batch, "segmentation")):
            if len(boxes[i]) != len(NUMBERS):
                extents[i] = _box_of_mask(boxes[i], segment, place(i))
                boxes[i] = extents[i].box
        for name in ("area", "width", "height") if scored else ():
            columns[name] = pl.Series([getattr(e, name) for e in extents], dtype=pl.Float64)
    flat = np.frombuffer(struct.pack(f"{len(NUMBERS) * len(batch)}d", *chain.from_iterable(boxes)))
    return dict(zip(NUMBERS, flat.reshape(-1, len(NUMBERS)).T, strict=True)) | columns


def _rotated_boxes(batch: list[Any], length: int, place: Place) -> dict[str, Any]:
    """Read each `bbox` as a box and its angle, as Detectron2 writes it, or as four corners."""
    boxes = [record.bbox or () for record in batch]
    for index, box in enumerate(boxes):
        if len(box) != length or length not in ROTATED_LENGTHS:
            raise InputError(
                place(index),
                f"`bbox` has {len(box)} numbers",
                "Give every rotated box five numbers that end in its angle, or give every one "
                "the eight numbers of its corners. For upright boxes, use `task: detection`.",
            )
    columns = list(np.array(boxes, np.float64).reshape(-1, length).T)
    return dict(zip(cell_names(columns), columns, strict=True))


def _box_of_mask(box: Sequence[float], segment: bytes, place: str) -> Extent:
    if box:
        raise InputError(
            place,
            f"`bbox` has {len(box)} numbers",
            f"Give x, y, width and height. {ROTATED_TASK}",
        )
    if (found := extent(segment, place)) is None:
        raise InputError(place, "there is no `bbox`, and no `segmentation`", "Give one of them.")
    return found


def _of_results(reader: RecordReader, batch: list[Any], masks: bool) -> dict[str, pl.Series]:
    columns = {"score": pl.Series([record.score for record in batch], dtype=pl.Float64)}
    if batch and batch[0].file_name is not None:
        columns["file_name"] = keys([record.file_name for record in batch]).cast(pl.String)
    if masks:
        has_box = [len(box) > len(b"null") for box in reader.raw(batch, "bbox")]
        columns["has_box"] = pl.Series(has_box, dtype=pl.Boolean)
    return columns


def _of_objects(reader: RecordReader, batch: list[Any]) -> dict[str, pl.Series]:
    columns = {
        "id": keys([record.id for record in batch]),
        "area": pl.Series([record.area for record in batch], dtype=pl.Float64),
        "crowd": pl.Series([bool(record.iscrowd) for record in batch], dtype=pl.Boolean),
        "ignore": pl.Series([bool(record.ignore) for record in batch], dtype=pl.Boolean),
    }
    if "score" in reader.others:
        scores = [as_number(score.decode()) for score in reader.raw(batch, "score")]
        columns["score"] = pl.Series(scores, dtype=pl.Float64)
    return columns


def _of_other_keys(
    reader: RecordReader, batch: list[Any], place: Place, log: FieldLog, read: dict[str, Any]
) -> dict[str, pl.Series]:
    """Looks at each distinct value of the keys that could change what a record means."""
    columns, difficult = {}, np.zeros(len(batch), bool)
    for key in reader.others:
        if key not in ("attributes", "category_name") and (key in _HARMLESS or not may_matter(key)):
            continue
        texts = reader.raw(batch, key)
        first = {text: i for i, text in reversed(list(enumerate(texts))) if text}
        values = {text: decode_json(text, Any, place(i)) for text, i in first.items()}
        if key == "category_name":
            names = [values.get(text) for text in texts]
            columns["class_name"] = pl.Series(
                [n if isinstance(n, str) else None for n in names], dtype=pl.String
            )
            continue
        marked, scores = set(), {}
        for text, i in sorted(first.items(), key=lambda item: item[1]):
            value = values[text]
            fields = value if key == "attributes" and isinstance(value, dict) else {key: value}
            marks = log.marks(fields, _HARMLESS_ATTRIBUTES, place(i))
            # pycocotools knows a crowd only by `iscrowd`.
            if marks.crowd and "crowd" in read and not read["crowd"][i]:
                log.doubt(key if key != "attributes" else "attributes.iscrowd")
            if marks.difficult:
                marked.add(text)
            if marks.score is not None:
                scores[text] = as_number(marks.score)
        if scores and "score" not in read:
            columns["score"] = pl.Series([scores.get(text) for text in texts], dtype=pl.Float64)
        if marked:
            difficult |= [text in marked for text in texts]
    if difficult.any() and not log.request.scored:
        columns["difficult"] = pl.Series(difficult)
    return columns
