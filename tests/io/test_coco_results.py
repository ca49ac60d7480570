"""The quick reader of plain results gives the general reader's rows, or leaves the file to it."""

import json
from types import SimpleNamespace

import numpy as np
import pytest

import evalpipe
from evalpipe.io import ahead
from evalpipe.io.formats import uniform_json
from evalpipe.io.formats.boxes import coco, coco_results
from evalpipe.io.formats.boxes.coco_keypoints import as_table
from evalpipe.io.storage.files import File
from evalpipe.metrics.arrays import positions_among
from tests.conftest import EXAMPLES
from tests.tasks.keypoints import poses

SCENES = EXAMPLES / "data" / "scenes"
RESULTS = [
    {"image_id": i, "category_id": -i, "bbox": [i, 0.1, 1e-7, 2**53 + 1], "score": 1 / (i + 3)}
    for i in range(9)
]


def plain_boxes(data):
    return coco_results.plain_results(SimpleNamespace(shape="box", truth=None), data)


@pytest.fixture(autouse=True)
def _cut_often(monkeypatch):
    monkeypatch.setattr(uniform_json, "_BYTES_AT_ONCE", 200)


@pytest.mark.parametrize(
    "style", [{}, {"indent": 2}, {"separators": (",", ":"), "sort_keys": True}]
)
def test_rows_in_any_layout(style):
    rows = plain_boxes(f" {json.dumps(RESULTS, **style)}\r\n".encode()).rows()
    assert rows == [(i, -i, i, 0.1, 1e-7, 2**53, 1 / (i + 3)) for i in range(9)]


@pytest.mark.parametrize(
    "change",
    [
        {"note": "},{" * 99},
        {"image_id": "a"},
        {"image_id": 2**63},
        {"category_id": 1.5},
        {"category_id": True},
        {"bbox": [1, 2, 3, 4, 5]},
        {"bbox": [1, 2, 3]},
        {"score": "nan"},
        {"score": float("nan")},
    ],
)
def test_one_unusual_record_leaves_the_file_to_the_general_reader(change):
    assert plain_boxes(json.dumps([*RESULTS, RESULTS[0] | change, *RESULTS]).encode()) is None


def test_broken_json_is_never_mended_by_the_cuts():
    text = json.dumps(RESULTS)
    for broken in (text[:-1], text[:-1] + ",]", f"{text},{text}", f"{text[:-1]}], {text[1:]}"):
        assert plain_boxes(broken.encode()) is None
    assert plain_boxes(text.replace("0.2}", "1e999}").encode()) is None


def test_a_record_a_line_is_told_to_become_a_list(write):
    config = {"task": "detection", "protocol": "coco", "truth": SCENES / "truth.json"}
    lines = write("lines.json", "\n".join(map(json.dumps, RESULTS)))
    with pytest.raises(evalpipe.InputError, match="save the records as one list"):
        evalpipe.evaluate(config | {"predictions": lines})


def test_both_readers_give_one_record_and_one_message(write, monkeypatch):
    results = json.loads((SCENES / "detections.json").read_text())
    results = [{key: result[key] for key in RESULTS[0]} for result in results]
    good = write("good.json", results)
    bad = write("bad.json", [*results, results[0] | {"image_id": 999}])
    assert plain_boxes(good.read_bytes()) is not None
    config = {"task": "detection", "protocol": "coco", "truth": SCENES / "truth.json"}

    def outcomes():
        with pytest.raises(evalpipe.InputError) as error:
            evalpipe.evaluate(config | {"predictions": bad})
        return evalpipe.evaluate(config | {"predictions": good, "intervals": False}), str(
            error.value
        )

    quick = outcomes()
    monkeypatch.setattr(coco, "plain_results", lambda request, data: None)
    assert outcomes() == quick


def test_results_parsed_ahead_serve_only_the_bytes_that_they_came_from(write, monkeypatch):
    monkeypatch.setattr(ahead, "_FEWEST_BYTES", 1)
    path = write("results.json", RESULTS)
    with ahead.reading_ahead(str(path)):
        assert plain_boxes(json.dumps(RESULTS[:2]).encode())["image"].to_list() == [0, 1]
    with ahead.reading_ahead(str(path)):
        data, _ = ahead.take(File(str(path)))
        monkeypatch.setattr(coco_results, "read_plain", None)
        assert plain_boxes(data)["image"].to_list() == list(range(9))


def test_results_that_the_general_reader_needs_are_not_parsed_ahead(write, monkeypatch):
    monkeypatch.setattr(ahead, "_FEWEST_BYTES", 1)
    path = write("results.json", [result | {"area": 1} for result in RESULTS])
    with ahead.reading_ahead(str(path)):
        assert ahead.take_parsed(ahead.take(File(str(path)))[0]) is None


@pytest.mark.parametrize("style", [{}, {"indent": 2}, {"separators": (",", ":")}])
def test_both_readers_give_one_record_of_poses(write, monkeypatch, style):
    truth, results = poses.crowd_of_poses(3)
    results = [{key: result[key] for key in result if key != "bbox"} for result in results]
    results = [result | {"center": [1, 2], "scale": [0.5, 0.5]} for result in results]
    files = {
        "truth": write("truth.json", truth),
        "predictions": write("results.json", json.dumps(results, **style)),
    }
    with monkeypatch.context() as patch:
        general = coco.read_records

        def truth_alone(request, *others):
            assert not request.scored
            return general(request, *others)

        patch.setattr(coco, "read_records", truth_alone)
        quick = poses.evaluated(**files)
    monkeypatch.setattr(coco, "plain_results", lambda request, data: None)
    assert poses.evaluated(**files) == quick


@pytest.mark.parametrize(
    "odd",
    ["", "null", "5", "15", "[]", "[1]", "[1,2,3]", "[[1,2]]", '[1,"2"]', "[1,null]", '"1,2]"'],
)
@pytest.mark.parametrize("position", range(3))
def test_only_flat_lists_of_one_length_make_a_table(odd, position):
    texts = [b"[\r\n\t1,\n  2e0\n]", b"[-3.5,4]"]
    assert as_table(texts).rows() == [(1, 2), (-3.5, 4)]
    texts.insert(position, odd.encode())
    assert as_table(texts) is None


@pytest.mark.parametrize("distinct", [[-3, 0, 4], [-(2**63), 0, 2**63 - 1]])
def test_positions_of_close_and_of_distant_ids(distinct):
    distinct = np.array(distinct)
    assert positions_among(distinct, distinct[[2, 0, 1, 2]]).tolist() == [2, 0, 1, 2]
