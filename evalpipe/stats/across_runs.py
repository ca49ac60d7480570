"""The mean of a value over repeats or folds, with its interval and test."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from evalpipe.stats.distributions import student_p, t_for

# A spread this small, relative to the values or to 1, is the rounding of equal numbers.
_ROUNDING = 1e-14


@dataclass(frozen=True)
class MeanOfRuns:
    value: float
    sd: float | None = None
    method: str | None = None
    standard_error: float | None = None
    degrees_of_freedom: int | None = None
    ci: tuple[float, float] | None = None
    p_value: float | None = None  # two-sided, for a mean of 0


def mean_of_runs(values: Sequence[float], folds: int, level: float) -> MeanOfRuns:
    """Student's t over n runs. `folds` is the k of a cross-validation, or 1 for plain repeats.

    Folds share training data, so the variance of their mean is s² (1/n + 1/(k - 1)) and not s²/n:
    Nadeau and Bengio (2003) for n = k, and Bouckaert and Frank (2004) for r repeats, n = rk.
    """
    count, mean = len(values), statistics.fmean(values)
    if count < 2:
        return MeanOfRuns(mean)
    sd = statistics.stdev(values)
    method = "t_repeats" if folds < 2 else "nadeau_bengio" if count == folds else "bouckaert_frank"
    if sd <= _ROUNDING * max(*map(abs, values), 1):
        return MeanOfRuns(mean, sd, method)
    error = sd * math.sqrt(1 / count + (1 / (folds - 1) if folds > 1 else 0))
    margin, p_value = t_for(level, count - 1) * error, student_p(mean / error, count - 1)
    return MeanOfRuns(mean, sd, method, error, count - 1, (mean - margin, mean + margin), p_value)
