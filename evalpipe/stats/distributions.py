"""The normal, t and beta distributions, without the second that importing SciPy would cost."""

import math
from collections.abc import Callable
from functools import cache, lru_cache
from statistics import NormalDist

# Past this, critical values move by parts in a million, and the continued fraction loses digits.
_MOST_FREEDOM = 1_000_000
_TINY = 1e-300


@cache
def z_for(level: float) -> float:
    """The two-sided critical value of the normal distribution."""
    return NormalDist().inv_cdf(0.5 + level / 2)


def normal_p(z: float) -> float:
    """The two-sided p-value."""
    return math.erfc(abs(z) / math.sqrt(2))


def student_p(t: float, freedom: int) -> float:
    """The two-sided p-value."""
    freedom = min(freedom, _MOST_FREEDOM)
    return _incomplete_beta(
        freedom / (freedom + t * t), t * t / (freedom + t * t), freedom / 2, 0.5
    )


@lru_cache(maxsize=4096)
def t_for(level: float, freedom: int) -> float:
    """The two-sided critical value of Student's t, by Newton's method from the normal one."""
    freedom, t = min(freedom, _MOST_FREEDOM), z_for(level)
    peak = math.exp(-_log_beta(freedom / 2, 0.5)) / math.sqrt(freedom)
    for _ in range(100):
        density = peak * math.exp(-(freedom + 1) / 2 * math.log1p(t * t / freedom))
        step = (student_p(t, freedom) - (1 - level)) / (2 * density)
        t += step
        if abs(step) < 1e-9 * t:
            break
    return t


def beta_cdf(x: float, a: float, b: float) -> float:
    """For whole a and b, also the chance of at least a successes in a + b - 1 trials."""
    return _incomplete_beta(x, 1 - x, a, b)


@lru_cache(maxsize=4096)
def beta_quantile(probability: float, a: float, b: float) -> float:
    return bisect(lambda x: beta_cdf(x, a, b) <= probability, 0, 1)


def bisect(is_inside: Callable[[float], bool], inside: float, outside: float) -> float:
    """The point between the two at which `is_inside` turns false."""
    for _ in range(52):
        middle = (inside + outside) / 2
        inside, outside = (middle, outside) if is_inside(middle) else (inside, middle)
    return outside


def _log_beta(a: float, b: float) -> float:
    return math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)


def _incomplete_beta(x: float, rest: float, a: float, b: float) -> float:
    """`rest` is 1 - x, given apart so that it keeps its digits."""
    if x <= 0 or rest <= 0:
        return float(x > 0)
    front = math.exp(a * math.log(x) + b * math.log(rest) - _log_beta(a, b))
    if x < (a + 1) / (a + b + 2):
        return front / a / _continued_fraction(x, a, b)
    return 1 - front / b / _continued_fraction(rest, b, a)


def _continued_fraction(x: float, a: float, b: float) -> float:
    """Of the incomplete beta function, by Lentz's method."""
    value, above, below = 1.0, 1.0, 0.0
    for index in range(1, 100_000):
        m = index // 2
        factor = -(a + m) * (a + b + m) if index % 2 else m * (b - m)
        term = factor * x / ((a + index - 1) * (a + index))
        above, below = (1 + term / above) or _TINY, 1 / ((1 + term * below) or _TINY)
        value *= above * below
        if index % 2 and abs(above * below - 1) < 1e-15:
            break
    return value
