"""Parses YAML with every scalar kept as text, and records the line of every key.

PyYAML's own constructors would turn `no` into False and `010` into 8, and let a repeated key win.
"""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from evalpipe.model import limits
from evalpipe.model.errors import InputError, Problems

KeyPath = tuple[str | int, ...]

_NULL, _MERGE = "tag:yaml.org,2002:null", "tag:yaml.org,2002:merge"
_PLAIN_TAGS = {
    f"tag:yaml.org,2002:{name}"
    for name in "str int float bool null timestamp seq map merge value yaml".split()  # noqa: SIM905
}
# Web pages and Korean keyboards produce spaces that YAML treats as letters.
_ODD_SPACES = ("\xa0", "\u3000")
_ODD_SPACE_AS_SYNTAX = re.compile(r" *(?:-|(?:- +)?[^:#'\"]+:)?[\xa0\u3000]")
_RETYPE = "Replace them with ordinary spaces."


@dataclass
class Document:
    tree: Any
    places: dict[KeyPath, str] = field(default_factory=dict)

    def place(self, path: KeyPath) -> str:
        """Where a key, or else its closest parent, was written."""
        while path and path not in self.places:
            path = path[:-1]
        return self.places.get(path, "config")


def read_yaml(path: Path, shown: str) -> Document:
    try:
        with path.open("rb") as file:
            data = file.read(limits.CONFIG_BYTES + 1)
    except OSError as error:
        raise InputError(
            shown,
            f"cannot read the config ({error.strerror})",
            "Check the path of the YAML file.",
            "file_not_found",
        ) from None
    if len(data) > limits.CONFIG_BYTES:
        raise InputError(
            shown,
            f"the config is larger than the limit of {limits.CONFIG_BYTES:,} bytes",
            "Move long lists to files, such as `classes: classes.txt`.",
            "too_large",
        )
    document = parse_yaml(data, shown)
    if not isinstance(document.tree, dict):
        cause = (
            "the config is empty"
            if document.tree is None
            else "the config is not a mapping of keys to values"
        )
        raise InputError(
            shown,
            cause,
            "Write `task:`, `truth:` and `predictions:`, or run `evalpipe init`.",
            "config_syntax",
        )
    return document


def parse_yaml(text: bytes | str, shown: str) -> Document:
    try:
        root = yaml.compose(text, yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        fix = "Check the indentation, brackets and quotes; indent with spaces, not tabs."
        if "escape" in f"{error.problem}":
            fix = "A backslash inside double quotes starts an escape: use forward slashes."
        elif mark and (line := _line_with_odd_space(mark)):
            fix = f"Line {line} has no-break or full-width spaces. {_RETYPE}"
        cause = ", ".join(part for part in (error.context, error.problem) if part)
        place = f"{shown}, line {mark.line + 1}" if mark else shown
        raise InputError(place, f"not valid YAML: {cause}", fix, "config_syntax") from None
    except (yaml.YAMLError, ValueError, OverflowError):
        raise InputError(
            shown, "the config is not UTF-8 text", "Save it as UTF-8.", "wrong_encoding"
        ) from None
    except RecursionError:
        raise _too_deep(shown) from None
    builder = _Builder(shown)
    tree = None if root is None else builder.build(root, ())
    builder.problems.raise_any()
    return Document(tree, {(): shown, **builder.places})


def _line_with_odd_space(mark: yaml.Mark) -> int | None:
    """The first line, up to the mark, with such a space in its indent or after `-` or `key:`."""
    lines = (mark.buffer or "").splitlines()[: mark.line + 1]
    return next((n for n, line in enumerate(lines, 1) if _ODD_SPACE_AS_SYNTAX.match(line)), None)


def _too_deep(place: str) -> InputError:
    return InputError(
        place,
        f"nesting is deeper than the limit of {limits.NESTING} levels",
        "Flatten it, and remove any alias that contains itself.",
        "too_large",
    )


class _Builder:
    def __init__(self, shown: str) -> None:
        self.shown = shown
        self.places: dict[KeyPath, str] = {}
        self.problems = Problems()
        self.values = 0

    def place(self, node: yaml.Node) -> str:
        return f"{self.shown}, line {node.start_mark.line + 1}"

    def build(self, node: yaml.Node, path: KeyPath, depth: int = 0) -> Any:
        self.values += 1
        if depth > limits.NESTING:
            raise _too_deep(self.place(node))
        if self.values > limits.CONFIG_VALUES:
            raise InputError(
                self.shown,
                f"aliases expand past the limit of {limits.CONFIG_VALUES:,} values",
                "Remove the aliases that repeat each other.",
                "too_large",
            )
        if node.tag not in _PLAIN_TAGS:
            raise InputError(
                self.place(node),
                f"the tag '{node.tag}' is not allowed",
                "Write a plain value.",
                "config_syntax",
            )
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, path, depth)
        if isinstance(node, yaml.SequenceNode):
            self.places.update({(*path, i): self.place(n) for i, n in enumerate(node.value)})
            return [self.build(n, (*path, i), depth + 1) for i, n in enumerate(node.value)]
        # In a list, `null` removes nothing, so it is a label like any other.
        in_list = bool(path) and isinstance(path[-1], int)
        return None if node.tag == _NULL and not in_list else node.value

    def _mapping(self, node: yaml.MappingNode, path: KeyPath, depth: int) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        lines: dict[str, int] = {}
        follows_bare_key = False
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise InputError(
                    self.place(key),
                    "a key must be plain text",
                    "Write `key: value`.",
                    "config_syntax",
                )
            if follows_bare_key and key.style is None and key.value.startswith(_ODD_SPACES):
                cause = "no-break or full-width spaces do not indent a line"
                raise InputError(self.place(key), cause, _RETYPE, "config_syntax")
            follows_bare_key = value.value == ""
            if key.tag == _MERGE:
                for part in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                    content = self.build(part, path, depth + 1)
                    if not isinstance(content, dict):
                        raise InputError(
                            self.place(key),
                            "`<<` needs a mapping",
                            "Follow it with the alias of a mapping.",
                            "config_syntax",
                        )
                    merged = {**content, **merged}
            elif key.value in own:
                self.problems.add(
                    self.place(key),
                    f"the key '{key.value}' is repeated; it is also on line {lines[key.value]}",
                    "Keep one of them.",
                    "config_syntax",
                )
            else:
                lines[key.value] = key.start_mark.line + 1
                self.places[(*path, key.value)] = self.place(key)
                own[key.value] = self.build(value, (*path, key.value), depth + 1)
        return {**merged, **own}
