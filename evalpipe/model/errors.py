"""The errors that a user can fix, and helpers for their messages."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import islice
from typing import Literal, SupportsInt, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

MOST_PROBLEMS_SHOWN = 30
MOST_CHOICES_SHOWN = 10

# The kind of a problem. Programs and tests rely on these, so a message can be reworded freely.
ErrorCode = Literal[
    # The config and the command line
    "config_syntax",  # not valid YAML, or a repeated key
    "unknown_key",
    "missing_setting",
    "invalid_setting",
    "conflicting_settings",
    "unknown_metric",
    # Files
    "file_not_found",
    "unreadable_file",  # damaged, or not in the format that its name says
    "unsupported_format",
    "wrong_encoding",
    "digest_mismatch",
    "too_large",
    "no_data",
    # The content of one source
    "missing_column",  # or a missing field of a record
    "ambiguous_input",  # it has two readings, and the config must choose one
    "missing_value",
    "invalid_value",
    "wrong_shape",
    "duplicate",  # an id, name or column that must be unique
    # Sources that do not fit each other or the config
    "unknown_class",
    "unmatched_samples",
    "size_mismatch",
    "wrong_task",
    # Run folders
    "unsafe_output",  # writing there would destroy or change something
    "invalid_run",
    "not_comparable",
    "signing_failed",
]


@dataclass(frozen=True)
class Problem:
    place: str
    cause: str
    fix: str
    code: ErrorCode
    subject: str | None = None  # the name at fault, where a caller decides by it

    def __str__(self) -> str:
        # A quoted label may hold a newline, which must not start a line of the message.
        problem = f"{self.place}: {self.cause}".replace("\n", "\\n")
        fix = re.sub(r"\n(?!  )", r"\\n", self.fix)
        return f"{problem}\n  Fix: {fix}"


class InputError(ValueError):
    """A config or an input has problems. The message gives each one's location, cause and fix."""

    def __init__(self, place: str, cause: str, fix: str, code: ErrorCode) -> None:
        super().__init__(place, cause, fix, code)
        self.problems = [Problem(place, cause, fix, code)]

    @property
    def code(self) -> ErrorCode:
        """The code of the first problem."""
        return self.problems[0].code

    def __str__(self) -> str:
        lines = [str(problem) for problem in self.problems[:MOST_PROBLEMS_SHOWN]]
        if len(self.problems) > MOST_PROBLEMS_SHOWN:
            lines.append(
                f"... and {counted(len(self.problems) - MOST_PROBLEMS_SHOWN, 'more problem')}."
            )
        return "\n".join(lines)


class DoubtWarning(UserWarning):
    """A number may be wrong. Fix the input, or give a reason under `accept`."""


class MachineError(RuntimeError):
    """The machine lacks something: a library, disk space or a cluster."""


def unseen_by_worker(file: str) -> MachineError:
    return MachineError(
        f"{file}: the worker cannot see this file.\n"
        "  Fix: Mount the data at the same path on every worker, and fix broken links."
    )


class Problems:
    """Collects problems, so that the user sees them all at once."""

    def __init__(self) -> None:
        self.found: list[Problem] = []

    def add(self, place: str, cause: str, fix: str, code: ErrorCode) -> None:
        self.found.append(Problem(place, cause, fix, code))

    @contextmanager
    def collect(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.found.extend(error.problems)

    def raise_any(self) -> None:
        if self.found:
            first = self.found[0]
            error = InputError(first.place, first.cause, first.fix, first.code)
            error.problems = list(dict.fromkeys(self.found))
            raise error


def try_each(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Map over the items, and raise the problems of all of them together."""
    problems, results = Problems(), []
    for item in items:
        with problems.collect():
            results.append(function(item))
    problems.raise_any()
    return results


@contextmanager
def explaining(place: str, cause: str, fix: str, *kinds: type[BaseException]) -> Iterator[None]:
    """Reports a library's error of these kinds as a fault of the input, and quotes it."""
    try:
        yield
    except (InputError, MachineError):
        raise
    except kinds as error:
        raise InputError(place, f"{cause} ({first_line(error)})", fix, "unreadable_file") from None


def lacks_extra(need: str, extra: str) -> MachineError:
    return MachineError(
        f"{need}.\n  Fix: Install evalpipe with its '{extra}' extra. "
        f'In its clone: pip install ".[{extra}]"'
    )


def repeated(values: Iterable[Item]) -> list[Item]:
    """The values that occur more than once."""
    return [value for value, count in Counter(values).items() if count > 1]


def shorten(text: str, most: int = 80) -> str:
    """Shortens text for quoting on one line, and escapes its control characters."""
    text = text if len(text) <= most else text[: most - 1] + "…"
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda match: repr(match.group())[1:-1], text)


def counted(count: SupportsInt, singular: str, plural: str | None = None) -> str:
    """For English messages: "1 row", "1,200 rows", or "2 boxes have" with both forms given."""
    return f"{int(count):,} {singular if int(count) == 1 else plural or singular + 's'}"


def examples(values: Iterable[object], total: int | None = None, most: int = 5) -> str:
    """The first few values, quoted: 'a', 'b', … (12 in all)."""
    if total is None:
        values = list(values)
        total = len(values)
    shown = ", ".join(f"'{shorten(str(value))}'" for value in islice(values, most))
    return f"{shown}, … ({total:,} in all)" if total > most else shown or "none"


def nearest(word: str, choices: Iterable[str], otherwise: str | None = None) -> str:
    """Suggests the closest choice, or lists them all. `otherwise` replaces a long list."""
    by_fold = {choice.casefold(): choice for choice in choices}
    close = get_close_matches(word.casefold(), by_fold, n=1, cutoff=0.6)
    if close:
        return f"Did you mean '{by_fold[close[0]]}'?"
    if otherwise and len(by_fold) > MOST_CHOICES_SHOWN:
        return otherwise
    return f"Choose from {examples(by_fold.values(), most=40)}."


def first_line(error: BaseException) -> str:
    """The first line of a library's error message, short enough to quote."""
    return shorten((str(error).strip() or type(error).__name__).splitlines()[0], 200)


def among_shards(folder: str, shards: Sequence[str]) -> str:
    """Names an input by its files, because their folder may hold other things or be `.`."""
    if not shards:
        return folder
    first = shards[0] if folder == "." else f"{folder}/{shards[0]}"
    return " + ".join([first, *shards[1:]]) if len(shards) < 3 else f"{first} … {shards[-1]}"
