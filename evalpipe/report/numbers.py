"""Numbers as text. Rounding never makes a value look perfect, zero or past a limit."""

from evalpipe.results import CriterionResult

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


def span(
    ends: tuple[float, float] | None,
    digits: int = DIGITS,
    signed: bool = False,
    joint: str = " to ",
) -> str:
    return "" if ends is None else joint.join(figure(end, digits, signed) for end in ends)


def percent(share: float) -> str:
    return f"{share:.{_short_of_the_ends(share, 3) - 2}%}"


def _short_of_the_ends(value: float, digits: int) -> int:
    """More digits, while rounding would turn a value that is not 0 or ±1 into one that is."""
    while digits < _MOST_DIGITS and value != round(value, digits) in (0, 1, -1):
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
    return digits + any(abs(value) >= 1000 for value in values)


def _digits_apart(values: list[float], limits: list[float]) -> int:
    pairs = [(v, x) for v in values for x in limits if abs(v - x) > 1e-15]
    for digits in range(DIGITS, _MOST_DIGITS):
        if all((round(v, digits) - x) * (v - x) > 0 for v, x in pairs):
            return digits
    return _MOST_DIGITS
