import pytest
from pytest import approx

from tests.refusals import assert_refused
from tests.runs.tables import binary, multiclass, table


def right_of(right, total, **columns):
    truth = "ab" * (total // 2)
    return multiclass(truth, truth[:right] + truth[right:].translate({97: 98, 98: 97}), **columns)


def outcomes(done, *keys):
    return [tuple(entry.get(key) for key in keys) for entry in done.results["criteria"]]


@pytest.mark.parametrize(
    "limits, point, interval",
    [  # Wilson's interval for 46 of 50 is 0.812 to 0.968.
        ({"min": 0.9}, "pass", "inconclusive"),
        ({"min": 0.92}, "pass", "inconclusive"),
        ({"min": 0.920000001}, "fail", "inconclusive"),
        ({"min": 0.81}, "pass", "pass"),
        ({"min": 0.97}, "fail", "fail"),
        ({"min": 0.01, "max": 0.97}, "pass", "pass"),
        ({"min": 0.01, "max": 0.92}, "pass", "inconclusive"),
        ({"max": 0.81}, "fail", "fail"),
        ({"min": 0.8, "max": 0.97}, "pass", "pass"),
        ({"min": 0.85, "max": 0.9}, "fail", "inconclusive"),
    ],
)
def test_the_rule_sets_the_verdict_and_the_exit_status(run, limits, point, interval):
    config = right_of(46, 50) | {"criteria": [{"metric": "accuracy", **limits}]}
    for rule, verdict in (("point", point), ("interval", interval)):
        done = run(config | {"decision_rule": rule})
        assert (done.results["verdict"], done.status) == (verdict, int(verdict != "pass"))


def test_an_inconclusive_proportion_says_how_many_samples_would_decide_it(run):
    criteria = [{"metric": "accuracy", "min": 0.9}]
    done = run(right_of(46, 50) | {"criteria": criteria, "decision_rule": "interval"})
    # For 80% power: (1.96 √0.09 + 0.8416 √0.0736)² / 0.02² = 1665.9
    assert outcomes(done, "reason_code", "samples_needed") == [("straddles", 1666)]


def test_without_criteria_there_is_no_verdict(run):
    done = run(right_of(2, 10))
    assert (done.status, done.results["verdict"]) == (0, None)


def test_a_failure_outranks_an_undefined_value_which_outranks_a_pass(run):
    passes, undefined = {"metric": "accuracy", "min": 0.5}, {"metric": "roc_auc_macro", "min": 0.5}
    done = run(right_of(8, 10) | {"criteria": [passes, undefined]})
    assert outcomes(done, "verdict", "reason_code") == [
        ("pass", None),
        ("inconclusive", "no_scores"),
    ]
    assert (done.status, done.results["verdict"]) == (1, "inconclusive")
    done = run(right_of(4, 10) | {"criteria": [undefined, passes]})
    assert (done.status, done.results["verdict"]) == (1, "fail")


def test_a_value_without_an_interval_cannot_pass_the_interval_rule(run):
    config = binary([0, 1], [0.2, 0.9], patient=["p", "p"]) | {"intervals": {"group": "patient"}}
    criteria = [{"metric": "log_loss", "max": 5}]
    done = run(config | {"criteria": criteria, "decision_rule": "interval"})
    assert outcomes(done, "verdict", "reason_code") == [("inconclusive", "too_few")]


def test_each_class_covers_those_that_are_declared(run):
    criteria = [
        {"metric": "recall", "class": "each", "min": 0.6},
        {"metric": "recall", "class": "C", "min": 0.6},
    ]
    done = run(multiclass("aaaabb", "aaacba") | {"criteria": criteria, "classes": list("abc")})
    assert outcomes(done, "class", "value", "verdict", "skipped") == [
        ("a", 0.75, "pass", None),
        ("b", 0.5, "fail", None),
        ("c", None, "inconclusive", None),
        ("c", None, "inconclusive", None),
    ]


def test_criteria_on_slices_and_on_their_classes(run):
    config = multiclass("aabbaa", "aababb", site=["x", "x", "x", "x", "y", None])
    config["criteria"] = [
        {"metric": "accuracy", "slice": {"site": "each"}, "min": 0.7},
        {"metric": "recall", "class": "each", "slice": {"site": "x"}, "min": 0.7},
        {"metric": "recall", "class": "b", "slice": {"site": "y"}, "min": 0.7},
    ]
    assert outcomes(run(config), "slice", "class", "value", "verdict") == [
        ({"site": "x"}, None, 0.75, "pass"),
        ({"site": "y"}, None, 0, "fail"),
        ({"site": "(missing)"}, None, 0, "fail"),
        ({"site": "x"}, "a", 1, "pass"),
        ({"site": "x"}, "b", 0.5, "fail"),
        ({"site": "y"}, "b", None, "inconclusive"),
    ]


def test_an_empty_bin_is_inconclusive_when_it_is_named(run):
    config = right_of(4, 4, age=[1, 2, 3, 4]) | {"slices": [{"column": "age", "bins": [65]}]}
    config["criteria"] = [{"metric": "accuracy", "slice": {"age": ">=65"}, "min": 0.5}]
    assert outcomes(run(config), "verdict", "reason_code") == [("inconclusive", "empty_slice")]


def test_criteria_on_the_difference_from_a_baseline(run):
    old = table("old.csv", label=list("ab" * 45 + "aa" + "ba" * 4))  # 91 right, to the model's 90
    config = right_of(90, 100, half=["first"] * 50 + ["last"] * 50) | {"baselines": {"old": old}}
    common = {"baseline": "old", "min": -0.01}
    config["criteria"] = [
        {"metric": "accuracy", **common},
        {"metric": "recall", "class": "each", **common},
        {"metric": "accuracy", "slice": {"half": "each"}, **common},
    ]
    assert outcomes(run(config), "value", "verdict") == [
        (approx(-0.01), "pass"),
        *[(approx(-0.02), "fail"), (0, "pass")],
        *[(0, "pass"), (approx(-0.02), "fail")],
    ]


def test_a_criterion_brings_in_its_metric_with_an_interval(run):
    config = binary([0, 1] * 20, [0.2, 0.9, 0.4, 0.7] * 10) | {"metrics": ["accuracy"]}
    [entry] = run(config | {"criteria": [{"metric": "brier", "max": 0.1}]}).results["criteria"]
    assert (entry["value"], entry["verdict"]) == (approx(0.075), "pass")
    assert entry["ci"][0] < 0.075 < entry["ci"][1]


@pytest.mark.parametrize(
    ("criterion", "code", "fact"),
    [
        ({"metric": "acuracy", "min": 0.9}, "unknown_metric", "'accuracy'"),
        ({"metric": "accuracy", "min": 90}, "invalid_setting", "0.9 or 90%"),
        ({"metric": "recall", "min": 0.9}, "invalid_setting", "`class: each`"),
        (
            {"metric": "accuracy", "class": "a", "min": 0.9},
            "invalid_setting",
            "'accuracy'.*`class`",
        ),
        ({"metric": "recall", "class": "z", "min": 0.9}, "unknown_class", "'z'"),
        (
            {"metric": "accuracy", "slice": {"site": "z"}, "min": 0.9},
            "invalid_setting",
            "'z'.*'site'",
        ),
        ({"metric": "accuracy", "slice": {"sight": "x"}, "min": 0.9}, "missing_column", "'sight'"),
        ({"metric": "accuracy", "baseline": "old", "min": 0}, "conflicting_settings", "old"),
    ],
)
def test_a_criterion_that_cannot_be_judged_is_refused(run, criterion, code, fact):
    done = run(right_of(4, 4, site=list("xxyy")) | {"criteria": [criterion]})
    assert_refused(done, code, fact)
