"""Slices by an attribute or the size of the objects."""

import copy
import json

import polars as pl
import pytest

from tests.tasks.detection.oracles import COCO_NAMES, pycocotools
from tests.tasks.detection.scenes import box, data_set, found, random_scene
from tests.tasks.detection.stored import tables_of
from tests.tasks.keypoints import poses

QUICK = {"task": "detection", "protocol": "coco", "intervals": False, "diagnostics": False}
BY_SIZE = {"column": "object.area", "bins": [1024, 9216]}
SIZES = {"<1024": "small", "1024 to <9216": "medium", ">=9216": "large"}


def value(done, column, name, metric):
    return done.results["slices"][column][name]["metrics"][metric]["value"]


def files(write, truth, results):
    return {
        "truth": write("truth.json", json.dumps(truth)),
        "predictions": write("results.json", json.dumps(results)),
    }


def with_sides(truth):
    for number, record in enumerate(truth["annotations"], 1):  # pycocotools cannot match an id of 0
        record |= {"id": number, "attributes": {"side": "abb"[number % 3]}}
    return truth


def with_others_ignored(truth, side):
    """pycocotools ignores an object whose area is outside every size band."""
    truth = copy.deepcopy(truth)
    for record in truth["annotations"]:
        if record["attributes"]["side"] != side:
            record["area"] = 1e11
    return truth


def assert_equals_pycocotools(done, truth, results, kind):
    for side in done.results["slices"]["object.side"]:
        expected = pycocotools(with_others_ignored(truth, side), results, kind)[0]
        ours = {name: value(done, "object.side", side, name) for name in COCO_NAMES}
        assert ours == pytest.approx(expected, abs=1e-9)
    by_size = done.results["slices"]["object.area"]
    for name, size in SIZES.items():
        ours = value(done, "object.area", name, "map") if name in by_size else None
        assert ours == pytest.approx(done.value(f"map_{size}"), abs=1e-9)


@pytest.mark.parametrize(("seed", "kind"), [(0, "bbox"), (1, "bbox"), (2, "bbox"), (3, "segm")])
def test_random_scenes_equal_pycocotools(run, write, seed, kind):
    truth, results = random_scene(seed, masks=kind == "segm")
    task = "detection" if kind == "bbox" else "instance_segmentation"
    sources = files(write, with_sides(truth), results)
    done = run(QUICK | sources | {"task": task, "slices": ["object.side", BY_SIZE]})
    assert "b" in done.results["slices"]["object.side"]
    assert_equals_pycocotools(done, truth, results, kind)


@pytest.mark.parametrize(
    ("case", "kind"),
    [
        ("coco-val2014-100", "bbox"),
        ("coco-val2014-100", "segm"),
        ("coco-elevator-buttons", "bbox"),
        ("coco-medical-waste", "bbox"),
    ],
)
def test_real_data_equals_pycocotools(run, write, reference_data, case, kind):
    folder = reference_data / case
    name = json.loads((folder / "expected.json").read_text())["results"][kind]["predictions"]
    truth, results = (json.loads((folder / f).read_text()) for f in ("ground_truth.json", name))
    task = "detection" if kind == "bbox" else "instance_segmentation"
    sources = files(write, with_sides(truth), results)
    done = run(QUICK | sources | {"task": task, "slices": ["object.side", BY_SIZE]})
    assert list(done.results["slices"]["object.side"]) == ["a", "b"]
    assert_equals_pycocotools(done, truth, results, kind)


def test_poses_equal_pycocotools(write):
    truth, results = poses.crowd_of_poses(2)
    sigmas = [0.03, 0.05, 0.08, 0.1]
    scored = poses.score(write, with_sides(truth), results, sigmas=sigmas, slices=["object.side"])
    # The area scales OKS, so here the other objects are ignored by `num_keypoints`.
    for record in truth["annotations"]:
        if record["attributes"]["side"] != "b":
            record["num_keypoints"] = 0
    expected = poses.by_pycocotools(truth, results, sigmas)
    assert poses.ten(scored.slices["object.side"]["b"]) == pytest.approx(expected, abs=1e-9)


NEAR, FAR, NOWHERE = (0, 0, 100, 100), (300, 300, 10, 10), (600, 600, 90, 90)
VOC_OBJECT = (
    "<object><name>cat</name><occluded>{}</occluded><bndbox><xmin>{}</xmin><ymin>{}</ymin>"
    "<xmax>{}</xmax><ymax>{}</ymax></bndbox></object>"
)
CVAT_BOX = (
    '<box label="cat" xtl="{1}" ytl="{2}" xbr="{3}" ybr="{4}">'
    '<attribute name="Occluded">{0}</attribute></box>'
)
ROWS = [(0, 0, 0, 100, 100), (1, 300, 300, 310, 310)]


def lines(pattern):
    return "".join(pattern.format(*row) for row in ROWS)


FORMATS = {
    "voc": ("t/a.xml", f"<annotation>{lines(VOC_OBJECT)}</annotation>"),
    "cvat": ("t/all.xml", f'<annotations><image name="a">{lines(CVAT_BOX)}</image></annotations>'),
    "kitti": ("t/a.txt", lines("cat 0.0 {} 0 {} {} {} {} 1 1 1 0 0 9 0\n")),
    "csv": (
        "t/a.csv",
        "image,label,occluded,x1,y1,x2,y2\nb,,,,,,\n" + lines("a,cat,{},{},{},{},{}\n"),
    ),
}


@pytest.mark.parametrize("name", FORMATS)
def test_each_format_gives_its_attributes(run, write, name):
    path = write(*FORMATS[name])
    results = write("p.csv", "image,label,score,x1,y1,x2,y2\na,cat,0.9,0,0,100,100\n")
    truth = {"path": str(path if name == "csv" else path.parent), "format": name}
    done = run(QUICK | {"truth": truth, "predictions": results, "slices": ["object.occluded"]})
    assert [value(done, "object.occluded", key, "recall") for key in "01"] == [1, 0]


def test_rotated_boxes(run, write):
    truth = (
        "image,label,kind,cx,cy,w,h,angle\na,ship,old,20,20,30,10,40\na,ship,new,90,90,30,10,40\n"
    )
    results = "image,label,score,cx,cy,w,h,angle\na,ship,0.9,20,20,30,10,40\n"
    turn = {"angle_unit": "degrees", "angle_direction": "clockwise"}
    done = run(
        QUICK
        | {"task": "rotated_detection", "protocol": "dota", "slices": ["object.kind"]}
        | {"truth": {"path": str(write("t.csv", truth)), **turn}}
        | {"predictions": {"path": str(write("p.csv", results)), **turn}}
    )
    assert [value(done, "object.kind", key, "map") for key in ("old", "new")] == [1, 0]


@pytest.fixture
def street(write):
    """Each image has a clear and a hidden object. The model finds every other hidden one."""
    objects, results, old = [], [], []
    for image in range(1, 41):
        objects += [box(NEAR, image, hidden=False), box(FAR, image, hidden=True)]
        old += [found(NEAR, 0.9, image)]
        results += [found(FAR, 0.8, image)] * (image % 2)
    truth = data_set([o | {"patient": f"kim{o['image_id'] % 4}"} for o in objects], 41)
    for image in truth["images"]:
        image["patient"] = f"kim{image['id'] % 4}"
    sources = files(write, truth, [*old, *results, found(NOWHERE, 0.7, 41)])
    baselines = {"old": str(write("old.json", json.dumps(old)))}
    return {"task": "detection", "protocol": "coco", **sources, "baselines": baselines}


def test_intervals_baselines_gaps_and_criteria(run, cli, street):
    hidden = {"object.hidden": "true"}
    criteria = [
        {"metric": "recall", "slice": hidden, "class": "cat", "min": 0.6},
        {"metric": "recall", "slice": hidden, "baseline": "old", "min": 0.2},
        {"metric": "recall", "gap": "object.hidden", "max": 0.3},
    ]
    by_size = {"column": "object.height", "bins": [50]}
    done = run(street | {"criteria": criteria, "slices": [by_size]})
    judged = done.results["criteria"]
    assert [(c["value"], c["verdict"]) for c in judged] == [
        (0.5, "fail"),
        (0.5, "pass"),
        (0.5, "fail"),
    ]
    assert all(c["ci"][0] < 0.5 < c["ci"][1] for c in judged)
    entry = done.results["slices"]["object.hidden"]["true"]
    assert (entry["samples"], entry["objects"]) == (40, 40)
    # The one unmatched detection counts in every slice, unless its own size puts it in one.
    assert [value(done, "object.hidden", key, "fp") for key in ("false", "true")] == [1, 1]
    assert [value(done, "object.height", key, "fp") for key in ("<50", ">=50")] == [0, 1]
    stray = tables_of(done)["detections"].filter(outcome="fp")
    assert stray.select("slice.object.hidden", "slice.object.height").rows() == [(None, ">=50")]
    assert "hidden" not in done.findings["fields_unknown"]["details"]["fields"]
    assert "Verified" in cli("verify", done.folder).stdout


def test_a_group_that_objects_repeat_is_anonymized(run, street):
    keys = {"slices": ["object.patient"], "report": {"anonymize": True}}
    done = run(street | keys | {"intervals": {"group": "patient"}})
    assert len(done.results["slices"]["object.patient"]) == 4
    assert "kim" not in json.dumps(done.results)
    for path in done.folder.rglob("*.parquet"):
        assert "kim" not in str(pl.read_parquet(path).rows())
    assert tables_of(done)["detections"]["slice.object.patient"].null_count() == 1


@pytest.mark.parametrize(
    ("column", "code", "named"),
    [
        ("object.hiden", "missing_column", "'object.hidden', 'object.patient', 'object.area'"),
        ("object.image_id", "missing_column", "'object.hidden'"),
        ("hidden", "missing_column", "object.<name>"),
        ("object.area", "missing_setting", "bins"),
    ],
)
def test_an_unusable_column_is_an_error(run, street, column, code, named):
    done = run(street | {"slices": [column]})
    assert done.codes == [code] and named in done.stderr
