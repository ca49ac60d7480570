"""Classification data: one row a sample, from a table or an array."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from evalpipe.config.sources import Source
from evalpipe.io.formats.image_folder import IMAGE_ENDINGS, read_image_folder
from evalpipe.io.formats.memory import ArrayWithIds, as_array, data_of, is_frame, is_records
from evalpipe.io.formats.npy import adopt_array, map_array
from evalpipe.io.formats.pipeline_output import FORMAT as PIPELINE_OUTPUT
from evalpipe.io.formats.pipeline_output import read_pipeline_file, read_pipeline_folder
from evalpipe.io.formats.ranked_lists import grouped_by_rank
from evalpipe.io.formats.tables import Table, format_by_ending, read_table
from evalpipe.io.formats.tables.numbers import with_plain_digits
from evalpipe.io.storage.store import Entry
from evalpipe.metrics.arrays import Array
from evalpipe.model.errors import InputError
from evalpipe.model.roles import METADATA, TRUTH

ID_HEADERS = (
    "id", "sample_id", "image_id", "image", "image_name", "file", "filename", "file_name", "path",
    "아이디", "파일명",
)  # fmt: skip
# These name the id only where the other side has ids, and so needs a partner.
FURTHER_ID_HEADERS = (
    "image_path", "img", "img_id", "img_name", "img_path", "file_path", "filepath", "fname", "name",
    "이미지", "이미지명", "이미지파일명", "파일", "파일이름", "시료번호", "검체번호", "관리번호",
)  # fmt: skip
EITHER_HEADERS = ("label", "class", "라벨", "레이블", "클래스")
# Beside one of these, `label` is the prediction.
SURE_TRUTH_HEADERS = ("truth", "ground_truth", "true_label", "y_true", "actual", "정답")
LIKELY_TRUTH_HEADERS = (
    "label", "target", "class", "라벨", "레이블", "클래스", "gt", "gt_label", "groundtruth",
    "true_class", "actual_label", "actual_class", "실제", "실제값", "실제라벨", "실제클래스",
    "참값", "정답값", "정답라벨", "정답레이블", "정답클래스",
)  # fmt: skip
TRUTH_HEADERS = (*SURE_TRUTH_HEADERS, *LIKELY_TRUTH_HEADERS)
SURE_PREDICTED_HEADERS = (
    "predicted", "prediction", "predicted_label", "pred_label", "y_pred", "pred", "예측",
    "prediction_label", "predicted_class", "pred_class", "예측값", "예측결과", "예측라벨",
    "예측레이블", "예측클래스", "모델예측", "추론결과", "predict",
)  # fmt: skip
PREDICTED_HEADERS = (*SURE_PREDICTED_HEADERS, *EITHER_HEADERS)
# Beside a predicted label these are usually its own probability, and so are not read.
CONFIDENCE_HEADERS = ("confidence", "conf", "prediction_score", "신뢰도", "확신도")
FURTHER_SCORE_HEADERS = (*CONFIDENCE_HEADERS, "y_prob", "y_proba", "예측확률", "예측점수")
SCORE_HEADERS = ("score", "probability", "prob", "proba", "y_score", "logit", "점수", "확률")
SCORE_LIST_HEADERS = ("scores", "probabilities", "probs", "logits")
_ALL_HEADERS = (
    *ID_HEADERS,
    *TRUTH_HEADERS,
    *PREDICTED_HEADERS,
    *SCORE_HEADERS,
    *SCORE_LIST_HEADERS,
    *FURTHER_SCORE_HEADERS,
)
_SCORE_PREFIX = re.compile(r"^(?:score|prob|proba|probability|logit|class|p)[_ :.-](?=.)", re.I)


@dataclass
class Rows:
    """A source's rows before their columns are given roles. An array of scores is `matrix`."""

    table: Table
    ids: pl.Series | None = None
    matrix: Array | None = None
    has_own_ids: bool = False  # an array whose ids came with it, batch by batch

    def __len__(self) -> int:
        return len(self.matrix) if self.matrix is not None else self.table.frame.height

    @property
    def is_array(self) -> bool:
        return self.table.entry.format == "npy"

    @property
    def of_files(self) -> bool:
        """Whether the ids are the names of files, which others may write with or without a path."""
        entry = self.table.entry
        is_file_name = entry.columns.get("id") in ("$file", "$path")
        return is_file_name or entry.format in ("image_folder", PIPELINE_OUTPUT)


def read_rows(entry: Entry, source: Source) -> Rows:
    data = data_of(source)
    if isinstance(data, ArrayWithIds):
        rows = _from_array(entry, adopt_array(entry, data.values))
        entry.record_content(f"{entry.sha256}{data.ids.to_frame().write_csv()}".encode())
        return replace(rows, ids=_without_suffix(data.ids, source), has_own_ids=True)
    if data is not None and not is_frame(data) and not is_records(data):
        return _from_array(entry, adopt_array(entry, as_array(data, entry.place())))
    if source.data is None and (source.format or format_by_ending(entry)) == "npy":
        return _from_array(entry, map_array(entry))
    table = _read_table(entry, source)
    column = table.find("id", ID_HEADERS)
    if column is None:
        return Rows(table)
    if entry.role not in (TRUTH, METADATA):
        table = grouped_by_rank(table, column)
    ids = with_plain_digits(table.keys(column))
    table.refuse(ids.is_null(), ids, "is not an id", "Give every row an id, or remove the row.")
    return Rows(table, _without_suffix(ids, source))


def _without_suffix(ids: pl.Series, source: Source) -> pl.Series:
    return ids.cast(pl.String).str.strip_suffix(source.suffix) if source.suffix else ids


def _read_table(entry: Entry, source: Source) -> Table:
    if source.records is not None or (source.format == "json" and entry.is_folder):
        return _read_records(entry, source)
    if source.format == "image_folder":
        return read_image_folder(entry)
    if source.format is None and entry.is_folder:
        outputs, images = (len(entry.listing(kind)) for kind in ([".json"], IMAGE_ENDINGS))
        if outputs and entry.role not in (TRUTH, METADATA) and not source.columns:
            return read_pipeline_folder(entry)
        if images > outputs:
            return read_image_folder(entry)
        if outputs:
            return _read_records(entry, source)
    try:
        return read_table(entry, source, _ALL_HEADERS)
    except InputError:
        is_json = entry.format in ("json", "jsonl") and not entry.is_folder
        table = read_pipeline_file(entry) if is_json and entry.role != TRUTH else None
        if table is None:
            raise
        return table


def _read_records(entry: Entry, source: Source) -> Table:
    from evalpipe.io.formats.records.reader import read_records

    table = read_records(entry, source, _ALL_HEADERS, "id")
    if table.frame.is_empty():
        raise InputError(entry.place(), "`records` leads to no record", "Check `records`.")
    return table


def class_in_header(header: str) -> str:
    """`prob_cat` and `P(cat)` are columns for the class `cat`."""
    inner = re.fullmatch(r"[pP]\((.+)\)", header)
    return inner.group(1) if inner else _SCORE_PREFIX.sub("", header)


def score_matrix(table: Table, columns: Sequence[pl.Series]) -> Array:
    """Rows without any score are NaN; a row that lacks only some is an error."""
    frame = pl.DataFrame([table.to_numbers(c, True).alias(str(i)) for i, c in enumerate(columns)])
    if any(column.has_nulls() for column in frame):
        has_some = frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
        for column, original in zip(frame, columns, strict=True):
            table.refuse(column.is_null() & has_some, original, "is not a score", "Fill it in.")
    return frame.to_numpy(order="c")


def _from_array(entry: Entry, array: Array) -> Rows:
    def locate(row: int) -> str:
        return f"index {row}"

    if array.ndim == 2 and array.shape[1] > 1:
        if array.dtype.kind == "U":
            raise InputError(entry.place(), "the matrix holds text", "Save scores as numbers.")
        return Rows(Table(pl.DataFrame(), entry, locate), matrix=array)
    values = array.ravel()
    values = values.astype(np.float32) if values.dtype == np.float16 else values
    if values.dtype.kind == "U":
        points = values.view(np.uint32)
        if ((points > 0x10FFFF) | (points >> 11 == 0xD800 >> 11)).any():
            raise InputError(entry.place(), "the text is not valid Unicode", "Save it again.")
    return Rows(Table(pl.DataFrame({"values": values}), entry, locate))
