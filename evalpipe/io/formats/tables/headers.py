"""Recognises a header by its words, whatever their order, case and spacing."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cached_property, lru_cache
from typing import NamedTuple

_UNIT = re.compile(r"(?<=\w)\s*[(\[](?:%|px|0 ?[/~-] ?1)[)\]]$")
_BETWEEN_SYLLABLES = re.compile("(?<=[가-힣])_(?=[가-힣])")  # Korean is spaced either way
_BETWEEN_WORDS = re.compile(
    r"\s*[_:=.(\[-]\s*|\s+|(?<=[a-z])(?=[A-Z])"
    r"|(?<=[^\W_])(?=[가-힣])|(?<=[가-힣])(?=[^\W_])"  # a Korean word needs no space, as in RF예측
)
_CLOSING = {"(": ")", "[": "]"}


@lru_cache(1 << 16)
def fold(header: str) -> str:
    """Headers match whatever their case, spacing, Unicode form and a unit such as (%)."""
    text = _UNIT.sub("", unicodedata.normalize("NFKC", header).strip().casefold())
    return _BETWEEN_SYLLABLES.sub("", re.sub(r"[\s_-]+", "_", text))


@lru_cache(1 << 16)
def _letters(header: str) -> str:
    return re.sub(r"[_.:/()\[\]]", "", fold(header))


class _Word(NamedTuple):
    synonyms: tuple[str, ...]
    is_optional: bool


class Headers:
    """The headers that can fill one role, as phrases with the likeliest first.

    A phrase is a list of words. `a|b` gives synonyms, and a final `?` makes the word optional.
    So "true|actual label? y?" matches `y_true`, `Actual Label` and `labelTrue`, but not `true_age`.
    """

    def __init__(self, *phrases: str) -> None:
        self._phrases = [
            tuple(_Word(tuple(w.rstrip("?").split("|")), w.endswith("?")) for w in phrase.split())
            for phrase in phrases
        ]

    @classmethod
    def of(cls, names: "Headers | Iterable[str]") -> "Headers":
        """Plain names are taken whole."""
        if isinstance(names, Headers):
            return names
        headers = cls()
        headers._phrases = [(_Word((_letters(name),), False),) for name in names if _letters(name)]
        return headers

    def __or__(self, other: "Headers | Iterable[str]") -> "Headers":
        both = Headers()
        both._phrases = [*self._phrases, *Headers.of(other)._phrases]
        return both

    def __contains__(self, header: str) -> bool:
        return self._rank(header) is not None

    def among(self, headers: Iterable[str]) -> list[str]:
        """The headers that match, the likeliest first."""
        ranks = {header: rank for header in headers if (rank := self._rank(header)) is not None}
        return sorted(ranks, key=ranks.__getitem__)

    def subject(self, header: str) -> str | None:
        """What is left when a matching start or end is removed: `cat` of `prob_cat` or `P(cat)`."""
        header = header.strip()
        gaps = [gap for gap in _BETWEEN_WORDS.finditer(header) if 0 < gap.start() < len(header)]
        for gap in reversed(gaps):
            if header[: gap.start()] in self and (rest := header[gap.end() :]):
                return rest.removesuffix(_CLOSING.get(gap.group().strip(), "")) or None
        return next((header[: gap.start()] for gap in gaps if header[gap.end() :] in self), None)

    @cached_property
    def _starts(self) -> tuple[str, ...]:
        return tuple({s[0] for phrase in self._phrases for word in phrase for s in word.synonyms})

    def _rank(self, header: str) -> int | None:
        text = _letters(header)
        if not text.startswith(self._starts):  # most cells of a table of thousands of columns
            return None
        matches = (at for at, phrase in enumerate(self._phrases) if _spells(text, phrase))
        return next(matches, None)


def _spells(text: str, words: tuple[_Word, ...]) -> bool:
    """Whether the text is these words in some order, each at most once."""
    if not text:
        return all(word.is_optional for word in words)
    for at, word in enumerate(words):
        if text.startswith(word.synonyms):
            others = (*words[:at], *words[at + 1 :])
            starts = (start for start in word.synonyms if text.startswith(start))
            if any(_spells(text[len(start) :], others) for start in starts):
                return True
    return False
