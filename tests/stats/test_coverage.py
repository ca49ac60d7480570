"""A short run of the simulation. The limits allow for the noise of so few trials."""

from dataclasses import replace

import pytest

from tests.stats.cases import CASES
from tests.stats.coverage import simulate
from tests.stats.populations import Design

QUICK = {name: replace(case, endless=5000, resamples=40) for name, case in CASES.items()}


@pytest.mark.parametrize("name", ["binary", "AUC", "AP", "mAP", "mean IoU", "recall difference"])
def test_grouped_intervals_cover_without_being_needlessly_wide(name):
    for found in simulate(QUICK[name], Design(300, True), 0.8, trials=60):
        assert found.passing <= 0.1
        assert found.covering >= 0.87
        assert 0.8 < found.width / (2 * 1.96 * found.values.std()) < 1.35


def test_the_sample_size_rule_stops_passes_that_the_interval_alone_would_give():
    [found] = simulate(QUICK["Dice by case"], Design(30), 0.9, trials=60)
    assert replace(found, bounds=found.intervals).passing > 0.1 > 0.05 > found.passing


def test_the_simulation_notices_groups_that_are_ignored():
    [found] = simulate(QUICK["mean IoU"], Design(300, True), 0.6, 100, use_groups=False)
    assert found.covering < 0.9


def test_a_limit_on_a_distance_allows_for_misses_that_the_test_set_lacks():
    def without_ceiling(*arguments):
        models, catalogue = QUICK["HD95"].population(*arguments)
        metrics = [replace(metric, ceiling=None) for metric in catalogue.metrics]
        return models, replace(catalogue, metrics=metrics)

    cases = QUICK["HD95"], replace(QUICK["HD95"], population=without_ceiling)
    [ours], [naive] = (simulate(case, Design(30), 8, trials=60) for case in cases)
    assert naive.passing > 0.3 > 0.04 > ours.passing


def test_labels_that_go_together_do_not_narrow_the_intervals():
    for found in simulate(QUICK["multi-label"], Design(100, True), 0.8, trials=60):
        assert found.passing <= 0.1
        assert found.covering >= 0.87
        assert 0.8 < found.width / (2 * 1.96 * found.values.std()) < 1.5
