"""The kinds of metric that these tasks share: means over samples, and what rankings give."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np

from evalpipe.metrics.arrays import Array, Floats, mean_defined, ratio
from evalpipe.metrics.metric import Basis, Holder, Influence, Metric
from evalpipe.metrics.ranking import Ranking, Sensitivity
from evalpipe.tasks.rows.evidence import RowTally

T = TypeVar("T", bound=RowTally)
Why = Callable[[T, int], str]


def if_decided(code: str) -> Why[RowTally]:
    """The reason for an undefined value, unless the scores lack a threshold."""
    return lambda tally, _: "no_threshold" if tally.evidence.predicted is None else code


def mean_of_samples(
    name: str,
    terms: Callable[[T], Array | None],
    undefined: str | Why[T],
    rough: bool = False,
    **rest: Any,
) -> Metric[T]:
    """Σ weight · term / Σ weight. Without terms it is undefined."""

    def compute(tally: T) -> float:
        values = terms(tally)
        return np.nan if values is None else float(ratio(tally.total(values), tally.n))

    def influence(tally: T, _: int) -> Floats:
        values = terms(tally)
        assert values is not None
        return (values - compute(tally)) / tally.n

    closed_form = Influence(influence, rough=rough)
    return Metric(name, compute, undefined, influence=closed_form, basis=Basis("samples"), **rest)


class Ranked(NamedTuple):
    name: str
    read: Callable[[Ranking], float]
    sensitivity: Sensitivity
    method: Literal["delong", "influence"]


ROC_AUC = Ranked("roc_auc", lambda r: r.auc, Ranking.auc_influence, "delong")
AVERAGE_PRECISION = Ranked(
    "average_precision", lambda r: r.average_precision, Ranking.ap_influence, "influence"
)


def ranked_family(
    ranked: Ranked,
    why_no_class: Why[T],
    why_no_average: Why[T],
    of_class: Basis,
    holder: Holder = "truth",
    class_weights: Floats | None = None,
) -> list[Metric[T]]:
    """The classes' mean, that of all cells pooled, their weighted mean, and each class's own.

    The averages rest on `holder`. Without `class_weights`, a class weighs by its support.
    """
    name, read, sensitivity, method = ranked
    by_support = class_weights is None

    def weigh(tally: T) -> Floats:
        return tally.support if class_weights is None else class_weights

    def values(tally: T) -> Floats:
        rankings = tally.class_rankings
        return np.array([read(r) for r in rankings]) if rankings else np.full(tally.size, np.nan)

    def of_mean(tally: T, weights: Floats, weights_vary: bool) -> Floats:
        own = values(tally)
        weights = weights * ~np.isnan(own)
        by_truth = np.nan_to_num(own - mean_defined(own, weights)) if weights_vary else None
        scaled: Floats = tally.summed_influence(sensitivity, weights, by_truth) / weights.sum()
        return scaled

    def average(
        kind: str, compute: Callable[[T], float], influence: Callable[[T, int], Floats]
    ) -> Metric[T]:
        return Metric(
            f"{name}_{kind}",
            compute,
            why_no_average,
            influence=Influence(influence, method),
            companion=name,
            basis=Basis(holder, pooled=kind == "micro" or (kind == "weighted" and by_support)),
        )

    own = Influence[T](lambda t, index: t.class_influence(sensitivity, index), method)
    return [
        average(
            "macro",
            lambda t: mean_defined(values(t)),
            lambda t, _: of_mean(t, np.ones(t.size), False),
        ),
        average(
            "micro",
            lambda t: read(t.pooled_ranking) if t.pooled_ranking else np.nan,
            lambda t, _: t.pooled_influence(sensitivity),
        ),
        average(
            "weighted",
            lambda t: mean_defined(values(t), weigh(t)),
            lambda t, _: of_mean(t, weigh(t), by_support),
        ),
        Metric(name, values, why_no_class, per_class=True, influence=own, basis=of_class),
    ]
