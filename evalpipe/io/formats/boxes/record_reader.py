"""Decodes long lists of JSON records quickly, and still notices every key that they hold."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import msgspec

from evalpipe.io.formats.json_text import DECODE_ERRORS, decode_json
from evalpipe.metrics.arrays import spans

# Decoding all records at once would hold several Python objects for each of them.
_RECORDS_AT_ONCE = 2048
_MOST_OTHER_KEYS = 200


class RecordReader:
    """The decoder forbids unknown keys. A key that it trips over becomes a field of raw bytes.

    So records that hold only what the struct names cost nothing extra.
    """

    def __init__(self, struct: type[msgspec.Struct], place: Callable[[int], str]) -> None:
        self._struct, self._place = struct, place
        self.others: dict[str, str] = {}  # each other key, and the field that holds it
        self.met: dict[str, None] = {}  # the same keys, and those that can be no field
        self._decoder = self._made(forbid=True)

    def batches(self, records: Sequence[msgspec.Raw]) -> Iterator[tuple[int, list[Any]]]:
        """Each batch with the position of its first record. There is always at least one."""
        for span in list(spans(len(records), _RECORDS_AT_ONCE)) or [slice(0, 0)]:
            data = b"[" + b",".join(records[span]) + b"]"
            try:
                batch = self._decoder.decode(data)
            except DECODE_ERRORS:
                batch = self._decode_anew(data, records, span)
            yield span.start, batch

    def raw(self, batch: list[Any], key: str) -> list[bytes]:
        """Each record's JSON for one of the other keys; empty where it has none."""
        if key not in self.others:
            return [b""] * len(batch)
        name = self.others[key]
        return [bytes(getattr(record, name)) for record in batch]

    def _decode_anew(self, data: bytes, records: Sequence[msgspec.Raw], span: slice) -> list[Any]:
        try:
            for record in msgspec.json.decode(data, type=list[dict[str, msgspec.Raw]]):
                self.met |= dict.fromkeys(record.keys() - self._struct.__struct_fields__)
            usable = [key for key in self.met if key.isprintable() and not {'"', "\\"} & set(key)]
            self.others = {key: f"other{i}" for i, key in enumerate(usable[:_MOST_OTHER_KEYS])}
            self._decoder = self._made(forbid=True)
            return self._made(forbid=False).decode(data)
        except DECODE_ERRORS:
            for i in range(span.start, span.stop):
                decode_json(bytes(records[i]), self._struct, self._place(i))
            raise

    def _made(self, forbid: bool) -> "msgspec.json.Decoder[list[Any]]":
        struct = msgspec.defstruct(
            self._struct.__name__,
            [(name, msgspec.Raw, msgspec.Raw()) for name in self.others.values()],
            bases=(self._struct,),
            rename={name: key for key, name in self.others.items()},
            forbid_unknown_fields=forbid,
            kw_only=True,
            gc=False,
        )
        return msgspec.json.Decoder(list[struct], strict=False)  # type: ignore[valid-type]
