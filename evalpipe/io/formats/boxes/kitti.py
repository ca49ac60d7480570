"""KITTI labels and results: one text file per image, and one object per line."""

import polars as pl

from evalpipe.io.formats.boxes.box_set import NUMBERS, BoxSet, Request
from evalpipe.io.formats.boxes.text import boxes_by_image, files_by_image, read_cells

_KITTI_FIELDS = (
    "label", "truncated", "occluded", "alpha", *NUMBERS, "h", "w", "l", "x", "y", "z", "ry",
)  # fmt: skip
_FEW_INVERTED = 0.05


def read_kitti(request: Request) -> BoxSet:
    """Read the 2-D boxes. Only KITTI's own protocol uses truncation, occlusion and 3-D boxes."""
    entry, files = request.entry, files_by_image(request)
    fields = [*_KITTI_FIELDS, *(["score"] if request.scored else [])]
    layout = "type truncated occluded alpha x1 y1 x2 y2 h w l x y z ry"
    cells = read_cells(entry, files, fields, f"{layout} score" if request.scored else layout)
    is_region = cells["label"].str.to_lowercase() == "dontcare"
    entry.findings.add(
        "ignore_regions", int(is_region.sum()), side=entry.role.side, label="DontCare"
    )
    cells = cells.filter(~is_region)
    a, b, c, d = (cells[name].cast(pl.Float64, strict=False) for name in NUMBERS)
    # A detection beyond the image's edge gets a negative size if only its far corner is clipped.
    inverted = ((c < a) | (d < b)).fill_null(False)
    if request.scored and inverted.sum() <= _FEW_INVERTED * len(cells):
        entry.findings.add("inverted_left_out", int(inverted.sum()))
        cells = cells.filter(~inverted)
    boxes = boxes_by_image(request, files, cells, "xyxy", named=True)
    boxes.attributes = cells.select("truncated", "occluded", "alpha", distance="z")
    return boxes
