"""When few objects are found, tries other box formats. One is reported and never applied."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np
import polars as pl

from evalpipe.data.checks.matches import Matches
from evalpipe.data.checks.other_readings import Suggestion, fits_far_better, suggest
from evalpipe.metrics.arrays import Bools, Ints, run_starts
from evalpipe.metrics.matching import Pairs
from evalpipe.tasks.detection.overlaps import box_overlaps
from evalpipe.tasks.detection.protocols import PROTOCOLS
from evalpipe.tasks.detection.written import BOX_FORMATS, Written

_IMAGES_TRIED = 200
_ROWS_TRIED = 30_000


class BoxReading(NamedTuple):
    side: str
    line: str
    truth: Written
    model: Written


def better_reading(
    truth: Written, model: Written, sizes: pl.DataFrame | None
) -> Suggestion[BoxReading] | None:
    """Another box format, scale or place of the score, under which far more objects have a box."""
    samples = truth.rows["sample"].unique().sort().head(_IMAGES_TRIED).to_list()
    truth, model = (
        replace(
            side,
            rows=side.rows.filter(pl.col("sample").is_in(samples))
            .sort("sample", maintain_order=True)
            .head(_ROWS_TRIED),
        )
        for side in (truth, model)
    )

    def found(reading: BoxReading) -> Bools:
        objects, detections = reading.truth.boxes(sizes), reading.model.boxes(sizes)
        valid = (pl.col("w") > 0) & (pl.col("h") > 0)
        objects = objects.with_row_index("at")
        pairs = close_pairs(kept := objects.filter(valid), detections.filter(valid))
        return np.isin(objects["at"].to_numpy(), kept["at"].to_numpy()[pairs.object])

    def area(reading: BoxReading) -> float:
        boxes = reading.truth.boxes(sizes)
        return float((boxes["w"] * boxes["h"]).abs().sum())

    present, others = BoxReading("", "", truth, model), list(_box_readings(truth, model, sizes))
    if (best := suggest([present, *others], found)) is None:
        return None
    # Misreading the other side in the same way fits too, but only by inflating every box.
    close = [reading for reading in others if found(reading).mean() >= 0.8 * best.then]
    smallest = min(map(area, close))
    plausible = [reading for reading in close if area(reading) <= 1.01 * smallest]
    of_model = [reading for reading in plausible if reading.side == "predictions"]
    return suggest([present, *(of_model or plausible)], found) or best


def _box_readings(
    truth: Written, model: Written, sizes: pl.DataFrame | None
) -> Iterator[BoxReading]:
    for name, side in (("predictions", model), ("truth", truth)):
        scales = [side.normalized] if sizes is None else [side.normalized, not side.normalized]
        for box_format, normalized in product(BOX_FORMATS, scales):
            other = replace(side, box_format=box_format, normalized=normalized)
            lines = [f"box_format: {box_format}"] if box_format != side.box_format else []
            if normalized != side.normalized:
                lines.append(f"normalized: {str(normalized).lower()}")
            if lines:
                pair = (truth, other) if side is model else (other, model)
                yield BoxReading(name, ", ".join(lines), *pair)
    if model.source.score_last:
        moved = replace(model, rows=model.rows.with_columns(a="b", b="c", c="d", d="score"))
        line = f"format: text, box_format: {model.box_format}"
        line += f", normalized: {str(model.normalized).lower()}"
        yield BoxReading("predictions", line, truth, moved)


def close_pairs(objects: pl.DataFrame, detections: pl.DataFrame) -> Pairs:
    """Pairs of any classes with an IoU of at least 0.5."""
    objects = objects.with_columns(crowd=False)
    return box_overlaps(objects, detections)(PROTOCOLS["coco"], np.full(len(objects), 0.5), False)


def best_matches(objects: pl.DataFrame, detections: pl.DataFrame) -> Matches:
    """The label of the best detection on each object. `code` indexes the labels."""
    objects = objects.head(_ROWS_TRIED)
    pairs = close_pairs(objects, detections)
    pairs = pairs[np.lexsort((-detections["score"].to_numpy()[pairs.detection], pairs.object))]
    pairs = pairs[run_starts(pairs.object)]
    codes = detections["code"].to_numpy()[pairs.detection]
    return Matches(codes, objects["label"].to_numpy()[pairs.object])


def looser_classes(matches: Matches, numbers: Ints) -> Suggestion[str] | None:
    """No class order fits, but each label may still sit on one class, which several share."""
    codes, classes = matches.codes, matches.classes
    if len(codes) < 20 or len(np.unique(classes)) < 2:
        return None
    cells = pl.DataFrame({"code": codes, "class": classes}).group_by("code", "class").len()
    now = matches.agreement(numbers)
    then = int(cells.group_by("code").agg(pl.col("len").max())["len"].sum()) / len(codes)
    by_chance = np.bincount(classes).max() / len(codes)
    fits = fits_far_better(now, then) and fits_far_better(by_chance, then)
    return Suggestion("", now, then, 0) if fits else None
