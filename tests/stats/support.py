"""Small evidence, and one metric measured on it."""

from dataclasses import replace

import numpy as np
import polars as pl
from scipy import special

from evalpipe.stats.measure import measure
from evalpipe.stats.resampling import Sampling
from evalpipe.tasks.classification.catalogue import binary_catalogue
from evalpipe.tasks.classification.evidence import ClassEvidence


def binary(truth, score):
    truth, score = np.array(truth), np.array(score, float)
    ids, predicted = pl.Series(np.arange(len(truth))), (score >= 0.5).astype(np.int64)
    return ClassEvidence(ids, ["0", "1"], truth, predicted, "probability", 1, score)


def two_models(size):
    rng = np.random.RandomState(1)
    truth = rng.randint(0, 2, size)
    common = rng.normal(truth * 1.5 - 0.5)
    return [binary(truth, special.expit(common + rng.normal(0, s, size))) for s in (0.3, 0.8)]


def metric_of(catalogue, name, per_class=False):
    [metric] = [m for m in catalogue.metrics if m.key == (name, per_class)]
    return metric


def measured(
    name, model, rival=None, groups=None, resamples=2000, seed=0, method=None, of=None, **changes
):
    """The value; with a rival, the value and the difference. `of` is a catalogue."""
    metric = replace(metric_of(of or binary_catalogue(model, []), name), **changes)
    sampling = Sampling(0.95, resamples, seed, groups, {name: method} if method else {})
    found = measure(model, [metric], {"b": rival} if rival else {}, sampling, {metric.key})
    if rival:
        return found.metrics[name], found.comparisons["b"].metrics[name]
    return found.metrics[name]
