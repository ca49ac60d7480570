"""Small configs whose truth and predictions share one table."""

import numpy as np
import polars as pl


def table(name="rows.csv", **columns):
    frame = pl.DataFrame(columns)
    (frame if "id" in columns else frame.with_row_index("id")).write_csv(name)
    return name


def binary(label, score, **columns):
    path = table(label=label, score=score, **columns)
    return {"task": "binary", "truth": path, "predictions": path, "intervals": {"resamples": 50}}


def multiclass(truth, predicted, **columns):
    return {
        "task": "multiclass",
        "truth": table("truth.csv", label=list(truth), **columns),
        "predictions": table("predictions.csv", label=list(predicted)),
        "intervals": {"resamples": 50},
    }


def scored(size, seed=0):
    """Labels, and probabilities with many ties."""
    rng = np.random.RandomState(seed)
    label = (np.arange(size) % 3 == 0).astype(int)
    return label, (1 / (1 + np.exp(-rng.normal(1.5 * label - 0.75)))).round(2)
