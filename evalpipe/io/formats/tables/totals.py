"""Finds totals and subtotals by their arithmetic, whatever they are called.

A row is proved to be a total when each of its numbers is a statistic of the rows that it covers,
one of them is a value that no sample could hold, and a second sign rules out a coincidence.
"""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from evalpipe.io.formats.tables.column_profile import (
    ID_MARK,
    NUMBER,
    Profile,
    as_text,
    compared,
    number_in,
)
from evalpipe.metrics.arrays import Bools, Floats

FOOTER_ROWS = 10
_PREVIEW_ROWS = 5000
_FEWEST_ROWS_FOR_NUMBERS_ALONE = 10
_USUAL_PERCENTILES = (0, 50, 90, 95, 99, 100)
_SUM_OF_ROUNDED_CELLS = 1e-3  # relative error


@dataclass
class Totals:
    proved: list[int] = field(default_factory=list)
    possible: list[int] = field(default_factory=list)


def find_totals(frame: pl.DataFrame, odd_rows: Collection[int]) -> Totals:
    """`odd_rows` are unlike the data, so no total counts them."""
    frame = pl.DataFrame(compared(frame.get_columns()))
    if frame.height < 3:
        return Totals()
    if frame.height > 2 * _PREVIEW_ROWS and not odd_rows:
        ends = _Search(pl.concat([frame.head(_PREVIEW_ROWS), frame.tail(FOOTER_ROWS)]), ())
        if ends.run() == Totals() and not ends.stands_out[[0, *range(-FOOTER_ROWS, 0)]].any():
            return Totals()
    return _Search(frame, odd_rows).run()


def _numbers_in(text: pl.Series) -> Floats:
    numbers = text.cast(pl.Float64, strict=False)
    if numbers.null_count() > text.null_count():
        typed = (numbers.is_null() & text.str.contains(f"^{NUMBER}$")).arg_true()
        if len(typed):
            numbers = numbers.scatter(typed, [number_in(cell) for cell in text.gather(typed)])
    values = numbers.to_numpy()
    return np.where(np.abs(values) < 1e100, values, np.nan)


def _rounds_to(statistic: float, number: float) -> bool:
    if number.is_integer():
        return math.isclose(statistic, number)
    decimals = len(np.format_float_positional(number, 12).partition(".")[2])
    return abs(statistic - number) <= 0.501 * 10.0**-decimals


class _Search:
    def __init__(self, frame: pl.DataFrame, odd_rows: Collection[int]) -> None:
        self.text, self.odd_rows = as_text(frame), set(odd_rows)
        self.numbers = np.column_stack([_numbers_in(column) for column in self.text])
        self.is_number = ~np.isnan(self.numbers)
        self.is_filled = np.column_stack([c.is_not_null().to_numpy() for c in self.text])
        self.is_word = self.is_filled & ~self.is_number
        self.holds_words = self.is_word.sum(axis=0) > self.is_number.sum(axis=0)

    def run(self) -> Totals:
        height = self.text.height
        self.odd_rows |= self._counts_without_id()
        candidates = {0, *range(max(height - FOOTER_ROWS, 0), height), *self.odd_rows}
        candidates |= set(np.flatnonzero(self.stands_out).tolist())
        # A sample that adds up by chance would shorten the next subtotal's rows, so start again.
        while covers := dict(self._rows_that_add_up(sorted(candidates))):
            signs = _Signs(self, {*covers, *self.odd_rows})
            counts = {row: signs.count(row, rows) for row, rows in covers.items()}
            if by_chance := {row for row in covers if not counts[row]} - self.odd_rows:
                candidates -= by_chance
                continue
            proved = sorted(row for row in covers if counts[row] > 1)
            return Totals(proved, sorted({*covers, *self.odd_rows}.difference(proved)))
        return Totals([], sorted(self.odd_rows))

    @cached_property
    def stands_out(self) -> Bools:
        """Rows with a cell of the wrong kind, with no id, or with only large numbers."""
        wrong_kind = np.where(self.holds_words, self.is_number, self.is_word).any(axis=1)
        medians = np.array([pl.Series(c).fill_nan(None).median() or 0 for c in self.numbers.T])
        is_large = ~self.is_number | (self.numbers > 2 * np.abs(medians) + 1)
        found: Bools = wrong_kind | self._lacks_id | is_large.all(axis=1)
        found &= self.is_number.any(axis=1)
        return found

    @cached_property
    def _lacks_id(self) -> Bools:
        lacks = np.zeros(self.text.height, bool)
        for at, column in enumerate(self.text):
            if self.holds_words[at] or at == 0:  # a first column of numbers may number the rows
                is_id = column.str.contains(ID_MARK if self.holds_words[at] else r"^\d+$")
                is_id = is_id.fill_null(False)
                if len(is_id) < 2 * is_id.sum() == 2 * column.filter(is_id).n_unique():
                    lacks |= ~is_id.to_numpy()
        return lacks

    def _counts_without_id(self) -> set[int]:
        """Rows that lack an id, where only such rows have numbers in a column of words."""
        counts = self.is_number[:, self.holds_words & ~self.is_number[~self._lacks_id].any(axis=0)]
        return set(np.flatnonzero(counts.any(axis=1)).tolist())

    def _rows_that_add_up(self, candidates: list[int]) -> Iterator[tuple[int, int]]:
        """Each with the number of rows that it covers: its own block, or all of the samples."""
        cells = np.stack(
            [np.nan_to_num(self.numbers), self.is_filled, np.ones_like(self.numbers)], 1
        )
        before = np.concatenate([np.zeros_like(cells[:1]), cells.cumsum(axis=0)])
        start, block, apart = 0, before[0], before[0]
        for row in candidates:
            own_block = before[row] - before[start] if row > start else block
            scopes = [own_block, before[row] - apart] if row else [before[-1] - before[1]]
            covered = next((sums[2, 0] for sums in scopes if self._adds_up(row, sums)), 0)
            if covered:
                yield row, int(covered)
            if covered or row in self.odd_rows:
                start, block, apart = row + 1, own_block, apart + cells[row]

    def _adds_up(self, row: int, sums: Floats) -> bool:
        """`sums` has each column's sum, count of filled cells and count of rows."""
        positions = np.flatnonzero(self.is_number[row]).tolist()
        if sums[2, 0] < 2 or not positions:
            return False
        for at in positions:
            number, (total, filled, rows) = float(self.numbers[row, at]), sums[:, at].tolist()
            statistics = [filled, rows]
            if not self.holds_words[at]:
                statistics += [total, total / max(filled, 1), *self._extremes(row, at)]
            is_near_sum = total % 1 and math.isclose(number, total, rel_tol=_SUM_OF_ROUNDED_CELLS)
            if not (is_near_sum or any(_rounds_to(value, number) for value in statistics)):
                return False
        return True

    def _extremes(self, row: int, at: int) -> list[float]:
        """The other statistics that a footer without an id may give."""
        if not (self._lacks_id[row] and row >= self.text.height - FOOTER_ROWS):
            return []
        above = self.numbers[:row, at][self.is_number[:row, at] & ~self._lacks_id[:row]]
        if len(above) < 2:
            return []
        return [*np.percentile(above, _USUAL_PERCENTILES), above.std(), above.std(ddof=1)]


class _Signs:
    """What tells a row that adds up from a sample."""

    def __init__(self, search: _Search, apart: Collection[int]) -> None:
        self.search, self.profile = search, Profile(search.text, apart)
        samples = np.delete(search.numbers, list(apart), axis=0)
        self.has_numbers = ~np.isnan(samples).all(axis=0)
        self.has_fractions = (np.nan_to_num(samples) % 1 != 0).any(axis=0)
        self.are_ids = ~self.has_fractions & [
            not np.isnan(column).any() and len(np.unique(column)) == len(column) > 1
            for column in samples.T
        ]
        self.largest = np.nan_to_num(samples).max(axis=0, initial=1)

    def count(self, row: int, covered: int) -> int:
        """0 for a sample, 1 for a row that could be either, and more for a total."""
        cells, profile = self.search.text.row(row), self.profile
        if profile.has_id(cells):
            return 0
        numbers, is_number = self.search.numbers[row], self.search.is_number[row]
        wrong_kind = is_number & (~self.has_numbers | (~self.has_fractions & (numbers % 1 != 0)))
        is_far = numbers > 2 * self.largest + 1
        has_odd_name = profile.has_odd_name(cells)
        if has_odd_name:
            if (wrong_kind | np.where(self.are_ids, is_far, numbers > self.largest)).any():
                return 2
            return int((is_number & self.has_fractions).any())
        # An id that counts from 0 always equals the number of rows above it.
        if (self.are_ids & is_number & ~is_far).any():
            return 0
        impossible = int((wrong_kind | (is_far & ~self.are_ids)).sum())
        if impossible and profile.lacks_id(cells):
            return 2
        fractional_sums = int((self.has_fractions & (numbers > self.largest)).sum())
        if fractional_sums > 1 and profile.has_gap(cells):  # too many digits agree for chance
            return 2
        if covered < _FEWEST_ROWS_FOR_NUMBERS_ALONE:
            return min(impossible, 1)
        return impossible and impossible + profile.has_gap(cells)
