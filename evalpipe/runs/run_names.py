"""Names for runs that differ only in their predictions."""

import re
from collections.abc import Sequence
from itertools import takewhile

_ENDING = re.compile(r"(\.(csv|tsv|txt|jsonl?|ndjson|parquet|xlsx|npy|xml|gz|zip))+$", re.I)


def names_from_paths(paths: Sequence[str]) -> list[str]:
    """What tells the paths apart: `epoch3` of `runs/epoch3/val/results.json`."""
    full = [path.replace("\\", "/").rstrip("/") for path in paths]
    for texts in ([_ENDING.sub("", path) for path in full], full):
        parts = [text.split("/") for text in texts]
        shortest = min(map(len, parts))
        head = min(_shared(parts), shortest - 1)
        tail = min(_shared([p[::-1] for p in parts]), shortest - head - 1)
        names = ["/".join(p[head : len(p) - tail]) for p in parts]
        if len(set(names)) == len(names):
            break
    return names


def _shared(parts: list[list[str]]) -> int:
    """How many leading parts all have in common."""
    return len(list(takewhile(lambda names: len(set(names)) == 1, zip(*parts, strict=False))))
