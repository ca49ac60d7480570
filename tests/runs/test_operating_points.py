import re

import pytest
from pytest import approx
from sklearn.metrics import roc_curve

from tests.runs.tables import binary, scored


@pytest.mark.parametrize("positive", [0, 1])
def test_recall_at_a_target_equals_the_best_point_of_scikit_learns_roc(run, positive):
    is_positive, score = scored(300)
    fpr, recall, thresholds = (
        a[1:] for a in roc_curve(is_positive, score, drop_intermediate=False)
    )
    precision = recall * 100 / (recall * 100 + fpr * 200)
    targets = {
        ("specificity", 0.95): fpr <= 0.05,
        ("fpr", 0.2): fpr <= 0.2,
        ("precision", 0.75): precision >= 0.75,
    }
    config = binary(is_positive if positive else 1 - is_positive, score) | {"positive": positive}
    results = run(config | {"operating_points": [dict([target]) for target in targets]}).results
    for point, met in zip(results["operating_points"], targets.values(), strict=True):
        best = (recall * met).argmax()
        assert point["threshold"] == thresholds[best]
        assert point["chosen_on_test_data"]
        for name, curve in (("recall", recall), ("fpr", fpr), ("precision", precision)):
            assert point["metrics"][name]["value"] == approx(curve[best])
        overall = results["metrics"][point["metric"]]
        assert overall["ci"][0] < overall["value"] < overall["ci"][1]
        assert overall["value"] == approx(recall[best])


def test_a_target_that_no_threshold_meets_has_no_recall_and_fails_its_criterion(run):
    config = binary([0, 1, 1, 0], [0.9, 0.8, 0.7, 0.1]) | {"operating_points": [{"fpr": 0.1}]}
    done = run(config | {"criteria": [{"metric": "recall_at_fpr_0.1", "min": 0.5}]})
    assert done.results["operating_points"][0]["threshold"] is None
    assert (done.value("recall_at_fpr_0.1"), done.results["verdict"]) == (0, "fail")


@pytest.mark.parametrize(
    ("score_type", "scores"),
    [
        ("probability", [0.9, 0.699999988079071, 0.4, 0.1]),
        ("raw", [5, 2 / 3, 0.6666666, -3]),
        ("log_probability", [-0.1, -0.3, -0.31, -3]),
        *(("logit", [30, level, -2, -3]) for level in (-1.7, 0.3, 1.1, 5.9, 27)),
    ],
)
def test_the_printed_threshold_gives_the_counts_beside_it(run, write, score_type, scores):
    rows = "".join(f"{int(i < 2)},{score!r}\n" for i, score in enumerate(scores))
    write("rows.csv", "label,score\n" + rows)
    config = {"task": "binary", "truth": "rows.csv", "predictions": "rows.csv", "intervals": False}
    config |= {"score_type": score_type, "operating_points": [{"specificity": 1}]}
    html = (run(config, formats="html").folder / "report.html").read_text(encoding="utf-8")
    printed = re.search(r"Specificity ≥ 1</td>\s*<td[^>]*>([^<]+)", html).group(1)
    again = run(config, "--set", f"threshold={printed}")
    assert (again.value("tp"), again.value("fp")) == (2, 0)
    assert again.results["method"]["settings"]["threshold"] == printed


def test_no_threshold_is_given_where_no_probability_parts_two_logits(run, write):
    write("rows.csv", "label,score\n1,50\n0,45\n")
    config = {"task": "binary", "truth": "rows.csv", "predictions": "rows.csv"}
    done = run(config | {"score_type": "logit", "operating_points": [{"specificity": 1}]})
    [point] = done.results["operating_points"]
    assert (point["threshold"], point["metrics"]["recall"]["value"]) == (None, 1)
