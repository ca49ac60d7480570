"""From the four numbers in a file to a box."""

import polars as pl

BOX_FORMATS = ("xywh", "xyxy", "cxcywh")


def as_boxes(rows: pl.DataFrame, box_format: str, scale: pl.DataFrame | None) -> pl.DataFrame:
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
