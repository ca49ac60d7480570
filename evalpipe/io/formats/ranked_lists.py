"""Top-k lists: for each sample, the model's likeliest classes, with or without their scores."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import polars as pl

from evalpipe.io.formats.tables import Table
from evalpipe.io.formats.tables.table import as_keys, fold, is_plain
from evalpipe.metrics.arrays import Floats, Ints

_LABEL_FIELDS = ("label", "class_name", "name", "class", "category", "class_id")
_SCORE_FIELDS = ("score", "confidence", "probability", "prob", "conf")
_LIST_OF_LABELS = re.compile(
    r"(?:top_?(?:k|\d+)_?)?(?:pred(?:icted)?_)?"
    r"(?:labels?|class(?:es)?|names|indices|preds?|predictions?|predicted|예측)?"
)
_LIST_OF_SCORES = re.compile(
    r"(?:top_?(?:k|\d+)_?)?(?:pred(?:icted)?_)?(?:scores?|probs?|probabilities|logits|conf\w*)"
)
_ONE_RANK = re.compile(r"(?:top|rank)_?(\d+)(?:_(?:label|class|pred\w*))?|(?:예측)?_?(\d+)_?순위")
_NUMBERED = re.compile(r"(?:label|index|class|pred(?:iction)?)_?(\d+)")  # timm: label_0, prob_0
_SCORE_OF_A_RANK = r"(?:(?:top|rank)_?{0}_)(?:score|prob|conf)\w*|(?:score|prob|conf)[a-z]*_?{0}"
_PRINTED_PAIR = r"""\{['"]label['"]: ['"](?<label>.*?)['"], ['"]score['"]: (?<score>[^}]+)\}"""
_ITEM = r"""'[^']*'|"[^"]*"|[^\s,;|\[\]]+"""


@dataclass(frozen=True)
class RankedLists:
    """All the lists end to end, each from its likeliest class down."""

    columns: list[str]  # the first holds labels
    labels: pl.Series
    scores: Floats | None
    lengths: Ints

    @property
    def rows(self) -> Ints:
        return np.repeat(np.arange(len(self.lengths)), self.lengths)

    @property
    def ranks(self) -> Ints:
        """From 0."""
        starts = np.cumsum(self.lengths) - self.lengths
        return np.arange(len(self.labels)) - np.repeat(starts, self.lengths)


def find_ranked_lists(table: Table, taken: Collection[str | None]) -> RankedLists | None:
    free = [column for column in table.frame if column.name not in taken]
    named = {table.column(table.named[role]) for role in ("label", "scores") if role in table.named}
    if "score" in table.named:
        return None
    pairs = (_of_pairs(table, cells) for cells in free if not named or cells.name in named)
    found = next(filter(None, pairs), None) or _of_two_lists(table, free)
    if found is None and not named:
        found = _of_rank_columns(table, free)
    return found if found and named <= set(found.columns) else None


def grouped_by_rank(table: Table, id_column: str) -> Table:
    """A row for each guess, with its `rank`, as a row for each sample. Other tables pass."""
    rank = next(table.candidates(("rank", "순위")), None)
    label = next(table.candidates(("predicted", "prediction", "예측", *_LABEL_FIELDS)), None)
    if rank is None or label is None or (ids := table.keys(id_column)).n_unique() == len(ids):
        return table
    guesses = {"id": ids, "rank": table.numbers(rank), "labels": table.texts(label)}
    if score := next(table.candidates((*_SCORE_FIELDS, "점수", "확률", "신뢰도")), None):
        guesses["scores"] = table.numbers(score)
    frame = pl.DataFrame(guesses).with_row_index("row")
    again = ~frame.select(pl.struct("id", "rank").is_first_distinct()).to_series()
    table.refuse(again, table.frame[rank], "is given twice for one id", "Keep one row per rank.")
    table.note_unused([rank, label, score or ""])
    lists = frame.sort("rank").group_by("id").agg(pl.col("row").min(), pl.exclude("row", "rank"))
    lists, locate = lists.sort("row"), table.locate
    return replace(
        table,
        frame=lists.drop("row").rename({"id": id_column}),
        locate=lambda row: locate(lists["row"][row]),
        headless=(),
    )


def _of_pairs(table: Table, cells: pl.Series) -> RankedLists | None:
    """[{"label": "cat", "score": 0.8}], also as printed into a cell; or [["cat", 0.8]]."""
    first = cells.first(ignore_nulls=True) if cells.dtype == pl.String else None
    if isinstance(first, str) and first.startswith(("[{'label'", '[{"label"')):
        printed = cells.str.extract_all(_PRINTED_PAIR)
        unread = printed.list.len() != cells.str.count_matches("{", literal=True)
        table.refuse(unread, cells, "is not a list of labels with scores")
        cells = printed.list.eval(pl.element().str.extract_groups(_PRINTED_PAIR))
    if cells.dtype == pl.List(pl.List(pl.String)) and _LIST_OF_LABELS.fullmatch(fold(cells.name)):
        label_of, score_of = (pl.element().list.get(i, null_on_oob=True) for i in (-2, -1))
        return _checked(table, [cells.name], cells.list.eval(label_of), cells.list.eval(score_of))
    if not (isinstance(cells.dtype, pl.List) and isinstance(cells.dtype.inner, pl.Struct)):
        return None
    fields = {fold(field.name): field.name for field in cells.dtype.inner.fields}
    label, score = (
        next((fields[name] for name in usual if name in fields), None)
        for usual in (_LABEL_FIELDS, _SCORE_FIELDS)
    )
    if label is None or {"box", "bbox", "mask"} & set(fields):
        return None
    labels = cells.list.eval(pl.element().struct.field(label))
    scores = None if score is None else cells.list.eval(pl.element().struct.field(score))
    return _checked(table, [cells.name], labels, scores)


def _of_two_lists(table: Table, free: list[pl.Series]) -> RankedLists | None:
    """A list of labels, and perhaps a list of their scores."""
    for cells in free:
        labels = _as_lists(cells) if _LIST_OF_LABELS.fullmatch(fold(cells.name)) else None
        if labels is None or not _are_labels(labels):
            continue
        for other in free:
            scores = _as_lists(other) if _LIST_OF_SCORES.fullmatch(fold(other.name)) else None
            if scores is not None and (scores.list.len() == labels.list.len()).any():
                return _checked(table, [cells.name, other.name], labels, scores)
        # Without scores, a bare `labels` or `classes` need not be in any order.
        if re.search("top|pred|예측", fold(cells.name)):
            return _checked(table, [cells.name], labels, None)
    return None


def _of_rank_columns(table: Table, free: list[pl.Series]) -> RankedLists | None:
    """top1, top2, ...; or label_0, label_1, ..., if falling scores show that these are ranks."""
    for pattern in (_ONE_RANK, _NUMBERED):
        matches = {cells.name: pattern.fullmatch(fold(cells.name)) for cells in free}
        by_rank = {int(m[m.lastindex or 0]): name for name, m in matches.items() if m}
        ranks = sorted(by_rank)
        if len(ranks) < 2 or ranks[0] > 1 or ranks[-1] - ranks[0] >= len(ranks):
            continue
        columns = [by_rank[rank] for rank in ranks]
        own = [re.compile(_SCORE_OF_A_RANK.format(rank)) for rank in ranks]
        scored = [c.name for name in own for c in free if name.fullmatch(fold(c.name))]
        scores = None
        if len(scored) == len(ranks) and all(map(table.is_numeric, scored)):
            scores = pl.DataFrame([table.numbers(column, optional=True) for column in scored])
        if pattern is _NUMBERED:
            rises = scores is None or (np.diff(scores.to_numpy(), axis=1) > 0).any()
            if rises or any(map(table.has_fractions, columns)):
                continue
        keys = pl.DataFrame([table.keys(column).cast(pl.String) for column in columns])
        for column, following in pairwise(keys):
            table.refuse(column.is_null() & following.is_not_null(), column, "leaves a rank out")
        listed = None if scores is None else _side_by_side(scores)
        return _checked(table, [*columns, *scored], _side_by_side(keys), listed)
    return None


def _side_by_side(columns: pl.DataFrame) -> pl.Series:
    return columns.select(pl.concat_list(pl.all()).list.drop_nulls()).to_series()


def _as_lists(cells: pl.Series) -> pl.Series | None:
    if isinstance(cells.dtype, pl.Array):
        return cells.arr.to_list()
    if isinstance(cells.dtype, pl.List):
        return cells
    if cells.dtype != pl.String or cells.null_count() == len(cells):
        return None
    first = cells.drop_nulls().head(100).str.strip_chars()
    if first.str.contains(r"^\[.*\]$").all() and first.str.contains(r"[\s,]").any():
        return cells.str.extract_all(_ITEM).list.eval(pl.element().str.strip_chars("'\""))
    # Under a header such as top5, "3 17 4 9 12" needs no brackets.
    size = re.match(r"top_?(k|[2-9]|\d\d)", fold(cells.name))
    lists = cells.str.extract_all(_ITEM) if size else None
    if size and lists is not None and size[1] in ("k", str(lists.list.len().min())):
        return lists
    return None


def _are_labels(lists: pl.Series) -> bool:
    """Not scores, and not a one-hot row."""
    items = lists.head(1000).explode().drop_nulls()
    if not is_plain(items) or items.dtype == pl.Null:
        return False
    texts = as_keys(items).cast(pl.String)
    are_scores = texts.str.contains(r"^[+-]?\d*\.\d*[1-9]|^[+-]?[\d.]+e-").any()
    return not are_scores and not texts.str.contains(r"^[01](\.0*)?$").all()


def _checked(
    table: Table, columns: list[str], labels: pl.Series, scores: pl.Series | None
) -> RankedLists:
    lengths = labels.list.len().fill_null(0).cast(pl.Int64)
    found = RankedLists(columns, labels.filter(lengths > 0).explode(), None, lengths.to_numpy())
    rows = found.rows
    items = replace(
        table,
        frame=found.labels.alias(columns[0]).to_frame(),
        locate=lambda item: table.locate(int(rows[item])),
    )
    found = replace(found, labels=items.texts(columns[0]))
    pairs = pl.DataFrame({"row": rows, "label": found.labels})
    again = ~pairs.select(pl.struct("row", "label").is_first_distinct()).to_series()
    if scores is None:
        items.refuse(again, found.labels, "is listed twice", "List each class once.")
        return found
    counts = scores.list.len().fill_null(0).alias(f"length of {columns[-1]}")
    table.refuse(counts != lengths, counts, "differs from the number of labels")
    values = items.to_numbers(scores.filter(lengths > 0).explode().alias(columns[-1])).to_numpy()
    order = np.lexsort((-values, rows))  # stable, so ties keep the file's order
    return replace(found, labels=found.labels.gather(order), scores=values[order])
