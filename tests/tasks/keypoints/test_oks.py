"""OKS and its matching, against pycocotools and cases worked by hand."""

import json
import math

import pytest

from tests.tasks.keypoints.poses import (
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
BLANK = person((0, 0, 0), (0, 0, 0), bbox=[400, 400, 100, 100])
NEAR_BLANK = result((310, 310), (590, 590), score=0.9)
MISS = result((500, 500), (510, 510), score=0.9)
BOX = {"bbox": [0, 0, 100, 100]}
MASK = {"segmentation": [[0, 0, 100, 0, 100, 100, 0, 100]]}
TRAPS = {
    "only labelled points count": (
        [person((10, 10, 1), (0, 0, 0))],
        [result((20, 10), (500, 500))],
        {"map": 0.3, "map50": 1, "map_medium": None, "matched_iou": math.exp(-0.5)},
    ),
    "no keypoints absorb one": ([A, BLANK], [HIT, NEAR_BLANK], {"map": 1}),
    "but not two": ([A, BLANK], [HIT, NEAR_BLANK, NEAR_BLANK], {"map": 0.5}),
    "a crowd does": ([A, BLANK | {"iscrowd": 1}], [HIT, NEAR_BLANK, NEAR_BLANK], {"map": 1}),
    "sized by its points": ([A], [HIT, MISS], {"map": 0.5, "map_large": 1}),
    "sized by its box": ([A], [HIT | BOX, MISS | BOX], {"map_large": 0.5}),
    "sized by its mask": ([A], [HIT | MASK, MISS | MASK], {"map_large": 0.5}),
    "the first result decides": ([A], [HIT, MISS | BOX], {"map_large": 1}),
    "twenty an image": ([A], [*[MISS] * 20, HIT], {"map": 0, "mar": 0}),
    "a predicted flag is not read": ([A], [result((10, 10, 0), (90, 90, 0))], {"map": 1}),
    "num_keypoints decides": ([A, A | {"num_keypoints": 0}], [HIT], {"mar": 1}),
    "ignore does not": ([A, A | {"ignore": 1}], [HIT], {"mar": 0.5}),
    "no results": ([A], [], {"map": 0}),
}


@pytest.mark.parametrize("trap", TRAPS)
def test_worked_traps(write, trap):
    people, results, expected = TRAPS[trap]
    metrics = score(write, data_set(people), results).metrics
    assert {name: metrics[name].value for name in expected} == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("seed", range(4))
def test_random_scenes_equal_pycocotools(write, seed):
    truth, results = crowd_of_poses(seed)
    if seed % 2:
        results = [{k: v for k, v in r.items() if k != "bbox"} for r in results]
    sigmas = [0.03, 0.05, 0.08, 0.1]
    found = score(write, truth, results, sigmas=sigmas)
    assert ten(found) == pytest.approx(by_pycocotools(truth, results, sigmas), abs=1e-12)
    assert "keypoint_order" not in doubts(found)


def test_the_error_of_each_keypoint(write):
    people = [A, person((10, 10), (0, 0, 0), image_id=2), A | {"image_id": 3}]
    results = [result((13, 14), (90, 90)), result((10, 11), (300, 300), image_id=2)]
    found = score(write, data_set(people, 3, keypoints=["head", "tail"]), results)
    head, tail = found.diagnostics.exhibits[0].rows
    similarity = (math.exp(-25 / 200) + math.exp(-1 / 200)) / 2
    assert head == ["head", 0.05, 2, 3, 3, pytest.approx(similarity)]
    assert tail == ["tail", 0.05, 1, 0, 0, 1]


@pytest.mark.parametrize(
    "case", ["kpt-coco-val2017-4", "kpt-ap10k-2", "kpt-crowdpose-300", "kpt-wholebody-parts-5"]
)
def test_reference_cases(reference_data, case):
    folder = reference_data / case
    for name, expected in json.loads((folder / "expected.json").read_text())["results"].items():
        files = folder / expected["ground_truth"], folder / expected["predictions"]
        by_default = name in ("default", "coco_person_sigmas")
        sigmas = None if by_default else expected["sigmas"]
        found = evaluated(truth=files[0], predictions=files[1], sigmas=sigmas)
        stats = {f"m{key.lower()}": value for key, value in expected["stats"].items()}
        stats = {key: value for key, value in stats.items() if key in found.metrics}
        assert len(stats) == (6 if name == "crowdpose" else 10)
        for key, value in stats.items():
            wanted = None if value == -1 else pytest.approx(value, abs=1e-9)
            assert found.metrics[key].value == wanted, (name, key)
        for label, values in expected.get("per_class", {}).items():
            assert found.classes[label].metrics["ap"].value == pytest.approx(values["AP"], abs=1e-9)
        assert doubts(found) == (["sigmas_of_person"] if name == "coco_person_sigmas" else [])
        assert ("keypoint_area_from_box" in findings(found)) == (name == "crowdpose")


def test_crowdposes_aps_by_crowding_are_slices(reference_data):
    folder = reference_data / "kpt-crowdpose-300"
    kit = json.loads((folder / "expected.json").read_text())["results"]["crowdpose"]
    found = evaluated(
        truth=folder / kit["ground_truth"],
        predictions=folder / kit["predictions"],
        sigmas=kit["sigmas"],
        slices=[{"column": "crowdIndex", "bins": [0.2, 0.8]}],
    )
    values = found.to_frame("slices").filter(metric="map")["value"]
    wanted = [kit["stats"][f"AP_{name}"] for name in ("easy", "medium_crowding", "hard")]
    assert values.round(4).to_list() == pytest.approx(wanted, abs=1e-9)  # as the kit rounds them


def test_a_pose_wholly_beside_its_object_still_matches(write):
    """One keypoint, 11.7 px off: OKS = exp(−11.7² / (8 · 0.05² · 10000)) = 0.504."""
    truth = data_set([person((50, 50))])
    near, far = (score(write, truth, [result((50 + gap, 50))]) for gap in (11.7, 11.8))
    assert (near.metrics["map50"].value, far.metrics["map50"].value) == (1, 0)
