"""The check for swapped classes: a few that have changed places among many.

numbering.py calls it, after it has tried to renumber or reorder all the classes.
"""

from math import sqrt

import numpy as np
import polars as pl

from evalpipe.data.checks.matches import Matches
from evalpipe.metrics.arrays import Ints

_MOST_OF_A_CLASS = 2 / 3
_FEWEST_VOTES = 3
_STANDARD_ERRORS = 3


def swapped_classes(votes: Matches, numbers: Ints) -> dict[int, int]:
    """For classes that are called by each other's names: the class that each name falls on.

    A model that cannot tell two classes apart is right on one of them, or on half of each.
    """
    called = numbers[votes.codes]
    cells = (
        pl.DataFrame({"class": votes.classes, "called": called})
        .filter(pl.col("class") >= 0)
        .group_by("class", "called")
        .len()
        .filter(pl.col("len") >= _MOST_OF_A_CLASS * pl.col("len").sum().over("class"))
        .filter(pl.col("len") >= _FEWEST_VOTES, pl.col("class") != pl.col("called"))
        .sort("class")
    )
    called_as, swapped = dict(cells.select("class", "called").iter_rows()), dict[int, int]()
    while called_as:
        path = [next(iter(called_as))]
        while path[-1] in called_as:
            path.append(called_as.pop(path[-1]))
        ring = path[path.index(path[-1]) :]
        among = np.isin(votes.classes, ring) & np.isin(called, ring)
        right = int(np.count_nonzero(among & (votes.classes == called)))
        crossed = int(among.sum()) - right
        if len(ring) > 2 and crossed - right >= _STANDARD_ERRORS * sqrt(crossed + right):
            swapped |= dict(zip(ring[1:], ring[:-1], strict=True))
    return swapped
