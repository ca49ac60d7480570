import numpy as np
import pytest
from pytest import approx
from scipy import optimize, special, stats
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint

from evalpipe.stats import formulas
from evalpipe.stats.distributions import z_for

Z = z_for(0.95)


@pytest.mark.parametrize("level", [0.5, 0.95, 0.9999])
@pytest.mark.parametrize(
    "right, n", [(0, 1), (1, 1), (0, 20), (46, 50), (50, 50), (3, 10**7), (9 * 10**5, 10**6)]
)
def test_wilson_and_clopper_pearson_equal_statsmodels(right, n, level):
    exact = proportion_confint(right, n, 1 - level, "beta")
    assert formulas.clopper_pearson(right, n, level) == approx(exact, abs=1e-11)
    expected = proportion_confint(right, n, 1 - level, "wilson")
    assert formulas.wilson(right / n, n, z_for(level)) == approx(expected, abs=1e-12)


def test_mcnemar_equals_statsmodels():
    small = [(b, c) for b in range(12) for c in range(12) if b + c]
    for b, c in [*small, (0, 900), (480, 520), (70_000, 71_000), (500_000, 500_002)]:
        expected = mcnemar([[0, b], [c, 0]], exact=False, correction=False).pvalue
        assert formulas.mcnemar(b, c) == approx(expected, rel=1e-8, abs=0), (b, c)


def test_holm_equals_statsmodels():
    rng = np.random.RandomState(0)
    for size in (1, 2, 5, 12):
        p_values = (rng.random_sample(size) ** 3).round(2).tolist()
        assert formulas.holm(p_values) == approx(multipletests(p_values, method="holm")[1])
    assert formulas.holm([]) == []


@pytest.mark.parametrize(
    "gained, lost, n", [(6, 16, 161), (0, 0, 30), (1, 0, 30), (0, 4, 300), (9, 1, 10), (40, 38, 99)]
)
def test_tango_ends_where_pearsons_statistic_is_critical(gained, lost, n):
    counts = np.array([gained, lost, n - gained - lost])

    def pearson(difference):
        def shares(losses):
            return np.array([losses + difference, losses, 1 - 2 * losses - difference])

        likeliest = optimize.minimize_scalar(
            lambda losses: -special.xlogy(counts, shares(losses)).sum(),
            bounds=(max(-difference, 0), (1 - difference) / 2),
            options={"xatol": 1e-12},
        )
        expected = n * shares(likeliest.x)
        return ((counts - expected) ** 2 / expected).sum()

    low, high = formulas.tango(gained, lost, n, Z)
    assert low < (gained - lost) / n < high
    assert (pearson(low), pearson(high)) == approx((Z * Z, Z * Z), rel=1e-4)


def test_tango_is_wilson_when_one_model_is_always_right_and_the_other_never():
    assert formulas.tango(5, 0, 5, Z) == approx(
        (2 * proportion_confint(5, 5, method="wilson")[0] - 1, 1)
    )


def test_tango_leaves_out_0_exactly_when_mcnemars_test_rejects_it():
    for gained, lost in np.ndindex(13, 13):
        low, high = formulas.tango(gained, lost, 30, Z)
        assert (low > 0 or high < 0) == (formulas.mcnemar(gained, lost) < 0.05)


@pytest.mark.parametrize("limit, expected", [(0.85, 0.92), (0.9, 0.92), (0.9, 0.85), (0.05, 0.02)])
def test_the_sample_size_gives_80_percent_power(limit, expected):
    n = formulas.sample_size(limit, expected, 0.95)
    hits = np.arange(n + 1)
    low, high = proportion_confint(hits, n, method="wilson")
    decides = low > limit if expected > limit else high < limit
    assert stats.binom.pmf(hits, n, expected)[decides].sum() == approx(0.8, abs=0.04)


def test_the_sample_size_is_worked_by_hand():
    # (1.96 √0.1275 + 0.8416 √0.0736)² / 0.07² = 175.8
    assert formulas.sample_size(0.85, 0.92, 0.95) == 176


@pytest.mark.parametrize("limit, expected", [(0.9, 0.9), (1.0, 1.0), (0.0, 0.5), (-0.1, 0.5)])
def test_no_sample_size_decides_some_limits(limit, expected):
    assert formulas.sample_size(limit, expected, 0.95) is None
