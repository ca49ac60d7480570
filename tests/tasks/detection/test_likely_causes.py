"""A perfect model, written down with one of the usual mistakes."""

import numpy as np
import pytest
from PIL import Image

from tests.tasks.detection.scenes import box, data_set, found

NAMES = ["cat", "dog", "cow", "hen"]
BOXES = [[100 + 180 * (i % 4), 200 + 9 * i, 40, 30] for i in range(32)]


def truth(ids=(1, 2, 3, 4), spare=()):
    objects = [box(b, i // 4 + 1, ids[i % 4]) for i, b in enumerate(BOXES)]
    classes = dict(zip(ids, NAMES, strict=True)) | {i: f"spare{i}" for i in spare}
    return data_set(objects, 8, dict(sorted(classes.items())), (1000, 800))


def results(ids=(1, 2, 3, 4), written=lambda *b: b):
    return [found(written(*b), 0.9, i // 4 + 1, ids[i % 4]) for i, b in enumerate(BOXES)]


def unit(x, y, w, h):
    return x / 1000, y / 800, w / 1000, h / 800


def test_clean_input_gets_no_guess(score):
    guesses = {"box_reading", "numbering", "class_order", "nothing_matched"}
    assert not guesses & set(score(truth(), results()[:10]).findings)


@pytest.mark.parametrize(
    ("written", "key", "value", "also"),
    [
        (lambda x, y, w, h: (x, y, x + w, y + h), "box_format", "xyxy", "outside_image"),
        (lambda x, y, w, h: (x + w / 2, y + h / 2, w, h), "box_format", "cxcywh", "box_reading"),
        (unit, "normalized", "true", "looks_normalized"),
    ],
)
def test_a_better_reading_is_offered_and_not_applied(score, written, key, value, also):
    done = score(truth(), results(written=written))
    assert done.value("map") == 0
    assert f"`{key}: {value}` on `predictions`" in done.findings["box_reading"]["message"]
    assert also in done.findings
    assert score(truth(), results(written=written), {key: value}).value("map") == 1


def test_widths_read_as_corners_are_refused_with_the_fix(score):
    done = score(truth(), results(), {"box_format": "xyxy"})
    assert done.status == 2
    assert "box_format: xywh" in " ".join(done.stderr.split())


def test_ids_from_zero_are_refused_with_the_fix(score):
    done = score(truth(), results((0, 1, 2, 3)))
    assert done.status == 2
    assert "label_offset: 1" in " ".join(done.stderr.split())
    assert score(truth(), results((0, 1, 2, 3)), {"label_offset": 1}).value("map") == 1


def test_shifted_ids_that_all_exist_get_a_finding(score):
    done = score(truth(spare=[0]), results((0, 1, 2, 3)))
    assert done.value("map") == 0
    assert "label_offset: 1" in done.findings["numbering"]["message"]


def test_dense_ids_against_ids_with_gaps(score):
    gaps = truth((1, 3, 7, 9))
    done = score(gaps, results((0, 1, 2, 3)))
    assert done.status == 2
    assert "classes: [cat, dog, cow, hen]" in " ".join(done.stderr.split())
    assert score(gaps, results((0, 1, 2, 3)), {"classes": NAMES}).value("map") == 1


def test_another_class_order(score):
    done = score(truth(), results((3, 4, 1, 2)))
    assert done.value("map") == 0
    assert "100%" in done.findings["class_order"]["message"]


def test_no_match_and_no_explanation(score):
    assert "nothing_matched" in score(truth(), [found([0, 0, 5, 5])]).findings


@pytest.fixture
def yolo(write, tmp_path):
    write("truth/a.txt", "0 0.5 0.5 0.2 0.2\n")
    write("found/a.txt", "0 0.5 0.5 0.2 0.2 0.8\n")
    write("found/empty.txt", "")
    (tmp_path / "images").mkdir()
    for name in ("a", "empty"):
        Image.fromarray(np.zeros((200, 300), np.uint8)).save(tmp_path / f"images/{name}.png")
    sources = {"truth": "truth", "predictions": "found"}
    return {"task": "detection", "protocol": "coco", "intervals": False} | {
        role: {"path": path, "format": "yolo"} for role, path in sources.items()
    }


def test_normalised_boxes_take_sizes_from_images(run, yolo, write):
    write("found/empty.txt", "0 0.5 0.5 0.2 0.2 0.9\n")
    done = run(yolo | {"images": "images"})
    assert (done.value("map_medium"), done.value("map_small")) == (0.5, None)  # 60 by 40 pixels


def test_normalised_boxes_without_sizes(run, yolo):
    done = run(yolo)
    assert [done.value(name) for name in ("map", "map_small", "map_medium")] == [1, None, None]
    assert "no_image_sizes" in done.findings
    done = run(yolo | {"protocol": "voc2012"})
    assert done.status == 2
    assert "counts pixels" in " ".join(done.stderr.split())
