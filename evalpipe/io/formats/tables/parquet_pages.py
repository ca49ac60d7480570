"""Checks the sizes in a Parquet file's page headers against its footer.

Polars allocates whatever a page header asks for, and a failed allocation ends the process with no
exception to catch. The numbers below are the field ids of parquet.thrift.
"""

from typing import Any

_ROW_GROUPS, _COLUMNS, _COLUMN_METADATA = 4, 1, 3
_VALUES, _STORED_BYTES, _DATA_OFFSET, _DICTIONARY_OFFSET = 5, 7, 9, 11
_PAGE_EXPANDED_BYTES, _PAGE_STORED_BYTES, _DATA_PAGE, _DICTIONARY_PAGE, _DATA_PAGE_2 = 2, 3, 5, 7, 8
_PAGE_VALUES = 1


def check_pages(data: bytes) -> None:
    """Raises ValueError if a page claims more than its column holds."""
    if data[-4:] != b"PAR1":
        return  # Polars says what is wrong with it
    try:
        footer = _Thrift(data, len(data) - 8 - int.from_bytes(data[-8:-4], "little")).struct()
        for group in footer.get(_ROW_GROUPS, ()):
            for column in group[_COLUMNS]:
                _check_column(data, column[_COLUMN_METADATA])
    except (LookupError, TypeError, AttributeError, RecursionError):
        raise ValueError("its footer or a page header is damaged") from None


def _check_column(data: bytes, column: dict[int, Any]) -> None:
    reader = _Thrift(data, column.get(_DICTIONARY_OFFSET) or column[_DATA_OFFSET])
    end, values = reader.at + column[_STORED_BYTES], column[_VALUES]
    while values > 0 and reader.at < end:
        start, page = reader.at, reader.struct()
        size, stored = page[_PAGE_EXPANDED_BYTES], page[_PAGE_STORED_BYTES]
        count = page.get(_DATA_PAGE, page.get(_DATA_PAGE_2, {})).get(_PAGE_VALUES, 0)
        entries = page.get(_DICTIONARY_PAGE, {}).get(_PAGE_VALUES, 0)
        if min(size, stored, count, entries) < 0 or count > values or entries > 8 * size:
            raise ValueError(f"the page header at byte {start} is damaged")
        reader.at += stored
        values -= count


class _Thrift:
    """Reads Thrift's compact protocol. A struct becomes a dict by field id."""

    def __init__(self, data: bytes, at: int) -> None:
        self.data, self.at = data, at

    def struct(self) -> dict[int, Any]:
        fields, field = dict[int, Any](), 0
        while header := self._byte():
            step, kind = divmod(header, 16)
            field = field + step if step else self._signed()
            fields[field] = kind == 1 if kind in (1, 2) else self._value(kind)
        return fields

    def _value(self, kind: int) -> Any:
        if kind in (4, 5, 6):
            return self._signed()
        if kind == 12:
            return self.struct()
        if kind in (9, 10):
            length, kind = divmod(self._byte(), 16)
            length = self._unsigned() if length == 15 else length
            return [self._value(kind) for _ in range(min(length, len(self.data)))]
        # Text, booleans, bytes and doubles are passed over.
        width = self._unsigned() if kind == 8 else {1: 1, 2: 1, 3: 1, 7: 8}[kind]
        self.at += width
        return None

    def _byte(self) -> int:
        self.at += 1
        return self.data[self.at - 1]

    def _unsigned(self) -> int:
        number = 0
        for shift in range(0, 70, 7):
            byte = self._byte()
            number |= (byte & 127) << shift
            if byte < 128:
                break
        return number

    def _signed(self) -> int:
        number = self._unsigned()
        return (number >> 1) ^ -(number & 1)
