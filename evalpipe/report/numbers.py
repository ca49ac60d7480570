"""Numbers as text. Rounding never makes a value look perfect, zero or past a limit."""

import math
from dataclasses import dataclass, replace
from decimal import Decimal

from evalpipe.model.results import CriterionResult
from evalpipe.model.wording import exact

DIGITS = 4
NOT_AVAILABLE = "n/a"
_MOST_DIGITS = 17


def figure(value: float | None, digits: int = DIGITS, signed: bool = False) -> str:
    if value is None:
        return NOT_AVAILABLE
    sign = "+" if signed and value else ""
    if isinstance(value, int):
        return f"{value:{sign},}"
    if abs(value) >= 1000 and digits == DIGITS:
        return f"{value:{sign},.1f}"
    if 0 < abs(value) < 1e-6 and digits <= 6:
        return f"{value:{sign}.1e}"
    return f"{value + 0.0:{sign}.{_short_of_the_ends(value, digits)}f}"


def significant(value: float, signed: bool = False, apart_from: tuple[float, ...] = ()) -> str:
    """Four significant digits, or more to stay on its side of each of those numbers."""
    if not value:
        return "0"
    sign, magnitude = "+" if signed else "", math.floor(math.log10(abs(value)))
    for digits in range(DIGITS, _MOST_DIGITS + 1):
        rounded = round(value, digits - 1 - magnitude)
        if all(x == value or (rounded != x and (rounded > x) == (value > x)) for x in apart_from):
            break
    if not -5 < magnitude < 12:
        return f"{value:{sign}.{digits - 1}e}"
    return f"{value:{sign},.{max(digits - 1 - magnitude, 0)}f}"


def span(
    ends: tuple[float, float] | None,
    digits: int = DIGITS,
    signed: bool = False,
    joint: str = " to ",
) -> str:
    return "" if ends is None else joint.join(figure(end, digits, signed) for end in ends)


@dataclass(frozen=True)
class Notation:
    """How one metric's values are written."""

    joint: str = " to "
    percent_sign: str = ""  # empty for decimals
    digits: int = DIGITS
    signed: bool = False
    unit: str | None = None  # a value in the data's own unit gets significant digits
    apart_from: tuple[float, ...] = ()  # limits that such a value must not be rounded onto or past

    def deciding(self, criterion: CriterionResult) -> "Notation":
        """With enough digits to show on which side of each limit a value lies."""
        limits = tuple(x for x in (criterion.min, criterion.max) if x is not None)
        return replace(self, digits=digits_to_decide(criterion), apart_from=limits)

    def figure(self, value: float | None) -> str:
        if value is not None and self.unit is not None:
            return self._with_unit(significant(value, self.signed, self.apart_from))
        if value is None or not self.percent_sign:
            return figure(value, self.digits, self.signed)
        return self._in_hundredths(figure(float(value), self.digits, self.signed))

    def span(self, ends: tuple[float, float] | None) -> str:
        if ends is None or self.unit is None:
            return "" if ends is None else self.joint.join(map(self.figure, ends))
        apart = (*self.apart_from, sum(ends) / 2)
        # The value beside it has the unit.
        return self.joint.join(significant(end, self.signed, apart) for end in ends)

    def limit(self, value: float) -> str:
        text = exact(value)
        return self._in_hundredths(text) if self.percent_sign else self._with_unit(text)

    def _with_unit(self, text: str) -> str:
        return f"{text}\xa0{self.unit}" if self.unit else text

    def _in_hundredths(self, text: str) -> str:
        """The point is moved in the text, so that no digit changes."""
        sign = "+" if text.startswith("+") else ""
        return f"{Decimal(text.replace(',', '')).scaleb(2):{sign}f}{self.percent_sign}"


def percent(share: float) -> str:
    return f"{share:.{_short_of_the_ends(share, 3) - 2}%}"


def _short_of_the_ends(value: float, digits: int) -> int:
    """More digits, while rounding would turn a value that is not 0 or ±1 into one that is."""
    ends = (0, 1, -1)
    while digits < _MOST_DIGITS and value not in ends and round(value, digits) in ends:
        digits += 1
    return digits


def p_value(value: float | None, equals: str = "") -> str:
    if value is None:
        return NOT_AVAILABLE
    if value < 0.0001:
        return "< 0.0001"
    return equals + figure(value, _digits_apart([value], [0.05, 0.01]))


def digits_to_decide(criterion: CriterionResult) -> int:
    """Enough digits to show on which side of each limit the value and its interval lie."""
    values = [v for v in (criterion.value, *(criterion.ci or ())) if v is not None]
    digits = _digits_apart(values, [x for x in (criterion.min, criterion.max) if x is not None])
    # `figure` shortens large numbers only at the usual number of digits.
    return digits + 1 if any(abs(value) >= 1000 for value in values) else digits


def _digits_apart(values: list[float], limits: list[float]) -> int:
    pairs = [(v, x) for v in values for x in limits if abs(v - x) > 1e-15]
    for digits in range(DIGITS, _MOST_DIGITS):
        if all((round(v, digits) - x) * (v - x) > 0 for v, x in pairs):
            return digits
    return _MOST_DIGITS
