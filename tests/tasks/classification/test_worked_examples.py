"""Small cases whose values are worked out by hand."""

import math

import numpy as np
import pytest
from pytest import approx

from tests.refusals import refused
from tests.tasks.classification.support import (
    binary,
    confusion,
    findings,
    per_class,
    record,
    refusal,
    values,
)


def picked(results, *names):
    return [values(results)[name] for name in names]


def test_one_hit_among_ten_positives():
    results = binary([1] * 10 + [0] * 90, [0.9] + [0.1] * 99)
    assert picked(results, "accuracy", "precision", "recall", "f1") == approx(
        [0.91, 1, 0.1, 2 / 11]
    )
    assert results["majority"]["label"] == "0"
    assert results["majority"]["metrics"]["accuracy"]["value"] == 0.9


@pytest.mark.parametrize(
    ("truth", "errors"), [("dog", [0, 0, 0]), ("lion", [1, 0, 0]), ("cat", [1, 1, 0])]
)
def test_top_k_of_five_scores(truth, errors):
    scores = {"cat": [0.1], "dog": [0.6], "house": [0.05], "ball": [0.05], "lion": [0.2]}
    results = record([truth], scores, top_k=[1, 2, 5])
    assert picked(results, "top1_error", "top2_error", "top5_error") == errors
    assert findings(results)["top_k_trivial"]["details"]["k"] == "5"


def test_everything_called_positive():
    results = binary([1] * 99 + [0], [0.9] * 100)
    assert picked(results, "f1", "fpr") == approx([198 / 199, 1])
    assert picked(results, "npv", "mcc") == [None, None]
    assert "one_class_predicted" in findings(results)


def test_the_positive_class_is_never_guessed():
    truth, scores = ["fraud", "ok"], [0.9, 0.1]
    assert "positive:" in refusal(truth, {"score": scores}, "binary")
    with refused("unknown_class", r"'frad'.*'fraud'\?"):
        record(truth, {"score": scores}, "binary", positive="frad")
    assert values(binary(truth, scores, positive="fraud"))["roc_auc"] == 1
    swapped = binary(truth, scores, positive="ok")
    assert values(swapped)["roc_auc"] == 0
    assert "`positive: fraud`" in findings(swapped)["auc_below_half"]["message"]


@pytest.mark.parametrize("truth", [[0, 1], [False, True], ["FALSE", "TRUE"], ["0.0", "1.0"]])
def test_usual_pairs_name_their_positive_class(truth):
    assert picked(binary(truth, [0.2, 0.8]), "tp", "tn") == [1, 1]


@pytest.mark.parametrize(
    ("score_type", "on_it"),
    [("probability", 0.5), ("logit", 0.0), ("log_probability", math.log(0.5))],
)
def test_a_score_on_the_threshold_is_positive(score_type, on_it):
    results = binary([1, 0], [on_it, on_it - 1e-9], score_type=score_type)
    assert picked(results, "tp", "fp") == [1, 0]


def test_raw_scores_have_no_default_threshold():
    results = binary([1, 0, 0], [7.0, 2.0, -3.0])
    assert picked(results, "roc_auc", "accuracy", "tp", "brier") == [1, None, None, None]
    assert results["metrics"]["accuracy"]["reason_code"] == "no_threshold"
    assert picked(binary([1, 0, 0], [7.0, 2.0, -3.0], threshold=2), "tp", "fp") == [1, 1]


def test_large_logits_keep_their_order_and_their_loss():
    assert values(binary([0, 1], [50.0, 60.0], score_type="logit"))["roc_auc"] == 1
    loss = values(binary([0, 1], [33.0, -33.0], score_type="logit"))["log_loss"]
    assert loss == approx(33, abs=1e-9)


def test_two_logit_columns_score_as_their_difference():
    results = record([0, 1], np.array([[9.0, 8.0], [1.0, 2.0]]), "binary", score_type="logit")
    assert picked(results, "roc_auc", "accuracy") == [1, 1]


def test_a_class_never_predicted_counts_as_zero():
    results = record([*"aabc"], [*"aabb"])
    assert per_class(results, "precision") == [1, 0.5, None]
    assert picked(results, "precision_macro", "f1_macro") == approx([0.5, 5 / 9])
    assert "'c'" in findings(results)["never_predicted"]["message"]


def test_a_class_that_occurs_nowhere_is_outside_the_mean():
    results = record([*"aab"], {"predicted": [*"aab"]}, classes=[*"abc"])
    assert per_class(results, "f1") == [1, 1, None]
    assert picked(results, "f1_macro", "specificity_macro") == [1, 1]
    assert "'c'" in findings(results)["classes_absent"]["message"]


def test_a_label_that_only_the_model_uses():
    results = record([*"aabb"], [*"aabz"])
    assert picked(results, "f1_macro", "balanced_accuracy") == approx([5 / 9, 0.75])
    assert confusion(results) == [[2, 0, 0], [0, 1, 1], [0, 0, 0]]
    assert "only_predicted" in findings(results)
    with refused("unknown_class", "row 4: .*'z'"):
        record([*"aabb"], [*"aabz"], classes=[*"ab"])


def test_macro_f1_is_the_mean_of_class_f1s():
    assert values(record([*"aaab"], [*"abbb"]))["f1_macro"] == 0.5


@pytest.mark.parametrize("step", [1, -1])
def test_equal_scores_are_one_roc_step(step):
    results = binary([0, 0, 1, 1][::step], [0.1, 0.5, 0.5, 0.9][::step])
    assert values(results)["roc_auc"] == 0.875
    assert list(results["diagnostics"]["curves"]["roc"].values()) == [
        [0, 0, 0.5, 1],
        [0, 0.5, 1, 1],
    ]


def test_auc_averages_the_classes_that_have_truth():
    scores = {"a": [0.33, 0.2], "b": [0.33, 0.7], "c": [0.33, 0.1]}
    results = record([*"ab"], scores)
    assert per_class(results, "roc_auc") == [1, 1, None]
    assert values(results)["roc_auc_macro"] == 1
    assert record([*"ab"], [*"aa"])["metrics"]["roc_auc_macro"]["reason_code"] == "no_scores"


@pytest.mark.parametrize(("truth", "right"), [("a", 1), ("b", 0)])
def test_equal_scores_go_to_the_earlier_class(truth, right):
    results = record([truth], {"c": [0.2], "b": [0.4], "a": [0.4]}, classes=[*"abc"])
    assert picked(results, "accuracy", "top1_accuracy") == [right, right]


def test_score_columns_bind_by_name():
    results = record(
        [2, 10, 1], {"10": [0.1, 0.8, 0.1], "1": [0.1, 0.1, 0.8], "2": [0.8, 0.1, 0.1]}
    )
    assert list(results["classes"]) == ["1", "2", "10"]
    assert values(results)["accuracy"] == 1


def test_class_weights_replace_support():
    truth, predicted = [*"aaab"], [*"abbb"]
    assert values(record(truth, predicted))["recall_weighted"] == 0.5
    weighted = record(truth, predicted, class_weights={"a": 1, "b": 3})
    assert values(weighted)["recall_weighted"] == approx((1 / 3 + 3) / 4)
    with refused("missing_setting", "weight.*'b'"):
        record(truth, predicted, class_weights={"a": 1})


@pytest.mark.parametrize(
    ("target", "limit", "recall", "threshold"),
    [("specificity", 0.75, 2 / 3, 0.7), ("fpr", 0.00001, 1 / 3, 0.9), ("precision", 0.6, 1, 0.4)],
)
def test_operating_points(target, limit, recall, threshold):
    truth, scores = [1, 0, 1, 0, 1, 0, 0], [0.9, 0.8, 0.7, 0.6, 0.4, 0.3, 0.1]
    name = f"recall_at_{target}_{limit:f}".rstrip("0")
    results = binary(
        truth, scores, operating_points=[{target: limit}], criteria=[{"metric": name, "min": 0.3}]
    )
    [point] = results["operating_points"]
    assert [values(results)[name], point["threshold"]] == approx([recall, threshold])
    assert point["chosen_on_test_data"]
    assert (results["criteria"][0]["verdict"], results["verdict"]) == ("pass", "inconclusive")


def test_calibration_bins_and_confident_mistakes():
    results = binary([1, 0, 0, 1], [0.9, 0.9, 0.1, 0.3])
    assert values(results)["ece"] == approx((2 * 0.4 + 0.1 + 0.7) / 4)
    bins = [list(entry.values()) for entry in results["diagnostics"]["reliability"]]
    assert bins == [[0.1, 0, 1], [0.3, 1, 1], [0.9, 0.5, 2]]
    assert [mistake["id"] for mistake in results["diagnostics"]["mistakes"]] == ["1", "3"]


def test_confused_pairs_give_both_directions():
    first = record([*"aaaabbc"], [*"bbbaabc"])["diagnostics"]["confused_pairs"][0]
    assert list(first.values()) == ["a", "b", 3, 0.75, 1]


def test_counts_do_not_overflow_32_bits():
    truth = np.arange(140_000) % 2
    results = record(truth, truth * 0.5 + 0.25, "binary")
    assert picked(results, "roc_auc", "mcc", "tn") == [1, 1, 70_000]
