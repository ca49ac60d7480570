"""Turns gathered JSON values into the columns of a table."""

import json
import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import polars as pl

from evalpipe.io.formats.records.box_values import (
    LAYOUTS,
    STATE_THE_LAYOUT,
    Box,
    NotABox,
    in_layout,
    read_box,
)
from evalpipe.io.formats.records.paths import MISSING, is_empty
from evalpipe.model.errors import InputError, shorten

_LARGEST_INTEGER = 2**63 - 1
_LONGEST_LIST_KEPT = 8
_SIZE = re.compile(r"\W*(\d+(?:\.\d+)?)\s*[,;xX×*\s]\s*(\d+(?:\.\d+)?)(?:\s*[,;xX×*]\s*[134])?\W*")


def to_series(values: Sequence[Any], keep_lists: bool = True) -> pl.Series:
    """Numbers if all of them are, and text otherwise, which the table then reads strictly."""
    values = [None if value is MISSING else value for value in values]
    kinds = set(map(type, values)) - {type(None)}
    if kinds <= {str}:
        return pl.Series([value or None for value in values], dtype=pl.String)
    if kinds == {bool}:
        return pl.Series(values, dtype=pl.Boolean)
    if kinds <= {int, float} and not any(map(_is_huge, values)):
        return pl.Series(values, dtype=pl.Int64 if kinds == {int} else pl.Float64, strict=False)
    return pl.Series([_text(value, keep_lists) for value in values], dtype=pl.String)


def _is_huge(value: Any) -> bool:
    return isinstance(value, int) and abs(value) > _LARGEST_INTEGER


def _text(value: Any, keep_lists: bool) -> str | None:
    if isinstance(value, list | dict):
        if not value:
            return None
        if keep_lists or len(value) <= _LONGEST_LIST_KEPT:
            return json.dumps(value, ensure_ascii=False)
        return "[…]"
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return str(int(value))
    return None if value is None or value == "" else str(value)


def single_values(values: Sequence[Any], name: str, locate: Callable[[int], str]) -> list[Any]:
    """A list of one value counts as that value."""
    singles = list(values)
    for row, value in enumerate(values):
        if not isinstance(value, list | dict):
            continue
        if is_empty(value):
            singles[row] = None
        elif isinstance(value, list) and len(value) == 1 and not isinstance(value[0], list | dict):
            singles[row] = value[0]
        else:
            raise InputError(
                locate(row),
                f"'{name}' holds {_quoted(value)}, which is not a single value",
                "Extend its path in `columns` to the value itself.",
            )
    return singles


def one_side(
    values: Sequence[Any], side: int, name: str, locate: Callable[[int], str]
) -> list[Any]:
    """The width (0) or the height (1) of sizes such as "1920x1080" and [1920, 1080]."""
    sides = []
    for row, value in enumerate(values):
        match = _SIZE.fullmatch(str(value))
        if not match and value is not MISSING and not is_empty(value):
            raise InputError(
                locate(row),
                f"'{name}' holds {_quoted(value)}, which is not a width and a height",
                "Give `image_width` and `image_height` a path each.",
            )
        sides.append(match[side + 1] if match else None)
    return sides


def read_boxes(
    values: Sequence[Any], name: str, stated: str | None, locate: Callable[[int], str]
) -> list[Box | None]:
    boxes: list[Box | None] = []
    for row, value in enumerate(values):
        try:
            box = None if value is MISSING or is_empty(value) else read_box(value, stated)
        except NotABox as error:
            cause, fix = error.args
            raise InputError(locate(row), f"{_quoted(value)} in '{name}' {cause}", fix) from None
        if box and box.layout is None:
            cause = f"'{name}' does not say what its four numbers are"
            raise InputError(locate(row), cause, STATE_THE_LAYOUT)
        boxes.append(box)
    return boxes


def box_columns(boxes: Sequence[Box | None], stated: str | None) -> dict[str, pl.Series]:
    """By role, in the stated layout or else the commonest."""
    counts = Counter(box.layout or "" for box in boxes if box)
    layout = stated or max(counts, key=lambda name: counts[name], default="xyxy")
    numbers = [in_layout(box, layout) if box else (None,) * 4 for box in boxes]
    return {
        role: pl.Series([four[at] for four in numbers], dtype=pl.Float64)
        for at, role in enumerate(LAYOUTS[layout])
    }


def _quoted(value: Any) -> str:
    return shorten(json.dumps(value, ensure_ascii=False), 60)
