"""Pairs of a predicted label and a true class, used to test how the labels are numbered."""

from dataclasses import dataclass
from math import sqrt

import numpy as np
import polars as pl

from evalpipe.metrics.arrays import Ints, run_starts

_LEAST_KAPPA = 0.2
_STANDARD_ERRORS = 2.5


@dataclass(frozen=True)
class Matches:
    """One entry per row, per object with a matching box, or per pair of values in an image.

    Methods take `numbers`: the class number that a candidate numbering gives each label, or -1.
    """

    codes: Ints  # positions among the labels
    classes: Ints  # the truth's class numbers
    pixels: Ints | None = None
    images: Ints | None = None  # with `pixels`

    def __len__(self) -> int:
        return len(self.codes)

    def agreement(self, numbers: Ints) -> float:
        right = (numbers[self.codes] == self.classes) & (self.classes >= 0)
        return float(np.average(right, weights=self.pixels))

    def is_informative(self, numbers: Ints) -> bool:
        """Whether agreement is clearly above chance, by Cohen's kappa."""
        chance = self._chance(numbers)
        beyond_chance = self.agreement(numbers) - chance
        return len(np.unique(self.classes)) == 1 or beyond_chance >= _LEAST_KAPPA * (1 - chance)

    def beats_chance(self, numbers: Ints, fitted: int = 0) -> bool:
        """Whether votes agree beyond chance, after deducting one hit per `fitted` label."""
        chance, agreement = self._chance(numbers), self.agreement(numbers) - fitted / len(self)
        margin = _STANDARD_ERRORS * sqrt(chance * (1 - chance) / len(self))
        return agreement - chance > max(margin, _LEAST_KAPPA * (1 - chance))

    def votes(self) -> "Matches":
        """Entries of equal weight: each class of an image votes once, for its commonest label."""
        if self.pixels is None or self.images is None:
            return self
        order = np.lexsort((-self.pixels, self.classes, self.images))
        regions = self.images[order] * (self.classes.max(initial=0) + 2) + self.classes[order]
        commonest = order[run_starts(regions)]
        return Matches(self.codes[commonest], self.classes[commonest])

    def best_order(self, numbers: Ints) -> Ints:
        """Assigns each label the class that most of its votes have, with one label per class.

        A label that has no such class keeps the one in `numbers` if that is free, or else gets -1.
        """
        cells = (
            pl.DataFrame({"code": self.codes, "class": self.classes, "now": numbers[self.codes]})
            .filter(pl.col("class") >= 0)
            .group_by("code", "class", moves=pl.col("class") != pl.col("now"))
            .len()
            .sort("len", "moves", "code", "class", descending=[True, False, False, False])
            .unique("code", keep="first", maintain_order=True)
            .unique("class", keep="first", maintain_order=True)
        )
        order = np.where(np.isin(numbers, cells["class"].to_numpy()), -1, numbers)
        order[cells["code"].to_numpy()] = cells["class"].to_numpy()
        return order

    def _chance(self, numbers: Ints) -> float:
        """The agreement of random labels with the same frequencies."""
        size = int(max(numbers.max(), self.classes.max())) + 2
        predicted, true = (
            np.bincount(side + 1, self.pixels, size) for side in (numbers[self.codes], self.classes)
        )
        return float((predicted[1:] / predicted.sum() * true[1:] / true.sum()).sum())
