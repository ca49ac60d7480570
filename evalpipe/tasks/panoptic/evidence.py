"""Panoptic evidence: a row for each true segment, and for each prediction that matched none."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np
import polars as pl

from evalpipe.metrics.arrays import Bools, Floats, Ints, totals
from evalpipe.metrics.counts import CountTally
from evalpipe.metrics.evidence import Evidence, Side, Stored, Tables, Weights


class Counted(NamedTuple):
    sample: Ints
    label: Ints


@dataclass(eq=False)
class PanopticEvidence(Evidence["PanopticTally"]):
    """`segments` has the columns of `matching.outcomes`, with classes as numbers."""

    frames: ClassVar = {"segments": "segments"}
    class_columns = ("class", "confused_with")
    id_column = "image"

    ids: pl.Series
    classes: list[str]
    segments: pl.DataFrame

    @cached_property
    def by_outcome(self) -> dict[str, Counted]:
        return {outcome: self._with([outcome]) for outcome in ("tp", "fp", "fn")}

    @cached_property
    def ious(self) -> Floats:
        return self.segments.filter(outcome="tp")["iou"].to_numpy()

    @cached_property
    def groups(self) -> dict[str, Bools]:
        """The classes among the things and the stuff. None is, if a scored one could be either."""
        scored = self.segments.filter(pl.col("outcome").is_in(list(self.by_outcome)))
        known = scored.clear() if scored["is_thing"].has_nulls() else scored
        numbers = np.arange(len(self.classes))
        return {
            group: np.isin(numbers, known.filter(is_thing=is_thing)["label"].to_numpy())
            for group, is_thing in (("things", True), ("stuff", False))
        }

    def _with(self, outcomes: list[str]) -> Counted:
        rows = self.segments.filter(pl.col("outcome").is_in(outcomes))
        return Counted(rows["sample"].to_numpy(), rows["label"].to_numpy())

    def tally(self, weights: Weights | None) -> "PanopticTally":
        return PanopticTally(self, weights)

    def presence(self, side: Side) -> tuple[Ints, Ints]:
        return self._with(["tp", "fn" if side == "truth" else "fp"])

    def entries(self) -> int:
        return len(self.segments)

    def to_frames(self) -> Tables:
        return super().to_frames() | {"segments": self.segments.rename({"label": "class"})}

    @classmethod
    def fields_from(cls, frames: Tables, stored: Stored) -> dict[str, Any]:
        rows = frames["segments"].drop("image").rename({"class": "label"})
        confused_with = pl.col("confused_with").replace(len(stored.classes), None)
        return {"segments": rows.with_columns(confused_with, pl.col("sample").cast(pl.Int64))}


class PanopticTally(CountTally):
    evidence: PanopticEvidence

    def _total(self, outcome: str, values: Floats | None = None) -> Floats:
        sample, label = self.evidence.by_outcome[outcome]
        if self.weights is not None:
            weights = self.weights.take(sample, axis=-1)
            values = weights if values is None else weights * values
        return totals(label, values, self.size)

    @cached_property
    def tp(self) -> Floats:
        return self._total("tp")

    @cached_property
    def support(self) -> Floats:
        return self.tp + self._total("fn")

    @cached_property
    def predicted(self) -> Floats:
        return self.tp + self._total("fp")

    @cached_property
    def iou_sum(self) -> Floats:
        return self._total("tp", self.evidence.ious)
