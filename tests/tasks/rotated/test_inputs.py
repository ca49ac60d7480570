"""Rotated boxes in each format, and what is refused or doubted."""

import random
import sys

import numpy as np
import pytest
import yaml
from PIL import Image

from evalpipe import Evaluator, InputError
from evalpipe.model.errors import MachineError
from tests.io.boxes.test_damage import TRIALS, damaged
from tests.refusals import refused
from tests.tasks.keypoints.poses import doubts
from tests.tasks.rotated import quads
from tests.tasks.rotated.quads import CLOCKWISE, FORMATS, corners, evaluated, saved, score, square

BOXES = [(40 + 60 * i, 100, 50, 12, angle) for i, angle in enumerate((30, -50, 75, 20, -35, 140))]
EVERY_SIDE = [(role, form) for role in ("truth", "predictions") for form in FORMATS]
EVERY_SIDE.append(("predictions", quads.ultralytics_json))


def sources(write, role, form, boxes=BOXES):
    """One side in the format, and the other as DOTA text."""
    Image.new("1", (quads.WIDTH, quads.HEIGHT)).save(write("photos/a.png", b""))
    return {"images": "photos"} | {
        side: saved(write, side, (form if side == role else quads.dota)(boxes, value))
        for side, value in (("truth", None), ("predictions", 0.9))
    }


@pytest.mark.parametrize(("role", "form"), EVERY_SIDE)
def test_every_format_gives_the_same_corners(write, role, form):
    found = evaluated(**sources(write, role, form))
    assert found.metrics["map"].value == 1
    assert found.metrics["matched_iou"].value == pytest.approx(1, abs=1e-8)
    assert doubts(found) == []
    assert not {"fields_unknown", "columns_ignored"} & {f.code for f in found.findings}


def test_clockwise_is_as_seen_in_the_image(write):
    """A flat box turned clockwise by 45° runs from the top left to the bottom right."""
    write("truth/a.txt", "11 9 31 29 29 31 9 11 ship\n")
    found = saved(write, "found", quads.angle_table([(20, 20, 28.3, 2.83, 45)], 0.9))
    assert evaluated(truth="truth", predictions=found).metrics["matched_iou"].value > 0.99


@pytest.mark.parametrize(
    ("role", "wrong", "line"),
    [
        ("predictions", {"angle_direction": "counterclockwise"}, "angle_direction: clockwise"),
        ("truth", {"angle_direction": "counterclockwise"}, "angle_direction: clockwise"),
        ("predictions", {"angle_unit": "radians"}, "angle_unit: degrees"),
        ("predictions", {"box_format": "xywh"}, "box_format: cxcywh"),
    ],
)
def test_misread_angles_are_doubted(write, role, wrong, line):
    settings = sources(write, role, quads.angle_table)
    settings[role] |= wrong
    [doubt] = [f for f in evaluated(**settings).findings if f.code == "angle_reading"]
    assert doubt.doubt and (doubt.details["line"], doubt.details["side"]) == (line, role)


def test_a_wrong_direction_is_doubted_though_every_box_matches(write):
    settings = sources(write, "predictions", quads.angle_table, [(*b[:4], 7) for b in BOXES])
    settings["predictions"]["angle_direction"] = "counterclockwise"
    found = evaluated(**settings)
    assert (found.metrics["map"].value, doubts(found)) == (1, ["angle_reading"])


def test_radians_stated_as_degrees_on_both_sides_are_doubted(write):
    boxes = [(*box[:4], np.radians(box[4])) for box in BOXES]
    truth, found = (saved(write, f"{s}", quads.angle_table(boxes, s)) for s in (None, 0.9))
    assert doubts(evaluated(truth=truth, predictions=found)) == ["angle_unit"] * 2


def test_corners_in_reading_order_are_doubted(write):
    assert "corners_cross" in doubts(score(write, [square(0)], [(0.9, 0, 0, 10, 0, 0, 10, 10, 10)]))


@pytest.mark.parametrize(
    ("text", "keys", "code", "fact"),
    [
        ("cx,cy,w,h,angle\n5,5,4,2,30", {}, "missing_setting", "`angle_unit`.*`angle_direction`"),
        (
            "cx,cy,w,h,angle\n5,5,4,2,30",
            {"angle_unit": "degrees"},
            "missing_setting",
            "`angle_direction`",
        ),
        ("x,y,w,h,angle\n5,5,4,2,30", CLOCKWISE, "missing_setting", "`box_format`"),
        ("cx,cy,w,h,angle\n5,5,4,2,", CLOCKWISE, "missing_value", "line 2.*'angle'"),
        ("cx,cy,w,h,angle\n5,5,-4,2,30", CLOCKWISE, "invalid_value", "line 2.*negative"),
        (
            "cx,cy,w,h,angle\n.5,.5,.4,.2,30",
            CLOCKWISE | {"normalized": True},
            "missing_value",
            "size",
        ),
        ("cx,cy,w,h\n5,5,4,2", {}, "missing_column", "corners"),
        (f"{quads.CORNERS}\n0,0,4,0,4,4,0,4", CLOCKWISE, "invalid_setting", "`angle_unit`"),
    ],
)
def test_tables_that_are_refused(write, text, keys, code, fact):
    header, row = text.split("\n")
    truth = write("truth.csv", f"image,label,{header}\na,ship,{row}\n")
    found = saved(write, "found", quads.dota(BOXES, 0.9))
    with refused(code, fact):
        evaluated(truth={"path": truth} | keys, predictions=found)


@pytest.mark.parametrize("end", ["0 10", "0 10 ship 0.93", "0 10 7 ship 0", "0 ship 0"])
def test_dota_lines_that_are_refused(write, end):
    write("truth/a.txt", f"0 0 10 0 10 10 0 10 ship 0\n0 0 10 0 10 10 {end}\n")
    with pytest.raises(InputError, match="line 2"):
        evaluated(truth="truth", predictions=saved(write, "found", quads.dota(BOXES, 0.9)))


@pytest.mark.parametrize("form", [quads.dota, quads.cvat, quads.corner_table, quads.angle_table])
def test_detection_points_here(write, form):
    truth = saved(write, "truth", form(BOXES, None))["path"]
    found = write("found.csv", "image,label,score,x1,y1,x2,y2\na,ship,0.9,0,0,5,5\n")
    with pytest.raises(InputError, match="task: rotated_detection"):
        evaluated(truth=truth, predictions=found, task="detection", protocol="coco")


def test_without_shapely_the_extra_is_named(write, monkeypatch):
    monkeypatch.setitem(sys.modules, "shapely", None)
    with pytest.raises(MachineError, match="'rotated' extra"):
        score(write, [square(0)], [(0.9, *square(0))])


def test_batches():
    config = {"task": "rotated_detection", "protocol": "dota", "intervals": False}
    evaluator, labels = Evaluator(config), {"labels": ["ship"] * 6}
    points = np.reshape([corners(*box) for box in BOXES], (-1, 4, 2))
    found = {"boxes": points[:3].reshape(3, 8), "labels": ["ship"] * 3, "scores": [0.9] * 3}
    evaluator.update(truth=[{"boxes": points} | labels], predictions=[found])
    assert evaluator.compute().metrics["map"].value == pytest.approx(6 / 11)


@pytest.mark.parametrize("form", [quads.dota, quads.yolo, quads.cvat, quads.corner_table])
def test_init_finds_the_task(cli, write, tmp_path, form):
    truth, found = (saved(write, f"{s}", form(BOXES, s))["path"] for s in (None, 0.9))
    cli("init", truth, found)
    config = yaml.safe_load((tmp_path / "evalpipe.yaml").read_text())
    assert config["task"] == "rotated_detection"
    assert evaluated(**config).metrics["map"].value == 1


@pytest.mark.parametrize(("role", "form"), EVERY_SIDE)
def test_damage(write, role, form):
    settings, rng = sources(write, role, form), random.Random(f"{role} {form.__name__}")
    [(name, content)], refusals = form(BOXES, 0.9 if role != "truth" else None)[0].items(), 0
    for _ in range(TRIALS):
        write(f"{role}/{name}", damaged(content, rng))
        try:
            value = evaluated(**settings).metrics["map"].value
        except InputError:
            refusals += 1
        else:
            assert value is None or 0 <= value <= 1
    assert refusals


def renamed_angles(write, name, score):
    [text] = quads.angle_table(BOXES, score)[0].values()
    return write(f"{score}.csv", text.replace("angle", name))


@pytest.mark.parametrize("name", ["yaw", "Heading", "기울기"])
def test_a_column_that_may_be_an_angle_is_read_or_doubted(write, name):
    truth, found = (renamed_angles(write, name, score) for score in (None, 0.9))
    upright = evaluated(task="detection", protocol="coco", truth=truth, predictions=found)
    assert set(doubts(upright)) == {"fields_not_applied"}
    rotated = sources(write, "truth", quads.dota) | {"predictions": {"path": found} | CLOCKWISE}
    assert evaluated(**rotated).metrics["map"].value == 1


@pytest.mark.parametrize("name", ["angle_deg", "회전각"])
def test_init_knows_every_name_of_an_angle(cli, write, tmp_path, name):
    cli("init", *(renamed_angles(write, name, score) for score in (None, 0.9)))
    assert yaml.safe_load((tmp_path / "evalpipe.yaml").read_text())["task"] == "rotated_detection"


def test_ultralytics_results_are_read_by_their_corners_and_count_from_1(cli, write, tmp_path):
    [lines] = quads.yolo(BOXES, None)[0].values()
    write("set/labels/val/a.txt", lines)
    Image.new("1", (quads.WIDTH, quads.HEIGHT)).save(write("set/images/val/a.png", b""))
    write("set/data.yaml", "val: images/val\nnames: [ship, plane]\n")
    common = {"image_id": "a", "file_name": "a.png", "category_id": 1, "score": 0.9}
    shapes = [{"rbox": [*box[:4], np.radians(box[4])], "poly": corners(*box)} for box in BOXES]
    cli("init", "set/data.yaml", write("predictions.json", [common | shape for shape in shapes]))
    found = evaluated(**yaml.safe_load((tmp_path / "evalpipe.yaml").read_text()))
    assert (found.task, found.metrics["map"].value, doubts(found)) == ("rotated_detection", 1, [])
