"""A look at the truth's table beside the model's: how their rows pair, and what columns hold."""

from dataclasses import dataclass
from functools import cached_property
from math import sqrt

import numpy as np
import polars as pl

from evalpipe.data.pairing import positions, with_numbered_header
from evalpipe.init.proposal import ROLES, ConfigProposal
from evalpipe.io.formats import column_roles as words
from evalpipe.io.formats.samples import Rows, read_rows
from evalpipe.io.formats.tables import Table
from evalpipe.io.formats.tables.agreement import as_label
from evalpipe.io.formats.tables.table import is_plain
from evalpipe.metrics.arrays import Array, Floats, Ints, evenly
from evalpipe.model.errors import InputError

_ROWS_COMPARED = 5000
_BEYOND_CHANCE = 4  # standard errors
_ROUNDING = 1e-4


@dataclass(frozen=True, eq=False)
class Column:
    """One column's cells in the rows that are compared."""

    table: Table
    cells: pl.Series

    @property
    def name(self) -> str:
        return self.cells.name

    @cached_property
    def labels(self) -> pl.Series:
        return as_label(self.table.to_text(self.cells))

    @cached_property
    def values(self) -> set[str]:
        return set(self.labels.drop_nulls().unique())

    @cached_property
    def numbers(self) -> Floats | None:
        try:
            numbers = self.table.to_numbers(self.cells, optional=True)
        except InputError:
            return None
        return numbers.to_numpy() if numbers.null_count() < len(numbers) else None

    @property
    def has_fractions(self) -> bool:
        return self.numbers is not None and bool((self.numbers % 1 > 0).any())

    def lies_between(self, low: float, high: float) -> bool:
        numbers = self.numbers
        return numbers is not None and not ((numbers < low) | (numbers > high)).any()

    @property
    def is_probability(self) -> bool:
        return self.has_fractions and self.lies_between(0, 1)

    def has_classes_of(self, truth: "Column") -> bool:
        """Whether most of its cells are labels of the truth."""
        known = self.labels.drop_nulls().is_in(list(truth.values))
        return not self.has_fractions and 2 * known.sum() > len(known)

    def agreement(self, other: "Column") -> float:
        return int((self.labels == other.labels).sum()) / len(self.labels)

    def correlation(self, other: "Column") -> float:
        """Spearman's, in which two classes count as two numbers; 0 where it is undefined."""
        pairs = pl.DataFrame({"a": self._ordered(), "b": other._ordered()}).drop_nulls()
        if min(cells.n_unique() for cells in pairs) < 2:
            return 0
        return float(pairs.select(pl.corr(pl.col("a").rank(), pl.col("b").rank())).item())

    def beats_chance(self, truth: "Column") -> bool:
        """Whether it goes with the truth far more than a shuffled copy would."""
        size = len(self.labels)
        if self.has_fractions or truth.has_fractions or not self.has_classes_of(truth):
            return abs(self.correlation(truth)) * sqrt(size) > _BEYOND_CHANCE
        ours, theirs = (c.labels.alias("label").value_counts() for c in (self, truth))
        both = ours.join(theirs, on="label")
        chance = float((both["count"].cast(pl.Float64) * both["count_right"]).sum()) / size**2
        return self.agreement(truth) > chance + _BEYOND_CHANCE * sqrt(chance * (1 - chance) / size)

    def _ordered(self) -> pl.Series:
        if self.numbers is not None:
            return pl.Series(self.numbers, nan_to_null=True)
        return self.labels if len(self.values) == 2 else self.labels.clear(len(self.labels))


class TableSurvey:
    """Making one adds the id columns to the proposal, where the headers do not give them."""

    def __init__(self, proposal: ConfigProposal) -> None:
        self.proposal = proposal
        self.shared = proposal.path("truth") == proposal.path("predictions")
        self.truth, self.model = map(self._read, ROLES)
        if self._guess_header() or self._guess_ids():
            self.truth, self.model = map(self._read, ROLES)
        if self.shared and not self.truth.table.has_header:
            self.truth.matrix = self.model.matrix = None  # its columns have different roles
        proposal.one_file_may_hold_both = not self.truth.is_array
        self.truth_rows, self.model_rows = self._compared_rows()

    @cached_property
    def truth_columns(self) -> dict[str, Column]:
        return _columns(self.truth, self.truth_rows)

    @cached_property
    def model_columns(self) -> dict[str, Column]:
        return _columns(self.model, self.model_rows)

    @property
    def lacks_ids_on_one_side(self) -> bool:
        sides = self.truth, self.model
        without = [rows for rows in sides if rows.ids is None]
        if len(without) != 1 or without[0].is_array or len(self.truth) != len(self.model):
            return False
        is_pipeline = without[0].table.entry.format not in ("csv", "tsv", "xlsx", "parquet")
        return not (is_pipeline or any(without[0].table.candidates(words.MAYBE_ID)))

    def name_column(self, source: str, role: str, table: Table, column: str, why: str) -> None:
        """`source` is a dotted key, such as `truth` or `baselines.old`."""
        at = next((at for at, name in (table.by_position or {}).items() if name == column), None)
        written = column.rstrip() if table.has_header or at is None else int(at)
        self.proposal.guess(f"{source}.columns.{role}", written, why)

    def pair_by_position(self, beats_chance: bool) -> None:
        if self.lacks_ids_on_one_side and beats_chance:
            why = "one file has no ids; both are equally long, and agree far better than chance"
            self.proposal.guess("pair_by", "position", why)

    def _read(self, role: str) -> Rows:
        header = self.proposal.values.get(f"{role}.header")
        return read_rows(self.proposal.entry(role), self.proposal.source(role, header=header))

    def _guess_header(self) -> bool:
        if (longer := with_numbered_header(self.truth, self.model)) is not None:
            role = "truth" if longer is self.truth else "predictions"
            why = "the first row is the 0 that pandas writes; without it, both files are as long"
            self.proposal.guess(f"{role}.header", True, why)
        return longer is not None

    def _guess_ids(self) -> bool:
        """Without this, two tables with an unusual id header would be paired by position."""
        truth, model = sides = self.truth, self.model
        have_ids = truth.ids is not None and model.ids is not None
        if have_ids or truth.is_array or model.is_array or model.of_files:
            return False
        if self.shared and truth.table.has_header:
            return False
        ours, theirs = map(_unique_columns, sides)
        matches = [
            (int(keys.is_in(others.implode()).sum()), first, second)
            for first, keys in ours.items()
            for second, others in theirs.items()
        ]
        common, *columns = max(matches, key=lambda match: match[0], default=(0, "", ""))
        if 2 * common <= min(len(truth), len(model)):
            return False
        why = "its values are unique" if self.shared else "both files have these unique values"
        for role, rows, column in zip(ROLES, sides, columns, strict=True):
            self.name_column(role, "id", rows.table, column, why)
        return True

    def _compared_rows(self) -> tuple[Ints, Ints]:
        """Some rows of the truth, and the model's rows for the same samples where that is known."""
        truth, model = self.truth, self.model
        if truth.ids is not None and model.ids is not None and not model.ids.is_duplicated().any():
            some = evenly(len(truth), _ROWS_COMPARED)
            found = positions(truth.ids.gather(some), model.ids)
            if (found >= 0).any():
                return some[found >= 0], found[found >= 0]
        size = min(len(truth), len(model), _ROWS_COMPARED)
        return evenly(len(truth), size)[:size], evenly(len(model), size)[:size]


def _columns(rows: Rows, compared: Ints) -> dict[str, Column]:
    table = rows.table
    free = () if rows.matrix is not None else (table.frame[name] for name in _free(table))
    return {cells.name: Column(table, cells.gather(compared)) for cells in free if is_plain(cells)}


def _free(table: Table) -> list[str]:
    roles = (column for role, column in table.entry.columns.items() if role != "id")
    return list(dict.fromkeys([*table.unused(), *filter(table.frame.columns.__contains__, roles)]))


def _unique_columns(rows: Rows) -> dict[str, pl.Series]:
    table = rows.table
    if rows.ids is not None:
        return {table.entry.columns["id"]: rows.ids.cast(pl.String)}
    likely = (
        cells.name
        for cells in table.frame
        if is_plain(cells) and not cells.head(100).is_duplicated().any()
        if not (cells.name in words.NEVER_ID or table.has_fractions(cells.name))
    )
    keys = {name: table.keys(name).cast(pl.String) for name in likely}
    return {name: own for name, own in keys.items() if own.n_unique() == len(own)}


def guess_score_type(proposal: ConfigProposal, scores: Array, key: str = "score_type") -> None:
    sample = np.asarray(scores[:: len(scores) // _ROWS_COMPARED + 1], np.float64)
    sample = sample[np.isfinite(sample).all(axis=1)]
    if not sample.size or (sample.min() >= -_ROUNDING and sample.max() <= 1 + _ROUNDING):
        return  # probabilities are the default, which the run tests on every score
    if sample.shape[1] == 1:
        why = "scores leave [0, 1]; add a `threshold`, or write logit if they are logits"
        proposal.guess(key, "raw", why)
    elif sample.max() <= _ROUNDING and np.allclose(np.exp(sample).sum(axis=1), 1, atol=1e-3):
        proposal.guess(key, "log_probability", "exp of each row sums to 1")
    elif sample.min() < 0:
        proposal.guess(key, "logit", "scores leave [0, 1], and some are negative")
    else:
        proposal.guess(key, "raw", "scores exceed 1, and none is negative")
