"""Compares a run folder's files with those recomputed from its inputs and results."""

import io
from collections.abc import Collection, Mapping

import polars as pl

from evalpipe.model.errors import examples
from evalpipe.runs.folder.run_folder import (
    CONFIG,
    EVIDENCE,
    MANIFEST,
    PDF,
    REPORT_FILES,
    RESULTS,
    Folder,
    RunFolder,
)
from evalpipe.runs.folder.targets import entries_in
from evalpipe.runs.verify.differences import TOLERANCE
from evalpipe.runs.verify.verification import Verification


def check_digests(run: Folder, found: Verification) -> None:
    changed = run.changed_outputs()
    found.differences += [f"{name} {change}" for name, change in changed.items()]
    if not changed:
        found.confirmed.append(f"all {len(run.manifest.outputs)} output files match the manifest")
        found.proved.append(f"every file has the digest that {MANIFEST} records")


def check_listing(
    run: Folder,
    made: Collection[str],
    open_folders: Collection[str],
    found: Verification,
) -> None:
    """Checks the list of files. `made` were regenerated, and `open_folders` may hold any file."""
    manifest, report = run.manifest, run.config.settings.report
    required = {RESULTS, CONFIG, *made, *filter(None, [manifest.logo])}
    required |= {name for kind, name in REPORT_FILES.items() if kind in report.formats}
    required |= {file for panels in manifest.pictures.values() for file in panels.values()}
    if isinstance(run, RunFolder) and run.results.diagnostics is not None:
        required.add(f"{EVIDENCE}/samples.parquet")
    for name in sorted(required - manifest.outputs.keys() - {RESULTS, CONFIG}):
        if run.read(name) is not None:
            found.differences.append(f"{name} is not in the manifest")
        elif name == PDF and (not run.is_of_this_release or name in manifest.not_written):
            found.notes.append(
                f"{PDF} is missing, which happens when the run's machine has no Pango"
            )
        else:
            found.differences.append(f"{name} is missing, and so is its line in {MANIFEST}")
    prefixes = tuple(f"{folder}/" for folder in (*open_folders, manifest.template) if folder)
    found.differences += [
        f"{name} is in {MANIFEST}, but this run writes no such file"
        for name in manifest.outputs
        if name not in required and not name.startswith(prefixes)
    ]
    known = {MANIFEST, *required, *manifest.outputs}
    found.notes += [
        f"{name} was not written by this run, and was not checked"
        for name in entries_in(run.path)
        if name not in known
    ]


def differing(run: Folder, regenerated: Mapping[str, bytes]) -> list[str]:
    """A missing file is reported elsewhere."""
    return [name for name, data in regenerated.items() if run.read(name) not in (None, data)]


def check_evidence(run: RunFolder, tables: Mapping[str, pl.DataFrame], found: Verification) -> None:
    """By content, since Parquet's bytes depend on the library that wrote them."""
    before, stored_names = len(found.differences), run.manifest.outputs
    uncompared = [n for n in stored_names if n.startswith(f"{EVIDENCE}/") and n not in tables]
    for name, table in tables.items():
        if (data := run.read(name)) is None:
            continue
        try:
            stored = pl.read_parquet(io.BytesIO(data))
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
            found.differences.append(f"{name} is not a readable Parquet file")
            continue
        columns = list(dict.fromkeys([*table.columns, *stored.columns]))
        if not run.is_of_this_release:
            uncompared += [f"{name}: {column}" for column in stored.columns if column not in table]
            columns = [column for column in stored.columns if column in table]
        changed = [column for column in columns if not _same_column(stored, table, column)]
        if changed:
            found.differences.append(
                f"{name} differs from the recomputed table in {examples(changed)}"
            )
        elif run.is_of_this_release and data != as_parquet(table):
            found.notes.append(f"{name} holds the recomputed rows, but is encoded differently")
    if (compared := tables.keys() & stored_names) and len(found.differences) == before:
        found.confirmed.append(f"the {len(compared)} evidence tables hold the recomputed rows")
        found.proved.append("the evidence tables hold the recomputed rows")
    if uncompared and not run.is_of_this_release:
        found.not_proved.append(
            f"evidence that this release does not write: {examples(uncompared)}"
        )


def as_parquet(table: pl.DataFrame) -> bytes:
    buffer = io.BytesIO()  # so that a full disk raises OSError like any other write
    table.write_parquet(buffer, compression="zstd", compression_level=1)
    return buffer.getvalue()


def _same_column(stored: pl.DataFrame, table: pl.DataFrame, column: str) -> bool:
    from polars.testing import assert_series_equal

    if column not in stored or column not in table:
        return False
    ours, theirs = table.get_column(column), stored.get_column(column)
    if isinstance(ours.dtype, pl.Enum | pl.Categorical):
        ours = ours.cast(pl.String)
    if isinstance(theirs.dtype, pl.Enum | pl.Categorical):
        theirs = theirs.cast(pl.String)
    try:
        assert_series_equal(theirs, ours, check_dtypes=False, rel_tol=TOLERANCE, abs_tol=TOLERANCE)
    except (AssertionError, pl.exceptions.PolarsError):
        return False
    return True
