"""Distances between the borders of two masks, as in Metrics Reloaded (Maier-Hein et al. 2024)."""

from typing import Any, NamedTuple

import numpy as np

from evalpipe.metrics.arrays import Bools, Floats, Ints
from evalpipe.model.errors import lacks_extra

_ROUNDING = 1 + 1e-12  # three steps of 0.1 are within 0.3


class Distances(NamedTuple):
    hd: float
    hd95: float
    assd: float
    nsd: float  # NaN without a tolerance


def surface_distances(
    truth: Bools,
    predicted: Bools,
    spacing: tuple[float, ...],
    tolerance: float | None = None,
    pooled_hd95: bool = False,
) -> Distances:
    """Neither mask is empty. Each border voxel gives its distance to the other mask's border.

    The Hausdorff distance (HD) is the largest of these, the average symmetric surface distance
    (ASSD) their mean, and the normalised surface distance (NSD) the proportion within tolerance.
    HD95 is the larger of the two masks' 95th percentiles, or the percentile of all if pooled.
    """
    if truth.flags.f_contiguous:  # as NIfTI is stored; walking memory in order is much quicker
        truth, predicted, spacing = truth.T, predicted.T, spacing[::-1]
    box = bounding_box(truth | predicted)
    ours, theirs, steps = _border(truth[box]), _border(predicted[box]), np.array(spacing)
    lists = _to_nearest(ours, theirs, steps), _to_nearest(theirs, ours, steps)
    every = np.concatenate(lists)
    return Distances(
        float(every.max()),
        max(float(np.percentile(values, 95)) for values in ([every] if pooled_hd95 else lists)),
        float(every.mean()),
        np.nan if tolerance is None else float(np.mean(every <= tolerance * _ROUNDING)),
    )


def bounding_box(mask: Bools) -> tuple[slice, ...]:
    """Of a mask that is not empty. Each axis is searched only within what the others left."""
    box: list[slice] = []
    for axis in range(mask.ndim):
        others = tuple(other for other in range(mask.ndim) if other != axis)
        held = np.flatnonzero(mask[tuple(box)].any(axis=others))
        box.append(slice(int(held[0]), int(held[-1]) + 1))
    return tuple(box)


def kd_tree() -> Any:
    try:
        from scipy.spatial import KDTree
    except ImportError:
        raise lacks_extra("Surface distances need SciPy", "medical") from None
    return KDTree


def _border(mask: Bools) -> Bools:
    """The voxels with a face neighbour outside the mask. Beyond the array is outside."""
    middle = (slice(1, -1),) * mask.ndim
    inner = mask[middle].copy()
    for axis in range(mask.ndim):
        for neighbours in (slice(None, -2), slice(2, None)):
            inner &= mask[(*middle[:axis], neighbours, *middle[axis + 1 :])]
    border = mask.copy()
    border[middle] ^= inner
    return border


def _positions(mask: Bools) -> Ints:
    return np.column_stack(np.unravel_index(np.flatnonzero(mask), mask.shape))


def _to_nearest(border: Bools, other: Bools, spacing: Floats) -> Floats:
    """A tree of the border alone is exact, and spares a distance transform of the volume."""
    apart = _positions(border & ~other)
    distances = np.zeros(np.count_nonzero(border))
    if len(apart):
        targets = _positions(other)
        tree = kd_tree()(targets * spacing, leafsize=32, balanced_tree=False, compact_nodes=False)
        # From whole steps, so that a distance does not depend on where in the volume it lies.
        steps = apart - targets[tree.query(apart * spacing)[1]]
        distances[: len(apart)] = np.sqrt(((steps * spacing) ** 2).sum(axis=1))
    return distances
