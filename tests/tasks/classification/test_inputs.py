"""Pairing, accounting, and the usual mistakes in classification inputs."""

import unicodedata

import numpy as np
import polars as pl
import pytest

from tests.refusals import refused
from tests.tasks.classification.support import binary, findings, record, refusal, values

TRUTH = {"id": [*"pqrs"], "label": [*"aabb"]}


def test_rows_are_joined_by_id():
    assert values(record(TRUTH, {"id": [*"srqp"], "label": [*"bbab"]}))["accuracy"] == 0.75


@pytest.mark.parametrize("ids", [[1, 2, 2, 3], [1, 10**12, 10**12, 3], [*"pqqs"]])
def test_a_repeated_id_is_refused(ids):
    with refused("duplicate", f"row 3: .*'{ids[1]}'"):
        record({"id": ids, "label": [*"aabb"]}, TRUTH)


def test_missing_predictions_are_refused_or_counted():
    predictions = {"id": [*"pqrz"], "label": ["a", None, "a", "b"]}
    for code, fact in (
        ("unmatched_samples", "1 .* 4 ids: 's'"),
        ("missing_value", "row 2: .*'q'"),
        ("unmatched_samples", "truth: 'z'"),
    ):
        with refused(code, fact):
            record(TRUTH, predictions)
    results = record(TRUTH, predictions, on_missing="exclude")
    assert values(results)["accuracy"] == 0.5
    counts = [results["accounting"][key] for key in ("read", "missing", "excluded", "scored")]
    assert counts == [4, 2, 2, 2]
    assert [findings(results)[code]["count"] for code in ("excluded", "without_truth")] == [2, 1]


def test_rows_without_scores_or_truth_can_be_excluded():
    scores = {"a": [0.9, None, 0.2, 0.6], "b": [0.1, None, 0.8, 0.4]}
    with refused("missing_value", "row 3: .*'label'"):
        record(["a", "a", None, "b"], scores)
    results = record(["a", "a", None, "b"], scores, on_missing="exclude")
    assert (values(results)["accuracy"], results["accounting"]["scored"]) == (0.5, 2)


def test_a_baseline_must_cover_every_sample():
    short = pl.DataFrame({"id": [*"pqr"], "label": [*"abb"]})
    with refused("unmatched_samples", "^baseline:v1.*'s'"):
        record(TRUTH, {**TRUTH, "label": [*"abbb"]}, baselines={"v1": short}, on_missing="exclude")


@pytest.mark.parametrize("bad", [float("nan"), float("inf"), -float("inf")])
def test_scores_must_be_finite(bad):
    assert "row 2" in refusal([0, 1], {"score": [0.1, bad]}, "binary")
    assert "index 1" in refusal([0, 1], np.array([0.1, bad]), "binary")
    assert "index 1, column 0" in refusal([0, 1], np.array([[0.1, 0.9], [bad, 0.2]]))


@pytest.mark.parametrize(
    ("truth", "predicted"),
    [
        (["1", "2"], ["1.0", "1.0"]),
        ([1, 2], [1.0, 1.0]),
        (["cat", "dog"], [" cat", "cat\u00a0"]),
        (["개", "café"], [unicodedata.normalize("NFD", "개")] * 2),
        (["NA", "None"], ["NA", "NA"]),
        (["cat", "dog"], ["Cat", "CAT"]),
        (["cat", "Cat"], ["cat", "cat"]),
    ],
)
def test_spellings_of_one_label(truth, predicted):
    results = record(truth, predicted)
    assert (values(results)["accuracy"], len(results["classes"])) == (0.5, 2)
    assert ("label_case" in findings(results)) == ("CAT" in predicted)


@pytest.mark.parametrize(
    ("ids", "hint"),
    [
        (["01.jpg", "02.jpg"], "`suffix`"),
        (["1", "2"], "leading zeros"),
        (["x/01", "x/02"], "a folder"),
    ],
)
def test_ids_that_nearly_match_are_explained(ids, hint):
    assert hint in refusal({"id": ["01", "02"], "label": [*"ab"]}, {"id": ids, "label": [*"ab"]})


def test_beside_a_column_named_as_truth_label_is_the_prediction(write):
    path = write("both.csv", "id,label,y_true\n1,a,a\n2,a,b\n")
    results = record(path, path)
    assert [entry["support"] for entry in results["classes"].values()] == [1, 1]
    assert values(results)["accuracy"] == 0.5


@pytest.mark.parametrize(("truth", "predicted"), [(int, bool), (bool, int)])
def test_false_and_true_meet_zero_and_one(truth, predicted):
    results = record(np.array([0, 1, 1], truth), np.array([0, 1, 0], predicted), "binary")
    assert [values(results)[name] for name in ("tn", "tp", "fn")] == [1, 1, 1]


def test_a_score_beside_a_column_for_each_class_is_unclear():
    table = {"score": [0.9, 0.8], "p_0": [0.9, 0.2], "p_1": [0.1, 0.8]}
    assert "`columns: {score: <column>}`" in refusal([0, 1], table, "binary")


@pytest.mark.parametrize("gap", [None, np.nan])
def test_a_gap_in_an_array_is_no_label(gap):
    truth, predicted = np.array(["None", gap], object), np.array(["None", "nan"])
    with refused("missing_value", "^truth.*index 1"):
        record(truth, predicted)
    assert "masked" in refusal(np.ma.array([0, 1], mask=[0, 1]), [0, 1])


def test_arrays_must_be_equally_long():
    with refused("size_mismatch", " 2 .* 3"):
        record(np.arange(3), np.arange(2))


def test_classes_numbered_from_one_are_noticed_but_not_mended():
    truth = np.arange(30) % 5
    results = record(truth, truth + 1)
    assert values(results)["accuracy"] == 0
    assert "label_offset: -1" in findings(results)["numbering"]["message"]
    assert values(record(truth, {"data": truth + 1, "label_offset": -1}))["accuracy"] == 1
    assert "`label_offset: -1`" in refusal(truth, truth + 1, classes=[*"abcde"])


def test_score_columns_from_zero_against_truth_from_one_are_noticed():
    truth = np.arange(30) % 4
    results = record(truth + 1, np.eye(5)[truth])
    assert "label_offset: 1" in findings(results)["numbering"]["message"]


def test_numbers_against_named_truth_ask_for_the_class_list():
    assert "`classes: [cat, dog]`" in refusal(["cat", "dog"], [0, 1])


def test_swapped_binary_labels_are_noticed():
    assert "labels_look_swapped" in findings(record([0, 1, 0, 1], [1, 0, 1, 0], "binary"))


@pytest.mark.parametrize("header", ["label", "predicted"])
def test_a_confidence_in_the_predicted_label_is_not_taken_for_the_positive_score(header):
    truth, table = [0, 0, 1, 1], {header: [0, 1, 1, 1], "score": [0.9, 0.6, 0.8, 0.95]}
    assert (
        header in findings(record(truth, table, "binary"))["score_looks_like_confidence"]["message"]
    )
    source = {"data": pl.DataFrame(table).with_row_index("id"), "columns": {"label": header}}
    assert values(record(truth, source, "binary"))["accuracy"] == 0.75
    honest = record(truth, {**table, "score": [0.1, 0.6, 0.8, 0.95]}, "binary")
    assert "score_looks_like_confidence" not in findings(honest)


def test_a_copy_of_the_truth_scores_as_perfect_and_says_so(write):
    text = "id,label\n" + "".join(f"{i},{i % 2}\n" for i in range(40))
    truth = write("truth.csv", text)
    results = record(truth, write("copy.csv", text))
    assert values(results)["accuracy"] == 1
    assert "same_as_truth" in findings(results)
    with refused("missing_column", "'predicted'"):
        record(truth, truth)


def test_log_probabilities_and_rows_that_do_not_sum_to_one_are_noticed():
    scores = np.array([[0.7, 0.3], [0.4, 0.6]])
    assert "looks_like_log_probabilities" in findings(record([0, 1], np.log(scores)))
    assert findings(record([0, 1], scores * [[1], [0.5]]))["rows_do_not_sum_to_one"]["count"] == 1


def test_scores_that_contradict_their_declared_type_are_refused():
    with refused("conflicting_settings", "0.2 to 3.*`score_type`"):
        record([0, 1], {"score": [0.2, 3.0]}, "binary", score_type="probability")
    with refused("invalid_setting", "threshold 50"):
        record([0, 1], {"score": [0.2, 0.7]}, "binary", threshold=50)


def test_a_label_column_that_contradicts_the_scores_is_noticed():
    results = record([*"ab"], {"predicted": [*"aa"], "a": [0.9, 0.2], "b": [0.1, 0.8]})
    assert (values(results)["accuracy"], findings(results)["label_disagrees"]["count"]) == (1, 1)


def test_a_class_with_truth_needs_a_score_column():
    with refused("missing_column", "'c'"):
        record([*"abc"], {"a": [0.5] * 3, "b": [0.5] * 3})


def test_a_numeric_column_that_is_no_class_is_left_out():
    results = record([*"ab"], {"p_a": [0.9, 0.2], "p_b": [0.1, 0.8], "age": [50, 60]})
    assert (list(results["classes"]), values(results)["accuracy"]) == (["a", "b"], 1)


@pytest.mark.parametrize("kind", [str, float])
def test_one_score_a_row_is_not_taken_for_labels(kind):
    assert "not classes: '0.25'" in refusal([0, 1, 2], [kind(v) for v in (0.25, 0.5, 0.75)])


def test_one_class_in_the_truth():
    results = binary(["ok", "ok"], [0.2, 0.7], positive="fraud")
    assert [values(results)[name] for name in ("fp", "tn", "recall", "roc_auc")] == [
        1,
        1,
        None,
        None,
    ]
    assert "one_class_truth" in findings(results)


def test_one_hot_truth_and_a_positive_that_picks_a_column():
    scores = np.array([[0.9, 0.1], [0.6, 0.4], [0.2, 0.8]])
    results = record(np.eye(2)[[0, 1, 1]], scores, "binary", classes=["x", "y"], positive="x")
    assert [values(results)[name] for name in ("tp", "fp", "tn")] == [1, 1, 1]


def test_slices_take_their_columns_from_truth_and_metadata():
    ages = pl.DataFrame({"id": [*"srq"], "age": [70, 40, 20]})
    results = record(
        {**TRUTH, "site": [*"xxxy"]},
        {**TRUTH, "label": [*"abbb"]},
        metadata=ages,
        slices=["site", {"column": "age", "bins": [40]}],
    )
    found = {
        column: [(part["samples"], values(part)["accuracy"]) for part in parts.values()]
        for column, parts in results["slices"].items()
    }
    assert found == {"site": [(3, 2 / 3), (1, 1)], "age": [(1, 0), (2, 1), (1, 1)]}


def test_faults_in_several_files_are_listed_together(run, write):
    write("t.csv", "id,label\n1,0\n2,1\n")
    write("p.csv", "id,score\n1,high\n2,0.3\n")
    write("b.csv", "id,score\n1,0.2\n3,0.3\n")
    done = run("task: binary\ntruth: t.csv\npredictions: p.csv\nbaselines: {v1: b.csv}")
    assert done.status == 2
    assert "p.csv, line 2" in done.stderr
    assert "b.csv, line 3" in done.stderr
    assert not done.folder.exists()
