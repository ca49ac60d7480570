"""Tables with and without a header, and columns by position."""

import pytest

from evalpipe import InputError
from tests.io.test_table_rows import read
from tests.io.test_tables import workbook
from tests.tasks.classification.support import record, refusal, values


@pytest.mark.parametrize(
    ("text", "height"),
    [
        ("0\n0\n2\n1\n", 4),
        ("cat\ndog\ncat\n", 3),
        ("0.25\n0.5\n0.75\n", 3),
        ("a.jpg,fox\nb.jpg,cat\nc.jpg,dog\n", 3),
        ("ann;1;0,5\nbob;0;0,25\ncy;1;0,75\n", 3),
        ("Spring test\n\ns1,cat\ns2,dog\n", 2),
    ],
)
def test_a_first_row_that_looks_like_its_columns_is_data(write, text, height):
    table, found = read(write("a.csv", text))
    assert (table.frame.height, found["no_header"]) == (height, 1)


@pytest.mark.parametrize(
    "text",
    [
        "0\n0.25\n0.5\n",
        "0,1\n0.25,0.75\n0.5,0.5\n",
        "0,1,2\n1,0,0\n0,1,0\n",
        ",0\n0,1\n1,0\n",
        "who,2023\nann,1\nbob,0\n",
        "animal\ncat\ndog\n",
        "label\nlabel\ndog\n",
    ],
)
def test_a_header_of_numbers_or_unknown_words_stays_a_header(write, text):
    table, found = read(write("a.csv", text))
    assert (table.frame.height, "no_header" in found) == (2, False)


@pytest.mark.parametrize("ending", ["csv", "xlsx"])
def test_columns_by_position(write, ending):
    rows = [["", "fox", "cat"], ["", "cat", "cat"], ["", "dog", "dog"], ["", "label", "dog"]]
    if ending == "csv":
        path = write("a.csv", "\n".join(map(",".join, rows)))
    else:
        path = workbook("a.xlsx", data=rows)
    sides = ({"path": path, "header": False, "columns": {"label": at}} for at in (1, 2))
    assert values(record(*sides))["accuracy"] == 0.5


def test_a_position_beside_a_header_and_a_header_that_is_a_number(write):
    table, _ = read(write("a.csv", ",y,1\n7,a,0.5\n8,b,0.1\n"), columns={"id": 0, "score": 1})
    assert [table.texts(table.require(role, [role]))[0] for role in ("id", "score")] == ["7", "0.5"]


def test_lone_columns_need_no_mapping_and_wider_tables_ask_for_one(write):
    truth = write("t.csv", "0\n1\n1\n0\n")
    assert values(record(truth, write("p.csv", "0.2\n0.9\n0.4\n0.1\n"), "binary"))["recall"] == 0.5
    assert "columns: {label: <position>}" in refusal(write("w.csv", "s1,a\ns2,b\n"), ["a", "b"])


def test_the_header_that_pandas_writes_could_be_data(write):
    path = write("a.csv", "0,1\n1,1\n0,0\n")
    with pytest.raises(InputError, match="`header: false` or `header: true`"):
        read(path, columns={"label": 0})
    assert read(path, columns={"label": 0}, header=True)[0].frame.height == 2


def test_a_quoted_header_may_hold_a_line_break(write):
    table, _ = read(write("a.csv", 'id,"reader\nnote",label\n1,ok,cat\n2,ok,dog\n'))
    assert table.frame.to_dict(as_series=False) == {
        "id": ["1", "2"],
        "reader\nnote": ["ok", "ok"],
        "label": ["cat", "dog"],
    }


@pytest.mark.parametrize("ending", ["", ",\n"])
@pytest.mark.parametrize("names", ["01", ["cat", "dog"]])
def test_labels_on_one_line_are_a_column(run, write, names, ending):
    truth, predicted = (
        write(name, ",".join(names[int(digit)] for digit in digits) + ending)
        for name, digits in (("t.txt", "0000011111"), ("p.txt", "0001111110"))
    )
    done = run({"task": "multiclass", "truth": truth, "predictions": predicted})
    assert (done.status, done.value("accuracy")) == (0, 0.7)


@pytest.mark.parametrize(
    "text", ["0,1,2,3,4,5,6,7,8,9", "y,0,1,0,1,0,1,0,1,0", "0,1,,1" + ",0" * 9]
)
def test_a_header_or_a_gap_on_the_only_line_is_refused(write, text):
    with pytest.raises(InputError):
        read(write("a.csv", text))
