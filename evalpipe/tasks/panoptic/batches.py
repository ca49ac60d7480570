"""Keeps each batch's maps as compressed runs, which take about the space of their PNGs."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from evalpipe.io.formats.panoptic.in_memory import HeldImage, HeldImages, held_image
from evalpipe.model.roles import Role
from evalpipe.tasks.batches import Accumulator, Batch

Piece = dict[Role, list[HeldImage]]


class SegmentAccumulator(Accumulator[Piece]):
    def reduce(self, batch: Batch) -> Piece:
        return {
            role: [held_image(value, batch.place(role, at)) for at, value in enumerate(values)]
            for role, values in batch.sides.items()
        }

    def join(self, pieces: Sequence[Piece], ids: pl.Series | None) -> dict[Role, Any]:
        names = None if ids is None else ids.cast(pl.String).to_list()
        return {
            role: HeldImages([image for piece in pieces for image in piece[role]], names)
            for role in pieces[0]
        }
