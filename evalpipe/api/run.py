"""`run`, `check` and `evaluate`."""

import os
import re
import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import polars as pl

from evalpipe.api.branding import read_branding
from evalpipe.api.issuing import Destination, issue, output_folder
from evalpipe.api.opening import ConfigLike, open_config
from evalpipe.config.accept import accept_key
from evalpipe.config.loading import LoadedConfig
from evalpipe.data.job import Job
from evalpipe.data.photos import photo_warnings
from evalpipe.metrics.evidence import Tables
from evalpipe.model.errors import DoubtWarning, InputError, MachineError
from evalpipe.model.results import Results
from evalpipe.model.results.record import with_evidence
from evalpipe.model.roles import IMAGES
from evalpipe.parallel.executor import Executor
from evalpipe.report.printer import printer_ready
from evalpipe.runs.anonymize import with_numbered_exclusions
from evalpipe.runs.evaluation import Evaluation
from evalpipe.runs.folder.run_folder import EVIDENCE, RunFolder
from evalpipe.runs.folder.signing import SigningKey
from evalpipe.runs.folder.targets import (
    input_paths,
    refuse_inside_a_run,
    refuse_inside_inputs,
    usable_folder,
)


@dataclass
class Outcome:
    results: Results
    folder: RunFolder
    lacking: MachineError | None  # the folder is whole, but for what this machine cannot make
    warnings: list[str]  # about the pictures, which no result depends on


def load_config(config: ConfigLike) -> dict[str, Any]:
    """Check a config, given as a path or a dict, and resolve its `extends` and its paths.

    The dict that comes back can be changed and passed to `evaluate`. Raises InputError.
    """
    return open_config(config).to_dict()


def evaluate(config: ConfigLike, *, out: str | os.PathLike[str] | None = None) -> Results:
    """Evaluate a config, given as a path or a dict, and return the record.

    Nothing is written unless `out` names a new folder, which then becomes a run folder. Raises
    InputError for a bad config or input, and MachineError when the machine lacks something.
    Each open doubt is also a DoubtWarning.
    """
    return evaluate_loaded(open_config(config), out, "evalpipe.evaluate")


def evaluate_loaded(
    loaded: LoadedConfig, out: str | os.PathLike[str] | None, caller: str
) -> Results:
    results = _results(loaded, out, caller)
    for doubt in results.open_doubts:
        text = f"doubt [{accept_key(doubt)}]: {doubt.message}"
        warnings.warn(text, DoubtWarning, stacklevel=3)
    return results


def _results(loaded: LoadedConfig, out: str | os.PathLike[str] | None, caller: str) -> Results:
    if out is None:
        evaluation = Evaluation.prepare(Job(with_diagnostics_settled(loaded, reports=False)))
        results = evaluation.record()
        tables = evaluation.tables() if evaluation.job.config.diagnostics else {}
        return with_evidence(results, tables)
    outcome = run(loaded, Executor(), Destination(Path(out), exact=True), [caller])
    for warning in outcome.warnings:
        warnings.warn(warning, stacklevel=4)
    if outcome.lacking:
        raise outcome.lacking
    return with_evidence(outcome.results, _stored_evidence(outcome.folder))


def _stored_evidence(folder: RunFolder) -> Tables:
    prefix = f"{EVIDENCE}/"
    return {
        name.removeprefix(prefix).removesuffix(".parquet"): pl.read_parquet(
            folder.file(name).read_bytes()
        )
        for name in folder.manifest.outputs
        if name.startswith(prefix)
    }


def with_diagnostics_settled(loaded: LoadedConfig, reports: bool = True) -> LoadedConfig:
    """The resolved config states the choice, so that `verify` repeats it."""
    config = loaded.settings
    if config.diagnostics is not None:
        return loaded
    read_by_people = reports and bool({"html", "pdf"} & set(config.report.formats))
    wanted = read_by_people or config.metrics is None or bool(config.intervals)
    return replace(loaded, settings=config.model_copy(update={"diagnostics": wanted}))


def check(loaded: LoadedConfig, executor: Executor) -> Evaluation:
    job = Job(loaded, executor)
    read_branding(loaded.settings.report.logo, loaded.settings.report.template)
    if job.config.images:
        job.store.open(IMAGES, job.config.images)
    return Evaluation.prepare(job)


def run(
    loaded: LoadedConfig,
    executor: Executor,
    destination: Destination,
    command: list[str],
    key: SigningKey | None = None,
) -> Outcome:
    loaded = with_diagnostics_settled(loaded)
    if destination.exact:
        output_folder(destination.path, destination.force, loaded, [key.path] if key else [])
    else:
        destination = replace(destination, path=destination.path / _folder_name(loaded))
        parent = usable_folder(destination.path)
        refuse_inside_a_run(parent)
        refuse_inside_inputs(parent, (), input_paths(loaded))
    if key and "pdf" not in loaded.settings.report.formats:
        raise InputError(
            "--sign", "only the PDF is signed, and none is asked for", "Add pdf to --format."
        )
    with printer_ready("pdf" in loaded.settings.report.formats and executor.jobs > 1):
        evaluation = check(loaded, executor)
        if numbered := with_numbered_exclusions(evaluation):
            evaluation = check(numbered, executor)  # the results' id depends on the config
        results = evaluation.record()
        folder, lacking = issue(evaluation, results, destination, command, key)
        if loaded.settings.report.anonymize:  # what is printed may end in a CI log
            results = folder.results
    return Outcome(results, folder, lacking, photo_warnings(evaluation.job))


def _folder_name(loaded: LoadedConfig) -> str:
    name = re.sub(r'[\x00-\x1f<>:"/\\|?*]', "_", loaded.settings.name or "").strip(". ")
    return name[:80].encode()[:240].decode(errors="ignore") or "evaluation"
