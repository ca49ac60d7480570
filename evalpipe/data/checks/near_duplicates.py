"""Finds labels that differ only in how they were typed."""

import re
import unicodedata
from collections.abc import Sequence

from evalpipe.io.formats.labels import natural_order
from evalpipe.model.errors import repeated

# Only between words, so that -1 and 1, or A- and A, stay apart.
_TYPING_MARKS = re.compile(r"(?<=[^\W\d])[\s_-]+(?=\w)|\.$")


def without_typing_marks(name: str) -> str:
    return _TYPING_MARKS.sub("", unicodedata.normalize("NFKC", name).casefold())


def near_duplicates(names: Sequence[str]) -> list[str]:
    """The names that differ from another only in letter case, width, spacing or a full stop."""
    plain = [without_typing_marks(name) for name in names]
    shared = set(repeated(plain))
    return natural_order(name for name, key in zip(names, plain, strict=True) if key in shared)
