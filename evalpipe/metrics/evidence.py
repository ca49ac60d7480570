"""Evidence is a model's per-sample results. A tally is their weighted totals."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Generic, Literal, Self

import numpy as np
import polars as pl
from typing_extensions import TypeVar

from evalpipe.metrics.arrays import Array, Floats, Ints, renumbering
from evalpipe.metrics.class_numbers import as_indices, as_names

Side = Literal["truth", "predicted"]
Weights = Array  # one per sample, never negative
Tables = dict[str, pl.DataFrame]


@dataclass(frozen=True)
class Stored:
    """What a run folder holds about one model."""

    tables: Tables
    classes: list[str]  # the order in which to number them
    parameters: Mapping[str, Any] = field(default_factory=dict)  # those of `method` in the results
    settings: Any = None  # the run's config

    @property
    def score_type(self) -> str | None:
        stated: str = self.parameters["scores"]
        return None if stated == "labels" else stated


class Tally:
    """Totals in which each sample counts by its weight. Metrics read nothing else."""

    evidence: "Evidence"
    weights: Weights | None  # None when every sample counts once

    @property
    def support(self) -> Floats:
        """By class: the weight of what the truth holds. Empty for a task without classes."""
        return np.zeros(0)


T = TypeVar("T", bound=Tally, default=Any)


class Evidence(ABC, Generic[T]):
    """One model's per-sample results, computed once.

    A subclass is a dataclass that declares its state below. Subsetting, storing and restoring
    follow from that. Where the stored tables are not simply that state, it extends `to_frames` and
    `fields_from`.
    """

    # The fields with one entry per sample, each with its column in the table `samples`, or None if
    # it has none. An array's last axis is the samples. Any other value has a `take` of its own.
    per_sample: ClassVar[Mapping[str, str | None]] = {}
    # The tables with any number of rows per sample, which have a `sample` column. Each is held by
    # one field (a DataFrame, or a dict of arrays), or by a tuple of fields that are its columns.
    frames: ClassVar[Mapping[str, str | tuple[str, ...]]] = {}
    # The columns that hold class numbers. They are stored as the user's names.
    class_columns: ClassVar[tuple[str, ...]] = ()
    # The column in which the stored frames repeat the sample's id, if they do.
    id_column: ClassVar[str | None] = None

    ids: pl.Series
    classes: list[str]  # see `Measurements` for a task that has none

    def __len__(self) -> int:
        return len(self.ids)

    @abstractmethod
    def tally(self, weights: Weights | None) -> T: ...

    def presence(self, side: Side) -> tuple[Ints, Ints]:
        """(sample, class) for everything that the truth, or the prediction, holds."""
        return np.zeros(0, np.int64), np.zeros(0, np.int64)

    def amounts(self, side: Side) -> Array | None:
        """How much each entry of `presence` counts, such as its pixels. None when all count 1."""
        return None

    def sample_weights(self) -> Floats | None:
        """Sampling weights that every tally applies. None when the samples have none."""
        return None

    def entries(self) -> int | None:
        """The length of a tally's arrays, if `tally` takes one row of weights per resample."""
        return None

    def kinds(self) -> list[Ints] | None:
        """Columns such that `from_counts` metrics cannot tell apart samples that agree in them."""
        return None

    @cached_property
    def plain(self) -> T:
        return self.tally(None)

    @property
    def support(self) -> Floats:
        return self.plain.support

    def take(self, samples: Ints) -> Self:
        """These samples alone, in rising order: weights of 0 and 1 without the cost of the 0s."""
        names = [*self._own_fields("ids"), *self.per_sample]
        taken = {name: _take(getattr(self, name), samples) for name in names}
        kept_rows = {}
        number = renumbering(samples, len(self)) if self.frames else samples
        for name, holder in self.frames.items():
            frame = self._frame(name)
            sample = number[np.asarray(frame["sample"])]
            rows = kept_rows[name] = np.flatnonzero(sample >= 0)
            if isinstance(frame, pl.DataFrame):
                frame = frame[rows].with_columns(sample=sample[rows])
            else:
                frame = _take(frame, rows) | {"sample": sample[rows]}
            taken |= {holder: frame} if isinstance(holder, str) else frame
        return replace(self, **taken, **self.fields_for_rows(kept_rows))  # type: ignore[type-var]

    def fields_for_rows(self, kept_rows: Mapping[str, Ints]) -> dict[str, Any]:
        """The fields that point at rows of the frames, once only these rows are left."""
        return {}

    def tables(self) -> Tables:
        """The evidence as a run folder stores it, with the user's own names."""
        tables = {}
        for name, frame in self.to_frames().items():
            columns = frame.to_dict()
            for column in filter(columns.__contains__, self.class_columns):
                numbers = frame[column].fill_null(len(self.classes))
                columns[column] = as_names(self.classes, numbers.to_numpy())
            if name == "samples":
                tables[name] = pl.DataFrame({"id": self.ids} | columns).with_row_index("sample")
            else:
                ids = {self.id_column: self.ids.gather(frame["sample"])} if self.id_column else {}
                tables[name] = pl.DataFrame({"sample": frame["sample"]} | ids | columns)
        return tables

    def to_frames(self) -> Tables:
        """What `tables` stores, with classes still as numbers, and without the ids."""
        columns = {
            column: values
            for name, column in self.per_sample.items()
            if column and (values := getattr(self, name)) is not None
        }
        frames = {name: pl.DataFrame(self._frame(name)) for name in self.frames}
        return {"samples": pl.DataFrame(columns), **frames}

    @classmethod
    def from_stored(cls, stored: Stored) -> Self:
        """The inverse of `tables`. A null class becomes the number past the last."""
        frames = {
            name: table.with_columns(
                **{
                    column: as_indices(stored.classes, table[column])
                    for column in cls.class_columns
                    if column in table
                }
            )
            for name, table in stored.tables.items()
        }
        known = {"ids": frames["samples"]["id"], "classes": stored.classes}
        declared = {name: known[name] for name in cls._own_fields(*known)}
        return cls(**declared, **cls.fields_from(frames, stored))

    @classmethod
    def fields_from(cls, frames: Tables, stored: Stored) -> dict[str, Any]:
        """The inverse of `to_frames`."""
        samples = frames["samples"]
        fields: dict[str, Any] = {
            name: samples[column].to_numpy()
            for name, column in cls.per_sample.items()
            if column and column in samples
        }
        for name, holder in cls.frames.items():
            if isinstance(holder, str):
                fields[holder] = frames[name].drop(cls.id_column or [])
            else:
                fields |= {column: frames[name][column].to_numpy() for column in holder}
        return fields

    @classmethod
    def _own_fields(cls, *names: str) -> list[str]:
        """Those that the constructor takes. A subclass may derive its ids, or have no classes."""
        return [name for name in names if name in getattr(cls, "__dataclass_fields__", ())]

    def _frame(self, name: str) -> Any:
        holder = self.frames[name]
        if isinstance(holder, str):
            return getattr(self, holder)
        return {column: getattr(self, column) for column in holder}


class Measurements(Evidence[T]):
    """The evidence of a task that has no classes."""

    classes: list[str] = []  # noqa: RUF012


def restore(types: Iterable[type[Evidence]], stored: Stored) -> Any:
    """Stored evidence, as the first of a task's types whose frames are all there."""
    found = next(each for each in types if each.frames.keys() <= stored.tables.keys())
    return found.from_stored(stored)


def _take(values: Any, positions: Ints) -> Any:
    if isinstance(values, np.ndarray):
        return values.take(positions, axis=-1)
    if isinstance(values, pl.Series):
        return values.gather(positions)
    if isinstance(values, dict):
        return {name: _take(column, positions) for name, column in values.items()}
    return None if values is None else values.take(positions)
