"""Each method of an interval, against SciPy, statsmodels or working by hand."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats
from statsmodels.stats.proportion import proportion_confint

from tests.stats.measurements import CATALOGUE, numbers
from tests.stats.support import binary, measured, two_models

SKEWED = np.random.RandomState(0).lognormal(0, 0.8, 200)
Z_SQUARED = stats.norm.isf(0.025) ** 2


def of_numbers(name, values, rival=None, **settings):
    rival = None if rival is None else numbers(rival)
    return measured(name, numbers(values), rival, of=CATALOGUE, **settings)


@pytest.mark.parametrize("name, method", [("bias", None), ("mean", "t")])
def test_t_is_scipys(name, method):
    values, others = SKEWED[:12], SKEWED[12:24]
    value, gap = of_numbers(name, values, others, method=method)
    paired = stats.ttest_rel(values, others)
    assert value.ci == approx(stats.ttest_1samp(values, 0).confidence_interval(), abs=1e-9)
    assert (*gap.ci, gap.p_value) == approx(
        (*paired.confidence_interval(), paired.pvalue), abs=1e-9
    )


def test_a_metric_with_one_bound_gets_t_on_the_logarithm_of_its_distance_from_it():
    values = SKEWED[:12]
    ends = np.exp(
        stats.t.interval(0.95, 11, np.log(values.mean()), stats.sem(values) / values.mean())
    )
    assert of_numbers("mean", values).ci == approx(ends)
    assert of_numbers("r2", 1 - values).ci == approx(1 - ends[::-1])


@pytest.mark.parametrize("factor", [1e-15, 1000.0, 1e15])
@pytest.mark.parametrize("name, shift", [("mean", 0), ("bias", -3), ("median", -3)])
def test_an_interval_is_the_same_in_any_unit(name, shift, factor):
    values, others = SKEWED[:40] + shift, SKEWED[40:80] + shift
    plain, scaled = (of_numbers(name, values * f, others * f, resamples=50) for f in (1, factor))
    for ours, theirs in zip(plain, scaled, strict=True):
        assert np.divide(theirs.ci, factor) == approx(ours.ci, rel=1e-9)
    assert scaled[1].p_value == approx(plain[1].p_value, rel=1e-9)


@pytest.mark.parametrize("size", [72, 73, 100, 200])
@pytest.mark.parametrize("name, probability", [("median", 0.5), ("p95", 0.95)])
def test_a_quantile_lies_between_scipys_order_statistics(name, probability, size):
    expected = stats.quantile_test(SKEWED[:size], p=probability).confidence_interval()
    value = of_numbers(name, SKEWED[:size])
    assert (value.ci, value.ci_method) == (tuple(expected), "order_statistics")


def test_a_quantile_of_too_few_samples_and_a_maximum_have_no_interval():
    assert np.isnan(stats.quantile_test(SKEWED[:71], p=0.95).confidence_interval().high)
    few, most = of_numbers("p95", SKEWED[:71]), of_numbers("max", SKEWED)
    assert (few.ci, few.ci_reason_code) == (None, "too_few")
    assert (most.ci, most.ci_reason_code) == (None, "extreme_value")


def test_copies_within_a_group_add_no_certainty_to_a_quantile():
    alone = of_numbers("median", SKEWED[:60])
    copied = of_numbers("median", SKEWED[:60].repeat(5), groups=np.arange(300) // 5)
    assert copied.ci[0] <= alone.ci[0] and alone.ci[1] <= copied.ci[1]
    assert 50 < copied.n_effective <= 60


def test_percentile_limits_are_scipys_within_the_noise_of_resampling():
    values = SKEWED[:50]
    expected = stats.bootstrap([values], np.mean, method="percentile", rng=0)
    value = of_numbers("mean", values, method="percentile", resamples=4000)
    assert value.ci == approx(expected.confidence_interval, abs=0.2 * expected.standard_error)


def test_wilson_on_the_effective_size_of_groups_is_worked_by_hand():
    # Eight groups of five, whose accuracies have a mean of 0.75.
    right = np.array([5, 5, 5, 4, 4, 3, 3, 1])
    model = binary([1] * 40, (np.arange(5) < right[:, None]).ravel())
    value, exact = (
        measured("accuracy", model, groups=np.arange(40) // 5, method=method)
        for method in (None, "clopper_pearson")
    )
    assert value.standard_error == approx(stats.sem(right / 5), rel=0.02)
    n, t = 0.75 * 0.25 / value.standard_error**2, stats.t.isf(0.025, 7)
    assert value.ci == approx(proportion_confint(0.75 * n, n, 2 * stats.norm.sf(t), "wilson"))
    n *= Z_SQUARED / t**2
    assert exact.ci == approx(proportion_confint(0.75 * n, n, method="beta"))


def test_a_flawless_value_counts_the_groups_in_its_own_denominator():
    model, groups = binary([1] * 12 + [0] * 28, [0.9] * 12 + [0.1] * 28), np.arange(40) // 4
    for name, units in (("accuracy", 10), ("recall", 3), ("roc_auc", 3), ("specificity", 7)):
        value = measured(name, model, groups=groups)
        assert value.ci == approx(proportion_confint(units, units, method="wilson"))


def test_models_that_never_differ_get_tangos_limits_for_that():
    model, _ = two_models(60)
    _, gap = measured("brier", model, model)
    assert gap.ci == approx(np.array([-1, 1]) * Z_SQUARED / (60 + Z_SQUARED))


def test_a_count_of_zero_has_an_upper_limit():
    value = measured("fn", binary([0, 1] * 50, [0.1, 0.9] * 50))
    assert value.ci == approx(50 * np.array(proportion_confint(0, 50, method="wilson")))


def test_one_positive_gives_the_interval_of_one_trial():
    value = measured("roc_auc", binary([1, 0, 0, 0], [0.5, 0.1, 0.2, 0.7]))
    assert value.ci == approx(proportion_confint(2 / 3, 1, method="wilson"))
