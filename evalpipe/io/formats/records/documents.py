"""The JSON documents of a source: one file, each file of a folder, or each line of a file."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from evalpipe.io.formats.json_text import decode_json, too_deep
from evalpipe.io.storage.store import Entry
from evalpipe.model.errors import InputError, first_line

JSON_ENDINGS = (".json", ".jsonl", ".ndjson")
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


@dataclass
class Document:
    name: str  # of its file, within the source
    tree: Any
    line: int | None = None  # in a JSON Lines file
    repeated_keys: list[str] = field(default_factory=list)


def documents_in(entry: Entry, name: str, text: str, by_line: bool = False) -> Iterator[Document]:
    if not by_line and not (name or entry.name).lower().endswith(JSON_ENDINGS[1:]):
        yield _parse(entry, name, text, None)
        return
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            yield _parse(entry, name, line, number)


def _parse(entry: Entry, name: str, text: str, line: int | None) -> Document:
    """Parse with the standard library, because only it reveals repeated keys."""
    document = Document(name, None, line)

    def to_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        fields = dict(pairs)
        if len(fields) < len(pairs):
            document.repeated_keys += [
                key for key, value in pairs if fields[key] is not value and fields[key] != value
            ]
        return fields

    try:
        document.tree = json.loads(text, object_pairs_hook=to_object)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{entry.place(name)}, line {line or error.lineno}, column {error.colno}",
            f"this is not valid JSON ({error.msg.lower()})",
            "Check that the file is complete, and has no comments or trailing commas.",
            "unreadable_file",
        ) from None
    except RecursionError:
        raise too_deep(entry.place(name)) from None
    except ValueError as error:
        raise InputError(
            entry.place(name), first_line(error), "Correct that value.", "unreadable_file"
        ) from None
    if _SURROGATE.search(text):  # only msgspec refuses a lone surrogate, which is not valid text
        decode_json(text.encode(), Any, entry.place(name))
    return document
