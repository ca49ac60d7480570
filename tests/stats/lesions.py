"""A simulated test set for the metrics by case, in the form of `populations`."""

import numpy as np
import polars as pl

from evalpipe.tasks.segmentation.cases import CaseEvidence, case_rows
from evalpipe.tasks.segmentation.evidence import PixelEvidence
from evalpipe.tasks.segmentation.metrics import case_catalogue

DIAGONAL = 373.0  # of 240 × 240 × 155 mm


def lesions(rng, design, skills):
    """One lesion a case. The hardest are missed whole, which costs Dice 0 and the diagonal."""
    size = design.positives
    ids, area = pl.Series(np.arange(size)), np.ceil(rng.lognormal(8, 1, size)).astype(np.int64)
    by_case = dict.fromkeys(("diagonal_mm", "penalty_mm"), np.full(size, DIAGONAL))

    def model(ease):
        found = np.where(ease < 0, 0, rng.binomial(area, 1 / (1 + np.exp(-ease))))
        sample, labels = np.tile(np.arange(size), 2), np.repeat([0, 1], size)
        cells = PixelEvidence(
            ids, ["lesion"], sample, 0 * labels, labels, np.append(found, area - found)
        )
        hd95 = np.where(found == 0, np.nan, np.exp(2.5 - ease / 2))
        return CaseEvidence(cells, cells.classes, case_rows(cells) | {"hd95": hd95}, by_case)

    models = [model(ease) for ease in design.ease(rng, size, skills)]
    return models, case_catalogue(models[0])
