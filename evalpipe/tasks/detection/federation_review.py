"""Doubts about the lists of what each image was searched for.

A class that drops off an image's list takes its false positives along, so a damaged list lifts mAP.
"""

import polars as pl

from evalpipe.model.findings import Findings
from evalpipe.tasks.detection.admission import pair_keys
from evalpipe.tasks.detection.federation import Federation

_NOISE = 0.05  # real labels contradict each other now and then
_MOST_NOT_EXHAUSTIVE, _FEWEST_PAIRS = 0.5, 20


def review_searches(
    federation: Federation, objects: pl.DataFrame, classes: int, findings: Findings
) -> None:
    """Counts are of pairs of an image and a class."""
    if not federation.is_used:
        return
    boxed = pair_keys(objects, classes).unique()

    def boxed_among(pairs: pl.Series) -> int:
        return int(boxed.is_in(pairs.implode()).sum())

    absent = federation.absent.unique()
    if (both := boxed_among(absent)) > _NOISE * len(absent):
        findings.add("absent_yet_boxed", both, total=len(absent))
    # A file of negative labels alone leaves presence to the boxes.
    if federation.present is not None:
        unlabelled = len(boxed) - boxed_among(federation.present)
        if unlabelled > _NOISE * len(boxed):
            findings.add("boxes_without_label", unlabelled, total=len(boxed))
    if federation.not_exhaustive is not None and len(boxed) >= _FEWEST_PAIRS:
        excused = boxed_among(federation.not_exhaustive)
        if excused > _MOST_NOT_EXHAUSTIVE * len(boxed):
            findings.add("mostly_not_exhaustive", excused, total=len(boxed))
