"""Checks whether a model's labels fit the truth far better under another class numbering.

It tries common errors such as an offset, then common class orders, then the order that fits the
data best. A config line is suggested only after it has been tried, and is never applied.
"""

from dataclasses import dataclass, replace

import numpy as np

from evalpipe.data.checks.matches import Matches
from evalpipe.data.checks.other_readings import fits_far_better, halves_errors, percent, suggest
from evalpipe.data.checks.renumberings import Renumbering, likely_errors, spellings, usual_orders
from evalpipe.data.checks.swapped_classes import swapped_classes
from evalpipe.data.class_map import ClassMap
from evalpipe.data.source_labels import Labels, Names
from evalpipe.metrics.arrays import Ints
from evalpipe.model.errors import examples

_LEAST_VOTES_GAINED = 4


@dataclass(frozen=True)
class Reading:
    line: str  # the config line that gives this numbering, or empty
    numbers: Ints  # each label's class number
    agreement: float


def review_numbering(
    class_map: ClassMap, labels: Labels, names: Names, matches: Matches, any_order: bool = True
) -> bool:
    """Refuses labels that are not classes, and reports any numbering that fits far better."""
    if not len(matches):
        class_map.refuse_unknown(labels, names)
        return False
    search = _Search(class_map, labels, names, matches)
    now, errors = search.now, []
    if None in names or fits_far_better(now.agreement, 1):
        errors = likely_errors(labels, class_map.ordered())
    best = search.best_of(errors)
    if any_order:
        best = search.with_any_order(best)
    class_map.refuse_unknown(labels, names, best.line if best else "")

    # An error is still reported as the cause when its fix would leave a label without a class.
    likeliest = max(
        (search.without_line(other) for _, other in errors), key=lambda r: r.agreement, default=now
    )
    if fits_far_better(now.agreement, likeliest.agreement) and search.is_suggested(likeliest):
        judged, code = matches, "numbering"
        if best is None or not fits_far_better(now.agreement, best.agreement):
            best = likeliest
    elif any_order and best and search.is_clearly_better(best):
        judged, code = search.votes, "class_order"
    else:
        return any_order and search.doubt_swaps()
    findings = class_map.findings.about(labels.role)
    before, after = (percent(judged.agreement(reading.numbers)) for reading in (now, best))
    findings.add(
        code,
        1,
        line=best.line,
        now=before,
        then=after,
        minor=not judged.is_informative(best.numbers),
    )
    return True


def review_swaps(class_map: ClassMap, labels: Labels, names: Names, matches: Matches) -> None:
    """Only the last step of `review_numbering`, for matches of a few classes."""
    if len(matches):
        _Search(class_map, labels, names, matches).doubt_swaps()


class _Search:
    def __init__(self, class_map: ClassMap, labels: Labels, names: Names, matches: Matches) -> None:
        self.class_map, self.labels, self.names, self.matches = class_map, labels, names, matches
        self.votes = matches.votes()
        self.now = self._reading("", class_map.numbers(names)[:-1])
        self.in_truth = np.unique(matches.classes[matches.classes >= 0])

    def without_line(self, labels: Labels) -> Reading:
        return self._reading("", self.class_map.numbers(self.class_map.peek(labels))[:-1])

    def best_of(self, options: list[Renumbering], best: Reading | None = None) -> Reading | None:
        """The best option that gives every label a class and fits no worse than the present one."""
        for line, labels in options:
            if not self.class_map.would_score(labels):
                continue
            reading = replace(self.without_line(labels), line=line)
            if labels.are_columns and not np.isin(self.in_truth, reading.numbers).all():
                continue
            if reading.agreement >= self.now.agreement and (
                best is None or reading.agreement > best.agreement
            ):
                best = reading
        return best

    def with_any_order(self, best: Reading | None) -> Reading | None:
        best_fit = self._reading("", self.votes.best_order(self.now.numbers))
        is_refused = None in self.names
        if not is_refused and not self._gains(self.now, best_fit, fitted=0):
            return best  # even the best possible order gains too little
        order = self.class_map.ordered()
        class_lists = [order, [order[number] for number in self.in_truth]]
        best = self.best_of(usual_orders(self.labels, class_lists, self.class_map.find), best)
        rival = best or self.now
        fitted = int(
            np.count_nonzero((best_fit.numbers != rival.numbers) & (best_fit.numbers >= 0))
        )
        if self._gains(rival, best_fit, fitted) and self.votes.beats_chance(
            best_fit.numbers, fitted
        ):
            return self._with_line(best_fit, order)
        return best

    def doubt_swaps(self) -> bool:
        if not (swapped := swapped_classes(self.votes, self.now.numbers)):
            return False
        order = self.class_map.ordered()
        numbers = np.array([swapped.get(number, number) for number in self.now.numbers])
        line = self._with_line(self._reading("", numbers), order).line
        classes = examples([order[number] for number in sorted(swapped)])
        findings = self.class_map.findings.about(self.labels.role)
        findings.add("classes_swapped", len(swapped), classes=classes, line=line)
        return True

    def is_suggested(self, other: Reading) -> bool:
        votes = self.votes
        return bool(suggest([self.now, other], lambda r: r.numbers[votes.codes] == votes.classes))

    def is_clearly_better(self, other: Reading) -> bool:
        is_better = self._gains(self.now, other, fitted=0) and self.is_suggested(other)
        return is_better and self.votes.beats_chance(other.numbers)

    def _gains(self, old: Reading, new: Reading, fitted: int) -> bool:
        now = self.votes.agreement(old.numbers)
        then = self.votes.agreement(new.numbers) - fitted / len(self.votes)
        gains_enough = (then - now) * len(self.votes) >= _LEAST_VOTES_GAINED - 1e-9
        return (gains_enough and halves_errors(now, then)) or fits_far_better(now, then)

    def _with_line(self, best_fit: Reading, order: list[str]) -> Reading:
        """Adds the config line, if every label's class is known or follows by elimination."""
        names: Names = [order[number] if number >= 0 else None for number in best_fit.numbers]
        for at in np.flatnonzero((best_fit.numbers < 0) & (self.now.numbers < 0)):
            names[at] = self.names[at]  # such as an ignore value
        free = set(order).difference(names)
        if names.count(None) == 1 and len(free) == 1:
            names[names.index(None)] = free.pop()
        if None not in names:
            for line, labels in spellings(self.labels, [name or "" for name in names]):
                if self.class_map.would_score(labels) and self.class_map.peek(labels) == names:
                    return replace(best_fit, line=line)
        return best_fit

    def _reading(self, line: str, numbers: Ints) -> Reading:
        return Reading(line, numbers, self.matches.agreement(numbers))
