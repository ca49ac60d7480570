"""Shapes as labelling tools draw them: polygons and patches of pixels."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from evalpipe.metrics.arrays import Bools, Ints

Corners = tuple[float, float, float, float]
Point = tuple[float, float]

_ELLIPSE_POINTS = 180


@dataclass(frozen=True)
class Patch:
    """A bitmap within a rectangle, as run lengths along its rows, starting with unset pixels."""

    left: int
    top: int
    width: int
    height: int
    runs: Ints

    @classmethod
    def of(cls, left: int, top: int, pixels: Bools) -> "Patch":
        changes = np.flatnonzero(np.diff(pixels.ravel(), prepend=False))
        runs = np.diff(changes, prepend=0, append=pixels.size)
        return cls(left, top, pixels.shape[1], pixels.shape[0], runs)

    def pixels(self) -> Bools:
        is_set = np.arange(len(self.runs)) % 2 == 1
        return np.repeat(is_set, self.runs).reshape(self.height, self.width)

    def corners(self) -> Corners:
        """Return the bounding box of the pixels that are set."""
        pixels = self.pixels()
        xs, ys = (np.flatnonzero(pixels.any(axis=axis)).tolist() for axis in (0, 1))
        if not xs:
            return self.left, self.top, self.left, self.top
        return self.left + xs[0], self.top + ys[0], self.left + xs[-1] + 1, self.top + ys[-1] + 1


@dataclass(frozen=True)
class Outline:
    """One object's mask: the union of its parts. A polygon is x, y, x, y, …"""

    polygons: tuple[list[float], ...] = ()
    patches: tuple[Patch, ...] = ()
    normalized: bool = False

    @classmethod
    def through(cls, points: Iterable[Point]) -> "Outline":
        return cls(([number for point in points for number in point],))

    def __or__(self, other: "Outline") -> "Outline":
        return Outline(self.polygons + other.polygons, self.patches + other.patches)


def box_around(points: Sequence[Point]) -> Corners:
    """Return the bounding box, or NaN if a point is not finite, which min and max would hide."""
    xs, ys = zip(*points, strict=True)
    if not math.isfinite(sum(xs) + sum(ys)):
        return math.nan, math.nan, math.nan, math.nan
    return min(xs), min(ys), max(xs), max(ys)


def rotated(offsets: Iterable[Point], origin: Point, degrees: float) -> list[Point]:
    """Rotate offsets clockwise (with y pointing down), and add them to the origin."""
    cos, sin = _cos_and_sin(degrees)
    return [(origin[0] + x * cos - y * sin, origin[1] + x * sin + y * cos) for x, y in offsets]


def ellipse(centre: Point, radii: Point, degrees: float = 0) -> tuple[Corners, Outline]:
    """Return an ellipse's exact bounding box, and a polygon that approximates it."""
    (x, y), (rx, ry), (cos, sin) = centre, radii, _cos_and_sin(degrees)
    across, down = math.hypot(rx * cos, ry * sin), math.hypot(rx * sin, ry * cos)
    steps = (2 * math.pi * i / _ELLIPSE_POINTS for i in range(_ELLIPSE_POINTS))
    points = rotated(((rx * math.cos(t), ry * math.sin(t)) for t in steps), centre, degrees)
    return (x - across, y - down, x + across, y + down), Outline.through(points)


def _cos_and_sin(degrees: float) -> Point:
    if not math.isfinite(degrees):
        return math.nan, math.nan
    # Rounded, so that a quarter turn is exact.
    return round(math.cos(math.radians(degrees)), 15), round(math.sin(math.radians(degrees)), 15)
