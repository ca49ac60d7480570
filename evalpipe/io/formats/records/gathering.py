"""Gathers the rows of all of a source's documents, as plain values."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from jsonpath_rfc9535 import JSONPathError

from evalpipe.io.formats.json_text import too_deep
from evalpipe.io.formats.records.columns import Ambiguous, Column, FileName, InRow, Row
from evalpipe.io.formats.records.documents import Document
from evalpipe.io.formats.records.paths import MISSING, JsonPath, Location, written
from evalpipe.io.formats.records.rows import (
    Fields,
    Surroundings,
    find_rows,
    flatten,
    has_holder,
    owners,
)
from evalpipe.io.storage.store import Entry
from evalpipe.model.errors import InputError, first_line, shorten

_OF_AN_IMAGE = ("image", "id", "image_width", "image_height")


@dataclass
class Gathered:
    """Each list has one item a row. An image or sample without records has one empty row."""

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
    without_holder: list[str] = field(default_factory=list)  # the files' names
    fields_by_holder: dict[bool, set[Any]] = field(default_factory=dict)

    def add(self, document: Document) -> None:
        try:
            self._add(document)
        except Ambiguous as error:
            raise InputError(self.entry.place(document.name), *error.args) from None
        except RecursionError:
            raise too_deep(self.entry.place(document.name)) from None
        except JSONPathError as error:
            place = self.entry.place(document.name)
            raise InputError(place, first_line(error), "Spell out the path's steps.") from None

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
                is_known = role in _OF_AN_IMAGE
                values += column.values(tree, stem, bare) if is_known else [MISSING] * len(bare)

        around, seen = Surroundings(tree, self.records, rows), dict[Location, int]()
        for row in (*rows, *bare):
            is_record, fields = row.value is not MISSING, Fields()
            if isinstance(row.value, dict):
                flatten(row.value, fields)
            holder = row.location[:-1] if is_record else row.location
            if holder not in seen:
                seen[holder] = len(self.surroundings)
                self.surroundings.append(around.of(holder))
            self.fields.append(fields)
            self.surrounding.append(seen[holder])
            self.is_record.append(is_record)
            self.places.append((document.name, document.line, row.location))

        self.documents += 1
        self.repeated_keys.update(dict.fromkeys(document.repeated_keys))
        is_held = bool(rows) or has_holder(tree, self.records)
        if not is_held:
            self.without_holder.append(document.name)
        outside = self.surroundings[-1] if rows else around.of(())
        self.fields_by_holder.setdefault(is_held, set()).update(outside)

    def _without_rows(
        self, tree: Any, stem: str, rows: list[Row], named: Collection[Any]
    ) -> list[Row]:
        column = self.columns.get(self.key_role)
        if column is None or (rows and isinstance(column, FileName)):
            return []
        candidates = list(owners(tree, self.records, column, rows))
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
                )
