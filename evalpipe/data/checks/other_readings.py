"""Whether the predictions fit the truth far better when they are read in another way.

A task lists the readings to try, such as box formats or flips. They are only ever suggested.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from evalpipe.metrics.arrays import Array

Reading = TypeVar("Reading")

_STANDARD_ERRORS = 3
_NEARLY_PERFECT = 0.85
_CLEAR_CHANGE = 0.1
_FEWEST_IMPROVED, _IMPROVED_PER_WORSENED = 0.05, 4


@dataclass(frozen=True)
class Suggestion(Generic[Reading]):
    reading: Reading
    now: float
    then: float
    improved: int  # samples that fit clearly better

    @property
    def fits(self) -> dict[str, str]:
        return {"now": percent(self.now), "then": percent(self.then)}


def suggest(
    candidates: Iterable[Reading], score: Callable[[Reading], Array]
) -> Suggestion[Reading] | None:
    """The best candidate, if it fits far better than the first, which is the present reading.

    `score` gives the fit of each sample or object, from 0 to 1. The gain must be significant by
    a paired sign-flip test, which for fits of 0 and 1 is McNemar's. A set that is too small for
    that test needs a nearly perfect fit. Of equally good candidates, the earliest wins.
    """
    present, *others = candidates
    if not others or not len(before := np.asarray(score(present), float)):
        return None
    now, found = float(before.mean()), []
    for reading in others:
        gains = score(reading) - before
        then = now + float(gains.mean())
        improved, worsened = (int((sign * gains > _CLEAR_CHANGE).sum()) for sign in (1, -1))
        is_far_better = fits_far_better(now, then) or halves_errors(now, then)
        # A wrong reading can leave most samples alone, as a wrong angle does with upright boxes.
        fixes_some = improved >= max(
            _FEWEST_IMPROVED * len(gains), _IMPROVED_PER_WORSENED * worsened
        )
        if gains.sum() > _STANDARD_ERRORS * np.linalg.norm(gains) * (1 - 1e-9):
            is_better = is_far_better or fixes_some
        else:
            is_better = (
                is_far_better and then >= _NEARLY_PERFECT and improved > max(1, 6 * worsened)
            )
        if is_better:
            found.append(Suggestion(reading, now, then, improved))
    return max(found, key=lambda suggestion: suggestion.then, default=None)


def fits_far_better(now: float, then: float) -> bool:
    return then >= 1.5 * now and then - now >= 0.15


def halves_errors(now: float, then: float) -> bool:
    return then - now >= _CLEAR_CHANGE and 1 - then <= (1 - now) / 2


def percent(proportion: float) -> str:
    return f"{proportion:.0%}"
