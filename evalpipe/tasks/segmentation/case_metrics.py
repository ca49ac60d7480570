"""The metrics in which each case counts once, however large its masks are."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from evalpipe.metrics.arrays import Floats, Ints, mean_of_classes
from evalpipe.metrics.metric import Basis, Catalogue, Jackknife, Metric
from evalpipe.tasks.segmentation.cases import IN_MILLIMETRES, CaseEvidence, CaseTally
from evalpipe.tasks.segmentation.metrics import segmentation_catalogue

_HEADLINE = ["mean_case_dice", "mean_hd95", "mean_assd", "mean_nsd"]


def of_class(name: str, t: CaseTally) -> Floats:
    """Σ value / cases, over the cases that hold the class on either side.

    A case's Dice is 2·|A ∩ B| / (|A| + |B|); `surface_distances` defines the others. With one
    mask empty, Dice and NSD are 0 and a distance is the case's penalty.
    """
    return t.mean_over_cases(name)


def overall(name: str, t: CaseTally) -> Any:
    """The mean of `of_class` over the classes that occur, without the background."""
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
            partial(of_class, name),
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
            compute=partial(overall, name),
            undefined="no_foreground",
            per_class=False,
            companion=name,
            basis=Basis(_foreground_cases),
        )
        metrics += [own] if name == "hd" else [mean, own]
    pooled = segmentation_catalogue()
    is_plain = len(evidence.values) == 1 and not evidence.has_regions
    headline = [*_HEADLINE, *(pooled.headline if is_plain else ())]
    metrics += pooled.metrics
    if evidence.has_regions:  # a pixel may lie in several regions, or in none
        metrics = [metric for metric in metrics if metric.name != "pixel_accuracy"]
    return Catalogue(metrics, headline, "case_dice")
