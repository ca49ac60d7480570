"""Finds the rows of one document, and the fields in and around them."""

from collections.abc import Collection, Iterator
from typing import Any

from evalpipe.io.formats.records.columns import (
    Column,
    EnclosingKey,
    FromRoot,
    InRow,
    Row,
    length_around,
)
from evalpipe.io.formats.records.paths import MISSING, JsonPath, Location, is_empty, within

FieldPath = tuple[str | int | None, ...]  # None is any key or item
Fields = dict[FieldPath, Any]

_DEEPEST_FIELD = 8
_MOST_KEYS = 200  # an object with more is a look-up table, and counts as one field


def find_rows(tree: Any, records: JsonPath, columns: Collection[Column]) -> list[Row]:
    """In the document's order, without the empty ones."""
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
        rows[node.location] = Row(node.location, node.value, length_around(node))
    return [row for row in rows.values() if not is_empty(row.value)]


def has_holder(tree: Any, records: JsonPath) -> bool:
    """Whether the list or object that would hold the rows is there, even if it is empty."""
    return records.descends or bool(records.start(max(records.depth - 1, 0)).find(tree))


def owners(tree: Any, records: JsonPath, column: Column, rows: list[Row]) -> Iterator[Row]:
    """A stand-in row for each image or sample that the document names, with rows or without."""
    if isinstance(column, InRow):
        return
    if isinstance(column, EnclosingKey):
        for step in reversed([] if records.descends else records.open_steps):
            for node in records.start(step + 1).find(tree):
                location = _led_on(node.location, records, column.skipped)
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


def _led_on(location: Location, records: JsonPath, skipped: int) -> Location:
    """As deep as a row's own, with as many keys, so that `$key` means the same."""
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
            holder[:depth]
            for holder in {row.location[:-1] for row in rows}
            for depth in range(len(holder) + 1)
        }
        if not records.descends:
            for depth in range(1, records.depth + 1):
                if depth - 1 not in self._open:
                    self._on_the_way.update(n.location for n in records.start(depth).find(tree))

    def of(self, location: Location) -> Fields:
        """`location` is that of an enclosing object or list."""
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
