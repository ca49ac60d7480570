"""Fills in a config for a classifier."""

import numpy as np
import polars as pl

from evalpipe.init.nearby_files import class_lists
from evalpipe.init.proposal import ROLES, ConfigProposal
from evalpipe.init.unknown_json import map_samples
from evalpipe.io.formats.column_roles import (
    ANY_PREDICTED,
    ANY_TRUTH,
    CONFIDENCE,
    NEVER_ID,
    SCORE,
    SCORE_LIST,
    class_in_header,
)
from evalpipe.io.formats.labels import plain_numbers, whole
from evalpipe.io.formats.ranked_lists import find_ranked_lists
from evalpipe.io.formats.samples import Rows
from evalpipe.io.formats.tables import Table
from evalpipe.io.formats.tables.headers import Headers
from evalpipe.io.formats.tables.table import fold
from evalpipe.metrics.arrays import Array
from evalpipe.model.errors import InputError, examples
from evalpipe.tasks.classification.truth import label_series

_SLACK = 1e-4


def recognises(proposal: ConfigProposal) -> bool:
    return True  # whatever no other task takes


def fill(proposal: ConfigProposal, task: str | None) -> None:
    if task:
        proposal.guess("task", task, "")
    map_samples(proposal, "truth", "predictions")
    map_samples(proposal, "predictions", "truth")
    truth, model = map(proposal.rows, ROLES)
    proposal.one_file_may_hold_both = not truth.is_array
    settle_ids(proposal, truth, model)
    labels = _truth_labels(proposal, truth, model).drop_nulls().cast(pl.String)
    counts = labels.alias("label").value_counts().sort("count", "label")
    names = plain_numbers(counts["label"].to_list())
    width = None if model.matrix is None else model.matrix.shape[1]
    lists = find_ranked_lists(model.table, [model.table.entry.columns.get("id")])
    if not task:
        listed = lists.labels.n_unique() if lists else 0
        guess = "binary" if max(len(names), width or 0, listed) <= 2 else "multiclass"
        proposal.guess("task", guess, f"the truth has {len(names):,} distinct labels")
    _settle_classes(proposal, names, width)
    if proposal.task == "binary":
        _settle_positive(proposal, names, counts["count"].to_list())
    if lists or (proposal.task == "binary" and _settle_confidence(proposal, model.table)):
        return
    scores = model.matrix if model.matrix is not None else _scores(proposal, model, names)
    if scores is not None:
        settle_score_type(proposal, scores)


def settle_ids(proposal: ConfigProposal, truth: Rows, model: Rows) -> None:
    """Without this, two tables with an unusual id header would be paired by position."""
    if truth.is_array or model.is_array or proposal.path("truth") == proposal.path("predictions"):
        return
    if (truth.ids is None or model.ids is None) and not model.of_files:
        unique = [_unique_columns(rows) for rows in (truth, model)]
        shared = [
            (int(ours.is_in(theirs.implode()).sum()), a, b)
            for a, ours in unique[0].items()
            for b, theirs in unique[1].items()
        ]
        common, *columns = max(shared, key=lambda found: found[0], default=(0, "", ""))
        if 2 * common <= min(len(truth), len(model)):
            return
        for role, rows, column in zip(ROLES, (truth, model), columns, strict=True):
            proposal.guess(f"{role}.columns.id", column, "both files have these unique values")
            rows.table.entry.columns["id"] = column


def _unique_columns(rows: Rows) -> dict[str, pl.Series]:
    if rows.ids is not None:
        return {rows.table.entry.columns["id"]: rows.ids.cast(pl.String)}
    return {
        name: keys
        for name, keys in _key_columns(rows.table).items()
        if keys.n_unique() == len(keys) and not _has_fractions(keys) and fold(name) not in NEVER_ID
    }


def _key_columns(table: Table) -> dict[str, pl.Series]:
    return {
        column.name: table.keys(column.name).cast(pl.String)
        for column in table.frame
        if not column.dtype.is_nested() and column.name != table.entry.columns.get("id")
    }


def _has_fractions(keys: pl.Series) -> bool:
    numbers = keys.str.strip_suffix("%").str.replace(",", ".").cast(pl.Float64, strict=False)
    return bool((numbers != numbers.round()).any())


def _truth_labels(proposal: ConfigProposal, truth: Rows, model: Rows) -> pl.Series:
    table = truth.table
    column = None if truth.is_array else table.find("label", ANY_TRUTH)
    if column is None:
        try:
            labels, numbering = label_series(truth, model.table.frame.columns)
        except InputError:
            column = _column_of_fewest_values(table)
            if column is None:
                raise
            proposal.guess("truth.columns.label", column, "it has the fewest distinct values")
        else:
            return labels if numbering is None else pl.Series(numbering.names).gather(labels)
    elif not truth.of_files:
        _state_unless_rivalled(proposal, "truth", "label", table, ANY_TRUTH)
    if proposal.path("truth") == proposal.path("predictions"):
        model.table.frame = pl.DataFrame([c for c in model.table.frame if c.name != column])
    return table.keys(column)


def _column_of_fewest_values(table: Table) -> str | None:
    sizes = {
        name: keys.drop_nulls().n_unique()
        for name, keys in _key_columns(table).items()
        if not _has_fractions(keys) and fold(name) not in ANY_PREDICTED
    }
    fewest = min((size for size in sizes.values() if size > 1), default=0)
    likely = [name for name, size in sizes.items() if size == fewest]
    return likely[0] if len(likely) == 1 else None


def _state_unless_rivalled(
    proposal: ConfigProposal, role: str, column_role: str, table: Table, usual: Headers
) -> None:
    """Naming one of two columns would make the choice that is the user's."""
    if column_role in table.named:
        return
    column, *rivals = table.candidates(usual)
    if not rivals:
        proposal.guess(f"{role}.columns.{column_role}", column, "")


def _settle_confidence(proposal: ConfigProposal, table: Table) -> bool:
    """Whether the score is that of the predicted label, as in PyCaret and Hugging Face."""
    label = next(table.candidates(ANY_PREDICTED), None)
    score = next(table.candidates(SCORE | CONFIDENCE), None)
    if label is None or score is None or not table.is_numeric(score):
        return False
    is_paired = table.keys(label).drop_nulls().n_unique() == 2
    if not is_paired or not table.numbers(score, optional=True).is_between(0.5, 1).all():
        return False
    why = "no value is below 0.5, so each is the probability of its row's label"
    proposal.guess("predictions.columns.label", label, "")
    proposal.guess("predictions.columns.confidence", score, why)
    return True


def _settle_classes(proposal: ConfigProposal, names: list[str], width: int | None) -> None:
    for listed in class_lists(proposal):
        known = listed.numbering
        if None not in known.name_all(names, False) and len(known.names) == (width or len(names)):
            proposal.adopt(listed.under("classes"))
            return


def _settle_positive(proposal: ConfigProposal, names: list[str], counts: list[int]) -> None:
    """By rarity alone: choosing by the scores would turn an inverted model into a good one."""
    folded = {name.casefold() for name in names}
    if folded <= {"0", "1"} or folded <= {"false", "true"}:
        return
    if len(names) == 2 and counts[0] < counts[1]:
        proposal.guess("positive", names[0], "the rarer class; a high score must mean this class")


def _scores(proposal: ConfigProposal, model: Rows, names: list[str]) -> Array | None:
    """A table's scores, where it has any. Names the predictions' column if its header is odd."""
    table, binary = model.table, proposal.task == "binary"
    if listed := table.find("scores", SCORE_LIST):
        return _matrix(table, table.number_lists(listed))
    columns, folded = _key_columns(table), {name.casefold() for name in names}
    by_class = [c for c in columns if {c.casefold(), class_in_header(c).casefold()} & folded]
    score = table.find("score", SCORE) if binary else None
    if by_class and score is None:
        return _matrix(table, [table.frame[column] for column in by_class])
    if score is None and not model.is_array:
        if table.find("label", ANY_PREDICTED):
            return None
        score = _odd_column(proposal, table, columns, names)
    elif score is not None:
        _state_unless_rivalled(proposal, "predictions", "score", table, SCORE)
    column = "values" if model.is_array and binary else score
    if column not in columns or columns[column].str.contains("[", literal=True).any():
        return None
    if model.is_array and not _has_fractions(columns["values"]):
        return None
    return _matrix(table, [table.frame[column]])


def _odd_column(
    proposal: ConfigProposal, table: Table, columns: dict[str, pl.Series], names: list[str]
) -> str | None:
    """Names the one column that can hold the predictions, and gives it if it holds scores."""
    labels = [c for c, keys in columns.items() if keys.drop_nulls().is_in(names).all()]
    numeric = [name for name in columns if name not in labels and table.is_numeric(name)]
    role, likely = (
        ("score", numeric) if proposal.task == "binary" and numeric else ("label", labels)
    )
    likely = [name for name in likely if fold(name) in CONFIDENCE] or likely
    if len(likely) > 1 and not all(whole(name) is not None for name in likely):
        raise InputError(
            table.entry.place(),
            f"each of the columns {examples(likely)} could be the model's {role}",
            f"Add `columns: {{{role}: <column>}}` to `predictions`.",
        )
    if len(likely) != 1:
        return None
    proposal.guess(f"predictions.columns.{role}", likely[0], f"no other column can be the {role}")
    return likely[0] if role == "score" else None


def _matrix(table: Table, columns: list[pl.Series]) -> Array:
    return np.column_stack([table.to_numbers(c, optional=True).to_numpy() for c in columns])


def settle_score_type(proposal: ConfigProposal, scores: Array) -> None:
    sample = np.asarray(scores[:: len(scores) // 5000 + 1], np.float64)
    sample = sample[np.isfinite(sample).all(axis=1)]
    if not sample.size or (sample.min() >= -_SLACK and sample.max() <= 1 + _SLACK):
        return  # probabilities are the default, which the run tests on every score
    if sample.shape[1] == 1:
        why = "scores leave [0, 1]; add a `threshold`, or write logit if they are logits"
        proposal.guess("score_type", "raw", why)
    elif sample.max() <= _SLACK and np.allclose(np.exp(sample).sum(axis=1), 1, atol=1e-3):
        proposal.guess("score_type", "log_probability", "exp of each row sums to 1")
    elif sample.min() < 0:
        proposal.guess("score_type", "logit", "scores leave [0, 1], and some are negative")
    else:
        proposal.guess("score_type", "raw", "scores pass 1, and none is negative")
