import json

import numpy as np
import pytest
from pytest import approx
from sklearn import metrics
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests

from tests.runs.tables import binary, multiclass, scored, table


def mcnemar_p(ours, theirs):
    counts = [[0, (ours & ~theirs).sum()], [(~ours & theirs).sum(), 0]]
    return mcnemar(counts, exact=False, correction=False).pvalue


def test_shared_denominators_get_mcnemar_and_holm(run):
    label, score = scored(200)
    others = {"near": scored(200, 1)[1], "poor": scored(200, 2)[1][::-1]}
    # The baselines' rows come in another order.
    files = {
        n: table(f"{n}.csv", id=np.arange(200)[::-1], score=s[::-1]) for n, s in others.items()
    }
    config = binary(label, score) | {"baselines": files}
    found = run(config | {"intervals": {"resamples": 20, "metrics": "all"}}).results["comparisons"]
    for name, rows in (
        ("accuracy", label >= 0),
        ("recall", label == 1),
        ("specificity", label == 0),
    ):
        ours, *theirs = (((s >= 0.5) == label)[rows] for s in (score, *others.values()))
        p_values = [mcnemar_p(ours, other) for other in theirs]
        entries = [found[baseline]["metrics"][name] for baseline in others]
        assert [e["difference"] for e in entries] == approx(
            [ours.mean() - t.mean() for t in theirs]
        )
        assert [e["p_value"] for e in entries] == approx(p_values)
        assert [e["p_holm"] for e in entries] == approx(multipletests(p_values, method="holm")[1])
        assert {(e["ci_method"], e["p_method"]) for e in entries} == {
            ("tango", "mcnemar_asymptotic")
        }
    near = found["near"]["metrics"]
    assert near["fpr"]["p_value"] == approx(near["specificity"]["p_value"])
    assert [near[name]["p_method"] for name in ("precision", "roc_auc")] == ["paired_t"] * 2


def test_the_paired_interval_equals_a_published_example(run):
    # The table [[59, 6], [16, 80]] of Cavo et al. (2012), as R's contingencytables prints it.
    ours, theirs = "a" * 65 + "b" * 96, "a" * 59 + "b" * 6 + "a" * 16 + "b" * 80
    baselines = {"old": table("old.csv", label=list(theirs))}
    done = run(multiclass("a" * 161, ours) | {"baselines": baselines})
    interval = done.results["comparisons"]["old"]["metrics"]["accuracy"]["ci"]
    assert interval == approx([-0.1240, -0.0054], abs=5e-5)


def test_per_class_rates_get_mcnemar(run):
    truth, ours, theirs = np.random.RandomState(0).choice(list("abc"), (3, 90))
    config = multiclass(truth, ours) | {"baselines": {"old": table("old.csv", label=theirs)}}
    done = run(config | {"intervals": {"resamples": 20, "metrics": "all"}})
    for name, entries in done.results["comparisons"]["old"]["classes"].items():
        for metric in ("recall", "specificity", "fpr"):
            rows = (truth == name) == (metric == "recall")
            expected = mcnemar_p(ours[rows] == name, theirs[rows] == name)
            assert entries[metric]["p_value"] == approx(expected), (name, metric)


def test_paired_delong_equals_proc(run, reference_data):
    folder = reference_data / "bin-asah"
    expected = json.loads((folder / "expected.json").read_text())["delong"]

    def source(**columns):
        return {"path": folder / "asah.csv", "columns": columns}

    config = {
        "task": "binary",
        "positive": "Poor",
        "metrics": ["roc_auc"],
        "intervals": {"method": "delong"},
    }
    config |= {"truth": source(label="outcome"), "predictions": source(score="wfns")}
    results = run(config | {"baselines": {n: source(score=n) for n in ("ndka", "s100b")}}).results
    own = expected["auc"]["wfns"]
    assert results["metrics"]["roc_auc"]["ci"] == approx([own["ci_low"], own["ci_high"]], abs=1e-9)
    for name in ("ndka", "s100b"):
        entry = results["comparisons"][name]["metrics"]["roc_auc"]
        test = expected["tests"][f"wfns vs {name}"]
        assert [entry["p_value"], *entry["ci"]] == approx(
            [test["p_value"], test["difference_ci_low"], test["difference_ci_high"]], abs=1e-9
        )


@pytest.mark.parametrize("on_missing", ["error", "exclude"])
def test_a_baseline_that_lacks_a_sample_is_an_error(run, on_missing):
    baselines = {"old": table("old.csv", label=list("aba"))}
    done = run(multiclass("abab", "abab") | {"baselines": baselines, "on_missing": on_missing})
    assert done.status == 2
    assert "old.csv" in done.stderr


def test_a_baseline_without_scores_leaves_ranking_differences_undefined(run):
    config = binary([0, 1, 0, 1], [0.1, 0.9, 0.6, 0.7])
    done = run(config | {"baselines": {"old": table("old.csv", label=[0, 1, 1, 0])}})
    found = done.results["comparisons"]["old"]["metrics"]
    assert (found["roc_auc"]["difference"], found["roc_auc"]["reason_code"]) == (None, "no_scores")
    assert found["accuracy"]["difference"] == 0.25


def test_the_classes_that_moved_most_come_first(run):
    # F1 of a, b, c, d, e: 1, 1, 1/2, 1/2, 1 against 4/5, 2/3, 1, 1, 1.
    baselines = {"old": table("old.csv", label=list("aaabccddee"))}
    done = run(multiclass("aabbccddee", "aabbcddcee") | {"baselines": baselines})
    comparison = done.results["comparisons"]["old"]
    assert (comparison["gained"], comparison["lost"]) == (["b", "a"], ["c", "d"])


def test_the_majority_baseline_always_answers_with_the_commonest_class(run):
    truth = "a" * 5 + "b" * 90 + "c" * 5
    majority = run(multiclass(truth, "a" + "b" * 99)).results["majority"]
    values = {name: entry["value"] for name, entry in majority["metrics"].items()}
    assert (majority["label"], values["accuracy"]) == ("b", 0.9)
    assert values["balanced_accuracy"] == approx(1 / 3)
    assert values["f1_macro"] == approx(metrics.f1_score(list(truth), ["b"] * 100, average="macro"))
