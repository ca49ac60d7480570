"""Metrics of the confusion counts, for both classification tasks."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from evalpipe.metrics.arrays import Floats, mean_defined, ratio, totals
from evalpipe.metrics.metric import Basis, Metric, Proportion, count, proportion_metric
from evalpipe.metrics.rates import RATES, rate_metric
from evalpipe.tasks.classification.evidence import ClassTally
from evalpipe.tasks.rows.metrics import if_decided

ByClass = Callable[[ClassTally], Floats]


def _why_for_class(code: str) -> Callable[[ClassTally, int], str]:
    return lambda t, index: if_decided(code if t.occurs[index] else "class_absent")(t, index)


def _both_right(a: ClassTally, b: ClassTally) -> Floats:
    return totals(a.evidence.truth, a.evidence.correct & b.evidence.correct, a.size)


def _both_false(a: ClassTally, b: ClassTally) -> Floats:
    assert a.evidence.predicted is not None
    same_mistake = (a.evidence.predicted == b.evidence.predicted) & ~a.evidence.correct
    return totals(a.evidence.predicted, same_mistake, a.size)[: a.size]


def _both_rejected(a: ClassTally, b: ClassTally) -> Floats:
    return a.negatives - a.fp - b.fp + _both_false(a, b)


def balanced_accuracy(tally: ClassTally) -> float:
    """The mean recall of the classes in the truth (Brodersen et al. 2010)."""
    return mean_defined(RATES["recall"].of(tally))


def mcc(t: ClassTally) -> float:
    """Matthews correlation for any number of classes (Gorodkin 2004).

    (n·ΣTP - Σ support·predicted) / √((n² - Σ predicted²)(n² - Σ support²)).
    """
    chance = (t.support * t.predicted).sum()
    answers = np.append(t.predicted, t.outside)
    spread = (answers.sum() ** 2 - (answers**2).sum()) * (t.n**2 - (t.support**2).sum())
    return float(np.clip(ratio(t.tp.sum() * t.n - chance, np.sqrt(spread)), -1, 1))


def kappa(t: ClassTally) -> float:
    """Cohen's kappa (1960): (n·ΣTP - Σ support·predicted) / (n² - Σ support·predicted)."""
    chance = (t.support * t.predicted).sum()
    return float(ratio(t.tp.sum() * t.n - chance, t.n**2 - chance))


_ACCURACY = Proportion[ClassTally](
    lambda t: (t.tp.sum(), t.n), both=lambda a, b: _both_right(a, b).sum()
)
# For paired tests: how many samples are in the numerator of both models.
_IN_BOTH = {"recall": _both_right, "specificity": _both_rejected, "fpr": _both_false}
_COUNTS: dict[str, ByClass] = {
    "tp": lambda t: t.tp,
    "fp": lambda t: t.fp,
    "tn": lambda t: t.tn,
    "fn": lambda t: t.fn,
}


def _basis_of_count(name: str, positive: int | None = None) -> Basis:
    return Basis(of_class=positive, part="rest" if name in ("fp", "tn") else "class")


def _per_class(*names: str) -> list[Metric[ClassTally]]:
    def metric(name: str) -> Metric[ClassTally]:
        if name in _COUNTS:
            return count(name, _COUNTS[name], if_decided("no_samples"), basis=_basis_of_count(name))
        why = _why_for_class(RATES[name].undefined)
        return rate_metric(name, undefined=why, both=_IN_BOTH.get(name))

    return [replace(metric(name), per_class=True) for name in names]


def _agreement() -> list[Metric[ClassTally]]:
    return [
        Metric(
            "balanced_accuracy", balanced_accuracy, if_decided("no_samples"), companion="recall"
        ),
        Metric("mcc", mcc, if_decided("one_class_only"), bounds=(-1, 1)),
    ]


def class_rate(name: str, index: int, code: str) -> Metric[ClassTally]:
    """In a binary task, a proportion of `RATES` with the class `index` as the positive one."""
    rate, both = RATES[name], _IN_BOTH.get(name)
    picked = Proportion[ClassTally](
        lambda t: (rate.parts(t)[0][index], rate.parts(t)[1][index]),
        rate.side or "truth",
        index if rate.side else 1 - index,
        (lambda a, b: both(a, b)[index]) if both else None,
    )
    return proportion_metric(
        name, picked, if_decided(code), direction=rate.direction, from_counts=True
    )


def binary_counts(positive: int) -> list[Metric[ClassTally]]:
    def of_positive(compute: ByClass) -> Callable[[ClassTally], float]:
        return lambda tally: float(compute(tally)[positive])

    metrics = [
        *(
            count(name, of_positive(compute), "no_threshold", basis=_basis_of_count(name, positive))
            for name, compute in _COUNTS.items()
        ),
        proportion_metric("accuracy", _ACCURACY, "no_threshold"),
        class_rate("precision", positive, "no_predicted_positives"),
        class_rate("recall", positive, "no_positives"),
        Metric(
            "f1",
            of_positive(RATES["f1"].of),
            if_decided("no_positives"),
            basis=Basis(of_class=positive),
        ),
        class_rate("specificity", positive, "no_negatives"),
        class_rate("fpr", positive, "no_negatives"),
        replace(class_rate("precision", 1 - positive, "no_predicted_negatives"), name="npv"),
        *_agreement(),
        *_per_class("precision", "recall", "f1"),
    ]
    return [replace(metric, from_counts=True) for metric in metrics]


def multiclass_counts(
    ks: list[int], class_weights: Floats | None, is_subset: bool = False
) -> list[Metric[ClassTally]]:
    """In a subset of the classes, a sample may be predicted as none of them."""
    per_class = _per_class("precision", "recall", "f1", "specificity", "fpr", *_COUNTS)
    metrics = [
        proportion_metric("accuracy", _ACCURACY, "no_samples", companion="recall"),
        *(_top(k, is_error) for k in ks for is_error in (False, True)),
        *_agreement(),
        Metric("kappa", kappa, "one_class_only", bounds=(-1, 1)),
        *(average for metric in per_class[:5] for average in _averages(metric, class_weights)),
        *per_class,
    ]
    if is_subset:
        pooled = {metric.name: metric for metric in _pooled_in_subset()}
        metrics = [pooled.get(metric.name, metric) for metric in metrics]
    return [replace(metric, from_counts=True) for metric in metrics]


def _pooled_in_subset() -> list[Metric[ClassTally]]:
    """Precision and F1 of the counts summed over the classes."""
    pooled = Proportion[ClassTally](lambda t: RATES["precision"].parts(t.pooled()), "predicted")
    return [
        proportion_metric("precision_micro", pooled, "never_predicted", companion="precision"),
        Metric(
            "f1_micro",
            lambda t: float(RATES["f1"].of(t.pooled())),
            companion="f1",
            basis=Basis("samples"),
        ),
    ]


def _top(k: int, is_error: bool) -> Metric[ClassTally]:
    """The proportion of samples whose true class is, or is not, among the k highest scores."""

    def parts(tally: ClassTally) -> tuple[float, float]:
        within = tally.within_top(k)
        return np.nan if within is None else tally.total(within != is_error), tally.n

    def both(a: ClassTally, b: ClassTally) -> int:
        return int(np.count_nonzero((a.within_top(k) != is_error) & (b.within_top(k) != is_error)))

    name = f"top{k}_{'error' if is_error else 'accuracy'}"
    return proportion_metric(
        name, Proportion(parts, both=both), "no_scores", direction="lower" if is_error else "higher"
    )


def _averages(metric: Metric[ClassTally], class_weights: Floats | None) -> list[Metric[ClassTally]]:
    """Macro: the plain mean. Micro: of the pooled counts. Weighted: Σ w·value / Σ w."""
    of_hits = metric.name in ("precision", "recall", "f1")

    def values(tally: ClassTally) -> Floats:
        # Skipping a class that was never predicted would flatter the model.
        own: Floats = metric.compute(tally)
        return np.where(tally.occurs, np.nan_to_num(own), np.nan) if of_hits else own

    def pooled(tally: ClassTally) -> float:
        assert metric.proportion is not None
        return float(ratio(*(part.sum() for part in metric.proportion.parts(tally))))

    shared: dict[str, Any] = {"companion": metric.name, "direction": metric.direction}
    name, code = metric.name, "no_samples" if of_hits else "no_negatives"
    return [
        Metric(f"{name}_macro", lambda t: mean_defined(values(t)), code, **shared),
        # With one label per sample, pooled precision, recall and F1 all equal accuracy.
        proportion_metric(f"{name}_micro", _ACCURACY, code, **shared)
        if of_hits
        else Metric(f"{name}_micro", pooled, code, basis=Basis("samples"), **shared),
        Metric(
            f"{name}_weighted",
            lambda t: mean_defined(
                values(t), t.support if class_weights is None else class_weights
            ),
            "no_weight",
            basis=Basis(pooled=class_weights is None),
            **shared,
        ),
    ]
