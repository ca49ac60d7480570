"""Intervals, tests and sample sizes, as plain functions of numbers."""

import math
from bisect import bisect_left
from collections.abc import Sequence

from evalpipe.stats.distributions import beta_cdf, beta_quantile, bisect, normal_p, z_for

Interval = tuple[float, float]

# The normal quantile for 80% power.
Z_POWER = z_for(0.6)


def wilson(rate: float, trials: float, z: float) -> Interval:
    """The score interval of a proportion (Wilson 1927)."""
    centre, spread = rate + z * z / (2 * trials), 1 + z * z / trials
    half = z * math.sqrt(rate * (1 - rate) / trials + z * z / (4 * trials * trials))
    return (
        0.0 if rate == 0 else (centre - half) / spread,
        1.0 if rate == 1 else (centre + half) / spread,
    )


def clopper_pearson(successes: float, trials: float, level: float) -> Interval:
    """The exact interval of a proportion (Clopper and Pearson 1934). Counts need not be whole."""
    tail, failures = (1 - level) / 2, trials - successes
    return (
        beta_quantile(tail, successes, failures + 1) if successes > 0 else 0.0,
        1 - beta_quantile(tail, failures, successes + 1) if failures > 0 else 1.0,
    )


def on_log_scale(value: float, half_width: float, bound: float) -> Interval:
    """value ± half_width, formed on the logarithm of the distance from the metric's one bound."""
    distance = value - bound
    factor = math.exp(min(half_width / abs(distance), 50)) if distance else 1
    low, high = sorted((bound + distance / factor, bound + distance * factor))
    return low, high


def order_statistics(probability: float, samples: int, level: float) -> tuple[int, int] | None:
    """The ranks, from 1, of the sorted values that enclose a quantile. None with too few."""

    def lowest_rank(below: float) -> int:
        def is_too_high(rank: int) -> bool:
            return beta_cdf(below, rank, samples - rank + 1) < (1 + level) / 2

        return bisect_left(range(1, samples + 1), True, key=is_too_high)

    low, from_top = lowest_rank(probability), lowest_rank(1 - probability)
    return (low, samples + 1 - from_top) if low and from_top else None


def samples_for_quantile(probability: float, level: float) -> int:
    """The fewest samples on which `order_statistics` gives both limits."""
    return math.ceil(math.log((1 - level) / 2) / math.log(max(probability, 1 - probability)))


def percentile_rank(resamples: int, level: float) -> int:
    """The rank, from each end, of the limits among the sorted resamples. 0 with too few."""
    return math.ceil(round((resamples + 1) * (1 - level) / 2, 9)) - 1


def tango(only_first: int, only_second: int, trials: int, z: float) -> Interval:
    """The score interval of a difference of paired proportions (Tango 1998)."""

    def highest(gained: int, lost: int) -> float:
        def is_inside(difference: float) -> bool:
            variance = tango_variance(gained / trials, lost / trials, difference)
            return (gained - lost - trials * difference) ** 2 <= z * z * trials * variance

        return bisect(is_inside, (gained - lost) / trials, 1.0)

    return -highest(only_second, only_first), highest(only_first, only_second)


def tango_variance(gained: float, lost: float, difference: float) -> float:
    """The likeliest variance of one pair, were this the true difference. Takes proportions."""
    b = (2 - gained + lost) * difference - gained - lost
    root = math.sqrt(max(b * b + 8 * lost * difference * (1 - difference), 0))
    return max((root - b) / 2 + difference * (1 - difference), 0)


def mcnemar(only_first: int, only_second: int) -> float:
    """The p-value without continuity correction, which is that of Tango's test at 0."""
    return normal_p((only_first - only_second) / math.sqrt(only_first + only_second or 1))


def log_ratio(top: tuple[int, int], bottom: tuple[int, int], z: float) -> Interval:
    """The ratio of two independent proportions, each as (successes, trials) (Katz et al. 1978)."""
    (a, m), (b, n) = top, bottom
    ratio = (a / m) / (b / n)
    return on_log_scale(ratio, z * ratio * math.sqrt(1 / a - 1 / m + 1 / b - 1 / n), 0)


def mover_ratio(top: float, top_ci: Interval, bottom: float, bottom_ci: Interval) -> Interval:
    """The ratio of two independent values, from their own intervals (Donner and Zou 2012)."""

    def lowest(p: float, p_low: float, q: float, q_high: float) -> float:
        # Solves (p - R·q)² = (p - p_low)² + R²·(q_high - q)² for R.
        squared, constant = q**2 - (q_high - q) ** 2, p**2 - (p - p_low) ** 2
        if constant <= 0:
            return 0.0
        return constant / (p * q + math.sqrt(max((p * q) ** 2 - squared * constant, 0)))

    inverse = lowest(bottom, bottom_ci[0], top, top_ci[1])
    return lowest(top, top_ci[0], bottom, bottom_ci[1]), 1 / inverse if inverse else math.inf


def holm(p_values: Sequence[float]) -> list[float]:
    adjusted, highest = [0.0] * len(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, min(1.0, (len(p_values) - rank) * p_values[index]))
        adjusted[index] = highest
    return adjusted


def sample_size_bounds(value: float, units: float, extremes: Interval, z: float) -> Interval:
    """The mean, had z² more units all given one extreme. An infinite extreme leaves the value."""
    weight = z * z / (units + z * z)
    low, high = (value + weight * (x - value) if math.isfinite(x) else value for x in extremes)
    return low, high


def sample_size(limit: float, expected: float, level: float) -> int | None:
    """The trials at which a proportion's interval leaves out the limit with 80% power.

    For a limit L and an expected value p, n = ((z·√(L(1 - L)) + 0.84·√(p(1 - p))) / (p - L))².
    None if no number is enough: the two are equal, or the limit is 0 or 1.
    """
    if not 0 < limit < 1:
        return None
    variances = limit * (1 - limit), expected * (1 - expected)
    return sample_size_from_variances(expected - limit, *variances, level)


def sample_size_from_variances(
    margin: float, at_limit: float, at_expected: float, level: float
) -> int | None:
    """The same for any mean, from the variance of one unit at the limit and as expected."""
    spread = z_for(level) * math.sqrt(at_limit) + Z_POWER * math.sqrt(at_expected)
    return math.ceil((spread / margin) ** 2) if abs(margin) > 1e-9 * spread else None
