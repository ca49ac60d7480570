"""The commonest large files: lists of COCO results that hold a box or a pose, and nothing else.

They give the rows that coco_records.py would, in under half the time. Whatever is unusual or wrong
is left to that reader, which has the checks and the messages.
"""

import re
import struct
from collections.abc import Iterator
from itertools import chain
from typing import Any

import msgspec
import numpy as np
import polars as pl

from evalpipe.io.boxes.box_set import NUMBERS, Request
from evalpipe.io.boxes.coco_keypoints import as_table
from evalpipe.io.boxes.points import as_column
from evalpipe.io.json_text import DECODE_ERRORS

_BYTES_AT_ONCE = 1 << 17  # their records fit the processor's cache
_BETWEEN_RECORDS = re.compile(rb"\}[ \t\r\n]*(,)[ \t\r\n]*\{")
_TYPES = {"image": "q", "label": "q", **dict.fromkeys(NUMBERS, "d"), "score": "d"}


class _Box(msgspec.Struct, array_like=True, forbid_unknown_fields=True, gc=False):
    a: float
    b: float
    c: float
    d: float


class _Result(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    image_id: int
    category_id: int
    bbox: _Box
    score: float


class _Pose(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    image_id: int
    category_id: int
    score: float
    keypoints: msgspec.Raw
    center: msgspec.Raw = msgspec.Raw()
    scale: msgspec.Raw = msgspec.Raw()


def plain_results(request: Request, data: bytes) -> pl.DataFrame | None:
    if not data[:4096].lstrip().startswith(b"["):
        return None
    if request.shape == "keypoint":
        return _plain_poses(request, data)
    return plain_boxes(data) if request.shape == "box" else None


def _plain_poses(request: Request, data: bytes) -> pl.DataFrame | None:
    if request.truth is None or not request.truth.keypoint_shape or request.source.box_format:
        return None
    try:
        poses = msgspec.json.decode(data, type=list[_Pose])
        image = pl.Series([pose.image_id for pose in poses], dtype=pl.Int64)
        label = pl.Series([pose.category_id for pose in poses], dtype=pl.Int64)
    except (*DECODE_ERRORS, TypeError, OverflowError):
        return None
    table = as_table([pose.keypoints for pose in poses]) if poses else None
    if table is None or table.width != 3 * request.truth.keypoint_shape[0]:
        return None
    xs, ys = table.columns[0::3], table.columns[1::3]
    points = table.select(chain.from_iterable(zip(xs, ys, strict=True))).to_numpy(order="c")
    x, y = pl.min_horizontal(xs), pl.min_horizontal(ys)
    around = x, y, pl.max_horizontal(xs) - x, pl.max_horizontal(ys) - y
    return table.select(
        as_column("points", points),
        image=image,
        label=label,
        has_box=False,
        score=pl.Series([pose.score for pose in poses], dtype=pl.Float64),
        **dict(zip(NUMBERS, around, strict=True)),
    )


def plain_boxes(data: bytes) -> pl.DataFrame | None:
    decoder = msgspec.json.Decoder(list[_Result])
    packed = {name: bytearray() for name in _TYPES}
    try:
        for part in _parts(data):
            for name, values in zip(_TYPES, _columns(decoder.decode(part)), strict=True):
                # Several times as fast as NumPy's or Polars' own reading of a list.
                packed[name] += struct.pack(f"{len(values)}{_TYPES[name]}", *values)
    except (*DECODE_ERRORS, struct.error):
        return None
    return pl.DataFrame({name: np.frombuffer(packed[name], code) for name, code in _TYPES.items()})


def _parts(data: bytes) -> Iterator[bytes]:
    """Shorter lists. A cut anywhere but between two records leaves one that does not decode."""
    view, start, opening = memoryview(data), 0, b""
    while cut := _BETWEEN_RECORDS.search(data, start + _BYTES_AT_ONCE):
        yield b"".join((opening, view[start : cut.start(1)], b"]"))
        start, opening = cut.end(1), b"["
    yield opening + view[start:]


def _columns(results: list[_Result]) -> list[list[Any]]:
    return [
        [result.image_id for result in results],
        [result.category_id for result in results],
        [result.bbox.a for result in results],
        [result.bbox.b for result in results],
        [result.bbox.c for result in results],
        [result.bbox.d for result in results],
        [result.score for result in results],
    ]
