"""The task through `init`, `verify`, `compare`, the explorer and `Evaluator`."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
import yaml

import evalpipe
from evalpipe.api.compare import compare
from evalpipe.parallel.executor import Executor
from evalpipe.tasks.multilabel.items import label_items
from tests.tasks.multilabel.support import NAMES, evaluate, frame, simulated, values

TRUTH, SCORES = simulated(60)
LISTS = [[name for name, mark in zip(NAMES, row, strict=True) if mark] for row in TRUTH]


def saved(name, data):
    if isinstance(data, np.ndarray):
        np.save(f"{name}.npy", data)
        return f"{name}.npy"
    data.write_csv(f"{name}.csv")
    return f"{name}.csv"


@pytest.mark.parametrize(
    ("truth", "predictions", "task"),
    [
        (frame(TRUTH), frame(SCORES), "multilabel"),
        (frame(TRUTH), 8 * SCORES - 4, "multilabel"),
        (TRUTH, SCORES, "multilabel"),
        (
            frame(TRUTH).select("id", labels=pl.Series(map("|".join, LISTS))),
            frame(SCORES),
            "multilabel",
        ),
        (frame(np.eye(3, dtype=int)[SCORES.argmax(axis=1)]), frame(SCORES), "multiclass"),
        (frame(TRUTH, ["label", "male", "smoker"]), frame(SCORES[:, :1], ["score"]), "binary"),
    ],
)
def test_init_tells_the_task(cli, truth, predictions, task):
    done = cli("init", saved("truth", truth), saved("predictions", predictions))
    text = Path("evalpipe.yaml").read_text()
    assert (done.status, yaml.safe_load(text)["task"]) == (0, task)
    assert "cannot run yet" not in text


def config(**keys):
    truth = np.where(np.eye(60, 3), -1, TRUTH)
    files = {"truth": saved("truth", frame(truth)), "predictions": saved("scores", frame(SCORES))}
    return {"task": "multilabel", **files, "unknown": -1, **keys}


def test_runs_verify_and_compare_as_baselines_do(cli, run, write):
    other = saved("other", frame(simulated(60, skill=0.5)[1]))
    thresholds = write("thresholds.csv", "class,threshold\ncat,0.3\n")
    first = run(config(class_thresholds=thresholds, baselines={"b": other}), formats="json,html")
    second = run(config(class_thresholds=thresholds, predictions=other))
    assert cli("verify", first.folder, "--data-root", ".").status == 0
    reader = run(config(predictions=saved("reader", frame(1 * (SCORES > 0.9)))))
    assert compare([first.folder, reader.folder], None, Executor(1))[0].runs[1].behind.ci
    for metric in ("roc_auc_macro", "f1_macro"):
        board, _ = compare([first.folder, second.folder], metric, Executor(1))
        paired = first.results["comparisons"]["b"]["metrics"][metric]
        assert board.runs[1].behind.ci == pytest.approx(tuple(paired["ci"]))


@pytest.mark.parametrize("keys", [{}, {"class_thresholds": {"cat": 0.3}}])
@pytest.mark.parametrize("left_out", ["", "scores"])
def test_the_explorers_errors_are_the_reports(run, keys, left_out):
    done = run(config(**keys))
    files = (done.folder / "evidence").glob("*.parquet")
    tables = {file.stem: pl.read_parquet(file) for file in files if file.stem != left_out}
    items = label_items(tables, done.results["method"]["parameters"]).by_sample()
    assert items["errors"].sum() == done.results["metrics"]["hamming_loss"]["numerator"]


@pytest.mark.parametrize(
    "truth", [TRUTH, TRUTH.tolist(), LISTS, [np.flatnonzero(r) for r in TRUTH]]
)
def test_batches_equal_the_whole(truth):
    evaluator = evalpipe.Evaluator({"task": "multilabel", "classes": NAMES, "intervals": False})
    for part in (slice(1), slice(1, 25), slice(25, 60)):
        evaluator.update(truth=truth[part], predictions=SCORES[part])
    assert values(evaluator.compute()) == values(evaluate(frame(TRUTH), frame(SCORES)))


def test_a_labels_share_is_that_of_the_samples(run):
    page = (run(config(), formats="json,html").folder / "report.html").read_text(encoding="utf-8")
    owls = np.where(np.eye(60, 3), 0, TRUTH)[:, 2].sum()
    assert f">{owls / 60:.1%}<" in page


def test_the_explorer_counts_by_the_sampling_weights(run, write):
    truth = write("t.csv", "id,cat,dog,w\na,1,0,3\nb,0,1,0.5\n")
    scores = write("p.csv", "id,cat,dog\na,0.1,0.2\nb,0.8,0.3\n")
    done = run({"task": "multilabel", "truth": truth, "predictions": scores, "weights": "w"})
    files = (done.folder / "evidence").glob("*.parquet")
    tables = {file.stem: pl.read_parquet(file) for file in files}
    items = label_items(tables, done.results["method"]["parameters"]).by_sample()
    assert items.sort("sample")["errors"].to_list() == [3, 2 * 0.5]
