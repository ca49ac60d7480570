"""Under the interval rule, a pass also needs enough units to have shown a rare failure."""

import numpy as np
import polars as pl
import pytest
from pytest import approx

import evalpipe
from evalpipe.stats.criteria import Criterion, IntervalRule, judge
from evalpipe.stats.measure import measure
from evalpipe.stats.resampling import Sampling
from evalpipe.stats.slices import gaps_between
from evalpipe.tasks.classification.catalogue import binary_catalogue
from tests.stats.measurements import CATALOGUE, numbers
from tests.stats.support import binary, metric_of

Z_SQUARED = 3.841459


def steady(size, error=0.1):
    """Each probability is off by about `error`, so the Brier score hardly varies."""
    truth = np.arange(size) % 2
    return binary(truth, abs(truth - error * np.resize([0.99, 1, 1.01], size)))


def judged(model, criterion, rival=None, method=None, catalogue=None):
    metric = metric_of(catalogue or binary_catalogue(model, []), criterion.metric)
    sampling = Sampling(0.95, 200, 0, methods={metric.name: method} if method else {})
    found = measure(model, [metric], {"b": rival} if rival else {}, sampling, {metric.key})
    gaps = []
    if criterion.gap:
        halves = dict(zip("ab", np.split(np.arange(len(model)), 2), strict=True))
        parts = {name: (model.take(rows), sampling.take(rows)) for name, rows in halves.items()}
        gaps = gaps_between(criterion.gap, parts, [(metric, None)], sampling)
    rule = IntervalRule(0.95, {metric.key: metric}, model.classes, "1")
    return judge([criterion], found, {}, rule, gaps)[0]


def test_a_narrow_interval_on_few_units_is_inconclusive_and_says_how_many_would_do():
    criterion = Criterion("brier", max=0.05)
    found = judged(steady(30), criterion)
    assert found.ci[1] < 0.011
    assert (found.verdict, found.reason_code) == ("inconclusive", "sample_too_small")
    assert found.sample_size_bound == approx(1 - 0.99 * 30 / (30 + Z_SQUARED), abs=1e-5)
    # 0.99 n / (n + 3.84) ≥ 0.95 from n = 91.2.
    assert (found.samples_needed, found.samples_counted) == (92, "samples")
    assert [judged(steady(n), criterion).verdict for n in (91, 92)] == ["inconclusive", "pass"]


@pytest.mark.parametrize("method", ["t", "percentile"])
def test_with_a_named_method_the_interval_alone_decides(method):
    found = judged(steady(30), Criterion("brier", max=0.05), method=method)
    assert (found.verdict, found.sample_size_bound) == ("pass", None)


def test_the_rule_holds_back_only_a_pass():
    assert judged(steady(30), Criterion("brier", max=0.0095)).verdict == "fail"


@pytest.mark.parametrize("size, verdict", [(30, "inconclusive"), (300, "pass")])
def test_it_applies_to_differences_and_gaps(size, verdict):
    difference = Criterion("brier", max=0.05, baseline="b")
    assert judged(steady(size), difference, steady(size, 0.11)).verdict == verdict
    assert judged(steady(size), Criterion("brier", max=0.05, gap="half")).verdict == verdict


@pytest.mark.parametrize(
    "name, counted",
    [
        ("recall", "positives"),
        ("specificity", "negatives"),
        ("npv", "predicted_negatives"),
        ("roc_auc", "each_class"),
        ("accuracy", "samples"),
    ],
)
def test_the_units_needed_are_those_of_the_metrics_own_denominator(name, counted):
    found = judged(steady(20), Criterion(name, min=0.9))
    # A flawless model needs n / (n + 3.84) ≥ 0.9.
    assert (found.samples_needed, found.samples_counted) == (35, counted)


def test_a_quantile_says_how_many_samples_give_it_an_interval():
    found = judged(numbers(range(30)), Criterion("p95", max=100), catalogue=CATALOGUE)
    assert (found.verdict, found.samples_needed) == ("inconclusive", 72)  # 0.95⁷² < 0.025


def test_the_groups_needed_also_meet_the_rule_when_there_are_very_few():
    found = np.arange(100) % 10 > 0  # a recall of 0.9 over two sites
    truth = {"label": [1] * 100 + [0, 0], "site": [0] * 45 + [1] * 55 + [0, 1]}
    [criterion] = evalpipe.evaluate(
        {
            "task": "binary",
            "truth": pl.DataFrame(truth),
            "predictions": np.array([*found, 0, 0], int),
            "intervals": {"group": "site"},
            "decision_rule": "interval",
            "criteria": [{"metric": "recall", "min": 0.7}],
        }
    ).criteria
    assert criterion.samples_needed == 14  # 0.9 n / (n + 3.84) ≥ 0.7 from n = 13.4
