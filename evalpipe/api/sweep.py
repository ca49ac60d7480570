"""`sweep`: many checkpoints against one truth."""

import gc
import json
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import TypeVar

from evalpipe.api.opening import open_config
from evalpipe.config.loading import LoadedConfig
from evalpipe.config.paths import anchored, for_display
from evalpipe.data.job import Job
from evalpipe.io.formats.labels import natural_order
from evalpipe.io.storage.store import Memo
from evalpipe.model.errors import InputError, Problem, Problems, examples
from evalpipe.model.results import Difference
from evalpipe.model.results.sweep import Checkpoint, Sweep, Unscored
from evalpipe.model.roles import TRUTH
from evalpipe.parallel.executor import Executor
from evalpipe.parallel.processes import map_in_processes
from evalpipe.runs.evaluation import Evaluation
from evalpipe.runs.folder.manifest import stamp, time_of_issue
from evalpipe.runs.folder.staging import OutputFolder
from evalpipe.runs.folder.targets import input_paths, unused
from evalpipe.runs.ranking import Contender, paired, rank
from evalpipe.runs.run_names import names_from_paths
from evalpipe.stats.measure import adjust_for_number

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class _Work:
    name: str
    address: str
    loaded: LoadedConfig
    scratch: Path  # where its evidence waits for the paired tests; the parent names the sweep


def write_sweep(
    config: Path,
    predictions: Sequence[str],
    metric: str | None,
    overrides: Sequence[str],
    out: Path | None,
    force: bool,
    executor: Executor,
) -> tuple[Sweep, Path]:
    """Returns the record, and the page that was written."""
    from evalpipe.report.sweep import FILES, sweep_files  # workers need no report

    loaded = sweep_config(config, predictions, metric, overrides)
    out = out or unused(Path("reports", "sweep", stamp(time_of_issue())))
    folder = OutputFolder(out, FILES, force, [*input_paths(loaded), *predictions])
    found = sweep(loaded, predictions, metric, executor)
    folder.write(sweep_files(found, loaded.settings.report.language))
    return found, out / FILES[0]


def sweep_config(
    config: Path, predictions: Sequence[str], metric: str | None, overrides: Sequence[str]
) -> LoadedConfig:
    """The config need not name predictions. What else it says of them holds for every one."""
    first = json.dumps(predictions[0], ensure_ascii=False)
    changes = [*overrides, f"predictions.path={first}", "predictions.sha256=null"]
    loaded = open_config(config, [*changes, "diagnostics=false"])
    if metric is None:
        return loaded
    settings, name = loaded.settings, loaded.settings.metric_named(metric)
    if settings.metrics is not None and name not in settings.metrics:
        settings = settings.model_copy(update={"metrics": [*settings.metrics, name]})
    if intervals := settings.intervals:
        asked = intervals.model_copy(update={"metrics": [*intervals.metrics, name]})
        settings = settings.model_copy(update={"intervals": asked})
    return replace(loaded, settings=settings)


def sweep(
    loaded: LoadedConfig, predictions: Sequence[str], metric: str | None, executor: Executor
) -> Sweep:
    addresses = [anchored(path, Path.cwd()) for path in predictions]
    if twice := [address for address in set(addresses) if addresses.count(address) > 1]:
        shown = examples(map(for_display, sorted(twice)))
        raise InputError("PREDICTIONS", f"named more than once: {shown}", "Name each once.")
    by_name = dict(zip(names_from_paths(addresses), addresses, strict=True))
    with tempfile.TemporaryDirectory(prefix="evalpipe-") as scratch:
        work = [
            _Work(name, by_name[name], loaded, Path(scratch, str(number)))
            for number, name in enumerate(natural_order(by_name))
        ]
        try:
            outcomes = _in_parallel(_score, work, executor, "Scoring")
        finally:
            _truth_of.cache_clear()
        runs = [outcome for outcome in outcomes if isinstance(outcome, Contender)]
        failures = {w.name: o for w, o in zip(work, outcomes, strict=True) if isinstance(o, list)}
        if not runs:  # most likely a fault of the truth or the config, which is then said once
            problems = Problems()
            problems.found = [problem for found in failures.values() for problem in found]
            problems.raise_any()
        board = rank(runs, metric, partial(_one_at_a_time, executor))
    standings = {standing.name: standing for standing in board.runs}
    checkpoints = [
        Checkpoint(
            run.name,
            run.place,
            run.results.inputs[1].sha256,
            run.results.signature,
            run.results.metrics,
            run.results.verdict,
            run.results.criteria,
            run.findings_if_ranked_by(board.metric),
            standings[run.name].behind,
        )
        for run in runs
    ]
    unscored = [
        Unscored(name, for_display(by_name[name]), "\n".join(map(str, problems)))
        for name, problems in failures.items()
    ]
    return Sweep(board.metric, board.runs[0].name, checkpoints, unscored, board)


def _in_parallel(
    function: Callable[[Item, Executor], Result],
    items: Sequence[Item],
    executor: Executor,
    stage: str,
) -> list[Result]:
    """In processes, since reading JSON and resampling hold the interpreter lock."""
    workers = min(executor.jobs, len(items))
    found: Iterable[Result] | None = None
    if workers > 1:
        work = partial(_with_threads, function, executor.jobs // workers)
        found = map_in_processes(work, items, workers)
    results = []
    for result in found or map(partial(_with_threads, function, executor.jobs), items):
        results.append(result)
        executor.progress(stage, len(results), len(items))
    return results


def _with_threads(function: Callable[[Item, Executor], Result], jobs: int, item: Item) -> Result:
    result = function(item, Executor(jobs))
    gc.collect()  # evidence and its tally hold each other, and large arrays trigger no collection
    return result


@lru_cache(maxsize=1)
def _truth_of(sweep: Path) -> Memo:
    return Memo(TRUTH)


def _score(work: _Work, executor: Executor) -> Contender | list[Problem]:
    config = work.loaded.settings
    source = config.predictions.model_copy(update={"path": work.address})
    config = config.model_copy(update={"predictions": source})
    job = Job(replace(work.loaded, settings=config), executor, memo=_truth_of(work.scratch.parent))
    try:
        evaluation = Evaluation.prepare(job)
        results = evaluation.record()
    except InputError as error:
        return error.problems
    evidence = {}
    if config.intervals:
        work.scratch.mkdir()
        for name, table in evaluation.with_sample_columns(evaluation.evidence.tables()).items():
            evidence[name] = work.scratch / f"{name}.parquet"
            table.write_parquet(evidence[name], compression="lz4")
    return Contender(work.name, for_display(work.address), results, config, evidence)


def _one_at_a_time(
    executor: Executor, runs: Sequence[Contender], metric: str
) -> Mapping[int, Difference]:
    """So that memory does not grow with the number of runs."""
    if not runs[0].evidence:
        return {}
    pairs = [(runs[0], other, metric) for other in runs[1:]]
    found = _in_parallel(_gap, pairs, executor, "Testing against the best")
    gaps = {position: gap for position, gap in enumerate(found, 1) if gap}
    adjust_for_number(gaps.values())
    return gaps


def _gap(pair: tuple[Contender, Contender, str], executor: Executor) -> Difference | None:
    best, other, metric = pair
    try:
        return paired(executor, [best, other], metric).get(1)
    except InputError:  # `on_missing: exclude` left it with other samples, which its findings say
        return None
