"""The bootstrap: a draw is a count for each sample, and every model gets the same draws."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from evalpipe.metrics.arrays import Floats, Ints, ratio, spans
from evalpipe.metrics.evidence import Evidence
from evalpipe.metrics.metric import Key, Metric
from evalpipe.parallel.executor import Executor
from evalpipe.stats.formulas import z_for

# NumPy has frozen RandomState's algorithms, but not Generator's.
STREAMS = {1: "pcg64-randomstate-1", 2: "pcg64-randomstate-2"}  # by version of the methods
NEWEST_VERSION = max(STREAMS)
# Past this many samples, a closed form stands in for drawing every row a thousand times.
MOST_ROWS_DRAWN = 50_000
_DRAWS_AT_ONCE = 25
# Draws are stacked into arrays of up to this length. Longer ones fall out of the processor's cache.
_ENTRIES_AT_ONCE = 50_000
# Seconds a batch. On small arrays, threads only fight over the interpreter lock.
_WORTH_THREADS = 0.04

Draw = Callable[["np.random.RandomState", int], Ints]  # so many draws: draw × sample


@dataclass(frozen=True)
class Sampling:
    level: float
    resamples: int
    seed: int
    groups: Ints | None = None  # each sample's group, numbered from 0 without gaps
    version: int = NEWEST_VERSION

    @property
    def z(self) -> float:
        return z_for(self.level)

    def take(self, samples: Ints) -> "Sampling":
        if self.groups is None:
            return self
        return replace(self, groups=np.unique(self.groups[samples], return_inverse=True)[1])


@dataclass(frozen=True)
class Spread:
    """Its rows are those of `values_of`. A column is a class."""

    error: Floats
    bias: Floats


def numbered_by_name(names: pl.Series) -> Ints:
    """Numbers that do not depend on the order of a file's rows or the type of its ids."""
    return names.cast(pl.String).rank("dense").to_numpy().astype(np.int64) - 1


def values_of(metric: Metric, tallies: Sequence[object]) -> Floats:
    """The model's values, then its differences from each baseline, then each baseline's values."""
    values = np.array([np.atleast_1d(metric.compute(tally)) for tally in tallies], np.float64)
    return np.concatenate([values[:1], values[0] - values[1:], values[1:]])


def bootstrap(
    models: Sequence[Evidence], metrics: Sequence[Metric], sampling: Sampling, executor: Executor
) -> dict[Key, Spread]:
    are_alike = sampling.groups is None and models[0].sample_weights() is None
    counted = [m for m in metrics if m.from_counts and are_alike]
    others = [m for m in metrics if m not in counted]
    spreads: dict[Key, Spread] = {}
    if counted:
        spreads |= _spreads(*_by_kind(models), counted, models, sampling, executor)
    if others:
        draw = _by_unit(models[0], sampling)
        spreads |= _spreads(models, draw, others, models, sampling, executor)
    return spreads


def _by_unit(evidence: Evidence, sampling: Sampling) -> Draw:
    units = numbered_by_name(evidence.ids) if sampling.groups is None else sampling.groups
    size = int(units.max()) + 1

    def draw(rng: np.random.RandomState, draws: int) -> Ints:
        picks = rng.randint(0, size, (draws, size), np.int64)
        picks += size * np.arange(draws)[:, None]
        return np.bincount(picks.ravel(), minlength=picks.size).reshape(picks.shape).take(units, 1)

    return draw


def _by_kind(models: Sequence[Evidence]) -> tuple[list[Evidence], Draw]:
    """Draws how often each kind of sample comes up, which costs the same for any number of rows."""
    columns = {str(i): c for i, c in enumerate(c for m in models for c in m.kinds() or ())}
    kinds = (
        pl.DataFrame(columns)
        .with_row_index()
        .group_by(*columns)
        .agg(pl.col("index").min(), pl.len())
        .sort(*columns)
    )
    first, size = kinds["index"].to_numpy().astype(np.int64), len(models[0])
    shares, order = kinds["len"].to_numpy() / size, np.argsort(first)
    condensed = [model.take(first[order]) for model in models]
    return condensed, lambda rng, draws: rng.multinomial(size, shares, draws)[:, order].astype(
        np.int64
    )


def _stack_depth(models: Sequence[Evidence]) -> int:
    lengths = [max(model.entries() or 0, len(model), len(model.classes)) for model in models]
    return max(_ENTRIES_AT_ONCE // max(lengths), 1)


def _values_drawn(models: Sequence[Evidence], metrics: Sequence[Metric], stack: Ints) -> Floats:
    """Draw × row × column, with rows as in `values_of` and each metric's columns in turn."""
    can_stack = len(stack) > 1 and models[0].entries() is not None
    together = [metric for metric in metrics if metric.stacks and can_stack]
    singly = [metric for metric in metrics if not (metric.stacks and can_stack)]
    found: dict[Key, list[Floats]] = {metric.key: [] for metric in metrics}
    for weights in stack if singly else ():
        tallies = [model.tally(weights) for model in models]
        for metric in singly:
            found[metric.key].append(values_of(metric, tallies))
    tallies = [model.tally(stack) for model in models] if together else []
    for metric in together:
        values = values_of(metric, tallies)
        found[metric.key] = list(values.reshape(len(values), len(stack), -1).swapaxes(0, 1))
    return np.concatenate([np.array(found[metric.key]) for metric in metrics], axis=-1)


def _spreads(
    drawn_from: Sequence[Evidence],
    draw: Draw,
    metrics: Sequence[Metric],
    models: Sequence[Evidence],
    sampling: Sampling,
    executor: Executor,
) -> dict[Key, Spread]:
    centres = [values_of(metric, [model.plain for model in models]) for metric in metrics]
    centre = np.hstack(centres)

    depth = _stack_depth(drawn_from)

    def generator(number: int) -> np.random.RandomState:
        return np.random.RandomState(np.random.PCG64([sampling.seed, number]))

    def moments(span: slice) -> Floats:
        if sampling.version == 1:  # a generator a draw, and not one a batch
            stacks = (draw(generator(number), 1) for number in range(span.start, span.stop))
        else:
            rng = generator(span.start)
            stacks = (
                draw(rng, part.stop - part.start) for part in spans(span.stop - span.start, depth)
            )
        rows = (
            np.concatenate([_values_drawn(drawn_from, metrics, stack) for stack in stacks]) - centre
        )
        defined, gaps = ~np.isnan(rows), np.nan_to_num(rows)
        return np.array([defined.sum(0), gaps.sum(0), (gaps * gaps).sum(0)])

    first, *batches = spans(sampling.resamples, _DRAWS_AT_ONCE)
    start = time.perf_counter()
    sums = moments(first)
    if time.perf_counter() - start < _WORTH_THREADS * len(models):
        executor = Executor(1, executor.progress)
    # Batches are fixed and added in order, so the sums do not depend on the number of threads.
    draws, total, squares = sum(executor.map(moments, batches, "Resampling"), sums)
    bias = ratio(total, draws)
    error = np.sqrt(np.maximum(ratio(squares - total * bias, draws - 1), 0))
    edges = np.cumsum([part.shape[1] for part in centres])[:-1]
    parts = zip(metrics, np.hsplit(error, edges), np.hsplit(bias, edges), strict=True)
    return {metric.key: Spread(errors, biases) for metric, errors, biases in parts}
