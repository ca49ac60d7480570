"""Grades and clinical statistics, against values worked by hand."""

import math

import pytest

from tests.refusals import refused
from tests.tasks.classification.support import binary, findings, record, values

SCALE = [0, 1, 2, 3, 4]


def of(names, truth, scores, **settings):
    found = values(binary(truth, scores, metrics=names.split(), **settings))
    return [found[name] for name in names.split()]


def reason(name, truth, scores, **settings):
    entry = binary(truth, scores, metrics=[name], **settings)["metrics"][name]
    assert entry["value"] is None
    return entry["reason_code"]


def grades(truth, predicted, **settings):
    return values(record(truth, predicted, ordered=True, **settings))


def test_kappa_counts_steps_on_the_declared_scale():
    found = grades([0, 1, 4], [1, 0, 4], classes=SCALE)
    assert (found["kappa_quadratic"], found["mae"]) == pytest.approx((23 / 26, 2 / 3))


@pytest.mark.parametrize("labels", [[0, 1, 4], ["mild", "none", "severe"]])
def test_a_scale_is_never_guessed(labels):
    with refused("missing_setting", "`classes`"):
        record(labels, labels, ordered=True)


def test_the_three_kappas():
    found = grades([0, 1, 2], [0, 2, 2])
    kappas = [found[name] for name in ("kappa_quadratic", "kappa_linear", "kappa")]
    assert kappas == pytest.approx([4 / 5, 2 / 3, 1 / 2])
    names = ["none", "mild", "severe"]
    assert grades(names, ["none", "severe", "severe"], classes=names) == found


def test_kappa_at_its_edges():
    assert grades([0, 1, 2], [1, 1, 1])["kappa_quadratic"] == pytest.approx(0)
    assert grades([0, 1, 2], [2, 1, 0])["kappa_quadratic"] == pytest.approx(-1)
    assert grades([2, 2], [2, 2], classes=SCALE)["kappa_quadratic"] is None


def test_a_value_on_a_cut_goes_up(write):
    output = write("p.csv", "id,score\n0,0.5\n1,2.5\n2,-3\n3,3.49\n4,9\n")
    source = {"path": output, "cuts": [0.5, 1.5, 2.5, 3.5]}
    assert grades([1, 3, 0, 3, 4], source, classes=SCALE)["accuracy"] == 1
    with refused("invalid_setting", "3 .* 2 `cuts`"):
        record([1] * 5, source, classes=[0, 1, 2], ordered=True)
    with refused("conflicting_settings", "`ordered: true`"):
        record([1] * 5, source)


def test_likelihood_ratios_and_predictive_values_ignore_the_mix():
    for negatives in (1, 7):
        truth = [1] * 10 + [0] * 10 * negatives
        scores = [0.9] * 9 + [0.1] + ([0.9] + [0.1] * 9) * negatives
        assert of("lr_positive lr_negative", truth, scores) == pytest.approx([9, 1 / 9])
        found = values(binary(truth, scores, prevalence="1%"))
        assert found["precision_at_prevalence_0.01"] == pytest.approx(1 / 12)
        assert found["npv_at_prevalence_0.01"] == pytest.approx(891 / 892)


def test_nothing_is_added_to_an_empty_cell():
    truth, scores = [1, 1, 0, 0], [0.9, 0.1, 0.1, 0.1]
    assert reason("lr_positive", truth, scores) == "no_false_positives"
    assert of("lr_negative", truth, scores) == [0.5]


def test_a_faultless_test_still_has_an_uncertain_predictive_value():
    results = binary([1] * 20 + [0] * 20, [0.9] * 20 + [0.1] * 20, prevalence=0.01, intervals=True)
    entry = results["metrics"]["precision_at_prevalence_0.01"]
    # Wilson's limits are 1 - u for the recall and u for the FPR.
    u = 1.959963984540054**2 / (20 + 1.959963984540054**2)
    odds = math.sqrt(1 - u**2) / u / 99
    assert [entry["value"], *entry["ci"]] == pytest.approx([1, odds / (1 + odds), 1])


OUTCOMES = [1, 0, 0, 0, 1, 1, 1, 0]
FITS = "calibration_slope calibration_intercept"


def test_calibration_slope_and_intercept():
    assert of(FITS, OUTCOMES, [0.1] * 4 + [0.9] * 4) == pytest.approx([0.5, 0], abs=1e-12)
    expected = pytest.approx([1, -math.log(3)], abs=1e-12)
    assert of(FITS, OUTCOMES, [0.5] * 4 + [0.9] * 4) == expected
    assert of(FITS, OUTCOMES, [0.0] * 4 + [math.log(9)] * 4, score_type="logit") == expected
    logs = [math.log(0.5)] * 4 + [math.log(0.9)] * 4
    assert of(FITS, OUTCOMES, logs, score_type="log_probability") == expected


def test_a_fit_converges_from_far_away():
    logits = [60 - math.log(3)] * 4 + [60 + math.log(3)] * 4
    assert of(FITS, OUTCOMES, logits, score_type="logit") == pytest.approx([1, -60], abs=1e-10)


def test_scores_that_allow_no_fit():
    results = binary(OUTCOMES, [0.0, 1.0] + [0.4] * 6, metrics=FITS.split())
    assert {entry["reason_code"] for entry in results["metrics"].values()} == {"no_logit"}
    assert findings(results)["scores_without_logit"]["count"] == 2
    for scores in ([0.3] * 4, [0.9, 0.8, 0.2, 0.1], [0.9, 0.5, 0.5, 0.1]):
        assert reason("calibration_slope", [1, 1, 0, 0], scores) == "no_logistic_fit"


def test_net_benefit_and_its_curve():
    truth, risks = [1] * 3 + [0] * 7, [0.3] * 5 + [0.1] * 5
    names = "net_benefit_0.2 interventions_avoided_0.2 net_benefit_0.3"
    assert of(names, truth, risks) == pytest.approx([0.25, 0.5, 0.3 - 0.2 * 3 / 7])
    [curve] = binary(truth, risks, metrics=["net_benefit_0.2"])["diagnostics"]["exhibits"]
    rows = {row[0]: row[1:] for row in curve["rows"]}
    assert rows[0.2] == pytest.approx([0.25, 0.125, 0])
    assert rows[0.5] == pytest.approx([0, -0.4, 0])
    assert rows[0.3][0] == pytest.approx(0.3 - 0.2 * 3 / 7)
    assert reason("net_benefit_0.2", [1, 0], [7.0, -2.0]) == "not_probabilities"


def test_partial_auc():
    names = "partial_auc_raw_0.1 partial_auc_0.1 partial_auc_raw_0.2"
    raw, standardised, wider = of(names, [1, 1, 0, 0], [0.9, 0.5, 0.5, 0.1])
    assert [raw, standardised, wider - raw] == pytest.approx([0.055, 29 / 38, 0.065])
    assert of(names, [1, 1, 0, 0], [0.5, 0.4, 0.9, 0.1])[:2] == pytest.approx([0, 9 / 19])


@pytest.mark.parametrize("name", ["net_benefit_1", "net_benefit_0", "partial_auc_10"])
def test_a_number_outside_a_metrics_range_is_refused(name):
    with refused("unknown_metric"):
        record([1, 0], {"score": [0.9, 0.1]}, "binary", metrics=[name])


def test_nobody_gets_these_unasked():
    results = binary([1, 0, 1, 0], [0.9, 0.6, 0.4, 0.1])
    assert not {"lr_positive", "kappa", "calibration_slope", "fnr"} & set(results["metrics"])
    assert "exhibits" not in results["diagnostics"]


def test_operating_points_by_recall_and_best_f1():
    truth, scores = [1, 1, 0, 1, 0, 0, 0, 1], [0.9, 0.8, 0.7, 0.6, 0.6, 0.3, 0.2, 0.1]
    targets = [{"sensitivity": "75%"}, {"recall": 0.76}, {"best": "F1"}]
    results = binary(truth, scores, operating_points=targets)
    found = values(results)
    assert found["specificity_at_recall_0.75"] == 0.5  # the tied negative comes along
    assert found["specificity_at_recall_0.76"] == 0
    assert found["best_f1"] == pytest.approx(2 / 3)  # at 0.8, 0.6 and 0.1; the highest is taken
    assert [point["threshold"] for point in results["operating_points"]] == [0.6, 0.1, 0.8]


def test_a_baseline_has_its_own_threshold(write):
    old = write("old.csv", "id,score\n0,0.35\n1,0.3\n2,0.2\n3,0.1\n")
    baselines = {"own": {"path": old, "threshold": 0.3}, "shared": old}
    results = binary([1, 1, 0, 0], [0.9, 0.4, 0.6, 0.1], baselines=baselines)
    recalls = {k: c["metrics"]["recall"]["baseline"] for k, c in results["comparisons"].items()}
    assert recalls == {"own": 1, "shared": 0}
    assert findings(results)["own_threshold"]["baseline"] == "own"
    with refused("conflicting_settings", "threshold"):
        record([1, 1, 0, 0], baselines["own"], "binary")


def test_only_classes_never_forgives_a_wrong_label():
    results = record(list("aabbcc"), list("acbacb"), only_classes=["a", "b"])
    found = values(results)
    assert list(results["classes"]) == ["a", "b"]
    assert results["accounting"]["counts"]["other_classes"] == 2
    assert findings(results)["predicted_other_class"]["count"] == 1
    names = ("accuracy", "precision_micro", "f1_micro", "precision_macro", "kappa", "mcc")
    expected = [1 / 2, 2 / 3, 4 / 7, 3 / 4, 1 / 5, 2 / math.sqrt(80)]
    assert [found[name] for name in names] == pytest.approx(expected)


def test_only_classes_leaves_out_the_other_scores_and_says_so():
    scores = {"a": [0.3, 0.1, 0.1], "b": [0.1, 0.8, 0.1], "c": [0.6, 0.1, 0.8]}
    results = record(list("abc"), scores, only_classes=["a", "b"])
    assert values(results)["accuracy"] == 1
    assert findings(results)["top_class_left_out"]["count"] == 1
    with refused("unknown_class", "'d'"):
        record(list("abc"), scores, only_classes=["d"])
