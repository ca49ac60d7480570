"""Takes an Evaluator's batches: matrices, or for each sample a list of its labels."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np
import polars as pl

from evalpipe.io.formats.memory import as_array
from evalpipe.metrics.arrays import Array
from evalpipe.model.roles import Role
from evalpipe.tasks.batches import Batch, RowAccumulator


class LabelAccumulator(RowAccumulator):
    """Whether lists are the rows of a matrix shows only once all the batches are in."""

    def reduce(self, batch: Batch) -> dict[Role, Array]:
        lists = {role: values for role, values in batch.sides.items() if _are_lists(values)}
        others = {role: values for role, values in batch.sides.items() if role not in lists}
        piece = super().reduce(replace(batch, sides=others))
        for role, rows in lists.items():
            piece[role] = np.empty(len(rows), object)
            for at, row in enumerate(rows):
                items = sorted(row) if isinstance(row, set | frozenset) else row
                piece[role][at] = as_array(items, batch.place(role, at)).tolist()
        return piece

    def join(self, pieces: Sequence[dict[Role, Array]], ids: pl.Series | None) -> dict[Role, Any]:
        for role in pieces[0]:
            if any(
                piece[role].dtype == object and _are_lists(list(piece[role])) for piece in pieces
            ):
                rows = [row for piece in pieces for row in piece[role].tolist()]
                cuts = np.cumsum([len(piece[role]) for piece in pieces])[:-1]
                parts = zip(pieces, np.split(_as_one_array(rows), cuts), strict=True)
                pieces = [piece | {role: part} for piece, part in parts]
        return super().join(pieces, ids)


def _are_lists(values: Any) -> bool:
    return isinstance(values, list | tuple) and all(
        isinstance(row, list | tuple | set | frozenset) or getattr(row, "ndim", 0) == 1
        for row in values
    )


def _as_one_array(rows: list[Any]) -> Array:
    """A matrix of numbers, or else each list as the text that a file would hold."""
    rows = [row if isinstance(row, list) else [row] for row in rows]
    has_names = any(isinstance(item, str) for row in rows for item in row[:1])
    if not has_names and len(set(map(len, rows))) == 1 and len(rows[0]) > 1:
        return np.array(rows)
    return np.array([msgspec.json.encode(row).decode() for row in rows])
