"""YOLO lines where the task says what they are: four corners (OBB), or a box and its keypoints."""

from collections.abc import Sequence

import polars as pl

from evalpipe.io.formats.boxes.box_set import NUMBERS, BoxSet, Request
from evalpipe.io.formats.boxes.lines import boxes_by_image, read_cells, refuse_lines, split_lines
from evalpipe.io.formats.boxes.points import CORNERS, keypoint_columns
from evalpipe.model.errors import InputError

_BOX = len(NUMBERS)
# Of each item of a line's list.
AS_NUMBER = pl.element().str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
IS_FINITE = pl.element().is_finite().fill_null(False)


def yolo_boxes(
    request: Request, files: Sequence[str], cells: pl.DataFrame, box_format: str
) -> BoxSet:
    boxes = boxes_by_image(request, files, cells, box_format, named=False)
    boxes.normalized = boxes.numbered = True
    return boxes


def read_yolo_corners(request: Request, files: Sequence[str]) -> BoxSet:
    fields = ["label", *CORNERS, *(["score"] if request.scored else [])]
    cells = read_cells(request.entry, files, fields, " ".join(["class", *fields[1:]]))
    return yolo_boxes(request, files, cells, "xyxy")


def read_yolo_poses(request: Request, files: Sequence[str]) -> BoxSet:
    entry, scored = request.entry, int(request.scored)
    lines = split_lines(entry, files, 1 + _BOX).with_columns(
        values=pl.col("parts").list.slice(1).list.eval(AS_NUMBER)
    )
    count, numbers = _keypoint_shape(request, lines["values"])
    width, values = _BOX + count * numbers + scored, pl.col("values")
    fits = (values.list.len() == width) & values.list.eval(IS_FINITE).list.all()
    layout = f"class cx cy w h, then {count} keypoints of {numbers} numbers"
    refuse_lines(entry, files, lines.filter(~fits), f"{layout}, score" if scored else layout)
    table = lines["values"].list.to_array(width).to_numpy().reshape(len(lines), width)
    cells = lines.select("file", "position", label=pl.col("parts").list.first()).with_columns(
        **dict(zip(NUMBERS, table.T, strict=False)), score=table[:, -1]
    )
    boxes = yolo_boxes(request, files, cells, "cxcywh")
    boxes.keypoint_shape = count, numbers
    keypoints = table[:, _BOX : width - scored].reshape(len(table), count, numbers)
    boxes.rows = boxes.rows.with_columns(keypoint_columns(request, keypoints))
    return boxes


def _keypoint_shape(request: Request, values: pl.Series) -> tuple[int, int]:
    """As stated, or else what the commonest length of line allows."""
    if stated := request.source.kpt_shape:
        return stated[0], stated[1]
    known = request.truth.keypoint_shape if request.truth else None
    if values.is_empty() and not request.scored:
        raise InputError(request.entry.place(), "no file holds a pose", "Check `path`.")
    if values.is_empty():
        return known or (1, 3)
    length = int(values.list.len().mode().to_numpy().max())
    extra = length - _BOX - request.scored
    if known:
        count, numbers = known
        other = 2 if numbers == 3 else 3
        # With one keypoint, a line without a score would pass for the shorter form.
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
    )
