"""YAML that was pasted from a web page, or typed in full width."""

import pytest

from evalpipe import InputError
from evalpipe.config.yaml_text import parse_yaml


@pytest.mark.parametrize("space", ["\xa0", "\u3000"])
@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("task:_binary\ntruth: a.csv\n", 1),
        ("task: binary\ntruth:_a.csv\n", 2),
        ("nc: 2\nnames:\n__0: cat\n__1: dog\n", 3),
        ("nc: 2\nnames:\n__- cat\n__- dog\n", 3),
        ("criteria:\n  - metric:_f1\n    min: 0.5\n", 2),
    ],
)
def test_an_odd_space_that_breaks_the_structure_is_named(text, line, space):
    with pytest.raises(InputError, match=rf"(?i)line {line}\b[^\n]*no-break or full-width"):
        parse_yaml(text.replace("_", space).encode(), "a.yaml")


def test_an_odd_space_in_a_value_is_text():
    text = "title: 시험:\u3000결과\nremark: |\n  \xa0a\n"
    assert parse_yaml(text, "a.yaml").tree == {"title": "시험:\u3000결과", "remark": "\xa0a\n"}
