"""Decodes a box from a JSON value: four numbers, named sides, or the points of an outline."""

import re
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from evalpipe.io.formats.labels import finite_number
from evalpipe.io.formats.tables.table import bare

LAYOUTS = {
    "xyxy": ("x1", "y1", "x2", "y2"),
    "xywh": ("x", "y", "w", "h"),
    "cxcywh": ("cx", "cy", "w", "h"),
}
STATE_THE_LAYOUT = "Add `box_format` to this source: xyxy, xywh or cxcywh."
# The keys of each side, in lower case and without spaces or underscores.
_SIDES = {
    "x1": ("x1", "xmin", "minx", "xtl", "left", "startx", "topleftx", "lefttopx",
           "x좌표1", "좌상단x"),
    "y1": ("y1", "ymin", "miny", "ytl", "top", "starty", "toplefty", "lefttopy",
           "y좌표1", "좌상단y"),
    "x2": ("x2", "xmax", "maxx", "xbr", "right", "endx", "bottomrightx", "rightbottomx",
           "x좌표2", "우하단x"),
    "y2": ("y2", "ymax", "maxy", "ybr", "bottom", "endy", "bottomrighty", "rightbottomy",
           "y좌표2", "우하단y"),
    "cx": ("cx", "xc", "xcenter", "centerx", "xcentre", "centrex", "중심x", "중심x좌표"),
    "cy": ("cy", "yc", "ycenter", "centery", "ycentre", "centrey", "중심y", "중심y좌표"),
    "w": ("w", "width", "가로", "너비", "폭", "넓이"),
    "h": ("h", "height", "세로", "높이"),
}  # fmt: skip
_SIDES["x"] = ("x", "x좌표", "좌표x", *_SIDES["x1"])
_SIDES["y"] = ("y", "y좌표", "좌표y", *_SIDES["y1"])
_COORDINATE = re.compile(r"(?:allpoints|points?|좌표)?([xy])(?:s|좌표)?(\d*)")
_NUMBER_TEXT = re.compile(r"[^\s,;\[\]()]+")
_ALL_FORMS = "Give four numbers, sides with names such as x, y, w and h, or a list of points."


class Box(NamedTuple):
    layout: str | None  # None for four numbers that do not say what they are
    numbers: Sequence[float]
    keys: Collection[str] = ()  # the keys that were read, if the value is an object
    is_outline: bool = False


class NotABox(Exception):
    """A value is not a box. The arguments are the cause and the fix."""


def read_box(value: Any, stated: str | None) -> Box:
    """Decode a box by the shape of its value. `stated` is the source's `box_format`."""
    if isinstance(value, str):
        value = _NUMBER_TEXT.findall(value)
    if isinstance(value, dict):
        return _box_from_object(value, stated)
    if not isinstance(value, list) or not value:
        raise NotABox("is not a box", _ALL_FORMS)
    if len(value) == 1 and isinstance(value[0], list | dict):
        return read_box(value[0], stated)
    if not isinstance(value[0], list | dict) and not _is_pair_as_text(value[0]):
        return _box_from_numbers([_number(item) for item in value], stated)
    numbers = [number for item in value for number in _points(item)]
    if len(numbers) == 4 and stated not in (None, "xyxy"):
        return Box(stated, numbers)
    return _bounding_box(numbers[::2], numbers[1::2])


def in_layout(box: Box, layout: str) -> Sequence[float]:
    if box.layout == layout:
        return box.numbers
    left, top, width, height = box.numbers
    if box.layout == "xyxy":
        width, height = width - left, height - top
    elif box.layout == "cxcywh":
        left, top = left - width / 2, top - height / 2
    if layout == "xyxy":
        return left, top, left + width, top + height
    if layout == "cxcywh":
        return left + width / 2, top + height / 2, width, height
    return left, top, width, height


@lru_cache(1024)
def named_sides(keys: tuple[str, ...]) -> tuple[str, tuple[str, ...]] | None:
    """Return the box format that these keys name, and the key of each of its four numbers."""
    by_spelling = {bare(key): key for key in keys}
    if "x3" in by_spelling or "x좌표3" in by_spelling:  # the corners of an outline
        return None
    for layout, roles in LAYOUTS.items():
        found = [next((by_spelling[s] for s in _SIDES[r] if s in by_spelling), "") for r in roles]
        if all(found):
            return layout, tuple(found)
    return None


def _box_from_numbers(numbers: list[float], stated: str | None) -> Box:
    if len(numbers) == 4:
        return Box(stated, numbers)
    ends_in_score = len(numbers) == 6 and max(numbers) > 2 and any(0 < n < 1 for n in numbers[4:])
    if len(numbers) < 6 or len(numbers) % 2 or ends_in_score:
        raise NotABox(
            f"has {len(numbers)} numbers, which are neither a box nor an outline",
            "If a score or a class is among them, map each by its position, such as "
            "{x1: bbox.0, score: bbox.4}. A rotated box cannot be scored as an upright one.",
        )
    return _bounding_box(numbers[::2], numbers[1::2])


def _box_from_object(fields: dict[str, Any], stated: str | None) -> Box:
    if sides := named_sides(tuple(fields)):
        layout, keys = sides
        if not isinstance(fields[keys[0]], list):
            # A bare x and y are the corner in most tools, and the centre in some.
            if layout == "xywh" and stated == "cxcywh":
                layout = stated
            return Box(layout, [_number(fields[key]) for key in keys], keys)
    xs, ys, read = _coordinates(fields)
    if len(xs) < 2:
        raise NotABox("has no keys that name the sides of a box", _ALL_FORMS)
    return _bounding_box(xs, ys)._replace(keys=read)


def _coordinates(fields: dict[str, Any]) -> tuple[list[float], list[float], list[str]]:
    """Return the xs, the ys and the keys read, from keys such as x and y or x1, y1, x2, y2."""
    axes: dict[str, list[float]] = {"x": [], "y": []}
    read = []
    for key, value in fields.items():
        if match := _COORDINATE.fullmatch(bare(key)):
            axes[match[1]] += map(_number, value if isinstance(value, list) else [value])
            read.append(key)
    if len(axes["x"]) != len(axes["y"]):
        raise NotABox("has different numbers of x and y coordinates", "Give both for every point.")
    return axes["x"], axes["y"], read


def _points(item: Any) -> Iterable[float]:
    """Return x and y of one point, or of every point in one part of an outline."""
    if isinstance(item, str):
        item = _NUMBER_TEXT.findall(item)
    if isinstance(item, dict) and not named_sides(tuple(item)):
        xs, ys, _ = _coordinates(item)
        if xs:
            return [number for point in zip(xs, ys, strict=True) for number in point]
    elif isinstance(item, list) and item:
        if isinstance(item[0], list | dict) and len(item) > 2:
            return [number for point in item for number in _points(point)]
        if len(item) % 2 == 0 and len(item) != 4:
            return map(_number, item)
    raise NotABox(
        "is a list of something other than points",
        "If it holds several boxes, extend `records` to each of them, and write `box: '@'`.",
    )


def _bounding_box(xs: Sequence[float], ys: Sequence[float]) -> Box:
    return Box("xyxy", (min(xs), min(ys), max(xs), max(ys)), is_outline=len(xs) > 2)


def _is_pair_as_text(item: Any) -> bool:
    return isinstance(item, str) and len(_NUMBER_TEXT.findall(item)) == 2


def _number(value: Any) -> float:
    if (number := finite_number(value)) is None:
        raise NotABox("holds something other than finite numbers", "Correct that value.")
    return number
