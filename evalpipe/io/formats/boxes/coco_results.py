"""The commonest large files: lists of COCO results that hold a box or a pose, and nothing else.

They give the rows that coco_records.py would, several times as fast. Whatever is unusual or wrong
is left to that reader, which has the checks and the messages.
"""

import polars as pl

from evalpipe.io import ahead
from evalpipe.io.formats.boxes.box_set import NUMBERS, Request
from evalpipe.io.formats.plain_results import BOX, holds_boxes, keypoints_held, read_plain
from evalpipe.io.formats.uniform_json import layout_of


def plain_results(request: Request, data: bytes) -> pl.DataFrame | None:
    early, layout = ahead.take_parsed(data), layout_of(data)
    if layout is None:
        return None
    skeleton = request.truth.keypoint_shape if request.truth else None
    count = skeleton[0] if skeleton else 0
    if request.shape == "keypoint":
        is_plain = count > 0 and keypoints_held(layout) == count and not request.source.box_format
    else:
        is_plain = request.shape == "box" and holds_boxes(layout)
    if not is_plain or (rows := early.result() if early else read_plain(data, layout)) is None:
        return None
    return rows.rename(dict(zip(BOX, NUMBERS, strict=True)))
