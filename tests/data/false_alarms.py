"""How often each general check doubts an honest model: `python -m tests.data.false_alarms [RUNS]`.

Each run simulates a test set of independent samples and a model of some skill, and evaluates it
through the public API. docs/doubts.md gives the figures.
"""

import sys
import tempfile
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl

import evalpipe

CHECKS = {
    "Too good": {"same_as_truth", "tolerance_too_wide"},
    "Random pairing": {"random_pairing"},
    "Another reading": {
        *("auc_below_half", "labels_look_swapped", "numbering", "class_order", "classes_swapped"),
        *("label_order", "labels_below_chance", "box_reading", "boxes_displaced", "image_order"),
        "maps_flipped",
    },
    "Not independent": {"group_not_set", "identical_samples"},
}
SIZES = (20, 50, 100, 300, 1000, 3000)
SEPARATIONS = (0.2, 0.4, 0.8, 1.5, 3)  # between the classes' means: AUC 0.56 to 0.98


def other_columns(random, difficulty):
    """Groups that have no effect, and an age that does: older samples are harder."""
    size = len(difficulty)
    return {
        "patient": np.char.add("p", random.integers(size // 4, size=size).astype(str)),
        "site": random.choice(list("abcdefgh"), size),
        "age": (50 + 8 * difficulty + random.normal(0, 8, size)).round().astype(int),
    }


def saved(folder, truth, predictions):
    """Without ids, so that the rows are paired by position."""
    for name, columns in (("truth", truth), ("predictions", predictions)):
        pl.DataFrame(columns).write_csv(folder / f"{name}.csv")
    return {name: str(folder / f"{name}.csv") for name in ("truth", "predictions")}


def classifier(random, folder, classes):
    size, separation = random.choice(SIZES), random.choice(SEPARATIONS)
    prior = random.dirichlet(np.full(classes, 4.0))
    truth = np.append(np.arange(classes), random.choice(classes, size - classes, p=prior))
    difficulty = random.normal(size=size)
    signal = separation / np.sqrt(2) * np.exp(-0.3 * difficulty)
    features = random.normal(size=(size, classes)) + signal[:, None] * np.eye(classes)[truth]
    # Calibrated, or up to three times too confident.
    logits = (separation / np.sqrt(2) * features + np.log(prior)) * random.choice([1, 1, 3])
    scores = np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)
    if random.random() < 0.5:
        predictions = {"predicted": (features if random.random() < 0.5 else scores).argmax(axis=1)}
    elif classes == 2:
        predictions = {"score": scores[:, 1]}
    else:
        predictions = {f"score_{k}": scores[:, k] for k in range(classes)}
    files = saved(folder, {"label": truth, **other_columns(random, difficulty)}, predictions)
    return {"task": "binary" if classes == 2 else "multiclass", "metrics": ["accuracy"], **files}


def multilabel(random, folder):
    size, separation = random.choice(SIZES[:-1]), random.choice(SEPARATIONS)
    truth = random.random((size, 4)) < random.uniform(0.2, 0.5, 4)
    truth[:2] = [[True], [False]]
    logits = separation * (random.normal(size=truth.shape) + separation * (truth - 0.5))
    sides = (truth.astype(int), 1 / (1 + np.exp(-logits)))
    files = saved(folder, *(dict(zip("abcd", side.T, strict=True)) for side in sides))
    return {"task": "multilabel", "metrics": ["f1_micro"], **files}


def detector(random, _):
    size, recall = random.choice([10, 30, 100]), random.choice([0.05, 0.15, 0.3, 0.6, 0.9])
    jitter, largest = random.choice([0.03, 0.1, 0.2]), random.choice([80, 300])
    objects, detections = [], []

    def box():
        extent = random.uniform(20, largest, 2)
        return np.append(random.uniform(0, [640, 480] - extent), extent)

    def detect(image, label, own, score):
        row = {"image_id": image, "category_id": int(label), "bbox": own.tolist()}
        detections.append(row | {"score": float(score)})

    for image in range(1, size + 1):
        for _ in range(1 + random.poisson(1.5)):
            own, label = box(), random.integers(1, 4)
            row = {"id": len(objects) + 1, "image_id": image, "category_id": int(label)}
            objects.append(row | {"bbox": own.tolist(), "area": own[2] * own[3], "iscrowd": 0})
            if random.random() < recall:
                moved = np.abs(own + jitter * random.normal(size=4) * np.tile(own[2:], 2))
                label = label if random.random() < 0.8 else random.integers(1, 4)
                detect(image, label, moved, random.uniform(0.3, 1))
        for _ in range(1 + random.poisson(1)):
            detect(image, random.integers(1, 4), box(), random.uniform(0, 0.8))
    images = [
        {"id": i, "file_name": f"{i}.jpg", "width": 640, "height": 480, "video": i // 2}
        for i in range(1, size + 1)
    ]
    categories = [{"id": i, "name": name} for i, name in enumerate("abc", 1)]
    truth = {"images": images, "annotations": objects, "categories": categories}
    sources = {"truth": {"data": truth}, "predictions": {"data": detections}}
    return {"task": "detection", "protocol": "coco", "metrics": ["map50"], **sources}


def segmenter(random, _):
    size, error = random.choice([4, 10, 40]), random.choice([1, 3, 6, 10])
    spread, grid = random.choice([3, 10]), np.mgrid[:48, :48]

    def discs(centres, radii):
        distances = np.linalg.norm(grid - centres[:, :, None, None], axis=1)
        return (distances < radii[:, None, None]).astype(np.uint8)

    centres, radii = random.normal(24, spread, (size, 2)).clip(4, 44), random.uniform(5, 12, size)
    moved = centres + random.normal(0, error, (size, 2)), radii * random.uniform(0.7, 1.3, size)
    sources = {"truth": {"data": discs(centres, radii)}, "predictions": {"data": discs(*moved)}}
    return {"task": "segmentation", "metrics": ["miou"], **sources}


MODELS = {
    "Binary": lambda random, folder: classifier(random, folder, 2),
    "Multi-class": lambda random, folder: classifier(random, folder, random.choice([3, 10])),
    "Multi-label": multilabel,
    "Detection": detector,
    "Segmentation": segmenter,
}


def false_alarms(model, runs):
    """The number of runs in which each check raised a doubt."""
    alarms = Counter()
    settings = {"decision_rule": "interval", "intervals": {"resamples": 20}, "diagnostics": False}
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore", evalpipe.DoubtWarning)
        for seed in range(runs):
            config = MODELS[model](np.random.default_rng(seed), Path(folder))
            doubts = {doubt.code for doubt in evalpipe.evaluate(config | settings).open_doubts}
            alarms.update(name for name, codes in CHECKS.items() if codes & doubts)
    return alarms


if __name__ == "__main__":
    runs = int(sys.argv[1]) if len(sys.argv) > 1 else 300
    print(f"| Task | {' | '.join(CHECKS)} |\n|---|{'--:|' * len(CHECKS)}")
    for model in MODELS:
        alarms = false_alarms(model, runs)
        rates = " | ".join(f"{alarms[name] / runs:.1%}" for name in CHECKS)
        print(f"| {model} | {rates} |", flush=True)
