"""Polygons and painted masks of labelling tools, as masks and as boxes."""

import base64
import io

import numpy as np
import pytest
from PIL import Image

from evalpipe import InputError, evaluate
from tests.io.boxes.samples import config
from tests.tasks.detection.scenes import encoded

WIDTH, HEIGHT = 200, 100
# Rows 20 to 22 of columns 10 to 49, as label-studio-sdk's mask2rle writes them.
BRUSH = [0, 1, 56, 128, 57, 27, 255, 62, 167, 0, 211, 255, 252, 9, 252, 3, 79, 255, 240, 39, 240]
BRUSH += [13, 63, 255, 252, 189, 192, 0]


def filled(*boxes):
    pixels = np.zeros((HEIGHT, WIDTH), np.uint8)
    for x, y, x2, y2 in boxes:
        pixels[y:y2, x:x2] = 1
    return pixels


def around(x, y, x2, y2):
    return [[x, y], [x2, y], [x2, y2], [x, y2]]


@pytest.fixture
def iou(write):
    """The IoU of the truth's one object with these pixels, or with this xywh box."""

    def invoke(truth, expected):
        is_mask = isinstance(expected, np.ndarray)
        shape = {"segmentation": encoded(expected)} if is_mask else {"bbox": expected}
        model = {
            "images": [{"id": 1, "file_name": "a.jpg", "width": WIDTH, "height": HEIGHT}],
            "categories": [{"id": 1, "name": "cat"}],
            "annotations": [{"image_id": 1, "category_id": 1, "score": 0.9} | shape],
        }
        task = "instance_segmentation" if is_mask else "detection"
        truth = truth if isinstance(truth, dict) else str(truth)
        done = evaluate(config(truth, str(write("p.json", model)), task=task, protocol="coco"))
        assert done.accounting.counts["objects_scored"] == 1
        return done.metrics["matched_iou"].value

    return invoke


def region(kind, **value):
    sizes = {"original_width": WIDTH, "original_height": HEIGHT}
    return {"type": f"{kind}labels", "value": value | {f"{kind}labels": ["cat"]}} | sizes


def task(*annotations, image="/data/upload/7/0a1b2c3d-a.jpg", number=1):
    return {"id": number, "data": {"image": image}, "annotations": list(annotations)}


@pytest.fixture
def studio(write):
    return lambda *regions: write("t.json", [task({"result": list(regions)})])


@pytest.fixture
def labelme(write):
    def invoke(*shapes):
        shapes = [{"label": "cat", "group_id": 3} | shape for shape in shapes]
        return write("t/a.json", {"shapes": shapes}).parent

    return invoke


@pytest.fixture
def cvat(write):
    return lambda text: write("t.xml", f'<annotations><image name="a">{text}</image></annotations>')


def test_labelme_masks(iou, labelme):
    file = io.BytesIO()
    Image.fromarray(np.array([[1, 0, 0], [1, 1, 1]], np.uint8)).save(file, "PNG")
    painted = {"shape_type": "mask", "points": [[100, 5], [102, 6]]}
    painted["mask"] = base64.b64encode(file.getvalue()).decode()
    truth = labelme({"points": around(10, 20, 60, 80)}, painted)
    assert iou(truth, filled((10, 20, 60, 80), (100, 5, 101, 6), (100, 6, 103, 7))) == 1
    ys, xs = np.mgrid[:HEIGHT, :WIDTH] + 0.5
    disc = (np.hypot(xs - 50, ys - 50) < 40).astype(np.uint8)
    assert iou(labelme({"shape_type": "circle", "points": [[50, 50], [50, 90]]}), disc) > 0.99
    with pytest.raises(InputError, match=r"(?s)shape 1: .*`task: detection`"):
        iou(labelme({"shape_type": "rectangle", "points": [[0, 0], [9, 9]]}), disc)


def test_cvat_masks(iou, cvat):
    shapes = """
        <box label="cat" group_id="1" xtl="0" ytl="0" xbr="199" ybr="99"/>
        <polygon label="cat" group_id="1" points="10,20;60,20;60,80;10,80"/>
        <mask label="cat" group_id="1" left="198" top="0" width="3" height="2" rle="0, 1, 2, 3"/>"""
    assert iou(cvat(shapes), filled((10, 20, 60, 80), (198, 0, 199, 1), (198, 1, 200, 2))) == 1
    with pytest.raises(InputError, match="`rle`"):
        iou(cvat(shapes.replace("2, 3", "2, 4")), filled())


def test_yolo_polygons(iou, write):
    def truth(line):
        return {"path": str(write("t/a.txt", line).parent), "format": "yolo", "classes": ["cat"]}

    assert iou(truth("0 .1 .1 .5 .1 .5 .6 .1 .6"), filled((20, 10, 100, 60))) == 1
    assert iou(truth("0 .1 .1 .5 .1 .5 .6"), [20, 10, 80, 50]) == 1
    with pytest.raises(InputError, match=r"(?s)line 2: .*`task: detection`"):
        iou(truth("0 .1 .1 .5 .1 .5 .6\n0 .5 .5 .2 .4"), filled())


def test_label_studio_shapes(iou, studio):
    assert iou(studio(region("rectangle", x=10, y=20, width=30, height=40)), [20, 20, 60, 40]) == 1
    turned = region("rectangle", x=50, y=20, width=20, height=10, rotation=90)
    assert iou(studio(turned), [90, 20, 10, 40]) == 1
    oval = region("ellipse", x=50, y=50, radiusX=10, radiusY=5, rotation=90)
    assert iou(studio(oval), [95, 30, 10, 40]) == 1
    points = around(10, 10, 50, 60)
    assert iou(studio(region("polygon", points=points)), filled((20, 10, 100, 60))) == 1
    assert iou(studio(region("brush", rle=BRUSH)), filled((10, 20, 50, 23))) == 1
    assert iou(studio(region("brush", rle=BRUSH)), [10, 20, 40, 3]) == 1
    with pytest.raises(InputError, match="`rle`"):
        iou(studio(region("brush", rle=BRUSH[:-9])), filled())


def test_label_studio_with_labels_apart_and_in_short_form(iou, studio, write):
    whole = region("rectangle", x=10, y=20, width=30, height=40)
    numbers = {key: value for key, value in whole["value"].items() if key != "rectanglelabels"}
    shape = whole | {"id": "r", "type": "rectangle", "value": numbers}
    label = shape | {"type": "labels", "value": numbers | {"labels": ["cat"]}}
    assert iou(studio(shape, label), [20, 20, 60, 40]) == 1
    short = whole["value"] | {"original_width": WIDTH, "original_height": HEIGHT}
    rows = [
        {"image": "/data/local-files/?d=set/a.jpg", "id": 4, "annotation_id": 9, "box": [short]}
    ]
    assert iou(write("t.json", rows), [20, 20, 60, 40]) == 1


def test_label_studio_needs_one_annotation_an_image(iou, write):
    def by(user, x, **fields):
        result = [region("rectangle", x=x, y=0, width=50, height=50)]
        return {"completed_by": user, "result": result} | fields

    def export(*annotations):
        return str(write("t.json", [task(*annotations), task(image="unseen.jpg", number=2)]))

    wanted = [0, 0, 100, 50]
    assert iou(export(by(1, 10, was_cancelled=True), by(2, 0)), wanted) == 1
    assert iou(export(by(1, 10), by(2, 0, ground_truth=True)), wanted) == 1
    path = export(by(1, 10), by(2, 0))
    assert iou({"path": path, "annotator": 2}, wanted) == 1
    assert iou({"path": path, "annotator": "first"}, wanted) == pytest.approx(2 / 3)
    with pytest.raises(InputError, match="`annotator`"):
        iou(path, wanted)
    model = write(
        "p.csv", "image,label,score,x,y,w,h\nunseen,cat,1,0,0,9,9\na,cat,0.5,0,0,100,50\n"
    )
    done = evaluate(config({"path": path, "annotator": "last"}, str(model)))
    assert (done.metrics["map"].value, done.accounting.scored) == (1, 1)


def test_coco_masks_stand_in_for_boxes_and_may_have_scraps(iou, write):
    def truth(segmentation):
        images = [{"id": 1, "file_name": "a.jpg", "width": WIDTH, "height": HEIGHT}]
        annotations = [{"image_id": 1, "category_id": 1, "segmentation": segmentation}]
        categories = [{"id": 1, "name": "cat"}]
        return write(
            "t.json", {"images": images, "annotations": annotations, "categories": categories}
        )

    parts = [[10, 10, 50, 10, 50, 50, 10, 50], [60, 60, 61, 60]]
    assert iou(truth(parts), filled((10, 10, 50, 50))) == 1
    assert iou(truth(parts), [10, 10, 40, 40]) == 1
    assert iou(truth(encoded(filled((10, 10, 50, 30)))), [10, 10, 40, 20]) == 1
