"""Scales, checks and draws the points of rotated boxes and poses."""

from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from evalpipe.io.formats.boxes.points import points_of
from evalpipe.io.formats.outlines import Point
from evalpipe.metrics.arrays import Floats
from evalpipe.model.errors import InputError, counted
from evalpipe.tasks.detection.geometry import SourceRows

if TYPE_CHECKING:
    from PIL.Image import Image
    from PIL.ImageDraw import ImageDraw

_LARGEST_COORDINATE = 1e9


def scaled_points(side: SourceRows, sizes: pl.DataFrame | None) -> Floats:
    """Row × point × (x, y): in pixels, unless they are normalised and no size is known."""
    points = points_of(side.rows)
    if not side.normalized or sizes is None:
        return points
    frames: Floats = sizes.select("width", "height")[side.rows["sample"]].to_numpy()
    with np.errstate(over="ignore"):
        return points * frames[:, None]


def refuse_unusable(side: SourceRows, points: Floats) -> None:
    if len(points) and not max(points.max(), -points.min()) < _LARGEST_COORDINATE:
        bad = np.flatnonzero(~(np.abs(points) < _LARGEST_COORDINATE).all(axis=(1, 2)))
        raise InputError(
            side.source.place(side.rows["row"][int(bad[0])]),
            f"a coordinate is not a usable number ({counted(len(bad), 'such shape')})",
            "Correct that number.",
            "invalid_value",
        )


def pen(
    picture: "Image", row: dict[str, Any], frame: tuple[float, float]
) -> tuple["ImageDraw", list[Point]]:
    """Something to draw with, and the row's points in the picture's own pixels."""
    from PIL.ImageDraw import Draw

    points = np.reshape(row["points"], (-1, 2)) * picture.size / frame
    reach = 10 * max(picture.size)  # Pillow would walk the whole of a far longer line
    return Draw(picture), [(x, y) for x, y in points.clip(-reach, reach).tolist()]
