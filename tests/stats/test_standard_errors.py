"""Each way to a standard error, against one that shares no code with it."""

import threading
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from scipy import stats
from sklearn.metrics import average_precision_score, f1_score, matthews_corrcoef, roc_auc_score

from evalpipe.metrics.metric import Jackknife
from evalpipe.parallel.executor import Executor
from evalpipe.stats import resampling, standard_errors
from evalpipe.stats.measure import measure
from evalpipe.stats.resampling import Sampling
from evalpipe.tasks.detection.evidence import DetectionEvidence
from evalpipe.tasks.segmentation.evidence import PixelEvidence
from tests.stats.populations import Design, boxes, labels, pixels
from tests.stats.support import binary, measured, metric_of, two_models


def larger_error(terms):
    return max(stats.sem(terms), stats.sem(terms.reshape(-1, 10).mean(axis=1)))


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
    value = measured(f"{name}_{average}", model, of=catalogue)
    # The delta method has its n / (n - 1) added, which is at most 24 / 23 here.
    assert 1 <= value.standard_error / np.linalg.norm(ours) + 1e-12 < 1.022


@pytest.mark.parametrize("changes", [{}, {"influence": None, "jackknife": Jackknife()}])
def test_the_error_on_groups_is_that_of_their_means_unless_the_rows_give_more(changes):
    (model, rival), groups = two_models(40), np.arange(40) // 10
    value, gap = measured("brier", model, rival, groups, **changes)
    ours, theirs = ((m.score - m.truth) ** 2 for m in (model, rival))
    assert value.standard_error == approx(larger_error(ours))
    assert gap.standard_error == approx(larger_error(ours - theirs))


@pytest.mark.parametrize("name, score", [("f1", f1_score), ("mcc", matthews_corrcoef)])
def test_the_jackknife_over_kinds_equals_leaving_out_every_row(name, score):
    model, rival = two_models(24)
    kept = ~np.eye(24, dtype=bool)
    ours, theirs = (
        np.array([score(m.truth[k], m.predicted[k]) for k in kept]) for m in (model, rival)
    )
    value, gap = measured(name, model, rival)
    assert value.se_method == gap.se_method == "jackknife"
    assert value.standard_error == approx(np.sqrt(23 * ours.var()))
    assert gap.standard_error == approx(np.sqrt(23 * (ours - theirs).var()))


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("name", ["f1", "tp"])
def test_with_many_classes_the_blocks_find_the_same_error(name, is_weighted, monkeypatch):
    models = two_models(600)
    for model in models:
        model.weights = 1.0 + np.arange(600) % 3 if is_weighted else None
    exact = measured(name, *models)
    monkeypatch.setattr(standard_errors, "MOST_CLASSES", 0)
    for resamples, tolerance in ((600, 0.01), (400, 0.1)):
        for ours, theirs in zip(measured(name, *models, resamples=resamples), exact, strict=True):
            assert ours.standard_error == approx(theirs.standard_error, rel=tolerance)


@pytest.mark.parametrize("population, name", [(boxes, "map"), (boxes, "map50"), (pixels, "miou")])
def test_the_jackknife_agrees_with_the_bootstrap(population, name):
    models, catalogue = population(np.random.RandomState(0), Design(150), [1.0, 1.5])
    left_out = measured(name, *models, of=catalogue, resamples=1000)
    resampled = measured(name, *models, of=catalogue, resamples=400, jackknife=None)
    for ours, theirs in zip(left_out, resampled, strict=True):
        assert (ours.se_method, theirs.se_method) == ("jackknife", "bootstrap")
        assert ours.standard_error == approx(theirs.standard_error, rel=0.2)


@pytest.mark.parametrize("name", ["roc_auc", "average_precision", "log_loss", "brier"])
def test_closed_forms_agree_with_the_bootstrap(name):
    models = two_models(500)
    resampled = measured(name, *models, resamples=600, influence=None)
    for ours, theirs in zip(measured(name, *models), resampled, strict=True):
        assert ours.standard_error == approx(theirs.standard_error, rel=0.1)


def test_the_seed_chooses_the_blocks_and_resamples_their_number():
    [model], catalogue = boxes(np.random.RandomState(0), Design(60), [1.0])
    first, second = (measured("map", model, of=catalogue, resamples=300, seed=s) for s in (0, 1))
    assert first.standard_error != second.standard_error
    assert first.degrees_of_freedom == 29


def test_the_bootstrap_finds_the_error_of_a_mean_of_groups():
    (model, rival), groups = two_models(60), np.arange(60) // 10
    value, gap = measured("brier", model, rival, groups, influence=None)
    ours, theirs = ((m.score - m.truth) ** 2 for m in (model, rival))
    assert value.standard_error == approx(larger_error(ours), rel=0.04)
    assert gap.standard_error == approx(larger_error(ours - theirs), rel=0.04)


def test_degrees_of_freedom_count_the_groups_in_the_denominator():
    # Eight positive patients of ten rows, whose recall differs by these tenths, and 100 others.
    lost = np.array([3, 1, 0, 2, 0, 4, 0, 1])
    truth, groups = np.repeat([1, 0], [80, 100]), np.append(np.arange(80) // 10, np.arange(8, 108))
    hit = np.append(np.arange(10) >= lost[:, None], np.zeros(100))
    _, gap = measured("recall", binary(truth, hit), binary(truth, truth), groups)
    assert gap.standard_error == approx(stats.sem(lost / 10), rel=0.02)
    assert gap.p_value == approx(2 * stats.t.sf(lost.mean() / 10 / gap.standard_error, 7))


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


@pytest.mark.parametrize("population", [labels, boxes, pixels])
def test_results_do_not_depend_on_the_number_of_threads(population, monkeypatch):
    monkeypatch.setattr(resampling, "_WORTH_THREADS", 0)
    monkeypatch.setattr(standard_errors, "MOST_CLASSES", 0)
    (model, rival), catalogue = population(np.random.RandomState(0), Design(76), [1.0, 1.5])
    first, *others = catalogue.select(["f1_macro"] if population is labels else catalogue.headline)
    threads, caller = set(), threading.get_ident()

    def watched(tally):
        threads.add(threading.get_ident())
        return first.compute(tally)

    metrics = [replace(first, compute=watched), *others]
    sampling = Sampling(0.95, 760, 0)
    arguments = model, metrics, {"b": rival}, sampling, {m.key for m in metrics}
    one = measure(*arguments, Executor(1))
    assert threads == {caller}
    assert measure(*arguments, Executor(3)) == one
    assert threads > {caller}
