"""A model's detections on the truth, and how a protocol makes evidence of them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from evalpipe.metrics.arrays import Floats, Ints, rank_in_run, renumbering, stable_order
from evalpipe.metrics.matching import Pairs, match
from evalpipe.tasks.detection.admission import Admission, admit
from evalpipe.tasks.detection.evidence import DetectionEvidence
from evalpipe.tasks.detection.group_of import with_groups
from evalpipe.tasks.detection.object_rules import flagged, ignored_objects, needed_iou
from evalpipe.tasks.detection.overlaps import Overlaps
from evalpipe.tasks.detection.protocols import Protocol


def ranked(detections: pl.DataFrame, protocol: Protocol, among: Ints | None = None) -> pl.DataFrame:
    """The detections come in file order, and stable sorts keep it among equals."""
    if among is not None:
        part = ranked(detections[among], protocol)
        return part.with_columns(position=among[part["position"].to_numpy()])
    sample, label, score = (detections[name].to_numpy() for name in ("sample", "label", "score"))
    order = stable_order(sample) if protocol.equal_scores == "image" else np.arange(len(score))
    by_score = pl.arg_sort_by("score", descending=True, maintain_order=True)
    order = order[pl.DataFrame({"score": score[order] + 0.0}).select(by_score)[:, 0].to_numpy()]
    order = order[stable_order(label[order])]
    by_image = stable_order(sample[order])
    rank = np.empty(len(order), np.int32)
    rank[by_image] = rank_in_run((sample * (label.max(initial=0) + 1) + label)[order[by_image]])
    ordered: pl.DataFrame = detections[order]
    return ordered.with_columns(position=order, rank=rank)


def _with_cap_marked(
    detections: pl.DataFrame, cap: int | None, admission: Admission
) -> pl.DataFrame:
    """Matching goes by falling score, so those past the cap take no object from those within."""
    over_cap = detections["rank"].to_numpy() >= (np.inf if cap is None else cap)
    if admission.within_image_cap is not None:
        over_cap |= ~admission.within_image_cap[detections["position"].to_numpy()]
    return detections.with_columns(over_cap=over_cap) if over_cap.any() else detections


@dataclass(frozen=True)
class Scene:
    """One model's detections on the truth, before any protocol is applied."""

    ids: pl.Series
    classes: list[str]
    objects: pl.DataFrame
    detections: pl.DataFrame
    overlaps: Overlaps
    score_threshold: float | None
    class_thresholds: Mapping[str, float] = field(default_factory=dict)
    _admissions: dict[Protocol, Admission] = field(default_factory=dict, init=False)

    def admission(self, protocol: Protocol) -> Admission:
        if protocol not in self._admissions:
            found = admit(self.objects, self.detections, protocol, len(self.classes))
            self._admissions[protocol] = found
        return self._admissions[protocol]

    def pairs(
        self, kept: pl.DataFrame, protocol: Protocol, floor: Floats, same_class: bool
    ) -> Pairs:
        """Of the admitted detections, numbered in the order of `ranked`."""
        numbers = renumbering(kept["position"].to_numpy(), len(self.detections))
        pairs = self.overlaps(protocol, floor, same_class, numbers >= 0)
        number = numbers[pairs.detection]
        return replace(pairs, detection=number)[number >= 0]

    def evidence(self, protocol: Protocol) -> DetectionEvidence:
        objects, needed = self.objects, needed_iou(self.objects, protocol)
        # Under VOC a detection goes for its best object even if that one is out of reach.
        floor = needed[:, 0]
        if protocol.takes == "best" and protocol.per_object and len(floor):
            floor = np.full(len(floor), floor.min())
        admission = self.admission(protocol)
        detections = ranked(self.detections, protocol, admission.kept)
        detections = _with_cap_marked(detections, protocol.cap, admission)
        pairs = self.pairs(detections, protocol, floor, True)
        ignored, on_groups = ignored_objects(objects, protocol), None
        if protocol.flags == "group":
            is_group = objects["crowd"].to_numpy()[pairs.object]
            pairs, on_groups = pairs[~is_group], pairs[is_group]
        matches = match(
            pairs,
            needed,
            ignored,
            flagged(objects, protocol),
            objects["sample"].to_numpy() * len(self.classes) + objects["label"].to_numpy(),
            protocol,
        )
        if on_groups is not None:
            scores = detections["score"].to_numpy()
            matches = with_groups(matches, on_groups, needed, ignored, scores, protocol)
        return DetectionEvidence(
            self.ids,
            self.classes,
            protocol,
            self.score_threshold,
            objects,
            detections,
            matches,
            self.class_thresholds,
        )
