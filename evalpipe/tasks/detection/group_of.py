"""Open Images' second pass: group-of boxes absorb the detections that found no single object."""

import numpy as np

from evalpipe.metrics.arrays import Bools, Floats, run_starts
from evalpipe.metrics.matching import HIT, IGNORED, UNMATCHED, Matches, Pairs
from evalpipe.tasks.detection.protocols import Protocol


def with_groups(
    first: Matches, pairs: Pairs, needed: Floats, ignored: Bools, scores: Floats, protocol: Protocol
) -> Matches:
    """`pairs` gives the share of each detection that a group covers.

    A detection goes to the group that covers most of it. The best scored of a group's detections
    is its hit, if that score is above 0, and the others are ignored.
    """
    pairs = pairs[np.lexsort((pairs.object, -pairs.iou, pairs.detection))]
    pairs = pairs[run_starts(pairs.detection)]
    candidates = np.union1d(first.candidates, pairs.detection)
    outcomes = np.full((len(candidates), *first.outcomes.shape[1:]), UNMATCHED, np.int8)
    partner, iou = np.full(len(candidates), -1), np.zeros(len(candidates))
    earlier = np.searchsorted(candidates, first.candidates)
    outcomes[earlier], partner[earlier], iou[earlier] = first.outcomes, first.partner, first.iou

    rows = np.searchsorted(candidates, pairs.detection)
    for band, threshold in np.ndindex(outcomes.shape[1:]):
        is_open = outcomes[rows, band, threshold] == UNMATCHED
        is_absorbed = is_open & (pairs.iou >= needed[pairs.object, threshold])
        absorbed, at = pairs[is_absorbed], rows[is_absorbed]
        groups, best = np.unique(absorbed.object, return_index=True)
        earns = ~ignored[groups, band] & (scores[absorbed.detection[best]] > 0)
        outcomes[at, band, threshold] = IGNORED
        outcomes[at[best[earns]], band, threshold] = HIT
        if (band, threshold) == (0, protocol.reference):
            partner[at], iou[at] = absorbed.object, absorbed.iou
    return Matches(candidates, outcomes, partner, iou)
