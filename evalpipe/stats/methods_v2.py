"""Version 2 of the methods: chooses each metric's, as in the table in docs/statistics.md."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from evalpipe.metrics.arrays import Floats
from evalpipe.metrics.evidence import Evidence
from evalpipe.metrics.metric import Metric
from evalpipe.model.results import Difference, Value
from evalpipe.parallel.executor import Executor
from evalpipe.stats import closed_forms, formulas, resampling, score_intervals
from evalpipe.stats.closed_forms import Jackknife
from evalpipe.stats.formulas import Interval
from evalpipe.stats.proportions import paired_counts
from evalpipe.stats.resampling import Sampling
from evalpipe.stats.score_intervals import Uncertainty, hull
from evalpipe.stats.units import Size, Units

# With fewer samples than this in a class, DeLong's test takes Student's distribution.
_FEWEST_FOR_NORMAL = 30


@dataclass(frozen=True)
class _Estimate:
    ci: Interval
    method: str
    error: float | None = None
    p_value: float | None = None
    test: str | None = None

    def no_narrower_than(self, other: "_Estimate") -> "_Estimate":
        tested = self
        if self.p_value is not None and (other.p_value or 0) > self.p_value:
            tested = other
        return replace(self, ci=hull(self.ci, other.ci), p_value=tested.p_value, test=tested.test)


class Estimator:
    """With groups, it also works as if there were none, and keeps the more cautious result."""

    def __init__(
        self,
        models: Sequence[Evidence],
        metrics: Sequence[Metric],
        sampling: Sampling,
        executor: Executor,
        units: Units,
    ) -> None:
        self.models, self.sampling, self.executor = models, sampling, executor
        self.is_weighted = models[0].sample_weights() is not None
        self.groupings = [None] if sampling.groups is None else [sampling.groups, None]
        self.units = [
            [
                units if (row, i) == (0, 0) else Units(model, groups)
                for row, model in enumerate(models)
            ]
            for i, groups in enumerate(self.groupings)
        ]
        metrics = [m for m in metrics if not np.isnan(m.compute(models[0].plain)).all()]
        counted = [m for m in metrics if m.from_counts and self._needs_error(m, 0)]
        jackknives = [Jackknife.of(model, counted) for model in models]
        self.jackknives = [found for found in jackknives if found] if all(jackknives) else []
        drawn = [metric for metric in metrics if self._source(metric) == "bootstrap"]
        self.spreads = [
            resampling.bootstrap(
                models,
                [metric for metric in drawn if self._needs_error(metric, i)],
                replace(sampling, groups=groups),
                executor,
            )
            for i, groups in enumerate(self.groupings)
        ]
        self.drawn = self.spreads[0]

    def fill(
        self, metric: Metric, by_model: list[list[Value]], differences: list[list[Difference]]
    ) -> None:
        if all(value.value is None for value in by_model[0]):
            return
        errors, ways = self._errors(metric, len(by_model[0])), range(len(self.groupings))
        for model, values in enumerate(by_model):
            for index, value in enumerate(values):
                if value.value is not None:
                    found = [
                        self._of_value(metric, value, model, index, way, errors[way])
                        for way in ways
                    ]
                    _record(value, found)
        for row, entries in enumerate(differences, 1):
            counts = None
            if metric.proportion and metric.proportion.both and self._is_of_rows(metric):
                counts = paired_counts(metric.proportion, self.models[0], self.models[row])
            for index, entry in enumerate(entries):
                if entry.difference is None:
                    continue
                found = [
                    self._of_counts(*counts[index])
                    if counts and self.groupings[way] is None
                    else self._of_difference(metric, entry, row, index, way, errors[way])
                    for way in ways
                ]
                chosen = _record(entry, found)
                if chosen.p_value is not None:
                    entry.p_value, entry.p_method = chosen.p_value, chosen.test

    def _is_of_rows(self, metric: Metric) -> bool:
        if metric.proportion is None or not metric.proportion.independent:
            return False
        return not self.is_weighted

    def _needs_error(self, metric: Metric, way: int) -> bool:
        if self.groupings[way] is not None or not self._is_of_rows(metric):
            return True
        assert metric.proportion is not None
        return len(self.models) > 1 and metric.proportion.both is None

    def _source(self, metric: Metric) -> str:
        """Where the standard error comes from."""
        is_large = len(self.models[0]) > resampling.MOST_ROWS_DRAWN
        if metric.influence and (is_large or not metric.influence.rough):
            return "influence" if self.is_weighted else metric.influence.method
        return "jackknife" if metric.from_counts and self.jackknives else "bootstrap"

    def _errors(self, metric: Metric, columns: int) -> Floats:
        """Grouping by row by class; NaN where none is needed."""
        source = self._source(metric)
        if source == "bootstrap" or not self._needs_error(metric, 0):
            unneeded = np.full((2 * len(self.models) - 1, columns), np.nan)
            return np.array(
                [s[metric.key].error if metric.key in s else unneeded for s in self.spreads]
            )

        def left_out(row: int, index: int) -> Floats:
            return self.jackknives[row].influences(metric, index)

        influences = (
            left_out if source == "jackknife" else closed_forms.declared(metric, self.models)
        )
        return closed_forms.standard_errors(
            metric, self.models, influences, self.groupings, self.executor
        )

    def _uncertainty(self, metric: Metric, error: float, size: Size, way: int) -> Uncertainty:
        source = self._source(metric)
        are_alike = self.groupings[way] is None and not self.is_weighted
        return Uncertainty(
            float(error),
            size,
            self.sampling.level,
            is_unbiased=are_alike and source in ("delong", "jackknife"),
            # A few heavy rows can be most of a group's weight, and fail as one row does.
            of_rows=(self.groupings[way] is None or self.is_weighted) and source != "bootstrap",
            draws=self.sampling.resamples if source == "bootstrap" else None,
        )

    def _is_delong(self, metric: Metric, way: int) -> bool:
        return self._source(metric) == "delong" and self.groupings[way] is None

    def _of_value(
        self, metric: Metric, entry: Value, model: int, index: int, way: int, errors: Floats
    ) -> _Estimate:
        value, z = entry.value, self.sampling.z
        assert value is not None
        if self._is_of_rows(metric) and self.groupings[way] is None and entry.denominator:
            return _Estimate(formulas.wilson(value, entry.denominator, z), "wilson")
        row = model + len(self.models) - 1 if model else 0
        size = self.units[way][model].behind(metric)[index]
        uncertainty = self._uncertainty(metric, errors[row, index], size, way)
        ci = score_intervals.of_value(value, uncertainty, metric)
        if not uncertainty.varies:
            return _Estimate(ci, "units_score")
        if self._is_delong(metric, way):
            delong = formulas.clipped(value, z * uncertainty.error, metric.bounds)
            if (ci := score_intervals.towards_delong(ci, delong)) == delong:
                return _Estimate(ci, "delong", uncertainty.error)
        return _Estimate(ci, f"{self._source(metric)}_score", uncertainty.error)

    def _of_counts(self, first: int, second: int, both: int, trials: int) -> _Estimate:
        ci = formulas.tango(first - both, second - both, trials, self.sampling.z)
        return _Estimate(
            ci, "tango", None, formulas.mcnemar(first - both, second - both), "mcnemar"
        )

    def _of_difference(
        self, metric: Metric, entry: Difference, row: int, index: int, way: int, errors: Floats
    ) -> _Estimate:
        difference, source = entry.difference, self._source(metric)
        assert difference is not None and entry.baseline is not None
        size = self.units[way][0].behind(metric)[index]
        if metric.rests_on.holder not in ("truth", "samples"):
            theirs = self.units[way][row].behind(metric)[index]
            size = min(size, theirs, key=lambda one: one.effective)
        uncertainty = self._uncertainty(metric, errors[row, index], size, way)
        ci = score_intervals.of_difference(difference, entry.baseline, uncertainty, metric)
        p_value, test = score_intervals.p_value(difference, uncertainty), f"{source}_t"
        if not uncertainty.varies:
            return _Estimate(ci, "units_score", None, p_value, "sign")
        error = uncertainty.error
        if self._is_delong(metric, way):
            delong = formulas.clipped(difference, self.sampling.z * error, (-1, 1))
            if uncertainty.size.count >= _FEWEST_FOR_NORMAL:
                p_value, test = formulas.normal_p(difference, error), "delong_z"
            if (ci := score_intervals.towards_delong(ci, delong)) == delong:
                return _Estimate(ci, "delong", error, p_value, test)
        return _Estimate(ci, f"{source}_score", error, p_value, test)


def _record(entry: Value | Difference, found: Sequence[_Estimate]) -> _Estimate:
    chosen = found[0].no_narrower_than(found[-1])
    entry.ci, entry.ci_method, entry.standard_error = chosen.ci, chosen.method, chosen.error
    return chosen
