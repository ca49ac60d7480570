"""When few objects are found, tries other box formats, coordinates and image ids.

A reading that fits far better is reported, and never applied.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np
import polars as pl

from evalpipe.data.checks.matches import Matches
from evalpipe.data.checks.other_readings import Suggestion, fits_far_better, suggest
from evalpipe.data.checks.random_pairing import GOOD_SKILL, WEAK_SKILL, check_pairing
from evalpipe.metrics.arrays import Bools, Floats, Ints, evenly, renumbering, run_starts
from evalpipe.metrics.matching import Pairs
from evalpipe.model.findings import Findings
from evalpipe.tasks.detection.evaluate import Scene
from evalpipe.tasks.detection.geometry import BOX_FORMATS, SourceRows
from evalpipe.tasks.detection.overlaps import box_overlaps
from evalpipe.tasks.detection.protocols import PROTOCOLS

_IMAGES_PER_FORMAT, _ROWS_TRIED = 200, 30_000
_IMAGES_TRIED, _BOXES_PER_IMAGE = 100, 20
_FITS_TRIED, _PAIRS_FITTED, _FEWEST_PAIRS = 60, 2000, 8
_SLIGHT = 0.15  # of a box's size; correct predictions have biases this large
_CONFIDENT = 0.7
_CORNERS = ("x", "y", "x2", "y2")

Details = dict[str, str]


class BoxReading(NamedTuple):
    side: str
    line: str
    truth: SourceRows
    model: SourceRows


def better_reading(
    truth: SourceRows, model: SourceRows, sizes: pl.DataFrame | None
) -> Suggestion[BoxReading] | None:
    """Another box format, scale or score position, under which far more objects have a box."""
    samples = truth.rows["sample"].unique().sort().head(_IMAGES_PER_FORMAT).to_list()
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
    truth: SourceRows, model: SourceRows, sizes: pl.DataFrame | None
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


def many_to_one_classes(matches: Matches, numbers: Ints) -> Suggestion[str] | None:
    """No class order fits, but each label may still cover one class, and several the same one."""
    codes, classes = matches.codes, matches.classes
    if len(codes) < 20 or len(np.unique(classes)) < 2:
        return None
    cells = pl.DataFrame({"code": codes, "class": classes}).group_by("code", "class").len()
    now = matches.agreement(numbers)
    then = int(cells.group_by("code").agg(pl.col("len").max())["len"].sum()) / len(codes)
    by_chance = np.bincount(classes).max() / len(codes)
    fits = fits_far_better(now, then) and fits_far_better(by_chance, then)
    return Suggestion("", now, then, 0) if fits else None


class SampledImages:
    """The first objects and the best detections of images spread over the set, as corners."""

    def __init__(self, scene: Scene) -> None:
        self.scene, occupied = scene, np.unique(scene.objects["sample"].to_numpy())
        self.samples = occupied[evenly(len(occupied), _IMAGES_TRIED)]
        self.objects = self._corners(scene.objects, self.samples)
        self.is_object = ~np.isnan(self.objects[..., 0])

    def detections_of(self, samples: Ints) -> Floats:
        rows = self.scene.detections.filter(pl.col("sample").is_in(samples.tolist()))
        return self._corners(rows.sort("score", descending=True, maintain_order=True), samples)

    @cached_property
    def detections(self) -> Floats:
        return self.detections_of(self.samples)

    def overlaps(self, detections: Floats) -> Floats:
        """Each object's highest IoU with a box of any class."""
        images = np.nonzero(self.is_object)[0]
        overlaps = _iou(self.objects[self.is_object][:, None], detections[images])
        return np.asarray(np.nan_to_num(overlaps).max(axis=1))

    def found(self, detections: Floats) -> Bools:
        return self.overlaps(detections) >= 0.5

    def _corners(self, rows: pl.DataFrame, samples: Ints) -> Floats:
        """Image × box × corner, with NaN where an image has fewer boxes."""
        rows = rows.with_columns(at=pl.int_range(pl.len()).over("sample"))
        image = renumbering(samples, len(self.scene.ids))[rows["sample"].to_numpy()]
        at = rows["at"].to_numpy()
        kept = (image >= 0) & (at < _BOXES_PER_IMAGE)
        corners = np.full((len(samples), at[kept].max(initial=0) + 1, 4), np.nan)
        corners[image[kept], at[kept]] = rows.select(_CORNERS).to_numpy()[kept]
        return corners


def check_coordinates(
    images: SampledImages, sizes: pl.DataFrame | None, findings: Findings
) -> bool:
    readings = [({}, images.detections), *_other_coordinates(images, sizes)]
    if better := suggest(readings, lambda reading: images.overlaps(reading[1])):
        findings.add("boxes_displaced", 1, **better.reading[0], **better.fits)
    return better is not None


def check_image_ids(images: SampledImages, as_listed: Ints, findings: Findings) -> bool:
    """Samples are in the order of their ids, and `as_listed` has them in the truth file's order."""
    size, samples = len(images.scene.ids), images.samples
    own = np.arange(size)
    sources: list[tuple[Details, Ints]] = [
        ({}, own),
        ({"listed": "1"}, np.argsort(as_listed) if len(as_listed) == size else own),
        ({}, images.scene.ids.rank("ordinal").to_numpy().astype(np.int64) - 1),
        ({"offset": "+1"}, np.roll(own, -1)),
        ({"offset": "-1"}, np.roll(own, 1)),
    ]
    if better := suggest(sources, lambda s: images.found(images.detections_of(s[1][samples]))):
        findings.add("image_order", 1, **better.reading[0], **better.fits)
        return True

    def skill() -> float:
        """A good model is confident of about as many detections as there are objects."""
        confident = (images.scene.detections["score"].is_between(_CONFIDENT, 1)).sum()
        return GOOD_SKILL if 0.7 <= confident / len(images.scene.objects) <= 1.3 else WEAK_SKILL

    def agreement(order: Ints) -> float:
        return float(images.found(images.detections[order]).mean())

    return check_pairing(findings, len(samples), agreement, skill)


def _other_coordinates(
    images: SampledImages, sizes: pl.DataFrame | None
) -> Iterator[tuple[Details, Floats]]:
    boxes = images.detections
    yield {"formula": "x ↔ y"}, boxes[..., [1, 0, 3, 2]]
    if fit := _fitted(images.objects, boxes):
        scale, shift = fit
        terms = (f"{axis} → {scale[i]:.3g} {axis} {shift[i]:+.3g}" for i, axis in enumerate("xy"))
        yield {"formula": ", ".join(terms)}, boxes * scale + shift
    if sizes is None:
        return
    size = np.tile(sizes.select("width", "height").to_numpy()[images.samples, None], 2)
    yield (
        {"formula": "x → width - x"},
        np.where([1, 0, 1, 0], size - boxes[..., [2, 1, 0, 3]], boxes),
    )
    yield (
        {"formula": "y → height - y"},
        np.where([0, 1, 0, 1], size - boxes[..., [0, 3, 2, 1]], boxes),
    )
    # Images of different sizes need different scales, though the model saw them all at one size.
    side = size.max(axis=-1, keepdims=True)
    for name, unit, padding in (("resized", size, 0), ("padded", side, (side - size) / 2)):
        is_mixed = len(np.unique(size, axis=0)) > 1
        if is_mixed and (fit := _fitted((images.objects + padding) / unit, boxes)):
            scale, shift = fit
            shown = f"{1 / scale[0]:.0f} × {1 / scale[1]:.0f}"
            yield {name: shown}, (boxes * scale + shift) * unit - padding


def _fitted(objects: Floats, detections: Floats) -> tuple[Floats, Floats] | None:
    """Each corner's scale and shift that put most detections on objects, by RANSAC."""
    true, own = (
        side.reshape(-1, 4)
        for side in np.broadcast_arrays(objects[:, :, None], detections[:, None])
    )
    has_area = ((true[:, 2:] > true[:, :2]) & (own[:, 2:] > own[:, :2])).all(axis=1)
    pairs = np.random.default_rng(0).permutation(np.flatnonzero(has_area))[:_PAIRS_FITTED]
    if len(pairs) < _FEWEST_PAIRS:
        return None
    true, own = true[pairs], own[pairs]
    scales = np.tile((true[:, 2:] - true[:, :2]) / (own[:, 2:] - own[:, :2]), 2)[:_FITS_TRIED, None]
    shifts = true[:_FITS_TRIED, None] - scales * own[:_FITS_TRIED, None]
    best = (_iou(true, own * scales + shifts) >= 0.3).sum(axis=1).argmax()
    scale, shift = scales[best, 0], shifts[best, 0]
    for least in (0.3, 0.3, 0.5):
        if (close := _iou(true, own * scale + shift) >= least).sum() < _FEWEST_PAIRS:
            return None
        lines = [np.polyfit(own[close, i::2].ravel(), true[close, i::2].ravel(), 1) for i in (0, 1)]
        scale, shift = np.tile(np.transpose(lines), 2)
    moves = np.abs(own * scale + shift - own) / np.tile(own[:, 2:] - own[:, :2], 2)
    return (scale, shift) if np.median(moves[close].max(axis=1)) > _SLIGHT else None


def _iou(first: Floats, second: Floats) -> Floats:
    low = np.maximum(first[..., :2], second[..., :2])
    common = (np.minimum(first[..., 2:], second[..., 2:]) - low).clip(0).prod(axis=-1)
    areas = [(box[..., 2:] - box[..., :2]).prod(axis=-1) for box in (first, second)]
    return np.asarray(common / (areas[0] + areas[1] - common).clip(1e-12))
