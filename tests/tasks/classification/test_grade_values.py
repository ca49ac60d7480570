import pytest

from tests.tasks.classification.support import record, values


@pytest.mark.parametrize(
    ("grades", "mae"),
    [([0, 5, 50], 50 / 3), ([1.5, 1, 0.5], 1 / 3), (["low", "mid", "high"], 2 / 3)],
)
def test_mae_is_in_the_grades_own_numbers_and_otherwise_in_steps(grades, mae):
    truth = [str(grade) for grade in grades]
    found = values(record(truth, [truth[1]] * 3, classes=truth, ordered=True))
    assert (found["mae"], found["within_one_grade"]) == (pytest.approx(mae), 1)
