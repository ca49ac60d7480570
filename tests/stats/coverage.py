"""How often a limit equal to the true value passes under the interval rule.

python -m tests.stats.coverage [CASE ...] [--trials N]
"""

import argparse
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.optimize import brentq

from evalpipe.stats.measure import measure
from evalpipe.stats.resampling import Sampling
from tests.stats.cases import CASES
from tests.stats.populations import Design

DESIGNS = (Design(30), Design(300), Design(100, grouped=True))


@dataclass(frozen=True)
class Trials:
    truth: float
    values: np.ndarray
    intervals: np.ndarray  # NaN where there is none, which neither passes nor covers
    bounds: np.ndarray  # the intervals, widened by the sample-size rule
    lower_is_better: bool = False

    @property
    def passing(self):
        if self.lower_is_better:
            return np.mean(self.bounds[:, 1] <= self.truth)
        return np.mean(self.bounds[:, 0] >= self.truth)

    @property
    def covering(self):
        return np.mean((self.intervals[:, 0] <= self.truth) & (self.truth <= self.intervals[:, 1]))

    @property
    def width(self):
        return np.nanmedian(self.intervals[:, 1] - self.intervals[:, 0])


def _measured(case, design, skills, seed, sampling=None):
    """The case's values, or its differences when there are two skills."""
    rng = np.random.RandomState(np.random.PCG64([design.positives, design.grouped, seed]))
    (model, *rivals), catalogue = case.population(rng, design, skills)
    keys = {(name, of_class is not None) for name, of_class in case.judged}
    metrics = [metric for metric in catalogue.metrics if metric.key in keys]
    if sampling:
        sampling = sampling(design.groups(len(model)))
    found = measure(model, metrics, dict(zip("b", rivals, strict=False)), sampling, keys)
    if rivals:
        overall, by_class = found.comparisons["b"].metrics, found.comparisons["b"].classes
    else:
        overall, by_class = found.metrics, {k: v.metrics for k, v in found.classes.items()}
    return [(overall if c is None else by_class[c])[name] for name, c in case.judged]


@cache
def _endless(case, skill):
    return np.array([e.value for e in _measured(case, Design(case.endless), [skill], 0)])


@cache
def skill_for(case, value):
    return brentq(lambda skill: _endless(case, skill)[0] - value, -1, 9, xtol=2e-3)


def simulate(case, design, value, trials, use_groups=True):
    """One `Trials` for each thing that the case judges."""
    skills = [skill_for(case, value)]
    truths = _endless(case, skills[0])
    if case.margin is not None:
        skills.insert(0, skill_for(case, value - case.margin))
        truths = _endless(case, skills[0]) - truths

    def trial(seed):
        def sampling(groups):
            return Sampling(0.95, case.resamples, seed, groups if use_groups else None)

        return _measured(case, design, skills, seed + 1, sampling)

    found = []
    for truth, entries in zip(truths, zip(*map(trial, range(trials)), strict=True), strict=True):
        field = "value" if case.margin is None else "difference"
        values = np.array([getattr(entry, field) for entry in entries], float)
        defined = ~np.isnan(values)
        if case.truth_is_mean and case.margin is None:
            truth = values[defined].mean()
        kept = (ends[defined] for ends in limits_of(entries))
        found.append(Trials(truth, values[defined], *kept, case.lower_is_better))
    return found


def limits_of(entries):
    """The intervals, and the limits that decide under the interval rule."""
    none = (np.nan, np.nan)
    return (
        np.array([entry.ci or none for entry in entries]),
        np.array([entry.sample_size_bounds or entry.ci or none for entry in entries]),
    )


def table(name, trials):
    """One line for each metric of a case, with a cell for each design."""
    case = CASES[name]
    designs = case.designs or DESIGNS
    found = [[simulate(case, d, v, trials or case.trials) for v in case.values] for d in designs]
    for position, (metric, of_class) in enumerate(case.judged):
        cells = [
            " / ".join(f"{100 * by_metric[position].passing:.1f}" for by_metric in by_value)
            for by_value in found
        ]
        shown = metric if of_class is None else f"{metric}, one class"
        yield f"| {name} | {shown} | {' | '.join(cells)} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", metavar="CASE", help="; ".join(CASES))
    parser.add_argument("--trials", type=int)
    options = parser.parse_args()
    print("False passes (%) at each true value, for 30 positives, 300, and 100 in 40 groups.")
    for name in options.cases or CASES:
        for line in table(name, options.trials):
            print(line, flush=True)


if __name__ == "__main__":
    main()
