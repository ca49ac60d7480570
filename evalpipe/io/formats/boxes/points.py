"""The column `points`, which holds x, y, x, y, … of each row's corners or keypoints."""

import numpy as np
import polars as pl

from evalpipe.io.formats.boxes.box_set import NUMBERS, Request
from evalpipe.metrics.arrays import Array, Floats, spans

CORNERS = tuple(f"{axis}{corner}" for corner in "1234" for axis in "xy")
_SIGNS = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
_ROWS_IN_CACHE = 1024


def as_column(name: str, values: Array) -> pl.Series:
    """One cell a row, which holds all of that row's values."""
    width = int(np.prod(values.shape[1:]))
    return pl.Series(name, values.ravel()).reshape((len(values), width))


def points_of(rows: pl.DataFrame) -> Floats:
    """Row × point × (x, y)."""
    flat = rows["points"].to_numpy()
    return flat.reshape(len(flat), flat.shape[1] // 2, 2)


def bounds(points: Floats) -> Floats:
    """The least x and y, and the greatest x and y, of each row."""
    found = np.empty((4, len(points)))
    for span in spans(len(points), _ROWS_IN_CACHE):
        by_point = np.ascontiguousarray(points[span].transpose(1, 2, 0))  # short rows reduce slowly
        found[:2, span], found[2:, span] = by_point.min(axis=0), by_point.max(axis=0)
    return found


def with_corners(rows: pl.DataFrame, corners: Floats) -> pl.DataFrame:
    """`a b c d` become the upright box around the corners, as xyxy."""
    around = dict(zip(NUMBERS, bounds(corners.reshape(-1, 4, 2)), strict=True))
    return rows.with_columns(as_column("points", corners), **around)


def turned_corners(low: Floats, size: Floats, radians: Floats) -> Floats:
    """Of upright boxes (row × 2) turned about their centres, clockwise with y pointing down."""
    # Rounded, so that a quarter turn is exact.
    cos, sin = (values.round(15)[:, None] for values in (np.cos(radians), np.sin(radians)))
    across, down = (_SIGNS * size[:, None] / 2).transpose(2, 0, 1)
    offsets = np.stack([across * cos - down * sin, across * sin + down * cos], axis=2)
    corners: Floats = (low + size / 2)[:, None] + offsets
    return corners


def keypoint_columns(request: Request, keypoints: Floats) -> list[pl.Series]:
    """From row × keypoint × (x, y) or (x, y, v). A prediction's third number is never read."""
    points = keypoints[:, :, :2]
    if request.scored:
        return [as_column("points", points)]
    if keypoints.shape[2] == 3:
        labelled = keypoints[:, :, 2] > 0
    else:
        labelled = (points.min(axis=2) >= 0) & (points.max(axis=2) > 0)
        request.entry.findings.add("keypoints_without_flags", int((~labelled).sum()))
    return [as_column("points", points), as_column("labelled", labelled)]
