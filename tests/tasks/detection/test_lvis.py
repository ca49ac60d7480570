"""LVIS's rules, one at a time. The values are those of lvis 0.5.3, or worked by hand."""

from pathlib import Path

import numpy as np
import pytest

from tests.tasks.detection.scenes import box, data_set, encoded, found
from tests.tasks.detection.stored import restored

A, ELSEWHERE = (10, 10, 40, 40), (500, 500, 40, 40)
HIT = found(A, 0.5)


def lvis(more=(), absent=(), partial=(), marks="ff"):
    """Image 1 has one object of class a. `absent` and `partial` hold (image, class)."""
    truth = data_set([box(A), *more], images=2, classes="ab")
    for image in truth["images"]:
        for key, pairs in (("neg_category_ids", absent), ("not_exhaustive_category_ids", partial)):
            image[key] = [label for at, label in pairs if at == image["id"]]
    for category, mark in zip(truth["categories"], marks, strict=True):
        category["frequency"] = mark
    return truth


@pytest.fixture
def score(score):
    return lambda truth, results, **more: score(truth, results, **{"protocol": "lvis", **more})


@pytest.mark.parametrize(
    ("truth", "results", "ap", "finding"),
    [
        (lvis(absent=[(2, 2)]), [HIT, found(A, image=2)], 1, "detections_unverified"),
        (lvis(), [HIT, found(A, image=2)], 1, "no_absent_classes"),
        (lvis(absent=[(2, 1)]), [HIT, found(A, image=2)], 0.5, None),
        (lvis(), [HIT, found(ELSEWHERE)], 0.5, None),
        (lvis(partial=[(1, 1)]), [HIT, found(ELSEWHERE)], 1, None),
        (lvis(), [HIT, *[found(A, label=2)] * 300], 0, "image_cap"),
        (lvis(), [HIT, *[found(A, label=2)] * 299], 1, None),
        (lvis(), [HIT, *[found(A, 0.5, label=2)] * 300], 1, "image_cap"),
        (lvis([box(ELSEWHERE, iscrowd=1)]), [HIT], 51 / 101, "crowds_counted"),
        (lvis([box(ELSEWHERE, ignore=1)]), [HIT], 1, None),
        (lvis([box(ELSEWHERE, ignore=1)]), [HIT, found(ELSEWHERE), found(ELSEWHERE)], 0.5, None),
        (lvis([box(ELSEWHERE, area=0)]), [HIT], 1, "objects_without_area"),
        (lvis([box(ELSEWHERE, area=0)]), [HIT, found(ELSEWHERE)], 0.5, None),
        (lvis([box(A, image=2, area=0)]), [HIT, found(ELSEWHERE, image=2)], 1, None),
        (lvis(), [HIT, found((5, 5, 0, 9))], 1, "detections_unusable"),
    ],
    ids=[
        "unverified", "nothing absent", "absent", "miss", "not exhaustive", "past the cap",
        "within the cap", "equal scores at the cap", "crowd", "ignore", "ignored is taken once",
        "no area", "no area absorbs nothing", "no area verifies nothing", "empty detection",
    ],
)  # fmt: skip
def test_worked_cases(score, truth, results, ap, finding):
    done = score(truth, results)
    assert done.value("map") == pytest.approx(ap)
    assert finding in (None, *done.findings)
    assert not {"lvis_file", "ignore_field"} & set(done.findings)
    counts = done.results["accounting"]["counts"]
    fates = ("left_out", "over_cap", "unusable", "unverified", "scored")
    assert sum(counts[f"detections_{fate}"] for fate in fates) == len(results)


def doubts(done):
    return {code: found["count"] for code, found in done.findings.items() if found.get("doubt")}


def without_lists(truth):
    truth["images"][0] = {k: v for k, v in truth["images"][0].items() if "category" not in k}
    return truth


@pytest.mark.parametrize(
    ("truth", "expected"),
    [
        (lvis(absent=[(2, 1), (1, 2)]), {}),
        (lvis(absent=[(2, 101), (1, 102)]), {"searched_unknown": 2}),
        (lvis(absent=[(2, 0), (1, 1)]), {"searched_unknown": 1, "absent_yet_boxed": 1}),
        (without_lists(lvis(absent=[(2, 1)])), {"images_without_lists": 1}),
    ],
    ids=["whole", "renumbered", "counted from 0", "merged with plain COCO"],
)
def test_damaged_lists_are_doubted(score, truth, expected):
    assert doubts(score(truth, [HIT])) == expected


def test_a_listed_class_that_is_left_out_is_no_damage(score):
    assert not doubts(score(lvis(absent=[(2, 1), (1, 2)]), [HIT], only_classes=["a"]))


@pytest.mark.parametrize(("partial", "expected"), [(10, {}), (11, {"mostly_not_exhaustive": 11})])
def test_excused_detections_are_counted_and_too_many_excuses_doubted(score, partial, expected):
    truth = data_set([box(A, image=i) for i in range(1, 21)], images=20, classes="ab")
    for image in truth["images"]:
        image["neg_category_ids"] = [2]
        image["not_exhaustive_category_ids"] = [1] if image["id"] <= partial else []
    results = [found(place, image=i) for i in range(1, 21) for place in (A, ELSEWHERE)]
    done = score(truth, [r | {"score": 0.9 - i / 50} for i, r in enumerate(results)])
    assert (done.findings["detections_excused"]["count"], doubts(done)) == (partial, expected)


def test_a_class_that_is_not_exhaustive_is_excused_at_each_threshold(score):
    """The better scored box has an IoU of 0.72. Above that it is ignored, and the other hits."""
    done = score(lvis(partial=[(1, 1)]), [found((10, 10, 40, 28.8)), HIT])
    assert (done.value("map"), done.value("tp"), done.value("fp")) == (1, 1, 0)


def test_means_by_frequency_follow_the_files_marks(score):
    done = score(lvis([box(ELSEWHERE, label=2)], marks="rf"), [HIT])
    assert [done.value(f"map_{name}") for name in ("rare", "common", "frequent")] == [1, None, 0]
    assert done.results["metrics"]["map_common"]["reason_code"] == "no_common_classes"
    unmarked = score(lvis([box(ELSEWHERE, label=2)], marks="r?"), [HIT])
    assert unmarked.findings["classes_without_frequency"]["count"] == 1


def test_a_crowd_mask_is_an_ordinary_object(score):
    """A quarter of the region would lie wholly within a crowd, but its IoU is 0.25."""
    region, quarter = np.zeros((2, 1000, 1000), bool)
    region[:40, :40] = quarter[:20, :20] = True
    truth = lvis()
    truth["annotations"][0] |= {"iscrowd": 1, "segmentation": encoded(region)}
    results = [HIT | {"segmentation": encoded(quarter)}]
    assert score(truth, results, task="instance_segmentation").value("map") == 0


def test_other_protocols_point_to_lvis_and_bridge_to_it(score):
    done = score(lvis(), [HIT, found(A, image=2)], protocol="coco", compare_protocols=["lvis"])
    assert done.value("map") == 0.5
    assert "`protocol: lvis`" in done.findings["lvis_file"]["message"]
    other = done.results["protocols"]["lvis"]
    assert other["metrics"]["map"]["value"] == 1
    assert {s["rule"]: s["change"] for s in other["bridge"] if s["change"]} == {"verified": 0.5}


def test_renamed_classes_keep_their_lists(run, write):
    truth = write("lvis.json", lvis(absent=[(2, 1)]))
    config = {"task": "detection", "protocol": "lvis", "intervals": False}
    config["truth"] = {"path": truth, "label_map": {"a": "cat"}}
    done = run(config | {"predictions": write("found.json", [HIT, found(A, image=2)])})
    assert done.results["classes"]["cat"]["metrics"]["ap"]["value"] == 0.5
    assert done.value("map_frequent") == 0.5


def test_a_truth_without_the_lists_is_refused(score):
    done = score(data_set([box(A)]), [HIT])
    assert done.status == 2
    assert "neg_category_ids" in done.stderr


def test_shifted_ids_are_doubted_though_every_detection_is_dropped(score):
    done = score(lvis(), [found(A, label=2)])
    assert done.value("map") == 0
    assert any(finding.get("doubt") for finding in done.results["findings"])


def test_stored_evidence_gives_the_same_numbers(score, cli):
    truth = lvis([box(ELSEWHERE, ignore=1), box(A, 2, 2)], partial=[(1, 1)], marks="rf")
    excused = score(truth, [HIT, found((300, 300, 9, 9))], name="excused")
    missing = score(truth, [found((300, 300, 9, 9))], name="missing")
    done = cli(
        "compare",
        excused.folder,
        missing.folder,
        "--metric",
        "map_rare",
        "--out",
        "board",
        "--no-strict",
    )
    assert done.status == 0, done.stderr
    assert restored(excused, "map_rare") == 1


def test_init_knows_an_lvis_file(cli, write):
    done = cli("init", write("truth.json", lvis()), write("found.json", [HIT]))
    assert done.status == 0, done.stderr
    assert "protocol: lvis" in Path("evalpipe.yaml").read_text(encoding="utf-8")


def test_the_shipped_benchmark_takes_the_official_ids(run, write):
    truth = lvis(marks="cf")
    truth["categories"][0]["name"], truth["categories"][1]["name"] = (
        "aerosol_can",
        "air_conditioner",
    )
    files = {"truth": write("truth.json", truth), "predictions": write("found.json", [HIT])}
    done = run({"extends": "lvis-v1-val", "intervals": False, **files})
    assert (done.value("map_common"), len(done.results["classes"])) == (1, 1203)
    assert [d["setting"] for d in done.results["method"]["departures"]] == ["samples"]
