"""False positives per image, FROC, and the decision for a whole image."""

import numpy as np
import pytest
from PIL import Image
from sklearn import metrics

from tests.tasks.detection.oracles import voc_hits
from tests.tasks.detection.scenes import box, data_set, found, random_scene
from tests.tasks.detection.test_object_slices import FAR, NEAR, QUICK, files, value

RATES = [0.125, 0.25, 0.5, 1, 2, 4, 8]


def counts_at(truth, results, threshold):
    """TP, FP and objects, matching again with only the detections that reach the threshold."""
    hits, objects = [], 0
    for label in (category["id"] for category in truth["categories"]):
        own, total = voc_hits(
            [o for o in truth["annotations"] if o["category_id"] == label],
            [d for d in results if d["category_id"] == label and d["score"] >= threshold],
        )
        hits, objects = hits + own, objects + total
    return sum(hits), len(hits) - sum(hits), objects


@pytest.mark.parametrize("seed", range(8))
def test_froc_equals_trying_every_threshold(run, write, seed):
    truth, results = random_scene(seed, ties_in_an_image=seed % 2)
    images, names = len(truth["images"]), [f"recall_at_fppi_{rate}" for rate in RATES]
    keys = {"metrics": ["fppi", "froc", *names], "operating_points": [{"fppi": 2}]}
    done = run(QUICK | files(write, truth, results) | keys | {"protocol": "voc2012"})
    curve = [counts_at(truth, results, score) for score in {2, *(d["score"] for d in results)}]
    recalls = [max(tp / n for tp, fp, n in curve if fp / images <= rate) for rate in RATES]
    assert [done.value(name) for name in names] == pytest.approx(recalls, abs=1e-12)
    assert done.value("froc") == pytest.approx(np.mean(recalls), abs=1e-12)
    assert done.value("fppi") == counts_at(truth, results, 0.5)[1] / images
    [point] = done.results["operating_points"]
    tp, fp, objects = counts_at(truth, results, point["threshold"] or 2)
    assert (tp / objects, fp / images) == (recalls[4], point["metrics"]["fppi"]["value"])


def by_scikit_learn(truth, flagged, scores):
    recall, specificity = (metrics.recall_score(truth, flagged, pos_label=k) for k in (1, 0))
    return {
        "image_recall": recall,
        "image_fnr": 1 - recall,
        "image_specificity": specificity,
        "image_fpr": 1 - specificity,
        "image_precision": metrics.precision_score(truth, flagged),
        "image_accuracy": metrics.accuracy_score(truth, flagged),
        "image_f1": metrics.f1_score(truth, flagged),
        "image_roc_auc": metrics.roc_auc_score(truth, scores),
    }


def assert_decisions(done, expected, truth, flagged):
    assert {name: done.value(name) for name in expected} == pytest.approx(expected, abs=1e-12)
    confusion, roc = done.results["diagnostics"]["exhibits"][-2:]
    matrix = metrics.confusion_matrix(truth, flagged, labels=[1, 0]).tolist()
    assert [row[1:] for row in confusion["rows"]] == matrix
    assert metrics.auc(*np.transpose(roc["rows"])) == pytest.approx(expected["image_roc_auc"])


def test_image_metrics_equal_scikit_learn(run, write):
    rng = np.random.default_rng(0)
    truth = rng.random(80) < 0.4
    scores = (rng.random(80) * 0.7 + truth * 0.3).round(1) * (rng.random(80) < 0.8)
    objects = [box(NEAR, image + 1) for image in np.flatnonzero(truth).tolist()]
    results = [found(NEAR, score, i) for i, score in enumerate(scores.tolist(), 1) if score]
    results += [found(FAR, result["score"] / 2, result["image_id"]) for result in results]
    expected = by_scikit_learn(truth, scores >= 0.5, scores)
    keys = {"metrics": list(expected), "intervals": {"metrics": "all"}, "diagnostics": True}
    done = run(QUICK | files(write, data_set(objects, 80), results) | keys)
    assert_decisions(done, expected, truth, scores >= 0.5)
    recall, auc = (done.results["metrics"][name] for name in ("image_recall", "image_roc_auc"))
    assert (recall["ci_method"], recall["denominator"]) == ("wilson", truth.sum())
    assert (auc["se_method"], auc["units"]) == ("delong", truth.sum())


@pytest.mark.parametrize("keys", [{}, {"classes": ["good", "scratch"]}, {"regions": {"any": [1]}}])
def test_any_foreground_pixel_decides_a_label_map(run, tmp_path, keys):
    rng = np.random.default_rng(1)
    true = rng.choice([0, 0, 1, 9], 24)
    predicted = np.where(rng.random(24) < 0.7, true, rng.choice([0, 1, 4], 24))
    for side, counts in (("truth", true), ("predictions", predicted)):
        (tmp_path / side).mkdir()
        keys = keys | {side: tmp_path / side}
        for image, count in enumerate(counts):
            pixels = (np.arange(64) < count).reshape(8, 8).astype(np.uint8)
            Image.fromarray(pixels).save(tmp_path / side / f"{image}.png")
    expected = by_scikit_learn(true > 0, predicted > 0, predicted)
    done = run({"task": "segmentation", "metrics": list(expected), **keys})
    assert_decisions(done, expected, true > 0, predicted > 0)


def test_a_slice_leaves_out_images_with_only_other_objects(run, write):
    truth = data_set([box(NEAR, 1, kind="dent"), box(NEAR, 2, kind="crack")], 3)
    keys = {"metrics": ["미검률", "overkill rate"], "slices": ["object.kind"]}
    done = run(QUICK | files(write, truth, [found(NEAR, 0.9, 1)]) | keys)
    assert [value(done, "object.kind", key, "image_fnr") for key in ("dent", "crack")] == [0, 1]
    assert value(done, "object.kind", "crack", "image_fpr") == 0


def test_no_false_positive_on_few_images_proves_no_low_rate(run, write):
    truth, results = data_set([box(NEAR, 1)], 5), [found((1, 1, 100, 100), 0.9, 1)]
    keys = {"criteria": [{"metric": "fppi", "max": 0.1}], "decision_rule": "interval"}
    done = run(QUICK | files(write, truth, results) | keys | {"intervals": True})
    [criterion] = done.results["criteria"]
    assert (criterion["value"], criterion["verdict"]) == (0, "inconclusive")
    assert criterion["ci"][1] > 0.1


def test_nothing_is_added_unless_it_is_named(run, write):
    done = run(QUICK | files(write, *random_scene(0)) | {"diagnostics": True})
    assert not [n for n in done.results["metrics"] if "fppi" in n or n.startswith(("image", "fro"))]
    assert not done.results["diagnostics"].get("exhibits")


def test_only_objects_have_false_positives_per_image(run, write):
    table = write("t.csv", "id,label,score\na,1,0.9\nb,0,0.2\n")
    keys = {"truth": table, "predictions": table, "operating_points": [{"fppi": 1}]}
    assert run({"task": "binary", **keys}).codes == ["invalid_setting"]
