"""Finds long runs of samples with no prediction, as when a job stops early or loses a shard."""

import numpy as np

from evalpipe.metrics.arrays import Bools

_FALSE_ALARM_RATE = 1e-4
# Neighbouring frames of a video fail together, so a run in the middle must also be this long.
_SHORTEST_INNER_RUN = 0.1


def improbable_run(unanswered: Bools) -> range:
    """The longest run of unanswered samples, or an empty range if chance can explain it.

    In a random order, L given positions all hold one of the k unanswered samples of n with
    probability C(k, L) / C(n, L). Bonferroni's bound allows for the n - L + 1 possible starts.
    """
    size, count = len(unanswered), int(unanswered.sum())
    starts, ends = np.flatnonzero(np.diff(unanswered, prepend=False, append=False)).reshape(-1, 2).T
    lengths = ends - starts
    lengths[(starts > 0) & (ends < size) & (lengths < _SHORTEST_INNER_RUN * size)] = 0
    if not lengths.any():
        return range(0)
    longest = lengths.argmax()
    taken = np.arange(lengths[longest])
    chance = (size - len(taken) + 1) * np.prod((count - taken) / (size - taken))
    return range(starts[longest], ends[longest]) if chance < _FALSE_ALARM_RATE else range(0)
