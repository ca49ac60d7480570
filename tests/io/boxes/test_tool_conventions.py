"""Conventions that each tool's own source code sets, and that are easy to misread."""

import base64
import io

import pytest
from PIL import Image

from evalpipe import InputError, evaluate
from tests.io.boxes.samples import config

SIZE = {"original_width": 100, "original_height": 50}
RECTANGLE = {"x": 20, "y": 20, "width": 40, "height": 60, "rotation": 0, **SIZE}
CAT = RECTANGLE | {"rectanglelabels": ["cat"]}
HEADER = "image,label,score,x1,y1,x2,y2\n"


def picture(kind, size=(100, 50), colour=0):
    content = io.BytesIO()
    Image.new("L", size, colour).save(content, kind)
    return content.getvalue()


@pytest.fixture
def studio(write):
    """Scores one exact detection in a.jpg against the rows of a JSON-MIN export."""

    def invoke(*rows, **keys):
        rows = [{"id": 1, "image": "a.jpg", "annotation_id": 1} | row for row in rows]
        write("studio.json", rows), write("found.csv", f"{HEADER}a.jpg,cat,0.9,20,10,60,40\n")
        return evaluate(config({"path": "studio.json", **keys}, "found.csv", protocol="coco"))

    return invoke


@pytest.mark.parametrize(
    ("newer", "older"),
    [
        ({"created_at": "2026-01-02T00:00:00.5Z"}, {"created_at": "2026-01-02T00:00:00Z"}),
        ({"annotation_id": 10}, {"annotation_id": 9}),
    ],
)
def test_first_and_last_annotations_go_by_age(studio, newer, older):
    rows = newer | {"label": [CAT]}, older | {"label": [CAT | {"x": 60}]}
    assert studio(*rows, annotator="last").metrics["map"].value == 1
    assert studio(*rows, annotator="first").metrics["map"].value == 0


def test_a_region_listed_under_two_controls_is_one_object(studio):
    row = {"box": [RECTANGLE], "label": [RECTANGLE | {"labels": ["cat"]}]}
    assert studio(row).metrics["map"].value == 1
    with pytest.raises(InputError, match="task 1"):  # a second box, which has no label
        studio(row | {"box": [RECTANGLE, RECTANGLE | {"x": 0}]})


def test_a_task_without_an_annotation_is_no_empty_image(studio):
    unlabelled = {"id": 2, "image": "b.jpg", "annotation_id": None}
    empty = {"id": 3, "image": "c.jpg", "annotation_id": 7}
    assert studio(unlabelled, {"label": [CAT]}, empty).accounting.scored == 2


@pytest.mark.parametrize(
    "link",
    [
        "/storage-data/uploaded/?filepath=upload/1/5f3a9c1e-a.jpg",
        "/data/local-files/?d=set/a.jpg",
        "/tasks/1/resolve/?fileuri=" + base64.urlsafe_b64encode(b"s3://set/a.jpg").decode(),
    ],
)
def test_storage_links_name_their_file(studio, link):
    assert studio({"image": link, "label": [CAT]}).metrics["map"].value == 1


@pytest.mark.parametrize("mask", [base64.b64encode(picture("PNG", (8, 8), 1)).decode(), None])
def test_a_labelme_mask_includes_its_last_pixel(write, mask):
    shape = {"label": "cat", "shape_type": "mask", "points": [[20, 10], [27, 17]], "mask": mask}
    write("truth/a.json", {"imageWidth": 100, "imageHeight": 50, "shapes": [shape]})
    write("found.csv", f"{HEADER}a,cat,0.9,20,10,28,18\n")
    assert evaluate(config("truth", "found.csv", protocol="coco")).metrics["map"].value == 1


SQUARE = "0 .2 .2 .6 .2 .6 .8 .2 .8"


@pytest.fixture
def project(write):
    write("set/data.yaml", "names: [cat]\nval: images\n")
    write("set/images/a.png", picture("PNG")), write("set/labels/a.txt", SQUARE)
    write("found/a.txt", f"{SQUARE} .9")
    return lambda **keys: evaluate(config("set/data.yaml", "found") | keys).metrics


@pytest.mark.parametrize("ending", ["jp2", "jpeg2000"])
def test_objects_count_in_every_image_type_of_ultralytics(project, write, ending):
    write(f"set/images/b.{ending}", picture("JPEG2000")), write("set/labels/b.txt", SQUARE)
    assert project(protocol="coco")["mar100"].value == 0.5


def test_an_image_that_cannot_be_read_is_not_left_out(project, write):
    write("set/images/b.heic", b"")
    with pytest.raises(InputError, match=r"b\.heic"):
        project(protocol="coco")


def test_a_path_that_leads_nowhere_is_refused(project, write):
    write("set/data.yaml", "names: [cat]\npath: ../pets-v2\nval: images\n")
    with pytest.raises(InputError, match="pets-v2"):
        project(protocol="coco")


@pytest.mark.parametrize("points", ["", ".5 .5", ".5 .5 .5 .6"])
def test_an_empty_predicted_mask_is_a_false_positive(project, write, points):
    write("found/a.txt", f"0 {points} .95\n{SQUARE} .9")
    assert project(task="instance_segmentation", protocol="coco")["map"].value == 0.5


@pytest.mark.parametrize("line", ["big cat 50 50 60 60 difficult", "big cat,50,50,60,60,Difficult"])
def test_a_text_line_may_end_in_a_flag(write, line):
    write("truth/a.txt", f"big cat 10 10 30 30\n{line}\n")
    write("found/a.txt", "big cat 0.9 10 10 30 30\n")
    sides = ({"path": path, "box_format": "xyxy"} for path in ("truth", "found"))
    assert evaluate(config(*sides, protocol="voc2012")).metrics["map"].value == 1


def test_coco_holds_rotated_boxes_as_five_or_eight_numbers(write):
    record = {"image_id": 1, "category_id": 1}
    truth = {
        "images": [{"id": 1, "file_name": "a.png", "width": 100, "height": 100}],
        "categories": [{"id": 1, "name": "ship"}],
        "annotations": [record | {"id": 1, "bbox": [35, 25, 28.284, 14.142, -45]}],
    }
    write("truth.json", truth)
    write("found.json", [record | {"score": 0.9, "bbox": [30, 10, 50, 30, 40, 40, 20, 20]}])
    keys = {"box_format": "cxcywh", "angle_unit": "degrees", "angle_direction": "counterclockwise"}

    def score(**keys):
        sides = config({"path": "truth.json", **keys}, "found.json", protocol="coco")
        return evaluate(sides | {"task": "rotated_detection"}).metrics["map"].value

    assert score(**keys) == 1
    for key in keys:
        with pytest.raises(InputError, match=f"`{key}`"):
            score(**keys | {key: None})
