"""Values against hand arithmetic, scikit-learn and public cases."""

import json

import numpy as np
import pytest
from sklearn import metrics as sk

from evalpipe.tasks.multilabel.evidence import LabelEvidence
from evalpipe.tasks.multilabel.metrics import multilabel_catalogue
from tests.refusals import refused
from tests.tasks.multilabel.support import (
    NAMES,
    bits,
    doubts,
    evaluate,
    findings,
    frame,
    simulated,
    values,
)

AVERAGES = ("macro", "micro", "weighted")


def assert_holds(found, expected):
    assert {name: found[name] for name in expected} == pytest.approx(expected, abs=1e-9, rel=0)


def test_macro_f1_is_the_mean_of_the_f1s_and_an_empty_row_scores_0():
    results = evaluate(bits("110", "010", "000"), bits("100", "011", "000"))
    expected = {"subset_accuracy": 1 / 3, "hamming_loss": 2 / 9, "f1_samples": 4 / 9}
    expected |= {"f1_micro": 2 / 3, "f1_weighted": 7 / 9, "f1_macro": 5 / 9}
    assert_holds(values(results), expected | {"precision_macro": 2 / 3, "recall_macro": 1 / 2})
    assert findings(results)["f1_of_empty_rows"].count == 1


def test_micro_auc_pools_the_cells():
    scores = np.array([[0.2, 0.8], [0.1, 0.7], [0.1, 0.9], [0.1, 0.9]])
    found = values(evaluate(bits("10", "00", "01", "01"), scores))
    assert_holds(found, {"roc_auc_macro": 1, "roc_auc_micro": 13 / 15})


def test_a_label_without_positives_is_outside_the_means_of_auc_and_ap():
    results = evaluate(bits("10", "00"), np.array([[0.9, 0.2], [0.1, 0.3]]))
    found = values(results)
    assert (found["roc_auc_macro"], found["average_precision_macro"]) == (1, 1)
    assert found["roc_auc/1"] is None and found["average_precision/1"] is None
    assert "labels_without_positives" in findings(results)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("keys", [{"threshold": 0.7}, {"class_thresholds": {0: 0.7}}])
def test_a_score_of_0_7_meets_0_7_in_its_own_precision(dtype, keys):
    scores = np.array([[0.7, 0.1], [0.1, 0.9]], dtype)
    assert values(evaluate(bits("10", "01"), scores, **keys))["tp/0"] == 1


def by_scikit_learn(truth, scores, thresholds=0.5, weights=None):
    called, weighed = scores >= thresholds, {"sample_weight": weights}
    found = {
        "subset_accuracy": sk.accuracy_score(truth, called, **weighed),
        "hamming_loss": sk.hamming_loss(truth, called, **weighed),
        "f1_samples": sk.f1_score(truth, called, average="samples", zero_division=0, **weighed),
    }
    for name in ("precision", "recall", "f1", "roc_auc", "average_precision"):
        given = scores if name in ("roc_auc", "average_precision") else called
        compute = getattr(sk, f"{name}_score")
        found |= {f"{name}_{a}": compute(truth, given, average=a, **weighed) for a in AVERAGES}
        each = compute(truth, given, average=None, **weighed)
        found |= {f"{name}/{label}": value for label, value in zip(NAMES, each, strict=True)}
    return found


def test_thresholds_by_class_and_weights_agree_with_scikit_learn():
    truth, scores = simulated()
    weights = np.random.default_rng(1).random(len(truth)) * 3
    results = evaluate(
        frame(truth, w=weights),
        frame(scores),
        weights="w",
        threshold=0.4,
        class_thresholds={"dog": 0.7},
        intervals=True,
    )
    assert_holds(values(results), by_scikit_learn(truth, scores, [0.4, 0.7, 0.4], weights))
    assert all(results.metrics[name].ci for name in results.method.headline)


def test_logits_are_squashed_one_by_one():
    truth, scores = simulated()
    scores = scores.clip(0.01, 0.99) + 0.001
    results = evaluate(frame(truth), frame(np.log(scores / (1 - scores))), score_type="logit")
    assert_holds(values(results), by_scikit_learn(truth, scores))


def test_raw_scores_are_ranked_but_predict_nothing():
    truth, scores = simulated()
    results = evaluate(frame(truth), frame(10 * scores), intervals=True)
    assert results.metrics["roc_auc_macro"].value == pytest.approx(sk.roc_auc_score(truth, scores))
    assert results.metrics["f1_macro"].reason_code == "no_threshold"
    with refused("missing_setting", "'dog', 'owl'.*`threshold`"):
        evaluate(frame(truth), frame(10 * scores), class_thresholds={"cat": 5})


@pytest.mark.parametrize("how", ["max", "mean"])
def test_aggregate_scores_each_patient_once(how):
    truth, scores = simulated()
    patients = np.arange(len(truth)) // 2
    results = evaluate(
        frame(truth, patient=patients), frame(scores), aggregate={"by": "patient", "score": how}
    )
    joined = getattr(np, how)(scores.reshape(-1, 2, 3), axis=1)
    assert_holds(values(results), by_scikit_learn(truth.reshape(-1, 2, 3).max(axis=1), joined))


def test_a_patient_is_unknown_unless_positive_or_negative_in_every_sample():
    truth = np.array([[1, 0], [0, -1], [0, 1], [0, 0]])
    results = evaluate(
        frame(truth, "ab", patient=[1, 1, 2, 2]),
        frame(bits("11", "11", "11", "11"), "ab"),
        unknown=-1,
        aggregate={"by": "patient", "score": "max"},
    )
    assert_holds(values(results), {"tp/a": 1, "fp/a": 1, "tp/b": 1, "fp/b": 0})


def test_an_unknown_cell_leaves_its_own_label_only():
    truth, scores = simulated()
    known = np.random.default_rng(2).random(truth.shape) > [0.3, 0.5, 0]
    results = evaluate(frame(np.where(known, truth, -1)), frame(scores), unknown=-1)
    called = scores >= 0.5
    expected = {
        "roc_auc_micro": sk.roc_auc_score(truth[known], scores[known]),
        "f1_micro": sk.f1_score(truth[known], called[known]),
        "hamming_loss": (truth != called)[known].mean(),
        "subset_accuracy": ((truth == called) | ~known).all(axis=1).mean(),
    }
    for name, t, s, k in zip(NAMES, truth.T, scores.T, known.T, strict=True):
        expected[f"average_precision/{name}"] = sk.average_precision_score(t[k], s[k])
        expected[f"specificity/{name}"] = sk.recall_score(t[k], s[k] >= 0.5, pos_label=0)
    assert_holds(values(results), expected)
    assert results.accounting.counts["cells_unknown"] == (~known).sum()


def test_only_classes_equals_the_files_without_the_others():
    truth, scores = simulated()
    results = evaluate(frame(truth), frame(scores[:, :2], NAMES[:2]), only_classes=NAMES[:2])
    plain = evaluate(frame(truth[:, :2], NAMES[:2]), frame(scores[:, :2], NAMES[:2]))
    assert values(results) == values(plain)
    assert results.accounting.counts["classes_left_out"] == 1


def test_a_baseline_may_have_its_own_threshold():
    truth, scores = simulated()
    old = {"data": frame(scores), "threshold": 0.8}
    results = evaluate(
        frame(truth), frame(scores), class_thresholds={"cat": 0.2}, baselines={"old": old}
    )
    expected = sk.f1_score(truth, scores >= 0.8, average="macro")
    assert results.comparisons["old"].metrics["f1_macro"].baseline == pytest.approx(expected)


def test_each_influence_is_the_derivative_by_a_samples_weight():
    truth, scores = simulated(40)
    rng = np.random.default_rng(3)
    known, weights = rng.random((3, 40)) > 0.2, rng.random(40) + 0.5
    evidence = LabelEvidence(
        frame(truth)["id"], NAMES, (truth.T == 1) & known, (scores.T >= 0.5) & known,
        "probability", known, scores.T, weights=weights,
    )  # fmt: skip
    step = 1e-6
    nudged = [evidence.tally(1 + step * row / weights) for row in np.eye(40)]
    for metric in multilabel_catalogue(evidence).metrics:
        moved = np.array([np.atleast_1d(metric.compute(tally)) for tally in nudged])
        slopes = (moved - metric.compute(evidence.plain)) / step
        slopes -= weights @ slopes / weights.sum()  # a count grows with the total, which is fixed
        for index, expected in enumerate(slopes.T):
            found = metric.influence.values(evidence.plain, index)
            assert found == pytest.approx(expected, abs=1e-6), metric.key


def test_the_bias_of_macro_ap_is_stated_where_it_is_judged():
    rng = np.random.default_rng(0)
    truth, scores = rng.random((200, 300)) < 0.1, rng.random((200, 300))
    criteria = [{"metric": "average_precision_macro", "min": 0.1}]
    results = evaluate(truth, scores, criteria=criteria)
    # On an endless test set, random scores have the share of positives as their AP.
    seen = results.metrics["average_precision_macro"].value - truth.mean()
    assert float(findings(results)["ap_reads_high"].details["bias"]) == pytest.approx(seen, rel=0.3)
    assert "ap_reads_high" not in findings(evaluate(*simulated(5000), criteria=criteria))


def test_every_value_has_an_interval_beside_a_baseline_of_labels():
    truth, scores = simulated()
    results = evaluate(
        frame(truth),
        frame(scores),
        baselines={"reader": frame(simulated(skill=1)[1] > 0.5)},
        intervals={"metrics": "all", "resamples": 20},
    )
    assert all(value.ci for value in results.metrics.values())
    assert all(value.ci for value in results.classes["cat"].metrics.values())
    compared = results.comparisons["reader"].metrics
    assert compared["f1_macro"].ci and compared["roc_auc_macro"].reason_code == "no_scores"


def published(results, labels):
    """A block of expected.json under our names."""
    found = {name: results[name] for name in ("subset_accuracy", "hamming_loss")}
    found["f1_samples"] = results["samples"]["f1"]
    found |= {f"{m}_{a}": results[a][m] for m in ("precision", "recall", "f1") for a in AVERAGES}
    for name, each in results["per_label"].items():
        found |= {f"{name}/{label}": value for label, value in zip(labels, each, strict=True)}
    return found


@pytest.mark.parametrize(
    ("case", "truth", "predictions", "block"),
    [
        ("ml-chexnet", "labels.npy", "scores.npy", "at_0.5"),
        ("ml-chexnet", "labels.npy", "scores.npy", "at_0.1"),
        ("ml-ecg-code-test", "gold_standard.csv", "scores.npy", "at_0.5"),
        ("ml-ecg-code-test", "gold_standard.csv", "scores.npy", "at_published_thresholds"),
        ("ml-ecg-code-test", "gold_standard.csv", "dnn.csv", "at_published_thresholds"),
        ("ml-ecg-code-test", "gold_standard.csv", *["cardiology_residents"] * 2),
    ],
)
def test_public_cases(reference_data, case, truth, predictions, block):
    folder = reference_data / case
    reference = json.loads((folder / "expected.json").read_text())
    labels, has_scores = reference["labels"], predictions == "scores.npy"
    keys = {"classes": folder / "classes.txt"} if truth == "labels.npy" else {}
    if block == "at_0.1":
        keys["threshold"] = 0.1
    if block == "at_published_thresholds" and has_scores:
        keys["class_thresholds"] = dict(zip(labels, reference["thresholds"], strict=True))
    results = evaluate(folder / truth, next(folder.glob(f"{predictions}*")), **keys)
    expected = published(reference["results"][block], labels)
    for name in ("roc_auc", "average_precision") if has_scores else ():
        ranked = reference["results"]["ranking"][name]
        expected |= {f"{name}_{average}": ranked[average] for average in AVERAGES}
        expected |= {f"{name}/{k}": v for k, v in zip(labels, ranked["per_label"], strict=True)}
    found = values(results)
    # scikit-learn gives 0 for the precision of a label that is never predicted.
    undefined = [name for name in expected if found[name] is None]
    assert len(undefined) == reference["results"][block]["labels_never_predicted"]
    assert_holds(found | dict.fromkeys(undefined, 0), expected)
    assert not doubts(results)
    assert list(results.classes) == labels
