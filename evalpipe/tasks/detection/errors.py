"""Sorts mistakes into the six kinds of TIDE (Bolya et al., 2020), and prices each in mAP."""

import math
from dataclasses import dataclass

import numpy as np

from evalpipe.metrics.arrays import Bools, Floats, Ints, mean_defined, run_starts, totals
from evalpipe.metrics.average_precision import plain_average_precision
from evalpipe.metrics.matching import HIT, IGNORED, UNMATCHED, Pairs
from evalpipe.model.results.diagnostics import DataTable
from evalpipe.tasks.detection.evidence import DetectionEvidence
from evalpipe.tasks.detection.object_rules import needed_iou

KINDS = ("class", "localisation", "both", "duplicate", "background", "missed")
CLASS, LOCALISATION, BOTH, DUPLICATE, BACKGROUND, MISSED, NONE = range(7)
BACKGROUND_IOU = 0.1


@dataclass(frozen=True)
class Errors:
    kind: Ints  # of each detection
    target: Ints  # the object that a class or localisation error was aiming at
    missed: Bools  # objects that nothing found or aimed at


def sort_errors(evidence: DetectionEvidence, pairs: Pairs) -> Errors:
    """`pairs` holds detections and counted objects of any class."""
    objects, protocol, size = evidence.objects, evidence.protocol, len(evidence.detections)
    found = np.zeros(len(objects), bool)
    found[evidence.partner[evidence.capped_outcome == HIT]] = True
    pairs = pairs[evidence.capped_outcome[pairs.detection] == UNMATCHED]
    pairs = pairs[np.lexsort((pairs.object, -pairs.iou, pairs.detection))]
    same = (
        objects["label"].to_numpy()[pairs.object]
        == evidence.detections["label"].to_numpy()[pairs.detection]
    )
    needed = needed_iou(objects, protocol)[:, protocol.reference]

    def best(which: Bools) -> tuple[Ints, Floats, Bools]:
        """Each detection's closest object among these pairs, its IoU, and if that is enough."""
        top = pairs[which]
        top = top[run_starts(top.detection)]
        target, iou, enough = np.full(size, -1), np.zeros(size), np.zeros(size, bool)
        target[top.detection], iou[top.detection] = top.object, top.iou
        enough[top.detection] = top.iou >= needed[top.object]
        return target, iou, enough

    (own, own_iou, own_enough), (other, other_iou, other_enough) = best(same), best(~same)
    kind = np.select(
        [
            evidence.capped_outcome != UNMATCHED,
            (own_iou >= BACKGROUND_IOU) & ~own_enough,
            other_enough,
            own_enough,
            other_iou <= BACKGROUND_IOU,
        ],
        [NONE, LOCALISATION, CLASS, DUPLICATE, BACKGROUND],
        BOTH,
    )
    target = np.select([kind == LOCALISATION, kind == CLASS], [own, other], -1)
    missed = ~found & ~evidence.ignored[:, 0]
    missed[target[target >= 0]] = False
    # An object that was found needs no mending: its other detections can only be removed.
    return Errors(kind, np.where(np.append(found, True)[target], -1, target), missed)


def breakdown(evidence: DetectionEvidence, errors: Errors) -> DataTable:
    label, score = (evidence.detections[name].to_numpy() for name in ("label", "score"))
    object_label, protocol = evidence.objects["label"].to_numpy(), evidence.protocol
    counted, hit, positives = (
        evidence.capped_outcome != IGNORED,
        evidence.capped_outcome == HIT,
        evidence.support,
    )

    # Of the errors that aim at one object, only the best scored can become its hit.
    aiming = np.flatnonzero(errors.target >= 0)
    aiming = aiming[np.lexsort((-score[aiming], errors.target[aiming]))]
    mendable = np.zeros(len(label), bool)
    mendable[aiming[run_starts(errors.target[aiming])]] = True

    def mended(kind: int) -> float:
        mends = mendable & (errors.kind == kind)
        rows = np.flatnonzero(counted & ((errors.kind != kind) | mends))
        labels = np.where(mends, np.append(object_label, 0)[errors.target], label)
        if kind == CLASS:
            rows = rows[np.lexsort((-score[rows], labels[rows]))]
        left = positives - totals(object_label, errors.missed * (kind == MISSED), len(positives))
        return mean_defined(
            plain_average_precision(labels[rows], (hit | mends)[rows], left, protocol.interpolation)
        )

    start = mean_defined(evidence.plain.ap()[protocol.reference])
    counts = np.bincount(errors.kind, minlength=NONE)
    counts[MISSED] = errors.missed.sum()
    gains = [max(mended(kind) - start, 0.0) if counts[kind] else 0 * start for kind in range(NONE)]
    rows = (
        {"kind": name, "count": int(count), "ap_gain": None if math.isnan(gain) else gain}
        for name, count, gain in zip(KINDS, counts, gains, strict=False)
    )
    iou = round(protocol.thresholds[protocol.reference], 12)
    details = {"iou": iou, "map": None if math.isnan(start) else start}
    return DataTable.of("errors", rows, details=details)
