"""How often nominal 95% intervals cover, and how often paired tests reject a true null.

python -m tests.stats.coverage [METRIC ...] [--trials N] [--resamples N]
"""

import argparse
from dataclasses import dataclass

import numpy as np

from evalpipe.stats.measure import measure
from evalpipe.stats.resampling import Sampling
from tests.stats.populations import Design, boxes, labels, pixels, rare_boxes, scores

_ROWS = [Design(100), Design(2000), Design(400, 10), Design(100, 10)]
_IMAGES = [Design(50), Design(500), Design(200, 5), Design(50, 5)]
# Metric: its population, the designs, and a size that stands in for an endless test set.
CASES = {
    "accuracy": (labels, _ROWS, 2_000_000),
    "f1_macro": (labels, _ROWS, 2_000_000),
    "roc_auc": (scores, _ROWS, 2_000_000),
    "map": (boxes, _IMAGES, 100_000),
    "miou": (pixels, _IMAGES, 500_000),
    "map, 80 classes": (rare_boxes, [Design(200)], 200_000),
}


@dataclass(frozen=True)
class Trials:
    method: str
    values: np.ndarray
    intervals: np.ndarray  # NaN where there is none, which counts as a miss
    p_values: np.ndarray

    def covering(self, target):
        return np.mean((self.intervals[:, 0] <= target) & (target <= self.intervals[:, 1]))

    @property
    def rejecting(self):
        return np.mean(self.p_values < 0.05)


def _draw(name, design, *seed):
    rng = np.random.RandomState([design.size, design.group_size, *seed])
    models, catalogue = CASES[name][0](rng, design)
    return models, catalogue.select([name.partition(",")[0]])[0]


def endless_value(name):
    models, metric = _draw(name, Design(CASES[name][2]))
    return np.mean([metric.compute(model.plain) for model in models])


def simulate(name, design, trials, resamples, use_groups=True):
    values, p_values = [], []
    for trial in range(trials):
        (model, rival), metric = _draw(name, design, trial)
        sampling = Sampling(0.95, resamples, trial, design.groups if use_groups else None)
        found = measure(model, [metric], {"rival": rival}, sampling, {metric.key})
        values.append(found.metrics[metric.name])
        p_values.append(found.comparisons["rival"].metrics[metric.name].p_value)
    methods = [value.ci_method for value in values]
    return Trials(
        max(methods, key=methods.count),
        np.array([value.value for value in values], float),
        np.array([value.ci or (np.nan, np.nan) for value in values]),
        np.array(p_values, float),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("metrics", nargs="*", metavar="METRIC", help="; ".join(CASES))
    parser.add_argument("--trials", type=int, default=500)
    parser.add_argument("--resamples", type=int, default=100)
    options = parser.parse_args()
    print(
        "| Metric | Samples | Method | Covers the mean at this size | Covers the endless value "
        "| Paired test rejects |\n|---|---|---|--:|--:|--:|"
    )
    for name in options.metrics or CASES:
        endless = endless_value(name)
        for design in CASES[name][1]:
            found = simulate(name, design, options.trials, options.resamples)
            groups = "" if design.groups is None else f" in {design.groups[-1] + 1} groups"
            rates = found.covering(found.values.mean()), found.covering(endless), found.rejecting
            cells = [name, f"{design.size:,}{groups}", found.method]
            print("|", " | ".join([*cells, *(f"{rate:.1%}" for rate in rates)]), "|", flush=True)


if __name__ == "__main__":
    main()
