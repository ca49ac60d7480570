import sys

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from tests.conftest import EXAMPLES
from tests.refusals import assert_refused
from tests.runs.tables import binary, scored, table

PACKAGE = """
import polars as pl
from evalpipe import CustomMetric

def mean_cost(tables):
    rows = tables["samples"]
    cost = (~rows["correct"]).cast(int) * (1 + 4 * (rows["truth"] == "1").cast(int))
    return (cost * rows["weight"]).sum() / rows["weight"].sum()

def found(tables):
    objects = tables["objects"].filter(pl.col("outcome") != "ignored")
    return objects.filter(outcome="tp")["weight"].sum() / objects["weight"].sum()

def metric(compute, **rest):
    return CustomMetric(compute=compute, **{"tasks": ("binary",), "definition": "Cost."} | rest)

cost = metric(mean_cost, direction="lower", bounds=(0, 5))
share_found = metric(found, tasks=("detection",), bounds=(0, 1))
nothing = metric(lambda tables: None)
broken = metric(lambda tables: 1 / 0)
percent = metric(lambda tables: 90, bounds=(0, 1))
"""
NAMES = ("cost", "share_found", "nothing", "broken", "percent", "mean_cost", "absent")


@pytest.fixture(autouse=True)
def install(write, tmp_path, monkeypatch):
    def package(name, version):
        info = f"site/{name}-{version}.dist-info"
        write(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
        points = "".join(f"{metric} = costs:{metric}\n" for metric in NAMES)
        write(f"{info}/entry_points.txt", f"[evalpipe.metrics]\n{points}")

    write("site/costs.py", PACKAGE)
    package("costs", "1.2")
    monkeypatch.syspath_prepend(tmp_path / "site")
    yield package
    sys.modules.pop("costs", None)


def test_a_custom_metric_gets_intervals_slices_baselines_and_criteria(run):
    (label, score), old = scored(120), scored(120, 1)[1]
    cost, old_cost = (((s >= 0.5) != label) * (1 + 4 * label) for s in (score, old))
    halves = {"x": cost[:60].mean(), "y": cost[60:].mean()}
    config = binary(label, score, site=np.repeat(list(halves), 60)) | {
        "metrics": ["cost"],
        "intervals": {"resamples": 200},
        "baselines": {"old": table("old.csv", score=old)},
        "criteria": [{"metric": "cost", "slice": {"site": "each"}, "max": cost.mean()}],
    }
    results = run(config).results
    value, gap = results["metrics"]["cost"], results["comparisons"]["old"]["metrics"]["cost"]
    assert value["value"] == approx(cost.mean())
    assert value["standard_error"] == approx(stats.sem(cost), rel=0.15)
    assert gap["difference"] == approx(cost.mean() - old_cost.mean())
    assert gap["standard_error"] == approx(stats.sem(cost - old_cost), rel=0.15)
    for entry, (site, mean) in zip(results["criteria"], halves.items(), strict=True):
        assert entry["ci"][0] < entry["value"] == approx(mean)
        assert entry["verdict"] == ("fail" if mean > cost.mean() else "pass")
        assert results["slices"]["site"][site].get("worst", False) == (mean > cost.mean())
    recorded = {"direction": "lower", "definition": "Cost.", "provider": "costs 1.2"}
    assert results["method"]["metrics"]["cost"] == recorded


def test_a_custom_metric_keeps_a_name_that_a_later_release_has_built_in(run, write):
    write("site/own-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: own\nVersion: 1\n")
    write("site/own-1.dist-info/entry_points.txt", "[evalpipe.metrics]\nfnr = costs:cost\n")
    results = run(binary(*scored(20)) | {"metrics": ["fnr"], "intervals": False}).results
    assert results["method"]["metrics"]["fnr"]["provider"] == "own 1"


def test_a_custom_metric_on_boxes_is_resampled_by_image_like_a_built_in_one(run):
    flags = "--set", "metrics=[share_found, recall, map]", "--set", "intervals.resamples=50"
    results = run(
        EXAMPLES / "detection.yaml", *flags, "--set", "intervals.method=percentile"
    ).results
    for scope in (results, *results["slices"]["background"].values()):
        ours, built_in = scope["metrics"]["share_found"], scope["metrics"]["recall"]
        assert [ours["value"], *ours["ci"]] == approx([built_in["value"], *built_in["ci"]])


def test_a_custom_metric_may_be_undefined(run):
    done = run(binary(*scored(9)) | {"criteria": [{"metric": "nothing", "min": 0}]})
    assert done.results["metrics"]["nothing"]["reason_code"] == "custom"
    assert (done.value("nothing"), done.results["verdict"]) == (None, "inconclusive")


@pytest.mark.parametrize(
    "name, fact",
    [
        ("broken", "ZeroDivisionError"),
        ("percent", "90.* 0 to 1"),
        ("share_found", "detection.*binary"),
        ("mean_cost", "evalpipe.CustomMetric"),
        ("absent", "no attribute 'absent'"),
    ],
)
def test_a_faulty_custom_metric_is_refused_and_its_package_named(run, name, fact):
    done = run(binary(*scored(9)) | {"metrics": [name]})
    assert_refused(done, "invalid_setting", fact, f"'{name}'.*costs 1.2")


def test_two_packages_may_not_offer_one_name(run, install):
    install("rival", "0.1")
    done = run(binary(*scored(9)) | {"metrics": ["cost"]})
    assert done.status == 2
    assert "costs 1.2 and rival 0.1" in done.stderr
