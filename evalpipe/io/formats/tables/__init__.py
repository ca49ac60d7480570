"""Tables in any of the formats that hold one."""

from collections.abc import Collection

from evalpipe.config.sources import Source
from evalpipe.io.formats.memory import data_of
from evalpipe.io.formats.tables.delimited import read_delimited
from evalpipe.io.formats.tables.other_rows import account_for_titles, without_other_rows
from evalpipe.io.formats.tables.shards import read_shards
from evalpipe.io.formats.tables.table import Table
from evalpipe.io.formats.tables.typed import adopt_frame, read_json_rows, read_parquet
from evalpipe.io.storage.store import Entry
from evalpipe.model.errors import InputError

__all__ = ["TABLE_FORMATS", "Table", "format_by_ending", "read_small_table", "read_table"]

TABLE_FORMATS = ("csv", "tsv", "parquet", "jsonl", "json", "xlsx")
_ENDINGS = {"pq": "parquet", "ndjson": "jsonl", "xlsm": "xlsx", "txt": "csv", "tab": "tsv"}


def format_by_ending(entry: Entry) -> str:
    ending = entry.ending.removeprefix(".")
    return _ENDINGS.get(ending, ending)


def read_table(
    entry: Entry, source: Source, known: Collection[str], may_be_empty: bool = False
) -> Table:
    """`known` holds the headers to expect, which tell the header row from a title."""
    if entry.shards and not entry.is_folder:
        table = read_shards(entry, lambda part: _read_source(part, source, known))
    else:
        table = _read_source(entry, source, known)
    if table.frame.is_empty() and not may_be_empty:
        cause = "the table has a header but no rows"
        raise InputError(entry.place(), cause, "Check that the file is whole.")
    return table


def _read_source(entry: Entry, source: Source, known: Collection[str]) -> Table:
    if source.data is not None:
        table = adopt_frame(entry, data_of(source))
    else:
        stated = source.format if source.format != "openimages" else None
        known = [*known, *source.columns.values()]
        table = _read(entry, stated or format_by_ending(entry), known, source.sheet)
    table = without_other_rows(table, known)
    table.named = {str(role): column for role, column in source.columns.items()}
    return table


def read_small_table(entry: Entry, known: Collection[str]) -> Table:
    """A list of classes or colours, whose rows are all entries, whatever they are called."""
    ending = format_by_ending(entry)
    table = _read(entry, ending if ending in TABLE_FORMATS else "csv", known, None)
    table.takes_columns = False
    account_for_titles(table)
    return table


def _read(entry: Entry, name: str, known: Collection[str], sheet: str | None) -> Table:
    if name not in TABLE_FORMATS or entry.is_folder:
        what = "a folder" if entry.is_folder else f"the format '{name}'"
        raise InputError(
            entry.place(),
            f"{what} cannot be read as a table",
            "Name a file, or shards by a pattern such as part-*.parquet. Set `format` to one of "
            f"{', '.join(TABLE_FORMATS)} if the ending does not tell.",
        )
    entry.format = name
    if name in ("csv", "tsv"):
        return read_delimited(entry, known)
    if name == "xlsx":
        from evalpipe.io.formats.tables.workbook import read_workbook

        return read_workbook(entry, known, sheet)
    return (
        read_parquet(entry) if name == "parquet" else read_json_rows(entry, by_line=name == "jsonl")
    )
