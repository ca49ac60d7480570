"""Every table format, and files as people save them."""

import io
import json
import unicodedata

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from evalpipe import InputError
from evalpipe.config.sources import Source
from evalpipe.io.formats.samples import read_rows
from evalpipe.io.storage.store import Store
from evalpipe.model import roles
from tests.refusals import refused
from tests.tasks.classification.support import record, refusal, values

TRUTH = {"id": ["007", "7", "x"], "label": ["개", "True", "개"]}
SCORES = pl.DataFrame(
    {"id": ["x", "7", "007"], "True": [0.75, 0.625, 1e-12], "개": [0.25, 0.375, 1 - 1e-12]}
)
BRIER = (2 * 0.75**2 + 2 * 0.375**2) / 3
CLEAN = "id,label,score\n007,개,0.25\n7,True,0.5\n"
ROWS = [("007", "개", 0.25), ("7", "True", 0.5)]
WRITERS = {
    "csv": pl.DataFrame.write_csv,
    "tsv": lambda frame, path: frame.write_csv(path, separator="\t"),
    "parquet": pl.DataFrame.write_parquet,
    "jsonl": pl.DataFrame.write_ndjson,
    "json": pl.DataFrame.write_json,
    "xlsx": pl.DataFrame.write_excel,
}


def table_of(path, **keys):
    source = Source(path=str(path), **keys)
    return read_rows(Store().open_source(roles.TRUTH, source), source).table


def rows_of(path, **keys):
    table = table_of(path, **keys)
    texts = [table.texts(table.require(name, [name])) for name in ("id", "label")]
    return list(zip(*texts, table.numbers(table.require("score", ["score"])), strict=True))


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return path


@pytest.mark.parametrize("ending", WRITERS)
def test_every_format_gives_the_same_result(ending):
    WRITERS[ending](pl.DataFrame(TRUTH), f"truth.{ending}")
    WRITERS[ending](SCORES, f"scores.{ending}")
    found = values(record(f"truth.{ending}", f"scores.{ending}"))
    assert [found["accuracy"], found["brier"]] == pytest.approx([2 / 3, BRIER], abs=1e-14)


@pytest.mark.parametrize("ending", ["parquet", "jsonl", "json", "csv", "xlsx"])
def test_scores_in_one_list_column(ending):
    frame = SCORES.select("id", scores=pl.concat_list("개", "True"))
    if ending in ("csv", "xlsx"):
        frame = frame.with_columns(scores=pl.Series([str(v) for v in frame["scores"].to_list()]))
    WRITERS[ending](frame, f"scores.{ending}")
    results = record(TRUTH, f"scores.{ending}", classes=["개", "True"])
    assert values(results)["brier"] == pytest.approx(BRIER)


def test_lists_must_be_equally_long():
    assert "row 3" in refusal([0, 1, 1], {"scores": [[0.5, 0.5], [0.2, 0.8], [1.0]]})


@pytest.mark.parametrize(
    "source",
    [
        SCORES,
        SCORES.select("id", scores=pl.concat_arr("True", "개")),
        SCORES.select("id", scores=pl.struct("True", "개")),
        pd.DataFrame(SCORES.to_dict(as_series=False)),
        pd.DataFrame(SCORES.to_dict(as_series=False)).set_index("id").convert_dtypes(),
        pd.DataFrame({"id": SCORES["id"].to_list(), "scores": list(SCORES.drop("id").to_numpy())}),
        np.asfortranarray(SCORES.drop("id").to_numpy()[::-1]).astype(">f8"),
    ],
)
def test_sources_in_memory(source):
    truth = pd.DataFrame(TRUTH).astype({"label": "category"})
    assert values(record(truth, source, classes=["True", "개"]))["brier"] == pytest.approx(BRIER)


@pytest.mark.parametrize("series", [pl.Series, pd.Series, np.array])
def test_series_in_memory(series):
    truth = series([0, 1, 1])
    assert values(record(truth, series([0.2, 0.1, 0.9]), "binary"))["roc_auc"] == 0.5
    assert values(record(truth, series([0, 1, 1])))["accuracy"] == 1


def test_pandas_series_with_names_of_their_own():
    frame = pd.DataFrame({"y": [0, 1, 1], "p": [0.2, 0.1, 0.9]})
    assert values(record(frame["y"], frame["p"], "binary"))["roc_auc"] == 0.5


@pytest.mark.parametrize("dtype", ["float64", "Int64"])
def test_gaps_in_a_pandas_frame_are_missing_values(dtype):
    age = pd.Series([30, None, 50, 70], dtype=dtype)
    frame = pd.DataFrame({"label": [1, 0, 1, 0], "score": [0.9, 0.1, 0.8, None], "age": age})
    frame = frame.assign(band=pd.cut(age, [0, 40, 99]), stay=pd.to_timedelta([1, 1, 2, 2], "D"))
    slices = [{"column": "age", "bins": [40]}, "band", "stay"]
    assert "is empty" in refusal(frame, frame, "binary")
    results = record(frame, frame, "binary", slices=slices, on_missing="exclude")
    assert {k: {n: s["samples"] for n, s in v.items()} for k, v in results["slices"].items()} == {
        "age": {"<40": 1, ">=40": 1, "(missing)": 1},
        "band": {"(0, 40]": 1, "(40, 99]": 1, "(missing)": 1},
        "stay": {"1d": 2, "2d": 1},
    }


def test_pandas_frames_of_bytes_and_dates_are_read():
    truth = pd.DataFrame({"label": [0, 1], "day": pd.to_datetime(["2020-01-01", "2020-01-02"])})
    truth["raw"] = [b"a", b"b"]
    assert values(record(truth, np.array([0, 0])))["accuracy"] == 0.5


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " | "),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "Test set, spring\n\n" + CLEAN.replace("\n", "\n\n") + ",,\n \n",
        CLEAN.replace("id,label,score", " ID , Label,SCORE "),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.rstrip(),
        unicodedata.normalize("NFD", CLEAN),
        '"id", "label", "score"\n"007", "개", "0,25"\n"7", "True", "0,5"\n',
        'id,label,score\n"007" ,"개" ,0.25\n"7" ,"True" ,0.5\n',
        ",id,label,score\n0,007,개,2.5E-1\n1,7,True,.5\n",
        "id,label,score\n007,개,0.25\nid,label,score\n7,True,0.5\n",
        'id,note,label,score\n007,"two\nlines",개,0.25\n7,"a ""b"", c",True,0.5\n',
        'id,note,label,score\n007,5" nail,개,0.25\n7,6" nail,True,0.5\n',
    ],
)
def test_text_as_people_save_it(write, text):
    assert rows_of(write("run[1].csv", text)) == ROWS


def test_another_column_can_resolve_what_a_comma_means(write):
    assert rows_of(write("a.csv", "id;label;score;x\n1;a;1,234;0,5\n")) == [("1", "a", 1.234)]


def test_records_that_mix_numbers_and_text(write):
    records = [
        {"id": 7, "label": True, "score": 0.1234567890123},
        {"id": "007", "label": "x", "score": "1e-3"},
    ]
    assert rows_of(write("a.json", records)) == [
        ("7", "true", 0.1234567890123),
        ("007", "x", 0.001),
    ]


@pytest.mark.parametrize("encoding", ["cp949", "utf-16"])
def test_other_encodings_need_the_key(write, encoding):
    path = write("a.csv", CLEAN.encode(encoding))
    with pytest.raises(InputError, match=f"`encoding`.*{encoding}"):
        rows_of(path)
    assert rows_of(path, encoding=encoding) == ROWS


@pytest.mark.parametrize(
    ("name", "text", "code", "fact"),
    [
        ("a.csv", "", "no_data", "empty"),
        ("a.csv", "id,label,score\n", "no_data", "header but"),
        ("a.csv", "id,label,score,score\n1,a,1,2\n", "duplicate", "line 1: .*'score'"),
        ("a.csv", "id,label,score\n\n1,a,0,5\n", "invalid_value", "line 3: '5'"),
        ("a.csv", "id;label;score\n1;a;1,234\n", "invalid_value", "line 2: '1,234'.*comma"),
        (
            "a.csv",
            "Title\nid,label,score\n1,a,0.5\n2,b,n/a\n",
            "invalid_value",
            "line 4: 'n/a' in 'score'",
        ),
        (
            "a.csv",
            "id;label;score;x\n1;a;1.200;0,5\n",
            "invalid_value",
            "line 2: '1.200'.*thousands",
        ),
        ("a.csv", "id,label,score\n1,a,0\x1b[0m\n", "invalid_value", r"'0\\x1b\[0m'"),
        ("a.csv", "id,label,score\n1,a,NaN\n", "invalid_value", "line 2: 'NaN'.*finite"),
        ("a.csv", 'id,label,score\n1,"a,0.5\n2,b,0.1\n', "unreadable_file", "quotes"),
        (
            "a.csv",
            'id,label,score\n0,",1\n1,"q",2"\n2,b,3\n',
            "unreadable_file",
            "line 3: .*quotes",
        ),
        ("a.jsonl", '{"id": 1}\n{"id": 2, "score": NaN}\n', "invalid_value", "line 2.*NaN"),
        ("a.json", '[{"id": ' + "[" * 50 + "]" * 50 + "}]", "too_large", "nesting"),
        ("a.parquet", CLEAN, "unreadable_file", "Parquet"),
        ("a.xlsx", CLEAN, "unreadable_file", "workbook"),
        ("a.doc", CLEAN, "unsupported_format", "`format`"),
    ],
)
def test_what_cannot_be_read_names_its_cause(write, name, text, code, fact):
    with refused(code, fact):
        rows_of(write(name, text))


@pytest.mark.parametrize("ending", ["json", "jsonl"])
def test_late_records_keep_their_fractions_and_keys(write, ending):
    records = [{"scores": [1, 2]}] * 150 + [{"scores": [1.7, 2.9], "site": "x"}]
    text = json.dumps(records) if ending == "json" else "\n".join(map(json.dumps, records))
    assert table_of(write(f"a.{ending}", text)).frame.row(-1) == ([1.7, 2.9], "x")


def test_a_workbook_with_a_title_and_a_sheet_of_notes():
    rows = [
        ["Spring test"],
        [],
        ["", "ID", "Label", "Score"],
        ["", *ROWS[0]],
        [],
        ["", 7, "True", 0.5],
    ]
    assert rows_of(workbook("a.xlsx", notes=[["Read me"]], data=rows)) == ROWS
    with pytest.raises(InputError, match="sheet:"):
        rows_of(workbook("b.xlsx", first=rows, second=rows[:4]))
    assert rows_of("b.xlsx", sheet="second") == ROWS[:1]


def test_pickled_arrays_are_refused():
    np.save("a.npy", np.array([{}, {}], object))
    assert "pickled" in refusal("a.npy", "a.npy")


def test_a_damaged_header_is_not_called_a_pickle(tmp_path):
    path = tmp_path / "a.npy"
    np.save(path, np.arange(3))
    path.write_bytes(path.read_bytes().replace(b"False", b"Falsx"))
    with refused("unreadable_file", "^a.npy"):
        record("a.npy", "a.npy")


@pytest.mark.parametrize("point", [0xD800, 0x110000])
def test_an_array_of_broken_text_is_refused(point):
    np.save("a.npy", np.array([97, point], np.uint32).view("U1"))
    assert "not valid Unicode" in refusal("a.npy", "a.npy")


def test_a_pinned_digest_must_match(write):
    source = {"path": write("a.csv", "id,label\n0,a\n"), "sha256": "0" * 64}
    with refused("digest_mismatch", "`sha256`"):
        record(source, ["a"])


def damaged(data, rng):
    data = bytearray(data)
    if rng.random() < 0.3:
        return bytes(data[: rng.integers(len(data))])
    for at in rng.integers(len(data), size=rng.integers(1, 4)):
        data[at] = rng.choice([rng.integers(256), *b'\n",:[{9-'])
    return bytes(data)


@pytest.mark.parametrize("ending", [*WRITERS, "npy"])
def test_a_damaged_file_gives_a_result_or_a_clear_error(write, ending):
    buffer, rng, refusals = io.BytesIO(), np.random.default_rng(0), 0
    if ending == "npy":
        np.save(buffer, SCORES.drop("id").to_numpy())
    else:
        WRITERS[ending](SCORES, buffer)
    for number in range(60):
        path = write(f"{number}.{ending}", damaged(buffer.getvalue(), rng))
        try:
            assert record(TRUTH, path)["accounting"]["scored"] == 3
        except InputError as error:
            assert path.name in str(error)
            refusals += 1
    assert refusals > 10
