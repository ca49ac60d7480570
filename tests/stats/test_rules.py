"""What holds for every metric of every task, on seeded random test sets."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from evalpipe.stats.measure import measure
from evalpipe.stats.resampling import Sampling
from evalpipe.tasks.classification.catalogue import binary_catalogue
from evalpipe.tasks.detection.overlaps import Pairs
from evalpipe.tasks.detection.scene import Scene
from tests.conftest import EXAMPLES
from tests.stats.populations import Design, boxes, labels, pixels, scores
from tests.stats.support import binary, measured

each_population = pytest.mark.parametrize("population", [scores, labels, boxes, pixels])


def entries(model, rival, metrics, groups, resamples=25):
    """Every defined value and difference, by (metric, class, whether it is the difference)."""
    keys = {metric.key for metric in metrics}
    found = measure(model, metrics, {"b": rival}, Sampling(0.95, resamples, 0, groups), keys)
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
def test_groups_never_narrow_an_interval_or_lower_a_p_value(population, seed):
    rng = np.random.RandomState(seed)
    (model, rival), catalogue = population(rng, Design(20), rng.uniform(0, 3, 2))
    alone = entries(model, rival, catalogue.metrics, None)
    # One sample a group, and groups that mix the classes and so balance each other.
    for groups in (np.arange(len(model)), np.arange(len(model)) % 10):
        for key, entry in entries(model, rival, catalogue.metrics, groups).items():
            assert entry.ci[0] <= alone[key].ci[0] and alone[key].ci[1] <= entry.ci[1], key
            if key[2] and None not in (entry.p_value, alone[key].p_value):
                assert entry.p_value >= alone[key].p_value, key


@each_population
@pytest.mark.parametrize("size, group_size", [(5, None), (20, None), (20, 2)])
@pytest.mark.parametrize("skills", [(2, 0.5), (-30, 30)])
def test_a_difference_agrees_with_its_p_value_and_both_intervals(
    population, size, group_size, skills
):
    (model, rival), catalogue = population(np.random.RandomState(1), Design(size), skills)
    groups = group_size and np.arange(len(model)) // group_size
    ours = entries(model, rival, catalogue.metrics, groups)
    theirs = entries(rival, model, catalogue.metrics, groups)
    for (name, label, is_difference), entry in ours.items():
        if not is_difference:
            continue
        own, other = ours[name, label, 0].ci, theirs[name, label, 0].ci
        lowest, highest = own[0] - other[1], own[1] - other[0]
        if entry.p_value is not None and entry.p_value >= 0.05:
            assert entry.ci[0] < 0 < entry.ci[1], (name, label)
            lowest, highest = min(lowest, -highest / 1000), max(highest, -lowest / 1000)
        assert lowest - 1e-9 <= entry.ci[0] and entry.ci[1] <= highest + 1e-9, (name, label)


def test_four_gains_and_no_loss_do_not_show_a_better_model():
    """McNemar's exact p is 2 / 2⁴, while Tango's interval alone would start above 0."""
    truth = [1] * 20 + [0] * 20
    model, rival = binary(truth, truth), binary(truth, [0] * 4 + truth[4:])
    _, gap = measured("recall", model, rival)
    assert gap.p_value == pytest.approx(0.125)
    assert -0.001 < gap.ci[0] < 0
    assert (gap.ci_method, gap.p_method) == ("reconciled", "mcnemar")


def test_a_class_of_the_segmentation_example_whose_gain_lies_in_few_images(run):
    results = run(EXAMPLES / "segmentation.yaml").results
    [comparison] = results["comparisons"].values()
    gap, own = comparison["classes"]["zero"]["iou"], results["classes"]["zero"]["metrics"]["iou"]
    assert gap["p_value"] > 0.05
    assert gap["ci"][0] < 0 < gap["difference"] < gap["ci"][1] < own["ci"][1]


def fewer_and_fewer(wrong):
    """Those left to mend, until none is."""
    counts = {len(wrong), len(wrong) // 2, 5, 3, 2, 1, 0}
    return [wrong[count:] for count in sorted(counts, reverse=True) if count <= len(wrong)]


def mended_rows(model, rng):
    for mended in fewer_and_fewer(rng.permutation(np.flatnonzero(~model.correct))):
        score = model.score.copy()
        score[mended] = np.where(model.truth[mended], 100.0, -100.0)
        yield replace(model, score=score, predicted=(score > 0).astype(np.int64))


def mended_pixels(model, rng):
    for mended in fewer_and_fewer(rng.permutation(len(model))):
        is_mended = np.isin(model.sample, mended)
        yield replace(model, predicted=np.where(is_mended, model.truth, model.predicted))


def mended_boxes(model, rng):
    """In a mended image, each object is found exactly and with the top score, and nothing else."""
    objects = model.objects.with_row_index("object")
    found = model.detections.with_columns(
        object=model.partner, iou=model.spread(model.matches.iou, 0.0)
    )
    for mended in fewer_and_fewer(rng.permutation(len(model))):
        is_mended, columns = (
            pl.col("sample").is_in(mended),
            ("sample", "label", "score", "object", "iou"),
        )
        exact = objects.filter(is_mended).with_columns(score=100.0, iou=1.0)
        parts = [part.select(columns) for part in (found.filter(~is_mended), exact)]
        detections = pl.concat(parts, how="vertical_relaxed").with_row_index("row")
        hits = detections.filter(pl.col("object") >= 0)
        pairs = Pairs(*(hits[name].to_numpy() for name in ("row", "object", "iou")))
        detections = detections.with_columns(area=1.0)
        scene = Scene(model.ids, model.classes, model.objects, detections, lambda *_, p=pairs: p, 0)
        yield scene.evidence(model.protocol)


def setbacks(steps, rival, metrics, groups):
    """How far the end that a criterion tests ever falls back, in widths."""
    better, best, worst = {m.name: 1 if m.direction == "higher" else -1 for m in metrics}, {}, {}
    for step in steps:
        for key, entry in entries(step, rival, metrics, groups, 200).items():
            end = min(better[key[0]] * limit for limit in entry.ci)
            best[key] = max(end, best.get(key, end))
            # A t test can lose significance to a gain in one unit, and the limit then returns to 0.
            is_held_at_0 = key[2] and (entry.p_value or 0) >= 0.05
            fall = (min(best[key], 0) if is_held_at_0 else best[key]) - end
            worst[key] = max(fall / np.ptp(entry.ci), worst.get(key, 0))
    return {key: round(float(share), 3) for key, share in worst.items() if share > 1e-3}


@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize("positives", [3, 10, 30, 200])
@pytest.mark.parametrize("seed", range(3))
def test_fewer_wrong_rows_never_give_a_worse_limit(seed, positives, grouped):
    rng, design = np.random.RandomState(seed), Design(positives, grouped)
    [model], catalogue = scores(rng, design, [rng.uniform(0.5, 2)], negatives=3)
    resampled_or_optional = {*catalogue.requested, *catalogue.optional}
    metrics = [m for m in catalogue.metrics if m.name not in resampled_or_optional]
    if positives < 10:  # a count from three or four groups has no stable upper limit
        metrics = [m for m in metrics if not m.is_count]
    found = setbacks(mended_rows(model, rng), model, metrics, design.groups(len(model)))
    # Mending a row takes it out of the denominator of precision, which leaves fewer groups there.
    shrinking = {"precision", "npv"} if grouped else set()
    assert {name for name, _, _ in found} <= shrinking
    assert max(found.values(), default=0) < 0.05


@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize("images", [5, 30])
@pytest.mark.parametrize("population, mended", [(boxes, mended_boxes), (pixels, mended_pixels)])
def test_nor_do_fewer_wrong_images_beyond_the_noise_of_the_draws(
    population, mended, images, grouped
):
    rng, design = np.random.RandomState(0), Design(images, grouped)
    [model], catalogue = population(rng, design, [1.0])
    metrics = catalogue.select(catalogue.headline)
    found = setbacks(mended(model, rng), model, metrics, design.groups(images))
    for (name, label, is_difference), share in found.items():
        # The exception that docs/statistics.md states.
        assert share < (0.06 if name == "precision" else 0.03), (name, label, is_difference)


@pytest.mark.parametrize("name", ["accuracy", "f1", "roc_auc", "ece"])
def test_a_model_does_not_differ_from_itself(name):
    model = binary([0, 1, 1, 0] * 10, np.linspace(0, 1, 40))
    _, gap = measured(name, model, model, resamples=25)
    assert (gap.difference, gap.p_value, gap.ci[0]) == (0, 1, -gap.ci[1])
