"""Criteria that do their job: limits that can fail, `max_drop`, `each` and `required`."""

from xml.etree import ElementTree

import pytest

import evalpipe
from tests.refusals import assert_refused

# Accuracy is 0.8 for the model, 0.9 for `good` and 0.6 for `weak`.
CONFIG = {
    "task": "binary",
    "truth": "truth.csv",
    "predictions": "model.csv",
    "baselines": {"good": "good.csv", "weak": "weak.csv"},
    "intervals": False,
}


@pytest.fixture(autouse=True)
def labels(write):
    columns = {"truth": "1111100000", "model": "1111000001", "good": "1111000000"}
    for name, marks in (columns | {"weak": "1110000011"}).items():
        header = "label" if name == "truth" else "predicted"
        write(f"{name}.csv", f"id,{header}\n" + "".join(f"s{i},{m}\n" for i, m in enumerate(marks)))


def judged(run, *criteria, **keys):
    return run(CONFIG | {"criteria": list(criteria)}, **keys)


@pytest.mark.parametrize(
    ("metric", "drop", "limits", "verdict"),
    [
        ("accuracy", "10%", (-0.1, None), "pass"),
        ("accuracy", "9%", (-0.09, None), "fail"),
        ("fpr", 0.2, (None, 0.2), "pass"),
        ("fpr", 0.1, (None, 0.1), "fail"),
        ("fp", 0, (None, 0), "fail"),
    ],
)
def test_max_drop_follows_the_metrics_direction(run, metric, drop, limits, verdict):
    [found] = judged(run, {"metric": metric, "baseline": "good", "max_drop": drop}).results[
        "criteria"
    ]
    assert (found.get("min"), found.get("max"), found["verdict"]) == (*limits, verdict)


def test_each_baseline_is_judged(run):
    done = judged(run, {"metric": "accuracy", "baseline": "each", "min": 0})
    outcomes = [(c["baseline"], c["verdict"]) for c in done.results["criteria"]]
    assert (done.status, outcomes) == (1, [("good", "fail"), ("weak", "pass")])
    alone = run(
        CONFIG | {"baselines": {}, "criteria": [{"metric": "f1", "baseline": "each", "min": 0}]}
    )
    assert_refused(alone, "conflicting_settings", "`baselines`")


@pytest.mark.parametrize(
    ("criterion", "fact"),
    [
        ({"metric": "accuracy", "min": 0}, "`required: false`"),
        ({"metric": "fpr", "min": 0, "max": "100%"}, "`required: false`"),
        ({"metric": "fp", "min": 0}, "`required: false`"),
        ({"metric": "accuracy", "baseline": "good", "min": -1}, "`max_drop: 1%`"),
        ({"metric": "accuracy", "baseline": "good", "max_drop": 1}, "`max_drop: 1%`"),
        ({"metric": "accuracy", "max_drop": 0.1}, "`max_drop`.*`baseline:`"),
        ({"metric": "accuracy", "baseline": "good", "max_drop": 0.1, "min": 0}, "`min` or `max`"),
        ({"metric": "accuracy", "baseline": "good", "max_drop": -0.1}, "max_drop.*'-0.1'"),
    ],
)
def test_a_limit_that_cannot_work_is_refused(run, criterion, fact):
    done = judged(run, criterion)
    assert_refused(done, "invalid_setting", fact)


@pytest.mark.parametrize(
    ("criteria", "line"),
    [
        ([{"metric": "accuracy", "baseline": "good", "max": "1%"}], "max_drop: 0.01"),
        ([{"metric": "accuracy", "min": 0, "max": 0.9}], "min: 0.9"),
        ([{"metric": "fpr", "min": 0.1}], "max: 0.1"),
        ([{"metric": "accuracy", "min": 0.5, "max": 0.9}], None),
        ([{"metric": "accuracy", "max": 0.9}, {"metric": "accuracy", "min": 0.5}], None),
    ],
)
def test_a_limit_on_the_good_side_alone_is_a_doubt(run, criteria, line):
    done = judged(run, *criteria)
    assert done.findings.get("limit_on_good_side", {}).get("details", {}).get("line") == line
    assert done.results["verdict"] == ("inconclusive" if line else "pass")


def test_a_criterion_that_is_not_required_is_shown_but_decides_nothing(run):
    optional = {"metric": "recall", "min": 0.9, "required": False}
    done = judged(run, {"metric": "accuracy", "min": 0.5}, optional, formats="junit,md")
    assert (done.status, done.results["verdict"]) == (0, "pass")
    assert "recall >= 0.9 (not required)" in done.stdout
    assert "1 of 1 required criteria pass" in done.stdout
    suite = ElementTree.parse(done.folder / "junit.xml").find("testsuite")
    assert (suite.get("failures"), suite.get("skipped")) == ("0", "1")
    assert "Fail (not required)" in next(done.folder.glob("*.md")).read_text(encoding="utf-8")
    assert evalpipe.verify(done.folder).ok

    alone = judged(run, optional)
    assert (alone.status, alone.results.get("verdict")) == (0, None)
    assert "(not required)" in alone.stdout


def test_each_class_covers_a_declared_class_without_samples(run, write):
    write("d.csv", "label,predicted,site\na,a,x\na,a,y\nb,b,x\nb,b,x\nb,c,x\n")
    config = {"task": "multiclass", "truth": "d.csv", "predictions": "d.csv", "intervals": False}
    config["criteria"] = [{"metric": "fpr", "class": "each", "max": 0.5}]

    def outcomes(**keys):
        results = run(config | keys).results
        return results["verdict"], [(c["class"], c.get("reason_code")) for c in results["criteria"]]

    both = [("a", None), ("b", None)]
    assert outcomes() == ("pass", both)  # only the model speaks of c
    assert run(config).results["criteria"][0]["skipped"] == ["c"]
    declared = ["a", "b", "c"]
    assert outcomes(classes=declared) == ("inconclusive", [*both, ("c", "class_not_tested")])
    assert outcomes(classes=declared, class_map={"c": None}) == ("pass", both)
    by_site = [{"metric": "recall", "class": "each", "slice": {"site": "y"}, "min": 0.5}]
    assert outcomes(criteria=by_site) == ("pass", [("a", None)])


@pytest.mark.parametrize(
    ("limits", "line"),
    [([{"max": 2}], "min: -2"), ([{"min": -20}], "max: 20"), ([{"max": 2}, {"min": -20}], None)],
)
def test_a_metric_that_is_best_at_one_value_needs_both_limits(run, write, limits, line):
    write("d.csv", "actual,predicted\n20,5\n30,16\n40,24\n")  # the bias is -15
    config = {"task": "regression", "truth": "d.csv", "predictions": "d.csv", "intervals": False}
    done = run(config | {"criteria": [{"metric": "bias"} | limit for limit in limits]})
    assert done.findings.get("limit_on_good_side", {}).get("details", {}).get("line") == line
    assert done.results["verdict"] == ("inconclusive" if line else "pass")
