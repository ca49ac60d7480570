"""The commonest large files: lists of COCO results that hold a box or a pose, and nothing else.

They give the rows that coco_records.py would, several times as fast. Whatever is unusual or wrong
is left to that reader, which has the checks and the messages.
"""

import numpy as np
import polars as pl

from evalpipe.core.arrays import spans
from evalpipe.io import ahead
from evalpipe.io.boxes.box_set import NUMBERS, Request
from evalpipe.io.boxes.points import as_column
from evalpipe.io.uniform_json import Layout, layout_of, read_uniform

_IDS = {"image_id": "image", "category_id": "label"}
_OF_ANY_RESULT = dict.fromkeys([*_IDS, "score"])
_OF_A_CROP = ("center", "scale")  # HRNet's code writes them
_POSES_IN_CACHE = 4096


def plain_results(request: Request, data: bytes) -> pl.DataFrame | None:
    if request.shape == "keypoint":
        return _plain_poses(request, data)
    return plain_boxes(data) if request.shape == "box" else None


def plain_boxes(data: bytes) -> pl.DataFrame | None:
    layout = layout_of(data)
    if layout is None or layout.lengths != _OF_ANY_RESULT | {"bbox": len(NUMBERS)}:
        return None
    names = _IDS | {f"bbox.{i}": name for i, name in enumerate(NUMBERS)} | {"score": "score"}
    table = _read(data, layout)
    return None if table is None else table[list(names)].rename(names).rechunk()


def _plain_poses(request: Request, data: bytes) -> pl.DataFrame | None:
    layout, shape = layout_of(data), request.truth and request.truth.keypoint_shape
    if layout is None or not shape or request.source.box_format:
        return None
    lengths = {key: length for key, length in layout.lengths.items() if key not in _OF_A_CROP}
    if lengths != _OF_ANY_RESULT | {"keypoints": 3 * shape[0]}:
        return None
    table = _read(data, layout)
    return None if table is None else _as_poses(shape[0], table)


def _read(data: bytes, layout: Layout) -> pl.DataFrame | None:
    early = ahead.take_parsed(data)
    return early.result() if early else read_uniform(data, layout)


def _as_poses(count: int, table: pl.DataFrame) -> pl.DataFrame:
    names = [f"keypoints.{3 * point + axis}" for point in range(count) for axis in (0, 1)]
    coordinates, points = table[names], np.empty((len(table), count, 2))
    low, size = np.empty((2, 2, len(table)))
    for span in spans(len(table), _POSES_IN_CACHE):
        by_point = coordinates[span].to_numpy(order="fortran").T.reshape(count, 2, -1)
        points[span], low[:, span] = by_point.transpose(2, 0, 1), by_point.min(axis=0)
        with np.errstate(over="ignore"):  # unusable numbers are refused later, with their place
            size[:, span] = by_point.max(axis=0) - low[:, span]
    box = [pl.Series(name, values) for name, values in zip(NUMBERS, (*low, *size), strict=True)]
    rows = table[[*_IDS, "score"]].rename(_IDS).rechunk()
    return rows.with_columns(*box, as_column("points", points), has_box=False)
