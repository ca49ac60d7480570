"""Evidence case by case: one row for each class or region that a case holds on either side."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import polars as pl

from evalpipe.metrics.arrays import Array, Bools, Floats, Ints, ratio, totals
from evalpipe.metrics.counts import CountTally
from evalpipe.metrics.evidence import Evidence, Side, Stored, Tables, Weights
from evalpipe.metrics.rates import RATES, Counts
from evalpipe.tasks.segmentation.evidence import PixelCells, PixelEvidence

IN_MILLIMETRES = ("hd", "hd95", "assd")
OF_SURFACES = (*IN_MILLIMETRES, "nsd")
_PIXEL_COUNTS = ("truth", "predicted", "both")
_BACKGROUND_NAMES = ("background", "bg", "배경", "0")

Columns = dict[str, Array]


def foreground(classes: Sequence[str]) -> Bools:
    """A background is nearly always right, so in a mean it would hide the other classes."""
    kept = np.array([name.casefold() not in _BACKGROUND_NAMES for name in classes], bool)
    return kept if kept.any() else ~kept


def case_rows(cells: PixelCells, members: Bools | None = None) -> Columns:
    """`members` says which of the cells' classes (rows) belong to each region (columns)."""
    sample, truth, predicted, pixels = cells.sample, cells.truth, cells.predicted, cells.pixels
    size = len(cells.classes) if members is None else members.shape[1]
    if members is None:
        masks = (truth < size, truth), (predicted < size, predicted), (truth == predicted, truth)
        parts = [(np.flatnonzero(held), label[held]) for held, label in masks]
    else:
        members = np.vstack([members, np.zeros(size, bool)])  # a prediction of the ignore value
        ours, theirs = members[truth], members[predicted]
        parts = [(at, label) for at, label in map(np.nonzero, (ours, theirs, ours & theirs))]
    keys = [sample[at].astype(np.int64) * size + label for at, label in parts]
    present = np.union1d(keys[0], keys[1])
    true_pixels, predicted_pixels, common = (
        totals(np.searchsorted(present, own), pixels[at], len(present)).astype(np.int64)
        for own, (at, _) in zip(keys, parts, strict=True)
    )
    case, label = np.divmod(present, max(size, 1))
    return {
        "sample": case,
        "class": label,
        "truth": true_pixels,
        "predicted": predicted_pixels,
        "both": common,
    }


@dataclass(eq=False)
class CaseEvidence(Evidence["CaseTally"]):
    """With regions, `cells` keeps the labels that they are made of as its own classes."""

    per_sample: ClassVar = {"cells": None, "by_case": None}
    frames: ClassVar = {"cases": "rows"}
    class_columns = ("class",)
    id_column = "image"

    cells: PixelEvidence
    classes: list[str]
    rows: Columns  # as from `case_rows`, and what was measured: NaN where one mask is empty
    by_case: Columns  # with distances: `diagonal_mm`, and the `penalty_mm` for one empty mask
    has_regions: bool = False

    def __post_init__(self) -> None:
        self.ids = self.cells.ids

    @cached_property
    def has_one_mask(self) -> Bools:
        found: Bools = (self.rows["truth"] == 0) | (self.rows["predicted"] == 0)
        return found

    @cached_property
    def values(self) -> Columns:
        """What each row adds to the means, by metric."""
        rows, lone = self.rows, self.has_one_mask
        pixels = Counts(rows["both"], rows["predicted"] - rows["both"], rows["truth"])
        values = {"case_dice": RATES["dice"].of(pixels)}
        for name in filter(rows.__contains__, IN_MILLIMETRES):
            values[name] = np.where(lone, self.by_case["penalty_mm"][rows["sample"]], rows[name])
        return values | ({"nsd": rows["nsd"]} if "nsd" in rows else {})

    @cached_property
    def foreground(self) -> Bools:
        return foreground(self.classes)

    def tally(self, weights: Weights | None) -> "CaseTally":
        return CaseTally(self, weights)

    def presence(self, side: Side) -> tuple[Ints, Ints]:
        held = self.rows[side] > 0
        return self.rows["sample"][held], self.rows["class"][held]

    def amounts(self, side: Side) -> Array:
        return self.rows[side][self.rows[side] > 0]

    def entries(self) -> int:
        return len(self.rows["sample"])

    def tables(self) -> Tables:
        return self.cells.tables() | super().tables()

    def to_frames(self) -> Tables:
        rows = self.rows
        cases = {
            "sample": rows["sample"],
            "class": rows["class"],
            **{f"{name}_pixels": rows[name] for name in _PIXEL_COUNTS},
            "case_dice": self.values["case_dice"],
            **{name: rows[name] for name in OF_SURFACES if name in rows},
        }
        return {"samples": pl.DataFrame(self.by_case), "cases": pl.DataFrame(cases).fill_nan(None)}

    @classmethod
    def fields_from(cls, frames: Tables, stored: Stored) -> dict[str, Any]:
        cases = frames["cases"].rename({f"{name}_pixels": name for name in _PIXEL_COUNTS})
        labels = stored.parameters.get("labels")  # what the regions are made of
        return {
            "cells": PixelEvidence.from_stored(replace(stored, classes=labels or stored.classes)),
            "rows": _arrays(cases, "sample", "class", *_PIXEL_COUNTS, *OF_SURFACES),
            "by_case": _arrays(frames["samples"], "diagonal_mm", "penalty_mm"),
            "has_regions": labels is not None,
        }


def _arrays(frame: pl.DataFrame, *names: str) -> Columns:
    return {name: frame[name].to_numpy() for name in names if name in frame}


class CaseTally(CountTally):
    evidence: CaseEvidence

    def __init__(self, evidence: CaseEvidence, weights: Weights | None) -> None:
        super().__init__(evidence, weights)
        sample = evidence.rows["sample"]
        self._of_rows = np.ones(len(sample)) if weights is None else weights.take(sample, axis=-1)

    def _by_class(self, values: Array | int) -> Floats:
        return totals(self.evidence.rows["class"], self._of_rows * values, self.size)

    @cached_property
    def support(self) -> Floats:
        return self._by_class(self.evidence.rows["truth"])

    @cached_property
    def predicted(self) -> Floats:
        return self._by_class(self.evidence.rows["predicted"])

    @cached_property
    def tp(self) -> Floats:
        return self._by_class(self.evidence.rows["both"])

    @cached_property
    def cases(self) -> Floats:
        return self._by_class(1)

    def mean_over_cases(self, name: str) -> Floats:
        """By class, over the cases that hold it on either side."""
        value: Floats = ratio(self._by_class(self.evidence.values[name]), self.cases)
        return value
