"""The metrics of detection and instance segmentation."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from evalpipe.metrics.arrays import Floats, Ints, mean_of_classes, ratio
from evalpipe.metrics.metric import Basis, Catalogue, Jackknife, Metric, count
from evalpipe.metrics.rates import rate_metric
from evalpipe.tasks.detection.evidence import DetectionTally
from evalpipe.tasks.detection.protocols import FREQUENCIES, Protocol

PerClass = Callable[[DetectionTally], Floats]

_NAMED_IOUS = {"50": 0.5, "75": 0.75}
# AP at 101 recall levels moves in small steps, which the jackknife would either miss or magnify.
# So its standard error is that of the area under the same curve.
_JACKKNIFE = Jackknife[DetectionTally](
    is_costly=True, smoothed=lambda tally: DetectionTally(tally.evidence, tally.weights, "all")
)


def class_ap(tally: DetectionTally) -> Floats:
    """The area under interpolated precision over recall, averaged over the IoU thresholds."""
    ap: Floats = tally.ap().mean(axis=-2)
    return ap


def mean_ap(tally: DetectionTally) -> Any:
    """The mean of AP over the classes that have objects."""
    return mean_of_classes(class_ap(tally))


def median_ap(tally: DetectionTally) -> float:
    """The median of AP over the classes that have objects."""
    defined = class_ap(tally)[tally.support > 0]
    return float(np.median(defined)) if len(defined) else np.nan


def detection_catalogue(protocol: Protocol) -> Catalogue[DetectionTally]:
    """`map`, the metrics that the protocol names, and the counts at the score threshold."""
    offered = _offered(protocol)
    names = dict.fromkeys(name.format(cap=protocol.cap) for name in ("map", *protocol.metrics))
    overall = [offered[name] for name in names if name in offered]
    per_class = [Metric("ap", class_ap, "no_truth", per_class=True)]
    unused = set()
    for suffix, iou in _NAMED_IOUS.items():
        position = protocol.position(iou)
        if position is None:
            unused.add(f"map{suffix}")
        if f"map{suffix}" in names:
            why = "iou_not_used" if position is None else "no_truth"
            per_class.append(Metric(f"ap{suffix}", _at_threshold(position), why, per_class=True))
    if any(name.startswith("mar") for name in names):
        per_class.append(Metric("ar", _recall(0, None), "no_truth", per_class=True))
    counted = [*_at_score_threshold(False), *_at_score_threshold(True)]
    # AP at 11 recall levels moves in steps too coarse for the jackknife, as a median does.
    jackknife = None if protocol.interpolation.startswith("11") else _JACKKNIFE
    metrics = [
        m if m.compute is median_ap else replace(m, stacks=True, jackknife=jackknife)
        for m in (*overall, *per_class, *counted)
    ]
    headline = [name.format(cap=protocol.cap) for name in protocol.headline if name not in unused]
    return Catalogue(metrics, ["map", *headline, "precision", "recall"], "ap")


def _offered(protocol: Protocol) -> dict[str, Metric[DetectionTally]]:
    """Every overall metric that a protocol with these rules may name."""
    metrics = [
        Metric("map", mean_ap, "no_objects", companion="ap"),
        Metric("median_ap", median_ap, "no_objects", companion="ap"),
        _mean("mar", _recall(0, None), "no_objects"),
    ]
    for suffix, iou in _NAMED_IOUS.items():
        position = protocol.position(iou)
        why = "iou_not_used" if position is None else "no_objects"
        metrics.append(_mean(f"map{suffix}", _at_threshold(position), why))
        metrics.append(_mean(f"mar{suffix}", _recall_at_threshold(position), why))
    for band, name in list(enumerate(protocol.bands))[1:]:
        metrics += [
            _mean(f"map_{name}", _band_ap(band), _why_no_band(name), _in_band(band)),
            _mean(f"mar_{name}", _recall(band, None), _why_no_band(name), _in_band(band)),
        ]
    if protocol.cap is not None:
        caps = [cap for cap in (1, 10) if cap < protocol.cap] + [protocol.cap]
        metrics += [_mean(f"mar{cap}", _recall(0, cap), "no_objects") for cap in caps]
    metrics += [_by_frequency(name, mark) for name, mark in FREQUENCIES.items()]
    return {metric.name: metric for metric in metrics}


def _by_frequency(name: str, mark: str) -> Metric[DetectionTally]:
    """The mean of AP over the classes that have objects, and that have this LVIS frequency."""

    def values(tally: DetectionTally) -> Floats:
        return np.where(tally.evidence.frequency == mark, class_ap(tally), np.nan)

    def objects(tally: DetectionTally) -> tuple[Ints, Ints]:
        plan = tally.evidence.plan(0)
        marked = (tally.evidence.frequency == mark)[plan.object_label]
        return plan.object_sample[marked], plan.object_label[marked]

    return _mean(f"map_{name}", values, f"no_{name}_classes", Basis(objects))


def _mean(
    name: str, values: PerClass, undefined: Any, basis: Basis | None = None
) -> Metric[DetectionTally]:
    return Metric(name, lambda tally: mean_of_classes(values(tally)), undefined, basis=basis)


def _in_band(band: int) -> Basis:
    def objects(tally: DetectionTally) -> tuple[Ints, Ints]:
        plan = tally.evidence.plan(band)
        return plan.object_sample, plan.object_label

    return Basis(objects)


def _hits(tally: DetectionTally) -> tuple[Ints, Ints]:
    counted = tally.evidence.counted
    return counted["sample"][counted["hit"]], counted["label"][counted["hit"]]


def _at_threshold(position: int | None) -> PerClass:
    return lambda t: t.support * np.nan if position is None else t.ap()[..., position, :]


def _recall_at_threshold(position: int | None) -> PerClass:
    return lambda t: t.support * np.nan if position is None else t.recall()[..., position, :]


def _band_ap(band: int) -> PerClass:
    return lambda tally: tally.ap(band).mean(axis=-2)


def _recall(band: int, cap: int | None) -> PerClass:
    """Objects found / objects, over all scores, averaged over the IoU thresholds."""
    return lambda tally: tally.recall(band, cap).mean(axis=-2)


def _why_no_band(band: str) -> Callable[[DetectionTally, int], str]:
    def why(tally: DetectionTally, _: int) -> str:
        return (
            "no_image_sizes" if tally.evidence.objects["area"].has_nulls() else f"no_{band}_objects"
        )

    return why


def _at_score_threshold(per_class: bool) -> list[Metric[DetectionTally]]:
    """The counts, their rates, and Σ IoU / TP. Overall values pool the classes."""

    def pool(values: Floats) -> Any:
        return values if per_class else values.sum(axis=-1)

    def why(code: str) -> Callable[[DetectionTally, int], str]:
        return lambda t, _: "no_score_threshold" if t.evidence.score_threshold is None else code

    no_truth, scope = why("no_truth" if per_class else "no_objects"), {"per_class": per_class}

    def rate(name: str, undefined: Any, basis: Basis | None = None) -> Metric[DetectionTally]:
        counts = (lambda t: t) if per_class else DetectionTally.pooled
        return rate_metric(
            name, counts, undefined, independent=False, basis=basis, per_class=per_class
        )

    objects = Basis(pooled=not per_class)
    return [
        count("tp", lambda t: pool(t.tp), no_truth, basis=objects, **scope),
        count("fp", lambda t: pool(t.fp), no_truth, basis=objects, **scope),
        count("fn", lambda t: pool(t.fn), no_truth, basis=objects, **scope),
        rate("precision", why("no_detections")),
        rate("recall", no_truth),
        rate("f1", no_truth, objects),
        Metric(
            "matched_iou",
            lambda t: ratio(pool(t.iou_sum), pool(t.tp)),
            why("no_matches"),
            per_class,
            basis=Basis(_hits, pooled=True),
        ),
    ]
