"""The config that `init` is building, with the reason for each guess."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import yaml

from evalpipe.config.addresses import is_url
from evalpipe.config.paths import anchored
from evalpipe.config.sources import Source
from evalpipe.io.formats.records.documents import JSON_ENDINGS
from evalpipe.io.formats.samples import Rows, read_rows
from evalpipe.io.storage.store import Entry, Store
from evalpipe.model.errors import InputError
from evalpipe.model.results import Results
from evalpipe.model.roles import Role

if TYPE_CHECKING:
    from evalpipe.io.formats.boxes import Request, Shape

# One way to read the data: config keys such as `truth.format`, each with its value and the reason.
Reading = Mapping[str, tuple[Any, str]]
Checked = TypeVar("Checked")

ROLES = ("truth", "predictions")
# Without any other guess, such as a column or `normalized`, the data could run and be misread.
_OPTIONAL_KEYS = ("classes", "colors", "ignore", "images", "image_list", "label_offset", "suffix")
_READING_KEYS = ("encoding", "records", "columns")
_NEXT = """
# Optional: remove the # to use a line. `evalpipe schema` describes every key.
# criteria: [{{{criterion}}}]  # sets the verdict and the exit status
# declared: {{issuer: ..., model: ..., dataset: ...}}  # printed in the report
# report: {{language: ko}}
"""


def label_offsets(what: str) -> list[Reading]:
    """Return the readings that shift the predicted labels up or down by one."""
    why = f"with this offset, the {what} fit the truth"
    return [{"predictions.label_offset": (step, why)} for step in (1, -1)]


def relative(address: str) -> str:
    """Return the address as a config in the working directory would write it."""
    if is_url(address):
        return address
    path = Path(address)
    near = path.absolute().anchor == Path.cwd().anchor  # Windows has no path across drives
    return Path(os.path.relpath(path) if near else path).as_posix()


@dataclass
class ConfigProposal:
    values: dict[str, Any]  # by dotted key
    evaluate: Callable[[dict[str, Any]], Results]
    guesses: dict[str, str] = field(default_factory=dict)
    open_question: str | None = None  # why the config cannot run yet
    failures: list[InputError] = field(default_factory=list)  # of guesses that could not be made
    one_file_may_hold_both: bool = False
    encoding: str | None = None  # of the files that are not UTF-8

    @property
    def task(self) -> str:
        return str(self.values["task"])

    def path(self, role: str) -> str:
        """Return the source's address, which may be a URL, a pattern or a path inside a zip."""
        return anchored(self.values[f"{role}.path"], Path.cwd())

    def entry(self, role: str) -> Entry:
        return Store().open(Role(role), self.path(role), self.values.get(f"{role}.encoding"))

    def source(self, role: str, **keys: Any) -> Source:
        """Return the source as guessed so far, with these keys added."""
        guessed = _nested(self.values)[role]
        reading = {key: guessed[key] for key in _READING_KEYS if key in guessed}
        return Source.model_validate({"path": self.path(role), **reading, **keys})

    def rows(self, role: str) -> Rows:
        return read_rows(self.entry(role), self.source(role))

    def request(self, role: str, shape: "Shape" = "box", **keys: Any) -> "Request":
        from evalpipe.io.formats.boxes import (
            Request,  # every run imports this module, and few need boxes
        )

        return Request(self.entry(role), self.source(role, **keys), role != "truth", shape)

    def is_json(self, role: str) -> bool:
        entry = self.entry(role)
        if entry.is_folder:
            return bool(entry.listing(JSON_ENDINGS))
        return entry.ending in JSON_ENDINGS

    def guess(self, key: str, value: Any, why: str) -> None:
        """The reason is empty only for what the files or the user state."""
        self.values[key] = value
        if why:
            self.guesses[key] = why

    def adopt(self, reading: Reading) -> None:
        for key, (value, why) in reading.items():
            self.guess(key, value, why)

    def adopt_best(self, metric: str, *choices: Iterable[Reading]) -> None:
        """Adopt the first combination of readings that runs, unless a later one fits far better."""
        readings = [
            {key: item for part in parts for key, item in part.items()}
            for parts in product(*choices)
        ]
        best, to_beat = readings[0], -1.0
        for reading in readings if len(readings) > 1 else ():
            fit = self._fit(reading, metric)
            if fit is not None and fit > to_beat:
                # A wrong reading scores near 0, so a slightly higher score is no evidence.
                best, to_beat = reading, 2 * fit + 0.02
            if to_beat >= 1:
                break
        self.adopt(best)

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """Let one guess fail without stopping the others."""
        try:
            yield
        except InputError as error:
            self.failures.append(error)

    def checked(self, check: Callable[[dict[str, Any]], Checked]) -> Checked:
        """Check the config, after withdrawing each optional guess that only adds errors."""

        def outcome(without: str = "") -> Checked | InputError:
            try:
                return check(_nested({k: v for k, v in self.values.items() if k != without}))
            except InputError as error:
                return error

        if not self.task:
            raise self.failures[0]
        current = outcome()
        for key in reversed([k for k in self.guesses if k.rpartition(".")[2] in _OPTIONAL_KEYS]):
            if not isinstance(current, InputError):
                break
            other = outcome(without=key)
            if not isinstance(other, InputError) or {*other.problems} < {*current.problems}:
                current = other
                del self.values[key], self.guesses[key]
        if isinstance(current, InputError):
            raise self.failures[0] if self.failures else current
        return current

    def to_dict(self) -> dict[str, Any]:
        return _nested(self.values)

    def to_yaml(self, criterion: str) -> str:
        lines = ["# Written by `evalpipe init`. Check each line marked `guessed`."]
        if self.open_question:
            lines += ["#", "# This config cannot run yet:"]
            lines += [f"#   {_one_line(line)}" for line in self.open_question.splitlines()]
        lines += self._lines(_nested(self.values), "")
        return "\n".join(lines) + "\n" + _NEXT.format(criterion=criterion)

    def _fit(self, reading: Reading, metric: str) -> float | None:
        values = self.values | {key: value for key, (value, _) in reading.items()}
        values |= {"metrics": [metric], "intervals": False, "diagnostics": False}
        try:
            results = self.evaluate(_nested(values))
        except InputError:
            return None
        return results.metrics[metric].value or 0.0

    def _lines(self, tree: Mapping[str, Any], prefix: str) -> list[str]:
        lines, indent = [], "  " * prefix.count(".")
        for name, value in tree.items():
            key = prefix + name
            if key not in self.values and list(value) != ["path"]:
                lines += [f"{indent}{name}:", *self._lines(value, f"{key}.")]
                continue
            shown = value if key in self.values else value["path"]
            text = yaml.safe_dump(
                [shown], default_flow_style=True, allow_unicode=True, sort_keys=False, width=10**9
            )
            reason = self.guesses.get(key if key in self.values else f"{key}.path")
            why = f"  # guessed: {_one_line(reason)}" if reason else ""
            lines.append(f"{indent}{name}: {text.strip()[1:-1]}{why}")
        return lines


def _one_line(text: str) -> str:
    return "".join(char if char.isprintable() else " " for char in text)


def _nested(values: Mapping[str, Any]) -> dict[str, Any]:
    tree: dict[str, Any] = {}
    for key, value in values.items():
        *parents, name = key.split(".")
        node = tree
        for parent in parents:
            node = node.setdefault(parent, {})
        node[name] = value
    return tree
