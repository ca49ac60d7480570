"""`evalpipe run` on one config or several."""

import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from evalpipe.api.opening import open_config
from evalpipe.cli.console import CRITERIA_NOT_MET, progress, say, say_lines, status_of, warn
from evalpipe.cli.summaries import print_findings, print_results
from evalpipe.config.paths import for_display
from evalpipe.model.errors import InputError
from evalpipe.parallel.executor import executor_for
from evalpipe.runs.folder.run_folder import HTML, PDF, RESULTS
from evalpipe.runs.folder.signing import PASSPHRASE_VARIABLE, SigningKey
from evalpipe.runs.folder.staging import LooseFiles
from evalpipe.runs.folder.targets import (
    Place,
    input_paths,
    is_plain_file,
    refuse_inside_inputs,
    usable_folder,
)

if TYPE_CHECKING:
    from evalpipe.api.run import Outcome

DEFAULT_OUT = Path("reports")


@dataclass
class RunOptions:
    out: Path | None
    overrides: list[str]
    force: bool
    sign: Path | None
    jobs: int | None
    scheduler: str | None
    quiet: bool
    strict: bool = True


def run_configs(configs: Sequence[Path], options: RunOptions) -> int:
    key = _signing_key(options.sign) if options.sign else None
    for warning in key.warnings() if key else ():
        warn(warning)
    single, out = len(configs) == 1, options.out or DEFAULT_OUT
    outcomes: dict[int, Outcome] = {}

    def run_one(index: int) -> int:
        loaded = open_config(configs[index], options.overrides)
        with progress(options.quiet) as report:
            from evalpipe.api.issuing import Destination
            from evalpipe.api.run import run

            destination = Destination(out, single and options.out is not None, options.force)
            executor = executor_for(options.jobs, options.scheduler, report)
            outcome = run(loaded, executor, destination, ["evalpipe", *sys.argv[1:]], key)
        outcomes[index] = outcome
        _print_outcome(outcome, options.quiet)
        if outcome.lacking:
            raise outcome.lacking
        if options.strict and outcome.results.open_doubts:
            return CRITERIA_NOT_MET
        return CRITERIA_NOT_MET if outcome.results.verdict in ("fail", "inconclusive") else 0

    if single:
        return run_one(0)
    from evalpipe.report.listings import INDEX, INDEX_MARK, IndexRow, index_page

    # Our own index lists only the latest command's runs, so it is replaced freely.
    page = out / INDEX
    is_ours = is_plain_file(usable_folder(out), INDEX) and INDEX_MARK in page.read_bytes()
    inputs: list[Place] = [*configs]
    for config in configs:
        with suppress(InputError):  # a bad config is reported in its turn
            inputs += input_paths(open_config(config, options.overrides))
    index_file = LooseFiles(out, [INDEX], [INDEX] if is_ours else [], inputs)
    refuse_inside_inputs(usable_folder(out), [INDEX], inputs)
    rows = []
    for index, config in enumerate(configs):
        status, message = status_of(lambda: run_one(index))  # noqa: B023
        folder = outcomes[index].folder if index in outcomes else None
        rows.append(IndexRow(str(config), status, folder, message))
        if not options.quiet:
            say()
    index_file.write({INDEX: index_page(out, rows)})
    if not options.quiet:
        say(f"Index: {for_display(page)}")
    return max(row.status for row in rows)


def _print_outcome(outcome: "Outcome", quiet: bool) -> None:
    manifest, folder = outcome.folder.manifest, outcome.folder.path
    print_findings(outcome.results.findings, notes=not quiet)
    for warning in (*outcome.warnings, *manifest.warnings):
        warn(warning)
    if quiet:
        return
    print_results(manifest.name, outcome.results)
    shown = [
        name for name in (PDF, HTML, RESULTS, "summary.md", "junit.xml") if name in manifest.outputs
    ]
    say_lines(["", f"Run folder: {for_display(folder)}", f"  {', '.join(shown)}"])


def _signing_key(path: Path) -> SigningKey:
    passphrase = os.environ.get(PASSPHRASE_VARIABLE)
    try:
        return SigningKey(path, passphrase)
    except InputError:
        if passphrase is not None or not path.is_file() or not sys.stdin.isatty():
            raise
    return SigningKey(path, typer.prompt(f"Passphrase for {path}", hide_input=True, err=True))
