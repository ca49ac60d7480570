"""Simulated multi-label test sets. See populations.py."""

import numpy as np
import polars as pl

from evalpipe.tasks.multilabel.evidence import LabelEvidence
from evalpipe.tasks.multilabel.metrics import multilabel_catalogue

# The normal quantiles above which 10, 20, 30 and 40% of the samples lie.
_CUTS = np.array([1.2816, 0.8416, 0.5244, 0.2533])


def several_labels(rng, design, skills):
    """Ten samples for each positive of the rarest of four labels, with scores cut at 0.

    Labels go together, and a sample that is hard for one label is hard for the others.
    """
    size = 10 * design.positives

    def related():
        shared = design.noise(rng, size)
        return np.array([shared + design.noise(rng, size) for _ in _CUTS]) / np.sqrt(2)

    truth, ids, models = related() > _CUTS[:, None], pl.Series(np.arange(size)), []
    for skill in skills:
        scores = np.where(truth, 1, -1) * (skill + related())
        models.append(LabelEvidence(ids, list("0123"), truth, scores > 0, "raw", scores=scores))
    return models, multilabel_catalogue(models[0])
