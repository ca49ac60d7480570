"""Makes a difference's interval agree with what is printed beside it."""

from evalpipe.model.results import Difference, Value

# An end at 0 itself would meet `min: 0`, so it goes past by this share of the other end.
_PAST_ZERO = 1e-3


def reconcile(entry: Difference, model: Value, baseline: Value, level: float) -> None:
    """Within what the two values' own intervals allow, and holding 0 unless the test rejects it."""
    if entry.ci is None:
        return
    low, high = entry.ci
    if model.ci and baseline.ci:
        low, high = max(low, model.ci[0] - baseline.ci[1]), min(high, model.ci[1] - baseline.ci[0])
    if entry.p_value is not None and entry.p_value >= 1 - level:
        low, high = min(low, -_PAST_ZERO * abs(high)), max(high, _PAST_ZERO * abs(low))
    if (low, high) != entry.ci:
        entry.ci, entry.ci_method = (low, high), "reconciled"
