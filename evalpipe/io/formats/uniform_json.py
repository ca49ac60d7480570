"""A JSON list whose records differ only in their numbers, as a program writes its results.

Cut at each `}` and comma, such a list is a CSV file, which Polars parses on every core without a
Python object for a number. All text around the numbers must equal the first record's. Polars also
takes `+1`, `01`, `.5` and `1.`, which JSON forbids but which have one meaning, and any control
character passes for a line break.
"""

import math
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import msgspec
import numpy as np
import polars as pl

_BYTES_AT_ONCE = 8 << 20
_SPACE = rb"[ \t\r\n]*"
_START = re.compile(rb"%s\[%s(\{[^{}]*\})(%s,%s)" % ((_SPACE,) * 4))
_END = re.compile(rb"%s\]%s" % (_SPACE, _SPACE))
_AROUND_A_NUMBER = re.compile(r'([ {]*(?:"\w+" *:)?[ \[]*)[-+.\deE]+([] ]*)')
_LEAD = ""  # the column before a line's first comma; no key has this name


@dataclass(frozen=True)
class Layout:
    """What the first record of a list shows."""

    lengths: dict[str, int | None]  # of each key's list; None for a single number
    start: int
    record: bytes
    gap: bytes  # between it and the next, with the comma

    @property
    def columns(self) -> list[str]:
        """`score` for a number, and `bbox.0`, `bbox.1` and so on for a list."""
        return [
            name
            for key, length in self.lengths.items()
            for name in ([key] if length is None else [f"{key}.{i}" for i in range(length)])
        ]


def layout_of(data: bytes) -> Layout | None:
    """None unless the list has several records, and the first holds only numbers."""
    if (start := _START.match(data)) is None:
        return None
    try:
        first = msgspec.json.decode(start[1], type=dict[str, float | list[float]])
    except (msgspec.DecodeError, UnicodeError):
        return None
    lengths = {key: len(v) if isinstance(v, list) else None for key, v in first.items()}
    return Layout(lengths, start.start(1), start[1], start[2])


def read_uniform(data: bytes, layout: Layout, threads: int = 1) -> pl.DataFrame | None:
    """None if a record differs, a number is not finite, or an id is no integer."""
    line, stop = layout.gap + layout.record, data.rfind(b"}") + 1
    lead, *fields = on_one_line(line[:-1]).decode().split(",")
    around = [found.groups() for found in map(_AROUND_A_NUMBER.fullmatch, fields) if found]
    if not len(fields) == len(around) == len(layout.columns) or not _END.fullmatch(data, stop):
        return None

    schema: dict[str, type[pl.DataType]] = {_LEAD: pl.String}
    numbers, checks = [], [pl.col(_LEAD).fill_null("") == lead]
    for name, (before, after) in zip(layout.columns, around, strict=True):
        kind, text = pl.Int64 if name.endswith("id") else pl.Float64, pl.col(name)
        schema[name] = pl.String if before.strip() or after else kind
        if schema[name] == pl.String:
            checks += [text.str.starts_with(before), text.str.ends_with(after)]
            numbers.append(text.str.strip_prefix(before).str.strip_suffix(after).cast(kind))

    gap = on_one_line(layout.gap)

    def parse(part: memoryview | bytes) -> pl.DataFrame | None:
        controls = _count_controls(part)
        text = on_one_line(part) if controls else bytes(part)
        if not text.startswith(gap):  # Polars would skip a byte-order mark, or decompress
            return None
        lines = pl.scan_csv(text, has_header=False, schema=schema, quote_char=None, eol_char="}")
        try:
            table = lines.with_columns(*numbers, pl.all_horizontal(checks).alias(_LEAD)).collect()
        except pl.exceptions.PolarsError:
            return None
        fits = table.drop_in_place(_LEAD).all() and controls == _count_controls(line) * len(table)
        return table if fits and _is_finite(table) else None

    # A new thread keeps memory of its own, which would add up over a sweep.
    with ThreadPoolExecutor(threads) as pool:
        tables = []
        for table in (pool.map if threads > 1 else map)(parse, _parts(data, layout, stop)):
            if table is None:
                pool.shutdown(cancel_futures=True)
                return None
            tables.append(table)
    return pl.concat(tables)


def _parts(data: bytes, layout: Layout, stop: int) -> Iterator[memoryview | bytes]:
    """Runs of whole records, each with the gap before it."""
    yield layout.gap + layout.record
    start = layout.start + len(layout.record)
    while start < stop:
        cut = data.find(b"}", start + _BYTES_AT_ONCE) + 1 or stop
        yield memoryview(data)[start:cut]
        start = cut


def _is_finite(table: pl.DataFrame) -> bool:
    return not any(table.null_count().row(0)) and all(map(math.isfinite, table.sum().row(0)))


def on_one_line(text: memoryview | bytes) -> bytes:
    """Polars skips spaces before a number, but no line break."""
    limits = np.uint8(ord(" ")), np.uint8(255)  # typed, they take NumPy's vector loop
    return np.frombuffer(text, np.uint8).clip(*limits).tobytes()


def _count_controls(text: memoryview | bytes) -> int:
    """They all become spaces, so any besides the first record's would pass unseen."""
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) < ord(" ")))
