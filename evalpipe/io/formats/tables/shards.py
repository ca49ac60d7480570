"""One table from the shards of a source."""

from bisect import bisect_right
from collections.abc import Callable
from itertools import accumulate

import polars as pl

from evalpipe.io.formats.tables.table import Table
from evalpipe.io.storage.store import Entry
from evalpipe.model.errors import InputError, examples, explaining, try_each


def read_shards(entry: Entry, read: Callable[[Entry], Table]) -> Table:
    """Their rows end to end. Columns are matched by name, and every shard must have them all."""
    tables = dict(zip(entry.shards, try_each(read, entry.parts()), strict=True))
    filled = {name: table for name, table in tables.items() if table.frame.height} or tables
    names, parts = list(filled), list(filled.values())
    columns = parts[0].frame.columns
    for part in parts:
        if odd := sorted(set(part.frame.columns) ^ set(columns)):
            raise InputError(
                part.entry.place(),
                f"it and {names[0]} do not both have the columns {examples(odd)}",
                "Give every shard the same columns, or narrow the pattern.",
            )
    cause, fix = (
        "the shards hold different types in one column",
        "Write every shard in the same way.",
    )
    with explaining(entry.place(), cause, fix, pl.exceptions.PolarsError):
        frame = pl.concat([part.frame[columns] for part in parts], how="vertical_relaxed")
    starts = [0, *accumulate(part.frame.height for part in parts)]

    def locate(row: int) -> str:
        at = bisect_right(starts, row) - 1
        return f"{names[at]}, {parts[at].locate(row - starts[at])}"

    entry.format = parts[0].entry.format
    headless = list(dict.fromkeys(name for part in parts for name in part.headless))
    return Table(frame, entry, locate, parts[0].named, headless=headless)
