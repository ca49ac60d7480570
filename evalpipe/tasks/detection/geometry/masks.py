"""Instance masks: areas, boxes and overlaps, computed for a batch of images at a time."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import polars as pl

from evalpipe.data.job import Job
from evalpipe.io.formats.boxes import BoxSet
from evalpipe.io.formats.rle import Rle, Segment, filled_runs, to_rles
from evalpipe.metrics.arrays import Bools, Floats, Ints, spans
from evalpipe.metrics.bands import Canvas, Runs
from evalpipe.metrics.matching import Pairs
from evalpipe.model.errors import ErrorCode, InputError
from evalpipe.model.findings import Findings
from evalpipe.parallel.executor import Executor
from evalpipe.tasks.detection.geometry import Geometry, Measured, SourceRows
from evalpipe.tasks.detection.overlaps import Wanted
from evalpipe.tasks.detection.protocols import PROTOCOLS, Protocol
from evalpipe.tasks.detection.settings import InstanceSettings

if TYPE_CHECKING:
    from PIL.Image import Image

_IMAGES_AT_ONCE = 20
_MASKS_AT_ONCE = 250  # pycocotools cannot size more than 255 in one call
_MASKS_WORTH_PROCESSES = 60_000  # pycocotools holds the interpreter lock


@dataclass(frozen=True)
class _Masks:
    """One side of a batch, in order of image."""

    positions: Ints
    image: Ints
    label: Ints
    segments: list[Segment]


@dataclass(frozen=True)
class _Batch:
    sizes: list[tuple[int, int]]
    crowd: Bools
    sides: tuple[_Masks, _Masks]  # objects, detections
    across_classes: bool
    boundary_from: float | None  # the lowest mask IoU whose Boundary IoU can matter


@dataclass(frozen=True)
class _BadMask:
    side: int
    position: int
    cause: str
    fix: str
    code: ErrorCode


class Masks(Geometry):
    shape = "mask"
    needs_sizes = True

    def measure(
        self, truth: SourceRows, model: SourceRows, sizes: pl.DataFrame | None, job: Job
    ) -> Measured:
        assert sizes is not None
        frames, sources = (truth.rows, model.rows), (truth.source, model.source)
        config = cast(InstanceSettings, job.config)
        if PROTOCOLS[config.protocol_name].flags != "crowd":
            frames = (truth.rows.with_columns(crowd=False), model.rows)
        diagnosed, boundary_from = bool(config.diagnostics), None
        if config.boundary:
            # Diagnostics also look at the pairs that are too far apart to match.
            boundary_from = 0 if diagnosed else min([0.5, *(config.iou_thresholds or [])])
        return _measure(frames, sources, sizes, diagnosed, boundary_from, job.executor)

    def review(
        self, side: SourceRows, rows: pl.DataFrame, sizes: pl.DataFrame | None, findings: Findings
    ) -> None:
        if "has_box" in side.source.rows:
            findings.add("mask_area", int(side.source.rows["has_box"].sum()))

    def draw(
        self,
        picture: "Image",
        source: BoxSet,
        row: dict[str, Any],
        frame: tuple[float, float],
        colour: tuple[int, int, int],
    ) -> None:
        from PIL.Image import Resampling, fromarray
        from pycocotools import mask

        assert source.segments is not None
        [rle] = to_rles([source.segments[row["row"]]], [(int(frame[1]), int(frame[0]))], str)
        tint = fromarray(mask.decode(rle) * np.uint8(130))
        picture.paste(colour, mask=tint.resize(picture.size, Resampling.NEAREST))


def _measure(
    frames: tuple[pl.DataFrame, pl.DataFrame],
    sources: tuple[BoxSet, BoxSet],
    images: pl.DataFrame,
    across_classes: bool,
    boundary_from: float | None,
    executor: Executor,
) -> Measured:
    sizes = list(zip(images["height"].cast(pl.Int64), images["width"].cast(pl.Int64), strict=True))
    orders = [np.argsort(frame["sample"].to_numpy(), kind="stable") for frame in frames]
    samples = [
        frame["sample"].to_numpy()[order] for frame, order in zip(frames, orders, strict=True)
    ]

    def side(index: int, span: slice) -> _Masks:
        start, stop = np.searchsorted(samples[index], [span.start, span.stop])
        positions, frame, segments = (
            orders[index][start:stop],
            frames[index],
            sources[index].segments,
        )
        assert segments is not None
        return _Masks(
            positions,
            samples[index][start:stop] - span.start,
            frame["label"].to_numpy()[positions],
            [segments[row] for row in frame["row"].to_numpy()[positions].tolist()],
        )

    crowd, batches = frames[0]["crowd"].to_numpy(), []
    for span in spans(len(images), _IMAGES_AT_ONCE):
        sides = side(0, span), side(1, span)
        crowds = crowd[sides[0].positions]
        batches.append(_Batch(sizes[span], crowds, sides, across_classes, boundary_from))
    shapes, parts = [np.zeros((len(frame), 5)) for frame in frames], []
    is_long = sum(map(len, frames)) >= _MASKS_WORTH_PROCESSES
    results = executor.distribute(_reduce, batches, "Comparing masks", in_processes=is_long)
    for batch, result in zip(batches, results, strict=True):
        if isinstance(result, _BadMask):
            row = frames[result.side]["row"][result.position]
            raise InputError(sources[result.side].place(row), result.cause, result.fix, result.code)
        for shape, masks, measured in zip(shapes, batch.sides, result[0], strict=True):
            shape[masks.positions] = measured
        parts.append(result[1])
    pairs = Pairs.joined(parts)
    labels = [frame["label"].to_numpy() for frame in frames]

    def overlaps(
        protocol: Protocol, floor: Floats, same_class: bool, wanted: Wanted = True
    ) -> Pairs:
        agree = labels[0][pairs.object] == labels[1][pairs.detection]
        return pairs[(pairs.iou >= floor[pairs.object]) & (agree | (not same_class))]

    objects, detections = (
        frame.with_columns(
            pl.DataFrame(shape, ["x", "y", "w", "h", "own_area"], orient="row")
        ).with_columns(x2=pl.col("x") + pl.col("w"), y2=pl.col("y") + pl.col("h"))
        for frame, shape in zip(frames, shapes, strict=True)
    )
    return Measured(objects, detections, overlaps)


def _reduce(batch: _Batch) -> tuple[list[Floats], Pairs] | _BadMask:
    from pycocotools import mask

    rles: list[list[Rle]] = []
    for index, masks in enumerate(batch.sides):
        try:
            rles.append(
                to_rles(masks.segments, [batch.sizes[i] for i in masks.image.tolist()], str)
            )
        except InputError as error:
            [problem] = error.problems
            return _BadMask(
                index,
                int(masks.positions[int(problem.place)]),
                problem.cause,
                problem.fix,
                problem.code,
            )
    shapes = [np.zeros((len(side), 5)) for side in rles]
    for shape, side in zip(shapes, rles, strict=True):
        for span in spans(len(side), _MASKS_AT_ONCE):
            shape[span, :4], shape[span, 4] = mask.toBbox(side[span]), mask.area(side[span])

    objects, detections = batch.sides
    edges = [np.searchsorted(side.image, np.arange(len(batch.sizes) + 1)) for side in batch.sides]
    parts = []
    for size, ours, theirs in zip(batch.sizes, *map(pairwise, edges), strict=True):
        o, d = np.arange(*ours), np.arange(*theirs)
        if not len(o) or not len(d):
            continue
        # Only masks whose boxes meet can overlap, and boxes are far cheaper to compare.
        touch = mask.iou(shapes[1][d, :4], shapes[0][o, :4], np.zeros(len(o), np.uint8)) > 0
        if not batch.across_classes:
            touch &= detections.label[d, None] == objects.label[o]
        rows, columns = np.flatnonzero(touch.any(axis=1)), np.flatnonzero(touch.any(axis=0))
        if len(rows):
            d, o = d[rows], o[columns]
            iou = mask.iou(
                [rles[1][i] for i in d], [rles[0][i] for i in o], batch.crowd[o].astype(np.uint8)
            )
            rows, columns = np.nonzero(iou > 0)
            found = Pairs(d[rows], o[columns], iou[rows, columns])
            if batch.boundary_from is not None:
                near = (found.iou >= batch.boundary_from) & ~batch.crowd[found.object]
                if near.any():
                    by_bands = _boundary_iou(found[near], rles[0], rles[1], size)
                    found.iou[near] = np.minimum(found.iou[near], by_bands)
            parts.append(found)
    pairs = Pairs.joined(parts)
    return shapes, replace(
        pairs,
        detection=detections.positions[pairs.detection],
        object=objects.positions[pairs.object],
    )


def _boundary_iou(
    pairs: Pairs, objects: list[Rle], detections: list[Rle], size: tuple[int, int]
) -> Floats:
    """The IoU of the two masks' bands, for pairs within one image."""
    used_objects, ours = np.unique(pairs.object, return_inverse=True)
    used_detections, theirs = np.unique(pairs.detection, return_inverse=True)
    rles = [*(objects[i] for i in used_objects), *(detections[i] for i in used_detections)]
    canvas, (owner, starts, stops) = Canvas(lines=size[1], length=size[0]), filled_runs(rles)
    bands = canvas.bands(Runs(starts, stops).moved(owner * canvas.stride))
    return canvas.iou(bands, theirs + len(used_objects), ours)
