"""The metrics of semantic segmentation, over the pixels of all images or case by case."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from evalpipe.metrics.arrays import Floats, Ints, mean_defined, mean_of_classes, ratio
from evalpipe.metrics.counts import CountTally
from evalpipe.metrics.metric import (
    Basis,
    Catalogue,
    Jackknife,
    Metric,
    Proportion,
    proportion_metric,
)
from evalpipe.metrics.rates import RATES, rate_metric
from evalpipe.tasks.segmentation.cases import IN_MILLIMETRES, CaseEvidence, CaseTally

_CASE_HEADLINE = ["mean_case_dice", "mean_hd95", "mean_assd", "mean_nsd"]


def miou(t: CountTally) -> Any:
    """The mean of TP / (TP + FP + FN) over the classes that occur."""
    return mean_of_classes(RATES["iou"].of(t))


def mean_dice(t: CountTally) -> Any:
    """The mean of 2·TP / (2·TP + FP + FN) over the classes that occur."""
    return mean_of_classes(RATES["dice"].of(t))


def mean_class_accuracy(t: CountTally) -> Any:
    """The mean of TP / (TP + FN) over the classes in the truth."""
    return mean_of_classes(RATES["recall"].of(t))


def fwiou(t: CountTally) -> Any:
    """Frequency-weighted IoU: Σ support · IoU / Σ support (Long et al. 2015)."""
    iou = RATES["iou"].of(t)
    if t.support.ndim == 1:
        return mean_defined(iou, t.support)
    return ratio(np.nansum(iou * t.support, axis=-1), t.support.sum(axis=-1))


def segmentation_catalogue() -> Catalogue[CountTally]:
    accuracy = Proportion[CountTally](
        lambda t: (t.tp.sum(axis=-1), t.support.sum(axis=-1)), "truth", independent=False
    )
    metrics: list[Metric[CountTally]] = [
        Metric("miou", miou, "no_pixels", companion="iou"),
        Metric("mean_dice", mean_dice, "no_pixels", companion="dice"),
        proportion_metric("pixel_accuracy", accuracy, "no_pixels"),
        Metric("mean_class_accuracy", mean_class_accuracy, "no_pixels", companion="recall"),
        Metric("fwiou", fwiou, "no_pixels", companion="iou", basis=Basis(pooled=True)),
        *(
            rate_metric(name, per_class=True, independent=False)
            for name in ("iou", "dice", "precision", "recall")
        ),
    ]
    metrics = [replace(metric, stacks=True, jackknife=Jackknife()) for metric in metrics]
    return Catalogue(metrics, ["miou", "mean_dice", "pixel_accuracy"], "iou")


def mean_over_cases(name: str, t: CaseTally) -> Floats:
    """Σ value / cases, over the cases that hold the class on either side.

    A case's Dice is 2·|A ∩ B| / (|A| + |B|); `surface_distances` defines the others. With one
    mask empty, Dice and NSD are 0 and a distance is the case's penalty.
    """
    return t.mean_over_cases(name)


def mean_over_classes(name: str, t: CaseTally) -> Any:
    """The mean of `mean_over_cases` over the classes that occur, without the background."""
    return mean_of_classes(t.mean_over_cases(name)[..., t.evidence.foreground])


def _cases(t: CaseTally) -> tuple[Ints, Ints]:
    return t.evidence.rows["sample"], t.evidence.rows["class"]


def _foreground_cases(t: CaseTally) -> tuple[Ints, Ints]:
    sample, label = _cases(t)
    kept = t.evidence.foreground[label]
    return sample[kept], label[kept]


def _why_undefined(t: CaseTally, index: int) -> str:
    return "no_tolerance" if t.cases[index] else "class_absent"


def case_catalogue(evidence: CaseEvidence) -> Catalogue[Any]:
    metrics: list[Metric[Any]] = []
    for name in evidence.values:
        own = Metric(
            name,
            partial(mean_over_cases, name),
            _why_undefined,
            True,
            stacks=True,
            basis=Basis(_cases),
            jackknife=Jackknife(),
        )
        if name in IN_MILLIMETRES:
            farthest = max(float(values.max(initial=0)) for values in evidence.by_case.values())
            own = replace(own, direction="lower", bounds=(0, np.inf), ceiling=farthest)
        mean = replace(
            own,
            name=f"mean_{name}",
            compute=partial(mean_over_classes, name),
            undefined="no_foreground",
            per_class=False,
            companion=name,
            basis=Basis(_foreground_cases),
        )
        metrics += [own] if name == "hd" else [mean, own]
    pooled = segmentation_catalogue()
    is_plain = len(evidence.values) == 1 and not evidence.has_regions
    headline = [*_CASE_HEADLINE, *(pooled.headline if is_plain else ())]
    metrics += pooled.metrics
    if evidence.has_regions:  # a pixel may lie in several regions, or in none
        metrics = [metric for metric in metrics if metric.name != "pixel_accuracy"]
    return Catalogue(metrics, headline, "case_dice")
