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
from evalpipe.io.result_layouts import IDS, holds_boxes, pose_length
from evalpipe.io.uniform_json import layout_of, read_uniform

_BOX_COLUMNS = IDS | {f"bbox.{i}": name for i, name in enumerate(NUMBERS)} | {"score": "score"}
_POSES_IN_CACHE = 4096


def plain_results(request: Request, data: bytes) -> pl.DataFrame | None:
    early, layout = ahead.take_parsed(data), layout_of(data)
    if layout is None:
        return None
    skeleton = request.truth.keypoint_shape if request.truth else None
    count = skeleton[0] if skeleton else 0
    if request.shape == "keypoint":
        is_plain = count > 0 and pose_length(layout) == 3 * count and not request.source.box_format
    else:
        is_plain = request.shape == "box" and holds_boxes(layout)
    if not is_plain or (table := early.result() if early else read_uniform(data, layout)) is None:
        return None
    if request.shape == "keypoint":
        return _as_poses(count, table)
    return table[list(_BOX_COLUMNS)].rename(_BOX_COLUMNS).rechunk()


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
    rows = table[[*IDS, "score"]].rename(IDS).rechunk()
    return rows.with_columns(*box, as_column("points", points), has_box=False)
