"""Findings about how rotated boxes were read and compared."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

import numpy as np
import polars as pl

from evalpipe.io.formats.boxes.box_set import Turn
from evalpipe.metrics.arrays import Floats
from evalpipe.model.findings import Findings
from evalpipe.model.roles import TRUTH, Role
from evalpipe.tasks.detection.geometry.rotated import FULL_TURN, polygon_overlaps, quadrilaterals
from evalpipe.tasks.detection.load import Inputs
from evalpipe.tasks.detection.protocols import PROTOCOLS, Protocol
from evalpipe.tasks.detection.scene import Scene
from evalpipe.tasks.detection.written import Written

_OBJECTS_TRIED = 300
_GAIN, _GOOD_IOU = 0.1, 0.5
_FEWEST_GAINS, _LEAST_SHARE, _GAINS_FOR_A_LOSS = 5, 0.05, 4


def review_threshold(scene: Scene, protocol: Protocol, findings: Findings) -> None:
    """DOTA's kit puts an IoU that is exactly the threshold on either side of it, by rounding."""
    pairs = scene.overlaps(protocol, np.full(len(scene.objects), protocol.thresholds[0]), True)
    on_threshold = np.isin(pairs.iou, np.round(protocol.thresholds, 10))
    findings.add("iou_on_threshold", len(np.unique(pairs.detection[on_threshold])))


def review_angles(inputs: Inputs, role: Role, findings: Findings) -> None:
    """Boxes that are nearly upright match under any reading, so recall alone would not show it."""
    truth, model = inputs.written[TRUTH], inputs.written[role]
    if not (truth.source.turn or model.source.turn):
        return
    truth = replace(truth, rows=truth.rows.gather_every(len(truth.rows) // _OBJECTS_TRIED + 1))
    shared = pl.col("sample").is_in(truth.rows["sample"].implode())
    model = replace(model, rows=model.rows.filter(shared))

    def best_ious(truth: Written, model: Written) -> Floats:
        objects, detections = (quadrilaterals(side, inputs.sizes) for side in (truth, model))
        overlaps = polygon_overlaps(objects, detections, inputs.job.executor)
        pairs = overlaps(PROTOCOLS["dota"], np.full(len(objects), _GOOD_IOU - _GAIN), False)
        best = np.zeros(len(objects))
        np.maximum.at(best, pairs.object, pairs.iou)
        return best

    def clearly_better(one: Floats, other: Floats) -> int:
        return int(np.count_nonzero((one >= _GOOD_IOU) & (one > other + _GAIN)))

    now, fewest = best_ious(truth, model), max(_FEWEST_GAINS, _LEAST_SHARE * len(truth.rows))
    for side in (model, truth):
        guesses = []
        for line, other in _other_readings(side):
            then = best_ious(truth, other) if side is model else best_ious(other, model)
            gains, losses = clearly_better(then, now), clearly_better(now, then)
            if gains >= max(fewest, _GAINS_FOR_A_LOSS * losses):
                guesses.append((float(then.sum()), gains, line))
        if guesses:
            _, gains, line = max(guesses, key=lambda guess: guess[0])
            findings.add("angle_reading", gains, total=len(now), line=line, side=side.role.side)
            return


def _other_readings(side: Written) -> Iterator[tuple[str, Written]]:
    """Each with the config's lines that differ."""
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
