"""The words of a header give a column its role, and the content confirms it."""

import numpy as np
import polars as pl
import pytest

from evalpipe import InputError
from evalpipe.io.formats import column_roles
from tests.tasks.classification.support import findings, record, values

TRUTH = [1, 0, 1, 0, 1, 0, 1, 0]
PREDICTED = [1, 0, 0, 1, 1, 0, 1, 0]  # 6 of 8 are right
SCORES = [0.9, 0.2, 0.4, 0.7, 0.8, 0.1, 0.55, 0.35]  # 14 of 16 pairs are in order
MATRIX = np.array([[0.7, 0.2, 0.1], [0.1, 0.8, 0.1], [0.5, 0.3, 0.2], [0.2, 0.2, 0.6]])


def in_one_table(task="binary", **columns):
    table = pl.DataFrame(columns)
    return record(table, table, task)


def error_of(*arguments, **settings):
    with pytest.raises(InputError) as caught:
        record(*arguments, **settings)
    return caught.value


@pytest.mark.parametrize(
    ("truth", "predicted"),
    [
        ("y_true", "y_hat"),
        ("True Label", "predictedClass"),
        ("Actual Spam", "Predicted Spam"),
        ("y_test", "y.pred"),
        ("true", "pred"),
        ("gold_label", "final_prediction"),
        ("실제 등급", "예측등급"),
        ("실제BMI", "SVM예측"),
        ("정답 클래스", "모델 예측 결과"),
    ],
)
def test_words_give_the_roles(truth, predicted):
    results = in_one_table(**{predicted: PREDICTED, "age": range(8), truth: TRUTH})
    assert values(results)["accuracy"] == 0.75
    assert [entry["columns"]["label"] for entry in results["inputs"]] == [truth, predicted]


@pytest.mark.parametrize(
    ("role", "headers"),
    [
        ("ID", "id image filename path 파일명"),
        ("ANY_TRUTH", "y_true ground_truth actual 정답 label target class gt 실제값"),
        ("ANY_PREDICTED", "predicted y_pred prediction_label 예측 예측값 label class"),
        ("SCORE", "score probability logit 점수 확률"),
        ("CONFIDENCE", "confidence 신뢰도 prediction_score"),
        ("SCORE_LIST", "scores probabilities logits"),
    ],
)
def test_the_documented_headers_keep_their_roles(role, headers):
    assert set(getattr(column_roles, role).among(headers.split())) == set(headers.split())


def test_a_header_with_a_subject_yields_to_a_plain_one():
    results = in_one_table(true_age=range(8), label=TRUTH, pred=PREDICTED, pred_age=range(8))
    assert values(results)["accuracy"] == 0.75


def test_ids_and_measurements_are_no_labels():
    truth = {"gt_id": range(8), "actual_value": SCORES, "label": TRUTH}
    results = record(truth, {"prediction_id": range(8), "label": PREDICTED})
    assert values(results)["accuracy"] == 0.75


def test_classes_named_like_roles_stay_classes():
    truth = {"real": [1, 0, 1], "fake": [0, 1, 0]}
    model = {"real": [0.9, 0.2, 0.4], "fake": [0.1, 0.8, 0.6]}
    assert values(record(truth, model))["accuracy"] == 2 / 3


def test_a_copy_of_the_truth_is_not_scored():
    results = in_one_table(true_label=TRUTH, label=TRUTH, final_prediction=PREDICTED)
    assert values(results)["accuracy"] == 0.75
    assert findings(in_one_table(y_true=TRUTH, label=TRUTH, svm=PREDICTED))["same_as_truth"][
        "doubt"
    ]
    model = {"label": TRUTH, "final_prediction": PREDICTED}
    assert error_of(TRUTH, model, "binary").code == "ambiguous_input"


def test_raw_scores_give_the_auc_and_their_labels_give_the_counts():
    raw = [40 * score for score in SCORES]
    found = values(in_one_table(gt_label=TRUTH, pred_score=raw, pred_label=PREDICTED))
    assert (found["roc_auc"], found["accuracy"]) == (14 / 16, 0.75)


@pytest.mark.parametrize(
    "headers", [("pred_0", "pred_1"), ("prob0", "prob1"), ("a_prob", "b_prob")]
)
def test_two_models_are_not_two_classes(headers):
    model = dict(zip(headers, (SCORES, SCORES[::-1]), strict=True))
    assert error_of(TRUTH, model, "binary").code in ("ambiguous_input", "missing_column")


def test_stacked_models_are_not_pooled():
    table = pl.DataFrame(
        {"model": [*"a" * 8, *"b" * 8], "y_true": TRUTH * 2, "y_pred": PREDICTED * 2}
    )
    assert error_of(table, table, "binary").code == "ambiguous_input"
    assert values(record(table, table, "binary", slices=["model"]))["accuracy"] == 0.75


@pytest.mark.parametrize(
    ("truth", "is_stacked"),
    [
        (np.random.default_rng(0).integers(0, 2, 60).tolist(), True),
        ([0] * 25 + [1] * 35, False),  # as in stratified folds
        ([0, 0, 1] * 20, False),
    ],
)
def test_a_shuffled_truth_that_repeats_is_stacked_under_any_header(truth, is_stacked):
    table = pl.DataFrame(
        {"step": [1] * 60 + [2] * 60, "y_true": truth * 2, "y_pred": truth + [1] * 60}
    ).with_columns(rate=pl.col("step") / 10)
    if is_stacked:
        assert error_of(table, table, "binary").code == "ambiguous_input"
    keys = {"slices": ["step"]} if is_stacked else {}
    assert values(record(table, table, "binary", **keys))["accuracy"] == (60 + sum(truth)) / 120


def test_pairing_by_position_is_on_request():
    truth = pl.DataFrame({"id": [*"abcdefgh"], "label": TRUTH})
    model = pl.DataFrame({"score": SCORES})
    assert "pair_by: position" in str(error_of(truth, model, "binary"))
    for ids in ({}, {"id": range(8)}):
        numbered = pl.DataFrame({**ids, "score": SCORES})
        assert values(record(truth, numbered, "binary", pair_by="position"))["roc_auc"] == 14 / 16
    shuffled = model.with_columns(truth["id"].reverse())
    assert error_of(truth, shuffled, "binary", pair_by="position").code == "conflicting_settings"
    assert error_of(truth, model[1:], "binary", pair_by="position").code == "size_mismatch"


@pytest.mark.parametrize("keys", [{}, {"delimiter": ",", "fmt": "%.1f"}, {"delimiter": "\t"}])
def test_a_matrix_of_scores_needs_no_header(keys):
    np.savetxt("scores.txt", MATRIX, **keys)
    assert values(record(np.array([0, 1, 1, 2]), "scores.txt"))["accuracy"] == 0.75


def test_ids_and_a_score_without_a_header_are_no_matrix(write):
    path = write("p.csv", "".join(f"{7 - at},{score}\n" for at, score in enumerate(SCORES)))
    assert error_of(np.array(TRUTH), path, "binary").code == "missing_column"


def test_a_mask_is_no_table_of_labels():
    mask = (np.hypot(*np.mgrid[-16:16, -16:16]) < 10).astype(np.uint8)
    assert error_of(mask, np.roll(mask, 1, 0), "multilabel").code == "wrong_task"
    labels = np.random.default_rng(0).integers(2, size=(32, 32))
    assert values(record(labels, 1 - labels, "multilabel"))["hamming_loss"] == 1
