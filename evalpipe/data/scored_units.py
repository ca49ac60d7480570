"""What counts once, and by how much: `aggregate` joins samples, and `weights` weighs them."""

from dataclasses import dataclass, replace
from functools import cached_property

import msgspec
import numpy as np
import polars as pl

from evalpipe.config.study_design import Weighable
from evalpipe.data.checks.near_duplicates import near_duplicates
from evalpipe.data.columns import Columns
from evalpipe.data.job import Job
from evalpipe.data.sample_set import shown
from evalpipe.metrics.arrays import Array, Floats, Ints, renumbering, run_starts
from evalpipe.model.digests import short_digest
from evalpipe.model.errors import InputError, examples
from evalpipe.model.results import Accounting, Aggregation

# Sums of weights are raised to the fourth power, so they must stay far from the ends of a float.
LIGHTEST, HEAVIEST = 1e-30, 1e30


@dataclass(frozen=True, eq=False)
class ScoredUnits:
    """Without either key, the units are the samples, and every method gives back what it takes."""

    config: Weighable
    ids: pl.Series
    columns: Columns  # by unit
    of_sample: Ints | None = None  # each sample's unit, or -1 where its weight is 0
    weights: Floats | None = None
    members: str = ""  # a digest of which samples were joined, where `metadata` may have said so

    @classmethod
    def of(cls, job: Job[Weighable], ids: pl.Series, columns: Columns) -> "ScoredUnits":
        units = cls(job.config, ids, columns)
        if job.config.aggregate:
            units = units._joined(job, job.config.aggregate.by)
        if job.config.weights:
            units = units._weighed(job, job.config.weights)
        return units

    @property
    def averages(self) -> bool:
        return self.config.aggregate is not None and self.config.aggregate.score == "mean"

    def highest(self, values: Array) -> Array:
        """Of one value, or one row of values, per sample."""
        return self._reduced(np.maximum, values)

    def lowest(self, values: Array) -> Array:
        return self._reduced(np.minimum, values)

    def scores(self, values: Array) -> Array:
        """The highest or the mean, as the config says."""
        if not self.averages:
            return self.highest(values)
        sizes = np.diff(self._starts, append=len(self._order))
        sums = self._reduced(np.add, values.astype(np.float64))
        # Rounding must not take the mean of equal scores below a threshold that they all reach.
        means: Array = np.clip((sums.T / sizes).T, self.lowest(values), self.highest(values))
        return means

    def settings(self) -> dict[str, str]:
        """For the method and the signature."""
        found: dict[str, str] = {}
        if aggregate := self.config.aggregate:
            found |= {
                "aggregate": f"{aggregate.by} {self.members}".rstrip(),
                "aggregate_score": aggregate.score,
            }
        if self.config.weights:
            found["weights"] = self.config.weights
            if self.config.metadata and self.weights is not None:  # which the truth's hash omits
                by_id = sorted(zip(self.ids.cast(pl.String), self.weights.tolist(), strict=True))
                found["weights"] += f" {short_digest(by_id)}"
        return found

    def accounting(self, of_samples: Accounting) -> Accounting:
        if self.of_sample is None:
            return of_samples
        weightless, aggregate = int(np.count_nonzero(self.of_sample < 0)), self.config.aggregate
        return msgspec.structs.replace(
            of_samples,
            matched=of_samples.matched - weightless,
            excluded=of_samples.excluded + weightless,
            scored=of_samples.scored - weightless,
            counts=of_samples.counts | ({"zero_weight": weightless} if weightless else {}),
            aggregation=Aggregation(aggregate.by, len(self.ids)) if aggregate else None,
        )

    @cached_property
    def _order(self) -> Ints:
        assert self.of_sample is not None
        order = np.argsort(self.of_sample, kind="stable")
        return order[np.count_nonzero(self.of_sample < 0) :]

    @cached_property
    def _starts(self) -> Ints:
        assert self.of_sample is not None
        return run_starts(self.of_sample[self._order])

    def _reduced(self, how: np.ufunc, values: Array) -> Array:
        if self.of_sample is None:
            return values
        if self.config.aggregate is None:
            return values[self._order]
        return how.reduceat(values[self._order], self._starts, axis=0)

    def _regrouped(self, ids: pl.Series, new: Ints) -> "ScoredUnits":
        """`new` gives each present unit its new number, or -1."""
        lookup = np.append(new, -1)
        tables = [(table, lookup[at]) for table, at in self.columns.tables]
        aggregate = self.config.aggregate
        columns = Columns(len(ids), tables, f"'{aggregate.by}'" if aggregate else "sample")
        of_sample = new if self.of_sample is None else lookup[self.of_sample]
        return replace(self, ids=ids, columns=columns, of_sample=of_sample)

    def _refuse(self, which: Array, place: str, cause: str, fix: str) -> None:
        if which.any():
            raise InputError(
                place, f"{cause}: {shown(self.ids.filter(which))}", fix, "invalid_value"
            )

    def _joined(self, job: Job[Weighable], column: str) -> "ScoredUnits":
        place = job.loaded.place("aggregate", "by")
        names = self.columns.get(column, place)
        cause = f"these samples have no '{column}'"
        self._refuse(names.is_null().to_numpy(), place, cause, "Fill it in for every sample.")
        ids = names.unique().sort().alias(self.ids.name)
        similar = near_duplicates(ids.to_list())
        job.findings.add("label_twins", len(similar), column=column, labels=examples(similar))
        units = self._regrouped(ids, names.rank("dense").to_numpy().astype(np.int64) - 1)
        if self.config.metadata is None:
            return units
        by_id = sorted(zip(self.ids.cast(pl.String), names, strict=True))
        return replace(units, members=short_digest(by_id))

    def _weighed(self, job: Job[Weighable], column: str) -> "ScoredUnits":
        place = job.loaded.place("weights")
        weights = self.columns.get(column, place, numeric=True).cast(pl.Float64).to_numpy()
        fix = "Give each a weight. A weight of 0 leaves it out."
        self._refuse(np.isnan(weights), place, f"'{column}' is empty for the ids", fix)
        self._refuse(weights < 0, place, f"'{column}' is negative for the ids", fix)
        self._refuse(
            (weights > HEAVIEST) | ((weights > 0) & (weights < LIGHTEST)),
            place,
            f"'{column}' is outside {LIGHTEST:g} to {HEAVIEST:g} for the ids",
            "Scale all the weights alike, which changes no rate.",
        )
        kept = np.flatnonzero(weights)
        if not len(kept):
            raise InputError(
                place, f"'{column}' is 0 for every sample", "Name the weights' column.", "no_data"
            )
        effective = round(weights.sum() ** 2 / (weights**2).sum())
        job.findings.add("weighted", len(kept), column=column, effective=effective)
        units = self
        if len(kept) < len(weights):
            ids = shown(self.ids.filter(weights == 0))
            job.findings.add("zero_weight", len(weights) - len(kept), column=column, ids=ids)
            units = self._regrouped(self.ids.gather(kept), renumbering(kept, len(weights)))
        return replace(units, weights=weights[kept])
