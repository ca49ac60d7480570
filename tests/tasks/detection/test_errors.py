"""Error kinds, the confusion matrix, and the tables that trace them to rows."""

import io
import re
from collections import Counter

import msgspec
import polars as pl
import pytest
from PIL import Image

from evalpipe.api.opening import open_config
from evalpipe.data.job import Job
from evalpipe.metrics.evidence import Stored, restore
from evalpipe.model.results import Results
from evalpipe.runs.evaluation import Evaluation
from evalpipe.stats.measure import measure
from evalpipe.tasks.spec import task_for
from tests.conftest import EXAMPLES, ROOT
from tests.tasks.detection.scenes import box, data_set, found, random_scene

PAGE = (ROOT / "docs/evidence.md").read_text(encoding="utf-8")


def at(x, height=10):
    return [x, 0, 10, height]


def cells(results):
    matrix = results["diagnostics"]["confusion"]
    names = [*matrix["labels"], None]
    rows = zip(matrix["truth"], matrix["predicted"], matrix["counts"], strict=True)
    return {(names[truth], names[predicted]): count for truth, predicted, count in rows}


def table(done, name):
    return pl.read_parquet(done.folder / f"evidence/{name}.parquet")


@pytest.fixture
def one_of_each(score):
    """Five cats and a dog. In score order, the cat detections go: miss, hit, miss, miss, hit."""
    objects = [*(box(at(x)) for x in (0, 100, 200, 300, 400)), box(at(500), label=2)]
    results = [
        found(at(900), 0.95),  # background
        found(at(0), 0.9),
        found(at(0), 0.85),  # duplicate
        found(at(100, 3), 0.8),  # localisation
        found(at(400), 0.75),
        found(at(200), 0.7, label=2),  # class
        found(at(300, 3), 0.65, label=2),  # both; the cat under it is missed
        found(at(500), 0.6, label=2),
    ]
    return score(data_set(objects, classes=["cat", "dog"]), results, protocol="voc2012")


def test_the_six_kinds_and_their_gains(one_of_each):
    cat, dog = (1 / 2 + 2 / 5) / 5, 1 / 3
    fixed = {
        "class": ((3 * 1 / 2) / 5, 1 / 2),
        "localisation": ((3 * 3 / 5) / 5, dog),
        "both": (cat, 1 / 2),
        "duplicate": ((1 / 2 + 2 / 4) / 5, dog),
        "background": ((1 + 2 / 4) / 5, dog),
        "missed": (cat * 5 / 4, dog),
    }
    assert one_of_each.results["diagnostics"]["errors"]["kinds"] == {
        kind: {"count": 1, "ap_gain": pytest.approx((sum(after) - cat - dog) / 2)}
        for kind, after in fixed.items()
    }
    kinds = table(one_of_each, "detections").sort("row")["error"].to_list()
    assert kinds == ["background", None, "duplicate", "localisation", None, "class", "both", None]


def test_the_confusion_matrix_has_a_background_row_and_column(one_of_each):
    assert cells(one_of_each.results) == {
        ("cat", "cat"): 2,
        ("cat", "dog"): 1,
        ("cat", None): 2,
        ("dog", "dog"): 1,
        (None, "cat"): 3,
        (None, "dog"): 1,
    }


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("protocol", ["coco", "voc2007", "imagenet"])
def test_the_tables_give_the_reported_counts(score, protocol, seed):
    done = score(*random_scene(seed), protocol=protocol)
    objects, detections = table(done, "objects"), table(done, "detections")
    counted = detections.filter("counted")
    for name, row in done.results["classes"].items():
        for metric, frame in (("tp", counted), ("tp", objects), ("fp", counted), ("fn", objects)):
            rows = frame.filter(pl.col("class") == name, outcome=metric)
            assert len(rows) == row["metrics"][metric]["value"]
    kinds = Counter([*detections["error"], *objects["error"]])
    for kind, error in done.results["diagnostics"]["errors"]["kinds"].items():
        assert kinds[kind] == error["count"]
    scored = objects.filter(pl.col("outcome") != "ignored").select("class", "predicted_class")
    stray = counted.filter(pl.col("true_class").is_null(), outcome="fp")
    assert Counter(scored.rows() + stray.select("true_class", "class").rows()) == cells(
        done.results
    )
    pairs = detections.filter(outcome="tp").select("object_row", "row").rows()
    assert sorted(pairs) == sorted(objects.select("row", "detection_row").drop_nulls().rows())


def test_the_documented_query(one_of_each, monkeypatch):
    [code] = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
    monkeypatch.chdir(one_of_each.folder)
    names = {}
    exec(code, names)
    assert names["false_positives"].rows() == [
        ("cat", "background", 1, ["im001.jpg"]),
        ("cat", "duplicate", 1, ["im001.jpg"]),
        ("cat", "localisation", 1, ["im001.jpg"]),
        ("dog", "both", 1, ["im001.jpg"]),
        ("dog", "class", 1, ["im001.jpg"]),
    ]


@pytest.mark.parametrize("task", ["binary", "multiclass", "detection", "segmentation"])
def test_every_column_is_documented(run, task):
    done = run(EXAMPLES / f"{task}.yaml", "--set", "intervals.resamples=100")
    files = list((done.folder / "evidence").rglob("*.parquet"))
    columns = {re.sub(r"\..*", ".<column>", c) for f in files for c in pl.read_parquet_schema(f)}
    assert "sample" in columns
    assert [name for name in columns if f"`{name}`" not in PAGE] == []


@pytest.mark.parametrize("task", ["detection", "instance_segmentation"])
def test_pictures_show_truth_and_detections(write, tmp_path, task):
    def shape(x):
        return {"segmentation": [[x, 0, x + 20, 0, x + 20, 20, x, 20]]}

    Image.new("RGB", (100, 50)).save(tmp_path / "im001.jpg")
    write("t.json", data_set([box([0, 0, 20, 20], **shape(0))], size=(100, 50)))
    write("p.json", [found([70, 0, 20, 20], **shape(70))])
    config = {"task": task, "protocol": "coco", "truth": "t.json", "predictions": "p.json"}
    made = Evaluation.prepare(Job(open_config(config | {"images": ".", "diagnostics": True})))
    panels = made.pictures()["im001.jpg"]
    for panel, left in (("truth", 0), ("predicted", 336)):
        red = Image.open(io.BytesIO(panels[panel])).getchannel("R")
        drawn = red.point(lambda value: 255 * (value > 100)).getbbox()
        assert drawn == pytest.approx((left, 0, left + 96, 96), abs=3)


@pytest.mark.parametrize("protocol", ["coco", "voc2007", "imagenet"])
@pytest.mark.parametrize("detections", [0, 500])
def test_evidence_restored_from_the_tables_gives_the_same_metrics(score, protocol, detections):
    truth, results = random_scene(0)
    done = score(truth, results[:detections], protocol=protocol)
    record = msgspec.convert(done.results, Results)
    tables = {name: table(done, name) for name in ("samples", "objects", "detections")}
    task = task_for(open_config(done.folder / "config.yaml").settings)
    stored = Stored(tables, list(record.classes)[::-1], record.method.resolved, task.settings)
    evidence = restore(task.evidence_types, stored)
    catalogue = task.catalogue(evidence)
    again = measure(evidence, [metric for metric in catalogue.metrics if not metric.per_class])
    values = {name: entry.value for name, entry in again.metrics.items()}
    everything = score(truth, results[:detections], protocol=protocol, metrics=list(values))
    assert record.metrics.keys() <= values.keys()
    assert values == pytest.approx({name: everything.value(name) for name in values})
