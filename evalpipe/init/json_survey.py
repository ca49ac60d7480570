"""Samples a source's JSON files, to find which paths they have and the values at each."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from evalpipe.io.formats.images import PHOTO_ENDINGS
from evalpipe.io.formats.records.documents import JSON_ENDINGS, documents_in
from evalpipe.io.storage.store import Entry
from evalpipe.model.errors import InputError

Pattern = tuple[str | None, ...]  # None stands for every item of a list

_FILES = 60
_ITEMS = 200  # of each list or object
_DEEPEST = 12


@dataclass
class Survey:
    trees: list[Any]
    is_many: bool  # several documents, as with one file per image
    root_is_keyed: bool = False  # known from elsewhere
    values: dict[Pattern, list[Any]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for tree in self.trees:
            self._walk(tree, ())

    def _walk(self, value: Any, pattern: Pattern) -> None:
        self.values.setdefault(pattern, []).append(value)
        if len(pattern) >= _DEEPEST:
            return
        if isinstance(value, dict):
            is_keyed = (self.root_is_keyed and not pattern) or _is_keyed_by_name(value)
            for key, item in islice(value.items(), _ITEMS):
                self._walk(item, (*pattern, None if is_keyed else key))
        elif isinstance(value, list):
            for item in value[:_ITEMS]:
                self._walk(item, (*pattern, None))

    def plain_values(self) -> Iterator[tuple[Pattern, list[Any]]]:
        """The paths that hold text, numbers or flags."""
        for pattern, values in self.values.items():
            filled = [value for value in values if value is not None and value != ""]
            if filled and not any(isinstance(value, list | dict) for value in filled):
                yield pattern, filled

    def is_keyed(self, pattern: Pattern) -> bool:
        """Whether a wildcard of this path runs over the keys of an object."""
        holders = (pattern[:step] for step, part in enumerate(pattern) if part is None)
        return any(isinstance(self.values.get(holder, [None])[0], dict) for holder in holders)


def survey(entry: Entry) -> Survey | None:
    """Return None unless the source is JSON and at least one file can be read."""
    names = files_with(entry, JSON_ENDINGS)
    if len(names) < len(entry.listing((".xml", ".txt"))):
        return None
    trees = []
    for name in names[:: len(names) // _FILES + 1]:
        with suppress(InputError):
            documents = documents_in(entry, name, entry.text(name))
            trees += [document.tree for document in islice(documents, _ITEMS)]
    return Survey(trees, entry.is_folder) if trees else None


def files_with(entry: Entry, endings: tuple[str, ...]) -> list[str]:
    """Like `Entry.files`, but an empty result is no error."""
    if entry.is_folder or entry.shards:
        return entry.listing(endings)
    return [""] if entry.ending in endings else []


def names_an_image(text: object) -> bool:
    return str(text).lower().endswith(PHOTO_ENDINGS)


def _is_keyed_by_name(fields: dict[str, Any]) -> bool:
    """Whether the keys are the names of images or samples, not of fields."""
    keys = list(islice(fields, _ITEMS))
    if not keys or len({type(fields[key]) for key in keys}) > 1:
        return False
    stems = {key.rstrip("0123456789") for key in keys}
    is_numbered = len(keys) > 1 and len(stems) == 1 and not stems & {"x", "y"}
    return is_numbered or all(map(names_an_image, keys)) or len(keys) == _ITEMS
