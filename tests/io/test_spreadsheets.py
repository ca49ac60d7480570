"""Numbers, headers and workbooks as people type them."""

import io
import subprocess
import sys

import polars as pl
import pytest
import xlsxwriter

from evalpipe import InputError
from evalpipe.io.formats.tables.table import same_numbers
from tests.conftest import ROOT
from tests.io.test_table_rows import read
from tests.refusals import refused

MEMORY_CAP = 1_500_000_000


def numbers(write, cells, beside="x"):
    table, _ = read(write("a.tsv", "score\tother\n" + "".join(f"{c}\t{beside}\n" for c in cells)))
    return table.numbers("score").to_list()


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["92.0%", "10.5 %", "0.07%", "0"], [0.92, 0.105, 0.0007, 0]),
        (["92,5%", "100%"], [0.925, 1]),
        (["\uff10\uff0e\uff19", "\uff15\uff10", "\u22121.5"], [0.9, 50, -1.5]),
        (["1,234.5", "1,000", "12"], [1234.5, 1000, 12]),
        (["1,234,567", "1,000"], [1234567, 1000]),
        (["1.234,5", "1.000", "0,5"], [1234.5, 1000, 0.5]),
        (["1,234", "12.5"], [1234, 12.5]),
        (["1 234,5", "1'000", "2\u202f000"], [1234.5, 1000, 2000]),
    ],
)
def test_numbers_as_typed(write, cells, values):
    assert numbers(write, cells) == values


def test_a_decimal_point_in_another_column_resolves_the_comma(write):
    assert numbers(write, ["1,234", "980"], beside="0.9") == [1234, 980]


@pytest.mark.parametrize(
    ("cells", "code", "fact"),
    [
        (["92%", "0.5"], "invalid_value", "line 3: '0.5' in 'score'.*%"),
        (["1,234", "980"], "invalid_value", "'1,234'.*thousands"),
        (["1,234.5", "0,5"], "invalid_value", "'1,234.5'.*thousands"),
        (["12 34"], "invalid_value", "'12 34'"),
        (["10²"], "invalid_value", "'10²'"),
        (["%"], "invalid_value", "'%'"),
    ],
)
def test_numbers_that_could_be_two_things_are_refused(write, cells, code, fact):
    with refused(code, fact):
        numbers(write, cells)


def choice(first, second, **options):
    table, _ = read(data=pl.DataFrame({"a": first, "b": second}))
    return table.choose("label", ["a", "b"], **options), table.unused()


def test_columns_that_agree_leave_no_choice():
    assert choice([0, 1, 1], ["0", "1.0", "true"]) == ("a", [])
    assert choice(["cat", "dog", "dog"], [3, 5, 5]) == ("a", [])
    assert choice([0.5, 0.731], [0.0, 1.0], agree=same_numbers) == ("a", [])


@pytest.mark.parametrize(
    ("first", "second", "options"),
    [
        ([0, 1, 1], [1, 0, 0], {}),
        (["cat", "dog", "dog"], [3, 5, 3], {}),
        ([0.1, 0.9], [0.9, 0.1], {"agree": same_numbers}),
    ],
)
def test_the_user_chooses_between_columns_that_differ(first, second, options):
    with refused("ambiguous_input", "'a' and 'b'.*columns: {label: b}"):
        choice(first, second, **options)


def test_merged_cells_fill_their_range():
    with xlsxwriter.Workbook("a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.merge_range("C1:F1", "Results")
        for cells, text in {"C2:C3": "id", "D2:D3": "label", "E2:F2": "확률"}.items():
            sheet.merge_range(cells, text)
        sheet.write_row("E3", ["cat", "dog"])
        sheet.write_column("C4", ["a", "b", "c"])
        sheet.merge_range("D4:D5", "cat")
        sheet.write("D6", "dog")
        sheet.merge_range("E4:F6", 0.5)
        sheet.merge_range("C7:D7", "합계")
        sheet.write_row("E7", [1.5, 1.5])
        sheet.set_row(4, options={"hidden": True})
    table, found = read("a.xlsx")
    assert table.frame.to_dict(as_series=False) == {
        "id": ["a", "b", "c"],
        "label": ["cat", "cat", "dog"],
        "cat": ["0.5"] * 3,
        "dog": ["0.5"] * 3,
    }
    assert found == {"title_rows": 2, "total_rows": 1, "hidden_rows": 1, "merged_cells": 2}


@pytest.mark.parametrize("error", ["#N/A", "#DIV/0!", "#REF!"])
def test_a_failed_formula_does_not_pass_as_no_label(run, write, error):
    with xlsxwriter.Workbook("a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_formula("B1", "=NA()", None, error)  # in the title, where it does no harm
        sheet.write_column("B3", ["id", "a", "b", "c"])
        sheet.write_column("C3", ["labels", "cat|dog", "cat"])
        sheet.write_formula("C6", "=NA()", None, error)
    done = run(
        {
            "task": "multilabel",
            "truth": "a.xlsx",
            "predictions": write("p.csv", "id,cat,dog\na,0.9,0.8\nb,0.7,0.1\nc,0.2,0.3\n"),
            "criteria": [{"metric": "f1_micro", "min": 0.9}],
            "intervals": False,
        }
    )
    doubt = done.findings["error_cells"]
    assert (doubt["count"], "C6" in doubt["message"]) == (1, True)
    assert done.results["verdict"] == "inconclusive"


@pytest.mark.parametrize("cell", ["XFD1048576", "Z1048576"])
def test_a_far_stray_cell_is_named_within_a_memory_cap(write, cell):
    with xlsxwriter.Workbook("a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row("A1", ["label", "score"])
        sheet.write_row("A2", [1, 0.9])
        sheet.write(cell, "x")
    write("a.yaml", "task: binary\ntruth: a.xlsx\npredictions: a.xlsx\n")
    capped = (
        f"import resource, sys; sys.path.insert(0, {str(ROOT)!r}); "
        f"resource.setrlimit(resource.RLIMIT_DATA, ({MEMORY_CAP}, {MEMORY_CAP})); "
        "import runpy; runpy.run_module('evalpipe', run_name='__main__')"
    )
    done = subprocess.run(
        [sys.executable, "-c", capped, "check", "a.yaml"], capture_output=True, text=True
    )
    assert (done.returncode, f"reaches to {cell} " in done.stderr) == (2, True)


def test_damaged_parquet_is_an_input_error_even_where_polars_panics(write):
    buffer, causes = io.BytesIO(), []
    frame = pl.DataFrame({"id": ["a", "b", "c"], "label": [0, 1, 1], "score": [0.1, 0.5, 0.9]})
    frame.write_parquet(buffer, compression="uncompressed")
    footer = int.from_bytes(buffer.getvalue()[-8:-4], "little")
    for at in range(buffer.tell() - footer, buffer.tell(), 2):
        data = bytearray(buffer.getvalue())
        data[at] ^= 0x15
        try:
            read(write("a.parquet", bytes(data)))
        except InputError as error:
            causes.append(type(error.__context__))
    assert pl.exceptions.PanicException in causes


@pytest.mark.parametrize(
    ("name", "ending"),
    [("^y$", "csv"), ("*", "csv"), ("^($", "parquet"), ("*", "json"), ("^.*$", "xlsx")],
)
def test_a_name_is_never_a_pattern(run, write, name, ending):
    def save(stem, columns):
        frame, path = pl.DataFrame(columns), f"{stem}.{ending}"
        if ending == "xlsx":
            with xlsxwriter.Workbook(path) as book:
                sheet = book.add_worksheet()
                for number, row in enumerate([frame.columns, *frame.rows()]):
                    sheet.write_row(number, 0, row)
        else:
            getattr(frame, f"write_{ending}")(path)
        return path

    truth = save("t", {"id": [1, 2, 3, 4], name: [name, "y", "y", name], "y": [*"uuvv"]})
    scores = save("p", {"id": [1, 2, 3, 4], name: [0.9, 0.2, 0.6, 0.8], "y": [0.1, 0.8, 0.4, 0.2]})
    config = {"task": "multiclass", "predictions": scores, "slices": [name], "intervals": False}
    done = run(config | {"truth": {"path": truth, "columns": {"label": name}}}, formats="json,html")
    assert (set(done.results["classes"]), done.value("accuracy")) == ({name, "y"}, 0.75)
    assert set(done.results["slices"][name]) == {name, "y"}
    assert done.results["inputs"][0]["columns"]["label"] == name
