"""Findings about the order of the keypoints and their OKS tolerances (sigmas)."""

import re

import numpy as np
import polars as pl

from evalpipe.data.checks.other_readings import fits_far_better, suggest
from evalpipe.data.checks.too_good import check_tolerance
from evalpipe.io.formats.boxes import BoxSet
from evalpipe.io.formats.boxes.points import points_of
from evalpipe.io.storage.store import Store
from evalpipe.metrics.arrays import Bools, Floats, Ints, run_starts
from evalpipe.model.errors import examples
from evalpipe.model.findings import Findings
from evalpipe.model.roles import Role
from evalpipe.tasks.detection.evaluate import Scene
from evalpipe.tasks.detection.geometry.poses import (
    PERSON_SIGMAS,
    Similarity,
    keypoint_count,
    possible_pairs,
)
from evalpipe.tasks.detection.load import Inputs

_OBJECTS_TRIED = 200
_DISTANCES_TRIED = 1_000_000
_FEWEST_POSES = 5
_CLOSE = 0.5


def keypoint_names(truth: BoxSet) -> list[str]:
    """The truth's own names, or else each keypoint's position from 1."""
    named = truth.skeleton.names if truth.skeleton else []
    return named or [str(k + 1) for k in range(keypoint_count(truth))]


def review_sigmas(truth: BoxSet, findings: Findings) -> None:
    """Another skeleton of 17 points would take COCO's sigmas without any error."""
    if truth.skeleton and truth.skeleton.names:
        pairs = zip(truth.skeleton.names, PERSON_SIGMAS, strict=True)
        others = [f"{own} ≠ {coco}" for own, coco in pairs if _plain(own) != _plain(coco)]
        findings.add("sigmas_of_person", len(others), names=examples(others))
    else:
        findings.add("sigmas_assumed")


def review_tolerance(objects: pl.DataFrame, sigmas: Floats, findings: Findings) -> None:
    """Tries poses whose points lie at random in their object's box."""
    objects = objects.filter(_is_posed())
    objects = objects.gather_every(len(objects) // _OBJECTS_TRIED + 1)
    if len(objects) < _FEWEST_POSES:
        return
    similarity, each = Similarity(objects, objects, sigmas), np.arange(len(objects))
    corner, size = (objects.select(c).to_numpy()[:, None] for c in (("x", "y"), ("w", "h")))
    similarity.predicted = corner + size * np.random.default_rng(0).random(points_of(objects).shape)
    check_tolerance(findings, similarity.oks(each, each) >= _CLOSE, "sigmas", poses="1")


def review_class_files(store: Store, findings: Findings) -> None:
    """A data.yaml's sigmas are read only when it is the truth."""
    for role, entry in store.entries.items():
        is_yaml = entry.address and entry.ending in (".yaml", ".yml")
        if is_yaml and b"kpt_oks_sigmas" in entry.consult():
            findings.add("sigmas_not_read", source=str(role))


def _plain(name: str) -> list[str]:
    """`L_Eye`, `eye left` and `LeftEye` are one name."""
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W_]+", name)
    return sorted({"l": "left", "r": "right"}.get(word.lower(), word.lower()) for word in words)


def review_order(inputs: Inputs, role: Role, sigmas: Floats, findings: Findings) -> None:
    names, theirs = keypoint_names(inputs.truth.boxes), inputs.models[role].boxes.skeleton
    if theirs and theirs.names != names and sorted(theirs.names) == sorted(names):
        moved = [f"{a} ≠ {b}" for a, b in zip(theirs.names, names, strict=True) if a != b]
        findings.add("keypoint_names_differ", len(moved), names=examples(moved))
    terms, labelled = _similarities(inputs.scenes[role], sigmas)
    poses = labelled.sum(axis=0)[:, None]
    fit = np.where(poses >= _FEWEST_POSES, terms.sum(axis=0) / poses.clip(1), 0)
    own, best = fit.diagonal(), fit.argmax(axis=1)
    # A predicted point moves only if it also fits better here than at its own position.
    moves = [
        (true, predicted)
        for true, predicted in enumerate(best)
        if fit[true, predicted] >= _CLOSE
        and fits_far_better(max(own[true], own[predicted]), fit[true, predicted])
    ]
    if not moves:
        return
    true, predicted = np.transpose(moves)
    if better := suggest([true, predicted], lambda order: terms[:, true, order][labelled[:, true]]):
        shown = examples([f"{j + 1} → {names[i]}" for i, j in moves], most=6)
        findings.add("keypoint_order", len(moves), moves=shown, **better.fits)


def _similarities(scene: Scene, sigmas: Floats) -> tuple[Floats, Bools]:
    """Pose × true × predicted keypoint for a sample of the objects, and which are labelled.

    Each object is paired with the detection whose points lie nearest, whatever their order.
    """
    count = len(sigmas)
    objects = scene.objects.filter(_is_posed())
    objects = objects.gather_every(len(objects) // _OBJECTS_TRIED + 1)
    detections = scene.detections.filter(pl.col("sample").is_in(objects["sample"].implode()))
    detections = detections.sort("sample", maintain_order=True)
    none: Ints = np.zeros(0, np.int64)
    d, o = next(possible_pairs(objects, detections, False, _DISTANCES_TRIED // count), (none, none))
    similarity = Similarity(objects, detections, sigmas)
    d, o = _nearest_by_centre(similarity, d, o, _DISTANCES_TRIED // count**2 + _FEWEST_POSES)
    true, predicted = similarity.true[o].astype("f4"), similarity.predicted[d].astype("f4")
    across, down = (true[:, :, None, axis] - predicted[:, None, :, axis] for axis in (0, 1))
    scale = (-2 * similarity.variances[:, None] * similarity.area[o, None, None]).astype("f4")
    labelled = similarity.labelled[o]
    terms = np.exp(((across**2 + down**2) / scale).clip(-50))
    terms *= labelled[:, :, None]
    closeness = terms.max(axis=2).sum(axis=1) / labelled.sum(axis=1)
    order = np.lexsort((-closeness, o))
    chosen = order[run_starts(o[order])]
    chosen = chosen[closeness[chosen] >= _CLOSE]
    return terms[chosen], labelled[chosen]


def _is_posed() -> pl.Expr:
    return ~pl.col("ignore") & ~pl.col("crowd") & (pl.col("flagged") > 0)


def _nearest_by_centre(similarity: Similarity, d: Ints, o: Ints, most: int) -> tuple[Ints, Ints]:
    """The pairs that are worth comparing point by point: those of the closest centres."""
    labelled = similarity.labelled[:, :, None]
    true = (similarity.true * labelled).sum(axis=1) / labelled.sum(axis=1)
    gaps = ((true[o] - similarity.predicted.mean(axis=1)[d]) ** 2).sum(axis=1)
    kept = np.argsort(gaps / similarity.area[o], kind="stable")[:most]
    return d[kept], o[kept]
