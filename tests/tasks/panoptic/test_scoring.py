"""Panoptic quality, against panopticapi's and boundary-iou-api's values and by hand."""

import json

import numpy as np
import pytest

from evalpipe import InputError, evaluate
from tests.tasks.panoptic.support import codes, config, doubts, image, segment

CROWDS = [segment(2, iscrowd=1), segment(3, iscrowd=1)]
WORKED = {
    "an IoU of one half is no match": (image("1111"), image("1100"), 0, None),
    "void is outside the union": (image("110000"), image("111111"), 1, None),
    "on an earlier crowd": (
        image("112233", segment(1), *CROWDS), image("112200"), 2 / 3, "only_last_crowd",
    ),
    "on the last crowd": (image("112233", segment(1), *CROWDS[::-1]), image("112200"), 1, None),
    "the area is the file's": (
        image("1111", segment(1, area=5)), image("1111"), 0.8, "segment_areas_differ",
    ),
    "a listed id 0": (image("1122"), image("1100", segment(1), segment(0)), 1, "void_id_listed"),
    "half on void is false": (image("111110"), image("111122"), 0.8 / 1.5, None),
    "on another class's crowd": (
        image("1122", segment(1), segment(2, 2, iscrowd=1)), image("1122"), 2 / 3, None,
    ),
    "an unlisted true id is not void": (
        image("1112", segment(1)), image("1111"), 0.75, "segments_not_listed",
    ),
    "a true segment without pixels": (
        image("11", segment(1), segment(2)), image("11"), 2 / 3, "segments_without_pixels",
    ),
    "nothing predicted": (image("11"), image("00"), 0, None),
}  # fmt: skip


@pytest.mark.parametrize(("truth", "found", "pq", "finding"), WORKED.values(), ids=WORKED)
def test_worked_examples(write, truth, found, pq, finding):
    results = evaluate(config(write, [truth], [found], diagnostics=True))
    assert results.metrics["pq_things"].value == pytest.approx(pq, abs=1e-12)
    assert results.metrics["pq_stuff"].value is None
    assert codes(results) & {case[3] for case in WORKED.values()} == {finding} - {None}


def test_a_class_without_a_match_counts_with_zeros(write):
    truth = image("1122", segment(1), segment(2, 2))
    results = evaluate(config(write, [truth], [image("1100")]))
    assert [results.metrics[name].value for name in ("pq", "sq", "rq")] == [0.5] * 3
    assert results.classes["sky"].metrics["pq"].value is None


def test_stuff_is_not_merged(write):
    found = image("11122", segment(1, 3), segment(2, 3))
    results = evaluate(config(write, [image("11111", segment(1, 3))], [found]))
    assert results.metrics["pq_stuff"].value == pytest.approx(0.6 / 1.5)
    assert "stuff_in_pieces" in codes(results)


def test_a_confusion_is_one_cell(write):
    found = image("1122", segment(1), segment(2, 2))
    results = evaluate(config(write, [image("1122")], [found], diagnostics=True))
    matrix = results.diagnostics.confusion
    assert (matrix.truth, matrix.predicted, matrix.counts) == ([0, 0], [0, 1], [1, 1])


def test_an_area_that_gives_an_iou_above_1_is_refused(write):
    with pytest.raises(InputError, match=r"`area`.* 3.* 4 "):
        evaluate(config(write, [image("1111", segment(1, area=3))], [image("1111")]))


@pytest.mark.parametrize(("moved", "pq"), [(1, 370 / 518), (2, 0)])
def test_boundary_pq_by_hand(write, moved, pq):
    """Bands of 444 pixels share 370 when a square of 40 moves by 1, and exactly half by 2."""
    ids = np.full((100, 100), 2)
    ids[10:50, 10:50] = 1
    segments = segment(1), segment(2, 3)
    sides = [image(ids, *segments)], [image(np.roll(ids, moved, axis=1), *segments)]
    results = evaluate(config(write, *sides, boundary=True))
    assert results.metrics["pq_things"].value == pytest.approx(pq, abs=1e-12)


@pytest.mark.parametrize("kind", ["pq", "boundary_pq"])
@pytest.mark.parametrize("case", ["panoptic-camvid-3", "panoptic-coco-sample-2"])
def test_the_kits_values(reference_data, case, kind):
    folder = reference_data / case
    expected = json.loads((folder / "expected.json").read_text())["results"][kind]
    files = {"truth": folder / "ground_truth.json", "predictions": folder / "predictions.json"}
    results = evaluate({"task": "panoptic", "boundary": kind != "pq", "intervals": False, **files})
    for group, ending in (("All", ""), ("Things", "_things"), ("Stuff", "_stuff")):
        for name in ("pq", "sq", "rq"):
            value = results.metrics[name + ending].value
            assert value == pytest.approx(expected[group][name], abs=1e-9)
    scored = {n: c.metrics for n, c in results.classes.items() if c.metrics["pq"].value is not None}
    assert scored.keys() == expected["per_class"].keys()
    for name, values in expected["per_class"].items():
        for metric in ("pq", "sq", "rq", "tp", "fp", "fn"):
            assert scored[name][metric].value == pytest.approx(values[metric], abs=1e-9)
    assert not doubts(results)


def test_the_shipped_benchmark(reference_data):
    folder = reference_data / "panoptic-coco-sample-2"
    expected = json.loads((folder / "expected.json").read_text())["results"]["pq"]["All"]["pq"]
    files = {"truth": folder / "ground_truth.json", "predictions": folder / "predictions.json"}
    results = evaluate({"extends": "coco-val2017-panoptic", "intervals": False, **files})
    assert results.metrics["pq"].value == pytest.approx(expected, abs=1e-9)
    assert len(results.classes) == 133
    assert [departure.setting for departure in results.method.departures] == ["samples"]
