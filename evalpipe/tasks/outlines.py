"""Traces the regions of a label map as SVG paths, for the explorer."""

import numpy as np

from evalpipe.metrics.arrays import Array, Ints, run_starts
from evalpipe.model.items import Shape

LONG_SIDE = 1024  # a larger map is sampled down to this before it is traced


def sampled_lines(length: int, long_side: int) -> Ints:
    """Where the sampled pixels of an axis start, and where the last one ends."""
    count = max(length * min(LONG_SIDE, long_side) // long_side, 1)
    return np.arange(count + 1) * length // count


def regions(labels: Array, xs: Ints, ys: Ints) -> dict[int, Shape]:
    """The shape of each label from 0 up. `xs` and `ys` are the coordinates of the pixels' edges."""
    labels = labels.astype(np.int64)
    centres = _centres(labels)
    shapes = {}
    for label, (x, y) in _corners(labels).items():
        x, y, (row, column) = xs[x], ys[y], centres[label]
        box = [int(x.min()), int(y.min()), int(np.ptp(x)), int(np.ptp(y))]
        centre = [float(xs[column : column + 2].mean()), float(ys[row : row + 2].mean())]
        shapes[label] = Shape(_path(x, y), box=box, centre=centre)
    return shapes


def mask_path(mask: Array, xs: Ints, ys: Ints) -> str:
    corners = _corners(mask.astype(np.int8) - 1).values()
    return "".join(_path(xs[x], ys[y]) for x, y in corners)


def _corners(labels: Array) -> dict[int, tuple[Ints, Ints]]:
    """An outline turns where an odd number of the four pixels around a point have its label."""
    padded = np.pad(labels, 1, constant_values=-1)
    a, b, c, d = padded[:-1, :-1], padded[:-1, 1:], padded[1:, :-1], padded[1:, 1:]
    y, x = np.nonzero(((a != b) | (c != d)) & ((a != c) | (b != d)))
    around = np.stack([pixels[y, x] for pixels in (a, b, c, d)]).astype(np.int64)
    keys, counts = np.unique(around * len(x) + np.arange(len(x)), return_counts=True)
    label, point = np.divmod(keys[(counts % 2 == 1) & (keys >= 0)], max(len(x), 1))
    if not len(label):
        return {}
    starts = run_starts(label)
    points = np.split(point, starts[1:])
    return {int(own): (x[at], y[at]) for own, at in zip(label[starts], points, strict=True)}


def _path(x: Ints, y: Ints) -> str:
    """Corners come row by row. Each row, and each column, joins its corners two by two."""
    by_column = np.lexsort((y, x))
    vertical = np.empty_like(by_column)
    vertical[by_column] = by_column.reshape(-1, 2)[:, ::-1].ravel()
    xs, ys, joined = x.tolist(), y.tolist(), vertical.tolist()
    parts, is_drawn = [], [False] * (len(xs) // 2)
    for edge in range(len(is_drawn)):
        if is_drawn[edge]:
            continue
        at = 2 * edge
        parts.append(f"M{xs[at]} {ys[at]}")
        while not is_drawn[at // 2]:
            is_drawn[at // 2] = True
            across = at ^ 1
            parts.append(f"h{xs[across] - xs[at]}v{ys[joined[across]] - ys[at]}")
            at = joined[across]
        parts.append("z")
    return "".join(parts)


def _centres(labels: Ints) -> dict[int, tuple[int, int]]:
    """For each label, the pixel that is farthest from its edges along its row and its column."""

    def depth(plane: Ints) -> Ints:
        starts = np.ones(plane.shape, bool)
        starts[:, 1:] = plane[:, 1:] != plane[:, :-1]
        first = np.flatnonzero(starts)
        lengths = np.diff(first, append=plane.size)
        before = np.arange(plane.size) - first.repeat(lengths)
        inside: Ints = np.minimum(before + 1, lengths.repeat(lengths) - before)
        return inside.reshape(plane.shape)

    clearance = np.minimum(depth(labels), depth(labels.T).T).ravel()
    flat = labels.ravel()
    present = np.unique(flat[run_starts(flat)])
    best = np.zeros(len(present), np.int64)
    np.maximum.at(
        best, np.searchsorted(present, flat), clearance * flat.size + np.arange(flat.size)
    )
    return {
        label: divmod(at % flat.size, labels.shape[1])
        for label, at in zip(present.tolist(), best.tolist(), strict=True)
    }
