"""`compare`: a leaderboard of finished runs on the same truth."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from evalpipe.api.comparable import refuse_unlike
from evalpipe.config.paths import for_display
from evalpipe.model.errors import try_each
from evalpipe.model.results.leaderboard import Leaderboard
from evalpipe.parallel.executor import Executor
from evalpipe.report.leaderboard import leaderboard_files
from evalpipe.runs.folder.manifest import stamp, time_of_issue
from evalpipe.runs.folder.run_folder import RunFolder
from evalpipe.runs.folder.staging import OutputFolder
from evalpipe.runs.folder.targets import input_paths, unused
from evalpipe.runs.ranking import Contender, paired, rank
from evalpipe.runs.run_names import names_from_paths


def write_comparison(
    folders: Sequence[Path],
    metric: str | None,
    out: Path | None,
    language: str,
    force: bool,
    executor: Executor,
) -> tuple[Leaderboard, Path]:
    """Returns the record, and the page that was written."""
    out = out or unused(Path("reports", "leaderboard", stamp(time_of_issue())))
    names = [f"leaderboard.{kind}" for kind in ("html", "csv", "json")]
    inputs = [path for run in try_each(RunFolder.open, folders) for path in input_paths(run.config)]
    folder = OutputFolder(out, names, force, inputs)
    board = compare(folders, metric, executor)
    folder.write(leaderboard_files(board, language))
    return board, out / names[0]


def compare(folders: Sequence[Path], metric: str | None, executor: Executor) -> Leaderboard:
    runs = try_each(RunFolder.open, folders)
    try_each(RunFolder.require_unchanged, runs)
    refuse_unlike(runs)
    contenders = [
        Contender(
            name,
            for_display(run.path),
            run.results,
            run.config.settings,
            run.evidence_files(),
            run.manifest.report_id,
        )
        for name, run in zip(_distinct_names(runs), runs, strict=True)
    ]
    return rank(contenders, metric, partial(paired, executor))


def _distinct_names(runs: Sequence[RunFolder]) -> list[str]:
    """Runs of one name are told apart by their predictions, or else by their folders."""
    names = [run.manifest.name for run in runs]
    for name in set(names):
        alike = [i for i, run in enumerate(runs) if run.manifest.name == name]
        marks = names_from_paths([_predictions_path(runs[i]) for i in alike])
        if len(set(marks)) < len(marks):
            marks = [runs[i].path.resolve().name for i in alike]
        for i, mark in zip(alike, marks, strict=True):
            names[i] = f"{name} ({mark})" if len(alike) > 1 else name
    return names


def _predictions_path(run: RunFolder) -> str:
    """Of several shards, the first."""
    path = run.config.settings.predictions.path
    return path[0] if isinstance(path, list) else str(path)
