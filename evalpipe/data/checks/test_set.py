"""Checks the test set itself: repeated inputs, conflicting labels and overlap with training."""

import numpy as np
import polars as pl

from evalpipe.data.checks.image_hashes import HashIndex
from evalpipe.data.checks.sample_inputs import (
    MOST_PAIRS,
    NO_MATCH,
    Inspection,
    Samples,
    first_equal,
)
from evalpipe.data.columns import Columns
from evalpipe.data.job import Job
from evalpipe.data.sample_set import shown
from evalpipe.io.formats.image_folder import DIGEST_COLUMN
from evalpipe.metrics.evidence import Evidence
from evalpipe.model.errors import examples
from evalpipe.model.results import Accounting
from evalpipe.model.results.lab import Pair, SetChecks
from evalpipe.model.roles import TRUTH


def inspect_test_set(
    job: Job, evidence: Evidence, columns: Columns, accounting: Accounting
) -> Inspection | None:
    """Unless the config asks for these checks, only the digests of an image folder are compared."""
    config, truth = job.config, job.store.entries.get(TRUTH)
    is_folder = truth is not None and truth.format == "image_folder"
    is_wanted = bool(config.check_test_set or config.training_set or config.input_columns)
    if not (is_wanted or is_folder):
        return None
    test = Samples(job, evidence, columns, accounting, is_folder, is_wanted)
    found = Inspection(SetChecks(len(test.ids), test.keys.count(), len(test.hashed), None, None))
    if found.checks.compared:
        _find_duplicates(test, found)
    if not is_wanted:
        return None
    # These load the readers of every format, which most runs need not wait for.
    from evalpipe.data.checks.overlap import find_overlap
    from evalpipe.data.training_set import read_training_set

    found.checks.balance = _balance(evidence)
    if training := read_training_set(job):
        find_overlap(test, training, found)
    if (test.photos or (training and training.photos)) and not config.input_columns:
        lacking = test.ids.filter(test.keys.is_null())
        job.findings.add("images_not_compared", len(lacking), ids=shown(lacking))
    return found


def _find_duplicates(test: Samples, found: Inspection) -> None:
    """Each copy is paired with the first row that it equals or, failing that, resembles."""
    job, rows = test.job, np.arange(len(test.ids))
    first = first_equal(test.keys, test.keys)
    first, distances = np.where(first < 0, rows, first), np.full(len(rows), -1)
    is_original = first[test.hashed] == test.hashed
    originals, hashes = test.hashed[is_original], test.hashes[is_original]
    if len(originals):
        best = np.full(len(originals), NO_MATCH)
        for query, match, distance in HashIndex(hashes).matches(hashes):
            np.minimum.at(best, query, match * 256 + distance)  # each also matches itself
        first[originals] = originals[best // 256]
        distances[originals] = best % 256
    copies = np.flatnonzero(test.samples[first] != test.samples)
    differs = np.zeros(0, bool)
    if len(copies):
        differs = (test.labels.gather(copies) != test.labels.gather(first[copies])).to_numpy()
    found.checks.duplicates, found.checks.conflicts = len(copies), int(differs.sum())
    for kind, some in (("conflict", copies[differs]), ("duplicate", copies[~differs])):
        for row in some[:MOST_PAIRS].tolist():
            other, is_similar = int(first[row]), distances[row] >= 0
            pair = Pair(test.ids[row], test.ids[other], kind, "identical")  # type: ignore[arg-type]
            if is_similar:
                pair.likeness, pair.distance = "similar", int(distances[row])
            found.add(pair, test, row, test.photos.get(other))
    conflicts = [f"{p.other} = {p.id}" for p in found.checks.pairs if p.kind == "conflict"]
    job.findings.add(
        "conflicting_labels", differs.sum(), ids=examples(conflicts, int(differs.sum()))
    )

    if not (intervals := job.config.intervals):
        return
    if intervals.group:  # the copies within one group count once
        units = pl.DataFrame({"first": first, "group": test.groups(intervals.group)})
        copies = np.intersect1d(
            copies,
            np.flatnonzero(units.select(pl.struct(pl.all()).is_first_distinct()).to_series()),
        )
    by_digest = test.is_folder and not job.config.input_columns and (distances[copies] < 0).all()
    job.findings.add(
        "identical_samples",
        len(copies),
        minor=job.config.decision_rule != "interval",
        ids=shown(test.ids.gather(copies)),
        **({"column": DIGEST_COLUMN} if by_digest else {"total": len(rows)}),
    )


def samples_by_class(evidence: Evidence) -> dict[str, int]:
    """The samples or images whose truth holds each class."""
    sample, label = evidence.presence("truth")
    if not (classes := len(evidence.classes)):
        return {}
    held = np.unique(sample.astype(np.int64) * classes + label) % classes
    return dict(zip(evidence.classes, np.bincount(held, minlength=classes).tolist(), strict=True))


def _balance(evidence: Evidence) -> dict[str, int]:
    counts = samples_by_class(evidence)
    ranked = sorted(counts, key=lambda name: -counts[name])
    return {name: counts[name] for name in ranked[:1] + ranked[-1:]}
