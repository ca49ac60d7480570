"""The counts behind a paired test of two proportions."""

import numpy as np

from evalpipe.metrics.evidence import Evidence
from evalpipe.metrics.metric import Proportion


def paired_counts(proportion: Proportion, model: Evidence, baseline: Evidence) -> list[list[int]]:
    """By class: the model's numerator, the baseline's, what is in both, and the denominator."""
    assert proportion.both is not None
    (first, trials), (second, _) = proportion.parts(model.plain), proportion.parts(baseline.plain)
    if np.isnan(first).all() or np.isnan(second).all():
        return []
    both = proportion.both(model.plain, baseline.plain)
    columns = np.broadcast_arrays(np.atleast_1d(first), second, both, trials)
    counts: list[list[int]] = np.nan_to_num(columns).T.astype(np.int64).tolist()
    return counts
