"""Masks that hold scores or class channels, and files that pair by a pattern."""

import numpy as np
import pytest
import yaml

ROWS, COLUMNS = np.mgrid[:64, :64]
TRUTH = (COLUMNS >= 32).astype(np.uint8)
# This crosses 0 between columns 39 and 40, so 24 of the truth's 32 columns are found.
LOGITS = ((COLUMNS - 39.5) * 0.6 + np.sin(ROWS) / 5).astype(np.float32)
PROBABILITIES = 1 / (1 + np.exp(-LOGITS))
BYTES = np.rint(255 * PROBABILITIES).astype(np.uint8)
MIOU = (24 / 32 + 32 / 40) / 2

SCORES = {
    "bytes.png": (BYTES, 128),
    "grey-rgb.png": (np.dstack([BYTES] * 3), 128),
    "16-bit.png": (BYTES * np.uint16(257), 32768),
    "lossy.jpg": (np.uint8(255) * (LOGITS > 0), 128),
    "probabilities.tif": (PROBABILITIES, 0.5),
    "logits.npy": (LOGITS[None], 0),
    "softmax.npy": (np.stack([1 - PROBABILITIES, PROBABILITIES]), 0.5),
}


@pytest.mark.parametrize("name", SCORES)
def test_init_proposes_a_threshold(save, cli, run, tmp_path, name):
    pixels, threshold = SCORES[name]
    stem, ending = name.split(".")
    for number in "12":
        save(f"set/label_{number}.png", 255 * TRUTH), save(f"set/{stem}_{number}.{ending}", pixels)
    assert cli("init", "set/label_*.png", f"set/{stem}_*").status == 0
    config = tmp_path / "evalpipe.yaml"
    assert yaml.safe_load(config.read_text())["predictions"]["threshold"] == threshold
    done = run(config, "--set", "intervals=false")
    assert (done.status, done.value("miou")) == (0, pytest.approx(MIOU))
    assert float(done.results["method"]["settings"]["predictions.threshold"]) == threshold


def test_init_does_not_take_arrays_of_pixels_for_a_table(save, cli, run, tmp_path):
    for number in "12":
        save(f"true_{number}.npy", TRUTH * (ROWS < 48)), save(f"out_{number}.npy", PROBABILITIES)
    cli("init", "true_*.npy", "out_*.npy")
    assert run(tmp_path / "evalpipe.yaml").results["task"] == "segmentation"


def test_smoothed_truth_is_a_doubt_until_it_has_a_threshold(save, segment):
    save("t/a.png", BYTES), save("p/a.png", TRUTH)
    assert segment().findings["maps_need_threshold"]["doubt"]
    assert segment({"threshold": 128}).value("miou") == pytest.approx(MIOU)


def test_foreground_takes_the_other_sides_value(save, segment):
    save("t/a.png", 255 * TRUTH), save("p/a.png", BYTES)
    done = segment(predictions={"threshold": 128})
    assert (done.status, done.value("miou")) == (0, pytest.approx(MIOU))
    assert list(done.results["classes"]) == ["0", "255"]
    swapped = segment({"path": "p", "threshold": 128}, {"path": "t"})
    assert swapped.value("miou") == pytest.approx(MIOU)


def test_many_classes_are_not_taken_for_scores(save, segment):
    classes = np.where(ROWS < 48, 0, ROWS // 8 % 2 * 128 + COLUMNS // 4 * 8).astype(np.uint8)
    save("t/a.png", classes), save("p/a.png", np.roll(classes, 1, 1))
    assert "maps_need_threshold" not in segment().findings


def test_a_score_on_the_threshold_is_foreground_and_void_stays_void(save, segment):
    save("t/a.npy", np.float32([[0.7, 0.6, 255, 0.9]])), save("p/a.png", [[1, 0, 0, 0]])
    assert segment({"threshold": 0.7}, ignore=255).value("pixel_accuracy") == 2 / 3


@pytest.mark.parametrize(
    ("name", "pixels", "threshold", "fact"),
    [
        ("a.png", BYTES, 0.5, "255"),
        ("a.npy", PROBABILITIES, 128, "threshold: 128"),
        ("a.npy", PROBABILITIES * np.nan, 0.5, "NaN"),
        ("a.png", np.dstack([BYTES, BYTES, 0 * BYTES]), 128, "colours"),
        ("a.npy", np.eye(5)[TRUTH], 0.5, "5 class channels"),
    ],
)
def test_a_threshold_that_cannot_be_meant_is_refused(save, segment, name, pixels, threshold, fact):
    save(f"t/{name}", pixels), save("p/a.png", TRUTH)
    done = segment({"threshold": threshold})
    assert (done.status, fact in " ".join(done.stderr.split())) == (2, True)


@pytest.mark.parametrize("axis", [0, -1])
@pytest.mark.parametrize("kind", [np.uint8, np.float16])
@pytest.mark.parametrize("shape", [(64, 64), (8, 8, 64)])
def test_a_one_hot_axis_gives_the_classes(save, segment, axis, kind, shape):
    one_hot = np.eye(3, dtype=kind)[(LOGITS > 0).astype(int).reshape(shape)]
    save("t/a.npy", TRUTH.reshape(shape)), save("p/a.npy", np.moveaxis(one_hot, -1, axis))
    done = segment()
    assert (done.value("miou"), "maps_by_argmax" in done.findings) == (pytest.approx(MIOU), True)


@pytest.mark.parametrize(
    ("truth", "predictions"),
    [("cases/*/mask.png", "out/pred_*.png"), ("t/gt_*_L.png", "p/*.png"), ("t/*.png", "p/v2-*")],
)
def test_files_pair_by_what_the_wildcard_matched(save, segment, truth, predictions):
    for case, row in (("10", [0, 1, 1]), ("9", [1, 0, 0]), ("x", [1, 1, 0])):
        save(truth.replace("*", case), [row])
        save(predictions.replace("*", case).removesuffix(".png") + ".png", [row])
    assert segment({"path": truth}, {"path": predictions}).value("miou") == 1


def test_logits_of_each_class_are_not_taken_for_another_grid(save, segment):
    save("t/a.npy", TRUTH), save("p/a.npy", np.stack([-LOGITS, LOGITS]))
    done = segment(predictions={"threshold": 0})
    assert ("size_mismatch" in done.codes, "argmax" in done.stderr) == (True, True)
