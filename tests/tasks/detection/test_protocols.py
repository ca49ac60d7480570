"""Small cases, worked by hand, in which protocols differ or evaluation tools go wrong."""

import polars as pl
import pytest
from pytest import approx

from tests.tasks.detection.scenes import box, data_set, found

A, B, NOWHERE = [0, 0, 10, 10], [50, 50, 10, 10], [500, 500, 10, 10]


def row_of(count):
    return [[i % 40 * 20, i // 40 * 20, 10, 10] for i in range(count)]


@pytest.mark.parametrize(
    ("protocol", "ap"),
    [("coco", (51 + 50 * 2 / 3) / 101), ("voc2007", (6 + 5 * 2 / 3) / 11), ("voc2012", 5 / 6)],
)
def test_hit_miss_hit(score, protocol, ap):
    results = [found(A, 0.9), found(NOWHERE, 0.8), found(B, 0.7)]
    done = score(data_set([box(A), box(B)]), results, protocol=protocol)
    assert done.value("map") == approx(ap)
    assert protocol in done.results["signature"]


@pytest.mark.parametrize("ids", [(0, 1), (1, 1)])
def test_annotation_ids_do_not_matter(score, ids):
    truth = data_set([box(A, 1, id=ids[0]), box(B, 2, id=ids[1])], 2)
    done = score(truth, [found(A), found(B, image=2)])
    assert done.value("map") == 1
    assert "annotation_ids" in done.findings


@pytest.mark.parametrize("task", ["detection", "instance_segmentation"])
def test_no_detections_score_zero(score, task):
    done = score(data_set([box(A, segmentation=[[0, 0, 9, 0, 9, 9]])]), [], task=task, intervals={})
    assert (done.value("map"), done.value("fn"), done.value("precision")) == (0, 1, None)
    assert "no_detections" in done.findings


@pytest.mark.parametrize("results", [[], [found(A)]])
@pytest.mark.parametrize("protocol", ["coco", "voc2007", "imagenet"])
def test_no_objects_leave_ap_undefined(score, results, protocol):
    done = score(data_set([]), results, protocol=protocol, compare_protocols=["voc2012"])
    assert (done.value("map"), done.value("fp")) == (None, len(results))
    assert "no_objects" in done.findings


def test_area_and_iscrowd_may_be_absent(score):
    done = score(data_set([]) | {"annotations": [box(A)]}, [found(A)])
    assert done.value("map_small") == 1
    assert "area_derived" in done.findings


@pytest.mark.parametrize("unknown", [{"label": 77}, {"image": 77}])
def test_unknown_ids_are_shown_beside_the_known(score, unknown):
    done = score(data_set([box(A)]), [found(A), found(A, **unknown)])
    assert done.status == 2
    assert "77" in done.stderr
    assert "result 2" in done.stderr


def test_ids_may_be_text(score):
    assert score(data_set([box(A)]), [found(A, image="1", label="1")]).value("map") == 1


def test_classes_and_bands_without_truth_or_detections(score):
    truth = data_set([box(A), box(B, label=2)], classes=["hit", "missed", "unreal"])
    done = score(truth, [found(A), found(B, label=3)])
    classes = {name: row["metrics"] for name, row in done.results["classes"].items()}
    assert [metrics["ap"]["value"] for metrics in classes.values()] == [1, 0, None]
    assert classes["unreal"]["fp"]["value"] == 1
    assert (done.value("map"), done.value("map_large")) == (0.5, None)
    assert done.results["metrics"]["map_large"]["reason"]
    assert {"detected_without_truth", "never_predicted"} <= set(done.findings)


def test_every_image_counts(score):
    assert score(data_set([box(A)], 2), [found(A, 0.9, 2), found(A, 0.8)]).value("map") == 0.5
    assert score(data_set([box(A), box(A, 2)], 2), [found(A)]).value("map") == approx(51 / 101)


def test_equal_scores_go_by_image_then_file_order(score):
    truth = data_set([box(A)], 2)
    assert score(truth, [found(A), found(B)]).value("map") == 1
    assert score(truth, [found(B), found(A)]).value("map") == 0.5
    done = score(truth, [found(B, image=2), found(A)])
    assert done.value("map") == 1
    assert "score_ties" in done.findings
    assert score(truth, [found(B, image=2), found(A)], protocol="voc2012").value("map") == 0.5


def test_the_cap_warns_and_can_be_raised(score):
    truth, results = data_set([box(b) for b in row_of(150)]), [found(b) for b in row_of(150)]
    done = score(truth, results)
    assert (done.value("map"), done.findings["cap"]["count"]) == (approx(67 / 101), 50)
    done = score(truth, results, max_detections=300)
    assert (done.value("map"), done.value("mar300")) == (1, 1)
    assert "departures" in done.findings


@pytest.mark.parametrize(
    ("protocol", "hits", "ap"),
    [("coco", 7, 70 / 101), ("voc2007", 3, 3 / 11), ("voc2007", 6, 7 / 11)],
)
def test_recall_grids_are_the_kits_own(score, protocol, hits, ap):
    truth = data_set([box(b) for b in row_of(10)])
    done = score(truth, [found(b) for b in row_of(hits)], protocol=protocol)
    assert done.value("map") == approx(ap)


def test_an_iou_equal_to_the_threshold_matches(score):
    done = score(data_set([box(A)]), [found([0, 0, 10, 5])])
    assert (done.value("map50"), done.value("map")) == (1, approx(0.1))


def test_a_crowd_absorbs_detections_and_an_ignore_field_does_not(score):
    results = [found([110, 110, 9, 9]), found([150, 150, 9, 9]), found(A, 0.5)]
    region = [100, 100, 100, 100]
    done = score(data_set([box(A), box(region, iscrowd=1)]), results)
    assert (done.value("map"), done.value("fp")) == (1, 0)
    done = score(data_set([box(A), box(region, ignore=1)]), results)
    assert (done.value("fp"), done.value("fn")) == (2, 1)
    assert "ignore_field" in done.findings


@pytest.mark.parametrize(("area", "medium"), [(900, None), (1024, 1)])
def test_size_comes_from_the_area_field(score, area, medium):
    done = score(data_set([box([0, 0, 50, 50], area=area)]), [found([0, 0, 50, 50])])
    assert (done.value("map_small"), done.value("map_medium")) == (1, medium)


@pytest.mark.parametrize("width", [float("nan"), "nan", "inf", -5])
def test_impossible_boxes_are_refused(score, width):
    done = score(data_set([box(A)]), [found(A), found([0, 0, width, 10])])
    assert done.status == 2
    assert "results.json" in done.stderr


@pytest.mark.parametrize("area", ["nan", "inf", -1])
def test_impossible_areas_are_refused(score, area):
    done = score(data_set([box(A, area=area)]), [found(A)])
    assert done.status == 2
    assert "area" in done.stderr


def test_a_box_without_width_is_a_false_positive(score):
    done = score(data_set([box(A)]), [found([0, 0, 0, 10]), found(A, 0.8)])
    assert done.value("map") == 0.5
    assert "zero_size" in done.findings


def test_the_score_threshold_moves_counts_and_never_ap(score):
    truth, results = data_set([box(A), box(B)]), [found(A), found(B, 0.5), found(NOWHERE, 0.3)]
    for threshold, counts in ((0.3, [2, 1, 0]), (0.5, [2, 0, 0]), (0.6, [1, 0, 1])):
        done = score(truth, results, score_threshold=threshold)
        assert [done.value(name) for name in ("map", "tp", "fp", "fn")] == [1, *counts]
    assert "0.3" in done.findings["scores_cut"]["message"]


def test_raw_scores_have_no_default_threshold(score):
    done = score(data_set([box(A)]), [found(A, 7.5)])
    assert (done.value("map"), done.value("tp")) == (1, None)
    assert "raw_detection_scores" in done.findings


@pytest.mark.parametrize(("protocol", "ap"), [("voc2012", 1), ("coco", 0)])
def test_voc_counts_both_end_pixels(score, protocol, ap):
    done = score(data_set([box([1, 1, 9, 9])]), [found([1, 1, 9, 4])], protocol=protocol)
    assert done.value("map") == ap


def test_a_difficult_object_neither_counts_nor_penalises(run, write):
    truth = "image,label,x,y,w,h,difficult\na,cat,0,0,9,9,0\na,cat,50,50,9,9,1\n"
    results = "image,label,x,y,w,h,score\n" + "a,cat,50,50,9,9,.9\n" * 2 + "a,cat,0,0,9,9,.6\n"
    files = {"truth": write("t.csv", truth), "predictions": write("p.csv", results)}
    done = run({"task": "detection", "protocol": "voc2012"} | files)
    assert [done.value(name) for name in ("map", "tp", "fp", "fn")] == [1, 1, 0, 0]


@pytest.mark.parametrize(("protocol", "ap"), [("voc2012", 0.5), ("coco", 1), ("imagenet", 1)])
def test_only_voc_refuses_the_second_best_object(score, protocol, ap):
    truth = data_set([box([1, 1, 9, 9]), box([3, 1, 9, 9])])
    results = [found([1, 1, 9, 9]), found([1, 1, 9, 9], 0.8)]
    assert score(truth, results, protocol=protocol, iou=0.5).value("map") == ap


@pytest.mark.parametrize(("protocol", "ap"), [("imagenet", 1), ("voc2012", 0)])
def test_imagenet_asks_less_of_small_objects(score, protocol, ap):
    done = score(data_set([box([1, 1, 9, 9])]), [found([1, 1, 9, 2])], protocol=protocol)
    assert done.value("map") == ap


def test_a_bridge_gives_each_rule_its_own_effect(score):
    """IoU 4/9 becomes 1/2 with VOC's extra pixel, and only then is the first object found."""
    truth = data_set([box([1, 1, 9, 9]), box(B)])
    results = [found([1, 1, 9, 4]), found([50, 50, 10, 6], 0.8)]
    done = score(truth, results, compare_protocols=["voc2012"])
    steps = {step["rule"]: step["value"] for step in done.results["protocols"]["voc2012"]["bridge"]}
    assert done.value("map") == approx(0.3 * 25.5 / 101)
    assert list(steps) == ["thresholds", "interpolation", "pixel", "matching", "flags", "cap"]
    assert list(steps.values()) == approx([25.5 / 101, 0.25, 1, 1, 1, 1])


@pytest.mark.parametrize("protocol", ["voc2007", "voc2012"])
def test_under_voc_an_equal_iou_goes_to_the_object_listed_first(score, protocol):
    # The devkit replaces its best object only by a larger overlap. The first detection lies midway
    # between two objects. If it takes the right one, the second detection is a duplicate.
    left, right = box([0, 0, 10, 10]), box([2, 0, 10, 10])
    results = [found([1, 0, 10, 10], 0.9), found([2, 0, 10, 10], 0.8)]
    assert score(data_set([left, right]), results, protocol=protocol).value("map") == 1
    half = {"voc2007": 6 / 11, "voc2012": 1 / 2}[protocol]
    assert score(data_set([right, left]), results, protocol=protocol).value("map") == approx(half)


def test_under_coco_an_equal_iou_goes_to_the_object_listed_last(score):
    # The second detection reaches only the right object, so it is lost if the first takes that.
    left, right = box([0, 0, 10, 10]), box([2, 0, 10, 10])
    results = [found([1, 0, 10, 10], 0.9), found([4, 0, 10, 10], 0.8)]
    assert score(data_set([left, right]), results).value("map50") == approx(51 / 101)
    assert score(data_set([right, left]), results).value("map50") == 1


def test_a_duplicate_has_no_object_in_the_evidence(score):
    done = score(data_set([box(A), box(B)]), [found(A, 0.9), found(A, 0.8)])
    detections = pl.read_parquet(done.folder / "evidence/detections.parquet")
    assert detections["object_row"].to_list() == [1, None]
