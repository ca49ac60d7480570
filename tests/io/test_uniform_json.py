"""Lists of like records are read as Python's own JSON reader reads them, or not at all."""

import json
import random
import re

import pytest

from evalpipe.io.formats import uniform_json

RECORDS = [{"id": 10 + i, "box": [1.5, -20 + i, 3e-7], "score": 1 / (i + 3)} for i in range(4)]
STYLES = [{}, {"indent": 1}, {"indent": "\t"}, {"separators": (",", ":")}]
EDITS = ["", *' \0\n\r,:}{]["x0e.-_é', "nan", "inf", "null", "}{", "},{"]


@pytest.fixture(autouse=True)
def _cut_often(monkeypatch):
    monkeypatch.setattr(uniform_json, "_BYTES_AT_ONCE", 100)


def read(text):
    data = text.encode()
    if (layout := uniform_json.layout_of(data)) is None:
        return None
    table = uniform_json.read_uniform(data, layout)
    return None if table is None else table.to_dicts()


def by_python(text):
    def mended(number):
        return str(int(number[0])) if number[0].lstrip("+-").isdigit() else repr(float(number[0]))

    # The stated leniency: numbers such as 01 and .5, and a control character for a line break.
    text = re.sub(r'(?<![\w"])[-+.\d][-+.\deE]*', mended, text.replace("\0", "\n"))
    return [
        {
            key if not isinstance(value, list) else f"{key}.{i}": number
            for key, value in record.items()
            for i, number in enumerate(value if isinstance(value, list) else [value])
        }
        for record in json.loads(text)
    ]


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_any_indentation_and_line_end(style, line_end):
    text = json.dumps(RECORDS, **style).replace("\n", line_end)
    assert read(text) == by_python(text)


@pytest.mark.parametrize("style", STYLES)
def test_an_edit_is_read_as_written_or_declined(style):
    text, rng, declined = json.dumps(RECORDS, **style), random.Random(0), 0
    for _ in range(300):
        at = rng.randrange(len(text) + 1)
        edited = text[:at] + rng.choice(EDITS) + text[at + rng.randrange(3) :]
        if (found := read(edited)) is None:
            declined += 1
        else:
            assert found == by_python(edited), edited
    assert 0 < declined < 300


@pytest.mark.parametrize(
    "other",
    [
        '{"score": 5, "box": [1, 2, 3], "id": 7}',
        '{"id": 7, "bbx": [1, 2, 3], "score": 5}',
        '{"id": 7, "box": [1, 2], "x": [3], "score": 5}',
        '{"id": 7, "box": [1, 2, 3], "score": 5, "x": 1}',
        '{"id": 7, "box": [1, 2, 3]}',
        '{"id": 7, "box": [1, \x002, 3], "score": 5}',
        '{"id": 7, "box": [1, 2 2, 3], "score": 5}',
        '{"id": 7, "box": [1, NaN, 3], "score": 5}',
        '{"id": 7, "box": [1, 2, 3], 5}',
        '{"id": 7, "box": [1, 2, 3, "score": 5}',
        "{}",
    ],
)
@pytest.mark.parametrize("position", [1, 2, 4])
def test_a_record_of_another_layout_is_never_read_by_position(other, position):
    records = [json.dumps(record) for record in RECORDS]
    records.insert(position, other)
    assert read(f"[{', '.join(records)}]") is None


@pytest.mark.parametrize("mark", ["x^", "\ufeff"])
def test_a_part_that_starts_as_another_kind_of_file_is_declined(mark, monkeypatch):
    monkeypatch.setattr(uniform_json, "_BYTES_AT_ONCE", 1)
    assert read(json.dumps(RECORDS).replace(', {"id": 12', mark + ', {"id": 12')) is None


def test_a_key_that_every_record_repeats_is_declined():
    assert read('[{"id": 1, "id": 2}, {"id": 3, "id": 4}]') is None
