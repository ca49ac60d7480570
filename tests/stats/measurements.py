"""One number per sample, with metrics of every kind that has no upper or no lower bound."""

import math
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from evalpipe.metrics.metric import Basis, Catalogue, Influence, Metric, Quantile
from tests.stats.support import binary


@dataclass
class Numbers:
    evidence: object
    values: np.ndarray
    weights: np.ndarray

    @property
    def support(self):
        return np.array([0, self.weights.sum()])


def numbers(values):
    """The evidence of a binary task, of which only the samples are used."""
    values = np.asarray(values, float)
    evidence = binary(np.ones(len(values), int), values)
    evidence.ids = pl.Series(np.arange(len(values)))
    evidence.tally = lambda weights: Numbers(
        evidence, values, np.ones(len(values), int) if weights is None else weights
    )
    return evidence


def _mean(tally):
    return np.average(tally.values, weights=tally.weights)


def _quantile(name, probability):
    def compute(tally):
        return np.quantile(np.repeat(tally.values, tally.weights), probability)

    quantile = Quantile(lambda tally: tally.values, probability)
    return replace(_SIGNED, name=name, compute=compute, influence=None, quantile=quantile)


_SIGNED = Metric(
    "bias",
    _mean,
    bounds=(-math.inf, math.inf),
    influence=Influence(lambda tally, _: (tally.values - _mean(tally)) / len(tally.values)),
    basis=Basis("samples"),
)
CATALOGUE = Catalogue(
    [
        _SIGNED,
        replace(_SIGNED, name="mean", bounds=(0, math.inf)),
        replace(_SIGNED, name="r2", bounds=(-math.inf, 1)),
        _quantile("median", 0.5),
        _quantile("p95", 0.95),
        _quantile("max", 1),
    ],
    [],
    "",
)


def latencies(rng, design, skills):
    """Log-normal, with a standard deviation of about half the mean."""
    eases = design.ease(rng, design.positives, skills)
    return [numbers(100 * np.exp(-ease / 2)) for ease in eases], CATALOGUE
