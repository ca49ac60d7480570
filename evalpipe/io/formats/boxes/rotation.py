"""The corners of rotated boxes, and what their angles mean."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from evalpipe.io.formats.boxes.box_set import NUMBERS, BoxSet, Request, Turn
from evalpipe.io.formats.boxes.fields import as_number
from evalpipe.io.formats.boxes.points import CORNERS, turned_corners, with_corners
from evalpipe.io.formats.outlines import Outline
from evalpipe.model.errors import InputError

_AFTER_THE_BOX = {len(CORNERS): CORNERS[len(NUMBERS) :], len(NUMBERS) + 1: ("angle",)}
ROTATED_LENGTHS = tuple(_AFTER_THE_BOX)


def centre_or_corner(place: str) -> InputError:
    return InputError(
        place,
        "the file does not say whether x and y are the centre of a rotated box",
        "Add `box_format` to this source: cxcywh if they are, or xywh if they are the top left "
        "corner before the box is rotated about its centre.",
    )


def cell_names(cells: Sequence[object]) -> tuple[str, ...]:
    return (*NUMBERS, *_AFTER_THE_BOX.get(len(cells), ()))


def settle_rotation(request: Request, boxes: BoxSet) -> None:
    """Gathers a table's corners, and holds the source's keys against what was read."""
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
                )
    elif source.angle_unit and source.angle_direction:
        boxes.turn = Turn(source.angle_unit, source.angle_direction)
    else:
        raise InputError(
            place,
            "the file does not say what its angles mean",
            "Add to this source `angle_unit` (degrees or radians) and `angle_direction` (clockwise "
            "or counterclockwise, as seen in the image).",
        )


def add_drawn_corners(
    boxes: BoxSet, outlines: Sequence[Outline | None], degrees: Sequence[object]
) -> None:
    """A box turns clockwise about its centre. An outline must have four corners."""
    turns = [as_number(turn or 0) for turn in degrees]
    if None in turns:
        raise InputError(boxes.place(turns.index(None)), "the rotation is not a number", "Mend it.")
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
        )
    return numbers
