"""Segmentation evidence, one row for each image and confusion cell."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
import polars as pl

from evalpipe.metrics.arrays import Bools, Floats, Ints, run_starts, totals
from evalpipe.metrics.counts import CountTally
from evalpipe.metrics.evidence import Evidence, Side, Weights
from evalpipe.metrics.image_decisions import ImageDecisions


@dataclass(eq=False)
class PixelCells:
    """A prediction of the ignore value is the class past the last: a miss, not a false one.

    So is a class outside `only_classes`, on either side. No cell has it on both.
    """

    ids: pl.Series
    classes: list[str]
    sample: Ints
    truth: Ints
    predicted: Ints
    pixels: Ints


@dataclass(eq=False)
class PixelEvidence(PixelCells, Evidence[CountTally]):
    frames: ClassVar = {"cells": ("sample", "truth", "predicted", "pixels")}
    class_columns = ("truth", "predicted")
    id_column = "image"

    @classmethod
    def of(cls, cells: PixelCells) -> Self:
        """Several pixel values may stand for one class, so their cells are summed."""
        size = len(cells.classes) + 1
        keys = (cells.sample.astype(np.int64) * size + cells.truth) * size + cells.predicted
        pixels = cells.pixels.astype(np.int64)
        if not (keys[1:] > keys[:-1]).all():  # Polars' group_by would take thrice the memory
            order = np.argsort(keys)
            keys, pixels = keys[order], pixels[order]
            starts = run_starts(keys)
            keys, pixels = keys[starts], np.add.reduceat(pixels, starts)
        predicted = keys % size
        keys //= size
        truth = keys % size
        keys //= size
        return cls(cells.ids, cells.classes, keys, truth, predicted, pixels)

    def tally(self, weights: Weights | None) -> CountTally:
        return PixelTally(self, weights)

    def presence(self, side: Side) -> tuple[Ints, Ints]:
        return self.sample, self.truth if side == "truth" else self.predicted

    def amounts(self, side: Side) -> Ints:
        return self.pixels

    def entries(self) -> int:
        return len(self.pixels)

    def image_decisions(self, is_foreground: Bools) -> ImageDecisions:
        """Any foreground pixel decides. An image's score is its predicted foreground pixels."""
        true, predicted = (
            totals(self.sample, self.pixels * np.append(is_foreground, False)[side], len(self))
            for side in (self.truth, self.predicted)
        )
        return ImageDecisions(true > 0, true == 0, predicted, predicted > 0)


class PixelTally(CountTally):
    evidence: PixelEvidence

    def __init__(self, evidence: PixelEvidence, weights: Weights | None) -> None:
        super().__init__(evidence, weights)
        self.pixels = evidence.pixels * (
            1 if weights is None else weights.take(evidence.sample, axis=-1)
        )

    @cached_property
    def support(self) -> Floats:
        return totals(self.evidence.truth, self.pixels, self.size + 1)[..., : self.size]

    @cached_property
    def predicted(self) -> Floats:
        return totals(self.evidence.predicted, self.pixels, self.size + 1)[..., : self.size]

    @cached_property
    def tp(self) -> Floats:
        right = self.evidence.truth == self.evidence.predicted
        return totals(self.evidence.truth, self.pixels * right, self.size + 1)[..., : self.size]
