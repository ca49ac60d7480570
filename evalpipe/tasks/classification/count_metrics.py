"""Metrics of the confusion counts, for both classification tasks."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from evalpipe.metrics.arrays import Floats, mean_defined, ratio, totals
from evalpipe.metrics.counts import class_f1, f1_of
from evalpipe.metrics.metric import Basis, Metric, Proportion, count, share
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
    """The mean of TP / (TP + FN) over the classes in the truth."""
    return mean_defined(ratio(tally.tp, tally.support))


def mcc(t: ClassTally) -> float:
    """(n·ΣTP - Σ support·called) / √((n² - Σ called²)(n² - Σ support²))."""
    chance = (t.support * t.called).sum()
    answers = np.append(t.called, t.outside)
    spread = (answers.sum() ** 2 - (answers**2).sum()) * (t.n**2 - (t.support**2).sum())
    return float(np.clip(ratio(t.tp.sum() * t.n - chance, np.sqrt(spread)), -1, 1))


def kappa(t: ClassTally) -> float:
    """(n·ΣTP - Σ support·called) / (n² - Σ support·called)."""
    chance = (t.support * t.called).sum()
    return float(ratio(t.tp.sum() * t.n - chance, t.n**2 - chance))


_ACCURACY = Proportion[ClassTally](
    lambda t: (t.tp.sum(), t.n), both=lambda a, b: _both_right(a, b).sum()
)
_RATES: dict[str, tuple[Proportion[ClassTally], str]] = {
    "precision": (Proportion(lambda t: (t.tp, t.called), "predicted"), "never_predicted"),
    "recall": (Proportion(lambda t: (t.tp, t.support), "truth", both=_both_right), "no_truth"),
    "specificity": (Proportion(lambda t: (t.tn, t.negatives), both=_both_rejected), "no_negatives"),
    "fpr": (Proportion(lambda t: (t.fp, t.negatives), both=_both_false), "no_negatives"),
}
_COUNTS: dict[str, ByClass] = {
    "tp": lambda t: t.tp,
    "fp": lambda t: t.fp,
    "tn": lambda t: t.tn,
    "fn": lambda t: t.fn,
}


def _basis_of_count(name: str, positive: int | None = None) -> Basis:
    return Basis(of_class=positive, part="rest" if name in ("fp", "tn") else "class")


def _direction(name: str) -> dict[str, Any]:
    return {"direction": "lower" if name == "fpr" or name.endswith("error") else "higher"}


def _per_class(names: tuple[str, ...]) -> list[Metric[ClassTally]]:
    metrics = {
        name: share(name, rate, _why_for_class(code), **_direction(name))
        for name, (rate, code) in _RATES.items()
    }
    metrics["f1"] = Metric("f1", class_f1, _why_for_class("class_absent"))
    metrics |= {
        name: count(name, compute, if_decided("no_samples"), basis=_basis_of_count(name))
        for name, compute in _COUNTS.items()
    }
    return [replace(metrics[name], per_class=True) for name in names]


def _agreement() -> list[Metric[ClassTally]]:
    return [
        Metric(
            "balanced_accuracy", balanced_accuracy, if_decided("no_samples"), companion="recall"
        ),
        Metric("mcc", mcc, if_decided("one_class_only"), bounds=(-1, 1)),
    ]


def binary_counts(positive: int) -> list[Metric[ClassTally]]:
    def of_class(name: str, index: int, shown: str, code: str) -> Metric[ClassTally]:
        rate = _RATES[name][0]
        both = rate.both
        picked = Proportion[ClassTally](
            lambda t: (rate.parts(t)[0][index], rate.parts(t)[1][index]),
            rate.side or "truth",
            index if rate.side else 1 - index,
            (lambda a, b: both(a, b)[index]) if both else None,
        )
        return share(shown, picked, if_decided(code), **_direction(name))

    def of_positive(compute: ByClass) -> Callable[[ClassTally], float]:
        return lambda tally: float(compute(tally)[positive])

    metrics = [
        *(
            count(name, of_positive(compute), "no_threshold", basis=_basis_of_count(name, positive))
            for name, compute in _COUNTS.items()
        ),
        share("accuracy", _ACCURACY, "no_threshold"),
        of_class("precision", positive, "precision", "no_predicted_positives"),
        of_class("recall", positive, "recall", "no_positives"),
        Metric(
            "f1", of_positive(class_f1), if_decided("no_positives"), basis=Basis(of_class=positive)
        ),
        of_class("specificity", positive, "specificity", "no_negatives"),
        of_class("fpr", positive, "fpr", "no_negatives"),
        of_class("precision", 1 - positive, "npv", "no_predicted_negatives"),
        *_agreement(),
        *_per_class(("precision", "recall", "f1")),
    ]
    return [replace(metric, from_counts=True) for metric in metrics]


def multiclass_counts(
    ks: list[int], class_weights: Floats | None, is_subset: bool = False
) -> list[Metric[ClassTally]]:
    """In a subset of the classes, a sample may be predicted as none of them."""
    per_class = _per_class(("precision", "recall", "f1", "specificity", "fpr", *_COUNTS))
    metrics = [
        share("accuracy", _ACCURACY, "no_samples", companion="recall"),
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
    """ΣTP / Σ(TP + FP), and 2·ΣTP / Σ(2·TP + FP + FN)."""
    called = Proportion[ClassTally](lambda t: (t.tp.sum(), t.called.sum()), "predicted")
    return [
        share("precision_micro", called, "never_predicted", companion="precision"),
        Metric(
            "f1_micro",
            lambda t: float(f1_of(t.tp.sum(), t.n, t.called.sum())),
            companion="f1",
            basis=Basis("samples"),
        ),
    ]


def _top(k: int, is_error: bool) -> Metric[ClassTally]:
    """The share of samples whose true class is, or is not, among the k highest scores."""

    def parts(tally: ClassTally) -> tuple[float, float]:
        within = tally.within_top(k)
        return np.nan if within is None else tally.total(within != is_error), tally.n

    def both(a: ClassTally, b: ClassTally) -> int:
        return int(np.count_nonzero((a.within_top(k) != is_error) & (b.within_top(k) != is_error)))

    name = f"top{k}_{'error' if is_error else 'accuracy'}"
    return share(name, Proportion(parts, both=both), "no_scores", **_direction(name))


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

    shared = {"companion": metric.name, **_direction(metric.name)}
    name, code = metric.name, "no_samples" if of_hits else "no_negatives"
    return [
        Metric(f"{name}_macro", lambda t: mean_defined(values(t)), code, **shared),
        # With one label a sample, pooled precision, recall and F1 all equal accuracy.
        share(f"{name}_micro", _ACCURACY, code, **shared)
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
