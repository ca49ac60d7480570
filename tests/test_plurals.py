import pytest

from evalpipe.model.errors import counted
from evalpipe.model.wording import fill


@pytest.mark.parametrize(
    ("count", "expected"),
    [(0, "0 boxes have"), (1, "1 box has"), (2, "2 boxes have"), (1001, "1,001 boxes have")],
)
def test_only_a_count_of_one_is_singular(count, expected):
    assert fill("{n} {n:box has|boxes have}", {"n": count}) == expected
    assert counted(count, "box has", "boxes have") == expected


def test_each_count_chooses_its_own_form():
    sentence = "{count} of {total} {total:row|rows} {count:is|are} empty"
    assert fill(sentence, {"count": 1, "total": 3}) == "1 of 3 rows is empty"


def test_a_users_text_is_never_read_as_a_plural():
    assert fill("{name} {n:is|are}", {"name": "{n:a|b}", "n": 1}) == "{n:a|b} is"
