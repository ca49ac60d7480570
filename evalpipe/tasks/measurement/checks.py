"""A warm-up or a drift: values that depend on when they were measured."""

import math

import numpy as np
import polars as pl

from evalpipe.metrics.arrays import Floats
from evalpipe.metrics.sorted_values import SortedValues
from evalpipe.model.findings import Findings

_FEWEST_VALUES = 10
_BEYOND_CHANCE = 4  # standard errors
_LEAST_WARMUP, _LEAST_DRIFT = 0.02, 0.05  # of the later values' median


def check_steady_state(values: Floats, warmup: int, findings: Findings) -> None:
    """`warmup` rows have already been left out."""
    if len(values) < _FEWEST_VALUES:
        return
    length = _warmup_length(values)
    start, rest = values[:length], values[length:]
    if not 0 < length < len(values) // 3 or _drifts(rest):  # too long for a warm-up
        if _drifts(values):
            first, last = _thirds(values)
            findings.add("drift", len(first), **_medians(first, last))
    elif _differ(start, rest, _LEAST_WARMUP) or _stands_apart(start[0], rest):
        findings.add(
            "warmup_included", length, warmup=str(warmup + length), **_medians(start, rest)
        )


def without_slice_effects(values: Floats, slices: list[pl.Series]) -> Floats:
    """A log that is ordered by batch size, say, has steps that are no drift."""
    if not slices:
        return values
    frame = pl.DataFrame({"value": values, **{f"by{n}": s for n, s in enumerate(slices)}})
    value = pl.col("value")
    levelled = value - value.median().over(pl.exclude("value")) + value.median()
    return frame.select(levelled).to_series().to_numpy()


def _warmup_length(values: Floats) -> int:
    """The MSER rule (White 1997): the cut that leaves the mean its smallest standard error."""
    backwards = (values - np.median(values))[::-1]
    sizes = np.arange(1.0, len(values) + 1)
    squares = np.cumsum(backwards**2) - np.cumsum(backwards) ** 2 / sizes
    return int((squares / sizes**2)[::-1][: len(values) // 2].argmin())


def _thirds(values: Floats) -> tuple[Floats, Floats]:
    third = len(values) // 3
    return values[:third], values[-third:]


def _drifts(values: Floats) -> bool:
    return _differ(*_thirds(values), _LEAST_DRIFT)


def _differ(earlier: Floats, later: Floats, least: float) -> bool:
    """By Wilcoxon's rank-sum test, and by enough to matter."""
    m, n = len(earlier), len(later)
    ranks = SortedValues(np.concatenate([earlier, later])).ranks()
    z = (ranks[:m].sum() - m * (m + n) / 2) / math.sqrt(m * n * (m + n + 1) / 12)
    change = abs(np.median(earlier) - np.median(later))
    return bool(abs(z) > _BEYOND_CHANCE and change > least * abs(np.median(later)))


def _stands_apart(first: float, rest: Floats) -> bool:
    """A warm-up of a few rows is too short for a test of ranks, but lies far outside the rest."""
    margin = max(np.ptp(rest), _LEAST_WARMUP * abs(np.median(rest)))
    return not rest.min() - margin <= first <= rest.max() + margin


def _medians(earlier: Floats, later: Floats) -> dict[str, str]:
    first, last = (float(f"{np.median(part):.4g}") for part in (earlier, later))
    return {"earlier": f"{first:,.12g}", "later": f"{last:,.12g}"}
