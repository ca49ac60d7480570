import pytest
from pytest import approx
from scipy import stats

from evalpipe.stats.distributions import student_p, t_for


@pytest.mark.parametrize("freedom", [1, 2, 9, 39, 499, 50_000, 10**6])
def test_p_values_and_critical_values_equal_scipys(freedom):
    for t in (0, 1e-6, 0.1, -1, 1.72, 1.74, 2, -4, 20):
        assert student_p(t, freedom) == approx(2 * stats.t.sf(abs(t), freedom), rel=1e-7, abs=0)
    for level in (0.5, 0.95, 0.9999):
        assert t_for(level, freedom) == approx(stats.t.isf((1 - level) / 2, freedom), rel=1e-8)


def test_a_huge_sample_has_the_normal_critical_value():
    assert t_for(0.95, 10**9) == approx(1.959964, abs=1e-5)
