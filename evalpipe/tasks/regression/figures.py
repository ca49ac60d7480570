"""Predicted against true values, the Bland–Altman plot, and the largest errors."""

import math

import numpy as np

from evalpipe.metrics.arrays import Floats, Ints, evenly
from evalpipe.model.results.diagnostics import DataTable, Diagnostic
from evalpipe.tasks.regression.metrics import Predictions, bias

MOST_ERRORS = 20
MOST_POINTS = 1500
_COVERS_95_PERCENT = 1.96


def figures(evidence: Predictions) -> list[Diagnostic]:
    truth, predicted, error = evidence.truth, evidence.predicted, evidence.error
    largest = _largest_errors(evidence)
    shown = np.union1d(evenly(len(evidence), MOST_POINTS), largest)

    def scatter(name: str, **columns: Floats) -> DataTable:
        rows = np.column_stack(list(columns.values())).tolist()
        table = DataTable(name, "agreement", list(columns), rows, "scatter", tabulated=False)
        table.unit, table.details = evidence.unit, {"shown": len(shown), "total": len(evidence)}
        return table

    against = scatter(
        "predicted_against_true", true_value=truth[shown], predicted_value=predicted[shown]
    )
    against.chart = "agreement"
    means = (truth[shown] + predicted[shown]) / 2
    bland_altman = scatter("bland_altman", mean_of_both=means, signed_error=error[shown])
    bland_altman.levels = limits_of_agreement(evidence)
    rows = (
        {
            "id": str(evidence.ids[at]),
            "true_value": float(truth[at]),
            "predicted_value": float(predicted[at]),
            "signed_error": float(error[at]),
        }
        for at in largest.tolist()
    )
    listed = DataTable.of("largest_errors", rows, section="failures", unit=evidence.unit)
    return [against, bland_altman, listed]


def limits_of_agreement(evidence: Predictions) -> dict[str, float]:
    """The bias ± 1.96 standard deviations of the errors (Bland and Altman 1986)."""
    tally, size = evidence.plain, len(evidence)
    if size < 2:
        return {}
    variance = tally.mean(tally.centred(evidence.error) ** 2) * size / (size - 1)
    middle, half = bias(tally), _COVERS_95_PERCENT * math.sqrt(variance)
    return {"upper_agreement": middle + half, "bias": middle, "lower_agreement": middle - half}


def _largest_errors(evidence: Predictions) -> Ints:
    """The largest first. Of equal ones, the earlier."""
    errors, most = evidence.absolute_error, min(MOST_ERRORS, len(evidence))
    candidates = np.flatnonzero((errors >= np.partition(errors, -most)[-most]) & (errors > 0))
    return candidates[np.argsort(-errors[candidates], kind="stable")[:most]]
