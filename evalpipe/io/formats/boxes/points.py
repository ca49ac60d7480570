"""Corners and keypoints, which the column `points` holds as x, y, x, y, …, and their metadata."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from evalpipe.io.formats.boxes.box_set import NUMBERS, BoxSet, Request, Skeleton, Turn
from evalpipe.io.formats.boxes.fields import as_number
from evalpipe.io.formats.labels import tidy
from evalpipe.io.formats.outlines import Outline
from evalpipe.metrics.arrays import Array, Floats, spans
from evalpipe.model.errors import InputError, examples

CORNERS = tuple(f"{axis}{corner}" for corner in "1234" for axis in "xy")
_SIGNS = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
_ROWS_IN_CACHE = 1024

_AFTER_THE_BOX = {len(CORNERS): CORNERS[len(NUMBERS) :], len(NUMBERS) + 1: ("angle",)}
ROTATED_LENGTHS = tuple(_AFTER_THE_BOX)


def as_column(name: str, values: Array) -> pl.Series:
    """Pack each row's values into one array cell."""
    width = int(np.prod(values.shape[1:]))
    return pl.Series(name, values.ravel()).reshape((len(values), width))


def points_of(rows: pl.DataFrame) -> Floats:
    """Return the column `points` as row × point × (x, y)."""
    flat = rows["points"].to_numpy()
    return flat.reshape(len(flat), flat.shape[1] // 2, 2)


def bounds(points: Floats) -> Floats:
    """Return each row's minimum x, minimum y, maximum x and maximum y."""
    found = np.empty((4, len(points)))
    for span in spans(len(points), _ROWS_IN_CACHE):
        by_point = np.ascontiguousarray(points[span].transpose(1, 2, 0))  # short rows reduce slowly
        found[:2, span], found[2:, span] = by_point.min(axis=0), by_point.max(axis=0)
    return found


def with_corners(rows: pl.DataFrame, corners: Floats) -> pl.DataFrame:
    """Store the corners, and set `a b c d` to their upright bounding box as xyxy."""
    around = dict(zip(NUMBERS, bounds(corners.reshape(-1, 4, 2)), strict=True))
    return rows.with_columns(as_column("points", corners), **around)


def turned_corners(low: Floats, size: Floats, radians: Floats) -> Floats:
    """Rotate upright boxes clockwise about their centres (y pointing down); return the corners."""
    # Rounded, so that a quarter turn is exact.
    cos, sin = (values.round(15)[:, None] for values in (np.cos(radians), np.sin(radians)))
    across, down = (_SIGNS * size[:, None] / 2).transpose(2, 0, 1)
    offsets = np.stack([across * cos - down * sin, across * sin + down * cos], axis=2)
    corners: Floats = (low + size / 2)[:, None] + offsets
    return corners


def keypoint_columns(request: Request, keypoints: Floats) -> list[pl.Series]:
    """Convert row × keypoint × (x, y) or (x, y, v). A prediction's third number is not used."""
    points = keypoints[:, :, :2]
    if request.scored:
        return [as_column("points", points)]
    if keypoints.shape[2] == 3:
        labelled = keypoints[:, :, 2] > 0
    else:
        labelled = (points.min(axis=2) >= 0) & (points.max(axis=2) > 0)
        request.entry.findings.add("keypoints_without_flags", int((~labelled).sum()))
    return [as_column("points", points), as_column("labelled", labelled)]


def centre_or_corner(place: str) -> InputError:
    return InputError(
        place,
        "the file does not say whether x and y are the centre of a rotated box",
        "Add `box_format` to this source: cxcywh if they are, or xywh if they are the top left "
        "corner before the box is rotated about its centre.",
        "missing_setting",
    )


def cell_names(cells: Sequence[object]) -> tuple[str, ...]:
    return (*NUMBERS, *_AFTER_THE_BOX.get(len(cells), ()))


def resolve_rotation(request: Request, boxes: BoxSet) -> None:
    """Collect corner columns into `points`, and check the source's keys against what was read."""
    source, place = request.source, request.entry.place()
    if CORNERS[-1] in boxes.rows:
        names = cell_names(CORNERS)
        corners = boxes.rows.select(pl.col(names).cast(pl.Float64)).to_numpy()
        boxes.rows, boxes.box_format = with_corners(boxes.rows.drop(names), corners), "xyxy"
    if "points" in boxes.rows:
        for key in ("angle_unit", "angle_direction", "box_format"):
            if getattr(source, key) is not None and not boxes.rows.is_empty():
                raise InputError(
                    place,
                    f"the boxes are read by their corners, so `{key}` would do nothing",
                    f"Remove `{key}` from this source.",
                    "invalid_setting",
                )
    elif source.angle_unit and source.angle_direction:
        boxes.turn = Turn(source.angle_unit, source.angle_direction)
    else:
        raise InputError(
            place,
            "the file does not say what its angles mean",
            "Add to this source `angle_unit` (degrees or radians) and `angle_direction` (clockwise "
            "or counterclockwise, as seen in the image).",
            "missing_setting",
        )


def add_drawn_corners(
    boxes: BoxSet, outlines: Sequence[Outline | None], degrees: Sequence[object]
) -> None:
    """Add the corners of boxes rotated clockwise about their centres, or of four-point outlines."""
    turns = [as_number(turn or 0) for turn in degrees]
    if None in turns:
        raise InputError(
            boxes.place(turns.index(None)),
            "the rotation is not a number",
            "Correct that value.",
            "invalid_value",
        )
    low, high = np.hsplit(boxes.rows.select(NUMBERS).to_numpy().astype(float), 2)
    with np.errstate(all="ignore"):  # unusable numbers are refused later, with their place
        corners = turned_corners(low, high - low, np.radians(np.array(turns, float)))
    for row, outline in enumerate(outlines):
        if outline is not None:
            corners[row] = np.reshape(_four_corners(outline, boxes.place(row)), (4, 2))
    boxes.rows = with_corners(boxes.rows, corners)


def _four_corners(outline: Outline, place: str) -> list[float]:
    numbers = outline.polygons[0] if outline.polygons else []
    if len(numbers) > len(CORNERS) and numbers[:2] == numbers[-2:]:
        numbers = numbers[:-2]
    if len(numbers) != len(CORNERS):
        raise InputError(
            place,
            "the shape is neither a box nor a polygon of four corners",
            "Draw it as one of them, or score outlines with `task: instance_segmentation`.",
            "wrong_shape",
        )
    return numbers


def skeleton_of_categories(
    request: Request, categories: Iterable[Mapping[str, Any]], count: int
) -> Skeleton | None:
    """Take the skeleton of the first category that names every keypoint. COCO counts from 1."""
    named = [c for c in categories if _names(c.get("keypoints"), count)]
    if not named:
        return None
    names, limbs = _names(named[0]["keypoints"], count), named[0].get("skeleton")
    others = [tidy(c.get("name")) for c in named if _names(c["keypoints"], count) != names]
    request.entry.findings.add("skeletons_differ", len(others), classes=examples(others))
    pairs = [
        limb
        for limb in (limbs if isinstance(limbs, list) else ())
        if isinstance(limb, list) and [type(end) for end in limb] == [int, int]
    ]
    first = 0 if any(0 in pair for pair in pairs) else 1
    joined = [(one - first, other - first) for one, other in pairs]
    return Skeleton(names, [ends for ends in joined if min(ends) >= 0 and max(ends) < count])


def skeleton_of_project(tree: Mapping[str, Any], boxes: BoxSet) -> Skeleton | None:
    """A data.yaml's `kpt_names` holds a list for each class."""
    stated, count = tree.get("kpt_names"), (boxes.keypoint_shape or (0, 0))[0]
    names = _names(next(iter(stated.values()), None) if isinstance(stated, dict) else stated, count)
    return Skeleton(names, []) if names else None


def _names(stated: object, count: int) -> list[str]:
    return list(map(tidy, stated)) if isinstance(stated, list) and len(stated) == count else []
