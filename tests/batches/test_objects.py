"""Boxes and masks in batches, and in the other forms that memory holds them."""

import pickle

import numpy as np
import polars as pl
import pytest

import evalpipe
from evalpipe import Evaluator, InputError
from tests.batches.support import (
    FEW_DRAWS,
    SCENES,
    Tensor,
    by_image,
    codes,
    fed,
    numbers,
    scene_file,
)
from tests.refusals import refused

TRUTH = scene_file("truth.json")
IMAGES = TRUTH["images"]
IDS = [image["id"] for image in IMAGES]
NAMES = [image["file_name"] for image in IMAGES]
CLASSES = {category["id"]: category["name"] for category in TRUTH["categories"]}
FILES = {"detection": "detections.json", "instance_segmentation": "instances.json"}
PLAIN = {"task": "detection", "protocol": "coco", "intervals": False}
NOTHING = {"boxes": [], "labels": [], "scores": []}
ONE = {"boxes": [[10, 10, 50, 50]], "labels": [1]}
HIT, MISS = ONE | {"scores": [0.5]}, {"boxes": [[60, 60, 90, 90]], "labels": [1], "scores": [0.5]}


@pytest.fixture(scope="module", params=FILES)
def case(request):
    task = request.param
    config = {"task": task, "protocol": "coco", **FEW_DRAWS}
    files = {"truth": SCENES / "truth.json", "predictions": SCENES / FILES[task]}
    truth, predictions = (
        by_image(records, IMAGES, task != "detection")
        for records in (TRUTH["annotations"], scene_file(FILES[task]))
    )
    return config, truth, predictions, numbers(evalpipe.evaluate(config | files))


@pytest.mark.parametrize("size", [1, 16])
def test_batches_equal_the_files(case, size):
    config, truth, predictions, expected = case
    tensors = [{key: Tensor(values) for key, values in image.items()} for image in predictions]
    evaluator = fed(
        config | {"classes": CLASSES}, size, truth=truth, predictions=tensors, ids=NAMES
    )
    assert numbers(evaluator.compute()) == expected


def test_without_ids_only_the_draws_differ(case):
    config, truth, predictions, expected = case
    results = fed(config | {"classes": CLASSES}, 7, truth=truth, predictions=predictions).compute()
    values = {name: entry["value"] for name, entry in expected["metrics"].items()}
    assert {name: entry.value for name, entry in results.metrics.items()} == values


def test_merged_ranks_equal_the_files_with_the_truth_in_a_file(case):
    config, _, predictions, expected = case
    config = config | {"truth": SCENES / "truth.json"}
    first, second = (fed(config, 8, predictions=predictions[r::2], ids=IDS[r::2]) for r in (1, 0))
    assert "images_not_given" in {doubt.code for doubt in first.compute().open_doubts}
    results = first.merge(pickle.loads(pickle.dumps(second))).compute()
    assert numbers(results) == expected and not results.open_doubts


def test_file_names_serve_as_ids_and_unmatched_ids_are_refused(case):
    config, _, predictions, expected = case
    config = config | {"truth": SCENES / "truth.json"}
    assert numbers(fed(config, 16, predictions=predictions, ids=NAMES).compute()) == expected
    with pytest.raises(InputError, match="unknown images '999'"):
        fed(
            config, 16, predictions=[*predictions, NOTHING | {"masks": []}], ids=[*IDS, 999]
        ).compute()
    with pytest.raises(InputError, match="`ids`"):
        fed(config, 16, predictions=predictions)


def test_evaluate_takes_a_dict_an_image(case):
    config, truth, predictions, expected = case
    truth = [image | {"image_id": n} for image, n in zip(truth, NAMES, strict=True)]
    config = config | {"classes": CLASSES, "truth": truth, "predictions": predictions}
    assert numbers(evalpipe.evaluate(config)) == expected
    with refused("size_mismatch", "59 .* 60"):
        evalpipe.evaluate(config | {"predictions": predictions[1:]})
    with pytest.raises(InputError, match="Add `image_id`"):
        evalpipe.evaluate(config | {"truth": TRUTH})


def test_evaluate_takes_coco_dicts_and_lists_with_bytes_and_numpy_scalars(case):
    config, _, _, expected = case
    results = scene_file(FILES[config["task"]])
    for result in results:
        result |= {"image_id": np.int32(result["image_id"]), "score": np.float64(result["score"])}
        if "bbox" in result:
            result["bbox"] = np.array(result["bbox"])
        if "segmentation" in result:
            result["segmentation"]["counts"] = result["segmentation"]["counts"].encode()
    loaded = evalpipe.load_config(config | {"truth": TRUTH, "predictions": results})
    assert numbers(evalpipe.evaluate(loaded)) == expected
    assert scene_file("truth.json") == TRUTH


def test_evaluate_takes_the_results_array_of_pycocotools():
    config = PLAIN | {"truth": SCENES / "truth.json"}
    records = scene_file("detections.json")
    array = np.array([[r["image_id"], *r["bbox"], r["score"], r["category_id"]] for r in records])
    expected = numbers(evalpipe.evaluate(config | {"predictions": SCENES / "detections.json"}))
    for form in (array, Tensor(array), array.tolist()):
        assert numbers(evalpipe.evaluate(config | {"predictions": form})) == expected
    for nothing in (array[:0], []):
        assert evalpipe.evaluate(config | {"predictions": nothing}).metrics["map"].value == 0
    rounded = (array + np.eye(7)[0] * 2**24).astype(np.float32)
    for bad, code, fact in (
        (array[:, [0, 1, 2, 3, 4, 6, 5]], "invalid_value", "last column"),
        (array[:, 1:], "wrong_shape", r"\(444, 6\)"),
        (rounded, "invalid_value", "first column.*float32"),
        (array * [1, 1, 1, 1, 1, np.nan, 1], "invalid_value", "index 0: .*score"),
    ):
        with refused(code, fact):
            evalpipe.evaluate(config | {"predictions": bad})


def test_ties_go_by_id_as_in_a_file_and_else_by_arrival():
    """A hit before a miss of the same score gives precision 1; after it, 1/2."""
    batch = {"truth": [ONE, {"boxes": [], "labels": []}], "predictions": [HIT, MISS]}
    for ids, expected in ({}, 1), ({"ids": [9, 10]}, 1), ({"ids": [10, 9]}, 0.5):
        assert fed(PLAIN, 1, **batch, **ids).compute().metrics["map"].value == pytest.approx(
            expected
        )


def test_batches_without_boxes_and_a_reused_buffer():
    evaluator, boxes = Evaluator(PLAIN), np.array([[10.0, 10, 50, 50]])
    evaluator.update(truth=[{"boxes": np.zeros((0, 4)), "labels": []}], predictions=[NOTHING])
    evaluator.update(truth=[ONE | {"labels": ["cat"]}], predictions=[NOTHING])
    assert evaluator.compute().metrics["map"].value == 0
    found = {"boxes": boxes, "labels": ["cat"], "scores": [0.9]}
    evaluator.update(truth=[ONE | {"labels": ["cat"], "iscrowd": [0]}], predictions=[found])
    boxes[:] = 0
    results = evaluator.compute()
    assert results.metrics["mar100"].value == 0.5 and results.accounting.scored == 3


def test_the_config_says_how_boxes_are_written_unless_it_speaks_of_a_file():
    centred = HIT | {"boxes": [[30, 30, 40, 40]]}
    for source, found in ({}, centred), ({"path": "absent.json"}, HIT):
        config = PLAIN | {"predictions": source | {"box_format": "cxcywh"}}
        results = fed(config, 1, truth=[ONE], predictions=[found]).compute()
        assert results.metrics["map"].value == pytest.approx(1)


def test_soft_masks_are_cut_at_a_half_and_only_run_lengths_are_kept():
    truth = np.zeros((1, 400, 400), bool)
    truth[0, :100, :100] = True
    soft = np.where(truth, 0.6, 0.4)[:, None]
    batch = {"truth": [{"masks": truth, "labels": [1]}], "predictions": [HIT | {"masks": soft}]}
    config = PLAIN | {"task": "instance_segmentation"}
    evaluator = fed(config, 1, **batch)
    assert evaluator.compute().metrics["map"].value == pytest.approx(1)
    assert len(pickle.dumps(evaluator)) < truth.size / 10
    with pytest.raises(InputError, match="`masks > 0`"):
        evaluator.update(truth=batch["truth"], predictions=[HIT | {"masks": soft * 10 - 5}])


def test_other_keys_are_accounted_for():
    truth = [ONE | {"ignore": [0], "tag": "a"}, ONE | {"ignore": Tensor([1])}]
    assert "fields_not_applied" not in codes(
        fed(PLAIN, 1, truth=truth[:1], predictions=[HIT]).compute()
    )
    found = codes(fed(PLAIN, 1, truth=truth, predictions=[HIT, HIT]).compute())
    assert {"fields_not_applied", "fields_unknown"} <= found


@pytest.mark.parametrize(
    ("found", "code", "fact"),
    [
        (ONE, "missing_column", "`scores`"),
        (HIT | {"scores": [0.5, 0.4]}, "size_mismatch", "1 .* 2 .*score"),
        (HIT | {"boxes": [[1, 2, 3, 4, 5]]}, "wrong_shape", r"`boxes`.*int64.*\(1, 5\)"),
        (HIT | {"labels": [0.5]}, "wrong_shape", "`labels`.*float64"),
        (HIT | {"scores": [np.nan]}, "invalid_value", "image 7, index 0: .*score"),
        (HIT | {"boxes": [[1, 2, np.nan, 4]]}, "invalid_value", "1, 2, nan, 4"),
        (HIT | {"boxes": [[50, 50, 10, 10]]}, "invalid_value", "50, 50, 10, 10"),
        (HIT | {"angle": [0.3]}, "wrong_task", "`angle`"),
        (HIT | {"image_id": 8}, "unmatched_samples", "`image_id`"),
        ([1, 2, 3, 4], "wrong_shape", "index 0: .*list"),
    ],
)
def test_bad_objects_are_refused(found, code, fact):
    with refused(code, fact):
        fed(PLAIN, 1, truth=[ONE | {"image_id": Tensor([7])}], predictions=[found]).compute()


def test_rows_of_a_table_may_be_dicts_or_a_lazy_frame():
    row = {"image": "a", "label": "cat", "x1": 10, "y1": 10, "x2": 50, "y2": 50}
    config = PLAIN | {"truth": pl.LazyFrame([row]), "predictions": [row | {"score": np.float32(1)}]}
    assert evalpipe.evaluate(config).metrics["map"].value == pytest.approx(1)
