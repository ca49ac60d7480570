"""Each way to a standard error, against one that shares no code with it."""

import threading
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from scipy import stats
from sklearn.metrics import average_precision_score, f1_score, matthews_corrcoef, roc_auc_score

from evalpipe.parallel.executor import Executor
from evalpipe.stats import closed_forms, resampling
from evalpipe.stats.measure import measure
from evalpipe.stats.resampling import Sampling
from evalpipe.tasks.detection.evidence import DetectionEvidence
from evalpipe.tasks.segmentation.evidence import PixelEvidence
from tests.stats.populations import Design, boxes, labels, pixels, scores
from tests.stats.support import binary, measured, metric_of, two_models


def unequal_classes():
    """One class is ranked well and one badly, so that the classes' shares move a weighted mean."""
    [model], catalogue = labels(np.random.RandomState(0), Design(12), [1.0], sizes=(2, 2, 3))
    model.matrix.raw[model.truth == 0, 0] += 2
    model.matrix.raw[model.truth == 1, 1] -= 3
    return model, catalogue


@pytest.mark.parametrize("average", ["macro", "weighted", "micro"])
@pytest.mark.parametrize("name", ["roc_auc", "average_precision"])
def test_an_average_moves_with_a_samples_weight_as_scikit_learns_does(name, average):
    model, catalogue = unequal_classes()
    score = {"roc_auc": roc_auc_score, "average_precision": average_precision_score}[name]

    def weighted(weights):
        return score(
            np.eye(3)[model.truth], model.matrix.raw, average=average, sample_weight=weights
        )

    ours = metric_of(catalogue, f"{name}_{average}").influence.values(model.plain, 0)
    centre, checked = weighted(np.ones(len(model))), np.arange(0, len(model), 6)
    slopes = [(weighted(1 + 1e-6 * np.eye(len(model))[i]) - centre) / 1e-6 for i in checked]
    # DeLong's components are larger by √(n / (n - 1)): 2% in the smallest class.
    tolerance = 0.03 * np.abs(slopes).max() if name == "roc_auc" else 1e-6
    assert ours[checked] == approx(slopes, abs=tolerance)
    value = measured(f"{name}_{average}", model, of=catalogue, version=1)
    assert value.standard_error == approx(np.linalg.norm(ours))


@pytest.mark.parametrize("version", [1, 2])
def test_a_closed_form_on_groups_is_the_error_of_the_group_means(version, monkeypatch):
    monkeypatch.setattr(resampling, "MOST_ROWS_DRAWN", 10)
    (model, rival), groups = two_models(40), np.arange(40) // 10
    value, gap = measured("brier", model, rival, groups, version=version)
    ours, theirs = (((m.score - m.truth) ** 2).reshape(4, 10).mean(axis=1) for m in (model, rival))
    assert value.standard_error == approx(stats.sem(ours))
    assert gap.standard_error == approx(stats.sem(ours - theirs))
    assert gap.p_value >= stats.ttest_rel(ours, theirs).pvalue - 1e-9


@pytest.mark.parametrize("name, score", [("f1", f1_score), ("mcc", matthews_corrcoef)])
def test_the_jackknife_over_kinds_equals_leaving_out_every_row(name, score):
    model, rival = two_models(24)
    kept = ~np.eye(24, dtype=bool)
    ours, theirs = (
        np.array([score(m.truth[k], m.predicted[k]) for k in kept]) for m in (model, rival)
    )
    value, gap = measured(name, model, rival)
    assert value.ci_method == gap.ci_method == "jackknife_score"
    assert value.standard_error == approx(np.sqrt(23 * ours.var()))
    assert gap.standard_error == approx(np.sqrt(23 * (ours - theirs).var()))


def test_with_too_many_kinds_the_bootstrap_finds_the_same_error(monkeypatch):
    model, _ = two_models(300)
    left_out = measured("f1", model)
    monkeypatch.setattr(closed_forms, "MOST_KINDS", 3)
    drawn = measured("f1", model)
    assert drawn.ci_method == "bootstrap_score"
    assert drawn.standard_error == approx(left_out.standard_error, rel=0.05)


def test_the_bootstrap_finds_the_error_of_a_mean_of_groups():
    (model, rival), groups = two_models(60), np.arange(60) // 10
    value, gap = measured("brier", model, rival, groups, influence=None)
    ours, theirs = (((m.score - m.truth) ** 2).reshape(6, 10).mean(axis=1) for m in (model, rival))
    assert value.standard_error == approx(stats.sem(ours), rel=0.04)
    assert gap.standard_error == approx(stats.sem(ours - theirs), rel=0.04)


@pytest.mark.parametrize("positives, test", [(29, "delong_t"), (30, "delong_z")])
def test_delongs_test_is_normal_from_thirty_samples_a_class(positives, test):
    (model, rival), catalogue = scores(np.random.RandomState(0), Design(positives), [0.5, 0.8], 1)
    _, gap = measured("roc_auc", model, rival, of=catalogue)
    distribution = stats.norm if test == "delong_z" else stats.t(2 * positives - 1)
    expected = 2 * distribution.sf(abs(gap.difference) / gap.standard_error)
    assert (gap.p_method, gap.p_value) == (test, approx(expected))


@pytest.mark.parametrize("positives, method", [(2000, "delong"), (30, "delong_score")])
def test_delongs_interval_is_kept_on_enough_samples(positives, method):
    [model], catalogue = scores(np.random.RandomState(0), Design(positives), [0.6], 1)
    old, new = (measured("roc_auc", model, of=catalogue, version=version) for version in (1, 2))
    assert (new.ci_method, new.standard_error) == (method, old.standard_error)
    assert new.ci == old.ci if method == "delong" else new.ci[0] < old.ci[0]


@pytest.mark.parametrize("name, source", [("average_precision", "influence"), ("f1", "jackknife")])
def test_no_other_metric_takes_delongs_methods(name, source):
    value, gap = measured(name, *two_models(4000))
    assert (value.ci_method, gap.p_method) == (f"{source}_score", f"{source}_t")


def test_degrees_of_freedom_count_the_groups_in_the_denominator():
    # Eight positive patients of ten rows, whose recall differs by these tenths, and 100 others.
    lost = np.array([3, 1, 0, 2, 0, 4, 0, 1])
    truth, groups = np.repeat([1, 0], [80, 100]), np.append(np.arange(80) // 10, np.arange(8, 108))
    hit = np.append(np.arange(10) >= lost[:, None], np.zeros(100))
    _, gap = measured("recall", binary(truth, hit), binary(truth, truth), groups)
    assert gap.standard_error == approx(stats.sem(lost / 10), rel=0.02)
    assert gap.p_value == approx(2 * stats.t.sf(lost.mean() / 10 / gap.standard_error, 7))
    assert gap.p_method == "jackknife_t"


@pytest.mark.parametrize("population", [boxes, pixels])
def test_stacked_draws_give_what_single_draws_give(population):
    rng = np.random.RandomState(0)
    [model], catalogue = population(rng, Design(6), [1.0])
    stack = rng.multinomial(6, [1 / 6] * 6, 7) * (np.arange(7) > 0)[:, None]
    for metric in catalogue.metrics:
        singly = [metric.compute(model.tally(weights)) for weights in stack]
        assert metric.compute(model.tally(stack)) == approx(np.array(singly), nan_ok=True)


@pytest.mark.parametrize("population, kind", [(boxes, DetectionEvidence), (pixels, PixelEvidence)])
def test_intervals_do_not_depend_on_how_draws_are_stacked(population, kind, monkeypatch):
    (model, rival), catalogue = population(np.random.RandomState(0), Design(21), [1.0, 1.5])
    name = catalogue.headline[0]
    stacked = measured(name, model, rival, of=catalogue, resamples=60)
    monkeypatch.setattr(kind, "entries", lambda self: 10**9)
    for ours, singly in zip(
        stacked, measured(name, model, rival, of=catalogue, resamples=60), strict=True
    ):
        assert ours.ci == approx(singly.ci, abs=1e-12)


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("population", [labels, boxes, pixels])
def test_results_do_not_depend_on_the_number_of_threads(population, version, monkeypatch):
    monkeypatch.setattr(resampling, "_WORTH_THREADS", 0)
    monkeypatch.setattr(closed_forms, "MOST_KINDS", 0)
    (model, rival), catalogue = population(np.random.RandomState(0), Design(20), [1.0, 1.5])
    first, *others = catalogue.select(["f1_macro"] if population is labels else catalogue.headline)
    threads, caller = set(), threading.get_ident()

    def watched(tally):
        threads.add(threading.get_ident())
        return first.compute(tally)

    metrics = [replace(first, compute=watched), *others]
    sampling = Sampling(0.95, 80, 0, version=version)
    arguments = model, metrics, {"b": rival}, sampling, {m.key for m in metrics}
    one = measure(*arguments, Executor(1))
    assert threads == {caller}
    assert measure(*arguments, Executor(3)) == one
    assert threads > {caller}
    assert one.metrics[first.name].ci_method.startswith("bootstrap")
