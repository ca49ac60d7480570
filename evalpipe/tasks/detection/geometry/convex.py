"""The area that two convex shapes share. Shapely gives the same, several times more slowly."""

import numpy as np

from evalpipe.metrics.arrays import Floats


def shared_area(ours: Floats, theirs: Floats) -> Floats:
    """Of pairs of shapes (pair × corner × (x, y)), wound either way.

    Ours is cut along each side of theirs. What lies outside is laid flat on that side, where it
    has no area, so that every shape keeps the same number of points.
    """
    x, y = (ours - theirs[:, :1]).T
    corners = (theirs - theirs[:, :1]).transpose(1, 2, 0)
    inward = np.sign(_signed_area(*corners.transpose(1, 0, 2)))
    for start, stop in zip(corners, np.roll(corners, -1, axis=0), strict=True):
        along = (stop - start) / np.hypot(*(stop - start))
        normal_x, normal_y = -along[1] * inward, along[0] * inward
        depth = (x - start[0]) * normal_x + (y - start[1]) * normal_y
        following = np.roll(depth, -1, axis=0)
        crosses = (depth < 0) != (following < 0)
        share = np.divide(depth, depth - following, out=np.zeros_like(depth), where=crosses)
        x, y, depth = (_with_crossings(values, share) for values in (x, y, depth))
        outside = depth.clip(max=0)
        x, y = x - outside * normal_x, y - outside * normal_y
    return np.abs(_signed_area(x, y))


def _with_crossings(values: Floats, share: Floats) -> Floats:
    """After each point comes one this share of the way to the next."""
    between = values + share * (np.roll(values, -1, axis=0) - values)
    return np.stack([values, between], axis=1).reshape(2 * len(values), values.shape[1])


def _signed_area(x: Floats, y: Floats) -> Floats:
    area: Floats = (x * np.roll(y, -1, axis=0) - y * np.roll(x, -1, axis=0)).sum(axis=0) / 2
    return area
