"""Finds the samples and groups that folds in separate files have in common.

No run can see this alone, so the doubt is in the suite's record and not in the run's.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import polars as pl

from evalpipe.config.accept import accept_key, accepted_reasons
from evalpipe.config.models import Config
from evalpipe.config.suite import Slot
from evalpipe.data.checks.sample_inputs import numbering_restarts
from evalpipe.data.sample_set import shown
from evalpipe.model.findings import Findings
from evalpipe.model.results import Finding
from evalpipe.runs.anonymize import without_examples


@dataclass(frozen=True)
class FoldSamples:
    config: Config
    table: pl.DataFrame  # `id`, and `group` under `intervals.group`


def has_own_files(slot: Slot, config: Config) -> bool:
    """Whether the run is a fold of a model's test data that no column defines."""
    return slot.fold is not None and config.fold is None and config.has_truth


def doubts_between_folds(folds: Mapping[Slot, FoldSamples]) -> dict[Slot, list[Finding]]:
    by_repeat: dict[Slot, dict[Slot, FoldSamples]] = {}
    for slot, fold in folds.items():
        by_repeat.setdefault(Slot(slot.item, slot.repeat), {})[slot] = fold
    return {slot: [doubt] for own in by_repeat.values() for slot, doubt in _doubts(own)}


def _doubts(folds: Mapping[Slot, FoldSamples]) -> Iterator[tuple[Slot, Finding]]:
    config = next(iter(folds.values())).config
    tables = [fold.table.select(pl.col("^(id|group)$").cast(pl.String)) for fold in folds.values()]
    if all(table.sort("id").equals(tables[0].sort("id")) for table in tables):
        return  # the folds' models share one held-out test set
    group = getattr(config.intervals, "group", None)
    headers = {"group": group} if group else {}
    if aggregate := getattr(config, "aggregate", None):
        headers["id"] = aggregate.by
    elif not numbering_restarts([table["id"] for table in tables]):
        headers["id"] = "id"
    every = {key: pl.concat([table[key].unique() for table in tables]) for key in headers}
    shared = {key: names.filter(names.is_duplicated()).implode() for key, names in every.items()}
    for slot, table in zip(folds, tables, strict=True):
        findings = Findings()
        for key, column in headers.items():
            seen = table["id"].filter(table[key].is_in(shared[key]))
            details = {"fold": str(slot.fold), "column": column, "ids": shown(seen)}
            findings.add("tested_on_training_set", len(seen), **details)
        if findings.found:
            doubt = max(findings.found, key=lambda finding: finding.count)
            doubt.accepted = accepted_reasons(config.accept).get(accept_key(doubt))
            yield slot, without_examples(doubt) if config.report.anonymize else doubt
