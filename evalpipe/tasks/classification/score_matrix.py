"""A score matrix that is read in blocks, so that it can stay on disk."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from evalpipe.metrics.arrays import Array, Floats, Ints, spans, transposed
from evalpipe.parallel.executor import Executor

_CELLS_AT_ONCE = 2_000_000


@dataclass(frozen=True, eq=False)
class ScoreMatrix:
    raw: Array
    rows: Ints | None  # each sample's row; None when they are the same
    columns: Ints  # each class's column, or -1 for a class that this model does not score
    score_type: str
    executor: Executor

    def __len__(self) -> int:
        return len(self.raw if self.rows is None else self.rows)

    def take(self, samples: Ints) -> "ScoreMatrix":
        return replace(self, rows=samples if self.rows is None else self.rows[samples])

    @property
    def softmax(self) -> bool:
        return self.score_type in ("logit", "log_probability")

    def row_spans(self) -> list[slice]:
        return list(spans(len(self), max(_CELLS_AT_ONCE // len(self.columns), 1)))

    def column_spans(self) -> list[slice]:
        return list(spans(len(self.columns), min(max(_CELLS_AT_ONCE // len(self), 16), 256)))

    def raw_block(self, rows: slice, classes: slice = slice(None)) -> Array:
        columns = self.columns[classes]
        in_order = columns[0] >= 0 and bool((np.diff(columns) == 1).all())
        chosen = rows if self.rows is None else self.rows[rows]
        if in_order:
            return self.raw[:, columns[0] : columns[-1] + 1][chosen]
        block = self.raw[np.ix_(np.arange(len(self.raw))[chosen], columns)]
        block[:, columns < 0] = -np.inf  # below any score, so it ties with none
        return block

    def block(self, rows: slice, classes: slice = slice(None)) -> Array:
        """Probabilities for declared logits; all else as given."""
        block = self.raw_block(rows, classes)
        if not self.softmax:
            return block
        top, total = self._normalisers
        squashed: Array = np.exp(block - top[rows, None]) / total[rows, None]
        return squashed

    def class_scores(self, classes: slice) -> Iterator[tuple[int, Array]]:
        """(class, its score for every sample)."""
        return enumerate(transposed(self.block(slice(None), classes)), classes.start)

    def places(self, truth: Ints) -> tuple[Ints, Ints]:
        """The top class, and how many classes come before the true one. Ties go to the earlier."""

        def of_rows(span: slice) -> tuple[Ints, Ints]:
            block, true = self.raw_block(span), truth[span]
            own = block[np.arange(len(block)), true][:, None]
            ahead = (block > own).sum(axis=1, dtype=np.int32).astype(np.int64)
            equal = block == own
            if np.count_nonzero(equal) > len(block):
                ahead += (equal & (np.arange(block.shape[1]) < true[:, None])).sum(axis=1)
            return block.argmax(axis=1), ahead

        top, ahead = zip(*self.executor.map(of_rows, self.row_spans()), strict=True)
        return np.concatenate(top), np.concatenate(ahead)

    def at(self, classes: Ints) -> Array:
        """Each sample's score for one class of its own, which the model must score."""
        rows = np.arange(len(self)) if self.rows is None else self.rows
        scores: Array = self.raw[rows, self.columns[classes]]
        if not self.softmax:
            return scores
        top, total = self._normalisers
        squashed: Array = np.exp(scores - top) / total
        return squashed

    @cached_property
    def _normalisers(self) -> tuple[Floats, Floats]:
        tops, sums = [], []
        for span in self.row_spans():
            block = np.ascontiguousarray(self.raw_block(span), np.float64)
            tops.append(block.max(axis=1))
            sums.append(np.exp(block - tops[-1][:, None]).sum(axis=1))
        return np.concatenate(tops), np.concatenate(sums)
