import numpy as np
import pytest

from tests.refusals import assert_refused
from tests.tasks.classification.support import findings, record


def test_a_no_break_space_is_a_space(run, write):
    write("rows.csv", "label,predicted\nred fox,red\xa0fox\ncat,cat\n")
    done = run({"task": "multiclass", "truth": "rows.csv", "predictions": "rows.csv"})
    assert (list(done.results["classes"]), done.value("accuracy")) == (["cat", "red fox"], 1)


def test_decimal_commas_do_not_hide_an_unknown_header(run, write):
    write("rows.csv", "case;risk\np3;0,9\np1;0,2\n")
    done = run({"task": "binary", "truth": "rows.csv", "predictions": "rows.csv"})
    assert_refused(done, "missing_column", "'case', 'risk'")


def test_a_fraction_among_labels_is_no_new_class(run):
    np.save("truth.npy", [0, 1, 2, 1])
    np.save("predicted.npy", [0.1, 2, 1, 1])
    done = run({"task": "multiclass", "truth": "truth.npy", "predictions": "predicted.npy"})
    assert (done.status, "scores, not classes: '0.1'" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("first", "second", "count"),
    [
        ("dog", "DOG", 2),
        ("dog", "dog.", 2),
        ("dog", "\uff44\uff4f\uff47", 2),
        ("stop sign", "stop_sign", 2),
        ("정상 제품", "정상제품", 2),
        ("A-", "A", 0),
        ("-1", "1", 0),
        ("1-2", "12", 0),
    ],
)
def test_labels_that_look_like_one_class_get_a_warning(first, second, count):
    results = record([first, second], [first, first])
    assert findings(results).get("label_twins", {"count": 0})["count"] == count


def test_a_prediction_can_be_the_near_duplicate():
    assert "label_twins" in findings(record(["stop sign", "car"], ["stop_sign", "car"]))
