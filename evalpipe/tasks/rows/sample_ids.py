"""Settles which column pairs a model's rows with the truth's."""

import polars as pl

from evalpipe.data.image_index import ImageIndex
from evalpipe.data.pairing import ids_of, positions, same_file
from evalpipe.io.formats.pipeline_output import FORMAT as PIPELINE_OUTPUT
from evalpipe.io.formats.samples import (
    FURTHER_ID_HEADERS,
    ID_HEADERS,
    PREDICTED_HEADERS,
    SCORE_HEADERS,
    TRUTH_HEADERS,
    Rows,
)
from evalpipe.io.formats.tables import Table
from evalpipe.io.formats.tables.table import fold
from evalpipe.model.errors import InputError

_NEVER_IDS = {*TRUTH_HEADERS, *PREDICTED_HEADERS, *SCORE_HEADERS}


def settle_ids(truth: Rows, model: Rows) -> None:
    arrays = [rows for rows in (truth, model) if rows.is_array]
    are_batches = any(rows.has_own_ids for rows in arrays)
    if (arrays and not are_batches) or same_file(truth, model):
        return
    for rows, other in ((truth, model), (model, truth)):
        if rows.ids is None and other.ids is not None:
            column = rows.table.find("id", FURTHER_ID_HEADERS)
            rows.ids = None if column is None else rows.table.texts(column)
        if rows.ids is None and are_batches:  # they come in any order, so their ids name its rows
            rows.ids = ids_of(rows)
    if truth.ids is not None and model.ids is None and _is_pipeline_output(model.table):
        _lend_ids(truth, model)
    elif truth.ids is not None and model.ids is not None and (truth.of_files or model.of_files):
        model.ids = as_image_names(model.ids, truth.ids)
    elif not arrays and "id" not in truth.table.named and "id" not in model.table.named:
        _refuse_rival_ids(truth, model)


def as_image_names(ids: pl.Series, names: pl.Series) -> pl.Series:
    """`val/cat/a.jpg` and `a` as the `a.jpg` that they stand for; other ids stay."""
    known, given = (series.cast(pl.String).to_list() for series in (names, ids))
    found = ImageIndex(known).find(given)
    return pl.Series(
        ids.name, [known[i] if i >= 0 else g for i, g in zip(found, given, strict=True)]
    )


def _is_pipeline_output(table: Table) -> bool:
    is_top_one = table.entry.format in ("json", "jsonl") and table.frame.columns == [
        "label",
        "score",
    ]
    return is_top_one or table.entry.format == PIPELINE_OUTPUT


def _lend_ids(truth: Rows, model: Rows) -> None:
    """A pipeline returns no ids: its output is in the order of its input."""
    if len(truth) != len(model):
        raise InputError(
            model.table.entry.place(),
            f"it has {len(model):,} outputs without ids, and the truth has {len(truth):,} rows",
            'Save a mapping from id to list, or records such as {"id": ..., "predictions": [...]}.',
        )
    model.ids = truth.ids
    model.table.entry.findings.add("paired_by_position", len(truth))


def _refuse_rival_ids(truth: Rows, model: Rows) -> None:
    """Beside row numbers, or with no ids at all, a column of names may pair the rows otherwise."""
    if (truth.ids is None) != (model.ids is None):
        return
    used = truth.table.entry.columns.get("id")
    for column in truth.table.frame.columns:
        header = fold(column)
        is_likely = header in (*ID_HEADERS, *FURTHER_ID_HEADERS)
        if column == used or header in _NEVER_IDS or not (is_likely or used is None):
            continue
        partner = model.table.column(column)
        ours = None if partner is None else _unique_keys(truth.table, column)
        theirs = None if partner is None or ours is None else _unique_keys(model.table, partner)
        if ours is None or theirs is None or (rival := positions(ours, theirs)).min() < 0:
            continue
        paired = pl.int_range(len(truth), eager=True).to_numpy()
        if truth.ids is not None and model.ids is not None:
            paired = positions(truth.ids, model.ids)
        if differing := int(((paired != rival) & (paired >= 0)).sum()):
            how = "their order" if used is None else f"the column '{used}'"
            raise InputError(
                model.table.entry.place(),
                f"rows could be paired with the truth's by {how} or by the column '{column}', "
                f"and these differ for {differing:,} of them",
                f"Choose one: add, say, `columns: {{id: {column}}}` to both sources.",
            )
        for table, name in ((truth.table, column), (model.table, partner)):
            table.used.add(name or "")


def _unique_keys(table: Table, column: str) -> pl.Series | None:
    dtype = table.frame[column].dtype
    if not (dtype.is_integer() or dtype == pl.String) or table.has_fractions(column):
        return None
    keys = table.keys(column)
    return keys if not keys.has_nulls() and keys.n_unique() == len(keys) else None
