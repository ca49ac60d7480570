"""Separate boxes are not compared with each other, however they are laid out."""

import numpy as np
import polars as pl
import pytest

from evalpipe.tasks.detection import overlaps
from evalpipe.tasks.detection.protocols import PROTOCOLS

STEPS, STILL = np.arange(1, 501) * 20.0, np.zeros(500)
LAYOUTS = {
    "row": (STEPS, STILL),
    "column": (STILL, STEPS),
    "both": (np.append(STEPS, STILL), np.append(STILL, STEPS)),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_box_meets_only_its_counterpart(layout):
    x, y = LAYOUTS[layout]
    boxes = pl.DataFrame({"x": x, "y": y, "x2": x + 10, "y2": y + 10}).with_columns(
        w=10.0, h=10.0, sample=0, label=0, crowd=False
    )
    *_, compared = overlaps._neighbours(boxes, boxes, 0, True)
    assert compared.sum() == len(x)
    pairs = overlaps.box_overlaps(boxes, boxes)(PROTOCOLS["coco"], np.full(len(x), 0.5), True)
    assert pairs.detection.tolist() == pairs.object.tolist() == list(range(len(x)))
