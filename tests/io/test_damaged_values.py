"""Values that a file holds twice, in two spellings, or not at all."""

import datetime
import io
import zipfile
from pathlib import Path

import polars as pl
import pytest
import xlsxwriter

from evalpipe import InputError
from evalpipe.io.formats.tables.parquet_pages import check_pages
from tests.io.test_table_rows import read
from tests.tasks.classification.support import refusal

GUESS = '[{"label": "%s", "score": 0.8}]'


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("p.json", f'{{"a": {GUESS % "x"}, "b": {GUESS % "x"}, "a": {GUESS % "y"}}}'),
        ("p.json", '[{"id": "a", "label": "x", "label": "y"}]'),
        ("p.jsonl", '{"id": "a:1", "label": "x"}\n{"id": "b", "label": "x", "label": "y"}\n'),
    ],
)
def test_a_repeated_json_key_is_refused(write, name, text):
    assert "occurs twice" in refusal({"id": ["a", "b"], "label": ["x", "y"]}, write(name, text))


def test_date_cells_and_typed_dates_are_one_value():
    with xlsxwriter.Workbook("a.xlsx", {"default_date_format": "d/m/yy"}) as book:
        typed = ["2024-03-01", "2024/3/1", "2024. 3. 1.", "1/3/2024"]
        book.add_worksheet().write_column("A1", ["day", datetime.date(2024, 3, 1), *typed])
    table, found = read("a.xlsx")
    assert table.frame["day"].to_list() == ["2024-03-01"] * 4 + ["1/3/2024"]
    assert found["mixed_dates"] == 1


@pytest.mark.parametrize(
    ("stored", "count"),
    [
        ("><f>1+1</f><v/>", 1),  # openpyxl
        ("><f>1+1</f>", 1),
        ("><f>1+1</f><v>0</v>", 1),  # XlsxWriter
        ("><f>1+1</f><v>2</v>", None),
        (' t="str"><f>""</f><v></v>', None),
    ],
)
def test_a_formula_that_was_never_calculated_is_a_doubt(stored, count):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer) as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["id", "a", "b"])
        sheet.write_column("B1", ["label", 1, "=1+1"])
    with zipfile.ZipFile(buffer) as old, zipfile.ZipFile("a.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"><f>1+1</f><v>0</v>", stored.encode()))
    assert read("a.xlsx")[1].get("uncalculated_cells") == count


@pytest.mark.parametrize("compression", ["zstd", "uncompressed"])
def test_no_flipped_bit_in_a_page_header_ends_the_process(compression):
    frame = pl.DataFrame({"id": ["a", "b", "c"], "label": [0, 1, 1]})
    frame.write_parquet("a.parquet", compression=compression)
    data, refused = Path("a.parquet").read_bytes(), 0
    check_pages(data)
    for at in range(4, 60):
        Path("a.parquet").write_bytes(data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :])
        try:
            read("a.parquet")
        except InputError as error:
            refused += "page header" in str(error)
    assert refused > 2
