"""Tables whose columns carry their own types: Parquet, JSON records and frames in memory."""

import hashlib
import unicodedata
from typing import Any

import msgspec
import polars as pl

from evalpipe import limits
from evalpipe.errors import InputError, first_line
from evalpipe.sources.json_text import DECODE_ERRORS, decode_json, json_bytes, json_error, too_deep
from evalpipe.sources.ledger import Entry
from evalpipe.sources.tables.table import Table, refuse_repeated_headers

_POLARS_ERRORS = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)


def read_parquet(entry: Entry) -> Table:
    try:
        return _table(pl.read_parquet(entry.read()), entry, "row")
    except _POLARS_ERRORS as error:
        raise InputError(
            entry.place(), f"not a readable Parquet file ({first_line(error)})", "Write it again."
        ) from None


def read_json_records(entry: Entry) -> Table:
    return _from_records(decode_json(json_bytes(entry), list[dict[str, Any]], entry.place()), entry)


def read_json_lines(entry: Entry) -> Table:
    data = json_bytes(entry)
    try:
        records = msgspec.json.Decoder(dict[str, Any]).decode_lines(data)
    except DECODE_ERRORS as error:
        raise json_error(error, data, entry.place()) from None
    return _from_records(records, entry)


def adopt_frame(entry: Entry, data: Any) -> Table:
    if isinstance(data, pl.Series):
        frame = data.to_frame(data.name or "label")
    elif isinstance(data, pl.DataFrame):
        frame = data
    elif type(data).__module__.startswith("pandas"):
        frame = _from_pandas(data)
    else:
        raise InputError(
            entry.place(),
            f"a {type(data).__name__} cannot be read",
            "Pass a path, a Polars or pandas frame, or a NumPy array.",
        )
    entry.digests[""] = hashlib.sha256(frame.write_ndjson().encode()).hexdigest()
    entry.format = "frame"
    return _table(frame, entry, "row")


def _from_pandas(data: Any) -> pl.DataFrame:
    """Column by column, since Polars' own conversion needs PyArrow."""
    data = data.to_frame(data.name or "label") if data.ndim == 1 else data
    if data.index.name is not None and data.index.name not in data.columns:
        data = data.reset_index()
    columns = []
    for name, column in data.items():
        values = column.to_numpy()
        if values.dtype == object:
            values = column.astype(object).where(column.notna(), None).tolist()
        columns.append(pl.Series(str(name), values, strict=False))
    refuse_repeated_headers((column.name for column in columns), "the pandas frame")
    return pl.DataFrame(columns)


def _from_records(records: list[dict[str, Any]], entry: Entry) -> Table:
    # Polars' parser recurses on the machine stack, which deep nesting would overflow.
    level: list[Any] = records
    for _ in range(limits.NESTING):
        children = (v.values() if isinstance(v, dict) else v for v in level)
        level = [child for group in children for child in group if isinstance(child, dict | list)]
    if level:
        raise too_deep(entry.place())
    try:
        # Types come from all rows: from the first hundred, a late 1.7 would be cut to 1.
        frame = pl.read_json(msgspec.json.encode(records), infer_schema_length=None)
    except _POLARS_ERRORS as error:
        raise InputError(
            entry.place(),
            f"the records do not form a table ({first_line(error)})",
            "Give each key the same kind of value in every record.",
        ) from None
    # {"scores": {"cat": 0.9, "dog": 0.1}} is a column per class.
    if isinstance(frame.schema.get("scores"), pl.Struct):
        refuse_repeated_headers([*frame.columns, *frame["scores"].struct.fields], entry.place())
        frame = frame.unnest("scores")
    return _table(frame, entry, "record")


def _table(frame: pl.DataFrame, entry: Entry, unit: str) -> Table:
    names = [unicodedata.normalize("NFC", name).strip() for name in frame.columns]
    refuse_repeated_headers(names, entry.place())
    frame = frame.rename(dict(zip(frame.columns, names, strict=True)))
    return Table(frame, entry, lambda row: f"{unit} {row + 1}")
