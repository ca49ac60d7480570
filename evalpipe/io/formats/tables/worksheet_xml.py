"""What fastexcel does not report: a sheet's extent, merged cells, hidden rows and failed formulas.

It allocates every cell between the first and the last, so the extent must be known first.
"""

import io
import posixpath
import re
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from xml.parsers import expat

from evalpipe.model import limits
from evalpipe.model.errors import InputError

XML_ERRORS = (
    zipfile.BadZipFile, expat.ExpatError, zlib.error, KeyError, ValueError, EOFError, OSError,
    NotImplementedError, RuntimeError,
)  # fmt: skip
_GAPS_PER_VALUE = 10
_REFERENCE = re.compile(r"([A-Za-z]{1,3})([0-9]{1,9})")


@dataclass(frozen=True)
class Range:
    """From 0, with both ends included."""

    top: int
    left: int
    bottom: int
    right: int


@dataclass
class SheetFacts:
    merged: list[Range] = field(default_factory=list)
    hidden_rows: set[int] = field(default_factory=set)
    errors: list[tuple[int, int]] = field(default_factory=list)  # the cells with #N/A or the like
    formulas: dict[tuple[int, int], str | None] = field(default_factory=dict)  # to stored value
    awaits_calculation: bool = False  # the workbook asks to be calculated when it is opened
    values: int = 0
    lowest: tuple[int, int] = (0, 0)  # (row, column) of the value that lies furthest down
    rightmost: tuple[int, int] = (0, 0)
    _row: int = -1
    _column: int = -1
    _in_cells: bool = False
    _is_text: bool = False
    _in_formulas_value: bool = False

    def visit(self, tag: str, attributes: dict[str, str]) -> None:
        self._in_formulas_value = False
        if tag == "c":
            self._is_text = attributes.get("t") == "str"
            if "r" in attributes:
                self._row, self._column = _position(attributes["r"])
            else:
                self._column += 1
            if attributes.get("t") == "e":
                self.errors.append((self._row, self._column))
        elif tag == "f" and self._in_cells:
            self.formulas[self._row, self._column] = None
        elif tag in ("v", "is"):
            if (self._row, self._column) in self.formulas:
                self._in_formulas_value = True
                if self._is_text or tag == "is":  # only a text result can be empty
                    self.formulas[self._row, self._column] = ""
            self.values += 1
            if self._row > self.lowest[0]:
                self.lowest = self._row, self._column
            if self._column > self.rightmost[1]:
                self.rightmost = self._row, self._column
        elif tag in ("sheetData", "extLst"):  # an extension's <f> is a rule, and no cell's formula
            self._in_cells = tag == "sheetData"
        elif tag == "row":
            self._row = int(attributes["r"]) - 1 if "r" in attributes else self._row + 1
            self._column = -1
            if attributes.get("hidden") in ("1", "true"):
                self.hidden_rows.add(self._row)
        elif tag == "mergeCell":
            first, _, last = attributes["ref"].partition(":")
            self.merged.append(Range(*_position(first), *_position(last or first)))
        elif ":" in tag:
            self.visit(tag.rpartition(":")[2], attributes)

    def read_text(self, text: str) -> None:
        if self._in_formulas_value and text.strip():
            self.formulas[self._row, self._column] = text

    def uncalculated(self) -> list[tuple[int, int]]:
        """openpyxl stores no value for a formula, and XlsxWriter stores 0 for every one."""
        if self.awaits_calculation and set(self.formulas.values()) == {"0"}:
            return list(self.formulas)
        return [cell for cell, value in self.formulas.items() if value is None]

    def refuse_stray_cell(self, place: str) -> None:
        rows, columns = self.lowest[0] + 1, self.rightmost[1] + 1
        if rows * columns - (1 + _GAPS_PER_VALUE) * self.values > limits.EMPTY_CELLS:
            corners = [self.lowest, self.rightmost]
            names = " and ".join(dict.fromkeys(f"{letters(c)}{r + 1}" for r, c in corners))
            raise InputError(
                place,
                f"the sheet reaches to {names} but holds only {self.values:,} values, which is "
                f"past the limit of {limits.EMPTY_CELLS:,} empty cells",
                "Delete the stray cell (Ctrl+End leads to it), or name another `sheet`.",
                "too_large",
            )


def scan_sheets(data: bytes, only: str | None, place: str) -> dict[str, SheetFacts]:
    """By sheet name. Empty for the older, binary formats."""
    if not data.startswith(b"PK"):
        return {}
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(part.file_size for part in archive.infolist()) > limits.WORKBOOK_BYTES:
            raise InputError(
                place,
                f"the workbook expands to more than the limit of {limits.WORKBOOK_BYTES:,} bytes",
                "Save the table as CSV or Parquet.",
                "too_large",
            )
        parts = {name.lower().replace("\\", "/"): name for name in archive.namelist()}
        if "xl/workbook.xml" not in parts:
            return {}

        def parse(
            part: str,
            visit: Callable[[str, dict[str, str]], None],
            read_text: Callable[[str], None] | None = None,
        ) -> None:
            parser = expat.ParserCreate()
            parser.CharacterDataHandler = read_text
            parser.StartElementHandler, parser.StartDoctypeDeclHandler = visit, _refuse_doctype
            with archive.open(parts[part.lower()]) as file:
                parser.ParseFile(file)

        elements: list[tuple[str, dict[str, str]]] = []
        for part in ("xl/workbook.xml", "xl/_rels/workbook.xml.rels"):
            parse(part, lambda tag, found: elements.append((tag.rpartition(":")[2], found)))
        targets = {found["Id"]: found["Target"] for tag, found in elements if tag == "Relationship"}
        awaits = any(found.get("fullCalcOnLoad") in ("1", "true") for _, found in elements)
        sheets = {}
        for tag, found in elements:
            if tag == "sheet" and only in (None, found["name"]):
                [link] = [value for key, value in found.items() if key.endswith(":id")]
                target = targets[link] if targets[link][:3] != "xl/" else f"/{targets[link]}"
                facts = sheets[found["name"]] = SheetFacts(awaits_calculation=awaits)
                parse(
                    posixpath.normpath(posixpath.join("/xl", target))[1:],
                    facts.visit,
                    facts.read_text,
                )
                facts.refuse_stray_cell(f"{place}, sheet '{found['name']}'")
        return sheets


def letters(column: int) -> str:
    """A for 0, AA for 26."""
    before, last = divmod(column, 26)
    return (letters(before - 1) if before else "") + chr(ord("A") + last)


def _refuse_doctype(*_: object) -> None:
    raise ValueError("its XML declares a document type")


def _position(reference: str) -> tuple[int, int]:
    match = _REFERENCE.fullmatch(reference)
    if match is None:
        raise ValueError(f"'{reference}' is no cell")
    return int(match[2]) - 1, _column_number(match[1]) - 1


@cache
def _column_number(name: str) -> int:
    return sum((ord(c) - ord("A") + 1) * 26**i for i, c in enumerate(reversed(name.upper())))
