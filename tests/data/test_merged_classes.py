"""`class_map`, with values worked by hand."""

import numpy as np
import pytest
from PIL import Image

import evalpipe
from evalpipe import InputError
from tests.tasks.detection.scenes import box, data_set, found

VEHICLES = {"car": "vehicle", "bus": "vehicle"}
TRUTH = ["car", "bus", "dog", "dog"]
# Columns are bus, car and dog. The first row is right only once bus and car are added.
SCORES = np.array([[0.3, 0.3, 0.4], [0.1, 0.8, 0.1], [0.1, 0.1, 0.8], [0.4, 0.3, 0.3]])


def evaluate(task, truth, predictions, class_map=VEHICLES, **keys):
    sources = {"truth": truth, "predictions": predictions}
    config = {"task": task, **sources, "class_map": class_map, "intervals": False, **keys}
    return evalpipe.evaluate(config)


def findings(results):
    return {finding.code: finding for finding in results.findings}


@pytest.mark.parametrize("score_type", ["probability", "logit", "log_probability"])
def test_scores_of_merged_classes_add_up(score_type):
    shift = 3 if score_type == "logit" else 0
    scores = SCORES if score_type == "probability" else np.log(SCORES) + shift
    keys = {"classes": ["bus", "car", "dog"], "score_type": score_type}
    expected = -np.log([0.6, 0.9, 0.8, 0.3]).mean()
    for task, own in (("multiclass", {}), ("binary", {"positive": "vehicle"})):
        results = evaluate(task, TRUTH, scores, **keys, **own)
        assert list(results.classes) in (["vehicle", "dog"], [])
        assert results.metrics["accuracy"].value == 0.75
        assert results.metrics["log_loss"].value == pytest.approx(expected)


def test_raw_scores_are_not_added():
    with pytest.raises(InputError, match="score_type: logit"):
        evaluate("multiclass", TRUTH, SCORES * 10, classes=["bus", "car", "dog"])


@pytest.mark.parametrize("classes", [None, ["bus", "car", "dog"], ["vehicle", "dog"]])
def test_a_source_may_already_use_the_new_names(classes):
    merged, detailed = ["vehicle", "vehicle", "dog", "vehicle"], ["bus", "bus", "dog", "dog"]
    results = evaluate("multiclass", TRUTH, merged, classes=classes, baselines={"old": detailed})
    assert set(results.classes) == {"vehicle", "dog"}
    assert results.comparisons["old"].metrics["accuracy"].difference == -0.25


def test_a_label_beside_merged_scores_raises_no_doubt(run, write):
    write(
        "d.csv",
        "label,predicted,bus,car,dog\ncar,dog,.3,.3,.4\ndog,dog,.1,.1,.8\nbus,dog,.1,.1,.8\n",
    )
    done = run(
        {"task": "multiclass", "truth": "d.csv", "predictions": "d.csv", "class_map": VEHICLES}
    )
    assert (done.status, done.value("accuracy")) == (0, pytest.approx(2 / 3))


def test_null_leaves_a_class_out_and_counts_it(run, write):
    write("d.csv", "label,predicted\ncat,cat\ncat,tv\ndog,dog\ntv,dog\ntv,tv\n")
    done = run("{task: multiclass, truth: d.csv, predictions: d.csv, class_map: {tv: null}}")
    assert list(done.results["classes"]) == ["cat", "dog"]
    assert done.value("accuracy") == done.value("recall_micro") == pytest.approx(2 / 3)
    assert done.results["accounting"]["counts"]["other_classes"] == 2
    assert done.findings["predicted_other_class"]["count"] == 1
    assert "class_map:tv>null" in done.results["signature"]
    assert evalpipe.verify(done.folder).ok


def test_a_binary_task_leaves_out_a_third_label_of_the_truth_but_not_of_the_model():
    truth, keys = ["ok", "bad", "bad", "unsure"], {"positive": "bad", "class_map": {"unsure": None}}
    results = evaluate("binary", truth, ["ok", "bad", "ok", "unsure"], **keys)
    assert (results.accounting.scored, results.metrics["recall"].value) == (3, 0.5)
    with pytest.raises(InputError, match="which `class_map` leaves out"):
        evaluate("binary", truth, ["unsure", "bad", "ok", "ok"], **keys)


def test_a_merged_label_takes_the_highest_score():
    truth = np.array([[1, 0, 0], [0, 1, 1], [0, 0, 1]])
    scores = np.array([[0.1, 0.7, 0.9], [0.2, 0.4, 0.9], [0.3, 0.3, 0.1]])
    keys = {"classes": ["bus", "car", "tv"], "class_map": VEHICLES | {"tv": None}}
    results = evaluate("multilabel", truth, scores, **keys)
    vehicle = results.classes["vehicle"].metrics
    assert list(results.classes) == ["vehicle"]
    assert (vehicle["recall"].value, vehicle["precision"].value) == (0.5, 1)
    assert findings(results)["labels_left_out"].count == 1


def test_boxes_of_the_truth_the_model_and_a_baseline_are_merged(run, write):
    a, b, c = ([x, 0, 10, 10] for x in (0, 20, 40))
    boxes = [box(a), box(b, label=2), box(c, label=3)]
    write("t.json", data_set(boxes, classes=["car", "bus", "tv"]))
    write("p.json", [found(a, label=2), found(b, label=1)])
    write("old.json", [found(a, label=2), found(c, label=3)])
    config = {"task": "detection", "protocol": "voc2012", "truth": "t.json", "intervals": False}
    config |= {"predictions": "p.json", "baselines": {"old": "old.json"}}
    results = run(config | {"class_map": VEHICLES | {"tv": None}}).results
    assert (list(results["classes"]), results["metrics"]["map"]["value"]) == (["vehicle"], 1)
    assert results["comparisons"]["old"]["metrics"]["map"]["difference"] == 0.5
    assert [d["setting"] for d in results["method"]["departures"]] == ["class_map"]


@pytest.mark.parametrize(
    "predictions",
    [
        {"data": np.array([[[0, 2, 0, 1], [0, 0, 0, 0]]])},
        {"data": np.array([[[0, 1, 0, 1], [0, 0, 0, 0]]]), "classes": ["road", "vehicle"]},
    ],
)
def test_pixels_are_merged_and_those_left_out_are_ignored(predictions):
    truth = np.array([[[0, 1, 2, 3], [0, 0, 0, 0]]])
    keys = {"classes": ["road", "car", "bus", "tv"], "class_map": VEHICLES | {"tv": None}}
    results = evaluate("segmentation", truth, predictions, **keys)
    assert {k: c.metrics["iou"].value for k, c in results.classes.items()} == {
        "road": 5 / 6,
        "vehicle": 1 / 2,
    }
    assert results.accounting.counts["pixels_ignored"] == 1


def test_merged_stuff_is_one_segment_and_a_class_left_out_is_void(run, write, tmp_path):
    def side(name, ids, labels):
        (tmp_path / name).mkdir()
        rgb = np.zeros((1, len(ids), 3), np.uint8)
        rgb[0, :, 0] = ids
        Image.fromarray(rgb).save(tmp_path / name / "a.png")
        segments = [{"id": id_, "category_id": label} for id_, label in labels.items()]
        names = ["road", "path", "tv"]
        return write(
            f"{name}.json",
            {
                "images": [{"id": 1, "file_name": "a.png"}],
                "categories": [
                    {"id": i, "name": n, "isthing": n == "tv"} for i, n in enumerate(names, 1)
                ],
                "annotations": [{"image_id": 1, "file_name": "a.png", "segments_info": segments}],
            },
        )

    truth = side("truth", [1, 1, 2, 2, 2, 3], {1: 1, 2: 2, 3: 3})
    predictions = side("model", [7, 7, 7, 8, 9, 7], {7: 1, 8: 2, 9: 3})
    config = {"task": "panoptic", "truth": truth, "predictions": predictions, "intervals": False}
    done = run(config | {"class_map": {"road": "ground", "path": "ground", "tv": None}})
    assert (list(done.results["classes"]), done.value("pq")) == (["ground"], 4 / 5)


def test_a_misspelt_entry_is_a_doubt_and_an_absent_class_is_not():
    predicted = ["car", "car", "dog", "bus"]
    with pytest.warns(UserWarning, match="buss"):
        evaluate("multiclass", TRUTH, predicted, {"car": "vehicle", "buss": "vehicle"})
    results = evaluate("multiclass", TRUTH, predicted, VEHICLES | {"truck": "vehicle"})
    assert not findings(results)["class_map_unused"].doubt


def test_a_new_name_cannot_be_mapped_again():
    with pytest.raises(InputError, match="itself mapped"):
        evaluate("binary", [0, 1, 2], [0, 1, 1], {1: 0, 2: 1})
