"""Cross-validation folds that a column of the truth or of `metadata` defines."""

from dataclasses import replace

import polars as pl

from evalpipe.data.job import Job
from evalpipe.data.sample_set import shown
from evalpipe.io.formats.labels import natural_order
from evalpipe.io.formats.tables.headers import fold
from evalpipe.model.errors import InputError, nearest
from evalpipe.tasks.spec import Scored, task_for


def fold_of_each_sample(job: Job, column: str, place: str) -> pl.DataFrame:
    """The columns `id`, `fold` and `divided_by`: the column, if any, by which the sample's group
    is in other folds too.

    It reads the inputs whole, and leaves the job as it was.
    """
    changes: dict[str, object] = {"fold": {column: ""}, "baselines": {}, "criteria": []}
    changes["aggregate"] = None  # folds are of samples
    known = {key: value for key, value in changes.items() if hasattr(job.config, key)}
    config = job.config.model_copy(update=known)
    whole = Job(replace(job.loaded, settings=config), job.executor)
    scored = task_for(config).load(whole)
    ids, folds = scored.evidence.ids.cast(pl.String), scored.columns.get(column, place)
    if folds.has_nulls():
        cause = f"these samples have no '{column}': {shown(ids.filter(folds.is_null()))}"
        raise InputError(place, cause, "Give every sample its fold.", "missing_value")
    grouping = getattr(job.config, "aggregate", None), job.config.intervals
    stated = (getattr(part, key, None) for part in grouping for key in ("by", "group"))
    groups = [name for name in stated if name]
    private = {*groups, *(entry.columns.get("id") for entry in whole.store.inputs())}
    if config.report.anonymize and fold(column) in map(fold, filter(None, private)):
        raise InputError(
            place,
            f"the folds would be named after '{column}', which `report.anonymize` must hide",
            "Add a column that numbers the folds.",
            "conflicting_settings",
        )
    found = pl.DataFrame({"id": ids, "fold": folds}).with_columns(
        divided_by=pl.lit(None, pl.String)
    )
    group = pl.col("group")
    is_divided = group.is_not_null() & (pl.col("fold").n_unique().over(group) > 1)
    for name in filter(scored.columns.has, groups):
        found = found.with_columns(group=scored.columns.get(name, place)).with_columns(
            divided_by=pl.when(is_divided).then(pl.lit(name)).otherwise("divided_by")
        )
    return found.select("id", "fold", "divided_by")


def fold_names(folds: pl.DataFrame) -> list[str]:
    return natural_order(folds["fold"].unique())


def within_its_fold(job: Job) -> Job:
    """The job, knowing which samples its config's `fold` leaves out."""
    if job.config.fold is None or job.folds is not None:
        return job
    [(column, name)], place = job.config.fold.items(), job.loaded.place("fold")
    folds = fold_of_each_sample(job, column, place)
    if name not in (names := fold_names(folds)):
        cause = f"no sample has '{name}' in the column '{column}'"
        raise InputError(place, cause, nearest(name, names), "invalid_setting")
    return replace(job, folds=folds)


def flag_divided_groups(job: Job) -> None:
    """A fold's model was trained on the other folds, so it has seen any group that they share."""
    if job.folds is None or job.config.fold is None:
        return
    [name] = job.config.fold.values()
    own = job.folds.filter(pl.col("fold") == name)
    if len(seen := own.drop_nulls("divided_by")):
        column, ids = seen["divided_by"][0], shown(seen["id"])
        job.findings.add("tested_on_training_set", len(seen), fold=name, column=column, ids=ids)


def require_one_fold(scored: Scored) -> None:
    """A task that did not leave the other folds out would report all samples as one fold."""
    others = scored.job.other_folds
    if others is not None and scored.accounting.in_other_folds != len(others):
        raise InputError(
            scored.job.loaded.place("fold"),
            "these samples cannot be split into folds by a column",
            "Give each fold its own files, and write $fold in their paths.",
            "invalid_setting",
        )
