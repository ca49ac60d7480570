"""What a diagnostic test is judged by. Each of these is computed only when it is asked for."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np

from evalpipe.metrics.arrays import Bools, Floats, ratio
from evalpipe.metrics.metric import Influence, Metric, Proportion, RateRatio, proportion_metric
from evalpipe.metrics.ranking import Ranking
from evalpipe.metrics.score_precision import meets
from evalpipe.tasks.classification import logistic
from evalpipe.tasks.classification.count_metrics import class_rate, kappa
from evalpipe.tasks.classification.evidence import ClassTally
from evalpipe.tasks.classification.score_metrics import why_no_probabilities, why_unranked
from evalpipe.tasks.rows.metrics import if_decided, mean_of_samples
from evalpipe.tasks.rows.scores import to_score

ClassMetric = Metric[ClassTally]
_UNBOUNDED = (-np.inf, np.inf)


def clinical_metrics(positive: int, names: Iterable[str]) -> list[ClassMetric]:
    """Those without a number in their name, and those among `names` that have one."""
    selected = Proportion[ClassTally](lambda t: (t.predicted[positive], t.n))
    return [
        _likelihood_ratio("lr_positive", positive, positive),
        replace(_likelihood_ratio("lr_negative", positive, 1 - positive), direction="lower"),
        Metric("kappa", kappa, if_decided("one_class_only"), bounds=(-1, 1), from_counts=True),
        class_rate("fnr", positive, "no_positives"),
        proportion_metric("selection_rate", selected, "no_threshold", from_counts=True),
        _calibration("calibration_slope", logistic.slope, 1.0),
        _calibration("calibration_intercept", logistic.intercept, 0.0),
        *(_FAMILIES[family](name, number, positive) for name, family, number in numbered(names)),
    ]


def numbered(names: Iterable[str]) -> Iterator[tuple[str, str, float]]:
    """(name, family, number) for names such as net_benefit_0.2. The number lies within (0, 1)."""
    for name in dict.fromkeys(names):
        family, _, number = name.rpartition("_")
        if family in _FAMILIES and re.fullmatch(r"0\.\d{1,12}", number) and float(number):
            yield name, family, float(number)


def _rate_of_answer(answer: int, truth: int) -> ClassMetric:
    """The proportion of one true class that gets this answer."""

    def parts(tally: ClassTally) -> tuple[float, float]:
        return (tally.tp if answer == truth else tally.fn)[truth], tally.support[truth]

    rate = Proportion(parts, "truth", truth)
    return proportion_metric(f"{answer} given {truth}", rate, "no_samples", from_counts=True)


def _why_no_ratio(positive: int, code: str) -> Callable[[ClassTally, int], str]:
    def why(tally: ClassTally, index: int) -> str:
        if tally.support.all():
            return if_decided(code)(tally, index)
        return "no_negatives" if tally.support[positive] else "no_positives"

    return why


def _likelihood_ratio(name: str, positive: int, answer: int) -> ClassMetric:
    """P(answer | positive) / P(answer | negative), with nothing added to an empty cell."""
    top, bottom = _rate_of_answer(answer, positive), _rate_of_answer(answer, 1 - positive)
    code = "no_false_positives" if answer == positive else "no_true_negatives"
    return Metric(
        name,
        lambda t: float(ratio(top.compute(t), bottom.compute(t))),
        _why_no_ratio(positive, code),
        bounds=(0, np.inf),
        from_counts=True,
        rate_ratio=RateRatio(top, bottom),
    )


def _predictive_value(name: str, share_of_class: float, positive: int, answer: int) -> ClassMetric:
    """By Bayes' rule: p·P(answer | class) / (p·P(answer | class) + (1 - p)·P(answer | other))."""
    top, bottom = _rate_of_answer(answer, answer), _rate_of_answer(answer, 1 - answer)

    def compute(tally: ClassTally) -> float:
        right = share_of_class * top.compute(tally)
        return float(ratio(right, right + (1 - share_of_class) * bottom.compute(tally)))

    def of_ratio(likelihood_ratio: float) -> float:
        return 1 - 1 / (1 + likelihood_ratio * share_of_class / (1 - share_of_class))

    code = "no_predicted_positives" if answer == positive else "no_predicted_negatives"
    return Metric(
        name,
        compute,
        _why_no_ratio(positive, code),
        from_counts=True,
        rate_ratio=RateRatio(top, bottom, of_ratio),
    )


def partial_area(ranking: Ranking, most_fpr: float) -> float:
    """The trapezoid area under the ROC curve, from an FPR of 0 to `most_fpr`.

    Each positive adds the stretch of FPR in which it is found. Along tied negatives, it is found
    gradually.
    """
    if not ranking.total or not ranking.negatives:
        return np.nan
    found_at, tied = ranking.fp / ranking.negatives, ranking.tied / ranking.negatives
    within_tie = np.clip(most_fpr - (found_at - tied), 0, tied)
    stretch = np.maximum(most_fpr - found_at, 0) + within_tie**2 / np.where(tied, 2 * tied, 1)
    return float((ranking.positives * stretch).sum() / ranking.total)


def _partial_auc(name: str, most_fpr: float, is_raw: bool) -> ClassMetric:
    """McClish's (1 + (A - min) / (max - min)) / 2, with min = fpr² / 2 and max = fpr; or A."""
    chance = most_fpr**2 / 2

    def scaled(area: float) -> float:
        return area if is_raw else (1 + (area - chance) / (most_fpr - chance)) / 2

    return Metric(
        name,
        lambda t: np.nan if t.ranking is None else scaled(partial_area(t.ranking, most_fpr)),
        why_unranked,
        bounds=(scaled(0), scaled(most_fpr)),
    )


def treated(tally: ClassTally, threshold: float) -> Bools | None:
    """Those whose risk is at least the threshold. A test that gives labels treats its positives."""
    evidence = tally.evidence
    if evidence.score_type == "raw":
        return None
    if evidence.score is None or evidence.score_type is None:
        is_positive: Bools = np.asarray(evidence.predicted) == evidence.positive
        return is_positive
    return meets(evidence.score, to_score(threshold, evidence.score_type))


def _net_benefit(name: str, threshold: float, positive: int) -> ClassMetric:
    """TP / n - FP / n · t / (1 - t)."""
    odds = threshold / (1 - threshold)

    def terms(tally: ClassTally) -> Floats | None:
        who = treated(tally, threshold)
        worth = np.where(tally.evidence.truth == positive, 1, -odds)
        return None if who is None else np.where(who, worth, 0)

    return mean_of_samples(name, terms, "not_probabilities", bounds=(-odds, 1))


def _interventions_avoided(name: str, threshold: float, positive: int) -> ClassMetric:
    """(net benefit - that of treating all) · (1 - t) / t = TN / n - FN / n · (1 - t) / t."""
    cost = (1 - threshold) / threshold

    def terms(tally: ClassTally) -> Floats | None:
        who = treated(tally, threshold)
        worth = np.where(tally.evidence.truth == positive, -cost, 1)
        return None if who is None else np.where(who, 0, worth)

    return mean_of_samples(name, terms, "not_probabilities", bounds=(-cost, 1))


def _calibration(name: str, fit: logistic.Fitter, ideal: float) -> ClassMetric:
    """b in the logistic fit y ~ a + b·logit(score), or a in the fit with b fixed at 1."""

    def fitted(tally: ClassTally) -> logistic.Fit | None:
        evidence = tally.evidence
        if evidence.logits is None or not tally.support.all():
            return None
        return fit(evidence.logits, evidence.truth == evidence.positive, tally.weights)

    def why(tally: ClassTally, index: int) -> str:
        logits = tally.evidence.logits
        if logits is None:
            return why_no_probabilities(tally, index)
        if not tally.support.all():
            return why_unranked(tally, index)
        return "no_logistic_fit" if np.isfinite(logits).all() else "no_logit"

    def influence(tally: ClassTally, _: int) -> Floats:
        found = fitted(tally)
        assert found is not None
        return found.influence

    return Metric(
        name,
        lambda t: found.value if (found := fitted(t)) else np.nan,
        why,
        bounds=_UNBOUNDED,
        influence=Influence(influence),
        ideal=ideal,
    )


_FAMILIES: dict[str, Callable[[str, float, int], ClassMetric]] = {
    "precision_at_prevalence": lambda name, p, positive: _predictive_value(
        name, p, positive, positive
    ),
    "npv_at_prevalence": lambda name, p, positive: _predictive_value(
        name, 1 - p, positive, 1 - positive
    ),
    "partial_auc": lambda name, fpr, _: _partial_auc(name, fpr, is_raw=False),
    "partial_auc_raw": lambda name, fpr, _: _partial_auc(name, fpr, is_raw=True),
    "net_benefit": _net_benefit,
    "interventions_avoided": _interventions_avoided,
}
