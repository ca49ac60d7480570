"""JSONPaths (RFC 9535), and the simpler dotted paths within a row."""

import re
from collections.abc import Sequence
from typing import Any

from jsonpath_rfc9535 import JSONPathError, JSONPathNode, JSONPathQuery
from jsonpath_rfc9535 import compile as compile_query
from jsonpath_rfc9535.segments import JSONPathRecursiveDescentSegment

from evalpipe.model.errors import explaining, shorten

Location = tuple[str | int, ...]

MISSING: Any = object()
_PLAIN_NAME = re.compile(r"[^\W\d]\w*")
_TEXT_OR_NAME = re.compile(
    r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|\.(\.?)((?!\d)[\w\x80-\U0010ffff]+)"""
)


class JsonPath:
    def __init__(self, query: JSONPathQuery) -> None:
        self.query, segments = query, query.segments
        self.depth = len(segments)
        self.descends = any(isinstance(s, JSONPathRecursiveDescentSegment) for s in segments)
        # The steps that can match several keys or items. After `..`, steps have no fixed depth.
        self.open_steps = [
            step
            for step in range(self.depth)
            if not self._query_of(step, step + 1).singular_query()
        ]
        self._starts: dict[int, JsonPath] = {}

    @classmethod
    def parse(cls, text: str, key: str, place: str) -> "JsonPath":
        cause = f"`{key}` is '{shorten(text)}', which is not a JSONPath"
        fix = (
            "Start at `$`, write [*] for each item of a list, and put a key that has spaces "
            "or punctuation in brackets: $['image info'].objects[*]."
        )
        with explaining(place, cause, fix, JSONPathError, RecursionError, ValueError):
            return cls(compile_query(_TEXT_OR_NAME.sub(_in_brackets, text)))

    def find(self, tree: Any) -> list[JSONPathNode]:
        return list(self.query.finditer(tree))

    def start(self, steps: int) -> "JsonPath":
        if steps not in self._starts:
            self._starts[steps] = JsonPath(self._query_of(0, steps))
        return self._starts[steps]

    def _query_of(self, start: int, end: int) -> JSONPathQuery:
        return JSONPathQuery(env=self.query.env, segments=self.query.segments[start:end])


def _in_brackets(match: re.Match[str]) -> str:
    """Quote non-ASCII names: RFC 9535 allows them after a dot, but the library misreads them."""
    second_dot, name = match.groups()
    if name is None or name.isascii():
        return match[0]
    return f"..['{name}']" if second_dot else f"['{name}']"


def written(location: Sequence[str | int | None]) -> str:
    """Write a location as a JSONPath. None stands for every item or key."""
    return "$" + "".join(map(_step, location))


def _step(part: str | int | None) -> str:
    if not isinstance(part, str):
        return "[*]" if part is None else f"[{part}]"
    if _PLAIN_NAME.fullmatch(part):
        return f".{part}"
    return "['" + part.replace("\\", "\\\\").replace("'", "\\'") + "']"


def within(value: Any, path: str) -> Any:
    """Return the value at a key or a path such as `box.points.0` or `bbox[2]`, or MISSING."""
    if not path:
        return value
    if isinstance(value, dict):
        if path in value:
            return value[path]
        for mark in re.finditer(r"[.\[]", path):  # a key may itself hold a dot
            if (key := path[: mark.start()]) in value:
                return within(value[key], path[mark.start() :].removeprefix("."))
    elif isinstance(value, list):
        if index := re.match(r"(?:\[(\d{1,9})\]|(\d{1,9})(?=$|[.\[]))\.?", path):
            at = int(index[1] or index[2])
            return within(value[at], path[index.end() :]) if at < len(value) else MISSING
        if len(value) == 1 and isinstance(value[0], dict):
            return within(value[0], path)
    return MISSING


def is_empty(value: Any) -> bool:
    if isinstance(value, dict):
        return all(map(is_empty, value.values()))
    if isinstance(value, list):
        return all(map(is_empty, value))
    return value is None or value == ""
