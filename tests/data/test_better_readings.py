"""A model whose labels are misread gets a line, and that line gives its true score."""

import re

import numpy as np
import pytest
import yaml
from PIL import Image

from tests.tasks.classification.support import findings, record, refusal, values
from tests.tasks.detection.scenes import box, data_set, found

COCO_IDS = [i for i in range(1, 91) if i not in (12, 26, 29, 30, 45, 66, 68, 69, 71, 83)]
ODD_NAMES = ["null", "a, b", "고양이", "x: y", "no"]


def doubts(results):
    return [finding for finding in results["findings"] if finding.get("doubt")]


def line_in(text):
    line = re.search(r"`([^`]+)` on this source", text).group(1)
    return yaml.load(line, yaml.BaseLoader)


def offered(results):
    [doubt] = doubts(results)
    return line_in(doubt["message"])


@pytest.mark.parametrize("size", [11, 12, 30])
@pytest.mark.parametrize("as_scores", [True, False])
def test_folders_named_by_numbers_are_in_text_order(size, as_scores):
    truth, order = np.arange(size), sorted(range(size), key=str)
    predicted = np.argsort(order)
    predicted = np.eye(size)[predicted] if as_scores else predicted
    line = offered(record(truth, predicted))
    assert not as_scores or line == {"classes": [str(i) for i in order]}
    fixed = record(truth, {"data": predicted} | line)
    assert values(fixed)["accuracy"] == 1 and not doubts(fixed)


@pytest.mark.parametrize("form", ["scores", "numbers", "names"])
@pytest.mark.parametrize("order", [[2, 4, 1, 0, 3], [1, 2, 3, 4, 0], [0, 1, 2, 4, 3]])
def test_any_order_is_found_and_written_as_yaml(form, order):
    truth = np.arange(100) % 5
    right = np.where(np.arange(100) < 10, (truth + 1) % 5, truth)
    numbers = np.array(order)[right]
    names = np.array(ODD_NAMES)
    predicted = {"scores": np.eye(5)[numbers], "numbers": numbers, "names": names[numbers]}[form]
    line = offered(record(truth, predicted, classes=ODD_NAMES))
    fixed = record(truth, {"data": predicted} | line, classes=ODD_NAMES)
    assert values(fixed)["accuracy"] == 0.9 and not doubts(fixed)


def test_no_line_guesses_the_class_of_labels_that_were_never_seen():
    truth = np.arange(40) % 2
    [doubt] = doubts(record(truth, np.eye(5)[truth * 2 + 2], classes=[*"abcde"]))
    assert (doubt["code"], doubt["details"]["line"]) == ("class_order", "")


@pytest.mark.parametrize(("size", "classes"), [(30, 3), (60, 5), (100, 20), (300, 4)])
def test_a_model_that_guesses_raises_no_doubt(size, classes):
    for seed in range(8):
        truth, predicted = np.random.default_rng(seed).integers(0, classes, (2, size))
        assert not doubts(record(truth, predicted, metrics=["accuracy"], diagnostics=False))


def test_a_constant_answer_is_no_doubt_though_an_offset_would_help_it():
    results = record(np.array([1] * 16 + [0, 2] * 2), np.zeros(20, int))
    assert "numbering" in findings(results) and not doubts(results)


def test_a_line_that_would_be_refused_is_not_offered():
    truth = np.arange(30) % 3
    message = refusal(truth, np.append(truth[:-2] + 1, [0, 9]), classes=[*"abc"])
    assert "would fit" not in message


def test_a_mistake_that_no_line_fixes_is_still_a_doubt():
    results = record(np.tile([0, 1, 0, 1, 2], 3), np.tile([1, 2, 1, 2, 0], 3), classes=[*"abc"])
    [doubt] = doubts(results)
    assert doubt["code"] == "numbering" and "label_offset" not in doubt["message"]


@pytest.mark.parametrize("named", [True, False])
def test_cocos_91_ids_against_yolos_80(run, write, named):
    used = [0, 1, 2, 3, 4, 5, 6, 11, 24, 79]
    for image, number in enumerate(used, 1):
        write(f"labels/{image}.txt", f"{number} 0.5 0.5 0.5 0.5\n")
        Image.new("L", (40, 40)).save(write(f"images/{image}.png", b""))
    write("p.json", [found([10, 10, 20, 20], 0.9, i, COCO_IDS[n]) for i, n in enumerate(used, 1)])
    config = {"task": "detection", "protocol": "coco", "intervals": False, "images": "images"}
    config |= {"truth": {"path": "labels", "format": "yolo"}}
    config |= {"classes": [f"c{i}" for i in range(80)]} if named else {}
    first = run(config | {"predictions": "p.json"})
    assert first.status == (2 if named else 1)
    fixed = run(config | {"predictions": {"path": "p.json"} | line_in(first.stderr)})
    assert fixed.value("map") == pytest.approx(1)


def test_the_order_of_a_detector(run, write):
    boxes = [([20 * (i % 4), 0, 9, 9], i // 4 + 1, i % 4) for i in range(24)]
    names = dict(enumerate(["cat", "dog", "cow", "hen"], 1))
    write("t.json", data_set([box(b, image, k + 1) for b, image, k in boxes], 6, names))
    write("p.json", [found(b, 0.9, image, (3, 1, 4, 2)[k]) for b, image, k in boxes])
    config = {"task": "detection", "protocol": "coco", "intervals": False, "truth": "t.json"}
    line = offered(run(config | {"predictions": "p.json"}).results)
    assert line == {"classes": {"1": "dog", "2": "hen", "3": "cat", "4": "cow"}}
    assert run(config | {"predictions": {"path": "p.json"} | line}).value("map") == pytest.approx(1)


def save_maps(write, truth, predicted, count=6):
    for folder, row in (("t", truth), ("p", predicted)):
        for i in range(count):
            Image.fromarray(np.array([row], np.uint8)).save(write(f"{folder}/{i}.png", b""))


def test_the_order_of_small_classes_in_label_maps_of_much_background(run, write):
    save_maps(write, [0] * 96 + [1, 2, 3, 3], [0] * 96 + [3, 1, 2, 2])
    config = {"task": "segmentation", "truth": "t", "intervals": False}
    config["classes"] = ["ground", "cat", "dog", "hen"]
    line = offered(run(config | {"predictions": "p"}).results)
    assert line == {"classes": ["ground", "dog", "hen", "cat"]}
    assert run(config | {"predictions": {"path": "p"} | line}).value("miou") == 1


def test_a_truth_that_holds_train_ids_already(run, write):
    save_maps(write, [0, 8, 13, 11, 255], [0, 8, 13, 11, 0], 1)
    config = "extends: cityscapes\nintervals: false\npredictions: {path: p}\n"
    [doubt] = doubts(run(config + "truth: {path: t}").results)
    fixed = run(config + f"truth: {{path: t, {doubt['details']['line']}}}")
    assert fixed.value("miou") == 1 and not doubts(fixed.results)
