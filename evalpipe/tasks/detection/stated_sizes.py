"""The sizes and areas that the truth states, against its photographs and its boxes."""

import numpy as np
import polars as pl

from evalpipe.data.image_index import ImageIndex
from evalpipe.data.photos import photo_folder, photo_size
from evalpipe.io.formats.images import PHOTO_ENDINGS
from evalpipe.model.errors import InputError
from evalpipe.model.findings import Findings
from evalpipe.tasks.detection.load import Inputs

_SAME_SHAPE = 0.02
_SMALLEST_BOX = 100  # square pixels: below this, rounding decides an area
_MANY_AREAS = 0.1
_BANDS = ("_small", "_medium", "_large")


def compare_with_photos(inputs: Inputs, findings: Findings) -> None:
    """Where a stated size turns one side's fractions into the other side's pixels."""
    scales = {side.normalized for side in inputs.written.values() if len(side.rows)}
    if len(scales) < 2 or inputs.sizes is None:
        return
    stated = inputs.images.scored.drop_nulls(["width", "height"])
    try:
        entry = photo_folder(inputs.job) if len(stated) else None
    except InputError:  # `verify` does without photographs that no number is taken from
        return
    if entry is None:
        return
    files = entry.listing(PHOTO_ENDINGS)
    found = ImageIndex(files).find(stated["name"].to_list())
    photo_sizes = inputs.job.executor.map(
        lambda at: photo_size(entry, files[at]) if at >= 0 else None, list(found)
    )
    rows = [
        (image["name"], (image["width"], image["height"]), size)
        for image, size in zip(stated.iter_rows(named=True), photo_sizes, strict=True)
        if size
    ]
    differ = [row for row in rows if np.abs(np.subtract(row[1], row[2])).max() > 1]
    are_thumbnails = len(differ) == len(rows) and all(
        abs(w * photo_h / (h * photo_w) - 1) < _SAME_SHAPE for _, (w, h), (photo_w, photo_h) in rows
    )
    if differ and not are_thumbnails:
        name, *sizes = differ[0]
        truth, photo = (f"{width:g} × {height:g}" for width, height in sizes)
        shown = {"image": name, "truth": truth, "photo": photo}
        findings.add("size_against_photo", len(differ), total=len(rows), **shown)


def compare_areas(inputs: Inputs, objects: pl.DataFrame, findings: Findings) -> None:
    """Converters write 0 or 1 for an area, and resizing leaves the old one behind."""
    area, box = pl.col("area"), pl.col("w") * pl.col("h")
    odd = objects.filter(box >= _SMALLEST_BOX, (area <= 1) | (area > 2 * box))
    if len(odd) > _MANY_AREAS * len(objects):
        criteria = inputs.job.config.criteria
        is_judged = any(criterion.metric.endswith(_BANDS) for criterion in criteria)
        is_scale = not inputs.geometry.has_extent  # a pose's area divides every distance
        first = odd.row(0, named=True)
        shown = {"area": f"{first['area']:g}", "box": f"{first['w']:g} × {first['h']:g}"}
        shown |= {"scale": "OKS"} if is_scale else {}
        findings.add(
            "area_against_box",
            len(odd),
            minor=not (is_judged or is_scale),
            total=len(objects),
            **shown,
        )
