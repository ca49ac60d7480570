"""The metrics that each classification task offers."""

import re
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from evalpipe.metrics.arrays import Floats
from evalpipe.metrics.metric import Catalogue
from evalpipe.metrics.operating_points import targets_of
from evalpipe.tasks.classification.clinical_metrics import clinical_metrics
from evalpipe.tasks.classification.count_metrics import binary_counts, multiclass_counts
from evalpipe.tasks.classification.evidence import ClassEvidence, ClassTally
from evalpipe.tasks.classification.grade_metrics import grade_metrics
from evalpipe.tasks.classification.operating_points import achieved_at
from evalpipe.tasks.classification.score_metrics import (
    binary_ranked,
    calibration_metrics,
    multiclass_ranked,
)


def ks_named(names: Iterable[str]) -> list[int]:
    matches = (re.fullmatch(r"top([1-9]\d{0,5})_(accuracy|error)", name) for name in names)
    return [int(match.group(1)) for match in matches if match]


def binary_catalogue(
    evidence: ClassEvidence,
    targets: Sequence[tuple[str, float | None]],
    prevalences: Sequence[float] = (),
    named: Sequence[str] = (),
    is_custom: Callable[[str], bool] = lambda name: False,
) -> Catalogue[ClassTally]:
    assert evidence.positive is not None
    points = [achieved_at(target, evidence.positive) for target in targets_of(targets)]
    predictive = [
        f"{name}_at_prevalence_{np.format_float_positional(prevalence, 12, trim='-')}"
        for prevalence in prevalences
        for name in ("precision", "npv")
    ]
    # A package's own metric of such a name was there first, and wins.
    clinical = [
        metric
        for metric in clinical_metrics(evidence.positive, [*predictive, *named])
        if not (metric.name in named and is_custom(metric.name))
    ]
    ranked = ["roc_auc", "average_precision"] if evidence.score is not None else []
    counted = ["accuracy", "precision", "recall", "specificity", "f1"]
    return Catalogue(
        [
            *binary_counts(evidence.positive),
            *binary_ranked(evidence.positive),
            *points,
            *calibration_metrics(True),
            *clinical,
        ],
        ranked + counted * (evidence.predicted is not None),
        "recall",
        optional={metric.name for metric in clinical},
        requested=[*(metric.name for metric in points), *predictive],
        with_interval=["npv"],
    )


def multiclass_catalogue(
    evidence: ClassEvidence,
    ks: Sequence[int],
    class_weights: Floats | None,
    has_grades: bool = False,
    is_subset: bool = False,
) -> Catalogue[ClassTally]:
    ks = sorted(set(ks))
    headline = ["accuracy", "precision_macro", "recall_macro", "f1_macro"]
    if evidence.ahead is not None:
        headline[1:1] = [f"top{k}_accuracy" for k in ks[-1:] if 1 < k < len(evidence.classes)]
        headline.append("roc_auc_macro")
    metrics = [
        *multiclass_counts(ks, class_weights, is_subset),
        *multiclass_ranked(class_weights),
        *calibration_metrics(False),
    ]
    if has_grades:
        metrics += grade_metrics(evidence.classes)
        headline = ["kappa_quadratic", "kappa_linear", "mae", "accuracy", "f1_macro"]
    optional = {metric.name for metric in metrics if metric.name.startswith("average_precision")}
    return Catalogue(metrics, headline, "f1", optional)
