from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import polars as pl

from evalpipe.data.columns import Columns
from evalpipe.io.formats.samples import read_rows
from evalpipe.metrics.evidence import Measurements, Tally
from evalpipe.metrics.metric import Catalogue, Proportion, proportion_metric
from evalpipe.model.results import Accounting
from evalpipe.tasks.spec import Scored, Task


class Closeness(Tally):
    def __init__(self, evidence, weights):
        self.evidence = evidence
        self.weights = np.ones(len(evidence)) if weights is None else weights


@dataclass(eq=False)
class Forecasts(Measurements):
    per_sample: ClassVar = {"close": "close"}

    ids: pl.Series
    close: np.ndarray

    def tally(self, weights):
        return Closeness(self, weights)


class ForecastTask(Task):
    evidence_types = (Forecasts,)

    def load(self, job):
        read = {}
        for role, source in job.config.sources.items():
            as_csv = source.model_copy(update={"format": "csv"})
            read[role] = read_rows(job.store.open_source(role, source), as_csv)
        numbers = {
            role: rows.table.numbers(rows.table.require("amount", ["value", "values"])).to_numpy()
            for role, rows in read.items()
        }
        truth, *models = read
        ids, size = read[truth].ids, len(read[truth])
        close = {r: np.abs(numbers[r] - numbers[truth]) <= self.settings.margin for r in models}
        evidence = {role: Forecasts(ids, close[role]) for role in models}
        accounting = Accounting("sample", size, size, 0, 0, size)
        return Scored(job, evidence, accounting, Columns(size), None)

    def catalogue(self, evidence):
        close = Proportion(lambda t: ((t.weights * t.evidence.close).sum(), t.weights.sum()))
        return Catalogue([proportion_metric("close", close, "no_samples")], ["close"])
