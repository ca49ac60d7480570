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
    """Maps each predicted class that is part of a swap to the true class that it stands for.

    This is not mere confusion: a model that confuses two classes is still right half of the time.
    """
    predicted = numbers[votes.codes]
    cells = (
        pl.DataFrame({"class": votes.classes, "predicted": predicted})
        .filter(pl.col("class") >= 0)
        .group_by("class", "predicted")
        .len()
        .filter(pl.col("len") >= _MOST_OF_A_CLASS * pl.col("len").sum().over("class"))
        .filter(pl.col("len") >= _FEWEST_VOTES, pl.col("class") != pl.col("predicted"))
        .sort("class")
    )
    predicted_as, swapped = dict(cells.select("class", "predicted").iter_rows()), dict[int, int]()
    while predicted_as:
        path = [next(iter(predicted_as))]
        while path[-1] in predicted_as:
            path.append(predicted_as.pop(path[-1]))
        cycle = path[path.index(path[-1]) :]
        among = np.isin(votes.classes, cycle) & np.isin(predicted, cycle)
        right = int(np.count_nonzero(among & (votes.classes == predicted)))
        crossed = int(among.sum()) - right
        if len(cycle) > 2 and crossed - right >= _STANDARD_ERRORS * sqrt(crossed + right):
            swapped |= dict(zip(cycle[1:], cycle[:-1], strict=True))
    return swapped
