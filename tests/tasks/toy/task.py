from dataclasses import dataclass

import numpy as np
import polars as pl

from evalpipe.data.columns import Columns
from evalpipe.io.formats.samples import read_rows
from evalpipe.metrics.evidence import Evidence, Tally
from evalpipe.metrics.metric import Catalogue, Proportion, share
from evalpipe.model.results import Accounting
from evalpipe.tasks.spec import Scored, Task


class Closeness(Tally):
    def __init__(self, evidence, weights):
        self.evidence = evidence
        self.weights = np.ones(len(evidence)) if weights is None else weights

    @property
    def support(self):
        return np.array([self.weights.sum()])


@dataclass(eq=False)
class Forecasts(Evidence):
    ids: pl.Series
    close: np.ndarray
    classes = ("all",)

    def tally(self, weights):
        return Closeness(self, weights)

    def take(self, samples):
        return Forecasts(self.ids.gather(samples), self.close[samples])

    @classmethod
    def concat(cls, parts):
        return cls(pl.concat([p.ids for p in parts]), np.concatenate([p.close for p in parts]))

    def presence(self, side):
        return np.arange(len(self)), np.zeros(len(self), np.int64)

    def tables(self):
        samples = pl.DataFrame({"id": self.ids, "close": self.close})
        return {"samples": samples.with_row_index("sample")}


class ForecastTask(Task):
    def load(self, job):
        read = {
            role: read_rows(job.store.open_source(role, source), source)
            for role, source in job.config.sources.items()
        }
        numbers = {role: rows.table.numbers("value").to_numpy() for role, rows in read.items()}
        truth, *models = read
        ids, size = read[truth].ids, len(read[truth])
        close = {r: np.abs(numbers[r] - numbers[truth]) <= self.settings.margin for r in models}
        evidence = {role: Forecasts(ids, close[role]) for role in models}
        accounting = Accounting("sample", size, size, 0, 0, size)
        return Scored(job, evidence, accounting, Columns(size), None)

    def catalogue(self, evidence):
        close = Proportion(lambda t: ((t.weights * t.evidence.close).sum(), t.weights.sum()))
        return Catalogue([share("close", close, "no_samples")], ["close"], "close")

    def restore(self, tables, classes, parameters):
        return Forecasts(tables["samples"]["id"], tables["samples"]["close"].to_numpy())
