"""A float32 0.7 meets a threshold of 0.7 in every task, as it does in NumPy."""

import numpy as np
import pytest

import evalpipe
from evalpipe.metrics.score_precision import meets


def results_of(**config):
    return evalpipe.evaluate(config | {"intervals": False})


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_the_comparison_is_numpys_even_after_widening(dtype):
    scores = (np.arange(101) / 100).astype(dtype)
    scores = np.concatenate([scores, np.nextafter(scores, dtype(-1))])
    for threshold in (np.arange(101) / 100).tolist():
        assert (meets(scores.astype(np.float64), threshold) == (scores >= threshold)).all()


@pytest.mark.parametrize(("score", "threshold"), [(0.5, 0.5001), (0, 1e-50), (8208, 8210)])
def test_a_round_score_stays_below_a_threshold_just_above_it(score, threshold):
    assert not meets(np.array([score], np.float64), threshold).any()


def test_binary_counts_and_the_table_of_thresholds():
    scores = np.array([0.7, 0.1, 0.9, 0.7], np.float32)
    results = results_of(
        task="binary", truth={"data": [0, 0, 1, 1]}, predictions={"data": scores}, threshold=0.7
    )
    [row] = [row for row in results.diagnostics.thresholds if row.threshold == 0.7]
    assert (results.metrics["specificity"].value, row.values["recall"]) == (0.5, 1)


def test_multilabel():
    scores = np.array([[0.7, 0.1], [0.7, 0.9]], np.float32)
    truth = {"data": np.array([[1, 0], [0, 1]])}
    results = results_of(
        task="multilabel", truth=truth, predictions={"data": scores}, threshold=0.7
    )
    assert results.metrics["precision_micro"].value == pytest.approx(2 / 3)


def test_cuts_into_grades():
    predictions = {"data": np.array([0.1, 0.7, 0.95], np.float32), "cuts": [0.7, 0.9]}
    results = results_of(
        task="multiclass",
        truth={"data": [0, 1, 2]},
        predictions=predictions,
        ordered=True,
        classes=[0, 1, 2],
    )
    assert results.metrics["accuracy"].value == 1


@pytest.mark.parametrize("keys", [{"score_threshold": 0.7}, {"class_thresholds": {"a": 0.7}}])
def test_detections_whose_float32_scores_went_through_json(write, keys):
    box = {"image_id": 1, "category_id": 1, "bbox": [0, 0, 9, 9]}
    truth = {
        "images": [{"id": 1}],
        "categories": [{"id": 1, "name": "a"}],
        "annotations": [box | {"id": 1}],
    }
    found = write("found.json", [box | {"score": float(np.float32(0.7))}])
    results = results_of(
        task="detection", protocol="coco", truth=write("t.json", truth), predictions=found, **keys
    )
    assert results.metrics["recall"].value == 1
