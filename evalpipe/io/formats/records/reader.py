"""Reads a source that has `records`, and reports the fields that its mapping leaves out."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

from jsonpath_rfc9535 import JSONPathError

from evalpipe.config.sources import Source
from evalpipe.io.formats.records.box_values import LAYOUTS, named_sides
from evalpipe.io.formats.records.columns import FILE, FileName, InRow, parse_columns
from evalpipe.io.formats.records.documents import JSON_ENDINGS, Document, documents_in
from evalpipe.io.formats.records.paths import MISSING, JsonPath, written
from evalpipe.io.formats.records.rows import Gathered, find_rows
from evalpipe.io.formats.records.table import RecordTable, TableBuilder, dotted, field_paths
from evalpipe.io.formats.tables.headers import Headers
from evalpipe.io.formats.tables.table import fold
from evalpipe.io.storage.store import Entry
from evalpipe.model.errors import InputError, Problems, examples, nearest, repeated

BOX_ROLES = {"box", *chain.from_iterable(LAYOUTS.values())}
_BOX_KEYS = ("box", "bbox")
_IMAGE_KEYS = ("image", "image_id", "image_name", "image_path", "filename", "file_name", "file")


def read_records(entry: Entry, source: Source, known: Headers, key_role: str) -> RecordTable:
    """`key_role` is `image` for boxes and `id` for samples; `known` holds the usual headers."""
    entry.format = "json"
    text = source.records or ("$" if key_role == "id" else "$[*]")
    records = JsonPath.parse(text, "records", entry.place())
    problems = Problems()
    documents = _documents(entry, source, problems)
    peeked, first = _up_to_first_row(documents, records)
    mapping = _with_defaults(entry, source, first, key_role)
    columns = parse_columns(mapping, records, entry.place())
    gathered = Gathered(entry, records, text, columns, key_role)
    for document in chain(peeked, documents):
        with problems.collect():
            gathered.add(document)
    problems.raise_any()
    _check_records(gathered)
    _check_columns(gathered, mapping)
    _warn_of_shared_names(gathered)
    return TableBuilder(gathered, mapping, source.box_format, known).table()


def _documents(entry: Entry, source: Source, problems: Problems) -> Iterator[Document]:
    for name in entry.files(JSON_ENDINGS):
        with problems.collect():
            yield from documents_in(entry, name, entry.text(name), source.format == "jsonl")


def _up_to_first_row(
    documents: Iterator[Document], records: JsonPath
) -> tuple[list[Document], dict[str, Any]]:
    peeked = []
    for document in documents:
        peeked.append(document)
        try:
            rows = find_rows(document.tree, records, ())
        except (RecursionError, JSONPathError):
            break  # the same error is reported later, with its location
        if rows:
            return peeked, rows[0].value if isinstance(rows[0].value, dict) else {}
    return peeked, {}


def _with_defaults(
    entry: Entry, source: Source, first: dict[str, Any], key_role: str
) -> dict[str, str]:
    mapping = {str(role): text for role, text in source.columns.items()}
    keys = {fold(key): key for key in first}
    if key_role not in mapping:
        usual = ("id", "sample_id", *_IMAGE_KEYS) if key_role == "id" else _IMAGE_KEYS
        in_row = [] if entry.is_folder else [keys[name] for name in usual if name in keys]
        mapping[key_role] = in_row[0] if in_row else FILE
    if key_role == "image" and not BOX_ROLES & set(mapping):
        if box := next((keys[name] for name in _BOX_KEYS if name in keys), None):
            mapping["box"] = box
        elif named_sides(tuple(first)):
            mapping["box"] = "@"
    if key_role == "id" and isinstance(first.get("scores"), dict):
        mapping.setdefault("scores", "scores")
    return mapping


def _check_records(gathered: Gathered) -> None:
    entry, lacking = gathered.entry, gathered.without_container
    side, keys = entry.role.side, gathered.repeated_keys
    entry.findings.add("json_repeated_keys", len(keys), side=side, keys=examples(keys))
    if not lacking:
        return
    fields = gathered.fields_by_container
    if len(lacking) == gathered.documents:
        raise InputError(
            entry.place(),
            f"`records: {gathered.records_text}` matches nothing; the fields are "
            f"{examples(sorted(map(written, fields[False])), most=12)}",
            "Correct `records`. `evalpipe init` proposes a mapping.",
            "no_data",
        )
    # Fields that only these files have may be their objects, under another name.
    own = sorted(map(written, fields[False] - fields[True]))
    files = examples(lacking, len(lacking))
    if own:
        entry.findings.add(
            "json_other_layout", len(lacking), side=side, files=files, fields=examples(own)
        )
    else:
        entry.findings.add("json_without_records", len(lacking), side=side, files=files)


def _check_columns(gathered: Gathered, mapping: dict[str, str]) -> None:
    problems = Problems()
    for role, values in gathered.cells.items():
        if any(gathered.is_record) and all(value is MISSING for value in values):
            is_in_row = isinstance(gathered.columns[role], InRow)
            choices = [dotted(path) for path in field_paths(gathered.fields) if is_in_row]
            choices += map(written, field_paths(gathered.surroundings))
            problems.add(
                gathered.locate(gathered.is_record.index(True)),
                f"`columns` names '{mapping[role]}' as the {role}, which no record has",
                nearest(mapping[role], choices),
                "missing_column",
            )
    problems.raise_any()


def _warn_of_shared_names(gathered: Gathered) -> None:
    if gathered.columns.get("image") == FileName(with_folders=False):
        files = {name for name, _, _ in gathered.places}
        shared = sorted(repeated(name.rpartition("/")[2] for name in files))
        entry = gathered.entry
        entry.findings.add(
            "json_files_merged", len(shared), side=entry.role.side, files=examples(shared)
        )
