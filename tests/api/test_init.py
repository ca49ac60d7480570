"""`init` writes a config that runs, or one that asks for what the files cannot tell."""

import json
from pathlib import Path

import numpy as np
import pytest
import yaml
from PIL import Image

from tests.refusals import assert_refused

CONFIG = Path("evalpipe.yaml")
TASKS = ["binary", "multiclass", "multilabel", "detection", "segmentation", "instance_segmentation"]
MANY = "voc2012-many-formats"


def written():
    return yaml.safe_load(CONFIG.read_text(encoding="utf-8"))


@pytest.fixture
def init(cli):
    def invoke(*arguments):
        done = cli("init", *arguments)
        assert done.status == 0, done.stderr
        return done

    return invoke


@pytest.fixture
def score(run):
    """One metric, from the config that init wrote."""

    def of(metric, *settings):
        changes = ["intervals=false", f"metrics={metric}", *settings]
        done = run(CONFIG, *(word for change in changes for word in ("--set", change)))
        return done.value(metric)

    return of


def expected(folder, keys):
    value = json.loads((folder / "expected.json").read_text(encoding="utf-8"))["results"]
    for key in keys.split("/"):
        value = value[key]
    return pytest.approx(value, abs=1e-9)


@pytest.mark.parametrize("task", TASKS)
def test_an_example_is_copied_with_all_its_data(init, cli, task):
    init("--task", task)
    assert written()["task"] == task
    assert CONFIG.read_text().startswith("# yaml-language-server: $schema=evalpipe.schema.json\n")
    assert Path("evalpipe.schema.json").read_text() == cli("schema").stdout
    assert cli("check", CONFIG).status == 0


@pytest.mark.parametrize("name", ["evalpipe.yaml", "evalpipe.schema.json"])
def test_nothing_is_replaced_without_force(cli, write, name):
    mine = write(name, "mine")
    done = cli("init")
    assert (done.status, mine.read_text()) == (2, "mine")
    assert "--force" in done.stderr
    assert [path for path in Path().rglob("*") if path.is_file()] == [Path(name)]
    assert cli("init", "--force").status == 0
    assert mine.read_text() != "mine"
    assert cli("init", "--force").status == 0
    assert [path.read_text() for path in Path().glob("*.bak*")] == ["mine"]


def test_force_replaces_no_data_and_nothing_behind_a_link(cli, write):
    mine = write("data/breast_cancer/truth.csv", "mine")
    assert (cli("init", "--force").status, mine.read_text(), CONFIG.exists()) == (2, "mine", False)
    kept = mine.rename("kept")
    CONFIG.symlink_to(kept)
    assert (cli("init", "--force").status, kept.read_text()) == (2, "mine")


def test_a_config_for_files_is_not_replaced_without_force(cli, write):
    both, mine = write("a.csv", "label,score\n0,0.1\n1,0.9\n"), write("evalpipe.yaml", "mine")
    assert (cli("init", both).status, mine.read_text()) == (2, "mine")
    assert cli("init", both, "--force").status == 0
    assert written()["predictions"]["path"] == "a.csv"


def test_a_mistyped_path_writes_nothing(cli, write):
    done = cli("init", write("truth.csv", "id,label\n1,a\n"), "truht.csv")
    assert done.status == 2
    assert_refused(done, "file_not_found", r"'truth.csv'\?")
    assert not CONFIG.exists()


def test_odd_headers_are_joined_by_id_and_not_by_position(init, score, write):
    truth = write("내 자료/t #1.csv", "환자;진단\np1;no\np2;no\np3;yes\np4;no\n")
    model = write("내 자료/p, 2.csv", "case;risk\np3;0.9\np1;0.2\np4;0.1\np2;0.3\n")
    done = init(truth, model)
    assert written()["truth"] == {
        "path": "내 자료/t #1.csv",
        "columns": {"id": "환자", "label": "진단"},
    }
    assert written()["predictions"]["columns"] == {"id": "case", "score": "risk"}
    assert "guessed positive: the rarer class" in done.stdout
    assert "positive: 'yes'  # guessed: " in CONFIG.read_text(encoding="utf-8")
    assert score("roc_auc") == 1


def test_an_inverted_model_does_not_choose_the_positive_class(init, score, write):
    init(write("a.csv", "label,score\nok,0.9\nok,0.8\nfraud,0.1\n"))
    assert written()["positive"] == "fraud"
    assert score("roc_auc") == 0


def test_equally_common_classes_leave_the_positive_one_to_the_user(init, write):
    done = init(write("a.csv", "label,score\nok,0.1\nfraud,0.8\n"))
    assert "positive" not in written()
    assert "Add `positive:`" in done.stderr
    assert "Add `positive:`" in CONFIG.read_text()


def test_labels_that_happen_to_be_unique_are_not_taken_for_ids(init, score, write):
    init(write("t.csv", "label\na\nb\nc\nd\n"), write("p.csv", "predicted\nb\na\nc\nd\n"))
    assert score("accuracy") == 0.5


def test_an_array_is_not_scored_against_itself(cli):
    np.save("labels.npy", [0, 1, 1])
    done = cli("init", "labels.npy")
    assert done.status == 2
    assert "TRUTH PREDICTIONS" in done.stderr
    assert not CONFIG.exists()


def test_an_odd_column_of_predicted_labels(init, score, write):
    truth = write("t.csv", "id,species\n1,cat\n2,dog\n3,fox\n4,cat\n")
    init(truth, write("p.csv", "id,answer\n1,cat\n2,dog\n3,cat\n4,cat\n"))
    assert written()["task"] == "multiclass"
    assert score("accuracy") == 0.75


@pytest.mark.parametrize("content", [b"?", b"\xff\xfe\x00", b"id,label\n", b"{"])
@pytest.mark.parametrize("name", ["a.csv", "a.json", "a.npy", "a.xml", "a.png", "d/a.txt"])
def test_an_unreadable_file_gives_a_config_that_says_so(init, write, name, content):
    write(name, content)
    done = init(name.partition("/")[0])
    assert "Fix:" in done.stderr
    assert "cannot run yet" in CONFIG.read_text(encoding="utf-8")
    assert written()["task"] in TASKS


def test_corners_in_text_files_are_not_read_as_sizes(init, score, write):
    # Read as sizes, both detections would match.
    write("t/a.txt", "cat 100 100 110 110\ncat 300 300 340 340\n")
    write("p/a.txt", "cat 0.8 108 108 118 118\ncat 0.9 300 300 340 340\n")
    init("t", "p")
    assert written()["truth"]["box_format"] == written()["predictions"]["box_format"] == "xyxy"
    assert score("map") == pytest.approx(51 / 101)


def test_yolo_files_with_their_images_and_names(init, score, write):
    write("set/labels/a.txt", "1 0.5 0.5 0.2 0.2\n")
    write("set/classes.txt", "cat\ndog\n")
    write("out/a.txt", "1 0.5 0.5 0.2 0.2 0.8\n")
    Path("set/images").mkdir()
    Image.new("L", (50, 40)).save("set/images/a.png")
    init("set/labels", "out")
    assert written()["truth"] == {
        "path": "set/labels",
        "format": "yolo",
        "classes": "set/classes.txt",
    }
    assert (written()["predictions"]["format"], written()["images"]) == ("yolo", "set/images")
    assert score("map") == pytest.approx(1)


@pytest.mark.parametrize("foreground", [1, 255])
def test_the_foreground_of_a_black_and_white_mask_is_not_ignored(init, score, foreground):
    for folder, row in (("t", [0, 0, 255, 255]), ("p", [0, 0, 0, foreground])):
        Path(folder).mkdir()
        Image.fromarray(np.array([row], np.uint8)).save(f"{folder}/a.png")
    init("t", "p")
    assert "ignore" not in written()
    assert score("miou") == pytest.approx((2 / 3 + 1 / 2) / 2)


ALL_POINT = "voc_devkit_iou_0.5/mAP_all_point"
CASES = [
    ("bin-adrenalmnist", "labels.npy log_probabilities.npy", "f1", "at_threshold/f1"),
    ("bin-imdb", "labels.npy probabilities.npy", "roc_auc", "roc_auc"),
    ("bin-verification-imbalanced", "labels.npy log_probabilities.npy", "f1", "at_threshold/f1"),
    ("cls-cifar10", "labels.npy probabilities.npy", "accuracy", "accuracy"),
    ("cls-cifar10", "ground_truth.csv predictions.csv", "roc_auc_macro", "roc_auc_ovr/macro"),
    ("cls-cifar100-logits", "labels.npy logits.npy", "roc_auc_macro", "roc_auc_ovr/macro"),
    ("cls-imagenet-labels", "labels.npy predicted_labels.npy", "accuracy", "accuracy"),
    ("coco-elevator-buttons", "ground_truth.json predictions.json", "map", "bbox/stats/AP"),
    ("coco-medical-waste", "ground_truth.json predictions.json", "map", "bbox/stats/AP"),
    ("coco-val2014-100", "ground_truth.json predictions_bbox.json", "map", "bbox/stats/AP"),
    ("coco-val2014-100", "ground_truth.json predictions_segm.json", "map", "segm/stats/AP"),
    ("seg-ade20k-sample", "ground_truth predictions", "miou", "mean_iou"),
    ("seg-ade20k-sample", "ground_truth predictions_zero_based", "miou", "mean_iou"),
    ("seg-camvid-rgb", "ground_truth predictions", "miou", "mean_iou"),
    ("seg-voc2012-val-300", "ground_truth predictions", "miou", "mean_iou"),
    ("voc2007-test-1000", "Annotations results", "map", "voc_devkit_iou_0.5/mAP_11_point"),
    (MANY, "ground_truth/voc_xml detections/abs_xywh", "map", ALL_POINT),
    (MANY, "ground_truth/voc_xml detections/abs_xyx2y2", "map", ALL_POINT),
    (MANY, "ground_truth/voc_xml detections/rel_xywh", "map", ALL_POINT),
    (MANY, "ground_truth/voc_xml detections/coco_dets.json", "map", ALL_POINT),
]


@pytest.mark.parametrize(("case", "files", "metric", "keys"), CASES)
def test_reference_cases_need_no_editing(init, score, reference_data, case, files, metric, keys):
    folder = reference_data / case
    assert init(*(folder / name for name in files.split())).stderr == ""
    assert score(metric) == expected(folder, keys)


@pytest.mark.parametrize(
    "truth", ["coco_v1.json", "coco_v2.json", "cvat.xml", "imagenet_xml", "labelme"]
)
def test_every_form_of_truth_is_recognised(init, score, reference_data, truth):
    folder = reference_data / MANY
    assert init(folder / "ground_truth" / truth, folder / "detections/abs_xywh").stderr == ""
    # The files cannot tell the protocol, and these forms do not mark difficult objects.
    keys = "voc_devkit_iou_0.5_difficult_counted/mAP_all_point"
    assert score("map", "protocol=voc2012") == expected(folder, keys)


@pytest.mark.parametrize("truth", ["openimages.csv", "yolo/labels"])
def test_normalised_boxes_on_both_sides_need_no_sizes(init, score, reference_data, truth):
    folder = reference_data / MANY
    assert init(folder / "ground_truth" / truth, folder / "detections/rel_xywh").stderr == ""
    assert written()["predictions"]["classes"].endswith("voc.names")
    assert written()["predictions"]["box_format"] == "cxcywh"
    # COCO's AP50 is another rule than the kit's; a misread file would score near 0.
    assert score("map50") == pytest.approx(0.61, abs=0.02)


@pytest.mark.parametrize("truth", ["openimages.csv", "yolo/labels"])
def test_normalised_truth_and_pixel_boxes_ask_for_the_images(init, reference_data, truth):
    folder = reference_data / MANY
    done = init(folder / "ground_truth" / truth, folder / "detections/abs_xywh")
    assert "Add `images: <folder>`" in done.stderr
    assert done.stderr.count("Fix:") == 1


def test_text_on_both_sides(init, score, reference_data):
    folder = reference_data / "voc-worked-example"
    assert init(folder / "groundtruths", folder / "detections").stderr == ""
    keys = "voc_devkit_iou_0.3/mAP_all_point"
    assert score("map", "protocol=voc2012", "iou=0.3") == expected(folder, keys)


def test_three_markers_ask_which_is_the_score(init, score, reference_data):
    folder = reference_data / "bin-asah"
    done = init(folder / "asah.csv")
    assert "'s100b', 'ndka', 'wfns' could be the model's score" in done.stderr
    assert score("roc_auc", "predictions.columns.score=s100b") == expected(folder, "s100b/roc_auc")
