"""Standard errors without draws, from how much each sample moves a metric."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from evalpipe.metrics.arrays import Floats, Ints, totals
from evalpipe.metrics.evidence import Evidence
from evalpipe.metrics.metric import Key, Metric
from evalpipe.parallel.executor import Executor
from evalpipe.stats.resampling import values_of

# Past this many kinds of sample, leaving each out costs more than the bootstrap.
MOST_KINDS = 1000
_MOST_CODES = 1 << 22
_SLIVER, _NOISE = 1e-5, 1e-14

Influences = Callable[[int, int], Floats]  # of a model and a class: one value a sample


def standard_errors(
    metric: Metric,
    models: Sequence[Evidence],
    influences: Influences,
    groupings: Sequence[Ints | None],
    executor: Executor,
) -> Floats:
    """Grouping by row by class, with the rows of `values_of`."""
    undefined = np.isnan(values_of(metric, [model.plain for model in models]))

    def errors(index: int) -> Floats:
        out = np.full((len(groupings), len(undefined)), np.nan)

        def fill(row: int, by_sample: Floats) -> None:
            for position, groups in enumerate(groupings):
                by_unit = by_sample if groups is None else totals(groups, by_sample, 0)
                out[position, row] = math.sqrt((by_unit * by_unit).sum())

        if undefined[0, index]:
            return out
        own = influences(0, index)
        fill(0, own)
        for row in range(1, len(models)):
            if not undefined[row, index]:
                theirs = influences(row, index)
                fill(row, own - theirs)
                fill(row + len(models) - 1, theirs)
        return out

    return np.stack(list(executor.map(errors, range(undefined.shape[1]))), axis=-1)


def declared(metric: Metric, models: Sequence[Evidence]) -> Influences:
    assert metric.influence is not None
    values, weights = metric.influence.values, models[0].sample_weights()
    if weights is None:
        return lambda row, index: values(models[row].plain, index)
    return lambda row, index: values(models[row].plain, index) * weights


class Jackknife:
    """Leaves out one sample of each kind. A binary task has four kinds, whatever its size.

    Under sampling weights it leaves out a sliver of each kind, and scales the effect to each
    sample's weight: the infinitesimal jackknife, or Taylor linearisation.
    """

    def __init__(self, evidence: Evidence, kind: Ints, metrics: Sequence[Metric]) -> None:
        weights = evidence.sample_weights()
        counts = np.bincount(kind, weights)
        steps = np.ones(len(counts), np.int64) if weights is None else counts * _SLIVER
        example = np.empty(len(counts), np.int64)
        example[kind] = np.arange(len(kind))
        order = np.argsort(example)
        condensed = evidence.take(example[order])
        without: dict[Key, list[Floats]] = {metric.key: [] for metric in metrics}
        for left_out in range(len(counts)):
            rest = (counts - steps * (np.arange(len(counts)) == left_out))[order]
            tally = condensed.tally(rest if weights is None else rest / weights[example[order]])
            for metric in metrics:
                without[metric.key].append(np.atleast_1d(metric.compute(tally)))
        self.kind, self.weights, self.moves = kind, weights, {}
        for metric in metrics:
            # A sample without which the value is undefined says nothing of its spread.
            moves = np.nan_to_num(metric.compute(evidence.plain) - np.array(without[metric.key]))
            if weights is None:
                moves -= (moves * counts[:, None]).sum(axis=0) / len(kind)
                self.moves[metric.key] = moves * math.sqrt(1 - 1 / len(kind))
            else:
                self.moves[metric.key] = np.where(abs(moves) > _NOISE, moves, 0) / steps[:, None]

    @classmethod
    def of(cls, evidence: Evidence, metrics: Sequence[Metric]) -> "Jackknife | None":
        """None when the evidence has no kinds, or too many."""
        columns = evidence.kinds()
        if not columns or not metrics or not len(evidence):
            return None
        kind = np.zeros(len(evidence), np.int64)
        for column in columns:
            kind = _without_gaps(kind * (int(np.ptp(column)) + 1) + column - column.min())
            if kind.max() >= MOST_KINDS:
                return None
        return cls(evidence, kind, metrics)

    def influences(self, metric: Metric, index: int) -> Floats:
        by_sample: Floats = self.moves[metric.key][:, index][self.kind]
        if self.weights is None:
            return by_sample
        weighted = by_sample * self.weights
        centred: Floats = weighted - weighted.mean()
        return centred


def _without_gaps(codes: Ints) -> Ints:
    if codes.max() > _MOST_CODES:
        return np.unique(codes, return_inverse=True)[1]
    renumbered: Ints = (np.cumsum(np.bincount(codes) > 0) - 1)[codes]
    return renumbered
