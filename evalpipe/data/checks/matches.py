"""Where a model's labels fall on the truth, and what that says about their meaning."""

from dataclasses import dataclass
from math import sqrt

import numpy as np
import polars as pl

from evalpipe.metrics.arrays import Ints, run_starts

_LEAST_KAPPA = 0.2
_STANDARD_ERRORS = 2.5


@dataclass(frozen=True)
class Matches:
    """One entry a row, an object with a box on it, or a pair of pixel values in an image.

    Methods take `numbers`: the class number that a reading gives each label, or -1.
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
        """Whether the reading does more than call everything the commonest class."""
        chance = self._chance(numbers)
        beyond_chance = self.agreement(numbers) - chance
        return len(np.unique(self.classes)) == 1 or beyond_chance >= _LEAST_KAPPA * (1 - chance)

    def beats_luck(self, numbers: Ints, fitted: int = 0) -> bool:
        """For votes. A label that was `fitted` to them gets one right for nothing."""
        chance, share = self._chance(numbers), self.agreement(numbers) - fitted / len(self)
        luck = _STANDARD_ERRORS * sqrt(chance * (1 - chance) / len(self))
        return share - chance > max(luck, _LEAST_KAPPA * (1 - chance))

    def votes(self) -> "Matches":
        """Entries that count alike: each class of an image votes once, for its commonest label."""
        if self.pixels is None or self.images is None:
            return self
        order = np.lexsort((-self.pixels, self.classes, self.images))
        regions = self.images[order] * (self.classes.max(initial=0) + 2) + self.classes[order]
        commonest = order[run_starts(regions)]
        return Matches(self.codes[commonest], self.classes[commonest])

    def best_order(self, numbers: Ints) -> Ints:
        """For votes: each label on the class that it mostly falls on, with one label a class.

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
        """The agreement of labels that are as frequent, but know nothing of the truth."""
        size = int(max(numbers.max(), self.classes.max())) + 2
        called, true = (
            np.bincount(side + 1, self.pixels, size) for side in (numbers[self.codes], self.classes)
        )
        return float((called[1:] / called.sum() * true[1:] / true.sum()).sum())
