"""The terminal: results on stdout; progress, warnings and errors on stderr."""

import re
import sys
import time
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import typer

from evalpipe.cli.process import cannot_print, discard_output
from evalpipe.model.errors import InputError, MachineError
from evalpipe.model.wording import printable

CRITERIA_NOT_MET, BAD_INPUT, MACHINE_LACKS, INTERNAL_ERROR, INTERRUPTED = 1, 2, 3, 4, 130
_PATIENCE = 2.0  # seconds before a pipe hears of progress
# CI services take a line that starts with `::`, or holds `##name[`, for a command.
_CI_COMMAND = re.compile(r"^\s*:(?=:)|#(?=#[a-z]*\[)", re.IGNORECASE)
_LINE_BREAK = re.compile("[\n\u2028\u2029]")


def say(text: str = "", colour: str | None = None, err: bool = False) -> None:
    """One line, whatever users' text it quotes. Leading newlines give empty lines."""
    line = text.lstrip("\n")
    gap = "\n" * (len(text) - len(line))
    line = _LINE_BREAK.sub(lambda match: ascii(match.group())[1:-1], printable(line))
    try:
        typer.secho(gap + _CI_COMMAND.sub(r"\g<0>\\", line), fg=colour, err=err)
    except BrokenPipeError:
        raise
    except OSError as error:
        discard_output(sys.stderr if err else sys.stdout)
        if not err:
            raise cannot_print(error) from None


def say_lines(lines: Iterable[str], colour: str | None = None, err: bool = False) -> None:
    for line in lines:
        say(line, colour, err)


def warn(text: str) -> None:
    say(f"warning: {text}", "yellow", err=True)


def say_error(message: str) -> None:
    say_lines(f"error: {message}".split("\n"), "red", err=True)


def status_of(action: Callable[[], int]) -> tuple[int, str | None]:
    """Runs the action; gives its exit status, and the message if it failed."""
    try:
        return action(), None
    except InputError as error:
        status, message = BAD_INPUT, str(error)
    except MachineError as error:
        status, message = MACHINE_LACKS, str(error)
    except MemoryError:
        status, message = (
            MACHINE_LACKS,
            "Out of memory.\n  Fix: Lower --jobs, or use a larger machine.",
        )
    except (KeyboardInterrupt, SystemExit, BrokenPipeError, typer.Abort):
        raise
    except BaseException as error:  # a panic in Polars is no Exception
        say_lines(traceback.format_exc().splitlines(), err=True)
        status, message = (
            INTERNAL_ERROR,
            f"This is a fault in evalpipe; please report it: {error!r}",
        )
    say_error(message)
    return status, message


def finish(action: Callable[[], int]) -> None:
    try:
        raise typer.Exit(status_of(action)[0])
    except KeyboardInterrupt:
        say("Interrupted.", err=True)
        raise typer.Exit(INTERRUPTED) from None


@contextmanager
def progress(quiet: bool) -> Iterator[Callable[[str, int, int], None] | None]:
    """A bar on a terminal, and one plain line a stage in a pipe."""
    if quiet:
        yield None
    elif sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import BarColumn, Progress, SpinnerColumn, TaskProgressColumn, TextColumn

        columns = (
            SpinnerColumn(),
            TextColumn("{task.description}"),
            BarColumn(),
            TaskProgressColumn(),
        )
        with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
            current: dict[str, Any] = {}

            def draw(stage: str, done: int, total: int) -> None:
                if stage not in current:
                    for task in current.values():
                        bar.remove_task(task)
                    current.clear()
                    current[stage] = bar.add_task(stage, total=total or None)
                bar.update(current[stage], completed=done)

            yield draw
    else:
        start, told = time.monotonic(), set()

        def tell(stage: str, done: int, total: int) -> None:
            if stage not in told and time.monotonic() - start > _PATIENCE:
                told.add(stage)
                say(f"{stage}...", err=True)

        yield tell
