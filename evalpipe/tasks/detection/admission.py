"""The detections that a protocol drops before any is matched."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from evalpipe.metrics.arrays import Bools, Ints
from evalpipe.tasks.detection.object_rules import marked, without_area
from evalpipe.tasks.detection.protocols import Protocol


@dataclass(frozen=True)
class Admission:
    kept: Ints | None = None  # None for all
    unusable: int = 0  # empty, or not above the lowest score
    unverified: int = 0
    within_image_cap: Bools | None = None  # of all detections


def admit(
    objects: pl.DataFrame, detections: pl.DataFrame, protocol: Protocol, classes: int
) -> Admission:
    """A cap for the whole image comes first, so what is dropped later still uses it up.

    Detections past the cap are kept, because the cap applies to AP and AR alone.
    """
    drops_some = protocol.drops_empty != "none" or protocol.score_floor is not None
    if not (drops_some or protocol.verified_only or protocol.cap_per == "image"):
        return Admission()
    capped = _within_image_cap(detections, protocol)
    usable = ~_unusable(detections, protocol)
    kept = usable
    if protocol.verified_only:
        present = objects.filter(~without_area(objects, protocol))
        has_truth = pair_keys(detections, classes).is_in(pair_keys(present, classes).implode())
        kept = usable & (has_truth.to_numpy() | marked(detections, "verified"))
    unusable, unverified = (int((capped & rows).sum()) for rows in (~usable, usable & ~kept))
    return Admission(np.flatnonzero(kept), unusable, unverified, capped)


def pair_keys(rows: pl.DataFrame, classes: int) -> pl.Series:
    """One number for each row's image and class."""
    return rows["sample"].cast(pl.Int64) * classes + rows["label"]


def _within_image_cap(detections: pl.DataFrame, protocol: Protocol) -> Bools:
    """Equal scores keep their file order."""
    within = np.ones(len(detections), bool)
    if protocol.cap_per == "image" and protocol.cap is not None:
        sample = detections["sample"].to_numpy()
        crowded = np.flatnonzero((np.bincount(sample) > protocol.cap)[sample])
        place = (0.0 - pl.col("score")).rank("ordinal").over("sample")
        places = detections.select("sample", "score")[crowded].select(place).to_series()
        within[crowded] = places.to_numpy() <= protocol.cap
    return within


def _unusable(detections: pl.DataFrame, protocol: Protocol) -> Bools:
    unusable = without_area(detections, protocol)
    if protocol.drops_empty == "sides":
        unusable = ((detections["w"] <= 0) | (detections["h"] <= 0)).to_numpy()
    if protocol.score_floor is not None:
        unusable = unusable | (detections["score"].to_numpy() <= protocol.score_floor)
    return unusable
