"""The names of keypoints, and which of them are joined. They change no number."""

from collections.abc import Iterable, Mapping
from typing import Any

from evalpipe.io.formats.boxes.box_set import BoxSet, Request, Skeleton
from evalpipe.io.formats.labels import tidy
from evalpipe.model.errors import examples


def skeleton_of_categories(
    request: Request, categories: Iterable[Mapping[str, Any]], count: int
) -> Skeleton | None:
    """That of the first category which names every keypoint. COCO counts limbs' ends from 1."""
    named = [c for c in categories if _names(c.get("keypoints"), count)]
    if not named:
        return None
    names, limbs = _names(named[0]["keypoints"], count), named[0].get("skeleton")
    others = [tidy(c.get("name")) for c in named if _names(c["keypoints"], count) != names]
    request.entry.findings.add("skeletons_differ", len(others), classes=examples(others))
    pairs = [
        limb
        for limb in (limbs if isinstance(limbs, list) else ())
        if isinstance(limb, list) and [type(end) for end in limb] == [int, int]
    ]
    first = 0 if any(0 in pair for pair in pairs) else 1
    joined = [(one - first, other - first) for one, other in pairs]
    return Skeleton(names, [ends for ends in joined if min(ends) >= 0 and max(ends) < count])


def skeleton_of_project(tree: Mapping[str, Any], boxes: BoxSet) -> Skeleton | None:
    """A data.yaml's `kpt_names` holds a list for each class."""
    stated, count = tree.get("kpt_names"), (boxes.keypoint_shape or (0, 0))[0]
    names = _names(next(iter(stated.values()), None) if isinstance(stated, dict) else stated, count)
    return Skeleton(names, []) if names else None


def _names(stated: object, count: int) -> list[str]:
    return list(map(tidy, stated)) if isinstance(stated, list) and len(stated) == count else []
