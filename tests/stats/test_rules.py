"""What holds for every metric of every task, on seeded random test sets."""

import numpy as np
import pytest

from evalpipe.stats.measure import measure
from evalpipe.stats.resampling import Sampling
from evalpipe.tasks.classification.catalogue import binary_catalogue
from tests.stats.populations import Design, boxes, labels, pixels, scores
from tests.stats.support import binary, measured

# These have no worst case, so without a spread there is nothing to make an interval from.
UNBOUNDED = {"log_loss", "lr_positive", "lr_negative", "calibration_slope", "calibration_intercept"}

each_population = pytest.mark.parametrize("population", [scores, labels, boxes, pixels])


def entries(model, rival, metrics, groups, resamples=25, method=None):
    """Every defined value and difference, by (metric, class, whether it is the difference)."""
    keys = {metric.key for metric in metrics}
    methods = {metric.name: method for metric in metrics if method}
    sampling = Sampling(0.95, resamples, 0, groups, methods)
    found = measure(model, metrics, {"b": rival}, sampling, keys)
    comparison = found.comparisons["b"]
    values = {None: found.metrics} | {name: c.metrics for name, c in found.classes.items()}
    differences = {None: comparison.metrics} | comparison.classes
    return {
        (name, label, is_difference): entry
        for is_difference, scopes in enumerate((values, differences))
        for label, scope in scopes.items()
        for name, entry in scope.items()
        if number(entry) is not None
    }


def number(entry):
    return entry.value if hasattr(entry, "value") else entry.difference


def assert_proper(found):
    assert found
    for key, entry in found.items():
        if key[0] in UNBOUNDED and not entry.standard_error:
            assert entry.ci or entry.ci_reason, key
            continue
        low, high = entry.ci
        assert np.isfinite(entry.ci).all() and high - low > 1e-6, key
        assert low - 1e-12 <= number(entry) <= high + 1e-12, key
        assert entry.ci_method, key
        if getattr(entry, "p_value", None) is not None:
            assert entry.p_method and 0 <= entry.p_value <= 1, key


@each_population
@pytest.mark.parametrize(
    "skills", [(30, 30), (-30, 30), (1, 1.5)], ids=["flawless", "worst", "fair"]
)
@pytest.mark.parametrize("size, group_size", [(1, None), (6, None), (6, 2), (6, 1000)])
def test_every_defined_value_has_an_interval(population, skills, size, group_size):
    (model, rival), catalogue = population(np.random.RandomState(0), Design(size), skills)
    groups = group_size and np.arange(len(model)) // group_size
    assert_proper(entries(model, rival, catalogue.metrics, groups))


@pytest.mark.parametrize("score", [[0, 1] * 5, [1, 0] * 5, [0.5] * 10, [0] * 10])
def test_so_do_probabilities_that_never_vary(score):
    model = binary([0, 1] * 5, score)
    assert_proper(entries(model, model, binary_catalogue(model, []).metrics, None))


@each_population
@pytest.mark.parametrize("seed", range(2))
def test_groups_never_lower_a_standard_error_or_raise_the_effective_size(population, seed):
    rng = np.random.RandomState(seed)
    (model, rival), catalogue = population(rng, Design(20), rng.uniform(0, 3, 2))
    alone = entries(model, rival, catalogue.metrics, None)
    # One sample a group, and groups that mix the classes and so balance each other.
    for groups in (np.arange(len(model)), np.arange(len(model)) % 10):
        for key, entry in entries(model, rival, catalogue.metrics, groups).items():
            if entry.standard_error and alone[key].standard_error:
                assert entry.standard_error >= alone[key].standard_error, key
            if getattr(entry, "n_effective", None) and entry.ci_method == "effective_wilson":
                assert entry.n_effective <= (alone[key].n_effective or alone[key].units) + 1e-9, key


@each_population
@pytest.mark.parametrize("size, group_size", [(5, None), (20, None), (20, 2)])
@pytest.mark.parametrize("skills", [(2, 0.5), (-30, 30)])
@pytest.mark.parametrize("method", [None, "percentile"])
def test_a_difference_agrees_with_its_p_value(population, size, group_size, skills, method):
    (model, rival), catalogue = population(np.random.RandomState(1), Design(size), skills)
    groups = group_size and np.arange(len(model)) // group_size
    metrics = catalogue.select(catalogue.headline) if method else catalogue.metrics
    for key, entry in entries(model, rival, metrics, groups, 59, method).items():
        if key[2] and entry.ci:
            assert (entry.ci[0] > 0 or entry.ci[1] < 0) == (entry.p_value < 0.05), key


@each_population
def test_the_method_does_not_depend_on_the_data(population):
    methods = {}
    for skills in ((30, 30), (-30, 30), (1, 1.5)):
        (model, rival), catalogue = population(np.random.RandomState(0), Design(12), skills)
        # The log method of a ratio has no answer for an empty cell.
        metrics = [metric for metric in catalogue.metrics if not metric.rate_ratio]
        for key, entry in entries(model, rival, metrics, None).items():
            assert methods.setdefault(key, entry.ci_method) == entry.ci_method, key


@pytest.mark.parametrize("name", ["accuracy", "f1", "roc_auc", "ece"])
def test_a_model_does_not_differ_from_itself(name):
    model = binary([0, 1, 1, 0] * 10, np.linspace(0, 1, 40))
    _, gap = measured(name, model, model, resamples=25)
    assert (gap.difference, gap.p_value, gap.ci[0]) == (0, 1, -gap.ci[1])
