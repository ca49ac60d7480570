"""Standard errors, by whole units. The metric and the design decide where each comes from."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal

import numpy as np

from evalpipe.metrics.arrays import Floats, Ints, totals
from evalpipe.metrics.evidence import Evidence
from evalpipe.metrics.metric import Key, Metric
from evalpipe.parallel.executor import Executor
from evalpipe.stats import resampling
from evalpipe.stats.resampling import Sampling, Spread, kinds_of, values_of
from evalpipe.stats.units import Size

# Past this many samples, a rough closed form stands in for the bootstrap.
MOST_ROWS_RESAMPLED = 50_000
# Past this many classes, a confusion matrix has too many cells to leave out a sample of each.
MOST_CLASSES = 20
_SLIVER, _NOISE = 1e-5, 1e-14

Source = Literal["delong", "delta", "jackknife", "bootstrap"]
Influences = Callable[[int, int], Floats]  # of a model and a class: one value per sample


class StandardErrors:
    """Of a model's values and of its differences from the baselines that follow it in `models`."""

    def __init__(
        self,
        models: Sequence[Evidence],
        metrics: Sequence[Metric],
        sampling: Sampling,
        executor: Executor,
    ) -> None:
        self.models, self.executor = models, executor
        self.is_weighted = models[0].sample_weights() is not None
        # With groups, every error is also found without them, since groups must never lower it.
        self.groupings = [None] if sampling.groups is None else [sampling.groups, None]
        self.spreads: dict[Key, list[Spread]] = {metric.key: [] for metric in metrics}

        by_kind = [metric for metric in metrics if self._is_by_kind(metric)]
        left_out = [_LeaveOneOut(model, by_kind) for model in models] if by_kind else []

        def by_leaving_out(metric: Metric, row: int, index: int) -> Floats:
            return left_out[row].influences(metric, index)

        passes: dict[object, list[Metric]] = {}
        for metric in metrics:
            if metric in by_kind:
                self._add(metric, partial(by_leaving_out, metric))
            elif self.source(metric) in ("delong", "delta"):
                self._add(metric, declared(metric, models))
            elif self.source(metric) == "jackknife":
                passes.setdefault((metric.jackknife, metric.from_counts), []).append(metric)
            else:
                passes.setdefault("bootstrap", []).append(metric)
        for name, shared in passes.items():
            resample = resampling.bootstrap if name == "bootstrap" else resampling.jackknife
            for groups in self.groupings:
                found = resample(models, shared, replace(sampling, groups=groups), executor)
                for key, spread in found.items():
                    self.spreads[key].append(spread)

    def source(self, metric: Metric) -> Source:
        influence, is_large = metric.influence, len(self.models[0]) > MOST_ROWS_RESAMPLED
        if influence and (is_large or not influence.rough):
            return "delong" if influence.method == "delong" and not self.is_weighted else "delta"
        if self._is_by_kind(metric) and self.is_weighted:
            return "delta"
        return "jackknife" if metric.jackknife or metric.from_counts else "bootstrap"

    def of(self, metric: Metric, row: int, index: int, sizes: Sequence[Size]) -> float:
        """With one size for each grouping. NaN when the units are too few to show a spread."""
        errors, source = [], self.source(metric)
        for groups, spread, size in zip(
            self.groupings, self.spreads[metric.key], sizes, strict=True
        ):
            # DeLong's components and the jackknife already allow for the number that they count.
            counts_units = groups is None or spread.resamples is not None
            is_unbiased = source in ("delong", "jackknife") and counts_units
            if math.isinf(size.inflation) and (size.count < 2 or not is_unbiased):
                return math.nan
            errors.append(
                spread.error[row, index] * math.sqrt(1 if is_unbiased else size.inflation)
            )
        return float(np.max(errors))

    def _is_by_kind(self, metric: Metric) -> bool:
        has_few_cells = len(self.models[0].classes) <= MOST_CLASSES
        return metric.from_counts and has_few_cells and metric.influence is None

    def _add(self, metric: Metric, influences: Influences) -> None:
        undefined = np.isnan(values_of(metric, [model.plain for model in self.models]))

        def errors(index: int) -> Floats:
            out = np.full((len(self.groupings), len(self.models)), np.nan)
            if not undefined[0, index]:
                own = influences(0, index)
                for row in np.flatnonzero(~undefined[:, index]).tolist():
                    by_sample = own - influences(row, index) if row else own
                    out[:, row] = [_root_of_squares(by_sample, g) for g in self.groupings]
            return out

        found = np.stack(list(self.executor.map(errors, range(undefined.shape[1]))), axis=-1)
        self.spreads[metric.key] = list(map(Spread, found))


def _root_of_squares(by_sample: Floats, groups: Ints | None) -> float:
    by_unit = by_sample if groups is None else totals(groups, by_sample, 0)
    return math.sqrt((by_unit * by_unit).sum())


def declared(metric: Metric, models: Sequence[Evidence]) -> Influences:
    assert metric.influence is not None
    values, weights = metric.influence.values, models[0].sample_weights()
    if weights is None:
        return lambda row, index: values(models[row].plain, index)
    return lambda row, index: values(models[row].plain, index) * weights


class _LeaveOneOut:
    """The jackknife of counts, which need only leave out one sample of each kind.

    Under sampling weights it leaves out a sliver of each kind, and scales the effect to each
    sample's weight. That is the delta method, with a numerical derivative.
    """

    def __init__(self, evidence: Evidence, metrics: Sequence[Metric]) -> None:
        (kind, example), weights = kinds_of([evidence]), evidence.sample_weights()
        counts, condensed = np.bincount(kind, weights), evidence.take(example)
        steps = np.ones(len(counts), np.int64) if weights is None else counts * _SLIVER
        without: dict[Key, list[Floats]] = {metric.key: [] for metric in metrics}
        for left_out in range(len(counts)):
            rest = counts - steps * (np.arange(len(counts)) == left_out)
            tally = condensed.tally(rest if weights is None else rest / weights[example])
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

    def influences(self, metric: Metric, index: int) -> Floats:
        by_sample: Floats = self.moves[metric.key][:, index][self.kind]
        if self.weights is None:
            return by_sample
        weighted = by_sample * self.weights
        centred: Floats = weighted - weighted.mean()
        return centred
