"""Thresholds for each class: chosen on one set of data, and used on another."""

import json

import numpy as np
import polars as pl
import pytest

from evalpipe.metrics.evidence import Stored
from evalpipe.metrics.operating_points import targets_of
from evalpipe.tasks.detection.items import object_items
from evalpipe.tasks.detection.operating_points import achieved_by_class
from tests.refusals import assert_refused
from tests.tasks.detection.scenes import box, data_set, found, random_scene, repeated
from tests.tasks.detection.stored import evidence_of, tables_of
from tests.tasks.detection.test_reference import by_class

POINTS = [{"precision": 0.75}, {"recall": 0.5}, {"best": "f1"}]


def at(place):
    return (100 * place, 0, 50, 50)


# Four cats, found in the order hit, miss, hit, hit, miss, and then a hit tied with two misses.
# One dog, found after a miss. The fox is never found.
TRUTH = data_set(
    [*(box(at(i)) for i in range(4)), box(at(4), label=2), box(at(5), label=3)],
    classes=("cat", "dog", "fox"),
)
CATS = [(0, 0.9), (9, 0.8), (1, 0.7), (2, 0.6), (9, 0.4), (3, 0.2), (9, 0.2), (9, 0.2)]
FOUND = [found(at(place), score) for place, score in CATS]
FOUND += [found(at(9), 0.35, label=2), found(at(4), 0.3, label=2)]


def chosen(done, name):
    by_class = json.loads((done.folder / "thresholds" / f"{name}.json").read_text(encoding="utf-8"))
    assert by_class.pop("_fitted_on")["truth"] == done.results["inputs"][0]["sha256"]
    return by_class


def test_thresholds_worked_by_hand(score):
    done = score(TRUTH, FOUND, operating_points=[*POINTS, {"recall": "100%"}])
    assert chosen(done, "precision_0.75") == {"cat": 0.6}
    assert chosen(done, "recall_0.5") == chosen(done, "best_f1") == {"cat": 0.6, "dog": 0.3}
    assert chosen(done, "recall_1") == {"cat": 0.2, "dog": 0.3}
    for name, values in {
        "recall_at_precision_0.75": [0.75, 0, 0],
        "precision_at_recall_0.5": [0.75, 0.5, 0],
        "precision_at_recall_1": [0.5, 0.5, 0],
        "best_f1": [0.75, 2 / 3, 0],
    }.items():
        assert list(by_class(done.results, name).values()) == pytest.approx(values)
        assert done.value(name) == pytest.approx(np.mean(values))
    unmet = [f for f in done.results["findings"] if f["code"] == "classes_without_threshold"]
    assert [finding["count"] for finding in unmet] == [2, 1, 1, 1]


@pytest.mark.parametrize("seed", range(2))
def test_the_written_file_gives_the_chosen_counts(score, seed):
    """The classes are named 0 to 5 and have the ids 1 to 6, so a name is also another's id."""
    truth, results = random_scene(seed)
    for category in truth["categories"]:
        category["name"] = str(category["id"] - 1)
    first = score(truth, results, operating_points=[{"best": "f1"}])
    second = score(truth, results, class_thresholds=first.folder / "thresholds/best_f1.json")
    [point] = first.results["operating_points"]
    assert len(point["classes"]) > 1
    for name, entry in point["classes"].items():
        used = second.results["classes"][name]["metrics"]
        assert {key: used[key]["value"] for key in entry["values"]} == entry["values"]
    assert second.value("map") == first.value("map")


@pytest.mark.parametrize(
    "target", targets_of([("precision", 0.3), ("recall", 0.3), ("f1", None)], has_negatives=False)
)
def test_a_draw_equals_repeated_images(score, target):
    truth, results = random_scene(1)
    weights = np.random.default_rng(0).integers(0, 3, len(truth["images"]))
    drawn = achieved_by_class(evidence_of(score(truth, results)).tally(weights), target)
    plain = achieved_by_class(evidence_of(score(*repeated(truth, results, weights))).plain, target)
    assert np.nansum(plain) > 0
    assert drawn == pytest.approx(plain, nan_ok=True)


def test_other_classes_take_the_score_threshold_and_the_explorer_agrees(score):
    done = score(TRUTH, FOUND, class_thresholds={"dog": 0.3}, score_threshold=0.7)
    assert by_class(done.results, "tp") == {"cat": 2, "dog": 1, "fox": 0}
    assert [done.value(name) for name in ("tp", "fp", "fn")] == [3, 2, 3]
    assert done.findings["classes_at_usual_threshold"]["count"] == 2
    assert "class_thresholds:1#" in done.results["signature"]

    stored = Stored(tables_of(done), [], done.results["method"]["parameters"])
    rows = object_items(stored).rows.filter(pl.col("weight") > 0)
    is_truth, taken = rows["side"] == "truth", rows["taken"]
    counts = [is_truth & taken, ~is_truth & taken, is_truth & ~taken]
    assert [which.sum() for which in counts] == [3, 2, 3]


def test_a_baselines_own_threshold_replaces_all_others(score, write):
    path = write("old.json", FOUND)
    baselines = {"own": {"path": path, "threshold": 0.85}, "same": path}
    done = score(TRUTH, FOUND, class_thresholds={"dog": 0.3}, baselines=baselines)
    found_by = {k: c["metrics"]["tp"]["baseline"] for k, c in done.results["comparisons"].items()}
    assert found_by == {"own": 1, "same": 4}


def test_verify_knows_the_file(score, cli):
    done = score(TRUTH, FOUND, operating_points=POINTS)
    verify = ("verify", done.folder, "--data-root", done.folder.parent)
    checked = cli(*verify)
    assert (checked.status, "thresholds/" in checked.stdout) == (0, True)
    (done.folder / "thresholds/best_f1.json").write_text('{"cat": 0.1}')
    checked = cli(*verify)
    assert checked.status == 1
    assert "best_f1.json is not what results.json gives" in checked.stdout + checked.stderr


@pytest.mark.parametrize(
    ("results", "settings", "code", "fact"),
    [
        (FOUND, {"operating_points": [{"specificity": 0.9}]}, "invalid_setting", "specificity"),
        (FOUND, {"class_thresholds": {"cow": 0.3}}, "unknown_class", "'cow'"),
        (
            [found(at(0), 7)],
            {"class_thresholds": {"cat": 3}},
            "missing_setting",
            "`score_threshold`",
        ),
    ],
)
def test_refusals(score, results, settings, code, fact):
    done = score(TRUTH, results, **settings)
    assert_refused(done, code, fact)
