"""A worker hands back an image's problems in place of its counts, so that all are told at once."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

from evalpipe.io.storage.files import File
from evalpipe.model.errors import InputError, Problem, Problems, unseen_by_worker

Counts = TypeVar("Counts")


@dataclass
class Uncounted:
    problems: list[Problem]
    unseen: str | None  # a file that this machine cannot see


def attempted(count: Callable[[], Counts], files: Iterable[File]) -> Counts | Uncounted:
    try:
        return count()
    except InputError as error:
        return Uncounted(error.problems, next((f.place for f in files if not f.exists()), None))


def gathered(outcomes: Iterable[Counts | Uncounted]) -> Iterator[tuple[int, Counts]]:
    """Each image's number and counts. After the last, it raises the problems of the others."""
    problems = Problems()
    for sample, outcome in enumerate(outcomes):
        if not isinstance(outcome, Uncounted):
            yield sample, outcome
        elif outcome.unseen:
            raise unseen_by_worker(outcome.unseen)
        else:
            problems.found += outcome.problems
    problems.raise_any()
