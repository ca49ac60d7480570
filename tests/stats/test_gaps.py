"""Gaps between slices, against worked values, Newcombe's interval and fairlearn."""

import math

import polars as pl
import pytest
from scipy.stats import binomtest

from tests.stats.clinical_coverage import outside, simulate
from tests.stats.populations import Design
from tests.tasks.classification.support import binary, record, refusal
from tests.tasks.classification.test_reference_cases import close, expected_of

FAIRLEARN = {"tpr": "recall"} | {
    n: n for n in ("selection_rate", "fpr", "fnr", "precision", "accuracy")
}


def limits(*names, **more):
    return [{"metric": name, "gap": "g", "max": 0.3, **more} for name in names]


def gaps(results):
    return {gap["metric"]: gap for gap in results["gaps"]}


def of_recalls(found, size, **settings):
    groups = [name for name in "abcdef"[: len(found)] for _ in range(size)]
    scores = [0.9 if i < hits else 0.1 for hits in found for i in range(size)]
    truth = {"label": [1] * len(groups), "g": groups}
    return binary(truth, scores, criteria=limits("recall"), **settings)


def test_parity_can_hold_while_the_odds_differ():
    truth = {"label": [1, 1, 0, 0] * 2, "g": list("aaaabbbb")}
    criteria = limits("selection_rate", "sensitivity", "fpr")
    results = record(truth, [1, 1, 0, 0, 1, 0, 1, 0], "binary", criteria=criteria)
    judged = [(c["gap"], c["value"], c["verdict"]) for c in results["criteria"]]
    assert judged == [("g", 0, "pass"), ("g", 0.5, "fail"), ("g", 0.5, "fail")]


def test_a_slice_without_a_value_leaves_the_gap_undefined():
    truth = {"label": [1, 0, 0, 0], "g": list("aabb")}
    results = record(truth, [1, 0, 0, 0], "binary", criteria=limits("recall"))
    assert (results["gaps"][0]["value"], results["verdict"]) == (None, "inconclusive")
    assert results["criteria"][0]["reason_code"] == "slice_undefined"
    assert of_recalls([5], 10)["criteria"][0]["reason_code"] == "one_slice"


def test_a_gap_runs_from_the_lowest_slice_to_the_highest():
    [gap] = of_recalls([5, 2, 6], 10)["gaps"]
    assert (gap["value"], gap["ratio"]) == pytest.approx((0.4, 1 / 3))
    assert (gap["lowest"], gap["highest"]) == ("b", "c")


def newcombe(high, low, size, level):
    a, b = (binomtest(k, size).proportion_ci(level, "wilson") for k in (high, low))
    p, q = high / size, low / size
    return p - q - math.hypot(p - a.low, b.high - q), p - q + math.hypot(a.high - p, q - b.low)


def test_only_the_lower_limit_pays_for_many_slices():
    [two] = of_recalls([90, 60], 100, intervals=True)["gaps"]
    assert two["ci"] == pytest.approx(newcombe(90, 60, 100, 0.95))
    [four] = of_recalls([90, 75, 75, 60], 100, intervals=True)["gaps"]
    assert four["ci"] == pytest.approx([newcombe(90, 60, 100, 1 - 0.05 / 6)[0], two["ci"][1]])


def test_equal_but_small_slices_do_not_prove_a_small_gap():
    results = of_recalls([4, 4], 5, intervals=True, decision_rule="interval")
    assert (results["gaps"][0]["ci"][0], results["verdict"]) == (0, "inconclusive")


def test_gaps_of_each_class_and_of_the_headline():
    truth = {"label": list("xyxy"), "g": list("aabb")}
    results = record(truth, list("xyxx"), criteria=limits("recall", **{"class": "each"}))
    assert [(c["class"], c["value"]) for c in results["criteria"]] == [("x", 0), ("y", 1)]
    results = record(truth, list("xyxx"), slices=[{"column": "g", "gaps": True}])
    assert list(gaps(results)) == results["method"]["headline"]
    assert "gaps" not in record(truth, list("xyxx"), slices="g")


@pytest.mark.parametrize(
    ("more", "cause"),
    [({"slice": {"g": "a"}}, "`slice`"), ({"max": 5}, "0 to 1"), ({"gap": "h"}, "'h'")],
)
def test_a_gap_that_cannot_be_judged_is_refused(more, cause):
    assert cause in refusal(
        {"label": [1, 0], "g": ["a", "b"]}, [1, 0], criteria=limits("accuracy", **more)
    )


@pytest.mark.parametrize("key", ["six_groups", "two_groups", "gaps_by_view_at_threshold"])
def test_gaps_match_fairlearn(reference_data, key):
    if key.endswith("groups"):
        file, threshold = reference_data / "fair-compas" / "compas.csv", 5
        columns = {"label": "two_year_recid", "g": "race", "score": "decile_score"}
    else:
        file, threshold = reference_data / "bin-chexnet-effusion" / "scores.csv", 0.1
        columns = {"label": "label", "g": "view", "score": "score"}
    expected = expected_of(file.parent)["results"][key]
    rows = pl.read_csv(file).select(**columns).filter(pl.col("g").is_in(list(expected["by_group"])))
    settings = {"threshold": threshold, "criteria": limits(*FAIRLEARN.values())}
    found = gaps(binary(rows.drop("score").to_dict(), rows["score"], **settings))
    for theirs, ours in FAIRLEARN.items():
        assert found[ours]["values"] == close(
            {g: v[theirs] for g, v in expected["by_group"].items()}
        )
        assert found[ours]["value"] == close(expected["difference"][theirs])
        assert found[ours]["ratio"] == close(expected["ratio"][theirs])
    odds = max(found["recall"]["value"], found["fpr"]["value"])
    assert odds == close(expected["equalized_odds_difference"])


def test_equal_slices_seldom_show_a_gap_though_their_largest_reads_high():
    found = simulate("gap, 6 equal slices", Design(300), trials=40)["recall"]
    assert found.values.mean() > 0.03
    assert outside(found)[0] <= 0.1
