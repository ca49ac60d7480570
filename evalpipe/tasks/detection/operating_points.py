"""Score thresholds chosen for a target, and the FROC curve.

A precision, a recall or the best F1 gives each class its own threshold. A number of false
positives per image (FPPI) gives one threshold for all classes.
"""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from evalpipe.metrics.arrays import Floats, Ints, evenly, ratio, run_starts, totals
from evalpipe.metrics.metric import Basis, Catalogue, Jackknife, Metric
from evalpipe.metrics.operating_points import Target, best_thresholds, with_class_targets
from evalpipe.metrics.rates import Counts, values_at_threshold
from evalpipe.model.errors import examples
from evalpipe.model.findings import Findings
from evalpipe.model.results import OperatingPoint, Value
from evalpipe.model.results.diagnostics import DataTable
from evalpipe.model.results.parts import ClassPoint
from evalpipe.tasks.detection.evidence import DetectionEvidence, DetectionTally

FROC_RATES = (0.125, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0)
_RECALL_AT_FPPI = re.compile(r"recall_at_fppi_(\d+(?:\.\d+)?)")
_MOST_CURVE_POINTS = 200


def _best(tally: DetectionTally, target: Target) -> tuple[Ints, Floats]:
    """For each class that has a true positive: its best level, and the value there.

    The levels are in order of falling score, so the lowest of equally good thresholds wins.
    """
    levels = tally.evidence.levels
    tp, detections = levels.counts(tally.weights)
    curve = Counts(tp, detections - tp, tally.support[levels.label])
    return best_thresholds(curve, target, run_starts(levels.label))


def achieved_by_class(tally: DetectionTally, target: Target) -> Floats:
    """The highest value at any threshold that meets the target, or 0 if none does."""
    label, values = tally.evidence.levels.label, np.zeros(tally.size)
    values[label[run_starts(label)]] = _best(tally, target)[1]
    return np.where(tally.support > 0, values, np.nan)


def with_operating_points(
    catalogue: Catalogue[DetectionTally], targets: list[Target]
) -> Catalogue[DetectionTally]:
    by_class = [target for target in targets if target.rate != "fppi"]
    catalogue = with_class_targets(catalogue, by_class, achieved_by_class, "no_objects", "no_truth")
    return replace(catalogue, requested=[target.name for target in targets])


def operating_point(evidence: DetectionEvidence, target: Target) -> OperatingPoint:
    if target.rate == "fppi":
        return _pooled_point(evidence, target)
    levels, classes = evidence.levels, {}
    found, detections = levels.counts(evidence.plain.weights)
    for level in _chosen(evidence, target):
        label, tp = levels.label[level], int(found[level])
        values = values_at_threshold(tp, int(detections[level]) - tp, int(evidence.support[label]))
        classes[evidence.classes[label]] = ClassPoint(float(levels.score[level]), values)
    return OperatingPoint(target.rate, target.limit, target.name, None, True, {}, classes)


def warn_of_unmet_target(evidence: DetectionEvidence, target: Target, findings: Findings) -> None:
    if target.rate == "fppi":
        return
    unmet = evidence.support > 0
    unmet[evidence.levels.label[_chosen(evidence, target)]] = False
    names = [evidence.classes[i] for i in np.flatnonzero(unmet)]
    findings.add(
        "classes_without_threshold", len(names), point=target.name, classes=examples(names)
    )


def _chosen(evidence: DetectionEvidence, target: Target) -> Ints:
    levels, values = _best(evidence.plain, target)
    return levels[values > 0]


def _best_pooled(tally: DetectionTally, most_fppi: float) -> tuple[int, float]:
    """The best pooled level, or -1 if none keeps to the limit, and the recall there."""
    if not tally.support.any():
        return -1, np.nan
    if not len(tally.pooled_curve.tp):
        return -1, 0.0
    target = Target("fppi", most_fppi)
    [level], [recall] = best_thresholds(tally.pooled_curve, target, np.zeros(1, np.int64))
    return int(level), float(recall)


def recall_at_fppi(tally: DetectionTally, most_fppi: float) -> float:
    """The highest pooled recall of any threshold with at most this many FP per image."""
    return _best_pooled(tally, most_fppi)[1]


def froc(tally: DetectionTally) -> float:
    """The mean recall at 1/8, 1/4, 1/2, 1, 2, 4 and 8 false positives per image.

    These are the rates of the LUNA16 score (Setio et al. 2017), but nothing is interpolated.
    """
    return float(np.mean([recall_at_fppi(tally, rate) for rate in FROC_RATES]))


def with_froc_metrics(
    catalogue: Catalogue[DetectionTally], evidence: DetectionEvidence, named: Collection[str]
) -> Catalogue[DetectionTally]:
    """Adds `fppi`, `froc` and each named `recall_at_fppi_X`. They are computed only if named."""

    def at(name: str, rate: float) -> Metric[DetectionTally]:
        return Metric(name, lambda t: recall_at_fppi(t, rate), "no_objects", basis=objects)

    objects, names = Basis(pooled=True), dict.fromkeys([*named, "recall_at_fppi_1"])
    fppi = Metric[DetectionTally](
        "fppi",
        lambda t: ratio(t.fp.sum(axis=-1), t.weights.sum(axis=-1)),
        "no_score_threshold",
        direction="lower",
        bounds=(0.0, np.inf),
        stacks=True,
        jackknife=Jackknife(),
        basis=Basis("samples"),
        ceiling=_most_false_positives(evidence) if "fppi" in named else None,
    )
    added = [
        fppi,
        replace(fppi, per_class=True, compute=lambda t: t.fp / t.weights.sum(-1, keepdims=True)),
        *(
            at(name, float(found[1]))
            for name in names
            if (found := _RECALL_AT_FPPI.fullmatch(name))
        ),
        Metric("froc", froc, "no_objects", basis=objects),
    ]
    optional = {*catalogue.optional, *(metric.name for metric in added)}
    return replace(catalogue, metrics=[*catalogue.metrics, *added], optional=optional)


def _most_false_positives(evidence: DetectionEvidence) -> float:
    """On any one image. It is at least 1, so that a count of zero still has an interval."""
    counted = evidence.counted
    return float(totals(counted["sample"], ~counted["hit"], len(evidence)).max(initial=1))


def _pooled_point(evidence: DetectionEvidence, target: Target) -> OperatingPoint:
    assert target.limit is not None
    level, curve = _best_pooled(evidence.plain, target.limit)[0], evidence.plain.pooled_curve
    tp, fp = (0, 0) if level < 0 else (int(curve.tp[level]), int(curve.fp[level]))
    values = values_at_threshold(tp, fp, int(curve.support)) | {"fppi": fp / len(evidence)}
    threshold = None if level < 0 else float(evidence.pooled_levels.score[level])
    metrics = {name: Value(value) for name, value in values.items() if value is not None}
    return OperatingPoint(target.rate, target.limit, target.name, threshold, True, metrics)


def asks_for_froc(metrics: Collection[str]) -> bool:
    return any(name in ("fppi", "froc") or _RECALL_AT_FPPI.fullmatch(name) for name in metrics)


def froc_figures(
    evidence: DetectionEvidence, baselines: Mapping[str, DetectionEvidence]
) -> list[DataTable]:
    """The FROC curve, and the recalls that `froc` averages."""
    if not evidence.support.any():
        return []
    tallies = [model.plain for model in (evidence, *baselines.values())]
    columns = ["fppi", "tested_model" if baselines else "recall", *baselines]
    details = {"iou": f"{evidence.protocol.thresholds[evidence.protocol.reference]:.12g}"}

    # Recall rises only at these counts of false positives. The count before each draws its step.
    rises = np.concatenate([tally.pooled_curve.fp for tally in tallies])
    rates = np.unique(np.concatenate([rises, rises - 0.01]).clip(0)) / len(evidence)
    rates = rates[rates <= FROC_RATES[-1]]
    end = next(rate for rate in FROC_RATES[3:] if rate >= rates.max(initial=0))
    curve: list[list[Any]] = [
        [rate, *(recall_at_fppi(tally, rate) for tally in tallies)]
        for rate in sorted({0.0, *rates[evenly(len(rates), _MOST_CURVE_POINTS)].tolist(), end})
    ]
    points = ({"fppi": rate, "recall": recall_at_fppi(evidence.plain, rate)} for rate in FROC_RATES)
    shown: dict[str, Any] = {"axis": "recall", "axis_range": (0, 1), "details": details}
    return [
        DataTable("froc", "froc", columns, curve, "lines", tabulated=False, **shown),
        DataTable.of("froc_points", points, topic="froc"),
    ]
