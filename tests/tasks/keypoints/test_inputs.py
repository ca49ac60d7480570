"""Poses in each format, and what is refused or doubted."""

import json
import random

import numpy as np
import pytest
import yaml
from PIL import Image

from evalpipe import Evaluator, InputError
from evalpipe.tasks.detection.geometry.poses import PERSON_SIGMAS
from tests.io.boxes.test_damage import TRIALS, damaged
from tests.refusals import refused
from tests.tasks.keypoints.poses import (
    HEIGHT,
    WIDTH,
    as_yolo,
    by_pycocotools,
    crowd_of_poses,
    data_set,
    doubts,
    evaluated,
    findings,
    person,
    result,
    score,
    ten,
)

A, HIT = person((10, 10), (90, 90)), result((10, 10), (90, 90))
TRUTH, RESULTS = crowd_of_poses(0, noise=10, plain=True)


def expected():
    return pytest.approx(by_pycocotools(TRUTH, RESULTS, [0.05] * 4), abs=1e-9)


def yolo_project(write, true_numbers=3, predicted_numbers=3, **keys):
    for name, text in as_yolo(TRUTH["annotations"], true_numbers).items():
        write(f"set/labels/val/{name}", text)
        photo = write(f"set/images/val/{name.replace('txt', 'png')}", b"")
        Image.new("1", (WIDTH, HEIGHT)).save(photo)
    for name, text in as_yolo(RESULTS, predicted_numbers).items():
        write(f"found/{name}", text)
    tree = {"val": "images/val", "names": ["c1", "c2"], "kpt_shape": [4, true_numbers]}
    write("set/data.yaml", yaml.safe_dump(tree | {"kpt_names": {0: list("abcd")}} | keys))
    return {"truth": "set/data.yaml", "predictions": "found"}


@pytest.mark.parametrize("numbers", [(3, 3), (2, 2), (3, 2)])
def test_yolo_lines_equal_pycocotools(write, numbers):
    found = evaluated(**yolo_project(write, *numbers))
    assert (ten(found), doubts(found)) == (expected(), [])
    assert found.method.settings["keypoint_area"] == "box"
    assert [row[0] for row in found.diagnostics.exhibits[0].rows] == list("abcd")


def test_a_data_yaml_may_give_the_sigmas(write):
    own = [0.02, 0.03, 0.2, 0.1]
    files = yolo_project(write, kpt_oks_sigmas=own)
    found, overruled = evaluated(**files, sigmas=None), evaluated(**files)
    assert ten(found) == pytest.approx(by_pycocotools(TRUTH, RESULTS, own), abs=1e-9)
    assert ten(overruled) == expected() != ten(found)
    assert ["sigmas_in_data_yaml" in findings(run) for run in (found, overruled)] == [False, True]
    with pytest.raises(InputError, match="`kpt_oks_sigmas` is not 4 numbers"):
        evaluated(**yolo_project(write, kpt_oks_sigmas=own[:3]))


def test_bare_folders_of_yolo_lines_need_the_images(write):
    folders = yolo_project(write) | {"truth": "set/labels/val"}
    assert ten(evaluated(**folders, images="set/images/val")) == expected()
    with pytest.raises(InputError, match="keypoints need them"):
        evaluated(**folders)


def test_yolo_results_without_a_score_are_refused(write):
    sources = yolo_project(write)
    write("found/1.txt", as_yolo(TRUTH["annotations"])["1.txt"])
    with pytest.raises(InputError, match="save_conf"):
        evaluated(**sources)


def test_batches_equal_pycocotools():
    def images(records, scored):
        for image in range(1, 9):
            own = [record for record in records if record["image_id"] == image]
            x, y, w, h = np.transpose([record["bbox"] for record in own])
            yield {
                "boxes": np.column_stack([x, y, x + w, y + h]),
                "keypoints": np.reshape([record["keypoints"] for record in own], (-1, 4, 3)),
                "labels": [record["category_id"] for record in own],
            } | ({"scores": [record["score"] for record in own]} if scored else {})

    evaluator = Evaluator({"task": "keypoints", "sigmas": 0.05, "intervals": False})
    nothing = {"boxes": [], "keypoints": [], "labels": []}
    evaluator.update(truth=[nothing], predictions=[nothing | {"scores": []}])
    for pair in zip(images(TRUTH["annotations"], False), images(RESULTS, True), strict=True):
        evaluator.update(truth=[pair[0]], predictions=[pair[1]])
    assert ten(evaluator.compute()) == expected()


@pytest.mark.parametrize(
    ("people", "results", "settings", "code", "fact"),
    [
        ([A], [HIT], {"sigmas": None}, "invalid_setting", "2 keypoints.*17"),
        ([A], [HIT], {"sigmas": [0.1] * 3}, "invalid_setting", "2 keypoints.*`sigmas`.* 3"),
        ([A], [HIT], {"sigmas": [0.26, 1.07]}, "invalid_setting", "1.07.*0.026"),
        ([A], [HIT], {"protocol": "voc2007"}, "conflicting_settings", "`protocol: coco`"),
        ([A], [result((1, 1), (2, 2), (3, 3))], {}, "wrong_shape", "result 1.*9 numbers.* 2"),
        ([A, A, person((1, 1))], [HIT], {}, "wrong_shape", "annotation 3.*3 numbers"),
        ([A], [HIT, HIT | {"keypoints": []}], {}, "missing_column", "result 2.*`keypoints`"),
        ([A], [HIT, result((1, 1), (2, 2), (3, 3))], {}, "wrong_shape", "result 2.*9 numbers"),
        (
            [A],
            [HIT, HIT | {"keypoints": [1, 1, 1, 2, None, 1]}],
            {},
            "invalid_value",
            "result 2.*`keypoints`",
        ),
        (
            [A],
            [HIT | {"keypoints": [[1, 1, 1], [2, 2, 1]]}],
            {},
            "invalid_value",
            "result 1.*`keypoints`",
        ),
        ([A | {"keypoints": []}], [HIT], {}, "missing_column", "^truth.json: .*`keypoints`"),
    ],
)
def test_refusals(write, people, results, settings, code, fact):
    with refused(code, fact):
        score(write, data_set(people), results, **settings)


@pytest.mark.parametrize(
    ("people", "results", "settings", "code", "location"),
    [
        ([A, A | {"area": None}], [HIT], {}, "missing_value", "annotation 2"),
        ([A | {"area": None}], [HIT], {"keypoint_area": "field"}, "missing_value", "annotation 1"),
        ([A | {"area": -1}], [HIT], {}, "invalid_value", "annotation 1"),
        ([A], [result((1e300, 1), (2, 2))], {}, "invalid_value", "result 1"),
    ],
)
def test_unusable_areas_and_points(write, people, results, settings, code, location):
    with pytest.raises(InputError, match=location) as caught:
        score(write, data_set(people), results, **settings)
    assert caught.value.code == code


def test_objects_without_keypoints_may_come_first(write):
    people = [*[person(bbox=[400, 400, 9, 9])] * 2050, A]
    found = score(write, data_set(people), [HIT])
    assert found.metrics["map"].value == 1
    assert findings(found)["objects_without_keypoints"].count == 2050


def test_swapped_keypoints_are_doubted(write):
    truth, results = crowd_of_poses(1, noise=3, plain=True)
    assert doubts(score(write, truth, results)) == []
    for record in results:
        record["keypoints"] = np.reshape(record["keypoints"], (4, 3))[[0, 2, 1, 3]].ravel().tolist()
    doubt = findings(score(write, truth, results))["keypoint_order"]
    assert doubt.doubt and "3 → 2" in doubt.message and "2 → 3" in doubt.message


def test_names_in_another_order_are_doubted(write):
    results = data_set([HIT], keypoints=["tail", "head"])
    found = score(write, data_set([A], keypoints=["head", "tail"]), results)
    assert doubts(found) == ["keypoint_names_differ"]


@pytest.mark.parametrize(
    ("names", "doubted"),
    [
        (list(PERSON_SIGMAS), []),
        ([n.replace("left_", "L-").replace("right_", "Right ") for n in PERSON_SIGMAS], []),
        (list(reversed(PERSON_SIGMAS)), ["sigmas_of_person"]),
    ],
)
def test_the_default_sigmas_are_for_cocos_person(write, names, doubted):
    points = [(5 * k + 1, 3 * k + 1) for k in range(17)]
    truth = data_set([person(*points)], keypoints=names)
    assert doubts(score(write, truth, [result(*points)], sigmas=None)) == doubted


def test_normalised_points_and_placeholders_are_reported(write):
    found = score(write, data_set([A]), [result((0.1, 0.1), (0, 0), bbox=[0, 0, 99, 99])])
    assert {"looks_normalized", "keypoints_at_origin"} <= findings(found).keys()


@pytest.mark.parametrize("form", ["coco", "yolo"])
def test_init_finds_the_task(cli, write, tmp_path, form):
    if form == "yolo":
        files = yolo_project(write).values()
    else:
        files = write("truth.json", TRUTH), write("results.json", RESULTS)
    cli("init", *files)
    text = (tmp_path / "evalpipe.yaml").read_text()
    assert "task: keypoints" in text and "Give `sigmas`" in text
    assert ten(evaluated(**yaml.safe_load(text))) == expected()


@pytest.mark.parametrize(
    "name", ["truth.json", "results.json", "set/labels/val/1.txt", "found/1.txt"]
)
def test_damage(write, tmp_path, name):
    if name.endswith("txt"):
        sources = yolo_project(write)
    else:
        truth = data_set([A, A], keypoints=["a", "b"], skeleton=[[1, 2]])
        sources = {"truth": write("truth.json", truth)}
        sources["predictions"] = write("results.json", json.dumps([HIT, HIT]))
    rng, refusals, content = random.Random(name), 0, (tmp_path / name).read_text()
    for _ in range(TRIALS):
        write(name, damaged(content, rng))
        try:
            value = evaluated(**sources).metrics["map"].value
        except InputError:
            refusals += 1
        else:
            assert value is None or 0 <= value <= 1
    assert refusals


@pytest.mark.parametrize(
    ("settings", "departures"),
    [
        ({"sigmas": None}, []),
        ({"sigmas": list(PERSON_SIGMAS.values())}, []),
        ({"sigmas": 0.5}, ["sigmas"]),
        ({"sigmas": None, "keypoint_area": "box"}, ["keypoint_area"]),
    ],
)
def test_what_loosens_oks_departs_from_the_protocol(write, settings, departures):
    method = score(write, *crowd_of_poses(0, count=17, plain=True), **settings).method
    assert [departure.setting for departure in method.departures] == departures
    assert method.standard == (not departures)


@pytest.mark.parametrize("area", [1, WIDTH * HEIGHT])
def test_an_area_that_its_box_cannot_have_is_doubted(write, area):
    truth = data_set([A | {"area": area}])
    assert doubts(score(write, truth, [HIT])) == ["area_against_box"]
    assert doubts(score(write, truth, [HIT], keypoint_area="box")) == []


@pytest.mark.parametrize("points", [[(0.1, 0.1), (0.9, 0.9)], [(900, 900), (990, 990)]])
def test_results_without_boxes_are_not_told_to_check_their_boxes(write, points):
    found = score(write, data_set([A]), [result(*points)])
    assert len(doubts(found)) == 2
    said = " ".join(finding.message for finding in found.findings if finding.doubt)
    assert "box" not in said.lower()


@pytest.mark.parametrize("keys", [{}, {"kpt_oks_sigmas": [0.01] * 17}])
def test_sigmas_in_a_class_file_are_not_passed_over(write, keys):
    listed = write("data.yaml", yaml.safe_dump({"names": ["c1", "c2"]} | keys))
    found = score(write, *crowd_of_poses(0, count=17, plain=True), sigmas=None, classes=listed)
    assert doubts(found) == (["sigmas_not_read"] if keys else [])
