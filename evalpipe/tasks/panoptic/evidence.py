"""Panoptic evidence: a row for each true segment, and for each prediction that matched none."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from evalpipe.metrics.arrays import Bools, Floats, Ints, renumbering, running, totals
from evalpipe.metrics.class_numbers import as_indices, as_names
from evalpipe.metrics.counts import CountTally
from evalpipe.metrics.evidence import Evidence, Side, Tables, Weights


class Counted(NamedTuple):
    sample: Ints
    label: Ints


@dataclass(eq=False)
class PanopticEvidence(Evidence["PanopticTally"]):
    """`segments` has the columns of `matching.outcomes`, with classes as numbers."""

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

    def take(self, samples: Ints) -> Self:
        sample = renumbering(samples, len(self))[self.segments["sample"].to_numpy()]
        segments = self.segments.with_columns(sample=sample).filter(pl.col("sample") >= 0)
        return replace(self, ids=self.ids.gather(samples), segments=segments)

    @classmethod
    def concat(cls, parts: Sequence[Self]) -> Self:
        starts = running(np.array([len(part) for part in parts])).tolist()
        moved = [p.segments.with_columns(pl.col("sample") + starts[i]) for i, p in enumerate(parts)]
        return cls(pl.concat([part.ids for part in parts]), parts[0].classes, pl.concat(moved))

    def presence(self, side: Side) -> tuple[Ints, Ints]:
        return self._with(["tp", "fn" if side == "truth" else "fp"])

    def entries(self) -> int:
        return len(self.segments)

    def tables(self) -> Tables:
        rows, none = self.segments, len(self.classes)
        named = rows.with_columns(
            image=self.ids.gather(rows["sample"]),
            label=as_names(self.classes, rows["label"].to_numpy()),
            confused_with=as_names(self.classes, rows["confused_with"].fill_null(none).to_numpy()),
        )
        return {
            "samples": self.ids.to_frame("id").with_row_index("sample"),
            "segments": named.rename({"label": "class"}),
        }

    @classmethod
    def from_tables(cls, tables: Tables, classes: list[str]) -> Self:
        rows = tables["segments"].drop("image").rename({"class": "label"})
        numbers = {name: as_indices(classes, rows[name]) for name in ("label", "confused_with")}
        rows = rows.with_columns(**numbers).cast(dict.fromkeys(["sample", *numbers], pl.Int64))
        rows = rows.with_columns(pl.col("confused_with").replace(len(classes), None))
        return cls(tables["samples"]["id"], classes, rows)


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
    def called(self) -> Floats:
        return self.tp + self._total("fp")

    @cached_property
    def iou_sum(self) -> Floats:
        return self._total("tp", self.evidence.ious)
