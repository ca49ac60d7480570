"""Compares scores with a threshold in the scores' own precision, as NumPy and PyTorch do."""

import numpy as np

from evalpipe.metrics.arrays import Array, Bools

_SCORES_SAMPLED = 1000


def in_precision_of(scores: Array, threshold: float) -> float:
    """The lowest score that meets the threshold. A float32 0.7 is 0.69999998807907, and meets 0.7.

    The values show the precision and the array's type does not, because scores keep these digits
    when they are widened or written to JSON.
    """
    sample = scores.flat[:_SCORES_SAMPLED]
    # Above these limits, a rounded threshold can be an ordinary number such as 8208 or 128.375.
    for narrow, limit in ((np.float16, 1), (np.float32, 2**13)):
        if abs(threshold) >= limit:
            continue
        rounded = narrow(threshold)
        if float(rounded) < threshold and float(str(rounded)) == threshold:
            with np.errstate(over="ignore"):
                is_narrow = np.array_equal(sample.astype(narrow), sample, equal_nan=True)
            if is_narrow and (scores == float(rounded)).any():
                return float(rounded)
    return threshold


def meets(scores: Array, threshold: float) -> Bools:
    """Whether each score is at or above the threshold."""
    return scores >= np.float64(in_precision_of(scores, threshold))
