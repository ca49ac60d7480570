"""Pairs the truth's rows with each model's, and joins them into the units that are scored."""

from dataclasses import replace

import numpy as np
import polars as pl

from evalpipe.config.study_design import Weighable
from evalpipe.data.columns import Columns
from evalpipe.data.image_index import ImageIndex
from evalpipe.data.job import Job
from evalpipe.data.pairing import ids_of, mask_excluded, positions, refuse_repeated_ids
from evalpipe.data.sample_set import SampleSet
from evalpipe.data.scored_units import ScoredUnits
from evalpipe.io.formats.samples import Rows, read_rows
from evalpipe.metrics.arrays import Array, Ints, renumbering
from evalpipe.model.errors import InputError, Problems, try_each
from evalpipe.model.roles import TRUTH, Role
from evalpipe.tasks.rows.sample_ids import as_image_names, settle_ids
from evalpipe.tasks.rows.scores import to_probability


class PairedRows:
    """Repeated ids are added to `problems`, so that the caller can find more before it stops."""

    def __init__(self, job: Job, problems: Problems) -> None:
        self.job, sources = job, job.config.sources
        with problems.collect():
            opened = try_each(self._read, sources)
        problems.raise_any()
        self.models = dict(zip(sources, opened, strict=True))
        self.truth = truth = self.models.pop(TRUTH)
        try_each(lambda rows: settle_ids(truth, rows), self.models.values())
        for rows in opened:
            with problems.collect():
                refuse_repeated_ids(rows)
        self.ids_are_unique = not problems.found
        ids = ids_of(truth)
        index = ImageIndex(ids.cast(pl.String).to_list()) if truth.of_files else None
        self.samples = SampleSet(job, "sample", ids, index)
        mask_excluded(self.samples, truth, self.models.values())

    def _read(self, role: Role) -> Rows:
        store, source = self.job.store, self.job.config.sources[role]
        rows = self.job.memo.read(
            store, role, lambda: read_rows(store.open_source(role, source), source)
        )
        # A run marks the table's columns and masks its rows, and a sweep's next run needs it whole.
        return replace(rows, table=replace(rows.table, used=set(rows.table.used)))

    def kept(self) -> Ints:
        """The truth's rows that are scored, once every model has joined."""
        if not self.samples.kept.any():
            raise InputError(
                self.truth.table.entry.place(),
                "no sample has both truth and a prediction",
                "Check the ids.",
            )
        return np.flatnonzero(self.samples.kept)


def scored_units(job: Job[Weighable], truth: Rows, kept: Ints, ids: pl.Series) -> ScoredUnits:
    return ScoredUnits.of(job, ids, _sample_columns(job, truth, kept, ids))


def unit_scores(units: ScoredUnits, scores: Array, score_type: str) -> tuple[Array, str]:
    """With their type. A mean is that of the probabilities, however they were written."""
    if units.averages and score_type != "raw":
        return units.scores(to_probability(scores, score_type)), "probability"
    return units.scores(scores), score_type


def _sample_columns(job: Job, truth: Rows, kept: Ints, ids: pl.Series) -> Columns:
    """The truth's other columns and `metadata`, for the `kept` rows, which have these ids."""
    config, columns = job.config, Columns(len(kept))
    if not (config.needs_columns or config.metadata or config.intervals):
        return columns
    sample_of_row = renumbering(kept, len(truth))

    def locate(theirs: pl.Series | None, size: int) -> Ints:
        if truth.ids is None and size == len(sample_of_row):
            rows = None if theirs is None else positions(theirs, pl.int_range(size, eager=True))
            if rows is None or (rows < 0).any():
                job.findings.add("metadata_by_position", size)
                return sample_of_row
        if theirs is not None and truth.of_files:
            theirs = as_image_names(theirs, ids)
        return np.full(size, -1) if theirs is None else positions(theirs, ids)

    columns.add(truth.table, sample_of_row)
    columns.add_metadata(job, locate)
    return columns
