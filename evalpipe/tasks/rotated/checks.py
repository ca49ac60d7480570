"""Findings about how rotated boxes were read and compared."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np
import polars as pl

from evalpipe.data.checks.other_readings import suggest
from evalpipe.io.formats.boxes.box_set import Turn
from evalpipe.metrics.arrays import Floats
from evalpipe.model.findings import Findings
from evalpipe.model.roles import TRUTH, Role
from evalpipe.tasks.detection.evaluate import Scene
from evalpipe.tasks.detection.geometry import SourceRows
from evalpipe.tasks.detection.geometry.rotated import FULL_TURN, polygon_overlaps, quadrilaterals
from evalpipe.tasks.detection.load import Inputs
from evalpipe.tasks.detection.protocols import PROTOCOLS, Protocol

_OBJECTS_TRIED = 300
_LEAST_IOU = 0.4


def review_threshold(scene: Scene, protocol: Protocol, findings: Findings) -> None:
    """In DOTA's official tool, rounding decides whether an IoU on the threshold matches."""
    pairs = scene.overlaps(protocol, np.full(len(scene.objects), protocol.thresholds[0]), True)
    on_threshold = np.isin(pairs.iou, np.round(protocol.thresholds, 10))
    findings.add("iou_on_threshold", len(np.unique(pairs.detection[on_threshold])))


def review_angles(inputs: Inputs, role: Role, findings: Findings) -> None:
    """Boxes that are nearly upright match under any reading, so recall alone would not show it."""
    truth, model = inputs.source_rows[TRUTH], inputs.source_rows[role]
    if not (truth.source.turn or model.source.turn):
        return
    truth = replace(truth, rows=truth.rows.gather_every(len(truth.rows) // _OBJECTS_TRIED + 1))
    shared = pl.col("sample").is_in(truth.rows["sample"].implode())
    model = replace(model, rows=model.rows.filter(shared))

    def best_ious(reading: tuple[str, SourceRows]) -> Floats:
        sides = (reading[1], model) if reading[1].role == TRUTH else (truth, reading[1])
        objects, detections = (quadrilaterals(side, inputs.sizes) for side in sides)
        overlaps = polygon_overlaps(objects, detections, inputs.job.executor)
        pairs = overlaps(PROTOCOLS["dota"], np.full(len(objects), _LEAST_IOU), False)
        best = np.zeros(len(objects))
        np.maximum.at(best, pairs.object, pairs.iou)
        return best

    for side in (model, truth):
        if better := suggest([("", side), *_other_readings(side)], best_ious):
            details = {"line": better.reading[0], "side": side.role.side}
            findings.add("angle_reading", better.improved, total=len(truth.rows), **details)
            return


def _other_readings(side: SourceRows) -> Iterator[tuple[str, SourceRows]]:
    """The other angle conventions, each with the config lines that would select it."""
    if (turn := side.source.turn) is None:
        return
    keys, own = ("angle_unit", "angle_direction", "box_format"), (*turn, side.box_format)
    formats = ["xyxy"] if side.box_format == "xyxy" else ["cxcywh", "xywh"]
    is_within_a_turn = (side.rows["angle"].abs() <= FULL_TURN).all()
    units = ("degrees", "radians") if is_within_a_turn else ("degrees",)
    for reading in product(units, ("clockwise", "counterclockwise"), formats):
        lines = [
            f"{k}: {new}" for k, old, new in zip(keys, own, reading, strict=True) if old != new
        ]
        if lines:
            source = replace(side.source, turn=Turn(*reading[:2]))
            yield ", ".join(lines), replace(side, source=source, box_format=reading[2])
