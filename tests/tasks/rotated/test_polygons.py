"""Polygon IoU and DOTA's matching, against its kit and cases worked by hand."""

import json
import math

import numpy as np
import pytest
import shapely

from evalpipe.tasks.detection.geometry.rotated import shared_area
from tests.tasks.keypoints.poses import doubts, findings
from tests.tasks.rotated.quads import corners, evaluated, score, square

DIAMOND, BOW_TIE = [5, 0, 10, 5, 5, 10, 0, 5], [0, 0, 10, 10, 10, 0, 0, 10]
TRAPS = {
    "an IoU of 0.5 is not enough": ([square(0)], [(0.9, *DIAMOND)], 0),
    "a recall of 0.3 misses its level": (
        [square(20 * i) for i in range(10)],
        [(0.9, *square(20 * i)) for i in range(3)],
        3 / 11,
    ),
    "and so does 0.7": (
        [square(20 * i) for i in range(10)],
        [(0.9, *square(20 * i)) for i in range(7)],
        7 / 11,
    ),
    "no second choice": ([square(0), square(2)], [(0.9, *square(0)), (0.8, *square(0.5))], 6 / 11),
    "difficult absorbs any number": (
        [square(0), [*square(50), 1]],
        [(0.9, *square(50)), (0.8, *square(50)), (0.7, *square(0))],
        1,
    ),
    "any flag but 0 is difficult": ([square(0), [*square(50), 2]], [(0.7, *square(0))], 1),
    "either winding": ([square(0)], [(0.9, 0, 10, 10, 10, 10, 0, 0, 0)], 1),
    "a bow tie": ([square(0)], [(0.9, *BOW_TIE)], 0),
    "two without area": ([[1, 1] * 4], [(0.9, *[1, 1] * 4)], 0),
    "no results": ([square(0)], [], 0),
}


@pytest.mark.parametrize("trap", TRAPS)
def test_worked_traps(write, trap):
    objects, detections, expected = TRAPS[trap]
    assert score(write, objects, detections).metrics["map"].value == pytest.approx(expected)


@pytest.mark.parametrize(
    ("shape", "iou"),
    [
        (corners(5, 5, 10, 10, 45), 1 / math.sqrt(2)),  # ProbIoU is 0.99955
        (square(4), 3 / 7),  # ProbIoU is 0.53808
        ([0, 0, 10, 0, 4, 4, 0, 10], 0.4),  # concave
        ([0, 0, 10, 0, 10, 0, 0, 10], 0.5),  # a triangle
        ([0, 0, 20, 0, 10, 0, 0, 10], 0.5),  # with a spike
    ],
)
def test_iou(write, shape, iou):
    found = score(write, [square(0)], [(0.9, *shape)], iou=0.1)
    assert found.metrics["matched_iou"].value == pytest.approx(iou, abs=1e-9)


def test_a_tie_far_from_the_origin_is_a_tie(write):
    truth, inner = corners(3001.3, 1777.7, 40, 20, 31), corners(3001.3, 1777.7, 20, 20, 31)
    truth, inner = ([repr(n) for n in shape] for shape in (truth, inner))
    found = score(write, [truth], [(0.9, *inner)])
    assert found.metrics["map"].value == 0 and "iou_on_threshold" in findings(found)
    assert score(write, [truth], [(0.9, *inner)], protocol="coco").metrics["map50"].value == 1


def test_a_turned_scene_scores_as_the_upright_one_does_in_pycocotools(write):
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

    rng = np.random.default_rng(0)
    boxes = np.column_stack([rng.random((40, 2)) * 300, rng.uniform(10, 150, (40, 2))])
    found, crowd = np.abs(np.tile(boxes, (2, 1)) + rng.normal(0, 4, (80, 4))), np.arange(40) < 3
    scores, where = rng.random(80), {"image_id": 1, "category_id": 1}
    truth = COCO()
    truth.dataset = {"info": {}, "images": [{"id": 1}], "categories": [{"id": 1}]}
    truth.dataset["annotations"] = [
        where | {"id": i + 1, "bbox": box, "area": box[2] * box[3], "iscrowd": int(crowd[i])}
        for i, box in enumerate(boxes.tolist())
    ]
    truth.createIndex()
    results = [where | {"bbox": b, "score": s} for b, s in zip(found.tolist(), scores, strict=True)]
    kit = COCOeval(truth, truth.loadRes(results), "bbox")
    kit.evaluate()
    kit.accumulate()
    kit.summarize()

    def table(name, boxes, header, last):
        centres = ((boxes[:, :2] + boxes[:, 2:] / 2) @ [1, 1j]) * np.exp(0.6j)
        rows = zip(centres.real, centres.imag, *boxes[:, 2:].T, last, strict=True)
        lines = "".join(f"a,ship,0.6,{','.join(map(str, row))}\n" for row in rows)
        path = write(name, f"image,label,angle,cx,cy,w,h,{header}\n{lines}")
        return {"path": path, "angle_unit": "radians", "angle_direction": "clockwise"}

    sources = table("t.csv", boxes, "iscrowd", crowd), table("p.csv", found, "score", scores)
    ours = evaluated(truth=sources[0], predictions=sources[1], protocol="coco")
    values = [metric.value for metric in list(ours.metrics.values())[:12]]
    assert values == pytest.approx(kit.stats.tolist(), abs=1e-9)


def assert_equals_the_kit(found, expected):
    assert found.metrics["map"].value == pytest.approx(expected["mAP_11_point"], abs=1e-9)
    for name, values in expected["per_class"].items():
        ap = found.classes[name].metrics["ap"].value
        assert ap == pytest.approx(values["ap_11_point"], abs=1e-9)
    assert doubts(found) == []


def test_reference_dota(reference_data):
    folder = reference_data / "dota-val-4"
    models = json.loads((folder / "expected.json").read_text())["results"]
    assert len(models) == 2
    for model in models.values():
        sources = {"truth": folder / "labelTxt", "predictions": folder / model["results"]}
        found = evaluated(**sources, extends="dota-v1-val", image_list=folder / "imageset.txt")
        assert_equals_the_kit(found, model["v1.0"])


def test_reference_yolo_obb(reference_data):
    folder = reference_data / "yolo-obb-dota-4"
    sources = {"truth": folder / "labels", "predictions": folder / "predictions"}
    found = evaluated(**sources, classes=folder / "classes.txt")
    expected = json.loads((folder / "expected.json").read_text())["results"]["dota_rule"]
    assert_equals_the_kit(found, expected)
    assert "gaussian_overlap" in findings(found)


@pytest.mark.parametrize(("grid", "offset"), [(None, 0), (None, 1e5), (1, 0), (1, 1e5)])
def test_convex_shapes_share_the_area_that_shapely_gives(grid, offset):
    """On a small grid, most pairs have corners or sides in common."""
    rng = np.random.default_rng(0)
    points = rng.integers(0, 5, (20_000, 4, 2)) if grid else rng.random((20_000, 4, 2)) * 5
    hulls = shapely.convex_hull(shapely.multipoints(points + offset))
    hulls = hulls[shapely.get_num_coordinates(hulls) == 5][:2000]
    corners = shapely.get_coordinates(hulls).reshape(2000, 5, 2)[:, :4]
    corners[::3] = corners[::3, ::-1]
    wanted = shapely.area(shapely.intersection(hulls[:1000], hulls[1000:]))
    assert shared_area(corners[:1000], corners[1000:]) == pytest.approx(wanted, abs=1e-9)
    assert shared_area(corners, corners) == pytest.approx(shapely.area(hulls), abs=1e-9)
