"""Each label's threshold for a target, by hand and against scikit-learn's curves."""

import numpy as np
import pytest
from sklearn import metrics as sk

from tests.tasks.multilabel.support import NAMES, bits, evaluate, findings, frame, simulated, values

TARGETS = [{"specificity": 0.9}, {"fpr": 0.2}, {"precision": 0.8}, {"recall": 0.9}, {"best": "f1"}]


def test_a_label_that_cannot_meet_the_target_counts_as_0_and_is_named():
    truth = frame(bits("100", "110", "000", "110"))
    scores = frame(np.array([[0.9, 0.9, 0.1], [0.8, 0.2, 0.2], [0.7, 0.8, 0.3], [0.6, 0.1, 0.4]]))
    results = evaluate(truth, scores, operating_points=[{"precision": 0.9}])
    name, found = "recall_at_precision_0.9", values(results)
    assert [found[f"{name}/{label}"] for label in NAMES] == [2 / 3, 0, None]
    assert found[name] == 1 / 3
    [point] = results.operating_points
    assert {label: own.threshold for label, own in point.classes.items()} == {"cat": 0.8}
    assert findings(results)["classes_without_threshold"].count == 1


def test_values_equal_the_best_points_on_scikit_learns_curves():
    truth, scores = simulated(skill=0.6)
    found = values(evaluate(frame(truth), frame(scores), operating_points=TARGETS))
    for label, own_truth, own_scores in zip(NAMES, truth.T, scores.T, strict=True):
        fpr, tpr, _ = sk.roc_curve(own_truth, own_scores, drop_intermediate=False)
        precision, recall, _ = sk.precision_recall_curve(own_truth, own_scores)
        expected = {
            "recall_at_specificity_0.9": tpr[fpr <= 0.1].max(),
            "recall_at_fpr_0.2": tpr[fpr <= 0.2].max(),
            "recall_at_precision_0.8": recall[precision >= 0.8].max(),
            "specificity_at_recall_0.9": 1 - fpr[tpr >= 0.9].min(),
            "best_f1": (2 * precision * recall / np.maximum(precision + recall, 1e-300)).max(),
        }
        assert {name: found[f"{name}/{label}"] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize("score_type", ["probability", "logit"])
def test_the_written_thresholds_give_the_same_counts(run, tmp_path, score_type):
    truth, scores = simulated(skill=0.6)
    scores = (scores - 0.5) * 9 if score_type == "logit" else scores
    truth[::7, 0] = -1
    frame(truth).write_csv(tmp_path / "truth.csv")
    frame(scores).write_csv(tmp_path / "scores.csv")
    config = {"task": "multilabel", "score_type": score_type, "unknown": [-1], "intervals": False}
    config |= {"truth": str(tmp_path / "truth.csv"), "predictions": str(tmp_path / "scores.csv")}
    first = run(config | {"operating_points": [{"recall": 0.9}]})
    second = run(config | {"class_thresholds": str(first.folder / "thresholds/recall_0.9.json")})
    [point] = first.results["operating_points"]
    assert list(point["classes"]) == NAMES
    for label, chosen in point["classes"].items():
        used = second.results["classes"][label]["metrics"]
        assert {name: used[name]["value"] for name in chosen["values"]} == chosen["values"]


def test_a_perfect_specificity_on_five_negatives_has_a_wide_interval():
    truth = np.repeat([[1, 0, 1], [0, 1, 0]], [200, 5], axis=0)
    scores = truth * 0.5 + np.linspace(0.1, 0.4, 205)[:, None]
    keys = {"operating_points": [{"recall": 0.9}], "intervals": {"resamples": 200}}
    found = evaluate(frame(truth), frame(scores), **keys).classes["cat"].metrics
    assert found["specificity_at_recall_0.9"].value == 1
    assert found["specificity_at_recall_0.9"].ci[0] <= 5 / (5 + 1.96**2) + 1e-3  # Wilson, 5 of 5
