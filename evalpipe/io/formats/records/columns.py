"""The kinds of entry in `columns`, and how each one finds a row's value."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from jsonpath_rfc9535 import JSONPathNode

from evalpipe.io.formats.records.paths import MISSING, JsonPath, Location, within
from evalpipe.io.formats.tables.table import fold

FILE, PATH, KEY, ROW = "$file", "$path", "$key", "@"


class Row(NamedTuple):
    location: Location
    value: Any
    list_length: int = 0  # of the list that holds it


class Ambiguous(Exception):
    """A path's values cannot be assigned to rows. The arguments are the cause and the fix."""


@dataclass(frozen=True)
class InRow:
    path: str

    def values(self, tree: Any, stem: str, rows: Sequence[Row]) -> list[Any]:
        return [within(row.value, self.path) for row in rows]


@dataclass(frozen=True)
class FileName:
    with_folders: bool

    def values(self, tree: Any, stem: str, rows: Sequence[Row]) -> list[Any]:
        return [stem if self.with_folders else stem.rpartition("/")[2]] * len(rows)


@dataclass(frozen=True)
class EnclosingKey:
    """`$key`: the nearest key above a row, preferring keys that a wildcard matched."""

    records: JsonPath
    skipped: int  # nearer keys that another column takes

    def values(self, tree: Any, stem: str, rows: Sequence[Row]) -> list[Any]:
        steps = (self.step(row.location) for row in rows)
        return [
            MISSING if step is None else row.location[step]
            for row, step in zip(rows, steps, strict=True)
        ]

    def step(self, location: Location) -> int | None:
        keys = [step for step, part in enumerate(location) if isinstance(part, str)]
        if not self.records.descends:
            keys = [step for step in keys if step in self.records.open_steps] or keys
        return keys[-1 - self.skipped] if len(keys) > self.skipped else None


@dataclass(frozen=True)
class FromRoot:
    """A JSONPath from the root. It gives one value for all rows, or one for each row."""

    path: JsonPath
    text: str

    @property
    def depth(self) -> int:
        """The depth of the items that the path's last wildcard selects."""
        return self.path.open_steps[-1] + 1 if self.path.open_steps else 0

    def values(self, tree: Any, stem: str, rows: Sequence[Row]) -> list[Any]:
        nodes = self.path.find(tree)
        if not nodes or not rows:
            return [MISSING] * len(rows)
        if self.depth and not self.path.descends:
            first = nodes[0].location
            if self.encloses(first, rows[0].location):
                return self._of_enclosing_items(nodes, rows)
            if self.depth == len(first) == len(rows[0].location):
                return self._by_position(nodes, rows)
            if (key := self.reference(nodes, rows)) is not None:
                by_id = self.by_id(nodes, key)
                return [by_id.get(str(within(row.value, key)), MISSING) for row in rows]
        if any(node.value != nodes[0].value for node in nodes[1:]):
            raise Ambiguous(
                f"'{self.text}' gives {len(nodes):,} values, which cannot be assigned to the "
                f"records",
                "Select one value, such as [0], or a field of an object that encloses the records.",
            )
        return [nodes[0].value] * len(rows)

    def encloses(self, own: Location, row: Location) -> bool:
        fixed = (step for step in range(self.depth) if step not in self.path.open_steps)
        return len(row) >= self.depth and all(own[step] == row[step] for step in fixed)

    def reference(self, nodes: Sequence[JSONPathNode], rows: Sequence[Row]) -> str | None:
        """Return the rows' key that refers to these items, such as `image_id` for `images`."""
        items = fold(str(nodes[0].location[self.depth - 2])) if self.depth > 1 else ""
        names = {items, items.removesuffix("s"), items.removesuffix("es"), f"{items[:-3]}y"}
        wanted = {f"{name}{end}" for name in names for end in ("_id", "id")}
        keys = rows[0].value if isinstance(rows[0].value, dict) else ()
        return next((key for key in keys if fold(key) in wanted), None)

    def by_id(self, nodes: Sequence[JSONPathNode], key: str) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for node in nodes:
            item = node
            while item.parent is not None and len(item.location) > self.depth:
                item = item.parent
            fields = item.value if isinstance(item.value, dict) else {}
            own_id = str(fields.get(key, fields.get("id", item.location[-1])))
            if found.setdefault(own_id, node.value) != node.value:
                raise Ambiguous(
                    f"'{self.text}' gives two values for the id '{own_id}'", "Give each id once."
                )
        return found

    def _of_enclosing_items(self, nodes: Sequence[JSONPathNode], rows: Sequence[Row]) -> list[Any]:
        depth = self.depth
        by_item = {node.location[:depth]: node.value for node in nodes}
        return [by_item.get(row.location[:depth], MISSING) for row in rows]

    def _by_position(self, nodes: Sequence[JSONPathNode], rows: Sequence[Row]) -> list[Any]:
        """Take the values from a list that is parallel to the list of rows."""
        steps = self.path.open_steps
        by_position = {tuple(node.location[step] for step in steps): node for node in nodes}
        values = []
        for row in rows:
            node = by_position.get(tuple(row.location[step] for step in steps))
            if row.value is not MISSING and (
                node is None or parent_length(node) != row.list_length
            ):
                raise Ambiguous(
                    f"'{self.text}' does not give one value for each of {row.list_length} records",
                    "Parallel lists must have the same length.",
                )
            values.append(MISSING if node is None else node.value)
        return values


Column = InRow | FileName | EnclosingKey | FromRoot


def parent_length(node: JSONPathNode) -> int:
    around = node.parent.value if node.parent else None
    return len(around) if isinstance(around, list | dict) else 0


def parse_columns(texts: Mapping[str, str], records: JsonPath, place: str) -> dict[str, Column]:
    columns: dict[str, Column] = {}
    for role, text in texts.items():
        if text in (FILE, PATH):
            columns[role] = FileName(with_folders=text == PATH)
        elif text == KEY:  # in {image: {class: [boxes]}}, the class is the nearer
            is_outer = role != "label" and texts.get("label") == KEY
            columns[role] = EnclosingKey(records, skipped=int(is_outer))
        elif text == "$" or text.startswith(("$.", "$[")):
            columns[role] = FromRoot(JsonPath.parse(text, f"columns.{role}", place), text)
        elif text == ROW or text.startswith(("@.", "@[")):
            columns[role] = InRow(text[1:].removeprefix("."))
        else:
            columns[role] = InRow(text)
    return columns
