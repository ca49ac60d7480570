"""Builds the table: a column for each role, then one for every other field."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, NamedTuple

import polars as pl

from evalpipe.io.formats.records import cells
from evalpipe.io.formats.records.box_values import Box
from evalpipe.io.formats.records.columns import FromRoot, InRow
from evalpipe.io.formats.records.gathering import Gathered
from evalpipe.io.formats.records.paths import written
from evalpipe.io.formats.records.rows import FieldPath, Fields
from evalpipe.io.formats.tables.table import PlacedTable, column_name, fold
from evalpipe.model.errors import examples, repeated

_MOST_FIELDS = 500  # beyond those of the first row; further ones are only named in the note


class OutsideField(NamedTuple):
    """A field around the records that no role reads."""

    path: str
    key: str
    values: list[Any]  # the first few that differ


@dataclass
class RecordTable(PlacedTable):
    outside: Sequence[OutsideField] = ()
    outlines: Sequence[int] = ()  # the rows whose box is that around an outline


@dataclass
class TableBuilder:
    gathered: Gathered
    mapping: dict[str, str]
    box_format: str | None
    known: set[str]
    series: dict[str, pl.Series] = field(default_factory=dict)
    named: dict[str, str] = field(default_factory=dict)
    boxes: Sequence[Box | None] = ()

    def table(self) -> RecordTable:
        gathered = self.gathered
        for role in self.mapping:
            self._add_role(role)
        unlisted = self._add_own_fields()
        in_rows = set(self.series)
        outside = self._add_surroundings()
        frame = pl.DataFrame([column.alias(name) for name, column in self.series.items()])
        entry, names = gathered.entry, [*(other.path for other in outside), *unlisted]
        entry.findings.add(
            "json_fields_unscored",
            len(names),
            side=entry.role.side,
            fields=examples(names, most=12),
        )
        return RecordTable(
            frame,
            entry,
            gathered.locate,
            self.named,
            used=set(self.series) - in_rows,
            outside=outside,
            outlines=[row for row, box in enumerate(self.boxes) if box and box.is_outline],
        )

    def _add(self, name: str, column: pl.Series, role: str | None = None) -> None:
        name = column_name(name)
        while name in self.series:
            name += "'"
        self.series[name] = column
        if role:
            self.named[role] = name

    def _add_role(self, role: str) -> None:
        name, locate = self.mapping[role], self.gathered.locate
        values = self.gathered.cells.get(role, [])
        sides = ("image_width", "image_height")
        if role == "box":
            self.boxes = cells.read_boxes(values, name, self.box_format, locate)
            for side, column in cells.box_columns(self.boxes, self.box_format).items():
                self._add(f"{name} ({side})", column, side)
        elif role in sides and self.mapping.get(sides[0]) == self.mapping.get(sides[1]):
            values = cells.one_side(values, sides.index(role), name, locate)
            self._add(f"{name} ({role})", cells.to_series(values), role)
        elif role == "scores" and any(isinstance(value, dict) for value in values):
            by_class = [value if isinstance(value, dict) else {} for value in values]
            for label in dict.fromkeys(chain.from_iterable(by_class)):
                self._add(label, cells.to_series([scores.get(label) for scores in by_class]))
        elif role == "scores":
            self._add(name, cells.to_series(values), role)
        else:
            self._add(name, cells.to_series(cells.single_values(values, name, locate)), role)

    def _add_own_fields(self) -> list[str]:
        """Gives the names of those for which there is no room."""
        fields = self.gathered.fields
        paths = self._unread(field_paths(fields))
        room = _MOST_FIELDS + max(map(len, fields[:1]), default=0)
        taken = self._taken_names(paths)
        for path in paths[:room]:
            name = _last_key(path)
            if fold(name) in taken:
                name = dotted(path)
            values = [row.get(path) for row in fields]
            self._add(name, cells.to_series(values, keep_lists=fold(name) in self.known))
        return [dotted(path) for path in paths[room:]]

    def _taken_names(self, paths: list[FieldPath]) -> set[str]:
        """The last keys that would not tell a field apart, so that its whole path names it."""
        return {*map(fold, self.series), *repeated(fold(_last_key(path)) for path in paths)}

    def _unread(self, paths: Iterable[FieldPath]) -> list[FieldPath]:
        columns = self.gathered.columns
        read = {_plain(c.path): role for role, c in columns.items() if isinstance(c, InRow)}
        box = next((path for path, role in read.items() if role == "box"), None)
        box_keys = {key for found in self.boxes if found for key in found.keys}

        def is_read(path: FieldPath) -> bool:
            name = _plain(dotted(path))
            if any(name == other or other.startswith(f"{name}.") for other in read):
                return True
            if box is not None and name.startswith(f"{box}." if box else ""):
                return path[-1] in box_keys
            return any(name.startswith(f"{other}.") for other in read)

        return [path for path in paths if not is_read(path)]

    def _add_surroundings(self) -> list[OutsideField]:
        """Adds them for slices and groups, and gives those that no role reads."""
        gathered, outside = self.gathered, []
        paths = field_paths(gathered.surroundings)
        taken = self.known | self._taken_names(paths)
        rows = pl.Series(gathered.surrounding, dtype=pl.UInt32)
        read = [str(c.path.query) for c in gathered.columns.values() if isinstance(c, FromRoot)]
        for position, path in enumerate(paths):
            if any(_overlaps(path, query) for query in read):
                continue
            name, values = _last_key(path), list[Any]()
            outside.append(OutsideField(written(path), name, values))
            if position < _MOST_FIELDS:
                column = cells.to_series([f.get(path) for f in gathered.surroundings], False)
                values += column.drop_nulls().unique(maintain_order=True).head(50).to_list()
                self._add(written(path) if fold(name) in taken else name, column.gather(rows))
        return outside


def _overlaps(path: FieldPath, query: str) -> bool:
    """Whether one leads into the other, by the keys that each names."""
    keys = "".join(f"[{key!r}]" for key in path if isinstance(key, str))
    named = re.sub(r"\[(\*|\d+)\]", "", query[1:])
    return keys.startswith(named) or named.startswith(keys)


def field_paths(rows: Iterable[Fields]) -> list[FieldPath]:
    return list(dict.fromkeys(chain.from_iterable(rows)))


def dotted(path: FieldPath) -> str:
    return ".".join(part for part in path if isinstance(part, str))


def _plain(path: str) -> str:
    """Without positions in lists."""
    return re.sub(r"\[\d+\]|\.\d+(?=$|[.\[])", "", path)


def _last_key(path: FieldPath) -> str:
    return next((part for part in reversed(path) if isinstance(part, str)), "").strip() or "''"
