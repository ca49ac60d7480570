"""The metrics of classes in a stated order."""

import re
from collections.abc import Sequence

import numpy as np

from evalpipe.metrics.arrays import Floats, Ints, ratio
from evalpipe.metrics.metric import Basis, Metric, Proportion, proportion_metric
from evalpipe.tasks.classification.evidence import ClassTally
from evalpipe.tasks.rows.metrics import mean_of_samples


def _steps_off(tally: ClassTally) -> Ints:
    assert tally.evidence.predicted is not None
    steps: Ints = np.abs(tally.evidence.truth - tally.evidence.predicted)
    return steps


def _weighted_kappa(name: str, power: int) -> Metric[ClassTally]:
    """1 - Σ w·O / Σ w·E, with w = |i - j| to this power, and E the counts by chance."""

    def compute(tally: ClassTally) -> float:
        steps = np.abs(np.arange(1 - tally.size, tally.size)) ** power
        by_chance = (steps * np.correlate(tally.support, tally.predicted, "full")).sum()
        return float(1 - ratio(tally.total(_steps_off(tally) ** power) * tally.n, by_chance))

    basis = Basis("samples")
    return Metric(name, compute, "one_class_only", bounds=(-1, 1), from_counts=True, basis=basis)


def _values_of(grades: Sequence[str]) -> Floats:
    """Grades that are numbers have those values. Named grades are one step apart."""
    if all(re.fullmatch(r"[+-]?\d{1,15}(\.\d+)?", grade) for grade in grades):
        values = np.array([float(grade) for grade in grades])
        if (np.diff(values) > 0).all() or (np.diff(values) < 0).all():
            return values
    return np.arange(len(grades), dtype=np.float64)


def grade_metrics(grades: Sequence[str]) -> list[Metric[ClassTally]]:
    """MAE is the mean of |true value - predicted value|. The other metrics count steps."""
    values = _values_of(grades)
    most = float(np.ptp(values)) or 1.0

    def errors(tally: ClassTally) -> Floats:
        assert tally.evidence.predicted is not None
        distances: Floats = np.abs(values[tally.evidence.truth] - values[tally.evidence.predicted])
        return distances

    near = Proportion[ClassTally](
        lambda t: (t.total(_steps_off(t) <= 1), t.n),
        both=lambda a, b: np.count_nonzero((_steps_off(a) <= 1) & (_steps_off(b) <= 1)),
    )
    return [
        _weighted_kappa("kappa_quadratic", 2),
        _weighted_kappa("kappa_linear", 1),
        mean_of_samples(
            "mae", errors, "no_samples", direction="lower", bounds=(0, most), from_counts=True
        ),
        proportion_metric("within_one_grade", near, "no_samples", from_counts=True),
    ]
