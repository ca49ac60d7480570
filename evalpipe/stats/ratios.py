"""Intervals for a ratio of two rates on different samples, such as a likelihood ratio."""

import math

from evalpipe.model.results import Value
from evalpipe.stats.formulas import Interval


def by_logarithm(top: Value, bottom: Value, z: float) -> Interval | None:
    """exp(ln R ± z·se), with se² = 1/a - 1/m + 1/b - 1/n (Katz). None if any cell is empty."""
    variance = 0.0
    for rate in (top, bottom):
        if not rate.numerator or not rate.denominator or rate.numerator == rate.denominator:
            return None
        variance += 1 / rate.numerator - 1 / rate.denominator
    assert top.value and bottom.value
    centre, factor = top.value / bottom.value, math.exp(z * math.sqrt(variance))
    return centre / factor, centre * factor


def from_intervals(top: Value, bottom: Value) -> Interval:
    """The ratios R for which the interval of top - R·bottom holds 0 (MOVER, in Fieller's form)."""
    lowest_inverse = _lowest(bottom, top)
    return _lowest(top, bottom), 1 / lowest_inverse if lowest_inverse else math.inf


def _lowest(top: Value, bottom: Value) -> float:
    """Solves (p - R·q)² = (p - lowest p)² + R²·(highest q - q)²."""
    assert top.ci and bottom.ci and top.value is not None and bottom.value is not None
    p, q = top.value, bottom.value
    squared, constant = q**2 - (bottom.ci[1] - q) ** 2, p**2 - (p - top.ci[0]) ** 2
    if constant <= 0:
        return 0.0
    return constant / (p * q + math.sqrt(max((p * q) ** 2 - squared * constant, 0)))
