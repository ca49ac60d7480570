"""What Hugging Face's classification pipelines return, saved as JSON.

For one input that is a list of {"label", "score"}. Several are saved as a list of such lists, as
a mapping from id to list, or as one file an input. Each becomes a row with a list.
"""

from typing import Any

import msgspec
import polars as pl

from evalpipe.io.formats.json_text import DECODE_ERRORS, json_bytes, read_json, refuse_repeated_keys
from evalpipe.io.formats.tables import Table
from evalpipe.io.storage.store import Entry
from evalpipe.model.errors import InputError

FORMAT = "huggingface"


class _Guess(msgspec.Struct, forbid_unknown_fields=True):  # a `box` or `mask` is another task's
    label: str | int
    score: float


_Output = list[_Guess] | _Guess
_SCHEMA = pl.List(pl.Struct({"label": pl.String, "score": pl.Float64}))


def read_pipeline_file(entry: Entry) -> Table | None:
    """None for JSON of any other shape."""
    shape: Any = list[list[_Guess]] | dict[str, _Output]
    data, by_line = json_bytes(entry), entry.ending in (".jsonl", ".ndjson")
    try:
        if by_line:
            outputs: Any = msgspec.json.Decoder(list[_Guess]).decode_lines(data)
        else:
            outputs = msgspec.json.decode(data, type=shape)
    except DECODE_ERRORS:
        return None
    if not outputs:
        return None
    refuse_repeated_keys(data, outputs, entry.place(), by_line)
    if isinstance(outputs, dict):
        return _table(entry, list(outputs.values()), list(outputs))
    return _table(entry, outputs, None)


def read_pipeline_folder(entry: Entry) -> Table:
    names = entry.files([".json"])
    try:
        outputs = [read_json(entry, _Output, name) for name in names]
    except InputError as error:
        [problem] = error.problems
        raise InputError(
            problem.place,
            f"a folder of JSON files was read as Hugging Face output, but: {problem.cause}",
            'Each file must be a list of {"label", "score"}; for other JSON, set `records`.',
            "unsupported_format",
        ) from None
    return _table(entry, outputs, [entry.stem(name) for name in names])


def _table(entry: Entry, outputs: list[_Output], ids: list[str] | None) -> Table:
    entry.format = FORMAT
    lists = [
        [
            {"label": str(guess.label), "score": guess.score}
            for guess in (output if isinstance(output, list) else [output])
        ]
        for output in outputs
    ]
    frame = pl.Series("predictions", lists, _SCHEMA).to_frame()
    if ids is None:
        return Table(frame, entry, lambda row: f"record {row + 1}")
    return Table(frame.with_columns(id=pl.Series(ids)), entry, lambda row: f"record '{ids[row]}'")
