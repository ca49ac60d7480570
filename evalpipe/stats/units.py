"""Counts the independent units (samples, images or groups) in a metric's denominator."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from evalpipe.metrics.arrays import Array, Floats, Ints, totals
from evalpipe.metrics.evidence import Evidence, Side
from evalpipe.metrics.metric import Basis, Holder, Metric


@dataclass(frozen=True)
class Size:
    """How much stands behind one value."""

    count: int  # units in the denominator; for two classes that weigh the same, the smaller's
    effective: float  # the count when units weigh the same, and less when a few weigh most
    # The spread among n units shows only (n - 1) / n of their variance. This restores the rest.
    inflation: float
    total: float  # the rows, objects or pixels that the units hold
    # The n of intervals and of the sample-size rule. It is the count, but at most K times the
    # rarest of K classes that weigh the same, and at most `effective` under sampling weights.
    units: int


@dataclass(frozen=True)
class _Holdings:
    """One entry for each unit and class that it holds."""

    unit: Ints
    label: Ints
    amount: Floats
    classes: int

    def by_class(self, values: Floats | None) -> Floats:
        return totals(self.label, values, self.classes)

    @cached_property
    def total(self) -> Floats:
        return self.by_class(self.amount)

    @cached_property
    def count(self) -> Floats:
        return self.by_class(None)

    @cached_property
    def concentration(self) -> Floats:
        """By class: Σw² of the units' shares w. Its inverse is Kish's effective number."""
        return self.by_class((self.amount / self.total[self.label]) ** 2)


class Units:
    def __init__(self, evidence: Evidence, groups: Ints | None) -> None:
        self.evidence, self.groups = evidence, groups
        self._holdings: dict[Holder, _Holdings] = {}
        self._sizes: dict[tuple[Basis, bool], list[Size]] = {}

    def __len__(self) -> int:
        return len(self.evidence) if self.groups is None else int(self.groups.max(initial=-1)) + 1

    def by_class(self) -> list[int]:
        """How many units hold each class in their truth."""
        return [int(count) for count in self._held("truth").count]

    def behind(self, metric: Metric) -> list[Size]:
        """One size for each of the metric's values."""
        return self._measured(metric.rests_on, metric.per_class)

    def _measured(self, basis: Basis, per_class: bool) -> list[Size]:
        if (basis, per_class) not in self._sizes:
            if basis.holder == "samples":
                sizes = [self._all] * (len(self.evidence.classes) if per_class else 1)
            elif per_class:
                sizes = self._of_classes(basis)
            elif basis.of_class is not None:
                sizes = [self._of_classes(basis)[basis.of_class]]
            else:
                sizes = [self._overall(basis)]
            if self.evidence.sample_weights() is not None:
                sizes = [replace(s, units=min(s.units, round(s.effective))) for s in sizes]
            self._sizes[basis, per_class] = sizes
        return self._sizes[basis, per_class]

    @cached_property
    def _weights(self) -> Floats:
        """Of each unit."""
        weights = self.evidence.sample_weights()
        if self.groups is not None:
            return totals(self.groups, weights, len(self))
        return np.ones(len(self)) if weights is None else weights

    @cached_property
    def _all(self) -> Size:
        return _pooled(self._weights)

    def _held(self, holder: Holder) -> _Holdings:
        if holder not in self._holdings:
            self._holdings[holder] = self._gather(holder)
        return self._holdings[holder]

    def _gather(self, holder: Holder) -> _Holdings:
        evidence, classes = self.evidence, len(self.evidence.classes)
        amount: Array | None
        if callable(holder):
            (sample, label), amount = holder(evidence.plain), None
        else:
            side: Side = "predicted" if holder == "predicted" else "truth"
            (sample, label), amount = evidence.presence(side), evidence.amounts(side)
        amount = np.ones(len(sample)) if amount is None else amount.astype(np.float64)
        if (weights := evidence.sample_weights()) is not None:
            amount = amount * weights[sample]
        unit = sample if self.groups is None else self.groups[sample]
        if not (kept := (label < classes) & (amount > 0)).all():
            unit, label, amount = unit[kept], label[kept], amount[kept]
        unit, label = unit.astype(np.int64, copy=False), label.astype(np.int64, copy=False)
        if not (unit[1:] > unit[:-1]).all():
            pairs, position = np.unique(unit * classes + label, return_inverse=True)
            unit, label = np.divmod(pairs, classes)
            amount = totals(position, amount, len(pairs))
        return _Holdings(unit, label, amount, classes)

    def _overall(self, basis: Basis) -> Size:
        held = self._held(basis.holder)
        if not len(held.unit):
            return self._all
        if basis.pooled:
            return _pooled(totals(held.unit, held.amount, len(self)))
        shares = totals(held.unit, held.amount / held.total[held.label], len(self))
        together, present = _pooled(shares), held.count > 0
        rarest, classes = int(held.count[present].min()), int(present.sum())
        count = rarest if classes == 2 else together.count
        concentrations = held.concentration[present].tolist()
        size = _size(count, float(held.total.sum()), concentrations, together.effective)
        return replace(size, units=min(count, classes * rarest))

    def _of_classes(self, basis: Basis) -> list[Size]:
        held = self._held(basis.holder)
        if basis.part == "class":
            columns = zip(held.count, held.total, held.concentration, strict=True)
            sizes = [_size(int(n), total, [own]) if n else None for n, total, own in columns]
        else:
            sizes = self._with_rest(held, basis.part == "both")
        # A class with no truth can still have a value, such as an F1 of 0, from its predictions.
        if basis == Basis() and None in sizes:
            predicted = self._measured(Basis("predicted"), True)
            return [own or other for own, other in zip(sizes, predicted, strict=True)]
        return [size or self._all for size in sizes]

    def _with_rest(self, held: _Holdings, both: bool) -> list[Size | None]:
        """For the samples outside each class, alone or weighing as much as those within it."""
        weights = self._weights
        whole, rest = weights[held.unit], weights.sum() - held.total
        outside = whole - held.amount
        # Units without the class are most of them, so they are counted by subtraction.
        squares = (weights**2).sum() - held.by_class(whole**2 - outside**2)
        counts = np.count_nonzero(weights) - held.by_class(1.0 * np.isclose(whole, held.amount))
        shared = held.by_class(held.amount * outside)

        def size(index: int) -> Size | None:
            count = int(min(counts[index], held.count[index]) if both else counts[index])
            if not count:
                return None
            others = squares[index] / rest[index] ** 2
            if not both:
                return _size(count, rest[index], [others])
            own, total = held.concentration[index], held.total[index]
            together = 4 / (own + others + 2 * shared[index] / total / rest[index])
            return _size(count, total + rest[index], [own, others], together)

        return [size(index) for index in range(held.classes)]


def _pooled(amounts: Floats) -> Size:
    total = float(amounts.sum())
    concentration = float((amounts * amounts).sum()) / total**2 if total else 1.0
    return _size(int(np.count_nonzero(amounts)), total, [concentration])


def _size(
    count: int, total: float, concentrations: Sequence[float], together: float = math.inf
) -> Size:
    """Of a mean over K classes, each of n = 1 / concentration effective units.

    A unit of the smallest class weighs as one of K · n would, unless the classes share their units
    and so have fewer `together`. Of the variance Σ 1/n, the units' spread shows Σ (n - 1)/n².
    """
    whole, squares = sum(concentrations), sum(part * part for part in concentrations)
    effective = min(len(concentrations) / max(concentrations), together)
    inflation = whole / (whole - squares) if whole - squares > 1e-9 * whole else math.inf
    return Size(count, float(effective), float(inflation), float(total), count)
