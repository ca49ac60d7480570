import numpy as np
import polars as pl
import pytest

from tests.tasks.detection.scenes import box, data_set, encoded, found

SQUARE, BOX = [0, 0, 10, 0, 10, 10, 0, 10], [0, 0, 10, 10]


@pytest.fixture
def masks(score):
    def invoke(truth, *results):
        objects = data_set([box(BOX, segmentation=truth)], size=(60, 50))
        return score(objects, list(results), task="instance_segmentation")

    return invoke


def block(top=0, left=0):
    pixels = np.zeros((50, 60))
    pixels[top : top + 10, left : left + 10] = 1
    return encoded(pixels)


@pytest.mark.parametrize(
    "truth",
    [
        [SQUARE],
        [SQUARE, [2, 2, 8, 2, 8, 8]],
        {"size": [50, 60], "counts": [0, *[10, 40] * 9, 10, 2540]},
    ],
    ids=["polygon", "inner part is no hole", "runs down the columns"],
)
def test_masks_are_rasterised_as_coco_does(masks, truth):
    done = masks(truth, found(BOX, segmentation=block()))
    assert done.value("matched_iou") == 1
    assert pl.read_parquet(done.folder / "evidence/detections.parquet")["area"].item() == 100


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ({"segmentation": encoded(np.ones((60, 50)))}, "size"),
        ({"segmentation": {"size": [50, 60], "counts": [0, 10]}}, "run lengths"),
        ({"segmentation": {"size": [50, 60], "counts": block()["counts"][:-3]}}, "run lengths"),
        ({"segmentation": [[0, 0, 10, 10]]}, "three"),
        ({"segmentation": [[0, 0, 10, 10, "nan", 3]]}, "polygon"),
        ({"segmentation": [[0, 0, 10, 10, 1e12, 3]]}, "outside"),
        ({"segmentation": block(), "score": "nan"}, "score"),
        ({}, "mask"),
    ],
)
def test_a_bad_mask_is_named(masks, more, cause):
    done = masks([SQUARE], found(BOX, segmentation=block()), found(BOX, **more))
    assert done.status == 2
    assert "result 2" in done.stderr
    assert cause in done.stderr


def test_results_are_sized_by_mask_and_not_by_box(masks):
    stray = found([0, 0, 50, 50], 0.9, segmentation=block(30, 30))
    done = masks([SQUARE], stray, found(BOX, 0.8, segmentation=block()))
    assert done.value("map_small") == 0.5
    assert "mask_area" in done.findings


def test_a_mask_on_another_class_is_a_class_error(score):
    truth = data_set([box(BOX, segmentation=[SQUARE])], classes=["cat", "dog"], size=(60, 50))
    done = score(truth, [found(BOX, label=2, segmentation=block())], task="instance_segmentation")
    row = pl.read_parquet(done.folder / "evidence/detections.parquet").row(0, named=True)
    assert (row["error"], row["true_class"]) == ("class", "cat")
