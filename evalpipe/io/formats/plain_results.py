"""Lists of COCO results that hold a box or a pose, and nothing else.

This module imports little, so that ahead.py can start on it early.
"""

import numpy as np
import polars as pl

from evalpipe.io.formats.uniform_json import Layout, read_uniform
from evalpipe.metrics.arrays import spans

BOX = tuple(f"bbox.{i}" for i in range(4))
_IDS = {"image_id": "image", "category_id": "label"}
_OF_ANY_RESULT = dict.fromkeys([*_IDS, "score"])
_OF_A_CROP = ("center", "scale")  # HRNet's code writes them
_POSES_IN_CACHE = 4096


def holds_boxes(layout: Layout) -> bool:
    return layout.lengths == _OF_ANY_RESULT | {"bbox": len(BOX)}


def keypoints_held(layout: Layout) -> int:
    """In each pose; 0 unless the list holds poses."""
    lengths = {key: length for key, length in layout.lengths.items() if key not in _OF_A_CROP}
    count, rest = divmod(lengths.pop("keypoints", None) or 0, 3)
    return count if lengths == _OF_ANY_RESULT and not rest else 0


def read_plain(data: bytes, layout: Layout, threads: int = 1) -> pl.DataFrame | None:
    """A row for each box or pose, or None where `read_uniform` gives none."""
    if (table := read_uniform(data, layout, threads)) is None:
        return None
    if count := keypoints_held(layout):
        return _as_poses(count, table)
    return table[[*_IDS, *BOX, "score"]].rename(_IDS).rechunk()


def _as_poses(count: int, table: pl.DataFrame) -> pl.DataFrame:
    """With the box around each pose."""
    names = [f"keypoints.{3 * point + axis}" for point in range(count) for axis in (0, 1)]
    coordinates, points = table[names], np.empty((len(table), count, 2))
    low, size = np.empty((2, 2, len(table)))
    for span in spans(len(table), _POSES_IN_CACHE):
        by_point = coordinates[span].to_numpy(order="fortran").T.reshape(count, 2, -1)
        points[span], low[:, span] = by_point.transpose(2, 0, 1), by_point.min(axis=0)
        with np.errstate(over="ignore"):  # unusable numbers are refused later, with their place
            size[:, span] = by_point.max(axis=0) - low[:, span]
    box = [pl.Series(name, values) for name, values in zip(BOX, (*low, *size), strict=True)]
    rows = table[[*_IDS, "score"]].rename(_IDS).rechunk()
    return rows.with_columns(
        *box, pl.Series("points", points.reshape(len(table), -1)), has_box=False
    )
