"""Finds class lists and colour tables near the data."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from evalpipe.config.sources import ClassFile, TextFile
from evalpipe.init.json_survey import files_with
from evalpipe.init.proposal import ROLES, ConfigProposal, Reading, relative
from evalpipe.io.formats.class_lists import read_classes, read_colors
from evalpipe.io.formats.labels import Numbering
from evalpipe.io.formats.tables import read_small_table
from evalpipe.io.storage.files import File
from evalpipe.io.storage.store import Entry, Store
from evalpipe.model.errors import InputError
from evalpipe.model.roles import CLASSES

_LIKELY_NAME = re.compile(
    r".*\.names|data(set)?\.ya?ml|.*(class|label|categor|names|colou?r|palette|objectinfo).*\.(txt|csv|tsv)",
    re.I,
)
_NAME_HEADERS = ("name", "class_name")
_VALUE_HEADERS = ("value", "idx", "id", "index", "class_id")
_TEXT_ENDINGS = (
    ".csv", ".tsv", ".tab", ".txt", ".names", ".json", ".jsonl", ".ndjson", ".xml", ".yaml", ".yml",
)  # fmt: skip
_LARGEST_BYTES = 1_000_000


@dataclass(frozen=True)
class ClassList:
    setting: str | dict[str, str]
    numbering: Numbering

    def under(self, key: str) -> Reading:
        return {
            key: (
                self.setting,
                f"{len(self.numbering.names):,} class names, in a file near the data",
            )
        }


def class_lists(proposal: ConfigProposal, *roles: str) -> Iterator[ClassList]:
    """Yield the class lists near these sources, or near either source if none is named."""
    for file in _files(proposal, roles or ROLES):
        with suppress(InputError):
            keys = _encoding(proposal, file)
            keys |= _columns(Store().open(CLASSES, file.address, keys.get("encoding")))
            listed = ClassFile.model_validate({"path": file.address, **keys})
            if numbering := read_classes(Store(), CLASSES, listed):
                shown = relative(file.address)
                yield ClassList({"path": shown, **keys} if keys else shown, numbering)


def colour_tables(proposal: ConfigProposal) -> Iterator[tuple[str | dict[str, str], list[str]]]:
    """Yield each table's config value and its class names."""
    for file in _files(proposal, ROLES):
        with suppress(InputError):
            keys, shown = _encoding(proposal, file), relative(file.address)
            colors = read_colors(Store(), TextFile.model_validate({"path": file.address, **keys}))
            yield {"path": shown, **keys} if keys else shown, list(colors)


def _files(proposal: ConfigProposal, roles: tuple[str, ...]) -> list[File]:
    """Look in each source's folder, and then up to two folders above its files."""
    entries = [proposal.entry(role) for role in ROLES]
    inputs = [entry.file(shard) for entry in entries for shard in entry.shards or [""]]
    folders = []
    for entry in map(proposal.entry, roles):
        steps = ("", "..", "../..") if entry.is_folder else ("",) if entry.shards else ("..",)
        folders += [entry.file().child(step) for step in steps]
    files = (folder.child(name) for folder in dict.fromkeys(folders) for name in names_in(folder))
    return [
        file
        for file in files
        if _LIKELY_NAME.fullmatch(file.name) and file not in inputs and _is_small_file(file)
    ]


def names_in(folder: File) -> list[str]:
    """List a folder, or return nothing if it is missing or listing it is not allowed."""
    try:
        return folder.children()
    except (InputError, OSError):
        return []


def _is_small_file(file: File) -> bool:
    try:
        return file.kind() == "file" and len(next(file.stored_blocks(), b"")) <= _LARGEST_BYTES
    except InputError:
        return False


def _encoding(proposal: ConfigProposal, file: File) -> dict[str, str]:
    if proposal.encoding is None or is_utf8(Store().open(CLASSES, file.address)):
        return {}
    return {"encoding": proposal.encoding}


def is_utf8(entry: Entry) -> bool:
    """Whether its text files can be read without an `encoding`. Other files have none."""
    names = files_with(entry, _TEXT_ENDINGS)
    try:
        for name in names:
            entry.text(name)
    except InputError:
        return False
    return True


def _columns(entry: Entry) -> dict[str, str]:
    """Return the `name` and `value` columns, or nothing for a file with one name per line."""
    headers = re.split(r"\s*[,;\t]\s*", "".join(entry.lines()[:1]).lower())
    if entry.ending not in (".csv", ".tsv") and not set(headers) & set(_NAME_HEADERS):
        return {}
    table = read_small_table(entry, _NAME_HEADERS)
    name, value = table.require("name", _NAME_HEADERS), table.find("value", _VALUE_HEADERS)
    return {"name": name, **({"value": value} if value else {})}
