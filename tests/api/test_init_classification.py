"""`init` on the layouts in which classifiers' truth and output are kept."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
import yaml
from scipy.special import softmax

from tests.tasks.classification.test_layouts import ONE_HOT, OUTPUT, TOP_K

CONFIG = Path("evalpipe.yaml")
LABELS = "id,label\na,cat\nb,dog\nc,fox\nd,owl\n"
PREDICTED = "id,predicted\na,cat\nb,dog\nc,fox\nd,cat\n"
FOLDERS = {f"t/{name}": name for name in ("cat/a.png", "dog/b.png", "fox/c.png", "owl/d.png")}
TWO_SCRIPTS = "연도,실제값,RF예측,XGB예측\n2022,10,11.5,12\n2023,20,18.5,21.5\n2022,40,41.5,38\n"
TIMED_LABELS = (
    "start_s,owl_true,owl_pred,jay_true,jay_pred\n"
    "0.5,1,1,1,1\n2.5,0,0,1,1\n4.5,1,0,0,0\n7.5,1,1,0,0\n"
)
OWN_SCORE = "id,target,prediction_label,prediction_score\n1,1,1,.9\n2,0,0,.8\n3,1,0,.6\n4,0,0,.7\n"


@pytest.mark.parametrize(
    ("files", "arguments", "metric", "value"),
    [
        (FOLDERS | {"p.csv": PREDICTED}, ["t", "p.csv"], "accuracy", 0.75),
        (FOLDERS | {f"p/{k}.json": v for k, v in OUTPUT.items()}, ["t", "p"], "accuracy", 0.5),
        (
            {"t.csv": ONE_HOT, "p.csv": "id,cat,dog,fox\na,1,0,0\nb,0,1,0\nc,0,0,1\nd,1,0,0\n"},
            ["t.csv", "p.csv"],
            "accuracy",
            0.75,
        ),
        *(
            ({"t.csv": LABELS, name: TOP_K[name]}, ["t.csv", name], "top2_accuracy", 0.75)
            for name in ("records.json", "mapping.json", "in_order.json", "wide.csv")
        ),
        ({"s.csv": OWN_SCORE}, ["s.csv", "s.csv"], "roc_auc", 1),
        ({"s.csv": TWO_SCRIPTS}, ["s.csv", "s.csv"], "mae", 1.5),
        ({"s.csv": TIMED_LABELS}, ["s.csv", "s.csv"], "subset_accuracy", 0.75),
        (
            {"s.csv": "파일명,정답,신뢰도\na1,불량,92.0%\na2,정상,10%\na3,정상,55%\n합계,3,\n"},
            ["s.csv", "s.csv"],
            "accuracy",
            2 / 3,
        ),
    ],
)
def test_the_config_runs_as_written(cli, run, write, files, arguments, metric, value):
    for name, content in files.items():
        write(name, content)
    assert cli("init", *arguments).status == 0
    done = run(CONFIG, "--set", "intervals=false", "--strict")
    assert (done.status, done.value(metric)) == (0, value)


def test_init_does_not_choose_between_two_truths(cli, write):
    write("s.csv", "id,target,Label,Score\n1,1,0,0.4\n2,0,0,0.2\n3,1,1,0.9\n")
    cli("init", "s.csv", "s.csv")
    assert "cannot run yet" in CONFIG.read_text(encoding="utf-8")
    assert "could each be the label" in cli("check", CONFIG).stderr


RANDOM = np.random.default_rng(0)
TRUE = RANDOM.integers(2, size=200)
GOOD, WEAK = (
    1 / (1 + np.exp(skill * (1 - 2 * TRUE) + RANDOM.normal(size=200))) for skill in (2, 1)
)
GRADES = RANDOM.integers(3, size=200)
BY_GRADE = softmax(np.eye(3)[GRADES] + RANDOM.normal(size=(200, 3)), axis=1)
SEX, IDS = RANDOM.integers(2, size=200), [f"s{n}" for n in range(200)]
NAMES = np.array(["ill", "well"])


def accuracy(scores, threshold=0.5):
    return np.mean((scores >= threshold) == TRUE)


def initialised(cli, *tables, header=True):
    paths = [f"{name}.csv" for name in "tp"[: len(tables)]]
    for path, columns in zip(paths, tables, strict=True):
        pl.DataFrame(columns).write_csv(path, include_header=header)
    assert cli("init", *paths).status == 0
    return CONFIG.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("tables", "value"),
    [
        ([{"Actual Spam": TRUE, "Predicted Spam": 1 * (WEAK > 0.5)}], accuracy(WEAK)),
        ([{"sex": SEX, "fake": TRUE, "predicted_fake": 1 * (WEAK > 0.5)}], accuracy(WEAK)),
        ([{"sex": SEX, "died": TRUE, "pred": 1 * (WEAK > 0.5)}], accuracy(WEAK)),
        ([{"Label": NAMES[TRUE], "code": TRUE, "pred": 1 * (WEAK > 0.5)}], accuracy(WEAK)),
        ([{"y_true": TRUE, "pred": 1 * (WEAK > 0.3), "prob": WEAK}], accuracy(WEAK, 0.3)),
        ([{"y_true": NAMES[TRUE], "pred": NAMES[1 * (WEAK > 0.5)], "prob": WEAK}], accuracy(WEAK)),
        ([{"id": IDS, "target": TRUE}, {"prediction": WEAK}], accuracy(WEAK)),
        ([{"id": IDS, "sex": SEX, "died": TRUE}, {"id": IDS, "died": WEAK}], accuracy(WEAK)),
        ([{"cardio": TRUE}, {"0": 1 * (WEAK > 0.5)}], accuracy(WEAK)),
        (
            [{"diagnosis": GRADES, **{f"prob_{n}": BY_GRADE[:, n] for n in range(3)}}],
            np.mean(BY_GRADE.argmax(axis=1) == GRADES),
        ),
    ],
)
def test_the_content_confirms_the_columns(cli, run, tables, value):
    assert "# guessed" in initialised(cli, *tables)
    done = run(CONFIG, "--set", "intervals=false")
    assert (done.status, done.value("accuracy")) == (0, pytest.approx(value))


@pytest.mark.parametrize("truth", [{"truth": GRADES}, {"id": IDS, "truth": GRADES}])
def test_scores_without_a_header(cli, run, truth):
    model = {**truth, **{f"p{n}": BY_GRADE[:, n] for n in range(3)}}
    del model["truth"]
    initialised(cli, truth, model, header=False)
    done = run(CONFIG, "--set", "intervals=false")
    assert done.value("accuracy") == np.mean(BY_GRADE.argmax(axis=1) == GRADES)


@pytest.mark.parametrize("headers", [("lr_proba", "dt_proba"), ("lr", "dt")])
def test_the_first_model_is_proposed_although_another_is_better(cli, run, headers):
    initialised(cli, {"label": TRUE, **dict(zip(headers, (WEAK, GOOD), strict=True))})
    found = run(CONFIG, "--set", "intervals=false").results["comparisons"]["dt"]["metrics"]
    assert found["accuracy"]["difference"] == pytest.approx(accuracy(WEAK) - accuracy(GOOD))


def test_rows_that_agree_by_chance_are_not_paired_by_position(cli):
    text = initialised(cli, {"id": IDS, "target": TRUE}, {"prediction": WEAK[::-1]})
    assert "cannot run yet" in text and "pair_by" not in yaml.safe_load(text)


def test_two_columns_of_labels_without_a_header_are_left_to_the_user(cli):
    text = initialised(cli, {"a": TRUE, "b": 1 * (WEAK > 0.5)}, header=False)
    assert "columns: {label: <position from 0>}" in text


PRICE = RANDOM.uniform(100, 900, 200).round()
ESTIMATE = PRICE + RANDOM.normal(0, 30, 200)


@pytest.mark.parametrize(
    ("tables", "truth", "predicted"),
    [
        (
            [{"category": GRADES, "Actual Price": PRICE / 7, "Predicted Price": ESTIMATE / 7}],
            PRICE / 7,
            ESTIMATE / 7,
        ),
        ([{"rooms": GRADES, "price": PRICE, "predicted_price": ESTIMATE}], PRICE, ESTIMATE),
        ([{"y_true": PRICE, "y_pred": ESTIMATE.round()}], PRICE, ESTIMATE.round()),
        (
            [{"y_test": PRICE, "age": WEAK, "ridge": ESTIMATE, "lasso": ESTIMATE + 1}],
            PRICE,
            ESTIMATE,
        ),
        (
            [{"id": IDS, "area": WEAK, "cost": PRICE}, {"id": IDS, "cost": ESTIMATE}],
            PRICE,
            ESTIMATE,
        ),
    ],
)
def test_quantities_are_a_regression(cli, run, tables, truth, predicted):
    assert yaml.safe_load(initialised(cli, *tables))["task"] == "regression"
    done = run(CONFIG, "--set", "intervals=false")
    assert done.value("mae") == pytest.approx(np.abs(truth - predicted).mean())


@pytest.mark.parametrize(
    ("size", "misses", "task"),
    [
        (12, [0, 0, 0, 1, -1], "regression"),
        (12, [0, 0, 0, 1, 4, 7], "multiclass"),
        (5, [0, 0, 0, 1, -1], "multiclass"),
    ],
)
def test_many_numbers_that_are_missed_by_one_are_counts(cli, size, misses, task):
    random = np.random.default_rng(0)
    truth = random.integers(0, size, 200)
    table = {"gt_count": truth, "pred_count": (truth + random.choice(misses, 200)) % size}
    assert yaml.safe_load(initialised(cli, table))["task"] == task
