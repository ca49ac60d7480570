"""The rules of each protocol: which objects count, and the overlap that a match needs."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import polars as pl

from evalpipe.metrics.arrays import Bools, Floats

SIZE_BANDS = {"small": (0.0, 32.0**2), "medium": (32.0**2, 96.0**2), "large": (96.0**2, 1e10)}
FREQUENCIES = {"rare": "r", "common": "c", "frequent": "f"}  # as LVIS marks its categories


@dataclass(frozen=True)
class Protocol:
    thresholds: tuple[float, ...]
    interpolation: Literal["101", "11", "11_numpy", "all"]
    per_object: bool = False  # small objects need less IoU
    pixel: int = 1  # added to every width and height
    takes: Literal["best_free", "best"] = "best"
    equal_iou: Literal["first", "last"] = "first"
    equal_scores: Literal["image", "file"] = "file"
    flags: Literal["crowd", "difficult", "group", "none"] = "difficult"
    group_weight: int = 1  # how many objects a group-of box counts as
    cap: int | None = None
    cap_per: Literal["class", "image"] = "class"  # each class of an image, or all together
    verified_only: bool = False  # an image scores only the classes that it was searched for
    excuses: bool = False  # no false positives where a class is not exhaustively labelled
    drops_empty: Literal["none", "area", "sides"] = "none"  # what makes a shape count as empty
    score_floor: float | None = None  # detections up to this score are dropped
    skips_unknown_images: bool = False  # otherwise a detection on one is an error
    size_bands: bool = False
    metrics: tuple[str, ...] = ()  # beside `map` and the counts
    headline: tuple[str, ...] = ()  # those of them that come first
    band_names: tuple[str, ...] = tuple(SIZE_BANDS)
    strictly_above: bool = False  # an IoU equal to the threshold does not match
    honours_ignore: bool = False  # an object with `ignore` need not be found, and is taken once

    def position(self, iou: float) -> int | None:
        return next((i for i, t in enumerate(self.thresholds) if abs(t - iou) < 1e-9), None)

    @property
    def reference(self) -> int:
        """The threshold at which counts, curves and errors are taken: 0.5, or else the lowest."""
        return self.position(0.5) or 0

    @property
    def bands(self) -> list[str]:
        return ["all", *(self.band_names if self.size_bands else ())]


_AP_BY_SIZE = ("map_small", "map_medium", "map_large")
_AR_BY_SIZE = ("mar_small", "mar_medium", "mar_large")
_AP_BY_FREQUENCY = ("map_rare", "map_common", "map_frequent")
_COCO = Protocol(
    tuple(np.linspace(0.5, 0.95, 10).tolist()),
    "101",
    pixel=0,
    takes="best_free",
    equal_iou="last",
    equal_scores="image",
    flags="crowd",
    cap=100,
    size_bands=True,
    metrics=("map50", "map75", *_AP_BY_SIZE, "mar1", "mar10", "mar{cap}", *_AR_BY_SIZE),
    headline=("map50", "map75", "mar{cap}"),
)
PROTOCOLS = {
    "coco": _COCO,
    "voc2007": Protocol((0.5,), "11"),
    "voc2012": Protocol((0.5,), "all"),
    "imagenet": Protocol(
        (0.5,),
        "all",
        per_object=True,
        takes="best_free",
        equal_scores="image",
        flags="none",
        metrics=("median_ap",),
        headline=("median_ap",),
    ),
    "lvis": replace(
        _COCO,
        flags="none",
        honours_ignore=True,
        cap=300,
        cap_per="image",
        verified_only=True,
        excuses=True,
        drops_empty="area",
        metrics=("map50", "map75", *_AP_BY_SIZE, *_AP_BY_FREQUENCY, "mar{cap}", *_AR_BY_SIZE),
        headline=("map50", *_AP_BY_FREQUENCY),
    ),
    "openimages": Protocol(
        (0.5,),
        "all",
        pixel=0,
        flags="group",
        cap=10_000,
        verified_only=True,
        drops_empty="sides",
        score_floor=-10,
        skips_unknown_images=True,
    ),
    "dota": Protocol((0.5,), "11_numpy", pixel=0, strictly_above=True),
    "coco_keypoints": replace(
        _COCO,
        cap=20,
        band_names=("medium", "large"),
        honours_ignore=True,
        metrics=("map50", "map75", *_AP_BY_SIZE[1:], "mar", "mar50", "mar75", *_AR_BY_SIZE[1:]),
        headline=("map50", "map75", "mar"),
    ),
}

# A comparison of two protocols changes these groups of rules, in this order.
RULES = {
    "thresholds": ("thresholds", "per_object"),
    "interpolation": ("interpolation",),
    "pixel": ("pixel",),
    "matching": ("takes", "equal_iou", "equal_scores"),
    "flags": ("flags", "group_weight", "honours_ignore"),
    "cap": ("cap", "cap_per"),
}
# These follow, but only between protocols that differ in them.
RARE_RULES = {
    "verified": ("verified_only", "excuses"),
    "dropped": ("drops_empty", "score_floor"),
}


def adjusted(name: str, iou: list[float] | None, cap: int | None) -> Protocol:
    protocol = PROTOCOLS[name]
    if iou is not None:
        wanted = sorted(set(iou))
        if len(wanted) != len(protocol.thresholds) or not np.allclose(
            wanted, protocol.thresholds, 0, 1e-12
        ):
            protocol = replace(protocol, thresholds=tuple(wanted))
    return replace(protocol, cap=cap or protocol.cap)


def protocol_of(config: Any) -> Protocol:
    """The rules that a task's config asks for."""
    rules = adjusted(config.protocol_name, config.iou_thresholds, config.max_detections)
    return replace(rules, group_weight=config.group_weight)


def thresholds_text(thresholds: tuple[float, ...]) -> str:
    steps = np.diff(thresholds)
    if len(thresholds) > 3 and np.allclose(steps, steps[0], 0, 1e-12):
        return f"{thresholds[0]:.12g}:{steps[0]:.9g}:{thresholds[-1]:.12g}"
    return ",".join(f"{threshold:.12g}" for threshold in thresholds)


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
    """A flag that only some formats or slices have."""
    if column not in rows:
        return np.zeros(len(rows), bool)
    return rows[column].fill_null(False).to_numpy()


def without_area(rows: pl.DataFrame, protocol: Protocol) -> Bools:
    if protocol.drops_empty != "area":
        return np.zeros(len(rows), bool)
    return (rows["area"] == 0).fill_null(False).to_numpy()


def ignored_objects(objects: pl.DataFrame, protocol: Protocol) -> Bools:
    """Object × band: whether the object need not be found."""
    everywhere = flagged(objects, protocol) | without_area(objects, protocol)
    everywhere |= marked(objects, "outside")  # of a slice
    if protocol.honours_ignore:
        everywhere |= marked(objects, "ignore")
    if protocol.flags == "group" and not protocol.group_weight:
        everywhere |= objects["crowd"].to_numpy()
    ignored: Bools = ~in_bands(objects, protocol) | everywhere[:, None]
    return ignored


def needed_iou(objects: pl.DataFrame, protocol: Protocol) -> Floats:
    """Object × threshold. An object that the protocol drops needs an infinite IoU."""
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


def sides(boxes: pl.DataFrame, pixel: int) -> tuple[Floats, Floats]:
    """Width and height as the protocol's official tool computes them, to the last bit."""
    if not pixel:
        return boxes["w"].to_numpy(), boxes["h"].to_numpy()
    return (boxes["x2"] - boxes["x"]).to_numpy() + pixel, (
        boxes["y2"] - boxes["y"]
    ).to_numpy() + pixel
