import pytest

from evalpipe.core.roles import TRUTH
from evalpipe.io.boxes.lines import split_lines
from evalpipe.io.store import Store


@pytest.mark.parametrize(
    "other", ["0 1 2.5", "0  1 2.5", " 0 1 2.5 ", "0\t1\t2.5", "0, 1, 2.5", "0,1,2.5", "0;1;2.5"]
)
def test_one_line_of_another_spelling_among_single_spaces(write, other):
    entry = Store().open(TRUTH, str(write("a.txt", f"7 8 9\n{other}\n")))
    assert split_lines(entry, [""], 3)["parts"].to_list() == [["7", "8", "9"], ["0", "1", "2.5"]]
