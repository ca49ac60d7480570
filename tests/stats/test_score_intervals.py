"""Each part of an interval alone, against a reference or working by hand."""

import math

import pytest
from pytest import approx
from scipy import stats
from statsmodels.stats.proportion import proportion_confint
from statsmodels.stats.rates import confint_poisson

from evalpipe.metrics.metric import Metric, count
from evalpipe.stats.score_intervals import (
    Uncertainty,
    of_difference,
    of_value,
    p_value,
    towards_delong,
)
from evalpipe.stats.units import Size

Z = stats.norm.isf(0.025)
RATE, SIGNED = Metric("rate", len), Metric("signed", len, bounds=(-1, 1))
COUNT = count("tp", len, "no_samples")
LOSS = Metric("loss", len, bounds=(0, math.inf))
ANY = Metric("any", len, bounds=(-math.inf, math.inf))


def known(error, units, total=None, **rest):
    inflation = units / (units - 1) if units > 1 else math.inf
    size = Size(units, units, inflation, total or units)
    return Uncertainty(error, size, 0.95, **rest)


def wilson(rate, trials):
    return proportion_confint(rate * trials, trials, method="wilson")


def unseen(units):
    return 1 - wilson(1, units)[0]


@pytest.mark.parametrize("of_rows", [False, True])
@pytest.mark.parametrize("right, n", [(46, 50), (2, 3), (1, 200), (0, 7), (7, 7), (1, 1)])
def test_units_that_pass_or_fail_whole_get_wilsons_interval(right, n, of_rows):
    rate = right / n
    error = math.sqrt(rate * (1 - rate) / n)
    uncertainty = known(error, n, is_unbiased=of_rows, of_rows=of_rows)
    assert of_value(rate, uncertainty, RATE) == approx(wilson(rate, n))
    signed = of_value(2 * rate - 1, known(2 * error, n), SIGNED)
    assert signed == approx([2 * end - 1 for end in wilson(rate, n)])


def test_steadier_units_count_as_more_trials_less_students_caution():
    half = stats.t.isf(0.025, 50) * 0.03 * math.sqrt(51 / 50)
    assert of_value(0.6, known(0.03, 51), RATE) == approx(wilson(0.6, 0.24 * (Z / half) ** 2))


def test_draws_show_part_of_the_variance_of_rare_classes_by_dropping_them():
    # Half of the variance is hidden, and a class of one unit is drawn with a chance of 0.632.
    size = Size(100, 50, 2, 100, classes=3)
    assert Uncertainty(1, size, 0.95).error == approx(math.sqrt(2))
    seen = 0.5 + 0.5 * stats.bernoulli(stats.poisson(1).sf(0)).var()
    assert Uncertainty(1, size, 0.95, draws=100).error == approx(seen**-0.5)


def test_few_draws_cost_degrees_of_freedom():
    assert [known(1, 41, draws=draws).freedom for draws in (None, 41, 11)] == [40, 20, 8]


@pytest.mark.parametrize("error", [0, 0.001])
def test_units_that_hardly_vary_leave_room_for_others(error):
    expected = 0.9 * (1 - unseen(20)), 0.9 + 0.1 * unseen(20)
    assert of_value(0.9, known(error, 20), RATE) == approx(expected)


@pytest.mark.parametrize("error, units", [(math.nan, 2), (0, 1)])
def test_too_few_units_to_show_a_spread_are_taken_to_pass_or_fail_whole(error, units):
    assert of_value(0.5, known(error, units), RATE) == approx(wilson(0.5, units))


def test_on_rows_each_end_is_critical_when_failures_or_successes_explain_it():
    low, high = of_value(0.7, known(0.01, 400, is_unbiased=True, of_rows=True), RATE)
    for end, extreme in ((low, 0), (high, 1)):
        share = (end - 0.7) / (extreme - 0.7)
        variance = (1 - share) * 400 * 0.01**2 + share * (1 - share) * (extreme - 0.7) ** 2
        assert abs(end - 0.7) == approx(Z * math.sqrt(variance / 400))


@pytest.mark.parametrize("events", [0, 9, 400])
def test_a_count_of_rare_events_gets_poissons_score_interval(events):
    found = of_value(events, known(math.sqrt(events), 10**6), COUNT)
    assert found == approx(confint_poisson(events, 1, method="score"), rel=1e-5, abs=1e-9)


def test_a_count_leaves_room_for_whole_units():
    expected = 50 * (1 - unseen(10)), 50 + 80 * unseen(10)
    assert of_value(50, known(0.1, 10, total=80), COUNT) == approx(expected)
    assert of_value(0, Uncertainty(0, Size(0, 1, math.inf, 0), 0.95), COUNT)[1] == approx(unseen(1))
    assert of_difference(0, 50, known(0, 10, total=80), COUNT)[1] == approx(80 * unseen(10))


def test_metrics_without_a_bound():
    half, room = stats.t.isf(0.025, 9) * 2, unseen(10)
    error = known(2, 10, is_unbiased=True)
    assert of_value(5, error, ANY) == approx((5 - half, 5 + half))
    assert of_difference(1, 5, error, ANY) == approx((1 - half, 1 + half))
    assert of_value(5, error, LOSS) == approx((5 / math.exp(half / 5), 5 * math.exp(half / 5)))
    assert of_value(5, known(0, 10), LOSS) == approx((5 - 5 * room, 5 + 5 * room))
    assert of_value(0, known(0, 10), LOSS) == approx((0, room))
    assert of_value(-3, known(0, 10), ANY) == approx((-3 - 3 * room, -3 + 3 * room))
    assert of_difference(0, 4, known(0, 10), LOSS) == approx((-4 * room, 4 * room))


def test_a_difference_is_students_interval_with_room_for_unseen_units():
    half = stats.t.isf(0.025, 50) * 0.05
    assert of_difference(0, 0.8, known(0.05, 51, is_unbiased=True), RATE) == approx((-half, half))
    for baseline in (0.8, 0.2):
        expected = 0.1 - 0.8 * unseen(51), 0.1 + 0.8 * unseen(51)
        assert of_difference(0.1, baseline, known(0, 51), RATE) == approx(expected)
    assert of_difference(0, 0.5, known(0.2, 2), RATE)[1] == approx(1.5 * Z * 0.2)
    assert of_difference(0.9, 0.1, known(0, 1), RATE)[1] == 1


def test_disagreements_that_all_favour_one_model_are_a_count():
    n = 10**6
    low, high = of_difference(-25 / n, 1, known(5 / n, n), RATE)
    fewest, most = confint_poisson(25, 1, method="score")
    assert -high * n == approx(fewest, rel=1e-5)
    assert 25 + 5 * Z < -low * n < most
    assert of_difference(25 / n, 0, known(5 / n, n), RATE) == approx((-high, -low))


@pytest.mark.parametrize(
    "score, expected",
    [((0.697, 0.89), (0.7, 0.9)), ((0.694, 0.89), (0.697, 0.895)), ((0.71, 0.92), (0.71, 0.92))],
)
def test_delongs_interval_fades_into_the_score_interval(score, expected):
    assert towards_delong(score, (0.7, 0.9)) == approx(expected)


def test_a_p_value_is_students_but_no_smaller_than_the_sign_tests():
    assert p_value(-0.2, known(0.1, 21, is_unbiased=True)) == approx(2 * stats.t.sf(2, 20))
    for error in (0, 1e-6):
        assert p_value(0.2, known(error, 6)) == approx(stats.binomtest(6, 6).pvalue)
    assert (p_value(0, known(0, 6)), p_value(0.2, known(math.nan, 1))) == (1, None)
