import pickle
import re
from typing import get_args

import pytest

from evalpipe.model.errors import ErrorCode, InputError, Problems
from tests.conftest import ROOT


def test_the_manual_lists_every_code():
    section = (ROOT / "docs/python.md").read_text(encoding="utf-8").partition("## Errors")[2]
    listed = re.findall(r"^\| `(\w+)`", section.partition("\n## ")[0], re.MULTILINE)
    assert sorted(listed) == sorted(get_args(ErrorCode))


def test_collected_problems_keep_their_codes_on_the_way_from_a_worker():
    problems = Problems()
    problems.add("a.csv, line 2", "the label is empty", "Fill it in.", "missing_value")
    problems.add("a.csv, line 3", "the id is repeated", "Remove it.", "duplicate")
    with pytest.raises(InputError) as caught:
        problems.raise_any()
    error = pickle.loads(pickle.dumps(caught.value))
    assert error.code == "missing_value"
    assert [problem.code for problem in error.problems] == ["missing_value", "duplicate"]


def test_a_damaged_file_is_named_by_its_code(run, write):
    write("a.parquet", b"PAR1 cut short")
    done = run({"task": "binary", "truth": "a.parquet", "predictions": "a.parquet"})
    assert (done.status, set(done.codes)) == (2, {"unreadable_file"})
