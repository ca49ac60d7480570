"""Segmentation evidence, one row for each image and confusion cell."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from evalpipe.metrics.arrays import Floats, Ints, renumbering, run_starts, running, totals
from evalpipe.metrics.class_numbers import as_indices, as_names
from evalpipe.metrics.counts import CountTally
from evalpipe.metrics.evidence import Evidence, Side, Tables, Weights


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

    def take(self, samples: Ints) -> Self:
        sample = renumbering(samples, len(self))[self.sample]
        kept = sample >= 0
        return replace(
            self,
            ids=self.ids.gather(samples),
            sample=sample[kept],
            truth=self.truth[kept],
            predicted=self.predicted[kept],
            pixels=self.pixels[kept],
        )

    @classmethod
    def concat(cls, parts: Sequence[Self]) -> Self:
        starts = running(np.array([len(part) for part in parts]))
        return cls(
            pl.concat([part.ids for part in parts]),
            parts[0].classes,
            np.concatenate([part.sample + starts[i] for i, part in enumerate(parts)]),
            np.concatenate([part.truth for part in parts]),
            np.concatenate([part.predicted for part in parts]),
            np.concatenate([part.pixels for part in parts]),
        )

    @classmethod
    def from_tables(cls, tables: Tables, classes: list[str]) -> Self:
        cells = tables["cells"]
        truth, predicted = (as_indices(classes, cells[side]) for side in ("truth", "predicted"))
        sample, pixels = cells["sample"].to_numpy(), cells["pixels"].to_numpy()
        return cls(tables["samples"]["id"], classes, sample, truth, predicted, pixels)

    def presence(self, side: Side) -> tuple[Ints, Ints]:
        return self.sample, self.truth if side == "truth" else self.predicted

    def amounts(self, side: Side) -> Ints:
        return self.pixels

    def entries(self) -> int:
        return len(self.pixels)

    def tables(self) -> Tables:
        cells = {
            "sample": self.sample,
            "image": self.ids.gather(self.sample),
            "truth": as_names(self.classes, self.truth),
            "predicted": as_names(self.classes, self.predicted),
            "pixels": self.pixels,
        }
        return {
            "samples": self.ids.to_frame("id").with_row_index("sample"),
            "cells": pl.DataFrame(cells),
        }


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
    def called(self) -> Floats:
        return totals(self.evidence.predicted, self.pixels, self.size + 1)[..., : self.size]

    @cached_property
    def tp(self) -> Floats:
        right = self.evidence.truth == self.evidence.predicted
        return totals(self.evidence.truth, self.pixels * right, self.size + 1)[..., : self.size]
