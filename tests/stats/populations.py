"""Simulated test sets, as evidence.

A population takes a random state, a design and one skill a model, and gives the models' evidence
on the same samples, with their catalogue. A higher skill makes a better model.
"""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import polars as pl

from evalpipe.metrics.matching import Pairs
from evalpipe.parallel.executor import Executor
from evalpipe.tasks.classification.catalogue import binary_catalogue, multiclass_catalogue
from evalpipe.tasks.classification.evidence import ClassEvidence
from evalpipe.tasks.classification.score_matrix import ScoreMatrix
from evalpipe.tasks.detection.evaluate import Scene
from evalpipe.tasks.detection.metrics import detection_catalogue
from evalpipe.tasks.detection.protocols import PROTOCOLS
from evalpipe.tasks.segmentation.evidence import PixelEvidence
from evalpipe.tasks.segmentation.metrics import segmentation_catalogue

LONG_TAIL = 1 / np.arange(1, 81) / (1 / np.arange(1, 81)).sum()
_GROUP_OF_TEN = np.array([0, 1, 1, 2, 2, 2, 3, 3, 3, 3])
_detection_catalogue = cache(detection_catalogue)
_segmentation_catalogue = cache(segmentation_catalogue)


@dataclass(frozen=True)
class Design:
    positives: int
    grouped: bool = False

    def groups(self, size):
        """Every ten samples in a row form groups of 1, 2, 3 and 4."""
        tens, place = np.divmod(np.arange(size), 10)
        return 4 * tens + _GROUP_OF_TEN[place] if self.grouped else None

    def noise(self, rng, size):
        """Standard normal, with half of the variance shared within a group."""
        own = rng.normal(size=size)
        if not self.grouped:
            return own
        return (own + rng.normal(size=size)[self.groups(size)]) / np.sqrt(2)

    def ease(self, rng, size, skills, shared=0.5):
        """How easy each sample is for each model; `shared` of the variance is common to all."""
        common = np.sqrt(shared) * self.noise(rng, size)
        return [skill + common + np.sqrt(1 - shared) * self.noise(rng, size) for skill in skills]


@cache
def _ids(size):
    return pl.Series(np.arange(size))


def _another(rng, label, classes):
    return (label + rng.randint(1, classes, len(label))) % classes


@cache
def _binary_catalogue():
    example = ClassEvidence(_ids(1), ["0", "1"], *np.ones((2, 1), int), "raw", 1, np.ones(1))
    return binary_catalogue(example, [("specificity", 0.9)])


def scores(rng, design, skills, negatives=10, spread=1.0, shared=0.5):
    """Normal scores, cut at 0. The positives' are `spread` times as wide as the negatives'."""
    truth = np.repeat([1, 0], [design.positives, negatives * design.positives])
    models = []
    for skill, ease in zip(skills, design.ease(rng, len(truth), skills, shared), strict=True):
        score = np.where(truth, skill + spread * (ease - skill), -ease)
        predicted = (score > 0).astype(np.int64)
        models.append(
            ClassEvidence(_ids(len(truth)), ["0", "1"], truth, predicted, "raw", 1, score)
        )
    return models, _binary_catalogue()


def labels(rng, design, skills, sizes=(1, 2, 3, 4)):
    """Classes of these multiples of the positives, with a score for each."""
    truth = np.repeat(
        np.arange(len(sizes)), np.ceil(design.positives * np.array(sizes)).astype(int)
    )
    classes, models = [str(number) for number in range(len(sizes))], []
    for ease in design.ease(rng, len(truth), skills):
        matrix = rng.normal(size=(len(truth), len(sizes)))
        matrix[np.arange(len(truth)), truth] = ease
        matrix = ScoreMatrix(matrix, None, np.arange(len(sizes)), "raw", Executor(1))
        samples = ClassEvidence(_ids(len(truth)), classes, truth, None, "raw", matrix=matrix)
        models.append(samples.decided())
    return models, multiclass_catalogue(models[0], [1], None)


def boxes(rng, design, skills, shares=(1 / 3,) * 3, objects_an_image=3):
    """As many images as positives, with Poisson objects and two strays each, under COCO's rules."""
    protocol, images = replace(PROTOCOLS["coco"], size_bands=False), design.positives
    classes = [str(number) for number in range(len(shares))]
    sample = np.repeat(np.arange(images), rng.poisson(objects_an_image, images))
    label = rng.choice(len(shares), len(sample), p=shares)
    flags = {"area": np.ones(len(sample))} | dict.fromkeys(
        ("crowd", "difficult"), np.zeros(len(sample), bool)
    )
    objects = pl.DataFrame({"sample": sample, "label": label, **flags})

    def model(ease):
        quality = ease[sample] + rng.normal(size=len(sample))
        found = np.flatnonzero(quality > -1.5)
        iou = 0.5 + 0.5 / (1 + np.exp(-quality[found]))
        stray = np.repeat(np.arange(images), rng.poisson(2, images))
        size = len(found) + len(stray)
        detections = pl.DataFrame(
            {
                "sample": np.append(sample[found], stray),
                "label": np.append(label[found], rng.choice(len(shares), len(stray), p=shares)),
                "score": np.append(quality[found], np.full(len(stray), -1.0))
                + rng.normal(size=size),
                "area": np.ones(size),
                "row": np.arange(size),
            }
        )
        pairs = Pairs(np.arange(len(found)), found, iou)
        scene = Scene(_ids(images), classes, objects, detections, lambda *_: pairs, 0.0)
        return scene.evidence(protocol)

    return [model(ease) for ease in design.ease(rng, images, skills)], _detection_catalogue(
        protocol
    )


def pixels(rng, design, skills):
    """As many images as positives, each with three classes' regions of log-normal area."""
    sample, truth = np.divmod(np.arange(3 * design.positives), 3)
    area = np.ceil(rng.lognormal(8, 0.7, len(sample))).astype(np.int64)

    def model(ease):
        wrong = rng.binomial(area, 1 / (1 + np.exp(ease[sample])))
        return PixelEvidence(
            _ids(design.positives),
            ["0", "1", "2"],
            np.tile(sample, 2),
            np.tile(truth, 2),
            np.append(truth, _another(rng, truth, 3)),
            np.append(area - wrong, wrong),
        )

    models = [model(ease) for ease in design.ease(rng, design.positives, skills)]
    return models, _segmentation_catalogue()
