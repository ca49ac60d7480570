"""Chooses each metric's interval and test, as in the tables of docs/statistics.md, and makes it.

The choice rests on what the metric declares, on the design and on the method that the user named.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from evalpipe.metrics.arrays import Floats, totals
from evalpipe.metrics.evidence import Evidence
from evalpipe.metrics.metric import Metric
from evalpipe.model.results import Difference, Value
from evalpipe.model.wording import reason_text
from evalpipe.parallel.executor import Executor
from evalpipe.stats import formulas
from evalpipe.stats.distributions import normal_p, student_p, t_for
from evalpipe.stats.formulas import Interval
from evalpipe.stats.resampling import Sampling, bootstrap_values
from evalpipe.stats.standard_errors import StandardErrors
from evalpipe.stats.units import Size, Units

# Relative to the metric's scale, so that no result depends on its unit.
_ROUNDING = 1e-12
_WITHOUT_STANDARD_ERROR = {
    "wilson", "clopper_pearson", "tango", "percentile", "order_statistics", "woodruff",
    "log_ratio", "rates_mover",
}  # fmt: skip

Entry = Value | Difference


def suits(method: str, metric: Metric, has_plain_rows: bool) -> bool:
    """Whether a user can name this method. Plain rows have neither groups nor sampling weights."""
    if method in ("wilson", "clopper_pearson"):
        return metric.proportion is not None
    if method == "delong":
        return has_plain_rows and metric.influence is not None and metric.influence.method == method
    return True


class Estimator:
    """Gives intervals to a model's values, and to its differences from the other `models`."""

    def __init__(
        self,
        models: Sequence[Evidence],
        metrics: Sequence[Metric],
        sampling: Sampling,
        executor: Executor,
        units: Units,
    ) -> None:
        self.models, self.sampling, self.executor = models, sampling, executor
        self.has_plain_rows = sampling.groups is None and models[0].sample_weights() is None
        metrics = [m for m in metrics if not np.isnan(m.compute(models[0].plain)).all()]

        def needs_error(metric: Metric) -> bool:
            methods = [self.for_value(metric), self.for_difference(metric)][: len(models)]
            return not _WITHOUT_STANDARD_ERROR.issuperset(methods)

        self.errors = StandardErrors(models, [*filter(needs_error, metrics)], sampling, executor)
        self.units = [
            [
                units
                if model is units.evidence and groups is units.groups
                else Units(model, groups)
                for groups in self.errors.groupings
            ]
            for model in models
        ]
        resampled = [metric for metric in metrics if self.named(metric) == "percentile"]
        self.resampled = (
            bootstrap_values(models, resampled, sampling, executor) if resampled else {}
        )

    def named(self, metric: Metric) -> str | None:
        method = self.sampling.methods.get(metric.name)
        return method if method and suits(method, metric, self.has_plain_rows) else None

    def for_value(self, metric: Metric) -> str:
        named = self.named(metric)
        if named in ("delong", "percentile", "t"):
            return named
        if self._counts_rows(metric):
            return named or "wilson"
        if named == "clopper_pearson":
            return "korn_graubard"
        if metric.quantile:
            return "order_statistics" if self.has_plain_rows else "woodruff"
        if metric.rate_ratio:
            return "log_ratio" if self.has_plain_rows else "rates_mover"
        return ("t", "log_t", "effective_wilson")[sum(map(math.isfinite, metric.bounds))]

    def for_difference(self, metric: Metric) -> str:
        named = self.named(metric)
        if named in ("delong", "percentile"):
            return named
        is_paired_count = self._counts_rows(metric) and metric.proportion and metric.proportion.both
        return "tango" if is_paired_count and named != "t" else "paired_t"

    def fill(
        self, metric: Metric, values: list[Value], differences: list[list[Difference]]
    ) -> None:
        for index, value in enumerate(values):
            if value.value is not None:
                self._of_value(metric, value, value.value, index)
        for row, entries in enumerate(differences, 1):
            defined = [
                (i, e, e.difference) for i, e in enumerate(entries) if e.difference is not None
            ]
            if defined and self.for_difference(metric) == "tango":
                counts = self._paired_counts(metric, row)
                for index, entry, _ in defined:
                    self._tango(entry, *counts[index])
            else:
                for index, entry, difference in defined:
                    self._of_difference(metric, entry, difference, row, index)

    def bias(self, metric: Metric) -> float | None:
        """How far resampling finds an overall value to read high, on a test set of this size."""
        spreads = self.errors.spreads.get(metric.key)
        return float(spreads[0].bias[0, 0]) if spreads and spreads[0].bias is not None else None

    def _counts_rows(self, metric: Metric) -> bool:
        return self.has_plain_rows and bool(metric.proportion and metric.proportion.independent)

    def _of_value(self, metric: Metric, entry: Value, value: float, index: int) -> None:
        method, level, z = self.for_value(metric), self.sampling.level, self.sampling.z
        sizes = [units.behind(metric)[index] for units in self.units[0]]
        entry.ci_method, entry.units = method, sizes[0].units
        if method in ("wilson", "clopper_pearson"):
            assert entry.numerator is not None and entry.denominator
            entry.units = entry.denominator
            entry.ci = (
                formulas.wilson(value, entry.denominator, z)
                if method == "wilson"
                else formulas.clopper_pearson(entry.numerator, entry.denominator, level)
            )
        elif method == "percentile":
            self._percentile(entry, self.resampled[metric.key][:, 0, index])
        elif method in ("order_statistics", "woodruff"):
            self._of_quantile(metric, entry, value)
        elif method in ("log_ratio", "rates_mover"):
            self._of_ratio(metric, entry)
        elif method in ("effective_wilson", "korn_graubard"):
            self._on_effective_size(
                metric, entry, value, self._error(metric, entry, 0, index, sizes)
            )
        elif (error := self._error(metric, entry, 0, index, sizes)) is not None:
            half = self._critical(entry) * error
            entry.ci = value - half, value + half
            if method == "delong":
                entry.ci = _within(entry.ci, metric.bounds)
            elif method == "log_t":
                entry.ci = formulas.on_log_scale(value, half, *filter(math.isfinite, metric.bounds))
        is_default = self.named(metric) is None or method == "effective_wilson"
        if is_default and not metric.quantile:
            self._allow_for_unseen(entry, value, _extremes(metric, sizes[0]))
        _explain_absence(entry)

    def _error(
        self, metric: Metric, entry: Entry, row: int, index: int, sizes: Sequence[Size]
    ) -> float | None:
        """Records the standard error with its source and degrees of freedom, and returns it."""
        error, units = self.errors.of(metric, row, index, sizes), entry.units or 0
        if math.isnan(error) or sizes[0].count < 2:
            return None
        numbers = [entry.value] if isinstance(entry, Value) else [entry.baseline, entry.difference]
        scale = max(
            abs(x) for x in (*numbers, *metric.bounds) if x is not None and math.isfinite(x)
        )
        entry.standard_error = error if error > _ROUNDING * scale else 0.0
        entry.se_method = self.errors.source(metric)
        if entry.standard_error and entry.ci_method != "delong":
            resamples = self.errors.spreads[metric.key][0].resamples
            entry.degrees_of_freedom = max(min(units, resamples or units) - 1, 1)
        return entry.standard_error

    def _critical(self, entry: Entry) -> float:
        freedom = entry.degrees_of_freedom
        return t_for(self.sampling.level, freedom) if freedom else self.sampling.z

    def _on_effective_size(
        self, metric: Metric, entry: Value, value: float, error: float | None
    ) -> None:
        """As a proportion of the number of trials that would give this standard error."""
        low, width = metric.bounds[0], metric.bounds[1] - metric.bounds[0]
        rate = min(max((value - low) / width, 0.0), 1.0)
        if error and 0 < rate < 1:
            entry.n_effective = rate * (1 - rate) / (error / width) ** 2
        else:
            entry.n_effective, entry.degrees_of_freedom = float(entry.units or 1), None
        if entry.ci_method == "korn_graubard":
            trials = entry.n_effective * (self.sampling.z / self._critical(entry)) ** 2
            ends = formulas.clopper_pearson(rate * trials, trials, self.sampling.level)
        else:
            ends = formulas.wilson(rate, entry.n_effective, self._critical(entry))
        entry.ci = low + width * ends[0], low + width * ends[1]

    def _allow_for_unseen(self, entry: Entry, value: float, extremes: Interval) -> None:
        """The sample-size rule. Where the units show no spread, its bounds are the interval."""
        extremes = min(extremes[0], value), max(extremes[1], value)
        bounds = formulas.sample_size_bounds(value, entry.units or 1, extremes, self.sampling.z)
        shows_no_spread = entry.ci_method in ("log_t", "paired_t") and not entry.standard_error
        if shows_no_spread and all(map(math.isfinite, extremes)):
            entry.ci = bounds
        if entry.ci:
            wider = min(bounds[0], entry.ci[0]), max(bounds[1], entry.ci[1])
            if wider[1] - wider[0] > (entry.ci[1] - entry.ci[0]) * (1 + 1e-9):
                entry.sample_size_bounds = wider

    def _percentile(self, entry: Entry, resampled: Floats) -> None:
        values = np.sort(resampled[~np.isnan(resampled)])
        rank = formulas.percentile_rank(len(values), self.sampling.level)
        if rank < 1 or (entry.units or 0) < 2:
            return
        entry.ci = float(values[rank - 1]), float(values[-rank])
        if isinstance(entry, Difference):
            beyond = min(np.count_nonzero(values <= 0), np.count_nonzero(values >= 0))
            entry.p_value = min(2 * (int(beyond) + 1) / (len(values) + 1), 1.0)
            entry.p_method = "percentile"

    def _of_quantile(self, metric: Metric, entry: Value, value: float) -> None:
        """With groups or weights, the ranks are those for the effective number of samples."""
        assert metric.quantile is not None
        probability, level = metric.quantile.probability, self.sampling.level
        if not 0 < probability < 1:
            entry.ci_reason_code = "extreme_value"
            return
        values = metric.quantile.values(self.models[0].plain)
        weights = self.models[0].sample_weights()
        weights = np.ones(len(values)) if weights is None else weights
        trials, units = len(values), entry.units or 1
        if not self.has_plain_rows:
            below = np.average(values <= value, weights=weights)
            moves = ((values <= value) - below) * weights / weights.sum()
            groups = self.sampling.groups
            variance = ((moves if groups is None else totals(groups, moves, 0)) ** 2).sum()
            effective = float(units)
            if variance > _ROUNDING**2 and units > 1:
                effective = below * (1 - below) / variance * (units - 1) / units
                effective *= (self.sampling.z / t_for(level, units - 1)) ** 2
            trials = min(int(effective), trials)
            entry.n_effective = float(trials)
        if ranks := formulas.order_statistics(probability, trials, level):
            order = np.argsort(values)
            reached = np.cumsum(weights[order]) / weights.sum() * trials
            # The first value past the ranks below the lower one, and the first to reach the upper.
            places = np.searchsorted(reached, [ranks[0] - 1 + 1e-6, ranks[1] - 1e-6])
            low, high = values[order[places]]
            entry.ci = min(float(low), value), max(float(high), value)

    def _of_ratio(self, metric: Metric, entry: Value) -> None:
        """The log method has no answer for an empty cell, so MOVER then takes its place."""
        assert metric.rate_ratio is not None
        model, rates = self.models[0], [metric.rate_ratio.top, metric.rate_ratio.bottom]
        sampling = replace(self.sampling, methods={})
        estimator = Estimator([model], rates, sampling, self.executor, self.units[0][0])
        top, bottom = (values_with_counts(rate, model)[0] for rate in rates)
        counts = [(rate.numerator or 0, rate.denominator or 0) for rate in (top, bottom)]
        if self.has_plain_rows and all(0 < hits < trials for hits, trials in counts):
            ends = formulas.log_ratio(counts[0], counts[1], sampling.z)
        else:
            for rate, value in zip(rates, (top, bottom), strict=True):
                estimator.fill(rate, [value], [])
            assert top.ci and bottom.ci and top.value is not None and bottom.value is not None
            ends = formulas.mover_ratio(top.value, top.ci, bottom.value, bottom.ci)
            entry.ci_method = "rates_mover"
        entry.ci = metric.rate_ratio.to_metric(ends[0]), metric.rate_ratio.to_metric(ends[1])

    def _paired_counts(self, metric: Metric, row: int) -> list[list[int]]:
        """By class: the rows that only the model counts, those that only the baseline does, all."""
        proportion, ours, theirs = metric.proportion, self.models[0].plain, self.models[row].plain
        assert proportion is not None and proportion.both is not None
        (first, trials), (second, _) = proportion.parts(ours), proportion.parts(theirs)
        both = proportion.both(ours, theirs)
        columns = np.broadcast_arrays(np.atleast_1d(first - both), second - both, trials)
        counts: list[list[int]] = np.nan_to_num(columns).T.astype(np.int64).tolist()
        return counts

    def _tango(self, entry: Difference, only_model: int, only_baseline: int, trials: int) -> None:
        entry.ci = formulas.tango(only_model, only_baseline, trials, self.sampling.z)
        entry.ci_method, entry.units = "tango", trials
        entry.discordant = only_model, only_baseline
        entry.p_value, entry.p_method = formulas.mcnemar(*entry.discordant), "mcnemar_asymptotic"

    def _of_difference(
        self, metric: Metric, entry: Difference, difference: float, row: int, index: int
    ) -> None:
        sides = [[units.behind(metric)[index] for units in self.units[0]]]
        if metric.rests_on.holder not in ("truth", "samples"):
            sides.append([units.behind(metric)[index] for units in self.units[row]])
        sizes = min(sides, key=lambda side: side[0].units)
        entry.ci_method, entry.units = self.for_difference(metric), sizes[0].units
        if metric.quantile and metric.quantile.probability in (0, 1):
            entry.ci_reason_code = "extreme_value"  # resampling cannot show how an extreme varies
            return _explain_absence(entry)
        if entry.ci_method == "percentile":
            self._percentile(entry, self.resampled[metric.key][:, row, index])
            return _explain_absence(entry)
        error, width = (
            self._error(metric, entry, row, index, sizes),
            metric.bounds[1] - metric.bounds[0],
        )
        # Two ratios with the same empty cell show no spread, however uncertain they are.
        if error or (error is not None and not metric.rate_ratio):
            half, freedom = self._critical(entry) * error, entry.degrees_of_freedom
            entry.ci = _within((difference - half, difference + half), (-width, width))
            entry.p_value = float(difference == 0)
            if error:
                t = difference / error
                entry.p_value = student_p(t, freedom) if freedom else normal_p(t)
        if self.named(metric) not in ("delong", "t"):
            low, high = _extremes(metric, sizes[0])
            self._allow_for_unseen(entry, difference, (low - high, high - low))
            if not error and 0 < high - low < math.inf:
                # The test of which those bounds are the interval. For proportions it is McNemar's.
                entry.p_value = normal_p(math.sqrt(entry.units * abs(difference) / (high - low)))
        if entry.p_value is not None:
            entry.p_method = "delong_z" if entry.ci_method == "delong" else "paired_t"
        return _explain_absence(entry)


def values_with_counts(metric: Metric, evidence: Evidence) -> list[Value]:
    """One value, or one per class, without intervals."""
    is_unweighted, values = evidence.sample_weights() is None, []
    for index, number in enumerate(np.atleast_1d(metric.compute(evidence.plain)).tolist()):
        if math.isnan(number):
            code = metric.why_undefined(evidence.plain, index)
            values.append(Value(None, reason_text("en", code), code))
        else:
            values.append(Value(int(number) if metric.is_count and is_unweighted else number))
    if metric.proportion and is_unweighted:
        parts = np.broadcast_arrays(*map(np.atleast_1d, metric.proportion.parts(evidence.plain)))
        for value, above, below in zip(values, *parts, strict=True):
            if value.value is not None:
                value.numerator, value.denominator = int(above), int(below)
    return values


def _extremes(metric: Metric, size: Size) -> Interval:
    """The values that units which the test set lacks could give."""
    if metric.is_count:
        return 0.0, max(size.total, 1)
    return metric.bounds if metric.ceiling is None else (metric.bounds[0], metric.ceiling)


def _within(ends: Interval, bounds: Interval) -> Interval:
    return max(ends[0], bounds[0]), min(ends[1], bounds[1])


def _explain_absence(entry: Entry) -> None:
    if entry.ci is None:
        code = entry.ci_reason_code or ("no_spread" if entry.standard_error == 0 else "too_few")
        entry.ci_reason, entry.ci_reason_code = reason_text("en", code), code
