"""The metrics of semantic segmentation, over the pixels of all images."""

from dataclasses import replace
from typing import Any

import numpy as np

from evalpipe.metrics.arrays import Floats, mean_defined, mean_of_classes, ratio
from evalpipe.metrics.counts import CountTally, class_f1
from evalpipe.metrics.metric import Basis, Catalogue, Jackknife, Metric, Proportion, share


def iou(t: CountTally) -> Floats:
    """TP / (TP + FP + FN), for each class."""
    value: Floats = ratio(t.tp, t.support + t.called - t.tp)
    return value


def miou(t: CountTally) -> Any:
    """The mean of IoU over the classes that occur."""
    return mean_of_classes(iou(t))


def mean_dice(t: CountTally) -> Any:
    """The mean of 2·TP / (2·TP + FP + FN) over the classes that occur."""
    return mean_of_classes(class_f1(t))


def mean_class_accuracy(t: CountTally) -> Any:
    """The mean of TP / (TP + FN) over the classes in the truth."""
    return mean_of_classes(ratio(t.tp, t.support))


def fwiou(t: CountTally) -> Any:
    """Σ support · IoU / Σ support."""
    if t.support.ndim == 1:
        return mean_defined(iou(t), t.support)
    return ratio(np.nansum(iou(t) * t.support, axis=-1), t.support.sum(axis=-1))


def segmentation_catalogue() -> Catalogue[CountTally]:
    of_pixels = Proportion[CountTally]
    accuracy = of_pixels(
        lambda t: (t.tp.sum(axis=-1), t.support.sum(axis=-1)), "truth", independent=False
    )
    precision = of_pixels(lambda t: (t.tp, t.called), "predicted", independent=False)
    recall = of_pixels(lambda t: (t.tp, t.support), "truth", independent=False)
    metrics = [
        Metric("miou", miou, "no_pixels", companion="iou"),
        Metric("mean_dice", mean_dice, "no_pixels", companion="dice"),
        share("pixel_accuracy", accuracy, "no_pixels"),
        Metric("mean_class_accuracy", mean_class_accuracy, "no_pixels", companion="recall"),
        Metric("fwiou", fwiou, "no_pixels", companion="iou", basis=Basis(pooled=True)),
        Metric("iou", iou, "class_absent", per_class=True),
        Metric("dice", class_f1, "class_absent", per_class=True),
        share("precision", precision, "never_predicted", per_class=True),
        share("recall", recall, "no_truth", per_class=True),
    ]
    metrics = [replace(metric, stacks=True, jackknife=Jackknife()) for metric in metrics]
    return Catalogue(metrics, ["miou", "mean_dice", "pixel_accuracy"], "iou")
