"""Accumulates batches of objects, given as one dict per image."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from evalpipe.io.formats.boxes import Shape
from evalpipe.io.formats.boxes.torchvision import ImageObjects, ids_within, objects_in
from evalpipe.model.errors import InputError
from evalpipe.model.roles import TRUTH, Role
from evalpipe.tasks.batches import Accumulator, Batch

Piece = dict[Role, ImageObjects]


class ObjectAccumulator(Accumulator[Piece]):
    def __init__(self, shape: Shape) -> None:
        self.shape = shape

    def ids_within(self, batch: Batch) -> pl.Series | None:
        stated = [ids_within(images, batch.place(role)) for role, images in batch.sides.items()]
        found = [ids for ids in stated if ids is not None]
        if found and not found[0].equals(found[-1]):
            raise InputError(
                f"batch {batch.number}",
                "the truth and the predictions differ in their `image_id`",
                "Provide both for the same images, in the same order.",
                "unmatched_samples",
            )
        return found[0] if found else None

    def reduce(self, batch: Batch) -> Piece:
        return {
            role: objects_in(images, self.shape, role != TRUTH, batch.place(role))
            for role, images in batch.sides.items()
        }

    def join(self, pieces: Sequence[Piece], ids: pl.Series | None) -> dict[Role, Any]:
        return {
            role: ImageObjects.joined([piece[role] for piece in pieces], ids) for role in pieces[0]
        }
