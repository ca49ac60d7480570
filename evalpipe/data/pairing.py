"""Joins two tables by id, or by position where there are no ids."""

from collections.abc import Iterable

import numpy as np
import polars as pl

from evalpipe.data.sample_set import Partners, SampleSet, shown
from evalpipe.io.formats.samples import Rows
from evalpipe.metrics.arrays import Bools, Ints
from evalpipe.model.errors import InputError
from evalpipe.model.findings import Findings


def refuse_repeated_ids(rows: Rows) -> None:
    ids = rows.ids
    if ids is None:
        return
    if (span := _dense_span(ids)) is not None:
        seen = np.zeros(span[1], bool)
        seen[_from(span[0], ids)] = True
        if np.count_nonzero(seen) == len(ids):
            return
    elif ids.n_unique() == len(ids):
        return
    again = (~ids.is_first_distinct()).arg_true()
    repeated = ids.gather(again).unique(maintain_order=True)
    raise InputError(
        rows.table.place(again[0]),
        f"ids are repeated: {shown(repeated)}",
        "Keep one row an id, or name the column that is unique with `columns: {id: ...}`.",
    )


def positions(wanted: pl.Series, among: pl.Series) -> Ints:
    """Where each wanted id is among the others, which are unique; -1 where it is not."""
    if wanted.dtype != among.dtype:
        wanted, among = wanted.cast(pl.String), among.cast(pl.String)
    if wanted.equals(among):
        return np.arange(len(wanted))
    if (span := _dense_span(pl.concat([wanted, among.alias(wanted.name)]))) is not None:
        table = np.full(span[1], -1, np.int32 if len(among) < 2**31 else np.int64)
        table[_from(span[0], among)] = np.arange(len(among), dtype=table.dtype)
        found: Ints = table[_from(span[0], wanted)].astype(np.int64)
        return found
    joined = wanted.to_frame("id").join(
        among.to_frame("id").with_row_index(), on="id", how="left", maintain_order="left"
    )
    return joined["index"].cast(pl.Int64).fill_null(-1).to_numpy()


def pair(truth: Rows, other: Rows, findings: Findings) -> Ints:
    """Each truth row's partner in the other table, or -1."""
    if truth.ids is not None and other.ids is not None:
        return positions(truth.ids, other.ids)
    without = other if other.ids is None else truth
    if (truth.ids is None) != (other.ids is None) and not without.is_array:
        raise without.table.lacks("id", "id")
    if len(truth) != len(other):
        raise InputError(
            other.table.entry.place(),
            f"it has {len(other):,} rows and the truth has {len(truth):,}, and no ids pair them",
            "Give both an `id` column, or save the same samples in the same order.",
        )
    if not (truth.is_array and other.is_array) and not same_file(truth, other):
        findings.add("paired_by_position", len(truth))
    return np.arange(len(truth))


def ids_of(rows: Rows) -> pl.Series:
    """Rows without ids go by their position."""
    return pl.int_range(len(rows), eager=True) if rows.ids is None else rows.ids


def row_partners(rows: Rows, paired: Ints, empty: Bools) -> Partners:
    """What `pair` found, for a `SampleSet`."""

    def lacking(ids: pl.Series, strangers: pl.Series) -> str:
        return (
            f"there is no prediction for {len(ids):,} of the truth's {len(paired):,} ids: "
            f"{shown(ids)}.{_why_ids_differ(ids, strangers)}"
        )

    strangers = "these ids are not in the truth:"
    return Partners(paired, ids_of(rows), rows.table.place, lacking, strangers, empty)


def mask_excluded(samples: SampleSet, truth: Rows, models: Iterable[Rows]) -> None:
    """Nothing in an excluded row may be refused or become a class, so it takes a neighbour's cells.

    Its id and its position stay, and it is never scored.
    """
    if samples.kept.all():
        return
    excluded = samples.ids.filter(~samples.kept).cast(pl.String)
    for rows in (truth, *models):
        if rows.ids is not None and truth.ids is not None:
            kept = ~rows.ids.cast(pl.String).is_in(excluded.implode()).to_numpy()
        else:
            kept = samples.kept
        if len(kept) != len(rows) or kept.all() or not kept.any():
            continue
        neighbour = np.maximum.accumulate(np.where(kept, np.arange(len(kept)), kept.argmax()))
        if rows.matrix is not None:
            rows.matrix = rows.matrix[neighbour]
        else:
            rows.table.frame = rows.table.frame[neighbour]


def same_file(truth: Rows, other: Rows) -> bool:
    return truth.table.entry.digests == other.table.entry.digests and not truth.is_array


def _why_ids_differ(missing: pl.Series, unknown: pl.Series) -> str:
    """A likely reason why the truth's ids and the predictions' do not meet, or ''."""
    ours, theirs = (ids.head(10_000).cast(pl.String) for ids in (missing, unknown))
    slips = {
        "a file ending; `suffix` on that source removes it": r"\.[A-Za-z]{3,4}$",
        "leading zeros, which spreadsheets drop": r"^0+",
        "a trailing .0": r"\.0+$",
        "a folder": r"^.*[/\\]",
    }
    for slip, pattern in slips.items():
        if set(ours.str.replace(pattern, "")) & set(theirs.str.replace(pattern, "")):
            return f" The ids seem to differ by {slip}."
    if set(ours.str.to_lowercase()) & set(theirs.str.to_lowercase()):
        return " The ids seem to differ by letter case."
    return ""


def _from(lowest: int, ids: pl.Series) -> Ints:
    return ids.to_numpy() - lowest if lowest else ids.to_numpy()


def _dense_span(ids: pl.Series) -> tuple[int, int] | None:
    """(lowest, range) of whole-number ids close enough together to index a table directly."""
    low, high = (ids.min(), ids.max()) if ids.dtype == pl.Int64 else (None, None)
    if isinstance(low, int) and isinstance(high, int) and high - low < 4 * len(ids):
        return low, high - low + 1
    return None
