"""Aliases of metrics, which are listed in templates/text/any/aliases.yaml."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache
from typing import Any

from evalpipe.config.values import as_keyword
from evalpipe.metrics import ENTRY_POINT_GROUP
from evalpipe.model.errors import examples
from evalpipe.model.wording import ANY_LANGUAGE, exact, words

_FIELD = re.compile(r"\{(\w+)\}")
_PERCENT = re.compile(r"\s*([-+]?(?:\d+\.?\d*|\.\d+))\s*(?:%p?|pp)\s*")


def own_name(word: str) -> str:
    """The canonical name for a metric or its alias. An unknown word is only normalised."""
    keyword: str = as_keyword(word)
    if keyword in _metric_names():
        return keyword
    name = _looked_up(_folded(word)) or keyword
    # A package's own metric of that name takes precedence over an alias.
    return keyword if name == keyword or is_custom(keyword) else name


def choices(known: Iterable[str]) -> str:
    """Lists all metrics, since the nearest spelling may mislead: sensitivity is not specificity."""
    return f"Choose from {examples(known, most=60)}."


def is_percentage(value: object) -> bool:
    return isinstance(value, str) and bool(_PERCENT.fullmatch(unicodedata.normalize("NFKC", value)))


def as_limit(value: Any) -> Any:
    """Converts "85%" to exactly 0.85, and leaves other values unchanged."""
    if not is_percentage(value):
        return value
    return float(_PERCENT.sub(r"\1e-2", unicodedata.normalize("NFKC", value)))


def _folded(word: str) -> str:
    text = unicodedata.normalize("NFKC", word).casefold()
    text = re.sub(r"(?<![\d.])\d*\.\d+", lambda number: exact(float(number[0])), text)
    return re.sub(r"[\s_@:=,/()\[\]'\u2019-]", "", text)


@cache
def _metric_names() -> frozenset[str]:
    """Every metric has an entry in the wording. Its label there has no meaning in a config."""
    groups = words("en", "metrics")
    return frozenset(n for group in groups.keys() - {"families", "terms"} for n in groups[group])


@cache
def _names() -> dict[str, str]:
    """The metric for each normalised alias or name."""
    aliases = words(ANY_LANGUAGE, "aliases")["names"]
    names = {_folded(word): name for name, others in aliases.items() for word in others}
    return names | {_folded(name): name for name in (*aliases, *sorted(_metric_names()))}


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
