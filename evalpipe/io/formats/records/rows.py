"""Finds the rows of a source's documents, with the fields inside and around each row."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from jsonpath_rfc9535 import JSONPathError

from evalpipe.io.formats.json_text import too_deep
from evalpipe.io.formats.records.columns import (
    Ambiguous,
    Column,
    EnclosingKey,
    FileName,
    FromRoot,
    InRow,
    Row,
    parent_length,
)
from evalpipe.io.formats.records.documents import Document
from evalpipe.io.formats.records.paths import MISSING, JsonPath, Location, is_empty, within, written
from evalpipe.io.storage.store import Entry
from evalpipe.model.errors import InputError, first_line, shorten

FieldPath = tuple[str | int | None, ...]  # None is any key or item
Fields = dict[FieldPath, Any]

_DEEPEST_FIELD = 8
_MOST_KEYS = 200  # a larger object is a lookup table, and counts as one field

_IMAGE_ROLES = ("image", "id", "image_width", "image_height")


def find_rows(tree: Any, records: JsonPath, columns: Collection[Column]) -> list[Row]:
    """Return the non-empty rows of a document, in order."""
    keys = [column.path for column in columns if isinstance(column, InRow) and column.path]
    rows: dict[Location, Row] = {}
    for node in records.find(tree):
        around = node.parent
        # JSON made from XML drops the list around a lone object, whose fields [*] then picks.
        if around and keys and records.depth - 1 in records.open_steps:
            is_object = isinstance(around.value, dict) and len(keys) > 1
            if is_object and all(within(around.value, key) is not MISSING for key in keys):
                location = (*around.location, 0)
                rows[location] = Row(location, around.value, 1)
                continue
        rows[node.location] = Row(node.location, node.value, parent_length(node))
    return [row for row in rows.values() if not is_empty(row.value)]


def has_container(tree: Any, records: JsonPath) -> bool:
    """Whether the list or object that would hold the rows exists, even if it is empty."""
    return records.descends or bool(records.start(max(records.depth - 1, 0)).find(tree))


def placeholder_rows(
    tree: Any, records: JsonPath, column: Column, rows: list[Row]
) -> Iterator[Row]:
    """Yield a placeholder row for each image or sample that the document names."""
    if isinstance(column, InRow):
        return
    if isinstance(column, EnclosingKey):
        for step in reversed([] if records.descends else records.open_steps):
            for node in records.start(step + 1).find(tree):
                location = _extended_to_row(node.location, records, column.skipped)
                if column.step(location) == step and isinstance(node.location[step], str):
                    yield Row(location, MISSING)
    elif isinstance(column, FromRoot) and column.depth and not column.path.descends:
        yield from _named_from_root(tree, records, column, rows)
    else:
        yield Row((), MISSING)


def _named_from_root(
    tree: Any, records: JsonPath, column: FromRoot, rows: list[Row]
) -> Iterator[Row]:
    nodes = column.path.find(tree)
    if not nodes:
        return
    items = [] if records.descends else records.start(column.depth).find(tree)
    if items and column.encloses(nodes[0].location, items[0].location):
        yield from (Row(item.location, MISSING) for item in items)  # a filter in `records` holds
    elif not rows or column.reference(nodes, rows) or records.descends:
        yield from (Row(node.location[: column.depth], MISSING) for node in nodes)


def _extended_to_row(location: Location, records: JsonPath, skipped: int) -> Location:
    """Extend a location to the depth of a row, so that `$key` selects the same key in it."""
    passed = [step for step in records.open_steps if step < len(location)]
    lacking = skipped + 1 - sum(isinstance(location[step], str) for step in passed)
    keyed = records.open_steps[len(passed) :][: max(lacking, 0)]
    return (
        *location,
        *("" if step in keyed else 0 for step in range(len(location), records.depth)),
    )


def flatten(value: Any, into: Fields, path: FieldPath = ()) -> None:
    if isinstance(value, list) and len(value) == 1 and isinstance(value[0], dict):
        value, path = value[0], (*path, 0)
    is_open = len(path) < _DEEPEST_FIELD and isinstance(value, dict)
    if is_open and (len(value) <= _MOST_KEYS or not path):
        for key, item in value.items():
            if isinstance(item, dict | list):
                flatten(item, into, (*path, key))
            else:
                into[(*path, key)] = item
    else:
        into[path] = value


class Surroundings:
    """The fields of the objects that enclose a row, such as those of a file's header."""

    def __init__(self, tree: Any, records: JsonPath, rows: list[Row]) -> None:
        self._tree, self._records = tree, records
        self._open = () if records.descends else records.open_steps
        self._on_the_way = {
            container[:depth]
            for container in {row.location[:-1] for row in rows}
            for depth in range(len(container) + 1)
        }
        if not records.descends:
            for depth in range(1, records.depth + 1):
                if depth - 1 not in self._open:
                    self._on_the_way.update(n.location for n in records.start(depth).find(tree))

    def of(self, location: Location) -> Fields:
        """Return the fields around the object or list at this location."""
        fields: Fields = {}
        self._gather(self._tree, (), (), location, fields)
        return fields

    def _gather(
        self, value: Any, at: Location, path: FieldPath, goal: Location, fields: Fields
    ) -> None:
        depth = len(at)
        if depth >= self._records.depth and not self._records.descends:
            return  # a row
        if isinstance(value, dict) and depth not in self._open:
            for key, item in value.items():
                if (*at, key) not in self._on_the_way:
                    flatten(item, fields, (*path, key))
                elif depth >= len(goal) and not self._records.descends:
                    self._gather(item, (*at, key), (*path, key), goal, fields)
        if depth < len(goal):
            step = goal[depth]
            is_item = isinstance(value, list) and isinstance(step, int) and step < len(value)
            if is_item or (isinstance(value, dict) and step in value):
                shown = None if is_item or depth in self._open else step
                self._gather(value[step], (*at, step), (*path, shown), goal, fields)


@dataclass
class Gathered:
    """The rows of all documents. An image or sample without records gets one empty row."""

    entry: Entry
    records: JsonPath
    records_text: str
    columns: Mapping[str, Column]
    key_role: str  # image or id
    cells: dict[str, list[Any]] = field(default_factory=dict)  # by role
    fields: list[Fields] = field(default_factory=list)  # each row's own
    places: list[tuple[str, int | None, Location]] = field(default_factory=list)
    is_record: list[bool] = field(default_factory=list)
    surrounding: list[int] = field(default_factory=list)  # a position in `surroundings`
    surroundings: list[Fields] = field(default_factory=list)
    repeated_keys: dict[str, None] = field(default_factory=dict)
    documents: int = 0
    without_container: list[str] = field(default_factory=list)  # the files' names
    fields_by_container: dict[bool, set[Any]] = field(default_factory=dict)

    def add(self, document: Document) -> None:
        try:
            self._add(document)
        except Ambiguous as error:
            cause, fix = error.args
            raise InputError(
                self.entry.place(document.name), cause, fix, "ambiguous_input"
            ) from None
        except RecursionError:
            raise too_deep(self.entry.place(document.name)) from None
        except JSONPathError as error:
            place = self.entry.place(document.name)
            raise InputError(
                place, first_line(error), "Write out each step of the path.", "invalid_setting"
            ) from None

    def locate(self, row: int) -> str:
        name, line, location = self.places[row]
        parts = [self.entry.place(name)]
        if line:
            parts.append(f"line {line}")
        if location:
            parts.append(f"at {shorten(written(location), 200)}")
        return ", ".join(parts)

    def _add(self, document: Document) -> None:
        tree, stem = document.tree, self.entry.stem(document.name)
        rows = find_rows(tree, self.records, self.columns.values())
        self._refuse_lists_of_records(document, rows)
        cells = {role: column.values(tree, stem, rows) for role, column in self.columns.items()}
        bare = self._without_rows(tree, stem, rows, cells.get(self.key_role, ()))
        for role, column in self.columns.items():
            values = self.cells.setdefault(role, [])
            values += cells[role]
            if bare:
                is_known = role in _IMAGE_ROLES
                values += column.values(tree, stem, bare) if is_known else [MISSING] * len(bare)

        around, seen = Surroundings(tree, self.records, rows), dict[Location, int]()
        for row in (*rows, *bare):
            is_record, fields = row.value is not MISSING, Fields()
            if isinstance(row.value, dict):
                flatten(row.value, fields)
            container = row.location[:-1] if is_record else row.location
            if container not in seen:
                seen[container] = len(self.surroundings)
                self.surroundings.append(around.of(container))
            self.fields.append(fields)
            self.surrounding.append(seen[container])
            self.is_record.append(is_record)
            self.places.append((document.name, document.line, row.location))

        self.documents += 1
        self.repeated_keys.update(dict.fromkeys(document.repeated_keys))
        container_exists = bool(rows) or has_container(tree, self.records)
        if not container_exists:
            self.without_container.append(document.name)
        outside = self.surroundings[-1] if rows else around.of(())
        self.fields_by_container.setdefault(container_exists, set()).update(outside)

    def _without_rows(
        self, tree: Any, stem: str, rows: list[Row], named: Collection[Any]
    ) -> list[Row]:
        column = self.columns.get(self.key_role)
        if column is None or (rows and isinstance(column, FileName)):
            return []
        candidates = list(placeholder_rows(tree, self.records, column, rows))
        taken = {str(name) for name in named}
        names = column.values(tree, stem, candidates)
        return [
            row
            for row, name in zip(candidates, names, strict=True)
            if name is not MISSING and str(name) not in taken
        ]

    def _refuse_lists_of_records(self, document: Document, rows: list[Row]) -> None:
        if any(column == InRow("") for column in self.columns.values()):
            return
        for row in rows:
            if isinstance(row.value, list) and isinstance(row.value[0], dict):
                raise InputError(
                    f"{self.entry.place(document.name)}, at {written(row.location)}",
                    "`records` leads to a list of objects, not to each of them",
                    f"Write `records: {self.records_text}[*]`.",
                    "invalid_setting",
                )
