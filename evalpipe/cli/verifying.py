"""What `verify` prints."""

from evalpipe.cli.console import say, say_lines
from evalpipe.cli.summaries import print_verdict
from evalpipe.model.results import Results
from evalpipe.runs.verify.verification import Verification

_MOST_DIFFERENCES = 40


def print_verification(found: Verification, quiet: bool) -> None:
    """`quiet` leaves out only the lines on what held."""
    for name, check in found.checks.items():
        lines: list[tuple[str, str | None]] = []
        lines += [(f"ok         {line}", None) for line in check.confirmed if not quiet]
        lines += [(f"DIFFERS    {line}", "red") for line in check.differences[:_MOST_DIFFERENCES]]
        if more := len(check.differences[_MOST_DIFFERENCES:]):
            lines.append((f"           ... and {more:,} more differences", "red"))
        lines += [(f"UNCHECKED  {line}", "yellow") for line in check.unchecked]
        lines += [(f"note       {line}", "yellow") for line in check.notes]
        if lines:
            say(name.capitalize())
        for line, colour in lines:
            say(f"  {line}", colour)
    _print_verdict(found.results)
    outcome, *sentences = found.sentences
    say(f"\n{outcome}", "green" if found.ok else "red")
    say_lines(sentences)


def _print_verdict(results: Results | None) -> None:
    if results is None:
        say("\nVerdict: unknown, since the results were not recomputed.", "yellow")
        return
    say("\nRecomputed from the inputs, under the rules of this release:")
    for doubt in results.open_doubts:
        say(f"  doubt [{doubt.code}]: {doubt.message}", "red")
    if results.verdict is None:
        say("Verdict: none, since the config has no criteria.")
    print_verdict(results)
