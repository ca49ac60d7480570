"""From the four numbers in a file to a box."""

from dataclasses import dataclass

import polars as pl

from evalpipe.io.formats.boxes import BoxSet
from evalpipe.model.roles import Role

BOX_FORMATS = ("xywh", "xyxy", "cxcywh")


@dataclass(frozen=True)
class Written:
    """A source's scored rows with `sample`, `label` and `a b c d`, and how the numbers are read."""

    role: Role
    source: BoxSet
    rows: pl.DataFrame
    box_format: str
    normalized: bool

    def boxes(self, sizes: pl.DataFrame | None) -> pl.DataFrame:
        return _as_boxes(self.rows, self.box_format, sizes if self.normalized else None)


def _as_boxes(rows: pl.DataFrame, box_format: str, scale: pl.DataFrame | None) -> pl.DataFrame:
    """Replaces `a b c d` with `x y w h x2 y2`. `scale` holds each image's width and height.

    Whatever was read is kept as read, since (x + w) - x can differ from w in the last bit.
    """
    a, b, c, d = (pl.col(name) for name in "abcd")
    if scale is not None:
        width, height = (scale[side].gather(rows["sample"]) for side in ("width", "height"))
        a, b, c, d = a * width, b * height, c * width, d * height
    if box_format == "xyxy":
        box = {"x": a, "y": b, "w": c - a, "h": d - b, "x2": c, "y2": d}
    else:
        x, y = (a - c / 2, b - d / 2) if box_format == "cxcywh" else (a, b)
        box = {"x": x, "y": y, "w": c, "h": d, "x2": x + c, "y2": y + d}
    if scale is not None:
        # 0.1 * 300 is not quite 30, and an IoU of exactly 0.5 must still match.
        box = {name: side.round(9) for name, side in box.items()}
    return rows.with_columns(**box).drop("a", "b", "c", "d")
