"""Detections that miss because they belong to other images, or to a resized or flipped image."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import polars as pl

from evalpipe.data.checks.other_readings import suggest
from evalpipe.data.checks.random_pairing import GOOD_SKILL, WEAK_SKILL, check_pairing
from evalpipe.metrics.arrays import Bools, Floats, Ints, evenly, renumbering
from evalpipe.model.findings import Findings
from evalpipe.tasks.detection.scene import Scene

_IMAGES_TRIED, _BOXES_PER_IMAGE = 100, 20
_FITS_TRIED, _PAIRS_FITTED, _FEWEST_PAIRS = 60, 2000, 8
_SLIGHT = 0.15  # of a box's size; honest models have such biases
_CONFIDENT = 0.7
_CORNERS = ("x", "y", "x2", "y2")

Details = dict[str, str]


class SomeImages:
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


def check_coordinates(images: SomeImages, sizes: pl.DataFrame | None, findings: Findings) -> bool:
    readings = [({}, images.detections), *_other_coordinates(images, sizes)]
    if better := suggest(readings, lambda reading: images.overlaps(reading[1])):
        findings.add("boxes_displaced", 1, **better.reading[0], **better.fits)
    return better is not None


def check_image_ids(images: SomeImages, as_listed: Ints, findings: Findings) -> bool:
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
    images: SomeImages, sizes: pl.DataFrame | None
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
