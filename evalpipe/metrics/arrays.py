"""Array types, and the few array idioms that several tasks share."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]


def ratio(numerator: Any, denominator: Any) -> Any:
    """Division in which anything over zero is NaN, the internal mark of an undefined value."""
    return np.divide(numerator, np.where(denominator == 0, np.nan, denominator))


def mean_defined(values: Array, weights: Array | None = None) -> float:
    """The mean of the values that are not NaN; NaN when there are none."""
    defined = ~np.isnan(values)
    if weights is None:
        total, weight = values[defined].sum(), np.count_nonzero(defined)
    else:
        total, weight = (values * weights)[defined].sum(), weights[defined].sum()
    return float(total / weight) if weight else np.nan


def mean_of_classes(values: Floats) -> Any:
    """`mean_defined`, for each row when there are several."""
    if values.ndim == 1:
        return mean_defined(values)
    return ratio(np.nansum(values, axis=-1), np.count_nonzero(~np.isnan(values), axis=-1))


def totals(index: Array, weights: Array | None, size: int) -> Floats:
    """The weight that falls on each of 0..size-1. Floats hold counts exactly up to 2**53."""
    if weights is not None and weights.ndim == 2:  # each row by itself
        rows = len(weights)
        places = index + size * np.arange(rows)[:, None]
        return totals(places.ravel(), weights.ravel(), rows * size).reshape(rows, size)
    return np.bincount(index, weights, size).astype(np.float64, copy=False)


def running(values: Array) -> Array:
    """Cumulative sums with a leading zero: `running(v)[b] - running(v)[a]` sums `v[a:b]`."""
    *rows, length = values.shape
    out = np.zeros((*rows, length + 1), np.int64 if values.dtype.kind in "biu" else np.float64)
    np.cumsum(values, axis=-1, out=out[..., 1:])
    return out


def run_starts(values: Array) -> Ints:
    """Where each run of equal values begins."""
    begins = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=begins[1:])
    return np.flatnonzero(begins)


def rank_in_run(values: Array) -> Ints:
    """Each value's position within its run of equal values."""
    starts = run_starts(values)
    return np.arange(len(values)) - np.repeat(starts, np.diff(starts, append=len(values)))


def stable_order(values: Ints) -> Ints:
    """Of values from 0 up. NumPy sorts those that fit 16 bits in linear time."""
    return np.argsort(values.astype(np.min_scalar_type(values.max(initial=0))), kind="stable")


def positions_among(distinct: Ints, values: Ints) -> Ints:
    """Where each value is among the rising `distinct` ones, which hold them all."""
    if not len(distinct) or int(distinct[-1]) - int(distinct[0]) > 4 * len(values):
        return np.searchsorted(distinct, values)
    table = np.empty(distinct[-1] - distinct[0] + 1, np.int64)  # faster than a search
    table[distinct - distinct[0]] = np.arange(len(distinct))
    found: Ints = table.take(values - distinct[0])
    return found


def spans(size: int, step: int) -> Iterator[slice]:
    return (slice(start, min(start + step, size)) for start in range(0, size, step))


def transposed(matrix: Array) -> Array:
    """A copy, made in pieces that fit the cache."""
    turned = np.empty(matrix.shape[::-1], matrix.dtype)
    for span in spans(len(matrix), 512):
        turned[:, span] = matrix[span].T
    return turned


def renumbering(kept: Ints, size: int) -> Ints:
    """Old position to new position, or -1 for what is not kept."""
    new = np.full(size, -1)
    new[kept] = np.arange(len(kept))
    return new


def evenly(size: int, most: int) -> Ints:
    """At most `most` positions spread over 0..size-1, both ends included."""
    return np.unique(np.linspace(0, size - 1, min(size, most)).round().astype(np.int64))
