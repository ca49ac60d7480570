"""Classified samples, for the explorer. A confident disagreement makes its label a suspect."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from evalpipe.metrics.items import Items
from evalpipe.tasks.rows.scores import to_probability

_WRONG = pl.col("truth") != pl.col("predicted")


def binary_items(samples: pl.DataFrame, classes: list[str], settled: Mapping[str, Any]) -> Items:
    positive = settled["positive"]
    if "score" not in samples:
        return Items.of(samples, positive=positive)
    shown = to_probability(samples["score"].to_numpy(), settled["scores"])
    threshold, score = settled.get("threshold"), pl.col("score")
    rows = samples.with_columns(score=shown)
    if threshold is None:
        rows = rows.with_columns(taken=False)
    else:
        suspicion = pl.when(_WRONG).then((score - threshold).abs())
        rows = rows.with_columns(taken=pl.col("predicted") == positive, suspicion=suspicion)
    other = next(name for name in classes if name != positive)
    rows = rows.with_columns(predicted=pl.lit(positive), otherwise=pl.lit(other))
    return Items.of(rows, threshold=threshold, positive=positive)


def multiclass_items(samples: pl.DataFrame) -> Items:
    if "truth_score" in samples:
        margin = pl.col("score") - pl.col("truth_score")
        samples = samples.with_columns(suspicion=pl.when(_WRONG).then(margin))
    return Items.of(samples)
