"""What a table's ordinary rows hold, against which an odd row is judged."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

Cells = Sequence[str | None]

_NUMBER = re.compile(r"([+-]?[\d,]*\.?\d+(?:e[+-]?\d+)?)\s*[%건개장명]?", re.IGNORECASE)


def number_in(cell: str) -> float | None:
    match = _NUMBER.fullmatch(cell)
    if match is None:
        return None
    text = match[1]
    is_decimal_comma = text.count(",") == 1 and not re.search(r"[1-9]\d*,\d{3}\b", text)
    return float(text.replace(",", "." if is_decimal_comma and "." not in text else ""))


def _shape(cell: str) -> str:
    return re.sub(r"\d+", "0", cell)


@dataclass
class Column:
    """What the ordinary rows hold in one column."""

    cells: Cells

    @cached_property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    @cached_property
    def values(self) -> set[str]:
        return set(self.filled)

    @cached_property
    def numbers(self) -> list[float]:
        return [number for number in map(number_in, self.filled) if number is not None]

    @property
    def is_numeric(self) -> bool:
        return 0 < len(self.numbers) == len(self.filled)

    @property
    def is_text(self) -> bool:
        return bool(self.filled) and not self.numbers

    @property
    def is_full(self) -> bool:
        return 0 < len(self.filled) == len(self.cells)

    @cached_property
    def is_unique(self) -> bool:
        return self.is_full and len(self.values) == len(self.filled)

    @cached_property
    def holds_ids(self) -> bool:
        """Serial numbers, or names such as IMG_7 and a.jpg, among which a plain word stands out."""
        are_files = all(re.search(r"\.[A-Za-z]{3,4}$", cell) for cell in self.values)
        are_numbered = self.is_unique and all(re.search(r"\d", cell) for cell in self.values)
        return self.is_full and (are_files or are_numbered)

    def likeness(self, cell: str) -> int:
        """1 if the cell looks like one of the column's, -1 if it cannot be, and otherwise 0."""
        if cell in self.values:
            return 1
        if self.is_numeric:
            return -1 if number_in(cell) is None else 1
        if self.is_text and number_in(cell) is not None:
            return -1
        if self.holds_ids:
            if _shape(cell) in map(_shape, self.values):
                return 1
            return 0 if re.search(r"\d|\.\w+$", cell) else -1
        return 0

    def is_summed_up_by(self, number: float) -> bool:
        if not self.is_numeric:
            return False
        low, high, total = min(self.numbers), max(self.numbers), sum(self.numbers)
        if all(value.is_integer() for value in self.numbers) and not number.is_integer():
            return True
        is_sum = math.isclose(number, total, rel_tol=1e-3) or number == len(self.cells)
        return number > max(high, 1) and (is_sum or 0 <= low <= high <= 1)
