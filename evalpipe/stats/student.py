"""Student's t distribution, without the second that importing SciPy would add to every run."""

import math
from functools import lru_cache

# Past this, critical values move by parts in a million, and the fraction below loses digits.
_MOST_FREEDOM = 1_000_000


def two_sided_p(t: float, freedom: int) -> float:
    if t == 0:
        return 1.0
    freedom = min(freedom, _MOST_FREEDOM)
    a, b = freedom / 2, 0.5
    x, rest = freedom / (freedom + t * t), t * t / (freedom + t * t)
    log_beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    front = math.exp(-a * math.log1p(t * t / freedom) - log_beta) * math.sqrt(rest)
    if x < (a + 1) / (a + b + 2):
        return front / a / _fraction(x, a, b)
    return 1 - front / b / _fraction(rest, b, a)


@lru_cache(maxsize=1024)
def critical_value(level: float, freedom: int) -> float:
    low, high = 0.0, 1e5
    for _ in range(64):
        middle = (low + high) / 2
        low, high = (middle, high) if two_sided_p(middle, freedom) > 1 - level else (low, middle)
    return high


def _fraction(x: float, a: float, b: float) -> float:
    """The continued fraction of the incomplete beta function, from its 200th term upwards."""
    value = 1.0
    for m in range(100, 0, -1):
        value = 1 + m * (b - m) * x / ((a + 2 * m - 1) * (a + 2 * m)) / value
        value = 1 - (a + m - 1) * (a + b + m - 1) * x / ((a + 2 * m - 2) * (a + 2 * m - 1)) / value
    return value
