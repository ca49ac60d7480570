import pytest

from evalpipe import InputError, evaluate
from evalpipe.io.formats.boxes.text import split_lines
from evalpipe.io.storage.store import Store
from evalpipe.model.roles import TRUTH


@pytest.mark.parametrize(
    "other", ["0 1 2.5", "0  1 2.5", " 0 1 2.5 ", "0\t1\t2.5", "0, 1, 2.5", "0,1,2.5", "0;1;2.5"]
)
def test_one_line_of_another_spelling_among_single_spaces(write, other):
    entry = Store().open(TRUTH, str(write("a.txt", f"7 8 9\n{other}\n")))
    assert split_lines(entry, [""], 3)["parts"].to_list() == [["7", "8", "9"], ["0", "1", "2.5"]]


def test_a_bad_number_is_named_by_its_place_in_the_box(write):
    write("t/a.txt", "0 0.5 x 0.2 0.2"), write("p/a.txt", "")
    sources = {
        "truth": {"path": "t", "format": "yolo"},
        "predictions": {"path": "p", "format": "yolo"},
    }
    with pytest.raises(InputError, match="'x' in 'box number 2'"):
        evaluate({"task": "detection", "protocol": "coco", **sources})
