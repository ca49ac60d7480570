"""`intervals.method`, and what an auditor can compute again from results.json."""

import json
from pathlib import Path

import numpy as np
import pytest
from pytest import approx
from scipy import stats
from statsmodels.stats.proportion import proportion_confint

from tests.runs.tables import binary, scored


def with_baseline(size=150, **intervals):
    label, score = scored(size)
    config = binary(label, score, old=scored(size, 1)[1], patient=np.arange(size) // 3)
    old = {"path": config["truth"], "columns": {"score": "old"}}
    return config | {"baselines": {"old": old}, "intervals": intervals}


@pytest.mark.parametrize("group", [None, "patient"])
def test_default_limits_follow_from_the_record(run, group):
    results = run(with_baseline(group=group, metrics=["log_loss"])).results
    for name in ("f1", "roc_auc", "average_precision"):
        entry = results["metrics"][name]
        v, n = entry["value"], entry["n_effective"]
        assert n == approx(v * (1 - v) / entry["standard_error"] ** 2)
        alpha = 2 * stats.norm.sf(stats.t.isf(0.025, entry["degrees_of_freedom"]))
        assert entry["ci"] == approx(proportion_confint(v * n, n, alpha, "wilson"), abs=1e-9)

        gap = results["comparisons"]["old"]["metrics"][name]
        t = stats.t(gap["degrees_of_freedom"], gap["difference"], gap["standard_error"])
        assert gap["ci"] == approx(t.interval(0.95), abs=1e-9)
        assert gap["p_value"] == approx(2 * min(t.cdf(0), t.sf(0)), abs=1e-9)
    loss = results["metrics"]["log_loss"]
    on_log = (
        loss["degrees_of_freedom"],
        np.log(loss["value"]),
        loss["standard_error"] / loss["value"],
    )
    assert loss["ci"] == approx(np.exp(stats.t.interval(0.95, *on_log)), abs=1e-9)


def methods(done):
    return {name: e["ci_method"] for name, e in done.results["metrics"].items() if "ci" in e}


def test_one_name_applies_to_the_metrics_that_it_suits(run):
    done = run(with_baseline(method="Clopper_Pearson"))
    recall = done.results["metrics"]["recall"]
    exact = stats.binomtest(recall["numerator"], recall["denominator"]).proportion_ci()
    assert recall["ci"] == approx(exact, abs=1e-9)
    assert [methods(done)[name] for name in ("recall", "f1")] == [
        "clopper_pearson",
        "effective_wilson",
    ]
    assert done.results["signature"] != run(with_baseline()).results["signature"]


def test_a_metric_that_is_given_a_method_gets_an_interval(run):
    found = methods(run(with_baseline(method={"auc": "delong", "mcc": "percentile"}, resamples=50)))
    assert [found[name] for name in ("roc_auc", "mcc", "recall")] == [
        "delong",
        "percentile",
        "wilson",
    ]


@pytest.mark.parametrize(
    "intervals, message",
    [
        ({"version": 1}, "Delete `version`"),
        ({"method": "wald"}, "wilson"),
        ({"method": {"f1": "wilson"}}, "'f1'"),
        ({"method": {"recal": "wilson"}}, "no metric 'recal'"),
        ({"method": "delong", "group": "patient"}, "without groups"),
        ({"method": "percentile", "resamples": 30}, "too few"),
    ],
)
def test_a_method_that_cannot_be_used_is_refused(run, intervals, message):
    done = run(with_baseline(30, **intervals))
    assert done.status == 2
    assert message in done.stderr


def test_compare_uses_the_same_test_for_runs_without_intervals(run, cli):
    config = with_baseline() | {"intervals": False, "baselines": {}}
    other = config | {"predictions": {"path": config["truth"], "columns": {"score": "old"}}}
    cli("compare", run(config).folder, run(other).folder, "--metric", "recall", "--out", "board")
    board = json.loads(Path("board/leaderboard.json").read_bytes())
    assert board["runs"][1]["behind"]["ci_method"] == "tango"


@pytest.mark.parametrize(
    "language, needed", [("en", "positives are needed for 80% power"), ("ko", "양성 약")]
)
def test_the_report_cites_each_method_and_says_what_is_needed(run, language, needed):
    config = with_baseline() | {"decision_rule": "interval", "report": {"language": language}}
    limit = round(run(config).value("recall") - 0.02, 2)
    config |= {"criteria": [{"metric": "recall", "min": limit}], "declared": {"issuer": "A lab"}}
    done = run(config, formats="html")
    page = (done.folder / "report.html").read_text(encoding="utf-8")
    error = done.results["metrics"]["roc_auc"]["standard_error"]
    for text in ("Wilson 1927", "Korn and Graubard 1998", "Tango 1998", f"{error:.4g}", needed):
        assert text in page
