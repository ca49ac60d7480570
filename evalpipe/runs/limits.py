"""Turns a criterion's limits into a range for its metric, and checks that they make sense."""

from collections.abc import Iterable
from typing import NamedTuple

from evalpipe.config.metric_names import is_percentage
from evalpipe.config.models import Criterion
from evalpipe.data.job import Job
from evalpipe.metrics.metric import Metric
from evalpipe.model.errors import InputError, examples
from evalpipe.model.wording import exact


class Limits(NamedTuple):
    min: float | None
    max: float | None


def limits_of(job: Job, index: int, metric: Metric) -> Limits:
    """The limits of the criterion at `index`. `max_drop` becomes a limit on the difference."""
    criterion, place = job.config.criteria[index], job.loaded.place("criteria", index)
    name, typed = criterion.metric, job.loaded.document.tree["criteria"][index]
    in_percent = isinstance(typed, dict) and any(
        is_percentage(typed.get(key)) for key in ("min", "max", "max_drop")
    )
    if in_percent and metric.bounds[1] > 1 and metric.provider is None and not metric.is_fraction:
        raise InputError(
            place,
            f"'{name}' is not a proportion, so its limit cannot be a percentage",
            "Write a plain number.",
            "invalid_setting",
        )
    if criterion.max_drop is not None and metric.ideal is not None:
        raise InputError(
            place,
            f"'{name}' is best at {metric.ideal:g}, so `max_drop` does not apply to it",
            "Use `min` and `max`.",
            "invalid_setting",
        )
    limits, (low, high) = _as_range(criterion, metric), _possible(criterion, metric)
    for limit in limits:
        if limit is not None and metric.is_fraction and abs(limit) >= 1:
            raise InputError(
                place,
                f"'{name}' is a fraction, so the limit {limit:g} would mean {limit:.0%}",
                "Write ten percent as 0.1 or 10%.",
                "invalid_setting",
            )
        if limit is not None and not low <= limit <= high:
            raise InputError(
                place,
                f"the limit {limit:g} is outside the range of '{name}', {low:g} to {high:g}",
                "Write a proportion as 0.9 or 90%, not 90.",
                "invalid_setting",
            )
    # An earlier release allowed this, and its runs must still be recomputed. They get the doubt.
    if criterion.required and not any(_binding(criterion, metric)) and not job.is_earlier_run:
        what = "difference" if criterion.baseline else "gap" if criterion.gap else "value"
        raise InputError(
            place,
            f"this criterion on '{name}' cannot fail, since the {what} is always between "
            f"{low:g} and {high:g}",
            "For a loss of at most one point, write `max_drop: 1%`."
            if criterion.baseline
            else "Set a limit within that range, or add `required: false` to show the value only.",
            "invalid_setting",
        )
    if (expected := criterion.expected) is not None:
        is_above = expected >= low if limits.min is None else expected > limits.min
        is_below = expected <= high if limits.max is None else expected < limits.max
        if not (is_above and is_below and low <= expected <= high):
            raise InputError(
                place,
                f"`expected` is {expected:g}, so no sample size could show that the limit is met",
                "Give the value that you expect, within the limit. With a baseline, it is the "
                "model's value minus the baseline's.",
                "invalid_setting",
            )
    return limits


def doubt_one_sided_limits(job: Job, criteria: Iterable[tuple[Criterion, Metric]]) -> None:
    """The worst model meets `max` on accuracy or bias, unless another criterion adds a `min`."""
    sides = [(c, metric, side) for c, metric in criteria for side in _bad_sides(c, metric)]

    def subject(criterion: Criterion) -> dict[str, object]:
        return criterion.model_dump(exclude={"min", "max", "max_drop", "expected", "expected_sd"})

    guarded = [(subject(c), side) for c, metric, side in sides if _binding(c, metric)[side]]
    unguarded = [
        (c, metric, side) for c, metric, side in sides if (subject(c), side) not in guarded
    ]
    if unguarded:
        first, metric, side = unguarded[0]
        limit, details = (first.min if side else first.max) or 0, {}
        if metric.ideal is not None and not first.gap:
            limit = round((0 if first.baseline else 2 * metric.ideal) - limit, 12)
            details = {"ideal": exact(metric.ideal)}
        line = f"{('min', 'max')[side]}: {exact(limit)}"
        if first.baseline and not details:
            line = f"max_drop: {exact(abs(limit))}"
        names = examples(dict.fromkeys(c.metric for c, _, _ in unguarded))
        job.findings.add("limit_on_good_side", len(unguarded), metrics=names, line=line, **details)


def _as_range(criterion: Criterion, metric: Metric) -> Limits:
    if (drop := criterion.max_drop) is None:
        return Limits(criterion.min, criterion.max)
    return Limits(0 - drop, None) if metric.direction == "higher" else Limits(None, drop)


def _possible(criterion: Criterion, metric: Metric) -> tuple[float, float]:
    low, high = metric.bounds
    if criterion.baseline or criterion.gap:
        return (0 if criterion.gap else low - high), high - low
    return low, high


def _binding(criterion: Criterion, metric: Metric) -> tuple[bool, bool]:
    """Whether some possible value is below the lower limit, and whether one is above the upper."""
    (lowest, highest), (low, high) = _as_range(criterion, metric), _possible(criterion, metric)
    return lowest is not None and lowest > low, highest is not None and highest < high


def _bad_sides(criterion: Criterion, metric: Metric) -> tuple[int, ...]:
    """0 where low values are bad, and 1 where high ones are."""
    if criterion.gap is not None:
        return (1,)
    return (0, 1) if metric.ideal is not None else (int(metric.direction == "lower"),)
