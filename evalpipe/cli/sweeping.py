"""`evalpipe sweep`."""

from collections.abc import Sequence
from pathlib import Path

from evalpipe.api.sweep import sweep, sweep_config
from evalpipe.cli.console import BAD_INPUT, CRITERIA_NOT_MET, progress, say, say_error, warn
from evalpipe.cli.summaries import print_criteria, print_leaderboard
from evalpipe.config.accept import accept_key
from evalpipe.config.paths import for_display
from evalpipe.parallel.executor import Executor
from evalpipe.report.sweep import FILES, sweep_files
from evalpipe.runs.folder.manifest import stamp, time_of_issue
from evalpipe.runs.folder.staging import OutputFolder
from evalpipe.runs.folder.targets import input_paths, unused


def run_sweep(
    config: Path,
    predictions: Sequence[str],
    metric: str | None,
    out: Path | None,
    overrides: Sequence[str],
    force: bool,
    jobs: int | None,
    quiet: bool,
    strict: bool,
) -> int:
    loaded = sweep_config(config, predictions, metric, overrides)
    out = out or unused(Path("reports", "sweep", stamp(time_of_issue())))
    folder = OutputFolder(out, FILES, force, [*input_paths(loaded), *predictions])
    with progress(quiet) as report:
        found = sweep(loaded, predictions, metric, Executor(jobs, report))
    folder.write(sweep_files(found, loaded.settings.report.language))

    concerned: dict[str, list[str]] = {}
    for run in found.runs:
        for finding in run.findings:
            if finding.level == "warning":
                kind = f"a doubt [{accept_key(finding)}]: " if finding.is_open_doubt else ""
                whose = f"baseline {finding.baseline}: " if finding.baseline else ""
                concerned.setdefault(kind + whose + finding.message, []).append(run.name)
    for message, names in concerned.items():
        warn(message if len(names) == len(found.runs) else f"{', '.join(names)}: {message}")
    for entry in found.unscored:
        say_error(f"{entry.name} was not scored. {entry.error}")
    if not quiet:
        print_leaderboard(found.ranking)
        say()
        say(f"Best: {found.best}. The best of many reads high; confirm it on other data.")
        best = next(run for run in found.runs if run.name == found.best)
        if best.verdict is not None:
            print_criteria(best.criteria)
            say(f"Verdict for {best.name}: {best.verdict}")
        say(f"Sweep: {for_display(out / FILES[0])}")
    if found.unscored:
        return BAD_INPUT
    if strict and any(run.doubts for run in found.ranking.runs):
        return CRITERIA_NOT_MET
    return CRITERIA_NOT_MET if found.ranking.runs[0].verdict in ("fail", "inconclusive") else 0
