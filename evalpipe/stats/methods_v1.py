"""Version 1 of the methods. Recorded runs are verified against it, so its numbers never change."""

import math
from collections.abc import Sequence

import numpy as np

from evalpipe.metrics.arrays import Floats, Ints
from evalpipe.metrics.evidence import Evidence
from evalpipe.metrics.metric import Metric, Proportion
from evalpipe.model.results import Difference, Value
from evalpipe.model.wording import reason_text
from evalpipe.parallel.executor import Executor
from evalpipe.stats import closed_forms, formulas, resampling, student
from evalpipe.stats.proportions import paired_counts
from evalpipe.stats.resampling import Sampling, bootstrap

_NO_SPREAD = 1e-12


def _no_interval(entry: Value | Difference, code: str) -> None:
    entry.ci_reason, entry.ci_reason_code = reason_text("en", code), code


class Estimator:
    def __init__(
        self,
        models: Sequence[Evidence],
        metrics: Sequence[Metric],
        sampling: Sampling,
        executor: Executor,
    ) -> None:
        self.models, self.sampling, self.executor = models, sampling, executor
        self.tallies = [model.plain for model in models]
        groups = sampling.groups
        self.units = len(models[0]) if groups is None else int(groups.max()) + 1
        # Resampling n units finds (n - 1) / n of their variance, and that only roughly. Without
        # this factor and Student's t, a 95% interval on ten groups covers 89% of the time.
        self.freedom = max(self.units - 1, 1)
        self.small_sample = math.sqrt(self.units / self.freedom)
        drawn = [m for m in metrics if self._needs_draws(m)]
        self.drawn = bootstrap(models, drawn, sampling, executor)

    def fill(
        self, metric: Metric, by_model: list[list[Value]], differences: list[list[Difference]]
    ) -> None:
        values = by_model[0]
        if all(value.value is None for value in values):
            return
        errors, method = None, "bootstrap"
        if metric.influence and self._uses_influence(metric):
            errors, method = self._closed_form(metric), metric.influence.method
        elif metric.key in self.drawn:
            errors = self.drawn[metric.key].error * self.small_sample
        for index, value in enumerate(values):
            if value.value is None:
                continue
            if self._uses_wilson(metric) and value.denominator:
                value.ci = formulas.wilson(value.value, value.denominator, self.sampling.z)
                value.ci_method = "wilson"
            elif errors is not None:
                self._from_error(value, float(errors[0, index]), method, metric, index)
        for row, entries in enumerate(differences, 1):
            if metric.proportion and metric.proportion.both and self._uses_wilson(metric):
                self._paired_counts(metric.proportion, row, entries)
            elif errors is not None:
                for entry, error in zip(entries, errors[row].tolist(), strict=True):
                    self._paired_error(entry, error, method, metric)

    def _uses_wilson(self, metric: Metric) -> bool:
        rows = metric.proportion is not None and metric.proportion.independent
        return rows and self.sampling.groups is None

    def _uses_influence(self, metric: Metric) -> bool:
        if metric.influence is None:
            return False
        plain_delong = self._is_normal(metric.influence.method)
        return (
            metric.influence.always
            or plain_delong
            or len(self.models[0]) > resampling.MOST_ROWS_DRAWN
        )

    def _needs_draws(self, metric: Metric) -> bool:
        if self._uses_influence(metric) or np.isnan(metric.compute(self.tallies[0])).all():
            return False
        if metric.proportion and self._uses_wilson(metric):
            return len(self.models) > 1 and metric.proportion.both is None
        return True

    def _closed_form(self, metric: Metric) -> Floats:
        groups, influences = self.sampling.groups, closed_forms.declared(metric, self.models)
        errors: Floats = closed_forms.standard_errors(
            metric, self.models, influences, [groups], self.executor
        )[0]
        return errors if groups is None else errors * self.small_sample

    def _is_normal(self, method: str) -> bool:
        return method == "delong" and self.sampling.groups is None

    def _half_width(self, error: float, method: str) -> float:
        if self._is_normal(method):
            return self.sampling.z * error
        return student.critical_value(self.sampling.level, self.freedom) * error

    def _from_error(
        self, entry: Value, error: float, method: str, metric: Metric, index: int
    ) -> None:
        assert entry.value is not None
        if error > _NO_SPREAD:
            # DeLong's interval is symmetric and then clipped, as pROC's is.
            scale = formulas.clipped if method == "delong" else formulas.in_range
            entry.ci = scale(entry.value, self._half_width(error, method), metric.bounds)
            entry.ci_method, entry.standard_error = method, error
        elif metric.proportion:
            units = self._units_behind(metric.proportion, index if metric.per_class else None)
            entry.ci = formulas.wilson(entry.value, units, self.sampling.z)
            entry.ci_method = "wilson_groups"
        else:
            _no_interval(entry, "too_few" if math.isnan(error) else "no_spread")

    def _units_behind(self, proportion: Proportion, index: int | None) -> int:
        """The groups, or images, that add to the denominator."""
        if proportion.side is None:
            return self.units
        samples, classes = self.models[0].presence(proportion.side)
        index = proportion.of_class if index is None else index
        samples = samples if index is None else samples[classes == index]
        units: Ints = samples if self.sampling.groups is None else self.sampling.groups[samples]
        return max(len(np.unique(units)), 1)

    def _paired_counts(self, proportion: Proportion, row: int, entries: list[Difference]) -> None:
        counts = paired_counts(proportion, self.models[0], self.models[row])
        for index, entry in enumerate(entries):
            if entry.difference is not None:
                a, b, shared, n = counts[index]
                entry.ci = formulas.newcombe(a, b, shared, n, self.sampling.z)
                entry.ci_method, entry.p_method = "newcombe", "mcnemar"
                entry.p_value = formulas.mcnemar(a - shared, b - shared)

    def _paired_error(self, entry: Difference, error: float, method: str, metric: Metric) -> None:
        if entry.difference is None:
            return
        if error > _NO_SPREAD:
            width = metric.bounds[1] - metric.bounds[0]
            half = self._half_width(error, method)
            entry.ci = formulas.clipped(entry.difference, half, (-width, width))
            entry.ci_method, entry.standard_error = method, error
            entry.p_method = "delong_z" if self._is_normal(method) else f"{method}_t"
            entry.p_value = (
                formulas.normal_p(entry.difference, error)
                if self._is_normal(method)
                else student.two_sided_p(entry.difference / error, self.freedom)
            )
        else:
            _no_interval(entry, "too_few" if math.isnan(error) else "no_spread")
            if entry.difference == 0 and not math.isnan(error):
                entry.p_value, entry.p_method = 1.0, "sign"
