"""How a task takes the batches of an Evaluator."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic

import numpy as np
import polars as pl
from typing_extensions import TypeVar

from evalpipe.io.formats.memory import ArrayWithIds, as_array
from evalpipe.metrics.arrays import Array
from evalpipe.model.errors import InputError
from evalpipe.model.roles import Role

Piece = TypeVar("Piece", default=Any)


@dataclass(frozen=True)
class Batch:
    """One call of `update`. It is not empty, and its sides and ids are equally long."""

    sides: dict[Role, Any]  # as the caller gave them; no truth where the config names one
    ids: pl.Series | None
    number: int  # from 1

    def place(self, role: Role, index: int | None = None) -> str:
        place = f"{role} (batch {self.number})"
        return place if index is None else f"{place}, index {index}"


class Accumulator(ABC, Generic[Piece]):
    """How a task takes batches from an Evaluator.

    It reduces each batch to a small piece, and in the end joins the pieces into sources in
    memory. The task's own `load` reads those as it reads files, so no check or number can differ
    between them. It is made anew after pickling, so it may keep what it has opened.
    """

    pairs_by_position: ClassVar[bool] = False  # whether a file can be paired without ids

    def ids_within(self, batch: Batch) -> pl.Series | None:
        """Ids that the batch itself carries. They serve where the caller gives none."""
        return None

    @abstractmethod
    def reduce(self, batch: Batch) -> Piece:
        """Returns a piece that can be pickled, and shares no memory with the caller."""

    @abstractmethod
    def join(self, pieces: Sequence[Piece], ids: pl.Series | None) -> dict[Role, Any]:
        """The `data` of each side's source. The ids are unique. The pieces must stay unchanged."""


class RowAccumulator(Accumulator[dict[Role, Array]]):
    """For tasks with one row of labels or numbers per sample. `read_rows` reads the result."""

    pairs_by_position = True

    def reduce(self, batch: Batch) -> dict[Role, Array]:
        return {role: _rows(values, batch.place(role)) for role, values in batch.sides.items()}

    def join(self, pieces: Sequence[dict[Role, Array]], ids: pl.Series | None) -> dict[Role, Any]:
        joined = {role: _joined(role, [piece[role] for piece in pieces]) for role in pieces[0]}
        if ids is None:
            return joined
        return {role: ArrayWithIds(values, ids) for role, values in joined.items()}


def _rows(values: Any, place: str) -> Array:
    if hasattr(values, "columns"):
        raise InputError(
            place,
            "a frame's column names would be lost",
            "Pass one column, or an array with its columns in the order of `classes`.",
            "unsupported_format",
        )
    array = as_array(values, place)
    if array.ndim not in (1, 2):
        raise InputError(
            place,
            f"the batch has the shape {array.shape}",
            "Provide one row per sample, in the shape (samples,) or (samples, classes).",
            "wrong_shape",
        )
    if array.dtype == object and any(isinstance(item, Mapping) for item in array.flat):
        raise InputError(
            place, "the batch holds dicts", "Pass labels or scores, or check `task`.", "wrong_task"
        )
    is_column = array.shape[1:] == (1,)
    return (array[:, 0] if is_column else array).copy()


def _joined(role: Role, arrays: list[Array]) -> Array:
    first = arrays[0]
    for array in arrays:
        are_text_and_numbers = {_kind(array), _kind(first)} == {"text", "numbers"}
        if array.shape[1:] != first.shape[1:] or are_text_and_numbers:
            raise InputError(
                f"{role} (in memory)",
                f"one batch holds {_kind(first)} in the shape {first.shape}, and another "
                f"{_kind(array)} in the shape {array.shape}",
                "Give every batch the same columns. `squeeze()` drops the axis of a batch of one.",
                "wrong_shape",
            )
    return np.concatenate(arrays)


def _kind(array: Array) -> str:
    if array.dtype == object:
        return "values"
    return "text" if array.dtype.kind in "US" else "numbers"
