"""Users' own words for metrics, which are data in templates/text/any/aliases*.yaml."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache
from typing import Any, get_args

from evalpipe.config.report import Language
from evalpipe.config.values import as_keyword
from evalpipe.metrics import ENTRY_POINT_GROUP
from evalpipe.model.errors import examples
from evalpipe.model.wording import ANY_LANGUAGE, exact, words

_FIELD = re.compile(r"\{(\w+)\}")
_PERCENT = re.compile(r"\s*([-+]?(?:\d+\.?\d*|\.\d+))\s*(?:%p?|pp)\s*")


def own_name(word: str) -> str:
    """Our name for what the user calls a metric; any other word comes back as a keyword."""
    keyword: str = as_keyword(word)
    if keyword in _worded("en"):
        return keyword
    name = _looked_up(_folded(word)) or keyword
    # A package's own metric of that name wins, as it did before the word meant anything to us.
    return keyword if name == keyword or is_custom(keyword) else name


def choices(known: Iterable[str]) -> str:
    """A similar spelling says nothing of meaning: sensitivity is not specificity."""
    return f"Choose from {examples(known, most=60)}."


def is_percentage(value: object) -> bool:
    return isinstance(value, str) and bool(_PERCENT.fullmatch(unicodedata.normalize("NFKC", value)))


def as_limit(value: Any) -> Any:
    """85% is 0.85, to the last digit."""
    if not is_percentage(value):
        return value
    return float(_PERCENT.sub(r"\1e-2", unicodedata.normalize("NFKC", value)))


def _folded(word: str) -> str:
    text = unicodedata.normalize("NFKC", word).casefold()
    text = re.sub(r"(?<![\d.])\d*\.\d+", lambda number: exact(float(number[0])), text)
    return re.sub(r"[\s_@:=,/()\[\]'\u2019-]", "", text)


@cache
def _worded(language: str) -> dict[str, list[str]]:
    """The labels of each metric that has words."""
    labels: dict[str, list[str]] = {}
    for group, entries in words(language, "metrics").items():
        if group not in ("families", "terms"):
            for name, entry in entries.items():
                labels.setdefault(name, []).append(entry["label"])
    return labels


@cache
def _names() -> dict[str, str]:
    """By folded word. A label that two metrics share names neither."""
    meanings: dict[str, set[str]] = {}
    for language in get_args(Language):
        for name, labels in _worded(language).items():
            for label in labels:
                meanings.setdefault(_folded(label), set()).add(name)
    names = {word: found.pop() for word, found in meanings.items() if len(found) == 1}
    aliases = words(ANY_LANGUAGE, "aliases")["names"]
    names |= {_folded(word): name for name, others in aliases.items() for word in others}
    return names | {_folded(name): name for name in (*aliases, *_worded("en"))}


def _looked_up(folded: str) -> str | None:
    names = _names()
    if folded in names:
        return names[folded]
    any_metric = "|".join(map(re.escape, names))

    def group(field: re.Match[str]) -> str:
        return r"(?P<k>\d+(?:\.\d+)?)" if field[1] == "k" else f"(?P<{field[1]}>{any_metric})"

    for family, others in words(ANY_LANGUAGE, "aliases")["families"].items():
        for spelling in map(_folded, (family, *others)):
            # The loose pattern is cheap to compile, and rules out nearly all.
            if re.fullmatch(_FIELD.sub(".+", spelling), folded) and (
                match := re.fullmatch(_FIELD.sub(group, spelling), folded)
            ):
                parts = match.groupdict().items()
                return str(family).format_map({k: v if k == "k" else names[v] for k, v in parts})
    return None


def is_custom(name: str) -> bool:
    from importlib.metadata import entry_points

    return any(point.name.lower() == name for point in entry_points(group=ENTRY_POINT_GROUP))
