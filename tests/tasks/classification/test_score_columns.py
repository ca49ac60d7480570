"""Which class each score belongs to, and what else a file of scores may hold."""

import numpy as np
import pytest

from tests.tasks.classification.support import binary, findings, record, refusal, values


@pytest.mark.parametrize("first", [0, 1])
def test_a_matrix_follows_the_values_of_a_mapping_and_not_its_written_order(first):
    classes = {value: f"c{value}" for value in sorted(str(first + i) for i in range(12))}
    assert values(record(np.arange(12) + first, np.eye(12), classes=classes))["accuracy"] == 1


@pytest.mark.parametrize(
    "more",
    [{}, {"classes": [*"awxy"]}, {"baselines": {"old": np.array(["x", "a", "y", "x"])}}],
    ids=["plain", "declared", "from a baseline"],
)
def test_a_class_that_the_model_does_not_score_moves_none_of_its_numbers(more):
    scores = {"x": [1, 0.6, 0.2, 0], "y": [0, 0.4, 0.8, 1]}
    found = values(record([*"xyyx"], scores, top_k=[2], **more))
    # True classes score 1, .4, .8 and 0 against 0, .6, .2 and 1: they win 3.5 + 2 + 3 + 0.5 of 16.
    assert (found["roc_auc_micro"], found["top2_accuracy"]) == (9 / 16, 1)


@pytest.mark.parametrize("scale", [1, 10], ids=["probabilities", "raw"])
def test_a_binary_task_refuses_scores_for_a_third_class(scale):
    truth = {"data": np.array(["normal", "mild", "severe"]), "label_map": {"severe": "mild"}}
    scores = dict(zip(["normal", "mild", "severe"], np.eye(3) * scale, strict=True))
    assert "'severe' score others" in refusal(truth, scores, "binary", positive="mild")


def test_other_numbers_beside_two_scores_are_noted():
    scores = {"a": [0.9, 0.2], "b": [0.1, 0.8], "age": [40, 50]}
    results = record(["a", "b"], scores, "binary", positive="b")
    assert (values(results)["accuracy"], findings(results)["columns_unused"]["count"]) == (1, 1)


def test_predicted_labels_that_contradict_the_threshold_get_a_warning():
    model = {"predicted": [1, 0, 1, 0], "score": [0.9, 0.2, 0.4, 0.1]}
    assert findings(record([1, 0, 1, 0], model, "binary"))["label_off_threshold"]["count"] == 1
    assert not findings(record([1, 0, 1, 0], model, "binary", threshold=0.3))


@pytest.mark.parametrize("setting", [{"threshold": 0.5}, {"score_type": "probability"}])
@pytest.mark.parametrize("labels", [[1, 0, 1, 0], [1, 2, 1, 2]])
def test_an_array_of_labels_stays_labels_beside_a_model_with_scores(labels, setting):
    baselines = {"perfect": np.array(labels)}
    results = binary(
        labels, [0.1, 0.8, 0.2, 0.3], positive=labels[1], baselines=baselines, **setting
    )
    accuracy = results["comparisons"]["perfect"]["metrics"]["accuracy"]
    assert (accuracy["baseline"], accuracy["difference"]) == (1, -0.25)


def test_label_map_cannot_turn_a_single_score_round():
    model = {"data": np.array([0.2, 0.7]), "label_map": {0: 1, 1: 0}}
    assert findings(record([0, 1], model, "binary"))["label_map_unused"]["count"] == 2
