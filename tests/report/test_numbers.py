import pytest

from evalpipe.model.results import CriterionResult
from evalpipe.report.numbers import Notation, digits_to_decide, figure, p_value, percent


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (0.0, "0.0000"),
        (-0.0, "0.0000"),
        (1.0, "1.0000"),
        (0.99996, "0.99996"),
        (0.00002, "0.00002"),
        (3e-9, "3.0e-09"),
        (0.123449, "0.1234"),
        (70000, "70,000"),
        (None, "n/a"),
    ],
)
def test_rounding_never_reaches_zero_or_one(value, text):
    assert figure(value) == text


@pytest.mark.parametrize(
    ("value", "text"),
    [(0.91764, "91.76%"), (0.99996, "99.996%"), (1, "100.00%"), (0.0, "0.00%"), (None, "n/a")],
)
def test_a_percentage_has_the_digits_of_the_decimal(value, text):
    assert Notation(percent_sign="%").figure(value) == text


def test_limits_and_differences_in_percent():
    assert [Notation(percent_sign="%").limit(x) for x in (0.577, 0.9, 1)] == [
        "57.7%",
        "90%",
        "100%",
    ]
    assert Notation(" ~ ", "%p", signed=True).span((-0.01, 0.0234)) == "-1.00%p ~ +2.34%p"


def test_percentages_and_p_values_keep_their_side():
    assert [percent(x) for x in (0.99996, 0.5, 1, 0.0002)] == [
        "99.996%",
        "50.0%",
        "100.0%",
        "0.02%",
    ]
    assert [p_value(x) for x in (0.049996, 1e-9, 0.3)] == ["0.049996", "< 0.0001", "0.3000"]


@pytest.mark.parametrize(
    ("value", "limit", "text"),
    [(0.8999996, 0.9, "0.8999996"), (0.9, 0.9, "0.9000"), (1999.99, 2000, "1999.99000")],
)
def test_a_criterion_shows_enough_digits(value, limit, text):
    criterion = CriterionResult(metric="m", min=limit, value=value, verdict="fail")
    assert figure(value, digits_to_decide(criterion)) == text
