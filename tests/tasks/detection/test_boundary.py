"""Boundary AP, against boundary-iou-api's values and SciPy's erosion."""

import json

import numpy as np
import pytest
from pycocotools import mask
from scipy.ndimage import binary_erosion

from evalpipe import evaluate
from evalpipe.io.formats.rle import filled_runs
from evalpipe.metrics.bands import Canvas, Runs
from tests.speed.peers import COCO_NUMBERS
from tests.tasks.detection.scenes import encoded

BOUNDARY = {"task": "instance_segmentation", "boundary": True, "intervals": False}


def square(side, moved=0, height=100):
    pixels = np.zeros((height, 100), np.uint8)
    pixels[10 : 10 + side, 10 + moved : 10 + moved + side] = 1
    return pixels


def rim():
    pixels = square(40)
    pixels[13:47, 13:47] = 0
    return pixels


def bands_of(*masks):
    canvas = Canvas(*masks[0].shape[::-1])
    owner, starts, stops = filled_runs([mask.encode(np.asfortranarray(m)) for m in masks])
    return canvas, canvas.bands(Runs(starts, stops).moved(owner * canvas.stride))


def scored(write, objects, detections, **settings):
    height, width = objects[0][0].shape
    owner = {"image_id": 1, "category_id": 1}
    truth = {
        "images": [{"id": 1, "width": width, "height": height}],
        "categories": [{"id": 1, "name": "a"}],
        "annotations": [
            {**owner, "id": i + 1, "iscrowd": crowd, "segmentation": encoded(pixels)}
            for i, (pixels, crowd) in enumerate(objects)
        ],
    }
    found = [{**owner, "score": s, "segmentation": encoded(pixels)} for pixels, s in detections]
    files = {"truth": write("t.json", truth), "predictions": write("p.json", found)}
    return evaluate(BOUNDARY | files | settings)


@pytest.mark.parametrize(
    ("truth", "found", "band", "iou", "ap"),
    [
        (square(40), square(40, 2), 444, 296 / 592, 0.1),
        (np.ones((100, 100), np.uint8), np.ones((100, 100), np.uint8), 1164, 1, 1),
        (square(40), rim(), 444, 1, 0),
        (square(6), square(6, 1), 36, 30 / 42, 0.5),
        (square(40, height=75), square(40, 1, height=75), 304, 228 / 380, 0.3),
    ],
    ids=["moved", "whole image", "rim", "all band", "half to even"],
)
def test_worked_examples(write, truth, found, band, iou, ap):
    canvas, bands = bands_of(truth, found)
    assert bands.lengths.sum() == 2 * band
    assert canvas.iou(bands, np.array([1]), np.array([0])) == pytest.approx([iou], abs=1e-15)
    results = scored(write, [(truth, 0)], [(found, 0.5)])
    assert results.metrics["map"].value == pytest.approx(ap, abs=1e-12)


def test_a_crowd_is_judged_by_its_mask_and_the_record_names_the_rule(write):
    hit, within = square(6, 70), np.roll(square(6, 15), 15, axis=0)
    results = scored(write, [(hit, 0), (square(40), 1)], [(within, 0.9), (hit, 0.5)])
    assert results.metrics["map"].value == pytest.approx(1)
    assert "boundary:true" in results.signature
    assert [departure.setting for departure in results.method.departures] == ["boundary"]


@pytest.mark.parametrize("seed", range(30))
def test_bands_equal_an_erosion(seed):
    rng = np.random.default_rng(seed)
    height, width = rng.integers(1, 220, 2)
    coarse = rng.random((3, 8, 8)) < rng.uniform(0.3, 1)
    masks = coarse[:, np.arange(height) * 8 // height][:, :, np.arange(width) * 8 // width]
    masks &= rng.random(masks.shape) > 0.0005
    canvas, bands = bands_of(*masks.astype(np.uint8))
    drawn = np.zeros(3 * canvas.stride, bool)
    for start, stop in zip(*bands, strict=True):
        drawn[start:stop] = True
    for pixels, found in zip(masks, drawn.reshape(3, 2, width, height), strict=True):
        inner = binary_erosion(pixels, np.ones((3, 3)), iterations=canvas.band_width)
        assert np.array_equal(found[0].T, pixels & ~inner)
        assert not found[1].any()


def test_runs_and_gaps_of_no_length_make_no_edge():
    whole = Canvas(100, 100).bands(Runs(np.array([0, 5050, 5050]), np.array([5050, 5050, 10000])))
    assert whole.lengths.sum() == 1164


@pytest.mark.parametrize("diagnostics", [False, True])
def test_the_kits_values(reference_data, diagnostics):
    folder = reference_data / "boundary-coco-val2014-100"
    expected = json.loads((folder / "expected.json").read_text())["results"]["boundary"]
    files = {"truth": folder / "ground_truth.json", "predictions": folder / "predictions.json"}
    asked = {"metrics": [*COCO_NUMBERS, "ap"], "diagnostics": diagnostics}
    results = evaluate(BOUNDARY | files | asked)
    found = [results.metrics[name].value for name in COCO_NUMBERS]
    assert found == pytest.approx(list(expected["stats"].values()), abs=1e-9)
    for name, value in expected["per_class_AP"].items():
        defined = None if value in (None, -1) else pytest.approx(value, abs=1e-9)
        assert results.classes[name].metrics["ap"].value == defined
    assert not results.open_doubts
