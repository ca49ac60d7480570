"""Truth as folders or one-hot columns; predictions as top-k lists or a pipeline's output."""

import json
import random
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from evalpipe import InputError
from tests.io.boxes.test_damage import damaged
from tests.refusals import refused
from tests.tasks.classification.support import findings, record, refusal, values

TRUTH = {"id": ["a", "b", "c", "d"], "label": ["cat", "dog", "fox", "owl"]}
# The true class is first, first, second and absent.
RANKS = {"a": ["cat", "dog"], "b": ["dog", "fox"], "c": ["cat", "fox"], "d": ["cat", "dog"]}
OUTPUT = {
    name: [{"label": second, "score": 0.2}, {"label": first, "score": 0.7}]
    for name, (first, second) in RANKS.items()
}


def lines(header, row):
    return "\n".join([header, *(row.format(name, *ranks) for name, ranks in RANKS.items())])


TOP_K = {
    "records.json": json.dumps([{"id": k, "predictions": v} for k, v in OUTPUT.items()]),
    "mapping.json": json.dumps(OUTPUT),
    "in_order.json": json.dumps(list(OUTPUT.values())),
    "in_order.jsonl": "\n".join(map(json.dumps, OUTPUT.values())),
    "zero_shot.json": json.dumps(
        [{"id": k, "labels": v, "scores": [0.7, 0.2]} for k, v in RANKS.items()]
    ),
    "labels.json": json.dumps([{"id": k, "top_k": v} for k, v in RANKS.items()]),
    "lists.csv": lines("id,labels,scores", "{},\"['{}', '{}']\",\"[0.7, 0.2]\""),
    "spaced.csv": lines("id,top2", "{},{} {}"),
    "wide.csv": lines("id,top1,top1_score,top2,top2_score", "{},{},0.7,{},0.2"),
    "timm.csv": lines("filename,label_0,label_1,prob_0,prob_1", "{},{},{},0.7,0.2"),
    "printed.csv": "id,output\n" + "".join(f'{k},"{v}"\n' for k, v in OUTPUT.items()),
    "pairs.json": json.dumps(
        [{"id": k, "top2": [[a, 0.7], [b, 0.2]]} for k, (a, b) in RANKS.items()]
    ),
    "long.csv": lines("id,rank,label,score", "{0},2,{2},0.2\n{0},1,{1},0.7"),
}
ONE_HOT = "image,fox,cat,dog,male\na,0,1.0,0,1\nb,0,0,1,1\nc,1,0,0,0\nd,0,0,1,0\n"
SCORES = {"id": [*"abcd"], "cat": [1, 0, 0, 1], "dog": [0, 1, 0, 0], "fox": [0, 0, 1, 0]}


@pytest.mark.parametrize("name", TOP_K)
def test_top_k_lists(write, name):
    results = record(TRUTH, write(name, TOP_K[name]), top_k=[1, 2, 3])
    found = values(results)
    assert (found["accuracy"], found["top2_accuracy"]) == (0.5, 0.75)
    for metric in ("top3_accuracy", "roc_auc_macro", "log_loss"):
        assert results["metrics"][metric]["reason_code"] == "lists_too_short"
    assert "columns_ignored" not in findings(results)


def test_a_pipeline_of_top_labels_is_paired_in_order(write):
    results = record(TRUTH, write("p.json", [output[1] for output in OUTPUT.values()]))
    assert (values(results)["accuracy"], "paired_by_position" in findings(results)) == (0.5, True)


def test_a_file_of_output_for_each_image(write):
    for name, output in OUTPUT.items():
        write(f"out/{name}.json", output)
    truth = TRUTH | {"id": [f"{name}.jpg" for name in TRUTH["id"]]}
    assert values(record(truth, "out"))["top2_accuracy"] == 0.75


def test_lists_of_every_class_are_bound_by_name_and_give_every_metric(write):
    model = [
        {"id": 0, "labels": ["b", "a"], "scores": [0.75, 0.25]},
        {"id": 1, "labels": ["a", "b"], "scores": [0.5, 0.5]},
    ]
    found = values(record(["b", "a"], write("p.json", model)))
    assert (found["roc_auc_macro"], found["brier"]) == (1, (2 * 0.25**2 + 2 * 0.5**2) / 2)


def test_a_binary_pipeline_gives_the_score_of_its_label(write):
    output = [[{"label": f"LABEL_{n}", "score": p}] for n, p in [(1, 0.75), (0, 0.75), (0, 0.5)]]
    found = values(record([1, 0, 1], write("p.json", output), "binary"))
    assert (found["roc_auc"], found["brier"]) == (1, (2 * 0.25**2 + 0.5**2) / 3)


def test_runs_of_top_k_lists_can_be_compared(run, cli, write):
    pl.DataFrame(TRUTH).write_csv("t.csv")
    config = {"task": "multiclass", "truth": "t.csv", "predictions": write("p.json", OUTPUT)}
    first, second = (run(config | {"intervals": {"resamples": 20}}).folder for _ in range(2))
    done = cli("compare", first, second, "--metric", "top2_accuracy")
    assert (done.status, "0.75" in done.stdout) == (0, True), done.stderr


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        (ONE_HOT, {}),
        (ONE_HOT, {"classes": ["cat", "dog", "fox"]}),
        (ONE_HOT.replace("fox,cat,dog", "label_fox,label_cat,label_dog"), {}),
    ],
)
def test_one_hot_truth(write, text, keys):
    assert values(record(write("t.csv", text), SCORES, **keys))["accuracy"] == 0.75


def test_a_matrix_follows_the_one_hot_columns(write):
    truth = write("t.csv", "fox,cat,dog\n0,1,0\n0,0,1\n1,0,0\n")
    assert values(record(truth, np.eye(3)[[1, 2, 0]]))["accuracy"] == 1


@pytest.mark.parametrize(
    ("row", "code", "fact"),
    [
        ("d,0,1,1", "wrong_task", "line 5: .*`task: multilabel`"),
        ("d,0,0,0", "missing_value", "line 5"),
    ],
)
def test_a_one_hot_row_marks_one_class(write, row, code, fact):
    with refused(code, fact):
        record(write("t.csv", ONE_HOT.replace("d,0,0,1", row)), SCORES)


@pytest.fixture
def folder(write):
    for name in ("dog/b.jpg", "cat/a.jpg", "cat/more/c.PNG", "Zebra/d.jpg", "cat/Thumbs.db"):
        write(f"val/{name}", name)
    return "val"


@pytest.mark.parametrize(
    "ids",
    [
        ["a.jpg", "b.jpg", "c.PNG", "d.jpg"],
        [*"abcd"],
        [f"C:\\data\\val\\{n}" for n in ("cat\\a.jpg", "dog\\b.jpg", "cat\\c.PNG", "Zebra\\d.jpg")],
    ],
)
@pytest.mark.parametrize("labels", [["cat", "dog", "dog", "Zebra"], [1, 2, 2, 0]])
def test_a_folder_of_images_for_each_class(folder, ids, labels):
    results = record(folder, {"id": ids, "predicted": labels})
    assert (values(results)["accuracy"], list(results["classes"])) == (
        0.75,
        ["Zebra", "cat", "dog"],
    )


def test_an_array_follows_the_order_of_image_folder(folder):
    assert values(record(folder, np.eye(3)[[0, 1, 1, 2]]))["accuracy"] == 1


def test_images_of_one_name_need_their_folder(write):
    for name in ("cat/0.jpg", "dog/0.jpg"):
        write(f"val/{name}", name)
    model = {"id": ["val/dog/0.jpg", "val/cat/0.jpg"], "predicted": ["dog", "dog"]}
    assert values(record("val", model))["accuracy"] == 0.5


def test_the_digest_of_a_folder_follows_its_labels(folder):
    model = {"id": [*"abcd"], "predicted": ["cat"] * 4}
    before = record(folder, model)["inputs"][0]["sha256"]
    Path("val/cat/a.jpg").rename("val/dog/a.jpg")
    assert record(folder, model)["inputs"][0]["sha256"] != before


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["cat/a.jpg", "b.jpg"], "'b.jpg'"),
        (["train/cat/a.jpg", "val/cat/b.jpg"], "'train', 'val'"),
    ],
)
def test_other_folders_are_refused(write, names, message):
    for name in names:
        write(f"data/{name}", name)
    assert message in refusal("data", {"id": [*"ab"], "predicted": ["cat"] * 2})


@pytest.mark.parametrize("own", [False, True])
def test_classes_of_one_name_stay_apart(write, own):
    path = write("config.json", {"id2label": {"0": "crane", "1": "maillot", "2": "crane"}})
    model = {"data": np.array([2, 1, 0]), "classes": path if own else None}
    results = record(np.arange(3), model, classes=path)
    assert values(results)["accuracy"] == 1 / 3
    assert list(results["classes"]) == ["crane (0)", "maillot", "crane (2)"]


@pytest.mark.parametrize("name", [*TOP_K, "one_hot.csv"])
def test_damage_gives_a_result_or_a_clear_error(write, name):
    rng, refusals = random.Random(name), 0
    for _ in range(25):
        path = write(name, damaged(TOP_K.get(name, ONE_HOT), rng))
        try:
            results = record(TRUTH, path) if name in TOP_K else record(path, SCORES)
        except InputError:
            refusals += 1
        else:
            assert results["accounting"]["scored"] == 4
    assert refusals
