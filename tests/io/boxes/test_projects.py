"""Ultralytics and Roboflow projects, YOLO's longer lines, and KITTI."""

import io
import shutil

import pytest
from PIL import Image

from evalpipe import InputError, evaluate
from tests.io.boxes.samples import config

NAMES = "names: [cat, dog]\n"
CAT, DOG = [80, 30, 40, 40], [20, 10, 80, 50]
LABELS = "0 .5 .5 .2 .4\n1 .1 .1 .5 .1 .5 .6\n"
POINTS = [(0.45, 0.4), (0.55, 0.4), (0.5, 0.5), (0.45, 0.6)]


def codes(results):
    return {finding.code: finding for finding in results.findings}


@pytest.fixture
def project(write):
    """Image 000042 has a cat as a box and a dog as a polygon; `empty` has no label file."""

    def invoke(text, images="set/valid/images", labels=LABELS):
        photo = io.BytesIO()
        Image.new("L", (200, 100)).save(photo, "PNG")
        for name in ("000042", "empty_jpg.rf.9f3"):
            write(f"{images}/{name}.png", photo.getvalue())
        write(f"{images.replace('images', 'labels')}/000042.txt", labels)
        return str(write("set/data.yaml", text))

    return invoke


@pytest.fixture
def results(write):
    def invoke(cat=1, dog=2):
        rows = [(42, cat, CAT, 0.9), (42, dog, DOG, 0.8), ("empty_jpg.rf.9f3", cat, CAT, 0.05)]
        keys = ("image_id", "category_id", "bbox", "score")
        return str(write("predictions.json", [dict(zip(keys, row, strict=True)) for row in rows]))

    return invoke


def assert_perfect(truth, model, **settings):
    done = evaluate(config(truth, model, protocol="coco", **settings))
    assert (done.metrics["map"].value, done.accounting.scored) == (1, 2)
    assert not [finding for finding in done.findings if finding.doubt]
    return done


@pytest.mark.parametrize(
    ("lines", "images"),
    [
        ("val: ../valid/images", "set/valid/images"),
        ("val: valid", "set/valid/images"),
        ("path: ../data\nval: images/val", "data/images/val"),
        ("path: /content/elsewhere/set\nval: images/val", "set/images/val"),
        ("path: D:\\work\\data\nvalidation: images\\val", "set/data/images/val"),
        ("val: [/home/nobody/set/images/val]", "set/images/val"),
        ("val: val.txt", "set/images/all"),
    ],
)
def test_where_data_yaml_leads(project, results, write, lines, images):
    write("set/val.txt", "./images/all/000042.png\nimages/all/empty_jpg.rf.9f3.png\n")
    write("set/images/all/train.png", b"")
    write("set/labels/all/train.txt", LABELS)
    done = assert_perfect(project(f"{NAMES}{lines}\n", images), results())
    assert "ultralytics_figures" in codes(done)


def test_a_project_in_a_zip(project, results, tmp_path):
    project(NAMES + "val: ../valid/images")
    shutil.make_archive(tmp_path / "export", "zip", tmp_path / "set")
    assert_perfect(str(tmp_path / "export.zip/data.yaml"), results())


def test_the_split_must_be_there(project, results):
    path = project(NAMES + "val: ../gone/images\ntest: ../valid/images\n")
    with pytest.raises(InputError, match=r"`split`.*'test'"):
        evaluate(config(path, results()))
    assert_perfect({"path": path, "split": "test"}, results())


@pytest.mark.parametrize("idle", [{"annotator": "last"}, {"columns": {"label": "kind"}}])
def test_a_key_of_another_format_is_refused(project, results, idle):
    truth = {"path": project(NAMES + "val: ../valid/images\n"), **idle}
    with pytest.raises(InputError, match=f"`{next(iter(idle))}`"):
        evaluate(config(truth, results()))


def test_category_ids_count_from_one_or_from_zero(project, results):
    path = project(NAMES + "val: valid/images")
    for first in (0, 1):
        done = assert_perfect(path, results(first, first + 1))
        assert codes(done)["ultralytics_ids"].details == {"first": first}
    assert_perfect(path, {"path": results(), "label_offset": -1})
    assert_perfect(path, {"path": results(7, 5), "classes": {7: "cat", 5: "dog"}})


def test_cocos_own_ids(project, results):
    names = f"names: [{', '.join(f'c{i}' for i in range(80))}]\n"
    labels = LABELS.replace("0 .5", "11 .5").replace("\n1 ", "\n79 ")
    assert_perfect(project(names + "val: valid/images", labels=labels), results(13, 90))


def test_saved_text_and_no_text(project, write):
    path = project(NAMES + "val: valid/images")
    folder = write("run/labels/000042.txt", "0 .5 .5 .2 .4 .9\n1 .1 .1 .5 .1 .5 .6 .8\n").parent
    assert_perfect(path, str(folder))
    write("run/labels/000042.txt", "0 .5 .5 .2 .4 .9 1\n1 .3 .35 .4 .5 .8 2\n")  # with track ids
    assert_perfect(path, str(folder))
    (folder / "000042.txt").unlink()
    done = evaluate(config(path, str(folder)))
    assert (done.metrics["map"].value, "no_detections" in codes(done)) == (0, True)


def test_the_truths_digest_is_that_of_its_labels(project, results, run, cli, write, tmp_path):
    done = run(config(project(NAMES + "val: valid/images"), results(), diagnostics=True))
    assert cli("verify", done.folder).status == 0
    (tmp_path / "moved").mkdir()
    for name in ("set", "predictions.json"):
        shutil.move(tmp_path / name, tmp_path / "moved")
    assert cli("verify", done.folder, "--data-root", "moved").status == 0
    write("moved/set/valid/labels/000042.txt", LABELS + "\n")
    assert cli("verify", done.folder, "--data-root", "moved").status == 1


def pose(*third):
    return "0 .5 .5 .2 .4 " + " ".join(" ".join(map(str, (*p, *third))) for p in POINTS)


@pytest.fixture
def lines(write):
    def invoke(truth, model, **source):
        sides = [write(f"{side}/a.txt", text).parent for side, text in (("t", truth), ("p", model))]
        truth, model = ({"path": str(side), "format": "yolo"} for side in sides)
        return evaluate(config(truth | source, model, protocol="coco"))

    return invoke


def test_pose_lines_are_scored_by_their_box(lines, project, write):
    box = "0 .5 .5 .2 .4 .9"
    assert lines(pose(2), box).metrics["map"].value == 1
    assert lines(pose(2), pose(0.7) + " .9").metrics["map"].value == 1
    assert "kpt_shape: [4, 2]" in codes(lines(pose(), box))["pose_or_polygon"].message
    assert lines(pose(), pose() + " .9", kpt_shape=[4, 2]).metrics["map"].value == 1
    path = project(NAMES + "val: valid/images\nkpt_shape: [4, 2]", labels=pose())
    assert_perfect(path, str(write("run/000042.txt", box).parent))


@pytest.mark.parametrize("line", [pose(0.7) + " .5 .6 .7", "0 .1 .1 .5 .1 .5 .6"])
def test_longer_lines_without_a_score_are_refused(lines, line):
    with pytest.raises(InputError, match="save_conf"):
        lines("0 .5 .5 .2 .4", line)


def test_rotated_rectangles_are_named(lines):
    done = lines("0 .5 .3 .6 .5 .5 .7 .4 .5", "0 .5 .5 .2 .4 .9")
    assert (done.metrics["map"].value, codes(done)["rotated_as_hull"].count) == (1, 1)


def test_track_ids_are_no_scores(lines):
    done = lines("0 .5 .5 .2 .4", "0 .5 .5 .2 .4 1\n0 .1 .1 .1 .1 2")
    assert codes(done)["scores_are_whole"].doubt


def test_kitti(write):
    rest = "1.5 1.6 3.9 -4.9 1.8 26.6 1.55"
    truth = f"Car 0.00 0 1.74 10 20 50 60 {rest}\nVan 0 0 0 70 20 90 60 {rest}\n"
    truth += "DontCare -1 -1 -10 0 0 9 9 -1 -1 -1 -1000 -1000 -1000 -10\n"
    folder = str(write("label_2/000001.txt", truth).parent)
    model = str(write("p.csv", "image,label,score,x,y,w,h\n000001,Car,0.9,10,20,40,40\n"))
    done = evaluate(config(folder, model, protocol="coco"))
    assert (done.metrics["map"].value, list(done.classes)) == (0.5, ["Car", "Van"])
    done = evaluate(config(folder, model, protocol="coco", only_classes="car"))
    assert (done.metrics["map"].value, list(done.classes)) == (1, ["Car"])
    assert done.accounting.counts["objects_left_out"] == 1
    assert not done.method.standard
    assert [(d.setting, d.used) for d in done.method.departures] == [("only_classes", "Car")]
    assert evaluate(
        config(folder, model, protocol="coco", only_classes=["Van", "Car"])
    ).method.standard
    with pytest.raises(InputError, match="'Cra'"):
        evaluate(config(folder, model, only_classes="Cra"))


def initialised(cli, run, tmp_path, *arguments):
    assert cli("init", *arguments).status == 0
    return run(tmp_path / "evalpipe.yaml", "--set", "intervals=false")


def test_init_finds_the_split_in_a_projects_folder(project, results, write, cli, run, tmp_path):
    project(NAMES + "val: other/images\ntest: valid/images\n")
    write("set/other/labels/b.txt", LABELS)
    assert initialised(cli, run, tmp_path, "set", results()).value("map") == 1


@pytest.mark.parametrize("truth", ["set/data.yaml", "set/valid/labels"])
def test_init_scores_predicted_polygons_as_masks(project, write, cli, run, tmp_path, truth):
    polygons = ["0 .4 .3 .6 .3 .6 .7 .4 .7", "1 .1 .1 .5 .1 .5 .6"]
    project(NAMES + "val: valid/images", labels="\n".join(polygons))
    write("run/000042.txt", "".join(f"{line} 0.9\n" for line in polygons))
    done = initialised(cli, run, tmp_path, truth, "run")
    assert (done.results["task"], done.value("map")) == ("instance_segmentation", 1)
    assert list(done.results["classes"]) == ["cat", "dog"]


def test_a_faulty_data_yaml_does_not_put_blame_on_the_predictions(project, write):
    write("found/000042.txt", "0 .5 .5 .2 .4 .9\n")
    truth = project(f"{NAMES}nc: 3\nval: valid\n")
    with pytest.raises(InputError, match=r"`nc`.* 3.* 2") as caught:
        evaluate(config(truth, "found", protocol="coco"))
    assert len(caught.value.problems) == 1
