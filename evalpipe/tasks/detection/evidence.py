"""Detection evidence: one row per object, and one row per detection with its outcomes."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import polars as pl

from evalpipe.metrics.arrays import Array, Bools, Floats, Ints, ratio, renumbering, running, totals
from evalpipe.metrics.average_precision import average_precision
from evalpipe.metrics.class_numbers import as_names
from evalpipe.metrics.counts import CountTally
from evalpipe.metrics.evidence import Evidence, Side, Stored, Tables, Weights
from evalpipe.metrics.image_decisions import ImageDecisions
from evalpipe.metrics.matching import HIT, IGNORED, UNMATCHED, Matches
from evalpipe.metrics.operating_points import ScoreLevels
from evalpipe.metrics.rates import Counts
from evalpipe.metrics.score_precision import in_precision_of, meets
from evalpipe.tasks.detection.protocols import (
    Protocol,
    ignored_objects,
    in_bands,
    marked,
    protocol_of,
)

_BOX = ("x", "y", "w", "h", "area")
_OF_LVIS = ("frequency", "not_exhaustive")


class BandPlan:
    """Where the true positives lie among one size band's detections, for any sample weights.

    A segment is one IoU threshold and class. A detection counts when its own area is in the band.
    The few exceptions are stored as `change`: a true positive from outside the band counts, and a
    detection on an ignored object does not.
    """

    def __init__(
        self,
        detections: pl.DataFrame,
        objects: pl.DataFrame,
        matches: Matches,
        inside: Bools,
        band: int,
        classes: int,
    ) -> None:
        """`objects` are those that count in the band, and `inside` marks its detections."""
        sample, label = (detections[name].to_numpy() for name in ("sample", "label"))
        candidates = matches.candidates
        outcomes = np.ascontiguousarray(matches.outcomes[:, band, :].T)
        inside, is_hit = np.ascontiguousarray(inside), outcomes == HIT
        counted_before = running(inside)
        class_starts = np.searchsorted(label, np.arange(classes))

        hit_cells = np.flatnonzero(is_hit)
        threshold = np.repeat(np.arange(len(outcomes)), np.count_nonzero(is_hit, axis=1))
        hits = candidates[hit_cells - threshold * len(candidates)]
        self.hit_sample = sample[hits]
        self.hit_rank = detections["rank"].to_numpy()[hits]
        self.segment = threshold * classes + label[hits]
        self.counted_sample = sample.compress(inside)
        self.counted_upto = counted_before[hits + 1]
        self.counted_start = np.tile(counted_before[class_starts], len(outcomes))

        change = (is_hit & ~inside[candidates]).astype(np.int8)
        change -= (outcomes == IGNORED) & inside[candidates]
        changed = np.flatnonzero(change != 0)
        row_starts = np.arange(len(outcomes))[:, None] * len(candidates)
        self.change = change.ravel()[changed]
        self.change_sample = sample[candidates[changed % max(len(candidates), 1)]]
        self.change_upto = np.searchsorted(changed, hit_cells, "right")
        self.change_start = np.searchsorted(
            changed, (row_starts + np.searchsorted(candidates, class_starts)).ravel()
        )

        self.object_sample, self.object_label = (
            objects["sample"].to_numpy(),
            objects["label"].to_numpy(),
        )


@dataclass(eq=False)
class DetectionEvidence(Evidence["DetectionTally"]):
    """Both frames have `sample`, `label`, `row` (in the source) and a box.

    Detections are in order of class and then falling score. They also have `rank` within their
    image and class, `position` among all of the model's detections, and `over_cap` if any is.
    """

    frames: ClassVar = {"objects": "objects", "detections": "detections"}
    class_columns = ("class",)
    id_column = "image"

    ids: pl.Series
    classes: list[str]
    protocol: Protocol
    score_threshold: float | None
    objects: pl.DataFrame
    detections: pl.DataFrame
    matches: Matches
    class_thresholds: Mapping[str, float] = field(default_factory=dict)  # others: score_threshold
    plans: dict[int, BandPlan] = field(default_factory=dict, init=False)

    def tally(self, weights: Weights | None) -> "DetectionTally":
        return DetectionTally(self, weights)

    def plan(self, band: int) -> BandPlan:
        if band not in self.plans:
            objects = self.objects["sample", "label"].filter(~self.ignored[:, band])
            inside, matches = self.detection_in_band[:, band], self.matches
            if "over_cap" in self.detections:
                inside = inside & self.within_cap
                matches = matches[self.within_cap[matches.candidates]]
            self.plans[band] = BandPlan(
                self.detections, objects, matches, inside, band, len(self.classes)
            )
        return self.plans[band]

    def fields_for_rows(self, kept_rows: Mapping[str, Ints]) -> dict[str, Any]:
        object_at = renumbering(kept_rows["objects"], len(self.objects))
        detection_at = renumbering(kept_rows["detections"], len(self.detections))
        kept = self.matches[detection_at[self.matches.candidates] >= 0]
        candidates, partner = detection_at[kept.candidates], np.append(object_at, -1)[kept.partner]
        return {"matches": replace(kept, candidates=candidates, partner=partner)}

    def entries(self) -> int:
        return len(self.detections) + len(self.plan(0).hit_sample) + len(self.objects)

    def presence(self, side: Side) -> tuple[Ints, Ints]:
        if side == "truth":
            frame = self.objects["sample", "label"].filter(~self.ignored[:, 0])
        else:
            frame = self.detections.filter(self.confident & (self.outcome != IGNORED))
        return frame["sample"].to_numpy(), frame["label"].to_numpy()

    @cached_property
    def ignored(self) -> Bools:
        return ignored_objects(self.objects, self.protocol)

    @cached_property
    def detection_in_band(self) -> Bools:
        """Detection × band: whether it is a false positive there when it matches nothing."""
        inside = in_bands(self.detections, self.protocol)
        if self.protocol.excuses:
            inside &= ~marked(self.detections, "not_exhaustive")[:, None]
        if "outside" in self.detections:
            inside &= ~marked(self.detections, "outside")[:, None]
        return inside

    @cached_property
    def frequency(self) -> Array:
        """Each class's LVIS frequency (r, c or f). Empty if it has none, or has no objects."""
        marks = np.full(len(self.classes), "")
        if "frequency" in self.objects:
            rows = self.objects.select("label", "frequency").drop_nulls().unique()
            marks[rows["label"].to_numpy()] = rows["frequency"].to_list()
        return marks

    @cached_property
    def outcome(self) -> Array:
        """Each detection's outcome at the reference IoU threshold."""
        outcome = self.spread(self.matches.outcomes[:, 0, self.protocol.reference], UNMATCHED)
        if self.protocol.excuses or "outside" in self.detections:
            outcome[(outcome == UNMATCHED) & ~self.detection_in_band[:, 0]] = IGNORED
        return outcome

    @cached_property
    def within_cap(self) -> Bools:
        """The detections that AP and AR take. Counts at a score threshold take all."""
        return ~marked(self.detections, "over_cap")

    @cached_property
    def capped_outcome(self) -> Array:
        """As `outcome`, but as AP sees it: a detection past the cap is ignored."""
        return np.where(self.within_cap, self.outcome, np.int8(IGNORED))

    @cached_property
    def partner(self) -> Ints:
        return self.spread(self.matches.partner, -1)

    @cached_property
    def confident(self) -> Bools:
        threshold = np.inf if self.score_threshold is None else self.score_threshold
        score = self.detections["score"].to_numpy()
        if not self.class_thresholds:
            return meets(score, threshold)
        stated = [self.class_thresholds.get(name, threshold) for name in self.classes]
        cuts = {value: in_precision_of(score, value) for value in set(stated)}
        by_class = np.array([cuts[value] for value in stated])
        confident: Bools = score >= by_class[self.detections["label"].to_numpy()]
        return confident

    @cached_property
    def levels(self) -> ScoreLevels:
        return ScoreLevels(*self._scored)

    @cached_property
    def pooled_levels(self) -> ScoreLevels:
        """The candidates for one threshold that all classes share."""
        sample, label, score, is_hit = self._scored
        order = np.argsort(-score, kind="stable")
        return ScoreLevels(sample[order], np.zeros_like(label), score[order], is_hit[order])

    @property
    def _scored(self) -> tuple[Ints, Ints, Floats, Bools]:
        counts = self.outcome != IGNORED
        sample, label, score = (
            self.detections[name].to_numpy()[counts] for name in ("sample", "label", "score")
        )
        return sample, label, score, self.outcome[counts] == HIT

    def image_decisions(self) -> ImageDecisions:
        """An image is positive if it has an object, and its score is its highest detection's.

        In an object slice, an image whose objects are all outside the slice is left out.
        """
        occupied, detected = (f["sample"].to_numpy() for f in (self.objects, self.detections))

        def has_any(samples: Ints) -> Bools:
            return np.bincount(samples, minlength=len(self)) > 0

        score = np.full(len(self), -np.inf)
        np.maximum.at(score, detected, self.detections["score"].to_numpy())
        return ImageDecisions(
            has_any(occupied[~marked(self.objects, "outside")]),
            ~has_any(occupied),
            score,
            None if self.score_threshold is None else has_any(detected[self.confident]),
        )

    @cached_property
    def counted(self) -> dict[str, Array]:
        """The detections at or above the score threshold that are true or false positives."""
        rows = np.flatnonzero(self.confident & (self.outcome != IGNORED))
        columns = {name: self.detections[name].to_numpy() for name in ("sample", "label")}
        columns |= {"hit": self.outcome == HIT, "iou": self.spread(self.matches.iou, 0.0)}
        return {name: column[rows] for name, column in columns.items()}

    def spread(self, of_candidates: Array, otherwise: float) -> Array:
        values = np.full(
            (len(self.detections), *of_candidates.shape[1:]), otherwise, of_candidates.dtype
        )
        values[self.matches.candidates] = of_candidates
        return values

    def to_frames(self) -> Tables:
        def listed(frame: pl.DataFrame, *more: str) -> pl.DataFrame:
            return frame.select(
                "sample",
                pl.col("label").alias("class"),
                pl.col("row") + 1,
                *_BOX,
                *more,
                *(name for name in _OF_LVIS if name in frame and self.protocol.excuses),
            )

        hits = np.flatnonzero(self.outcome == HIT)
        taken_by = np.full(len(self.objects), -1)
        taken_by[self.partner[hits]] = hits
        found = np.append(self.confident, False)[taken_by]
        flags = ["crowd", "difficult", *(["ignore"] if self.protocol.honours_ignore else [])]
        objects = listed(self.objects, *flags).with_columns(
            outcome=as_names(["fn", "tp", "ignored"], np.where(self.ignored[:, 0], 2, found)),
            detection_row=self.detections["row"].gather(pl.Series(taken_by).replace(-1, None)) + 1,
        )
        matched = pl.Series(self.partner).replace(-1, None)
        flat = self.matches.outcomes.reshape(len(self.matches.candidates), self.matches_width)
        candidate = pl.Series(self.spread(np.arange(len(flat)), -1)).replace(-1, None)
        over_cap = ["over_cap"] if "over_cap" in self.detections else []
        detections = listed(self.detections, "score", "rank", *over_cap).with_columns(
            outcome=as_names(["fp", "tp", "ignored"], self.outcome),
            counted=self.confident,
            object_row=self.objects["row"].gather(matched) + 1,
            iou=pl.Series(self.spread(self.matches.iou, np.nan)).set(matched.is_null(), None),
            outcomes=pl.Series(flat, dtype=pl.Array(pl.Int8, flat.shape[1]))
            .arr.to_list()
            .gather(candidate),
        )
        return {"samples": pl.DataFrame(), "objects": objects, "detections": detections}

    @classmethod
    def fields_from(cls, frames: Tables, stored: Stored) -> dict[str, Any]:
        protocol = protocol_of(stored.settings)
        objects, detections = (
            frames[name].with_columns(label="class", row=pl.col("row") - 1) for name in cls.frames
        )
        detections = detections.sort("label", maintain_order=True)
        candidates = detections.with_row_index().filter(pl.col("outcomes").is_not_null())
        shape = (len(candidates), len(protocol.bands), len(protocol.thresholds))
        # A hierarchy makes one row an object of several classes.
        numbered = objects.select("label", object_row=pl.col("row") + 1).with_row_index("object")
        partners = candidates.select("label", "object_row").join(
            numbered, ["label", "object_row"], "left", maintain_order="left"
        )
        matches = Matches(
            candidates["index"].to_numpy().astype(np.int64),
            candidates["outcomes"].explode().to_numpy().reshape(shape),
            partners["object"].cast(pl.Int64).fill_null(-1).to_numpy(),
            candidates["iou"].fill_null(0).to_numpy(),
        )
        return {
            "protocol": protocol,
            "score_threshold": stored.parameters.get("score_threshold"),
            "objects": objects,
            "detections": detections,
            "matches": matches,
            "class_thresholds": stored.parameters.get("class_thresholds", {}),
        }

    @property
    def matches_width(self) -> int:
        return len(self.protocol.bands) * len(self.protocol.thresholds)


class DetectionTally(CountTally):
    evidence: DetectionEvidence
    weights: Weights

    def __init__(
        self, evidence: DetectionEvidence, weights: Weights | None, interpolation: str | None = None
    ) -> None:
        self.interpolation = interpolation or evidence.protocol.interpolation
        self.evidence, self.size = evidence, len(evidence.classes)
        self.weights = np.ones(len(evidence), np.int64) if weights is None else weights
        self._ap: dict[int, Floats] = {}

    def _of(self, samples: Ints) -> Weights:
        return self.weights.take(samples, axis=-1)

    def positives(self, band: int) -> Floats:
        plan = self.evidence.plan(band)
        return totals(plan.object_label, self._of(plan.object_sample), self.size)

    def ap(self, band: int = 0) -> Floats:
        """Threshold × class; for stacked weights, resample × threshold × class."""
        if band not in self._ap:
            self._ap[band] = self._average_precision(band)
        return self._ap[band]

    def _average_precision(self, band: int) -> Floats:
        plan, protocol = self.evidence.plan(band), self.evidence.protocol
        counted = running(self._of(plan.counted_sample))
        changes = running(self._of(plan.change_sample) * plan.change)
        start = counted.take(plan.counted_start, -1) + changes.take(plan.change_start, -1)
        weight, positives = self._of(plan.hit_sample), self.positives(band)
        thresholds, sampled = len(protocol.thresholds), np.flatnonzero(weight > 0)
        if weight.ndim == 1:
            segment = plan.segment[sampled]
            seen = counted[plan.counted_upto[sampled]] + changes[plan.change_upto[sampled]]
            seen -= start[segment]
            return average_precision(
                segment, weight[sampled], seen, positives, thresholds, self.interpolation
            )
        # Each resample, threshold and class becomes a class of its own.
        segment = (plan.segment + start.shape[1] * np.arange(len(weight))[:, None]).take(sampled)
        seen = counted.take(plan.counted_upto, -1) + changes.take(plan.change_upto, -1)
        seen = seen.take(sampled) - start.take(segment)
        positives = np.tile(positives, thresholds).ravel()
        ap = average_precision(
            segment, weight.take(sampled), seen, positives, 1, self.interpolation
        )
        return ap.reshape(len(weight), thresholds, self.size)

    def recall(self, band: int = 0, cap: int | None = None) -> Floats:
        """The recall over all scores, in the same shape as `ap`."""
        plan, thresholds = self.evidence.plan(band), len(self.evidence.protocol.thresholds)
        weight = self._of(plan.hit_sample)
        weight = weight if cap is None else weight * (plan.hit_rank < cap)
        found = totals(plan.segment, weight, thresholds * self.size)
        found = found.reshape(*weight.shape[:-1], thresholds, self.size)
        recall: Floats = ratio(found, self.positives(band)[..., None, :])
        return recall

    @cached_property
    def support(self) -> Floats:
        return self.positives(0)

    def _counted(self, column: str | None) -> Floats:
        if self.evidence.score_threshold is None:
            return np.full((*self.weights.shape[:-1], self.size), np.nan)
        counted = self.evidence.counted
        weight = self._of(counted["sample"])
        return totals(counted["label"], weight * counted[column] if column else weight, self.size)

    @cached_property
    def predicted(self) -> Floats:
        return self._counted(None)

    @cached_property
    def tp(self) -> Floats:
        return self._counted("hit")

    @cached_property
    def iou_sum(self) -> Floats:
        return self._counted("iou")

    @cached_property
    def pooled_curve(self) -> Counts:
        """The counts of all classes together, at each of the pooled levels."""
        tp, detections = self.evidence.pooled_levels.counts(self.weights)
        return Counts(tp, detections - tp, self.support.sum(), images=self.weights.sum())
