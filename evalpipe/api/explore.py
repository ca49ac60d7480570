"""`explore`: a folder whose index.html shows the samples of a run, worst first."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from evalpipe.api.thumbnails import write_thumbnails
from evalpipe.config.models import Config
from evalpipe.config.paths import for_display
from evalpipe.data.job import Job
from evalpipe.data.photos import photo_folder
from evalpipe.io.storage.store import Entry
from evalpipe.metrics.evidence import Stored
from evalpipe.model.errors import InputError
from evalpipe.model.items import Drawing, Items
from evalpipe.model.roles import Role
from evalpipe.parallel.executor import Executor
from evalpipe.report.explorer.data import INDEX, SLICE, explorer_files, summed, with_unlisted
from evalpipe.runs.evaluation import Evaluation
from evalpipe.runs.folder.run_folder import RunFolder
from evalpipe.runs.folder.staging import OutputFolder, write_files
from evalpipe.runs.folder.targets import input_paths, unused
from evalpipe.runs.verify.input_checks import InputSearch
from evalpipe.tasks.spec import Scored, task_for

_ROWS_AT_ONCE = 500_000
_FOR_SUSPECTS = 0.25  # the proportion of the samples, and of the thumbnails, that is kept for them


@dataclass(frozen=True)
class ExploreOptions:
    samples: int
    thumbnails: int
    out: Path | None = None
    data_root: Path | None = None
    language: str | None = None
    force: bool = False


@dataclass
class Explorer:
    page: Path
    samples: int
    listed: int
    pictured: int = 0
    warnings: list[str] = field(default_factory=list)


def explore(run_dir: Path, options: ExploreOptions, executor: Executor) -> Explorer:
    run = RunFolder.open(run_dir.resolve())
    run.require_unchanged()
    if not run.evidence_files():
        raise InputError(
            for_display(run_dir),
            "this run stored no per-sample results",
            "Run it again with `--set diagnostics=true`.",
            "invalid_run",
        )
    if options.data_root:
        loaded = run.load_config(root=options.data_root.absolute())
    else:
        loaded = InputSearch(run, run.path, None).config()
    job = Job(loaded, executor, is_earlier_run=not run.is_of_this_release)
    out = options.out or unused(run.path.with_name(f"{run.path.name}-explorer"))
    expected = [INDEX, "data/*.js", "page/*", "pictures/*"]
    folder = OutputFolder(out, expected, options.force, input_paths(job.loaded))

    model = _StoredModel(run, job.config)
    listed = model.worst(options.samples)
    samples, items = model.of(listed)
    # Without a truth, a baseline has other samples than the model.
    names = enumerate(run.results.comparisons if job.config.has_truth else (), 1)
    compared = [name for number, name in names if run.evidence_files(number)]
    baselines = {name: _StoredModel(run, job.config, name).of(listed)[1] for name in compared}
    chosen = {at: listed[at] for at in _worst(_ranked(items, len(listed)), options.thumbnails)}
    made = Explorer(out / INDEX, model.size, len(listed))

    with folder.staged() as stage:
        # A patient's id names no photograph, even where an image has the same one.
        shows_photos = not (run.results.accounting.aggregation or job.config.report.anonymize)
        # Photographs that `images` does not name were found through the truth.
        had_photos = run.manifest.has_photographs or run.manifest.pictures
        needs_inputs = items.draw or (shows_photos and had_photos and not job.config.images)
        scored = _read_again(run, job, made) if needs_inputs and chosen else None
        draw = _drawer(scored, items, baselines, chosen) if scored else None
        photos = _photos(job, made) if shows_photos else None
        ids = model.tables["samples"].select("id").collect()["id"] if photos else pl.Series()
        pictures = write_thumbnails(photos, ids, chosen, draw, stage, executor)
        made.pictured = len(pictures)
        if photos and (lacking := sum("size" not in pictures.get(at, ()) for at in chosen)):
            made.warnings.append(f"There is no readable photograph for {lacking:,} of the samples.")

        if made.listed < made.samples:
            samples, items = with_unlisted(samples, items, model.summed_without(listed))
        language = options.language or job.config.report.language
        files = explorer_files(run, samples, made.samples, items, baselines, pictures, language)
        write_files(stage, files)
    return made


class _StoredModel:
    """The evidence of the model or of a baseline, read in parts so that a run of any size fits."""

    def __init__(self, run: RunFolder, config: Config, baseline: str | None = None) -> None:
        results = run.results
        number = None if baseline is None else list(results.comparisons).index(baseline) + 1
        files = run.evidence_files(number)
        self.tables = {name: pl.scan_parquet(file, glob=False) for name, file in files.items()}
        self.task, self.classes = task_for(config), list(results.classes)
        self.parameters = _parameters_of(config, baseline, results.method.resolved)
        rows = {name: t.select(pl.len()).collect().item() for name, t in self.tables.items()}
        self.size: int = rows["samples"]
        self.at_once = max(self.size * _ROWS_AT_ONCE // max(*rows.values(), 1), 1)

    def of(self, samples: pl.Series) -> tuple[pl.DataFrame, Items]:
        """The table `samples` and the items of these samples, which are numbered again from 0."""
        sample = pl.col("sample")
        wanted = sample.is_between(samples[0], samples[-1])
        if len(samples) <= samples[-1] - samples[0]:
            wanted &= sample.cast(pl.Int64).is_in(samples.implode())
        tables = {}
        for name, table in self.tables.items():
            rows = table.filter(wanted).collect(engine="streaming")
            numbers = samples.search_sorted(rows["sample"].cast(pl.Int64))
            tables[name] = rows.with_columns(sample=numbers)
        return tables["samples"], self.task.items(Stored(tables, self.classes, self.parameters))

    def worst(self, most: int) -> pl.Series:
        """The numbers of at most this many samples, in rising order."""
        if self.size <= most:
            return pl.int_range(self.size, eager=True)
        kept: list[pl.DataFrame] = []
        for part in self._parts():
            ranked = _ranked(self.of(part)[1], len(part)).with_columns(pl.col("sample") + part[0])
            ranked = pl.concat([*kept, ranked])
            kept = [pl.concat([_suspects(ranked, most), _by_errors(ranked).head(most)]).unique()]
        return _worst(kept[0], most).sort()

    def summed_without(self, listed: pl.Series) -> pl.DataFrame:
        """The counts of all other samples, for each combination of slices."""
        sums = []
        for part in self._parts():
            samples, items = self.of(part)
            slices = samples.select("sample", pl.col(f"^{SLICE}.*$")).cast({"sample": pl.Int64})
            rows = items.rows.filter(~pl.col("sample").is_in((listed - part[0]).implode()))
            sums.append(summed(rows.join(slices, on="sample")))
        return summed(pl.concat(sums))

    def _parts(self) -> Iterator[pl.Series]:
        for start in range(0, self.size, self.at_once):
            yield pl.int_range(start, min(start + self.at_once, self.size), eager=True)


def _ranked(items: Items, size: int) -> pl.DataFrame:
    """Each sample's `errors` and `suspicion`, also where it has no item."""
    samples = pl.DataFrame({"sample": pl.int_range(size, eager=True)})
    ranked = samples.join(items.by_sample(), on="sample", how="left")
    return ranked.with_columns(pl.col("errors").fill_null(0))


def _worst(ranked: pl.DataFrame, most: int) -> pl.Series:
    """The likeliest suspects, then the samples with the most errors."""
    both = pl.concat([_suspects(ranked, most), _by_errors(ranked).head(most)])
    return both["sample"].unique(maintain_order=True).head(most)


def _suspects(ranked: pl.DataFrame, most: int) -> pl.DataFrame:
    suspects = ranked.drop_nulls("suspicion").sort("suspicion", "sample", descending=[True, False])
    return suspects.head(int(most * _FOR_SUSPECTS))


def _by_errors(ranked: pl.DataFrame) -> pl.DataFrame:
    order = ("errors", "suspicion", "sample")
    return ranked.sort(order, descending=[True, True, False], nulls_last=True)


def _parameters_of(
    config: Config, baseline: str | None, parameters: dict[str, Any]
) -> dict[str, Any]:
    """The model's parameters, changed where the config says otherwise for this baseline."""
    if baseline is None:
        return parameters
    sources = config.baselines[baseline], config.main_source
    if not any(source.score_type for source in sources):
        return parameters
    stated = sources[0].score_type or getattr(config, "score_type", None)
    return {**parameters, "scores": stated or "raw"}


def _drawer(
    scored: Scored, items: Items, baselines: Mapping[str, Items], chosen: Mapping[int, int]
) -> Callable[[int], Drawing] | None:
    if (draw := items.draw) is None:
        return None
    models: dict[Role, Items] = {
        role: baselines[role.baseline] if role.baseline else items for role in scored.models
    }

    def at(position: int) -> Drawing:
        rows = {role: model.rows.filter(sample=position) for role, model in models.items()}
        return draw(scored, chosen[position], rows)

    return at


def _read_again(run: RunFolder, job: Job, made: Explorer) -> Scored | None:
    """Shapes are not in the run folder, so they come from the inputs, if those are unchanged."""
    try:
        evaluation = Evaluation.prepare(job)
    except InputError as error:
        made.warnings.append(_not_pictured(error))
        return None
    now = {entry.role: entry.sha256 for entry in job.store.inputs()}
    if changed := [e.role for e in run.results.inputs if now.get(e.role) != e.sha256]:
        made.warnings.append(f"No shapes are drawn: {', '.join(changed)} changed after the run.")
        return None
    return evaluation.scored


def _photos(job: Job, made: Explorer) -> Entry | None:
    try:
        return photo_folder(job)
    except InputError as error:
        made.warnings.append(_not_pictured(error))
        return None


def _not_pictured(error: InputError) -> str:
    first = error.problems[0]
    return (
        f"Pictures are missing. {first.place}: {first.cause}. If the inputs have moved, name their "
        "folder with --data-root."
    )
