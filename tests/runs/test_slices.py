import json
import shutil

import numpy as np
import pytest

from tests.conftest import EXAMPLES
from tests.runs.tables import binary, multiclass, scored, table

SCENES = EXAMPLES / "data" / "scenes"
INTERVALS = {"resamples": 20, "metrics": "all"}


@pytest.mark.parametrize("group", [None, "patient"])
def test_a_slice_of_rows_equals_a_run_on_only_those(run, group):
    (label, score), index = scored(120), np.arange(120)
    columns = {"id": index, "patient": index // 6, "site": np.where(index % 4, "x", "y")}
    settings = {"intervals": INTERVALS | {"group": group}}
    whole = run(binary(label, score, **columns) | settings | {"slices": ["site"]})
    kept = np.flatnonzero(columns["site"] == "x")[::-1]
    part = binary(label[kept], score[kept], **{name: c[kept] for name, c in columns.items()})
    ours, alone = whole.results["slices"]["site"]["x"], run(part | settings).results["metrics"]
    assert ours["samples"] == 90
    assert ours["metrics"].keys() == alone.keys()
    for name, entry in ours["metrics"].items():
        assert [entry["value"], *entry["ci"]] == pytest.approx(
            [alone[name]["value"], *alone[name]["ci"]], abs=1e-12
        ), name


@pytest.mark.parametrize(
    "task, file", [("detection", "detections.json"), ("instance_segmentation", "instances.json")]
)
def test_a_slice_of_images_equals_a_run_on_only_those(run, write, task, file):
    config = {"task": task, "protocol": "coco", "intervals": INTERVALS, "diagnostics": False}
    files = {"truth": SCENES / "truth.json", "predictions": SCENES / file}
    whole = run(config | files | {"slices": ["background"]})
    truth, found = (json.loads(path.read_text()) for path in files.values())
    truth["images"] = [image for image in truth["images"] if image["background"] == "noisy"]
    kept = {image["id"] for image in truth["images"]}
    truth["annotations"] = [a for a in truth["annotations"] if a["image_id"] in kept]
    found = [entry for entry in found if entry["image_id"] in kept]
    part = run(config | {"truth": write("t.json", truth), "predictions": write("p.json", found)})
    assert whole.results["slices"]["background"]["noisy"]["metrics"] == part.results["metrics"]
    assert part.value("map") != whole.value("map")


def test_a_slice_of_label_maps_equals_a_run_on_only_those(run, tmp_path):
    names = [f"scene-{number:02}" for number in range(5, 60, 4)]
    config = {"task": "segmentation", "ignore": 255, "intervals": INTERVALS}
    files = {role: SCENES / "masks" / role for role in ("truth", "predictions")}
    metadata = table(id=names, batch=["odd"] * len(names))
    whole = run(config | files | {"metadata": metadata, "slices": ["batch"]})
    for role, folder in files.items():
        (tmp_path / role).mkdir()
        for name in names:
            shutil.copy(folder / f"{name}.png", tmp_path / role)
    part = run(config | {role: role for role in files})
    assert whole.results["slices"]["batch"]["odd"]["metrics"] == part.results["metrics"]
    assert whole.results["slices"]["batch"]["(missing)"]["samples"] == 60 - len(names)


def test_bins_take_their_lower_edge_and_the_worst_is_marked(run):
    config = multiclass("ababab", "abbbab", age=[39.9, 40, 64.9, 65, 90, None])
    found = run(config | {"slices": [{"column": "age", "bins": [40, 65]}]}).results["slices"]["age"]
    assert [(name, s["samples"], s.get("worst", False)) for name, s in found.items()] == [
        ("<40", 1, False),
        ("40 to <65", 2, True),
        (">=65", 2, False),
        ("(missing)", 1, False),
    ]


def test_the_worst_slice_has_the_highest_loss(run):
    config = binary([0, 1, 0, 1], [0.1, 0.9, 0.4, 0.6], site=["s10", "s10", "s2", "s2"])
    found = run(config | {"slices": ["site"], "metrics": ["brier"]}).results["slices"]["site"]
    assert {name: s.get("worst", False) for name, s in found.items()} == {"s2": True, "s10": False}


def test_equal_slices_have_no_worst(run):
    done = run(multiclass("abab", "abab", site=list("xxyy")) | {"slices": ["site"]})
    assert [s.get("worst") for s in done.results["slices"]["site"].values()] == [None, None]


@pytest.mark.parametrize(
    "values, slices, message",
    [
        (range(202), ["age"], "bins"),
        ([1, 2] * 101, ["age", {"column": "age", "bins": [2]}], "'age'"),
        (["1", "old"] * 101, [{"column": "age", "bins": [2]}], "old"),
    ],
)
def test_slices_that_cannot_be_cut_are_refused(run, values, slices, message):
    done = run(multiclass("ab" * 101, "ab" * 101, age=list(values)) | {"slices": slices})
    assert done.status == 2
    assert message in done.stderr
