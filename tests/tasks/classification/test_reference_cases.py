"""Public data sets, against the values of scikit-learn and pROC."""

import json

import numpy as np
import pytest

from tests.tasks.classification.support import confusion, per_class, values

AVERAGES = ("macro", "micro", "weighted")
RENAMED = {"matthews_corrcoef": "mcc", "cohen_kappa": "kappa", "false_positive_rate": "fpr"}
BINARY = {
    "bin-imdb": ("probabilities.npy", "probability"),
    "bin-adrenalmnist": ("log_probabilities.npy", "log_probability"),
    "bin-verification-imbalanced": ("log_probabilities.npy", "log_probability"),
}
RANKED = [f"{name}_{kind}" for name in ("roc_auc", "average_precision") for kind in AVERAGES]


def close(expected):
    return pytest.approx(expected, abs=1e-9, rel=0)


def expected_of(folder):
    return json.loads((folder / "expected.json").read_text())


def arrays(folder, predictions, **settings):
    return {"truth": folder / "labels.npy", "predictions": folder / predictions, **settings}


def assert_counts_match(results, expected):
    found = values(results)
    for name in ("accuracy", "balanced_accuracy", "matthews_corrcoef", "cohen_kappa"):
        assert found[RENAMED.get(name, name)] == close(expected[name]), name
    for kind in AVERAGES:
        assert {n: found[f"{n}_{kind}"] for n in expected[kind]} == close(expected[kind]), kind
        assert found[f"fpr_{kind}"] == close(1 - expected[kind]["specificity"])
    for name, wanted in expected["per_class"].items():
        if name == "support":
            assert [entry["support"] for entry in results["classes"].values()] == wanted
        else:
            assert per_class(results, RENAMED.get(name, name)) == close(wanted), name
    if "confusion_matrix" in expected:
        assert confusion(results) == expected["confusion_matrix"]


@pytest.mark.parametrize(
    ("case", "truth", "predictions", "score_type"),
    [
        ("cls-cifar10", "labels.npy", "probabilities.npy", None),
        ("cls-cifar10", "ground_truth.csv", "predictions.csv", None),
        ("cls-cifar100-logits", "labels.npy", "logits.npy", "logit"),
    ],
)
def test_class_scores(run, reference_data, case, truth, predictions, score_type):
    folder = reference_data / case
    expected = expected_of(folder)["results"]
    config = {
        "task": "multiclass",
        "truth": folder / truth,
        "predictions": folder / predictions,
        "classes": folder / "classes.txt",
        "score_type": score_type,
        "top_k": [1, 2, 3, 5],
        "intervals": False,
    }
    results = run(config).results
    assert_counts_match(results, expected)
    found = values(results)
    for k, accuracy in expected["top_k_accuracy"].items():
        assert [found[f"top{k}_accuracy"], found[f"top{k}_error"]] == close(
            [accuracy, 1 - accuracy]
        )
    assert found["log_loss"] == close(expected["log_loss"])
    assert per_class(results, "roc_auc") == close(expected["roc_auc_ovr"]["per_class"])
    assert results["findings"] == []

    found = values(run({**config, "metrics": RANKED}).results)
    for kind in AVERAGES:
        assert found[f"roc_auc_{kind}"] == close(expected["roc_auc_ovr"][kind])
        assert found[f"average_precision_{kind}"] == close(expected["average_precision"][kind])


def test_undeclared_logits_are_ranked_as_given(run, reference_data):
    folder = reference_data / "cls-cifar100-logits"
    metrics = ["roc_auc_macro", "log_loss"]
    done = run(arrays(folder, "logits.npy", task="multiclass", metrics=metrics, intervals=False))
    expected = expected_of(folder)["results"]
    assert done.value("roc_auc_macro") == close(expected["roc_auc_ovr_macro_on_raw_scores"])
    assert done.value("log_loss") is None
    assert "score_type: logit" in done.findings["raw_scores"]["message"]


def test_imagenet_labels(run, reference_data):
    folder = reference_data / "cls-imagenet-labels"
    expected = expected_of(folder)["results"]
    results = run(
        arrays(folder, "predicted_labels.npy", task="multiclass", intervals=False)
    ).results
    assert_counts_match(results, expected)
    matrix = np.array(confusion(results))
    assert np.count_nonzero(matrix) == expected["confusion_matrix_nonzero_cells"]
    largest = expected["largest_confusions_true_predicted_count"]
    assert [[row, column, matrix[row, column]] for row, column, _ in largest] == largest
    pairs = results["diagnostics"]["confused_pairs"][: len(largest)]
    assert [pair["count"] for pair in pairs] == [count for _, _, count in largest]


@pytest.mark.parametrize("case", BINARY)
def test_binary_arrays(run, reference_data, case):
    folder, (predictions, score_type) = reference_data / case, BINARY[case]
    reference = expected_of(folder)
    expected, delong = reference["results"], reference["delong"]["auc"]["score"]
    config = arrays(folder, predictions, task="binary", score_type=score_type)
    results = run({**config, "intervals": {"method": "delong"}}).results
    found = values(results)
    wanted = {RENAMED.get(name, name): v for name, v in expected["at_threshold"].items()}
    del wanted["rule"], wanted["scores_equal_to_threshold"]
    wanted |= {name: expected[name] for name in ("roc_auc", "average_precision")}
    wanted["npv"] = wanted["tn"] / (wanted["tn"] + wanted["fn"])
    assert {name: found[name] for name in wanted} == close(wanted)
    auc = results["metrics"]["roc_auc"]
    assert auc["ci_method"] == "delong"
    assert auc["ci"] == close([delong["ci_low"], delong["ci_high"]])
    assert auc["standard_error"] ** 2 == pytest.approx(delong["variance"], rel=1e-9)

    config["intervals"] = False
    assert_counts_match(run({**config, "task": "multiclass"}).results, expected["by_argmax"])
    if odds := expected.get("roc_auc_on_log_odds_column1_minus_column0"):
        assert run({**config, "score_type": "logit"}).value("roc_auc") == close(odds)


@pytest.mark.parametrize("marker", ["wfns", "ndka", "s100b"])
def test_asah_markers(run, reference_data, marker):
    folder = reference_data / "bin-asah"
    reference = expected_of(folder)
    expected, delong = reference["results"][marker], reference["delong"]
    tests = {
        pair.split(" vs ")[1]: test
        for pair, test in delong["tests"].items()
        if pair.startswith(marker)
    }

    def column(role, name):
        return {"path": folder / "asah.csv", "columns": {role: name}}

    results = run(
        {
            "task": "binary",
            "positive": "Poor",
            "truth": column("label", "outcome"),
            "predictions": column("score", marker),
            "baselines": {other: column("score", other) for other in tests},
            "intervals": {"method": "delong"},
        }
    ).results
    for name in ("roc_auc", "average_precision"):
        assert values(results)[name] == close(expected[name])
    interval = delong["auc"][marker]
    assert results["metrics"]["roc_auc"]["ci"] == close([interval["ci_low"], interval["ci_high"]])
    x, y = results["diagnostics"]["curves"]["roc"].values()
    assert (x, y) == (close(expected["roc_curve"]["fpr"]), close(expected["roc_curve"]["tpr"]))
    for other, test in tests.items():
        found = results["comparisons"][other]["metrics"]["roc_auc"]
        assert found["p_value"] == close(test["p_value"])
        assert found["difference"] / found["standard_error"] == close(test["z"])
        assert found["ci"] == close([test["difference_ci_low"], test["difference_ci_high"]])


@pytest.mark.parametrize(
    ("benchmark_name", "case", "predictions"),
    [
        ("cifar10", "cls-cifar10", "predictions.csv"),
        ("cifar100@1", "cls-cifar100-logits", "logits.npy"),
        ("imagenet-1k", "cls-imagenet-labels", "predicted_labels.npy"),
    ],
)
def test_a_benchmark_needs_only_the_two_paths(
    run, reference_data, benchmark_name, case, predictions
):
    folder = reference_data / case
    expected = expected_of(folder)["results"]
    done = run(arrays(folder, predictions, extends=benchmark_name, intervals=False))
    assert done.value("top1_error") == close(1 - expected["accuracy"])
    assert done.value("f1_macro") == close(expected["macro"]["f1"])
    top5 = expected.get("top_k_accuracy", {}).get("5")
    assert done.value("top5_accuracy") == (top5 and close(top5))
    assert per_class(done.results, "recall") == close(expected["per_class"]["recall"])
    assert done.results["method"]["standard"]


def test_a_subset_or_a_changed_setting_departs_from_the_benchmark(run, reference_data):
    for name in ("labels", "probabilities"):
        np.save(name, np.load(reference_data / "cls-cifar10" / f"{name}.npy")[:500])
    config = "extends: cifar10\ntruth: labels.npy\npredictions: probabilities.npy\nintervals: no"
    method = run(config, "--set", "top_k=[1, 3]").results["method"]
    assert not method["standard"]
    assert method["departures"] == [
        {"setting": "top_k", "standard": "[1, 5]", "used": "[1, 3]"},
        {"setting": "samples", "standard": "10000", "used": "500"},
    ]
