"""DOTA text: the truth has one file per image, and results have one file per class."""

import re

import polars as pl

from evalpipe.io.formats.boxes.box_set import BoxSet, Request
from evalpipe.io.formats.boxes.points import CORNERS
from evalpipe.io.formats.boxes.text import (
    boxes_by_class,
    boxes_by_image,
    files_by_image,
    refuse_lines,
    split_lines,
)

RESULT_PREFIX = re.compile(r"^task1_", re.IGNORECASE)
_HEADER = r"(?i)^\s*(imagesource|gsd|acquisition dates?)\s*:"
TRUTH_START = re.compile(
    rb"(\xef\xbb\xbf)?\s*(imagesource:|gsd:|([-+.\d]+[ \t,]+){8}[^\s\d.,+-])", re.IGNORECASE
)
RESULT_START = re.compile(rb"\s*\S+([ \t,]+[-+.\deE]+){9}[ \t]*(\r|\n|$)")
_TRUTH_LAYOUT = "x1 y1 x2 y2 x3 y3 x4 y4 class [difficult]"
_RESULT_LAYOUT = "image score x1 y1 x2 y2 x3 y3 x4 y4"


def read_dota(request: Request) -> BoxSet:
    if request.scored:
        return boxes_by_class(request, RESULT_PREFIX, CORNERS, _RESULT_LAYOUT)
    entry, files = request.entry, files_by_image(request)
    lines = split_lines(entry, files, len(CORNERS) + 1)
    lines = lines.filter(~pl.col("line").str.contains(_HEADER))
    parts = pl.col("parts")
    # A class may hold spaces, so the flag is a whole number after at least one word.
    has_flag = (parts.list.len() > len(CORNERS) + 1) & parts.list.last().str.contains(r"^\d+$")
    words = parts.list.slice(len(CORNERS), parts.list.len() - len(CORNERS) - has_flag)
    is_short = parts.list.len() <= len(CORNERS)
    refuse_lines(entry, files, lines.filter(is_short), _TRUTH_LAYOUT)
    cells = lines.with_columns(
        label=words.list.join(" "),
        difficult=has_flag & parts.list.last().str.contains("[1-9]"),
        **{name: parts.list.get(i) for i, name in enumerate(CORNERS)},
    )
    # A score, or a number too many, would otherwise be read as part of the class name.
    has_extra_number = pl.col("label").str.contains(
        r"^[-+\d.,]+ | [-+\d.,]+(e-?\d+)?$|^[-+]?\d*\.\d+$"
    )
    refuse_lines(entry, files, cells.filter(has_extra_number), _TRUTH_LAYOUT)
    boxes = boxes_by_image(request, files, cells, "xyxy", named=False)
    boxes.rows = boxes.rows.with_columns(cells["difficult"])
    return boxes
