"""False passes of clinical statistics, grades, sampling weights and gaps, at both limits.

python -m tests.stats.clinical_coverage [CASE ...] [--trials N]
"""

import argparse
from functools import cache, partial
from statistics import NormalDist

import numpy as np
import polars as pl
from scipy.special import expit

from evalpipe.stats.measure import measure
from evalpipe.stats.resampling import Sampling
from evalpipe.stats.slices import gaps_between
from evalpipe.tasks.classification.catalogue import binary_catalogue
from evalpipe.tasks.classification.evidence import ClassEvidence
from evalpipe.tasks.classification.grade_metrics import grade_metrics
from tests.stats.coverage import DESIGNS, Trials, limits_of
from tests.stats.populations import Design

ENDLESS, DRAWS = Design(300_000), 50
CLINICAL = (
    "lr_positive", "lr_negative", "precision_at_prevalence_0.01", "kappa", "calibration_slope",
    "calibration_intercept", "net_benefit_0.2", "partial_auc_0.1", "specificity_at_recall_0.9",
)  # fmt: skip
WEIGHTED = ("recall", "specificity", "precision", "roc_auc", "average_precision")


def _binary(truth, logits, weights=None):
    ids = pl.Series(np.arange(len(truth)))
    samples = ClassEvidence(ids, ["0", "1"], truth, None, "logit", 1, logits)
    samples.threshold, samples.weights = 0.5, weights
    return samples.decided()


@cache
def _binary_metrics(names):
    example = _binary(np.ones(1, int), np.ones(1))
    catalogue = binary_catalogue(example, [("recall", 0.9)], named=names)
    return [metric for metric in catalogue.select(names) if not metric.per_class]


def _patients(rng, design, size):
    """A quarter are positive. The risks are calibrated, with an AUC of 0.92."""
    truth = (design.noise(rng, size) > 0.6745).astype(np.int64)
    return truth, 2 * (design.noise(rng, size) + 2 * truth - 1) - np.log(3)


def _measured(evidence, metrics, sampling):
    found = measure(evidence, metrics, None, sampling(len(evidence)), {m.key for m in metrics})
    return found.metrics


def clinical(rng, design, sampling):
    evidence = _binary(*_patients(rng, design, 4 * design.positives))
    return _measured(evidence, _binary_metrics(CLINICAL), sampling)


def weighted(rng, design, sampling):
    """Those who score low are five times less likely to be verified, and weigh as much more."""
    truth, logits = _patients(rng, design, 7 * design.positives)
    chance = 0.2 + 0.8 * expit(2 * (logits + 1))
    kept = np.flatnonzero(rng.uniform(size=len(truth)) < chance)
    evidence = _binary(truth[kept], logits[kept], 1 / chance[kept])
    whole = sampling(len(truth))
    return _measured(evidence, _binary_metrics(WEIGHTED), lambda _: whole and whole.take(kept))


def grades(rng, design, sampling):
    """Five grades, of which half are the lowest. One answer in fifty is any grade at all."""
    size, cuts = design.positives, [0, 0.4, 1.0, 1.5]
    severity = design.noise(rng, size)
    seen = np.searchsorted(cuts, severity + 0.3 * design.noise(rng, size))
    predicted = np.where(rng.uniform(size=size) < 0.02, rng.randint(0, 5, size), seen)
    ids, truth = pl.Series(np.arange(size)), np.searchsorted(cuts, severity)
    evidence = ClassEvidence(ids, list("01234"), truth, predicted)
    return _measured(evidence, grade_metrics(evidence.classes)[:3], sampling)


def gap(rng, design, sampling, recalls):
    """Each slice has as many positives as the design says."""
    size, slices = design.positives, len(recalls)
    ease = np.repeat([NormalDist().inv_cdf(recall) for recall in recalls], size)
    evidence = _binary(np.ones(size * slices, int), ease + design.noise(rng, size * slices))
    members = {str(i): np.arange(i * size, (i + 1) * size) for i in range(slices)}
    wanted = [(_binary_metrics(("recall",))[0], None)]
    whole = sampling(len(evidence))
    parts = {name: (evidence.take(rows), whole.take(rows)) for name, rows in members.items()}
    [found] = gaps_between("", parts, wanted, whole)
    return {"recall": found}


GAPS = {
    "gap, 2 slices": (0.85, 0.9),
    "gap, 6 slices, one worse": (0.8, *[0.9] * 5),
    "gap, 6 equal slices": (0.9,) * 6,
}
CASES = {"clinical": clinical, "weights": weighted, "grades": grades} | {
    name: partial(gap, recalls=recalls) for name, recalls in GAPS.items()
}


@cache
def true_values(name):
    if name in GAPS:
        return {"recall": np.ptp(GAPS[name])}
    found = CASES[name](np.random.RandomState(0), ENDLESS, lambda _: None)
    return {metric: entry.value for metric, entry in found.items()}


def simulate(name, design, trials):
    def trial(seed):
        rng = np.random.RandomState(np.random.PCG64([design.positives, seed]))
        return CASES[name](
            rng, design, lambda size: Sampling(0.95, DRAWS, seed, design.groups(size))
        )

    runs, found = [trial(seed) for seed in range(trials)], {}
    for metric, truth in true_values(name).items():
        entries = [run[metric] for run in runs if run[metric].value is not None]
        found[metric] = Trials(truth, np.array([e.value for e in entries]), *limits_of(entries))
    return found


def outside(found):
    """How often a `min` at the true value passes, and how often a `max` does."""
    low, high = found.bounds.T
    return np.mean(low > found.truth), np.mean(high < found.truth)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", metavar="CASE", help="; ".join(CASES))
    parser.add_argument("--trials", type=int, default=1000)
    options = parser.parse_args()
    print("Each cell: false passes of a `min` (%) / of a `max` (%) / median width.")
    for name in options.cases or CASES:
        columns = [simulate(name, design, options.trials) for design in DESIGNS]
        for metric, truth in true_values(name).items():
            cells = [
                "{:.1f} / {:.1f} / {:.3f}".format(
                    *np.multiply(outside(c[metric]), 100), c[metric].width
                )
                for c in columns
            ]
            print(f"| {name} | {metric} | {truth:.2f} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
