"""Random scenes rich in ties, crowds, empty images and absent classes, against other code."""

from functools import partial

import numpy as np
import pytest

import evalpipe
from evalpipe.api.opening import open_config
from evalpipe.data.job import Job
from evalpipe.metrics import matching
from evalpipe.runs.evaluation import Evaluation
from evalpipe.tasks.detection import overlaps
from tests.tasks.detection.oracles import COCO_NAMES, pycocotools, slow_ap
from tests.tasks.detection.scenes import random_scene, repeated

close = partial(pytest.approx, abs=1e-12)
PROTOCOLS = ["coco", "voc2007", "voc2012", "imagenet"]


@pytest.fixture
def config(write):
    def of(truth, results, **settings):
        files = {"truth": write("t.json", truth), "predictions": write("p.json", results)}
        base = {"task": "detection", "protocol": "coco", "intervals": False}
        return base | {role: str(path) for role, path in files.items()} | settings

    return of


def overall(record, names=None):
    return {name: record.metrics[name].value for name in names or record.metrics}


def class_ap(record):
    return {name: row.metrics["ap"].value for name, row in record.classes.items()}


def weighted(config, weights):
    made = Evaluation.prepare(Job(open_config(config)))
    tally = made.evidence.tally(weights)
    values = {
        m.name: m.compute(tally)
        for m in made.task.catalogue(made.evidence).metrics
        if not m.per_class
    }
    return {name: None if np.isnan(value) else value for name, value in values.items()}


@pytest.mark.parametrize("seed", range(24))
def test_boxes_and_masks_equal_pycocotools(config, seed):
    masks = seed % 3 == 2
    scene = random_scene(seed, masks=masks)
    record = evalpipe.evaluate(
        config(*scene, task="instance_segmentation" if masks else "detection")
    )
    stats, ap = pycocotools(*scene, "segm" if masks else "bbox")
    assert overall(record, COCO_NAMES) == close(stats)
    assert class_ap(record) == close(ap)


@pytest.mark.parametrize("seed", range(3))
def test_a_low_cap_and_small_batches_equal_pycocotools(config, monkeypatch, seed):
    monkeypatch.setattr(matching, "_PAIRS_AT_ONCE", 3)
    monkeypatch.setattr(overlaps, "_PAIRS_AT_ONCE", 5)
    scene = random_scene(seed)
    record = evalpipe.evaluate(config(*scene, max_detections=4))
    assert class_ap(record) == close(pycocotools(*scene, cap=4)[1])


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("protocol", PROTOCOLS[1:])
def test_voc_and_imagenet_equal_the_slow_way(config, protocol, seed):
    scene = random_scene(seed)
    record = evalpipe.evaluate(config(*scene, protocol=protocol))
    assert class_ap(record) == close(slow_ap(*scene, protocol))


@pytest.mark.parametrize("seed", range(9))
def test_weights_equal_pycocotools_on_repeated_images(config, seed):
    masks = seed % 3 == 2
    scene = random_scene(seed, ties_in_an_image=False, masks=masks)
    weights = np.random.default_rng(seed).integers(0, 4, len(scene[0]["images"]))
    weights[0] += 1
    ours = weighted(config(*scene, task="instance_segmentation" if masks else "detection"), weights)
    stats, _ = pycocotools(*repeated(*scene, weights), "segm" if masks else "bbox")
    assert {name: ours[name] for name in COCO_NAMES} == close(stats)


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_weights_equal_a_run_on_repeated_images(config, protocol):
    scene = random_scene(1, ties_in_an_image=False)
    weights = np.arange(1, len(scene[0]["images"]) + 1) % 4
    ours = weighted(config(*scene, protocol=protocol), weights)
    copies = config(*repeated(*scene, weights), protocol=protocol, metrics=list(ours))
    record = evalpipe.evaluate(copies)
    assert ours == close(overall(record))


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_slice_equals_a_run_on_its_images(config, protocol, seed):
    truth, results = random_scene(seed)
    for image in truth["images"]:
        image["side"] = ["even", "odd"][image["id"] % 2]
    whole = evalpipe.evaluate(config(truth, results, protocol=protocol, slices=["side"]))
    for parity, name in enumerate(["even", "odd"]):
        weights = [int(i % 2 == parity) for i in range(1, len(truth["images"]) + 1)]
        alone = evalpipe.evaluate(config(*repeated(truth, results, weights), protocol=protocol))
        assert overall(whole.slices["side"][name]) == close(overall(alone))
