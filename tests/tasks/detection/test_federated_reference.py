"""LVIS and Open Images: public cases against the official kits."""

import csv
import json

import pytest

from evalpipe.model.resources.files import BENCHMARKS
from tests.tasks.detection.test_reference import QUICK, TASKS, by_class, close, expected

LVIS_NAMES = {
    "AP": "map", "AP50": "map50", "AP75": "map75",
    "APs": "map_small", "APm": "map_medium", "APl": "map_large",
    "APr": "map_rare", "APc": "map_common", "APf": "map_frequent",
    "AR@300": "mar300", "ARs@300": "mar_small", "ARm@300": "mar_medium", "ARl@300": "mar_large",
}  # fmt: skip


def doubts(done):
    return [finding["code"] for finding in done.results["findings"] if finding.get("doubt")]


@pytest.mark.parametrize("result", ["bbox", "yolo_bbox", "segm"])
def test_lvis_equals_its_kit(run, reference_data, result):
    folder = reference_data / "lvis-val-100"
    kit, truth = expected(folder)[result], folder / "ground_truth.json"
    files = {"truth": truth, "predictions": folder / kit["predictions"]}
    done = run({"task": TASKS[kit["iou_type"]], "protocol": "lvis", **files, **QUICK})

    assert not doubts(done)
    assert {key: done.value(name) for key, name in LVIS_NAMES.items()} == close(kit["stats"])
    ids = {c["name"]: str(c["id"]) for c in json.loads(truth.read_text())["categories"]}
    found = {ids[name]: ap for name, ap in by_class(done.results, "ap").items() if ap is not None}
    assert found == close(kit["per_class_AP_by_category_id"])
    scored = done.results["accounting"]["counts"]["detections_scored"]
    assert scored == kit["counts"]["left_after_the_cap_and_the_federated_filter"]


@pytest.mark.parametrize(
    ("case", "result", "expands"),
    [
        ("oid-val-600", "challenge", False),
        ("oid-val-600", "group_of_weight_0", False),
        ("oid-hierarchy-250", "challenge", False),
        ("oid-hierarchy-250", "challenge", True),
        ("oid-hierarchy-250", "predictions_expanded_too", True),
        ("oid-hierarchy-250", "nothing_expanded", False),
    ],
)
def test_open_images_equals_its_kit(run, reference_data, case, result, expands):
    folder = reference_data / case
    kit = expected(folder)[result]
    config = {
        "task": "detection",
        "protocol": "openimages",
        "truth": folder / ("boxes.csv" if expands else kit["boxes"]),
        "image_labels": folder / ("labels.csv" if expands else kit["labels"]),
        "predictions": folder / kit["predictions"],
        "group_of_weight": int(kit.get("group_of_weight", 1)),
        "score_threshold": 0,
    }
    done = run(config | QUICK | ({"hierarchy": folder / "hierarchy.json"} if expands else {}))

    assert not doubts(done)
    assert done.value("map") == close(kit["mAP"])
    for ours, theirs in (("ap", "AP"), ("tp", "true_positives"), ("fp", "false_positives")):
        found = by_class(done.results, ours)
        wanted = {name: row[theirs] for name, row in kit["per_class"].items()}
        assert {name: found[name] for name in wanted} == close(wanted)


def test_the_shipped_benchmark_reads_the_ids_of_open_images(run, reference_data, write):
    """The case has the 600 classes, so the predictions lose those outside the challenge."""
    folder = reference_data / "oid-hierarchy-250"
    with (BENCHMARKS / "classes/openimages-500.csv").open(encoding="utf-8") as file:
        names = {row["alias"]: row["name"] for row in csv.DictReader(file)}

    def within(name):
        head, *rows = (folder / name).read_text().splitlines()
        return write(name, "\n".join([head, *(r for r in rows if r.split(",")[1] in names)]))

    files = {"truth": within("boxes.csv"), "predictions": within("predictions.csv")}
    files |= {"image_labels": folder / "labels.csv", "hierarchy": folder / "hierarchy.json"}
    done = run({"extends": "openimages-challenge", **files, **QUICK})

    assert not doubts(done)
    assert done.results["method"]["standard"]
    kit = expected(folder)["challenge"]["per_class"]
    wanted = {names[key]: row["AP"] for key, row in kit.items() if key in names}
    found = {name: ap for name, ap in by_class(done.results, "ap").items() if ap is not None}
    assert found == close(wanted)
