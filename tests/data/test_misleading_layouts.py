"""Files as real tools write them, which can be scored but mean something else.

Each is doubted, gives the value worked out by hand once fixed, and has a harmless look-alike.
"""

import io
import shutil

import numpy as np
import pytest
import xlsxwriter
import yaml
from PIL import Image

import evalpipe

NAMES = [f"kind{i}" for i in range(12)]


def scored(task, truth, predictions, **more):
    config = {"task": task, "truth": truth, "predictions": predictions, "intervals": False}
    return evalpipe.evaluate(config | more)


def detected(truth, predictions, **more):
    return scored("detection", truth, predictions, protocol="coco", **more)


def doubts(results):
    return {finding.code: finding for finding in results.findings if finding.doubt}


def line_of(finding):
    return yaml.safe_load("{" + finding.details["line"] + "}")


def table(write, truth, predicted, last=""):
    rows = "".join(f"{a},{b}\n" for a, b in zip(truth, predicted, strict=True))
    return str(write("both.csv", f"y_true,y_pred\n{rows}{last}"))


TRUE, NINE_RIGHT = [0, 1, 2] * 4, [0, 1, 2] * 3 + [1, 2, 0]


@pytest.mark.parametrize("last", ["12,12", "12.0,12"])
def test_a_last_row_of_bare_sums_is_left_out(write, last):
    path = table(write, TRUE, NINE_RIGHT, last)
    results = scored("multiclass", path, path)
    assert results.metrics["accuracy"].value == 9 / 12 and not doubts(results)
    assert "total_rows" in {finding.code for finding in results.findings}


def test_bare_sums_in_a_workbook_of_numbers():
    rows = [("y_true", "y_pred"), *zip(TRUE, NINE_RIGHT, strict=True), (12, 12)]
    with xlsxwriter.Workbook("both.xlsx") as book:
        sheet = book.add_worksheet()
        for at, row in enumerate(rows):
            sheet.write_row(at, 0, row)
    assert scored("multiclass", "both.xlsx", "both.xlsx").metrics["accuracy"].value == 9 / 12


def test_the_sum_of_a_single_column_is_a_doubt(write):
    for name, labels in (("truth.csv", TRUE), ("predictions.csv", NINE_RIGHT)):
        write(name, "label\n" + "\n".join(map(str, [*labels, 12])))
    assert set(doubts(scored("multiclass", "truth.csv", "predictions.csv"))) == {"odd_rows"}


@pytest.mark.parametrize("labels", [[0, 0, 1, 0, 1, 0, 2], [0, 1, 2, 0, 1, 2, 9], [*range(8)]])
def test_a_last_row_of_a_new_class_is_a_sample(write, labels):
    path = table(write, labels, labels)
    results = scored("multiclass", path, path)
    assert len(results.to_frame("samples")) == len(labels) and not doubts(results)


def test_minus_one_in_the_truth_may_mean_no_label(write):
    path = table(write, [0, 1, 2, -1, 1, -1], [0, 1, 2, 0, 1, 2])
    assert doubts(scored("multiclass", path, path))["placeholder_label"].count == 2
    assert not doubts(scored("multiclass", path, path, classes=["-1", "0", "1", "2"]))
    left_out = [{"id": row, "reason": "No label"} for row in (3, 5)]
    fixed = scored("multiclass", path, path, exclude=left_out)
    assert fixed.metrics["accuracy"].value == 1 and not doubts(fixed)
    path = table(write, [0, 1, -1, -1], [0, 1, -1, 0])
    assert not doubts(scored("multiclass", path, path))


@pytest.mark.parametrize("spelling", ["b'{}'", "['{}']", "np.str_('{}')"])
def test_labels_that_were_saved_as_python_prints_them(write, spelling):
    truth = ["cat", "dog", "fox"] * 2
    path = table(write, truth, [spelling.format(label) for label in truth])
    assert "no_label_shared" in doubts(scored("multiclass", path, path))


@pytest.mark.parametrize("moves", [{3: 4, 4: 3}, {3: 4, 4: 9, 9: 3}])
def test_a_few_swapped_classes_among_many(moves):
    truth = np.arange(400) % 40
    predicted = np.array([moves.get(label, label) for label in truth])
    doubt = doubts(scored("multiclass", truth, predicted))["classes_swapped"]
    assert doubt.count == len(moves)
    fixed = scored("multiclass", truth, {"data": predicted, **line_of(doubt)})
    assert fixed.metrics["accuracy"].value == 1


def test_classes_that_a_model_cannot_tell_apart_are_not_swapped():
    truth = np.arange(400) % 40
    alike = np.isin(truth, (3, 4))
    for guesses in (3, np.random.default_rng(0).integers(3, 5, 400)):
        assert not doubts(scored("multiclass", truth, np.where(alike, guesses, truth)))


def boxes(images=72):
    """An object of 100 × 100 in each image of 400 × 200, and a detection exactly on it."""
    box = {"bbox": [40, 20, 100, 100]}
    rows = [{"image_id": i + 1, "category_id": i % 12 + 1, **box} for i in range(images)]
    truth = {
        "images": [
            {"id": i + 1, "file_name": f"im{i}.jpg", "width": 400, "height": 200}
            for i in range(images)
        ],
        "categories": [{"id": i + 1, "name": name} for i, name in enumerate(NAMES)],
        "annotations": [row | {"id": row["image_id"]} for row in rows],
    }
    return truth, [row | {"score": 0.9} for row in rows]


def yolo(write, line, images=4):
    for i in range(images):
        write(f"lines/im{i}.txt", f"{i} {line}\n")
    return {"path": "lines", "format": "yolo", "classes": NAMES}


def test_two_swapped_classes_in_detection():
    truth, results = boxes()
    for row in results:
        row["category_id"] = {3: 4, 4: 3}.get(row["category_id"], row["category_id"])
    found = detected(truth, results)
    assert found.metrics["map"].value == pytest.approx(10 / 12)
    fixed = detected(truth, {"data": results, **line_of(doubts(found)["classes_swapped"])})
    assert fixed.metrics["map"].value == pytest.approx(1) and not doubts(fixed)


def test_yolo_lines_with_the_score_second(write):
    truth, source = boxes(4)[0], yolo(write, "0.9 0.225 0.35 0.25 0.5")
    line = line_of(doubts(detected(truth, source))["box_reading"])
    assert detected(truth, source | line).metrics["map"].value == pytest.approx(1)


@pytest.mark.parametrize(
    ("first", "others", "orientation", "count"),
    [
        ((200, 400), (400, 200), 1, 1),
        ((400, 200), (400, 200), 6, 1),
        ((800, 400), (400, 200), 1, 1),
        ((200, 400), (400, 200), 6, 0),
        ((100, 50), (100, 50), 1, 0),  # thumbnails, for the report's pictures
    ],
)
def test_stated_sizes_against_the_photographs(write, tmp_path, first, others, orientation, count):
    (tmp_path / "photos").mkdir()
    exif = Image.Exif()
    exif[274] = orientation
    Image.new("L", first).save("photos/im0.jpg", exif=exif)
    for i in (1, 2, 3):
        Image.new("L", others).save(f"photos/im{i}.jpg")
    results = detected(boxes(4)[0], yolo(write, "0.225 0.35 0.25 0.5 0.9"), images="photos")
    assert results.metrics["map"].value == pytest.approx(1)
    found = {code: doubt.count for code, doubt in doubts(results).items()}
    assert found == ({"size_against_photo": count} if count else {})


def test_a_run_still_verifies_without_its_photographs(write, run, cli, tmp_path):
    (tmp_path / "photos").mkdir()
    Image.new("L", (400, 200)).save("photos/im0.jpg")
    write("truth.json", boxes(4)[0])
    sources = {"truth": "truth.json", "predictions": yolo(write, "0.225 0.35 0.25 0.5 0.9")}
    done = run({"task": "detection", "protocol": "coco", "images": "photos", **sources})
    shutil.rmtree("photos")
    assert cli("verify", done.folder).status == 0


@pytest.mark.parametrize(("area", "is_odd"), [(0, True), (1, True), (40_000, True), (900, False)])
def test_areas_that_cannot_be_their_boxes(area, is_odd):
    truth, results = boxes(4)
    for row in truth["annotations"]:
        row["area"] = area
    judged = detected(truth, results, criteria=[{"metric": "map_small", "min": 0.5}])
    assert ("area_against_box" in doubts(judged)) == is_odd
    plain = detected(truth, results, criteria=[{"metric": "map", "min": 0.5}])
    assert plain.verdict == "pass"
    assert ("area_against_box" in {finding.code for finding in plain.findings}) == is_odd


@pytest.mark.parametrize("tool", ["voc", "labelme"])
@pytest.mark.parametrize(
    ("inside", "count"),
    [(["b.jpg", "..\\\\photos\\\\a.jpg"], 2), (["old1.jpg", "old2.jpg"], 0), (["a.jpg"] * 2, 0)],
    ids=["crossed", "renamed", "copied"],
)
def test_files_that_name_another_files_image(write, tool, inside, count):
    corners = "<xmin>1</xmin><ymin>1</ymin><xmax>9</xmax><ymax>9</ymax>"
    shape = {"label": "cat", "shape_type": "rectangle", "points": [[1, 1], [9, 9]]}
    for own, name in zip("ab", inside, strict=True):
        if tool == "voc":
            cat = f"<object><name>cat</name><bndbox>{corners}</bndbox></object>"
            write(f"truth/{own}.xml", f"<annotation><filename>{name}</filename>{cat}</annotation>")
        else:
            write(f"truth/{own}.json", {"imagePath": name, "shapes": [shape]})
    write("boxes.csv", "image,label,score,x1,y1,x2,y2\na,cat,0.9,1,1,9,9\nb,cat,0.9,1,1,9,9\n")
    found = {code: doubt.count for code, doubt in doubts(detected("truth", "boxes.csv")).items()}
    assert found == ({"names_other_image": count} if count else {})


def label_map(left=2, right=3):
    pixels = np.zeros((40, 40), np.uint8)
    pixels[5:35, 5:15], pixels[5:35, 25:35] = left, right
    return pixels


@pytest.mark.parametrize("side", ["truth", "predictions"])
def test_label_maps_that_were_resized_smoothly(side):
    sharp, smooth = (
        [np.asarray(Image.fromarray(label_map()).resize((160, 160), way))]
        for way in (Image.Resampling.NEAREST, Image.Resampling.BILINEAR)
    )
    pair = (smooth, sharp) if side == "truth" else (sharp, smooth)
    assert doubts(scored("segmentation", *pair))["edges_blended"].details["side"] == side
    assert not doubts(scored("segmentation", smooth, smooth))  # thin layers that both sides have


def test_specks_are_no_blended_edges():
    rng, truth = np.random.default_rng(0), np.kron(label_map(), np.ones((4, 4), np.uint8))
    noisy = np.where(rng.random(truth.shape) < 0.3, rng.integers(0, 4, truth.shape), truth)
    assert not doubts(scored("segmentation", [truth], [noisy]))


def test_a_mask_whose_object_is_the_ignore_value():
    truth, nothing = [label_map(255, 255)], [label_map(0, 0)]
    assert "foreground_ignored" in doubts(scored("segmentation", truth, nothing, ignore=255))
    fixed = scored("segmentation", {"data": truth, "label_map": {255: 1}}, nothing, ignore=255)
    assert fixed.metrics["miou"].value == 1000 / 1600 / 2 and not doubts(fixed)
    assert not doubts(scored("segmentation", [label_map(1, 255)], [label_map(1, 0)], ignore=255))


def test_a_mask_that_passed_through_jpeg():
    clean, file = label_map(255, 255), io.BytesIO()
    Image.fromarray(clean).save(file, "JPEG", quality=90)
    damaged = np.asarray(Image.open(file))
    assert set(doubts(scored("segmentation", [damaged], [clean]))) == {"mask_with_greys"}
    assert not doubts(scored("segmentation", [label_map(128, 255)], [label_map(128, 255)]))


@pytest.mark.parametrize(("second", "expected"), [("dog", {"maps_numbered_apart"}), ("cat", set())])
def test_labelme_folders_that_each_number_their_classes(write, second, expected):
    for image, name in (("a", "cat"), ("b", second)):
        write(f"truth/{image}_json/label_names.txt", f"_background_\n{name}\n")
        file = io.BytesIO()
        Image.fromarray(label_map(1, 1)).save(file, "PNG")
        for side in ("truth", "predictions"):
            write(f"{side}/{image}_json/label.png", file.getvalue())
    found = set(doubts(scored("segmentation", "truth/*/label.png", "predictions")))
    assert found == {"same_as_truth", *expected}
