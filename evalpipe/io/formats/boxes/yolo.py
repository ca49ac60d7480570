"""YOLO text: one file per image, whose lines hold a box, a polygon, four corners or a pose.

A line does not say which it is. The task decides for rotated boxes and keypoints. Otherwise five
numbers are a box, and longer lines are polygons, unless `kpt_shape` is set or they all have the
same length and look like poses.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl

from evalpipe.io.formats.boxes.box_set import NUMBERS, BoxSet, Request
from evalpipe.io.formats.boxes.points import CORNERS, keypoint_columns
from evalpipe.io.formats.boxes.text import (
    boxes_by_image,
    cells_of,
    files_by_image,
    read_cells,
    refuse_lines,
    split_lines,
)
from evalpipe.io.formats.outlines import Outline
from evalpipe.io.formats.rle import Segment
from evalpipe.metrics.arrays import Floats
from evalpipe.model.errors import InputError

KeypointShape = tuple[int, int]  # points, and numbers for each

_BOX = len(NUMBERS)
_SLACK = 0.1  # how far a keypoint may lie outside its box, relative to the box's size
_CLEAR_MAJORITY = 0.8
_ROUNDING = 1e-4
_FEW_NUMBERS, _MANY_LINES = 6, 10
# These apply to each part of a line.
_AS_NUMBER = pl.element().str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
_IS_FINITE = pl.element().is_finite().fill_null(False)


def read_yolo(request: Request, files: Sequence[str] | None = None) -> BoxSet:
    entry, scored = request.entry, request.scored
    files = files_by_image(request) if files is None else files
    if request.shape == "rotated_box":
        return _read_corners(request, files)
    if request.shape == "keypoint":
        return _read_poses(request, files)
    fields = ["label", *NUMBERS, *(["score"] if scored else [])]
    layout = "class cx cy w h score" if scored else "class cx cy w h"
    lines = split_lines(entry, files, len(fields)).with_row_index("row")
    if scored:
        lines = _pad_empty_masks(request, lines)
    long = _long_lines(request, lines, len(fields))
    short = lines.filter(~pl.col("row").is_in(long["row"].implode())) if len(long) else lines
    boxes = _yolo_boxes(request, files, cells_of(entry, files, short, fields, layout), "cxcywh")
    boxes.score_last = scored and long.is_empty()
    if stated := request.source.kpt_shape:
        boxes.keypoint_shape = stated[0], stated[1]
    polygons = _add_long_lines(request, files, boxes, short, long) if len(long) else {}
    if request.shape == "mask":
        segments: list[Segment] = [b""] * len(lines)
        for row, points in polygons.items():
            segments[row] = Outline((points,), normalized=True)
        boxes.segments, boxes.rows = segments, boxes.rows.drop(NUMBERS)
    if scored and len(scores := boxes.rows["score"]) and _are_track_ids(scores):
        entry.findings.add("scores_are_whole", (scores > 1).any())
    return boxes


def _pad_empty_masks(request: Request, lines: pl.DataFrame) -> pl.DataFrame:
    """Give three points to each predicted polygon that has fewer, so that it covers no pixel.

    Ultralytics writes such lines for masks that are empty or tiny. They are false positives.
    """
    parts, lengths = pl.col("parts"), lines["parts"].list.len()
    point_counts = [0] if request.shape == "mask" else []
    if (lengths >= 2 + 2 * 3).any():  # a class, three points and a score
        # Two points cannot be told from a box, unless the task needs masks.
        point_counts = [0, 1, 2] if request.shape == "mask" else [0, 1]
    is_empty = lengths.is_in([2 + 2 * count for count in point_counts])
    if not is_empty.any():
        return lines
    is_numeric = parts.list.eval(_AS_NUMBER).list.eval(_IS_FINITE).list.all()
    padded = pl.concat_list(parts.list.first(), *[pl.lit("0")] * 6, parts.list.last())
    return lines.with_columns(parts=pl.when(is_numeric & is_empty).then(padded).otherwise(parts))


def _long_lines(request: Request, lines: pl.DataFrame, fields: int) -> pl.DataFrame:
    """Select the numeric lines that are longer than a box's. `values` excludes the label."""
    applies = request.source.box_format in (None, "cxcywh")
    return (
        lines.filter((pl.col("parts").list.len() > fields) & applies)
        .with_columns(values=pl.col("parts").list.eval(_AS_NUMBER))
        .filter(pl.col("values").list.eval(_IS_FINITE).list.all())
        .with_columns(pl.col("values").list.slice(1))
    )


def _add_long_lines(
    request: Request, files: Sequence[str], boxes: BoxSet, short: pl.DataFrame, long: pl.DataFrame
) -> dict[int, list[float]]:
    """Add polygons and poses to the boxes. If the task needs masks, return the polygons by row."""
    entry, values = request.entry, pl.col("values")
    without_last = values.list.head(values.list.len() - 1)
    if request.scored:
        if short.is_empty() and _are_track_ids(long["values"].list.last()) and _tracks_fit(long):
            long = long.with_columns(without_last)
        long = long.with_columns(without_last, score=values.list.last())
    count, shape = values.list.len(), boxes.keypoint_shape or _infer_keypoint_shape(request, long)
    if shape:
        boxes.keypoint_shape, is_polygon = shape, pl.lit(False)
        fits = count == _BOX + shape[0] * shape[1]
        layout = f"class cx cy w h, then {shape[0]} keypoints of {shape[1]} numbers"
    else:
        is_polygon = (count > _BOX) & (count % 2 == 0)
        fits = is_polygon | (count == _BOX)
        layout = "class cx cy w h` or `class x1 y1 x2 y2 x3 y3 …"
    refuse_lines(entry, files, long.filter(~fits), f"{layout} score" if request.scored else layout)

    xs, ys = values.list.gather_every(2), values.list.gather_every(2, 1)
    around = [(side.list.min() + side.list.max()) / 2 for side in (xs, ys)]
    around += [side.list.max() - side.list.min() for side in (xs, ys)]
    stems = pl.Series([entry.stem(name) for name in files])
    rows = long.with_columns(
        image=stems.gather(long["file"]),
        label=pl.col("parts").list.first(),
        **{
            name: pl.when(is_polygon).then(around[i]).otherwise(values.list.get(i))
            for i, name in enumerate(NUMBERS)
        },
    )
    where = ("row", "file", "position")
    first = boxes.rows.with_columns(short.select(where))
    merged = pl.concat([first, rows.select(first.columns)]).sort("row")
    boxes.rows, places = merged.drop(where), merged.select("file", "position")
    boxes.place = lambda row: f"{entry.place(files[places[row, 0]])}, line {places[row, 1]}"
    if request.shape != "mask":
        entry.findings.add(
            "rotated_as_hull", 0 if shape else _count_rotated(long), side=entry.role.side
        )
        return {}
    return dict(long.filter(is_polygon).select("row", "values").iter_rows())


def _count_rotated(long: pl.DataFrame) -> int:
    if not (long["values"].list.len() == 2 * _BOX).all():
        return 0
    return count_rotated_rectangles(long["values"].explode().to_numpy().reshape(-1, 4, 2))


def count_rotated_rectangles(corners: Floats) -> int:
    """Count the rotated rectangles, as in YOLO-OBB. Return 0 if the shapes are not rectangles."""
    a, b, c, d = corners.transpose(1, 0, 2)
    # Dividing by the image's sides leaves a rectangle a parallelogram. Some are clipped.
    if (np.abs(a + c - b - d).max(axis=1) < _ROUNDING).mean() < _CLEAR_MAJORITY:
        return 0
    return int((np.abs(b - a).min(axis=1) > _ROUNDING).sum())


def _are_track_ids(last: pl.Series) -> bool:
    return bool(((last >= 1) & (last == last.round())).all())


def _tracks_fit(long: pl.DataFrame) -> bool:
    """Whether the last number is a track id after the score, and not a score of exactly 1."""
    lengths = long["values"].list.len()
    return bool((lengths % 2 == 0).all() or (long["values"].list.last() > 1).any())


def _infer_keypoint_shape(request: Request, long: pl.DataFrame) -> KeypointShape | None:
    """Infer the keypoint shape of long lines, or return None if they are polygons."""
    lengths = long["values"].list.len().unique()
    extra = lengths[0] - _BOX
    if len(lengths) > 1 or extra <= 0:
        return None
    if request.truth and request.truth.keypoint_shape and request.shape != "mask":
        return request.truth.keypoint_shape
    values = long["values"].explode().to_numpy().reshape(len(long), -1)
    # A few points often lie by chance within the box that the first two would make.
    is_conclusive = extra > _FEW_NUMBERS or len(long) >= _MANY_LINES
    if extra % 3 == 0:
        flags = values[:, _BOX + 2 :: 3]
        has_flags = np.isin(flags, (0, 1, 2)).all() and (flags == 2).any()
        could_be_polygons = extra % 2 == 0
        if has_flags or (not could_be_polygons and _looks_like_pose(values, 3)):
            return extra // 3, 3
    # Without save_conf, the last keypoint's confidence would be read as a polygon's score.
    lacks_one = request.scored and is_conclusive and extra % 6 == 2
    if lacks_one and _looks_like_pose(np.column_stack([values, long["score"]]), 3):
        return (extra + 1) // 3, 3
    for numbers in (3, 2) if is_conclusive and extra % 2 == 0 else ():
        if extra % numbers == 0 and _looks_like_pose(values, numbers):
            line = f"kpt_shape: [{extra // numbers}, {numbers}]"
            side = request.entry.role.side
            request.entry.findings.add("pose_or_polygon", len(long), side=side, line=line)
            break
    return None


def _looks_like_pose(values: Floats, numbers: int) -> bool:
    """Whether the first four numbers are a box in the image that holds the points after them."""
    centre, half = values[:, None, :2], values[:, None, 2:_BOX] / 2
    points = values[:, _BOX:].reshape(len(values), -1, numbers)[:, :, :2]
    unlabelled = (points == 0).all(axis=2)
    inside = (np.abs(points - centre) <= half * (1 + 2 * _SLACK)).all(axis=2) | unlabelled
    in_image = (np.abs(centre - 0.5) + half <= 0.5 + _SLACK / 10).all(axis=(1, 2))
    closed = (values[:, :2] == values[:, -2:]).all(axis=1)  # as Roboflow writes a polygon
    return bool(
        ((inside.mean(axis=1) >= _CLEAR_MAJORITY) & in_image & ~closed).mean() >= _CLEAR_MAJORITY
    )


def _yolo_boxes(
    request: Request, files: Sequence[str], cells: pl.DataFrame, box_format: str
) -> BoxSet:
    boxes = boxes_by_image(request, files, cells, box_format, named=False)
    boxes.normalized = boxes.numbered = True
    return boxes


def _read_corners(request: Request, files: Sequence[str]) -> BoxSet:
    fields = ["label", *CORNERS, *(["score"] if request.scored else [])]
    cells = read_cells(request.entry, files, fields, " ".join(["class", *fields[1:]]))
    return _yolo_boxes(request, files, cells, "xyxy")


def _read_poses(request: Request, files: Sequence[str]) -> BoxSet:
    entry, scored = request.entry, int(request.scored)
    lines = split_lines(entry, files, 1 + _BOX).with_columns(
        values=pl.col("parts").list.slice(1).list.eval(_AS_NUMBER)
    )
    count, numbers = _pose_shape(request, lines["values"])
    width, values = _BOX + count * numbers + scored, pl.col("values")
    fits = (values.list.len() == width) & values.list.eval(_IS_FINITE).list.all()
    layout = f"class cx cy w h, then {count} keypoints of {numbers} numbers"
    refuse_lines(entry, files, lines.filter(~fits), f"{layout}, score" if scored else layout)
    table = lines["values"].list.to_array(width).to_numpy().reshape(len(lines), width)
    cells = lines.select("file", "position", label=pl.col("parts").list.first()).with_columns(
        **dict(zip(NUMBERS, table.T, strict=False)), score=table[:, -1]
    )
    boxes = _yolo_boxes(request, files, cells, "cxcywh")
    boxes.keypoint_shape = count, numbers
    keypoints = table[:, _BOX : width - scored].reshape(len(table), count, numbers)
    boxes.rows = boxes.rows.with_columns(keypoint_columns(request, keypoints))
    return boxes


def _pose_shape(request: Request, values: pl.Series) -> tuple[int, int]:
    """Return `kpt_shape`, or else the shape that fits the most common line length."""
    if stated := request.source.kpt_shape:
        return stated[0], stated[1]
    known = request.truth.keypoint_shape if request.truth else None
    if values.is_empty() and not request.scored:
        raise InputError(request.entry.place(), "no file holds a pose", "Check `path`.", "no_data")
    if values.is_empty():
        return known or (1, 3)
    length = int(values.list.len().mode().to_numpy().max())
    extra = length - _BOX - request.scored
    if known:
        count, numbers = known
        other = 2 if numbers == 3 else 3
        # With one keypoint, a line without a score would be read as the shorter form.
        return (count, other) if count > 1 and extra == count * other else known
    if extra > 0 and extra % 3 == 0:
        thirds = values.filter(values.list.len() == length).list.slice(_BOX + 2, extra - 2)
        flags = thirds.list.gather_every(3).explode()
        if request.scored or flags.is_in([0.0, 1.0, 2.0]).all():
            return extra // 3, 3
    if extra > 0 and extra % 2 == 0:
        if extra % 3 == 0:
            line = f"kpt_shape: [{extra // 2}, 2]"
            request.entry.findings.add("keypoint_layout", len(values), line=line)
        return extra // 2, 2
    raise InputError(
        request.entry.place(),
        f"most lines have {length} numbers after the class, which is not a box and its keypoints",
        "Write `class cx cy w h`, then x y or x y v (0, 1 or 2) for each keypoint; or check "
        "`task`. `kpt_shape` states the layout.",
        "wrong_shape",
    )
