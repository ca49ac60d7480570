"""`compare`: a leaderboard of finished runs, or a suite's releases side by side."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from evalpipe.config.paths import for_display
from evalpipe.config.suite import Slot
from evalpipe.model.errors import InputError, try_each
from evalpipe.model.results.leaderboard import History, Leaderboard
from evalpipe.parallel.executor import Executor
from evalpipe.report.leaderboard import KINDS, history_files, leaderboard_files
from evalpipe.report.overview import Overview, link_to
from evalpipe.runs.collection import Run, names_from_paths
from evalpipe.runs.folder.manifest import stamp, time_of_issue
from evalpipe.runs.folder.run_folder import Folder, RunFolder, SuiteFolder, open_folder
from evalpipe.runs.folder.staging import OutputFolder
from evalpipe.runs.folder.targets import input_paths, unused
from evalpipe.runs.paired_runs import require_comparable
from evalpipe.runs.ranking import as_tested, history, paired_tests, rank, summary_of_ranked


def compare(
    paths: Sequence[Path],
    metric: str | None,
    executor: Executor,
    out: Path | None = None,
    language: str = "en",
    force: bool = False,
) -> tuple[Leaderboard | History, Path]:
    """Returns the record, and the page that was written."""
    out = out or unused(Path("reports", "leaderboard", stamp(time_of_issue())))
    folders = try_each(open_folder, paths)
    inputs = [path for folder in folders for path in input_paths(folder.config)]
    target = OutputFolder(out, [f"leaderboard.{kind}" for kind in KINDS], force, inputs)
    try_each(Folder.require_unchanged, folders)
    named = dict(zip(_distinct_names(folders), folders, strict=True))
    links = {name: link_to(folder, out) for name, folder in named.items()}
    suites = {name: folder for name, folder in named.items() if isinstance(folder, SuiteFolder)}
    runs = [Run.stored_in(f, name) for name, f in named.items() if isinstance(f, RunFolder)]
    record: Leaderboard | History
    if suites and runs:
        place = for_display(next(iter(suites.values())).path)
        fix = "Name only suites, or a run under this one's items/."
        raise InputError(place, "a suite cannot be compared with a run", fix, "not_comparable")
    if suites:
        releases = {name: (suite.results, _runs_of(suite)) for name, suite in suites.items()}
        record = history(releases, metric, executor)
        target.write(history_files(record, language, links))
    else:
        require_comparable(list(map(as_tested, runs)))
        record = rank(runs, metric, partial(paired_tests, executor))
        overview = Overview(
            summary_of_ranked(runs, record.metric), language, links, first_head="run"
        )
        target.write(leaderboard_files(record, overview))
    return record, out / "leaderboard.html"


def _runs_of(suite: SuiteFolder) -> dict[Slot, Run]:
    return {
        Slot(name, run.repeat, run.fold): Run.stored_in(
            RunFolder.open(suite.file(run.folder)), name
        )
        for name, item in suite.results.items.items()
        for run in item.runs
        if run.folder
    }


def _distinct_names(folders: Sequence[Folder]) -> list[str]:
    """Runs of one name are told apart by their predictions, their folders or their positions."""
    names = [folder.manifest.name for folder in folders]
    for name in set(names):
        alike = [i for i, folder in enumerate(folders) if folder.manifest.name == name]
        candidates = (
            names_from_paths([_predictions_path(folders[i]) for i in alike]),
            names_from_paths([folders[i].path.resolve().as_posix() for i in alike]),
            [str(number) for number in range(1, len(alike) + 1)],
        )
        marks = next(marks for marks in candidates if len(set(marks)) == len(marks))
        for i, mark in zip(alike, marks, strict=True):
            names[i] = f"{name} ({mark})" if len(alike) > 1 else name
    return names


def _predictions_path(folder: Folder) -> str:
    """Of several shards, the first."""
    path = folder.config.settings.main_source.path if isinstance(folder, RunFolder) else ""
    return path[0] if isinstance(path, list) else str(path)
