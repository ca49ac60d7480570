"""A short run of the simulation. The limits allow for the noise of so few trials."""

import pytest

from tests.stats.coverage import CASES, simulate
from tests.stats.populations import Design


@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize("name", ["accuracy", "f1_macro", "roc_auc", "map", "miou"])
def test_intervals_cover_and_paired_tests_hold_their_level(name, grouped):
    found = simulate(name, CASES[name][1][2 * grouped], trials=80, resamples=30)
    assert found.covering(found.values.mean()) >= 0.87
    assert found.rejecting <= 0.13
    # Nor may they cover by being needlessly wide.
    width = (found.intervals[:, 1] - found.intervals[:, 0]).mean()
    assert 0.8 < width / (2 * 1.96 * found.values.std()) < 1.3


def test_the_simulation_notices_groups_that_are_ignored():
    found = simulate("accuracy", Design(400, 20), trials=200, resamples=30, use_groups=False)
    assert found.covering(found.values.mean()) < 0.8
    assert found.rejecting > 0.13
