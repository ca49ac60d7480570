"""What a protocol asks of each object: whether it counts, and the overlap that it needs."""

import numpy as np
import polars as pl

from evalpipe.metrics.arrays import Bools, Floats
from evalpipe.tasks.detection.overlaps import sides
from evalpipe.tasks.detection.protocols import SIZE_BANDS, Protocol


def in_bands(boxes: pl.DataFrame, protocol: Protocol) -> Bools:
    """Box × band. Both ends of a band belong to it; an unknown area is in none but `all`."""
    area = boxes["area"].to_numpy()
    limits = [SIZE_BANDS[band] for band in protocol.bands[1:]]
    return np.column_stack(
        [np.ones(len(area), bool), *((a <= area) & (area <= b) for a, b in limits)]
    )


def flagged(objects: pl.DataFrame, protocol: Protocol) -> Bools:
    """Objects that need not be found, and that may absorb any number of detections."""
    crowd, difficult = objects["crowd"].to_numpy(), objects["difficult"].to_numpy()
    by_rule: dict[str, Bools] = {"crowd": crowd, "difficult": crowd | difficult}
    return by_rule.get(protocol.flags, np.zeros_like(crowd))


def marked(rows: pl.DataFrame, column: str) -> Bools:
    """A flag that only some formats have."""
    if column not in rows:
        return np.zeros(len(rows), bool)
    return rows[column].fill_null(False).to_numpy()


def without_area(rows: pl.DataFrame, protocol: Protocol) -> Bools:
    if protocol.drops_empty != "area":
        return np.zeros(len(rows), bool)
    return (rows["area"] == 0).fill_null(False).to_numpy()


def ignored_objects(objects: pl.DataFrame, protocol: Protocol) -> Bools:
    """Object × band."""
    everywhere = flagged(objects, protocol) | without_area(objects, protocol)
    if protocol.honours_ignore:
        everywhere |= marked(objects, "ignore")
    if protocol.flags == "group" and not protocol.group_weight:
        everywhere |= objects["crowd"].to_numpy()
    ignored: Bools = ~in_bands(objects, protocol) | everywhere[:, None]
    return ignored


def needed_iou(objects: pl.DataFrame, protocol: Protocol) -> Floats:
    """Object × threshold. Nothing reaches an object that the protocol drops."""
    # As in COCO: identical boxes must match at an IoU of 1, whatever the rounding.
    thresholds = np.minimum(protocol.thresholds, 1 - 1e-10)
    if protocol.strictly_above:
        thresholds = np.nextafter(thresholds, 1)
    if (dropped := without_area(objects, protocol)).any():
        thresholds = np.where(dropped[:, None], np.inf, thresholds)
    if not protocol.per_object:
        return np.broadcast_to(thresholds, (len(objects), len(protocol.thresholds)))
    w, h = sides(objects, protocol.pixel)
    own = np.maximum(w * h / ((w + 10) * (h + 10)), np.finfo(float).tiny)
    return np.where(dropped[:, None], np.inf, np.minimum(own[:, None], thresholds))
