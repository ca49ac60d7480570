"""When few objects are found, tries the usual slips. A guess is reported and never applied."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from evalpipe.data.checks.matches import Matches
from evalpipe.data.checks.numbering import fits_far_better
from evalpipe.metrics.arrays import Ints, run_starts
from evalpipe.tasks.detection.overlaps import Pairs, box_overlaps
from evalpipe.tasks.detection.protocols import PROTOCOLS
from evalpipe.tasks.detection.written import BOX_FORMATS, Written

_IMAGES_TRIED = 200
_ROWS_TRIED = 30_000


@dataclass(frozen=True)
class Guess:
    side: str
    line: str
    now: float
    then: float


def better_reading(truth: Written, model: Written, sizes: pl.DataFrame | None) -> Guess | None:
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

    def fit(truth: Written, model: Written) -> float:
        objects, detections = truth.boxes(sizes), model.boxes(sizes)
        valid = (pl.col("w") > 0) & (pl.col("h") > 0)
        pairs = close_pairs(objects.filter(valid), detections.filter(valid))
        return len(np.unique(pairs.object)) / max(len(objects), 1)

    def size(side: Written) -> float:
        boxes = side.boxes(sizes)
        return float((boxes["w"] * boxes["h"]).abs().sum())

    now, guesses = fit(truth, model), []
    for name, side in (("predictions", model), ("truth", truth)):
        scales = [side.normalized] if sizes is None else [side.normalized, not side.normalized]
        for box_format in BOX_FORMATS:
            for normalized in scales:
                other = replace(side, box_format=box_format, normalized=normalized)
                lines = [f"box_format: {box_format}"] if box_format != side.box_format else []
                if normalized != side.normalized:
                    lines.append(f"normalized: {str(normalized).lower()}")
                pair = (truth, other) if name == "predictions" else (other, model)
                if lines and fits_far_better(now, then := fit(*pair)):
                    guesses.append((Guess(name, ", ".join(lines), now, then), pair[0]))
    if model.source.score_last:
        moved = replace(model, rows=model.rows.with_columns(a="b", b="c", c="d", d="score"))
        if fits_far_better(now, then := fit(truth, moved)):
            line = f"format: text, box_format: {model.box_format}"
            line += f", normalized: {str(model.normalized).lower()}"
            guesses.append((Guess("predictions", line, now, then), truth))
    if not guesses:
        return None
    # Misreading the other side in the same way fits too, but only by inflating every box.
    best = max(guess.then for guess, _ in guesses)
    close = [(guess, size(objects)) for guess, objects in guesses if guess.then >= 0.8 * best]
    smallest = min(area for _, area in close)
    plausible = [guess for guess, area in close if area <= 1.01 * smallest]
    return next((g for g in plausible if g.side == "predictions"), plausible[0])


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


def looser_classes(matches: Matches, numbers: Ints) -> Guess | None:
    """No class order fits, but each label may still sit on one class, which several share."""
    codes, classes = matches.codes, matches.classes
    if len(codes) < 20 or len(np.unique(classes)) < 2:
        return None
    cells = pl.DataFrame({"code": codes, "class": classes}).group_by("code", "class").len()
    now = matches.agreement(numbers)
    then = int(cells.group_by("code").agg(pl.col("len").max())["len"].sum()) / len(codes)
    by_chance = np.bincount(classes).max() / len(codes)
    fits = fits_far_better(now, then) and fits_far_better(by_chance, then)
    return Guess("predictions", "", now, then) if fits else None
