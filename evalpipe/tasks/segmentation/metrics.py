"""The metrics of semantic segmentation, over the pixels of all images."""

from dataclasses import replace
from typing import Any

import numpy as np

from evalpipe.metrics.arrays import mean_defined, mean_of_classes, ratio
from evalpipe.metrics.counts import CountTally
from evalpipe.metrics.metric import Basis, Catalogue, Jackknife, Metric, Proportion, share
from evalpipe.metrics.rates import RATES, rate_metric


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
        share("pixel_accuracy", accuracy, "no_pixels"),
        Metric("mean_class_accuracy", mean_class_accuracy, "no_pixels", companion="recall"),
        Metric("fwiou", fwiou, "no_pixels", companion="iou", basis=Basis(pooled=True)),
        *(
            rate_metric(name, per_class=True, independent=False)
            for name in ("iou", "dice", "precision", "recall")
        ),
    ]
    metrics = [replace(metric, stacks=True, jackknife=Jackknife()) for metric in metrics]
    return Catalogue(metrics, ["miou", "mean_dice", "pixel_accuracy"], "iou")
