"""Classified samples, for the explorer. A confident disagreement makes its label a suspect."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from evalpipe.model.items import Items
from evalpipe.tasks.rows.scores import to_probability

_WRONG = pl.col("truth") != pl.col("predicted")


def binary_items(samples: pl.DataFrame, classes: list[str], parameters: Mapping[str, Any]) -> Items:
    positive = parameters["positive"]
    if "score" not in samples:
        return Items.of(samples, positive=positive)
    shown = to_probability(samples["score"].to_numpy(), parameters["scores"])
    threshold, score = parameters.get("threshold"), pl.col("score")
    rows = samples.with_columns(score=shown)
    has_decisions = "predicted" in samples
    rows = rows.with_columns(taken=pl.col("predicted") == positive if has_decisions else False)
    if has_decisions and threshold is not None:
        rows = rows.with_columns(suspicion=pl.when(_WRONG).then((score - threshold).abs()))
    other = next(name for name in classes if name != positive)
    rows = rows.with_columns(predicted=pl.lit(positive), otherwise=pl.lit(other))
    return Items.of(rows, threshold=threshold, has_decisions=has_decisions, positive=positive)


def multiclass_items(samples: pl.DataFrame) -> Items:
    if "truth_score" in samples:
        margin = pl.col("score") - pl.col("truth_score")
        samples = samples.with_columns(suspicion=pl.when(_WRONG).then(margin))
    return Items.of(samples)
