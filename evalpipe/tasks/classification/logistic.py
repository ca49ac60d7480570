"""The two unpenalised logistic fits behind the calibration slope and intercept."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from evalpipe.metrics.arrays import Bools, Floats
from evalpipe.metrics.evidence import Weights
from evalpipe.tasks.rows.scores import to_probability

_MOST_STEPS = 200
_LONGEST_STEP = 5.0  # in logits, for a typical sample
_LEAST_GAIN = 0.1  # of what the slope promises (Armijo's rule)
_CONVERGED = 1e-10  # Newton's next step is then about its square


@dataclass(frozen=True)
class Fit:
    value: float
    influence: Floats  # the value's derivative by each sample's weight


Fitter = Callable[[Floats, Bools, Weights | None], Fit | None]


def slope(logits: Floats, outcome: Bools, weights: Weights | None) -> Fit | None:
    """None unless the classes' scores overlap: otherwise the likelihood has no peak."""
    counts = np.ones(len(logits), bool) if weights is None else weights > 0
    positives, negatives = logits[outcome & counts], logits[~outcome & counts]
    if not np.isfinite(logits).all():
        return None
    if positives.min() >= negatives.max() or negatives.min() >= positives.max():
        return None
    spread = float(logits.std())
    terms = np.array([np.ones(len(logits)), (logits - logits.mean()) / spread])
    found = _last_coefficient(terms, np.zeros(len(logits)), outcome, weights)
    return Fit(found.value / spread, found.influence / spread) if found else None


def intercept(logits: Floats, outcome: Bools, weights: Weights | None) -> Fit | None:
    if not np.isfinite(logits).all():
        return None
    return _last_coefficient(np.ones((1, len(logits))), logits, outcome, weights)


def _last_coefficient(
    terms: Floats, offset: Floats, outcome: Bools, weights: Weights | None
) -> Fit | None:
    """Newton's method, halving any step that gains too little. `terms` has a row a term."""
    weights = np.ones(len(outcome)) if weights is None else weights
    sign = np.where(outcome, 1.0, -1.0)

    def margins(coefficients: Floats) -> Floats:
        # Sums rather than matrix products, whose last digits depend on the number of threads.
        found: Floats = sign * (offset + (coefficients[:, None] * terms).sum(axis=0))
        return found

    def loss(coefficients: Floats) -> float:
        return float((weights * np.logaddexp(0, -margins(coefficients))).sum())

    coefficients = np.zeros(len(terms))
    for _ in range(_MOST_STEPS):
        margin = margins(coefficients)
        missed = to_probability(-margin, "logit")
        variance = weights * missed * to_probability(margin, "logit")
        information = np.array([(terms * (row * variance)).sum(axis=1) for row in terms])
        if not np.linalg.det(information) > 0:
            return None
        inverse, gradients = np.linalg.inv(information), terms * (sign * missed)
        gradient = (gradients * weights).sum(axis=1)
        step = inverse @ gradient
        if (abs(step) <= _CONVERGED * np.maximum(abs(coefficients), 1)).all():
            influence = (inverse[-1][:, None] * gradients).sum(axis=0)
            return Fit(float((coefficients + step)[-1]), influence)
        step *= min(1, max(_LONGEST_STEP, abs(coefficients).max()) / abs(step).max())
        allowed = loss(coefficients) * (1 + 1e-12)
        while loss(coefficients + step) > allowed - _LEAST_GAIN * (gradient @ step):
            step /= 2
        coefficients = coefficients + step
    return None
