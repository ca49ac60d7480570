"""`exclude` gives the numbers of the same files without the sample, in every task."""

import numpy as np
import pytest
from PIL import Image

from tests.refusals import assert_refused, refused
from tests.tasks.classification.support import record, values
from tests.tasks.detection.scenes import box, data_set, found


def without(*ids):
    return [{"id": id_, "reason": f"Corrupt scan {id_}"} for id_ in ids]


def test_an_excluded_row_is_counted_with_its_reason_for_model_and_baseline(run, write):
    write("t.csv", "id,label\na,cat\nb,dog\nc,dog\nd,cat\n")
    write("p.csv", "id,label\nd,dog\nc,dog\nb,cat\na,cat\n")
    write("old.csv", "id,label\na,dog\nc,dog\nd,dog\n")
    config = {"task": "multiclass", "truth": "t.csv", "predictions": "p.csv", "intervals": False}
    done = run(config | {"exclude": without("b"), "baselines": {"old": "old.csv"}})
    assert done.value("accuracy") == 2 / 3
    assert done.results["comparisons"]["old"]["metrics"]["accuracy"]["baseline"] == 1 / 3
    accounting = done.results["accounting"]
    assert [accounting[key] for key in ("read", "missing", "excluded", "scored")] == [4, 0, 1, 3]
    assert accounting["exclusions"] == [{"id": "b", "reason": "Corrupt scan b"}]
    assert "excluded" not in done.findings and done.findings["excluded_by_id"]["count"] == 1
    assert done.results["signature"] != run(config | {"exclude": without("a")}).results["signature"]


@pytest.mark.parametrize("at", [0, 2])
@pytest.mark.parametrize("cell", [None, "corrupt"])
def test_an_excluded_label_is_neither_refused_nor_a_class(at, cell):
    labels = ["cat", "dog"]
    labels.insert(at, cell)
    results = record(labels, labels, exclude=without(at))
    assert (list(results["classes"]), values(results)["accuracy"]) == (["cat", "dog"], 1)


def test_rows_without_ids_go_by_position_and_may_hold_anything():
    scores = np.array([[0.9, 0.1], [np.nan, np.nan], [0.2, 0.8], [0.3, 0.7]])
    results = record(np.array([0, 1, 1, 0]), scores, exclude=without(1))
    assert values(results)["accuracy"] == 2 / 3


@pytest.mark.parametrize(
    ("exclude", "code", "fact"),
    [
        (without(7), "unmatched_samples", "'7'"),
        (without(1, 1), "duplicate", "'1'"),
        (without(0, 1), "no_data", "^config"),
        ([{"id": 1}], "missing_setting", "reason"),
        ([{"id": 1, "reason": " "}], "invalid_setting", "reason"),
    ],
)
def test_bad_entries_are_refused(exclude, code, fact):
    with refused(code, fact):
        record(["a", "b"], ["a", "b"], exclude=exclude)


def test_an_image_of_boxes_goes_by_name_or_id(run, write):
    truth = data_set([box([0, 0, 9, 9], 1), box([0, 0, 9, 9], 2)], 2)
    for image, name in zip(truth["images"], ("x/a.jpg", "x/b.jpg"), strict=True):
        image["file_name"] = name
    write("t.json", truth)
    write("p.json", [found([0, 0, 9, 9], 0.5, 1), found([30, 30, 9, 9], 0.9, 2)])
    config = {"task": "detection", "protocol": "coco", "truth": "t.json", "predictions": "p.json"}
    for name in (2, "b", "x/b.jpg"):
        done = run(config | {"exclude": without(name), "intervals": False})
        assert done.value("map") == pytest.approx(1)
        accounting = done.results["accounting"]
        assert [entry["id"] for entry in accounting["exclusions"]] == ["x/b.jpg"]
        assert (accounting["excluded"], accounting["counts"]["off_list"]) == (1, 0)
    truth["images"][0]["file_name"] = "2.jpg"
    write("t.json", truth)
    assert_refused(run(config | {"exclude": without(2)}), "ambiguous_input", "'2'")


def test_an_excluded_label_map_is_not_opened(run, write):
    write("t/bad.png", b"not a picture"), write("p/bad.png", b""), write("t/alone.png", b"")
    for name in ("t/a.png", "p/a.png"):
        Image.fromarray(np.array([[0, 1]], np.uint8)).save(name)
    config = {"task": "segmentation", "truth": "t", "predictions": "p", "intervals": False}
    done = run(config | {"exclude": without("bad.png", "alone")})
    assert (done.value("miou"), done.results["accounting"]["excluded"]) == (1, 2)
