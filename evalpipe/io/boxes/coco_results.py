"""The commonest large files: lists of COCO results that hold a box or a pose, and nothing else.

They give the rows that coco_records.py would, in under half the time. Whatever is unusual or wrong
is left to that reader, which has the checks and the messages.
"""

import re
import struct
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import msgspec
import numpy as np
import polars as pl

from evalpipe.core.arrays import Array
from evalpipe.io.boxes.box_set import NUMBERS, Request
from evalpipe.io.boxes.coco_keypoints import as_table
from evalpipe.io.boxes.points import as_column
from evalpipe.io.json_text import DECODE_ERRORS

_BYTES_AT_ONCE = 1 << 17  # their records fit the processor's cache
_POSE_BYTES_AT_ONCE = 8 << 20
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
    decoder, count = msgspec.json.Decoder(list[_Pose]), request.truth.keypoint_shape[0]
    try:
        # Polars parses one part's numbers while the next part is decoded.
        with ThreadPoolExecutor(2) as pool:
            decoded = map(decoder.decode, _parts(data, _POSE_BYTES_AT_ONCE))
            parts = list(pool.map(partial(_pose_columns, count), decoded))
    except (*DECODE_ERRORS, OverflowError):
        return None
    if not all(parts):
        return None
    columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    points = as_column("points", columns.pop("points"))
    return pl.DataFrame(columns).with_columns(points, has_box=False)


def _pose_columns(count: int, poses: list[_Pose]) -> dict[str, Array]:
    """Empty unless every pose has three numbers for each keypoint."""
    table = as_table([pose.keypoints for pose in poses])
    if table is None or table.width != 3 * count:
        return {}
    by_point = table.to_numpy(order="fortran").T.reshape(count, 3, len(poses))[:, :2]
    low = by_point.min(axis=0)
    with np.errstate(all="ignore"):  # unusable numbers are refused later, with their place
        size = by_point.max(axis=0) - low
    return {
        "image": np.array([pose.image_id for pose in poses], np.int64),
        "label": np.array([pose.category_id for pose in poses], np.int64),
        "score": np.array([pose.score for pose in poses]),
        "points": np.ascontiguousarray(by_point.transpose(2, 0, 1)),
        **dict(zip(NUMBERS, (*low, *size), strict=True)),
    }


def plain_boxes(data: bytes) -> pl.DataFrame | None:
    decoder = msgspec.json.Decoder(list[_Result])
    packed = {name: bytearray() for name in _TYPES}
    try:
        for part in _parts(data, _BYTES_AT_ONCE):
            for name, values in zip(_TYPES, _columns(decoder.decode(part)), strict=True):
                # Several times as fast as NumPy's or Polars' own reading of a list.
                packed[name] += struct.pack(f"{len(values)}{_TYPES[name]}", *values)
    except (*DECODE_ERRORS, struct.error):
        return None
    return pl.DataFrame({name: np.frombuffer(packed[name], code) for name, code in _TYPES.items()})


def _parts(data: bytes, size: int) -> Iterator[bytes]:
    """Shorter lists. A cut anywhere but between two records leaves one that does not decode."""
    view, start, opening = memoryview(data), 0, b""
    while cut := _BETWEEN_RECORDS.search(data, start + size):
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
