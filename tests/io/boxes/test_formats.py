"""Every format gives the same result, however it was saved."""

import json
import unicodedata

import pytest
from PIL import Image

from evalpipe import InputError, evaluate
from tests.io.boxes import samples
from tests.io.boxes.samples import DETECTIONS, FORMATS, MAP, OBJECTS, config, saved


@pytest.fixture
def truth(write):
    return saved(write, "coco", samples.coco(OBJECTS))


@pytest.fixture
def model(write):
    return saved(write, "csv", samples.csv(DETECTIONS))


def assert_clean(truth, predictions, **settings):
    metrics = evaluate(config(truth, predictions, **settings)).metrics
    assert metrics["map"].value == MAP
    iou = 40.5 * 41 / (41 * 41 + 40.5 * 0.25)
    assert metrics["matched_iou"].value == pytest.approx((iou + 1) / 2)


@pytest.mark.parametrize("form", samples.TRUTH_FORMATS)
def test_truth(write, tmp_path, model, form):
    for name in samples.IMAGES:
        Image.new("L", (samples.SIDE, samples.SIDE)).save(tmp_path / f"{name}.png")
    assert_clean(saved(write, "truth", form(OBJECTS)), model, images=str(tmp_path))


SAVED_AS = {
    "plain": lambda text: text,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "blank lines": lambda text: "\n" + text.replace("\n", " \n\n"),
    "no last line end": str.rstrip,
    "other case": lambda text: text.replace("red fox", "Red Fox"),
}


@pytest.mark.parametrize("change", SAVED_AS)
@pytest.mark.parametrize("form", FORMATS)
def test_predictions_among_stray_files(write, truth, form, change):
    for name in (".DS_Store", "._a.txt", "._a.xml", "__MACOSX/a.json", "Thumbs.db"):
        write(f"model/{name}", b"\0\5\26\7\xff")
    write("model/classes.txt", "cat\nred fox\n")
    assert_clean(truth, saved(write, "model", form(DETECTIONS), SAVED_AS[change]))


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace(" ", "\t"),
        lambda text: text.replace(" ", ","),
        lambda text: text.replace(" ", ", "),
        lambda text: text.replace(" ", ";").replace(".", ","),
        lambda text: text.replace(".", ","),
        lambda text: "# class cx cy w h score\n" + text,
    ],
)
def test_lines_with_other_separators(write, truth, change):
    assert_clean(truth, saved(write, "model", samples.yolo(DETECTIONS), change))


@pytest.mark.parametrize(
    "form", [samples.coco, samples.voc, samples.cvat, samples.text, samples.csv]
)
def test_korean_labels(write, form):
    def korean(text):
        return text.replace("red fox", "여우")

    decomposed = unicodedata.normalize("NFD", "여우")
    truth = saved(write, "truth", form(OBJECTS), lambda text: text.replace("red fox", decomposed))
    model = saved(write, "model", form(DETECTIONS), lambda text: korean(text).encode("cp949"))
    assert_clean(truth, model | {"encoding": "cp949"})
    with pytest.raises(InputError, match="encoding"):
        evaluate(config(truth, model))


@pytest.mark.parametrize("form", [samples.voc, samples.cvat])
@pytest.mark.parametrize("entity", ['"cat"', 'SYSTEM "label.txt"'])
def test_xml_entities_are_refused(write, model, form, entity):
    def declared(text):
        return f"<!DOCTYPE a [<!ENTITY e {entity}>]>" + text.replace("cat", "&e;")

    with pytest.raises(InputError, match="<!ENTITY>"):
        evaluate(config(saved(write, "truth", form(OBJECTS), declared), model))


def test_a_part_of_a_voc_object_is_no_object(write, model):
    corners = "<xmin>1</xmin><ymin>1</ymin><xmax>2</xmax><ymax>2</ymax>"
    part = f"<object><part><name>head</name><bndbox>{corners}</bndbox></part>"
    truth = saved(write, "truth", samples.voc(OBJECTS), lambda t: t.replace("<object>", part))
    assert_clean(truth, model)


@pytest.mark.parametrize("form", FORMATS[:-1])
def test_predictions_without_scores_are_refused(write, truth, form):
    with pytest.raises(InputError, match="score"):
        evaluate(config(truth, saved(write, "model", form(OBJECTS))))


def test_yolo_truth_with_scores_is_refused(write, model):
    with pytest.raises(InputError, match="line 1"):
        evaluate(config(saved(write, "truth", samples.yolo(DETECTIONS)), model))


def test_a_folder_of_text_must_say_what_it_holds(write, truth):
    path = saved(write, "model", samples.text(DETECTIONS))["path"]
    with pytest.raises(InputError, match="format: yolo"):
        evaluate(config(truth, path))


def test_a_rotated_box_is_refused(write, model):
    truth = saved(
        write, "t", samples.cvat(OBJECTS), lambda t: t.replace("xtl", 'rotation="30" xtl')
    )
    with pytest.raises(InputError, match="rotated_detection"):
        evaluate(config(truth, model))


@pytest.mark.parametrize("form", [samples.labelme, samples.cvat])
def test_a_corner_that_is_not_a_number_is_refused(write, model, form):
    points = [[0, 0], [9, 9], ["nan", 5]]
    path = write("truth/a.json", json.dumps({"shapes": [{"label": "cat", "points": points}]}))
    if form is samples.cvat:
        polygon = '<polygon label="cat" points="0,0;9,9;nan,5"/>'
        path = write("t.xml", f'<annotations><image name="a">{polygon}</image></annotations>')
    with pytest.raises(InputError, match="shape 1"):
        evaluate(config(str(path), model))


def emptied(form):
    if form not in (samples.csv, samples.openimages):
        return form([])
    files, source = form(DETECTIONS)
    return {name: text.partition("\n")[0] for name, text in files.items()}, source


@pytest.mark.parametrize("form", FORMATS)
def test_a_model_that_finds_nothing(run, write, truth, form):
    model = saved(write, "model", emptied(form))
    done = run(config(truth, model, protocol="coco", diagnostics=True))
    assert (done.value("map"), done.value("map_medium"), done.value("fn")) == (0, 0, 3)


@pytest.mark.parametrize("form", samples.TRUTH_FORMATS[:-2])
def test_truth_without_objects(run, write, form):
    truth, model = saved(write, "truth", form([])), saved(write, "model", form(DETECTIONS))
    done = run(config(truth, model, protocol="coco", diagnostics=True))
    assert (done.value("map"), done.value("fp")) == (None, 2)


def test_an_image_may_have_a_stray_files_name(write):
    write("truth/test.txt", "red fox,0,0,9,9\n")
    write("truth/train.txt", "")
    write("truth/README.txt", "Exported on 1 May 2024, 640 x 640\n")
    write("model/test.txt", "red fox 0.8 0 0 9 9\n")
    write("model/train.txt", "red fox 0.9 0 0 9 9\n")
    record = evaluate(config(*({"path": p, "box_format": "xyxy"} for p in ("truth", "model"))))
    assert (record.metrics["map"].value, record.accounting.scored) == (0.5, 2)


def test_labelme_shape_types_in_any_case(write, truth):
    sample = samples.labelme(DETECTIONS)
    assert_clean(truth, saved(write, "model", sample, lambda t: t.replace("rect", "Rect")))
