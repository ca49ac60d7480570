"""Builds a table from the rows: one column per role, then one per other field."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, NamedTuple

import polars as pl

from evalpipe.io.formats.records.box_values import (
    LAYOUTS,
    STATE_THE_LAYOUT,
    Box,
    NotABox,
    in_layout,
    read_box,
)
from evalpipe.io.formats.records.columns import FromRoot, InRow
from evalpipe.io.formats.records.paths import MISSING, is_empty, written
from evalpipe.io.formats.records.rows import FieldPath, Fields, Gathered
from evalpipe.io.formats.tables.headers import Headers
from evalpipe.io.formats.tables.table import PlacedTable, column_name, fold
from evalpipe.model.errors import InputError, examples, repeated, shorten

_MOST_FIELDS = 500  # beyond those of the first row; the others are only listed in a note

_LARGEST_INTEGER = 2**63 - 1
_LONGEST_LIST_KEPT = 8
_SIZE = re.compile(r"\W*(\d+(?:\.\d+)?)\s*[,;xX×*\s]\s*(\d+(?:\.\d+)?)(?:\s*[,;xX×*]\s*[134])?\W*")


class OutsideField(NamedTuple):
    """A field outside the records that no entry of `columns` reads."""

    path: str
    key: str
    values: list[Any]  # the first few distinct values


@dataclass
class RecordTable(PlacedTable):
    outside: Sequence[OutsideField] = ()
    outlines: Sequence[int] = ()  # the rows whose box was derived from an outline


@dataclass
class TableBuilder:
    gathered: Gathered
    mapping: dict[str, str]
    box_format: str | None
    known: Headers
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
            self.boxes = read_boxes(values, name, self.box_format, locate)
            for side, column in box_columns(self.boxes, self.box_format).items():
                self._add(f"{name} ({side})", column, side)
        elif role in sides and self.mapping.get(sides[0]) == self.mapping.get(sides[1]):
            values = one_side(values, sides.index(role), name, locate)
            self._add(f"{name} ({role})", to_series(values), role)
        elif role == "scores" and any(isinstance(value, dict) for value in values):
            by_class = [value if isinstance(value, dict) else {} for value in values]
            for label in dict.fromkeys(chain.from_iterable(by_class)):
                self._add(label, to_series([scores.get(label) for scores in by_class]))
        elif role == "scores":
            self._add(name, to_series(values), role)
        else:
            self._add(name, to_series(single_values(values, name, locate)), role)

    def _add_own_fields(self) -> list[str]:
        """Add the rows' other fields as columns, and return the names of those past the limit."""
        fields = self.gathered.fields
        paths = self._unread(field_paths(fields))
        limit = _MOST_FIELDS + max(map(len, fields[:1]), default=0)
        taken = self._taken_names(paths)
        for path in paths[:limit]:
            name = _last_key(path)
            if fold(name) in taken:
                name = dotted(path)
            values = [row.get(path) for row in fields]
            self._add(name, to_series(values, keep_lists=name in self.known))
        return [dotted(path) for path in paths[limit:]]

    def _taken_names(self, paths: list[FieldPath]) -> set[str]:
        """Return the keys that are ambiguous alone, so that their fields need a full path."""
        return {*map(fold, self.series), *repeated(fold(_last_key(path)) for path in paths)}

    def _unread(self, paths: Iterable[FieldPath]) -> list[FieldPath]:
        columns = self.gathered.columns
        read = {
            _without_indices(c.path): role for role, c in columns.items() if isinstance(c, InRow)
        }
        box = next((path for path, role in read.items() if role == "box"), None)
        box_keys = {key for found in self.boxes if found for key in found.keys}

        def is_read(path: FieldPath) -> bool:
            name = _without_indices(dotted(path))
            if any(name == other or other.startswith(f"{name}.") for other in read):
                return True
            if box is not None and name.startswith(f"{box}." if box else ""):
                return path[-1] in box_keys
            return any(name.startswith(f"{other}.") for other in read)

        return [path for path in paths if not is_read(path)]

    def _add_surroundings(self) -> list[OutsideField]:
        """Add the enclosing fields for slices and groups, and return those that no role reads."""
        gathered, outside = self.gathered, []
        paths = field_paths(gathered.surroundings)
        taken = self._taken_names(paths)
        rows = pl.Series(gathered.surrounding, dtype=pl.UInt32)
        read = [str(c.path.query) for c in gathered.columns.values() if isinstance(c, FromRoot)]
        for position, path in enumerate(paths):
            if any(_overlaps(path, query) for query in read):
                continue
            name, values = _last_key(path), list[Any]()
            outside.append(OutsideField(written(path), name, values))
            if position < _MOST_FIELDS:
                column = to_series([f.get(path) for f in gathered.surroundings], False)
                values += column.drop_nulls().unique(maintain_order=True).head(50).to_list()
                is_taken = fold(name) in taken or name in self.known
                self._add(written(path) if is_taken else name, column.gather(rows))
        return outside


def _overlaps(path: FieldPath, query: str) -> bool:
    """Whether one path is a prefix of the other, comparing only their keys."""
    keys = "".join(f"[{key!r}]" for key in path if isinstance(key, str))
    named = re.sub(r"\[(\*|\d+)\]", "", query[1:])
    return keys.startswith(named) or named.startswith(keys)


def field_paths(rows: Iterable[Fields]) -> list[FieldPath]:
    return list(dict.fromkeys(chain.from_iterable(rows)))


def dotted(path: FieldPath) -> str:
    return ".".join(part for part in path if isinstance(part, str))


def _without_indices(path: str) -> str:
    """Remove list indices from a path."""
    return re.sub(r"\[\d+\]|\.\d+(?=$|[.\[])", "", path)


def _last_key(path: FieldPath) -> str:
    return next((part for part in reversed(path) if isinstance(part, str)), "").strip() or "''"


def to_series(values: Sequence[Any], keep_lists: bool = True) -> pl.Series:
    """Return numbers if every value is a number. Otherwise return text, to be parsed later."""
    values = [None if value is MISSING else value for value in values]
    kinds = set(map(type, values)) - {type(None)}
    if kinds <= {str}:
        return pl.Series([value or None for value in values], dtype=pl.String)
    if kinds == {bool}:
        return pl.Series(values, dtype=pl.Boolean)
    if kinds <= {int, float} and not any(map(_is_huge, values)):
        return pl.Series(values, dtype=pl.Int64 if kinds == {int} else pl.Float64, strict=False)
    return pl.Series([_text(value, keep_lists) for value in values], dtype=pl.String)


def _is_huge(value: Any) -> bool:
    return isinstance(value, int) and abs(value) > _LARGEST_INTEGER


def _text(value: Any, keep_lists: bool) -> str | None:
    if isinstance(value, list | dict):
        if not value:
            return None
        if keep_lists or len(value) <= _LONGEST_LIST_KEPT:
            return json.dumps(value, ensure_ascii=False)
        return "[…]"
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return str(int(value))
    return None if value is None or value == "" else str(value)


def single_values(values: Sequence[Any], name: str, locate: Callable[[int], str]) -> list[Any]:
    """Unwrap lists of one value, and refuse other lists and objects."""
    singles = list(values)
    for row, value in enumerate(values):
        if not isinstance(value, list | dict):
            continue
        if is_empty(value):
            singles[row] = None
        elif isinstance(value, list) and len(value) == 1 and not isinstance(value[0], list | dict):
            singles[row] = value[0]
        else:
            raise InputError(
                locate(row),
                f"'{name}' holds {_quoted(value)}, which is not a single value",
                "Extend its path in `columns` to the value itself.",
                "wrong_shape",
            )
    return singles


def one_side(
    values: Sequence[Any], side: int, name: str, locate: Callable[[int], str]
) -> list[Any]:
    """Return the width (0) or height (1) of sizes such as "1920x1080" and [1920, 1080]."""
    sides = []
    for row, value in enumerate(values):
        match = _SIZE.fullmatch(str(value))
        if not match and value is not MISSING and not is_empty(value):
            raise InputError(
                locate(row),
                f"'{name}' holds {_quoted(value)}, which is not a width and a height",
                "Give separate paths for `image_width` and `image_height`.",
                "wrong_shape",
            )
        sides.append(match[side + 1] if match else None)
    return sides


def read_boxes(
    values: Sequence[Any], name: str, stated: str | None, locate: Callable[[int], str]
) -> list[Box | None]:
    boxes: list[Box | None] = []
    for row, value in enumerate(values):
        try:
            box = None if value is MISSING or is_empty(value) else read_box(value, stated)
        except NotABox as error:
            cause, fix = error.args
            raise InputError(
                locate(row), f"{_quoted(value)} in '{name}' {cause}", fix, "invalid_value"
            ) from None
        if box and box.layout is None:
            cause = f"'{name}' does not say what its four numbers are"
            raise InputError(locate(row), cause, STATE_THE_LAYOUT, "invalid_value")
        boxes.append(box)
    return boxes


def box_columns(boxes: Sequence[Box | None], stated: str | None) -> dict[str, pl.Series]:
    """Return one column per side, in the stated box format or else the most common one."""
    counts = Counter(box.layout or "" for box in boxes if box)
    layout = stated or max(counts, key=lambda name: counts[name], default="xyxy")
    numbers = [in_layout(box, layout) if box else (None,) * 4 for box in boxes]
    return {
        role: pl.Series([four[at] for four in numbers], dtype=pl.Float64)
        for at, role in enumerate(LAYOUTS[layout])
    }


def _quoted(value: Any) -> str:
    return shorten(json.dumps(value, ensure_ascii=False), 60)
