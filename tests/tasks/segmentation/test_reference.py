"""Public cases, against scikit-learn's values."""

import json

import pytest

OVERALL = {
    "miou": "mean_iou",
    "mean_dice": "mean_dice",
    "pixel_accuracy": "pixel_accuracy",
    "mean_class_accuracy": "mean_class_accuracy",
    "fwiou": "frequency_weighted_iou",
}
PER_CLASS = ["iou", "dice", "precision", "recall"]
ADE_CLASSES = {"path": "objectInfo150.txt", "value": "Idx", "name": "Name"}


def assert_matches(done, folder, key="results"):
    expected = json.loads((folder / "expected.json").read_text(encoding="utf-8"))[key]
    results = done.results
    for ours, theirs in OVERALL.items():
        assert done.value(ours) == pytest.approx(expected[theirs], abs=1e-9), ours
    counts = results["accounting"]["counts"]
    assert counts["pixels_scored"] == expected["pixels_scored"]
    assert counts["pixels_ignored"] == expected["pixels_ignored"]
    assert counts["pixels_predicted_as_ignore"] == expected["pixels_predicted_as_ignore_value"]
    # Names differ between the benchmarks and the data sets' own lists; the order does not.
    present = [c for c in results["classes"].values() if c["metrics"]["iou"]["value"] is not None]
    listed = [c for c in expected["per_class"].values() if c["iou"] is not None]
    for ours, theirs in zip(present, listed, strict=True):
        assert ours["support"] == theirs["ground_truth_pixels"]
        for name in PER_CLASS:
            assert ours["metrics"][name]["value"] == pytest.approx(theirs[name], abs=1e-9)


@pytest.fixture
def score(run):
    def invoke(folder, truth=None, predictions=None, **keys):
        return run(
            {
                "task": "segmentation",
                "truth": {"path": folder / "ground_truth", **(truth or {})},
                "predictions": {"path": folder / "predictions", **(predictions or {})},
                "metrics": [*OVERALL, *PER_CLASS],
                "intervals": False,
                **keys,
            }
        )

    return invoke


@pytest.mark.parametrize("extends", [False, True])
def test_voc(score, reference_data, extends):
    folder = reference_data / "seg-voc2012-val-300"
    own = {"classes": folder / "classes.txt", "ignore": 255}
    assert_matches(score(folder, **({"extends": "voc2012-seg"} if extends else own)), folder)


@pytest.mark.parametrize("extends", [False, True])
@pytest.mark.parametrize(("name", "offset"), [("predictions", 0), ("predictions_zero_based", 1)])
def test_ade20k(score, reference_data, extends, name, offset):
    folder = reference_data / "seg-ade20k-sample"
    own = {"classes": {**ADE_CLASSES, "path": folder / ADE_CLASSES["path"]}, "ignore": 0}
    predictions = {"path": folder / name, "label_offset": offset}
    done = score(folder, None, predictions, **({"extends": "ade20k"} if extends else own))
    assert_matches(done, folder)
    assert "numbering" not in done.findings


def test_ade20k_without_its_offset_gets_the_hint(score, reference_data):
    folder = reference_data / "seg-ade20k-sample"
    done = score(folder, None, {"path": folder / "predictions_zero_based"}, extends="ade20k")
    assert done.findings["numbering"]["details"]["line"] == "label_offset: 1"
    assert done.value("pixel_accuracy") < 0.1


@pytest.mark.parametrize(
    ("ignore", "key"),
    [("Void", "results"), (30, "results"), ([], "results_with_void_as_a_class")],
)
def test_camvid(score, reference_data, ignore, key):
    folder = reference_data / "seg-camvid-rgb"
    colors = folder / "class_dict.csv"
    done = score(folder, {"suffix": "_L"}, {"suffix": "_P"}, colors=colors, ignore=ignore)
    assert_matches(done, folder, key)
