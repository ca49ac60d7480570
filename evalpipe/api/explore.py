"""`explore`: a folder whose index.html shows every sample of a run."""

from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from evalpipe.api.thumbnails import worth_a_picture, write_thumbnails
from evalpipe.config.models import Config
from evalpipe.config.paths import for_display
from evalpipe.data.job import Job
from evalpipe.data.photos import photo_folder
from evalpipe.io.storage.store import Entry
from evalpipe.metrics.evidence import Stored, Tables
from evalpipe.model import wording
from evalpipe.model.errors import InputError
from evalpipe.model.resources.files import TEMPLATES
from evalpipe.parallel.executor import Executor
from evalpipe.report.explorer.data import items_content, kinds_of, run_content, script
from evalpipe.report.templating import Templates
from evalpipe.runs.evaluation import Evaluation
from evalpipe.runs.folder.run_folder import RunFolder
from evalpipe.runs.folder.staging import OutputFolder, write_files
from evalpipe.runs.folder.targets import input_paths, unused
from evalpipe.tasks.spec import task_for

INDEX = "index.html"


@dataclass(frozen=True)
class ExploreOptions:
    thumbnails: int
    out: Path | None = None
    data_root: Path | None = None
    language: str | None = None
    force: bool = False


@dataclass
class Explorer:
    page: Path
    samples: int = 0
    pictured: int = 0
    warnings: list[str] = field(default_factory=list)


def explore(run_dir: Path, options: ExploreOptions, executor: Executor) -> Explorer:
    run = RunFolder.open(run_dir.resolve())
    run.require_unchanged()
    tables, results = _tables(run), run.results
    if not tables:
        raise InputError(
            for_display(run_dir),
            "this run stored no evidence",
            "Run it again with `--set diagnostics=true`.",
        )
    root = options.data_root.absolute() if options.data_root else run.config.root
    job = Job(run.load_config(root=root), executor, is_earlier_run=not run.is_of_this_release)
    out = options.out or unused(run.path.with_name(f"{run.path.name}-explorer"))
    expected = [INDEX, "data/*.js", "page/*", "pictures/*"]
    folder = OutputFolder(out, expected, options.force, input_paths(job.loaded))

    task, classes, samples = task_for(job.config), list(results.classes), tables["samples"]
    items = task.items(Stored(tables, classes, results.method.settled))
    made = Explorer(out / INDEX, len(samples))
    language = options.language or job.config.report.language
    with folder.staged() as stage:
        as_share = results.shown_as.counts == "pixels"
        chosen = worth_a_picture(items, len(samples), options.thumbnails, as_share)
        # A patient's id names no photograph, even where an image has the same one.
        shows_photos = not (results.accounting.aggregation or job.config.report.anonymize)
        # Photographs that `images` does not name were found through the truth.
        had_photos = run.manifest.has_photographs or run.manifest.pictures
        needs_inputs = items.layers or (shows_photos and had_photos and not job.config.images)
        again = _read_again(run, job, made) if needs_inputs and chosen else None
        layers = partial(items.layers, again.scored) if again and items.layers else None
        photos = _photos(job, made) if shows_photos else None
        ids = samples["id"].cast(pl.String).to_list()
        pictures = write_thumbnails(photos, ids, chosen, layers, stage, executor)
        made.pictured = len(pictures)
        lacking = sum("photo" not in pictures.get(sample, ()) for sample in chosen)
        if photos and lacking:
            made.warnings.append(f"There is no readable photograph for {lacking:,} of the samples.")

        content = {"run": run_content(run, samples, pictures, language)}
        content["model"] = items_content(items, classes, kinds_of(run))
        for number, name in enumerate(results.comparisons, 1):
            parameters = _parameters_of(job.config, name, results.method.settled)
            theirs = task.items(Stored(_tables(run, number), classes, parameters))
            content[f"baseline-{number}"] = items_content(theirs, classes, kinds_of(run))
        write_files(stage, {f"data/{name}.js": script(name, v) for name, v in content.items()})
        write_files(stage, _page(run, language))
    return made


def _parameters_of(config: Config, baseline: str, parameters: dict[str, Any]) -> dict[str, Any]:
    """The model's parameters, changed where the config says otherwise for this baseline."""
    sources = config.baselines[baseline], config.predictions
    if not any(source.score_type for source in sources):
        return parameters
    stated = sources[0].score_type or getattr(config, "score_type", None)
    return {**parameters, "scores": stated or "raw"}


def _tables(run: RunFolder, baseline: int | None = None) -> Tables:
    return {
        name: pl.read_parquet(f.read_bytes()) for name, f in run.evidence_files(baseline).items()
    }


def _read_again(run: RunFolder, job: Job, made: Explorer) -> Evaluation | None:
    """Masks are not in the run folder, so they come from the inputs, if those are unchanged."""
    try:
        evaluation = Evaluation.prepare(job)
    except InputError as error:
        made.warnings.append(_not_pictured(error))
        return None
    now = {entry.role: entry.sha256 for entry in job.store.inputs()}
    if changed := [e.role for e in run.results.inputs if now.get(e.role) != e.sha256]:
        made.warnings.append(f"No masks are drawn: {', '.join(changed)} changed after the run.")
        return None
    return evaluation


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


def _page(run: RunFolder, language: str) -> dict[str, bytes]:
    words = wording.words(language, "explorer")
    page = Templates().render(
        "explorer/index.html.j2", language=language, w=words, manifest=run.manifest
    )
    parts = [*(TEMPLATES / "explorer").glob("*.js"), *(TEMPLATES / "explorer").glob("*.css")]
    return {INDEX: page.encode(), **{f"page/{part.name}": part.read_bytes() for part in parts}}
