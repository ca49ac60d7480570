"""Intervals that hold near a metric's edge, from a standard error and the units behind it.

A standard error is smallest in just the test sets that flatter a model. So each end is judged by
the spread that the metric would have at that end, as in Wilson's interval. And since any kind of
failure rarer than z² in n units may be absent from n of them, each end leaves room for that many.
"""

import math
from dataclasses import dataclass, replace

from evalpipe.metrics.metric import Metric
from evalpipe.stats import formulas, student
from evalpipe.stats.formulas import Interval
from evalpipe.stats.units import Size

NO_SPREAD = 1e-12
# DeLong's interval holds its rate while it lies within this many half-widths of the score one.
_DELONG_HOLDS = 0.04
# On a handful of units, Student's t would widen an interval faster than a gain raises it. The room
# for unseen units is wide by then, so a count or a bounded difference widens by at most this much.
_MOST_CAUTION = 1.5
# Among fewer units, mending one raises the draws' spread enough to lower a limit.
_FEWEST_TO_TRUST_DRAWS = 6
# A skewed mean's limit moves by (2z² + 1) / 3z² of what a score interval moves it (Edgeworth).
_SKEW_SHARE = 0.75
# A rare class drops out of some draws, which shows this much of the variance that its units hide:
# a class of one unit is in 1 - 1/e of them.
_SHOWN_BY_DROPPING = (1 - 1 / math.e) / math.e


@dataclass(frozen=True)
class Uncertainty:
    seen: float  # the standard error that the units show; NaN when they are too few to show one
    size: Size
    level: float
    is_unbiased: bool = False  # whether `seen` already allows for the number of units
    of_rows: bool = False  # a closed form on single rows, each of which can well fail whole
    draws: int | None = None

    @property
    def varies(self) -> bool:
        return self.seen > NO_SPREAD and math.isfinite(self.error)

    @property
    def has_few_units_to_draw(self) -> bool:
        return self.draws is not None and self.size.effective < _FEWEST_TO_TRUST_DRAWS

    @property
    def error(self) -> float:
        inflation = 1 if self.is_unbiased else self.size.inflation
        if self.draws and self.size.classes > 2 and math.isfinite(inflation):
            inflation = 1 / (1 - (1 - 1 / inflation) * (1 - _SHOWN_BY_DROPPING))
        return self.seen * math.sqrt(inflation)

    @property
    def freedom(self) -> int:
        """A standard error is itself uncertain, from few units and from few draws."""
        freedom = max(self.size.effective - 1, 1)
        if self.draws:
            freedom = 1 / (1 / freedom + 1 / (self.draws - 1))
        # Two digits are plenty, and let a thousand classes share a few critical values.
        return max(round(float(f"{freedom:.2g}")), 1)

    @property
    def z(self) -> float:
        return formulas.z_for(self.level)

    @property
    def half_width(self) -> float:
        return student.critical_value(self.level, self.freedom) * self.error if self.varies else 0

    @property
    def limited_half_width(self) -> float:
        return min(self.half_width, _MOST_CAUTION * self.z * self.seen) if self.varies else 0

    @property
    def unseen(self) -> float:
        """The largest share of units that could be of a kind which the test set lacks."""
        return self.z**2 / (self.size.effective + self.z**2)


def of_value(value: float, uncertainty: Uncertainty, metric: Metric) -> Interval:
    low, high = metric.reach
    if math.isfinite(high - low):
        scaled = replace(uncertainty, seen=uncertainty.seen / (high - low))
        ends = _of_rate((value - low) / (high - low), scaled)
        return low + (high - low) * ends[0], low + (high - low) * ends[1]
    if metric.is_count:
        return _of_count(value, uncertainty)
    usual = formulas.in_range(value, uncertainty.half_width, metric.bounds)
    if math.isinf(low) and math.isinf(high) and uncertainty.varies:
        return usual
    open_reach = _open_reach(value)
    down, up = (abs(end - value) if math.isfinite(end) else open_reach for end in (low, high))
    return hull(usual, (value - down * uncertainty.unseen, value + up * uncertainty.unseen))


def _of_rate(rate: float, uncertainty: Uncertainty) -> Interval:
    """Wilson's interval, on the number of trials that would give this standard error."""
    rate, units = min(max(rate, 0.0), 1.0), uncertainty.size.effective
    room = rate * (1 - uncertainty.unseen), 1 - (1 - rate) * (1 - uncertainty.unseen)
    spread = rate * (1 - rate)
    if not uncertainty.varies or not spread:
        shows_nothing = math.isnan(uncertainty.seen) or math.isinf(uncertainty.size.inflation)
        return hull(room, formulas.wilson(rate, units, uncertainty.z)) if shows_nothing else room
    # Units that each pass or fail whole vary most, so caution about the error stops there.
    fewest = min(spread / uncertainty.seen**2, units)
    trials = max(spread * (uncertainty.z / uncertainty.half_width) ** 2, fewest)
    if uncertainty.has_few_units_to_draw:
        trials = min(trials, units)
    ends = hull(room, formulas.wilson(rate, trials, uncertainty.z))
    return hull(ends, _by_failures(rate, uncertainty)) if uncertainty.of_rows else ends


def _by_failures(rate: float, uncertainty: Uncertainty) -> Interval:
    """The score interval when the whole way to each end comes from units that fail, or succeed.

    A few positives that score far too low are the usual cause of a lower AUC or AP, and they skew
    it more than a proportion is skewed. For a proportion, this too is Wilson's interval.
    """

    def lowest(rate: float) -> float:
        # (rate - end)² = z² (error² · end / rate + end · (rate - end) / units), solved for end.
        failures = uncertainty.z**2 / uncertainty.size.effective
        middle = rate + ((uncertainty.z * uncertainty.error) ** 2 / rate + failures * rate) / 2
        return rate**2 / (middle + math.sqrt(max(middle**2 - (1 + failures) * rate**2, 0)))

    return lowest(rate), 1 - lowest(1 - rate)


def _of_count(count: float, uncertainty: Uncertainty) -> Interval:
    """The score interval of a count whose variance grows with its mean."""
    unseen, total = uncertainty.unseen, max(uncertainty.size.total, 1)
    room = count * (1 - unseen), count + total * unseen
    if not count:
        return room
    shift = uncertainty.limited_half_width**2 / count / 2
    half = math.hypot(uncertainty.limited_half_width, shift)
    return hull(room, (count + shift - half, count + shift + half))


def of_difference(
    difference: float, baseline: float, uncertainty: Uncertainty, metric: Metric
) -> Interval:
    low, high = metric.reach
    width, half = high - low, uncertainty.limited_half_width
    if math.isfinite(width):
        if uncertainty.has_few_units_to_draw:  # the two values' own intervals then set both ends
            return -width, width
        reach = max(baseline - low, high - baseline)
    elif metric.is_count:
        reach = max(uncertainty.size.total, 1)
    else:
        reach, half = _open_reach(baseline), uncertainty.half_width
        if math.isinf(low) and math.isinf(high) and half:
            return difference - half, difference + half
    inward = outward = half
    if half and difference:
        # If every disagreement favours one model, they are a count, with a count's score interval.
        # `one_sided` is 1 unless the variance is too large for that, at one unit a disagreement.
        shift = half**2 / abs(difference) / 2
        step = reach / uncertainty.size.effective
        one_sided = min(abs(difference) * step / uncertainty.seen**2, 1)
        # It is an overestimate, so it widens the far end sooner than it narrows the near one.
        far, near = _SKEW_SHARE * shift * one_sided**2, shift * one_sided**6
        outward, inward = math.hypot(half, far) + far, math.hypot(half, near) - near
    room = reach * uncertainty.unseen
    inward, outward = max(inward, room), max(outward, room)
    down, up = (inward, outward) if difference > 0 else (outward, inward)
    return max(difference - down, -width), min(difference + up, width)


def towards_delong(score: Interval, delong: Interval) -> Interval:
    """DeLong's interval where it holds, fading into the score interval so that no end jumps."""
    half = (delong[1] - delong[0]) / 2
    gap = max(delong[0] - score[0], score[1] - delong[1]) / half
    if gap <= _DELONG_HOLDS:
        return delong
    part = min(gap / _DELONG_HOLDS - 1, 1)
    low, high = (own + part * (other - own) for own, other in zip(delong, score, strict=True))
    return low, high


def p_value(difference: float, uncertainty: Uncertainty) -> float | None:
    """Student's t, but never below what the sign test gives when every unit agrees."""
    least = min(2.0 ** (1 - uncertainty.size.count), 1.0)
    if uncertainty.varies:
        return max(student.two_sided_p(difference / uncertainty.error, uncertainty.freedom), least)
    if abs(difference) <= NO_SPREAD:
        return 1.0
    return least if uncertainty.seen <= NO_SPREAD else None


def hull(first: Interval, second: Interval) -> Interval:
    return min(first[0], second[0]), max(first[1], second[1])


def _open_reach(value: float) -> float:
    """A metric without a bound has no worst case, so an unseen unit is taken to double it."""
    return max(abs(value), 1.0)
