"""Each sample's labels, for the explorer. A confident disagreement makes its label a suspect."""

import math
from collections.abc import Mapping
from typing import Any

import polars as pl

from evalpipe.metrics.evidence import Tables
from evalpipe.model.items import Items
from evalpipe.tasks.rows.scores import to_probability


def label_items(tables: Tables, parameters: Mapping[str, Any]) -> Items:
    """The threshold can be lowered only if the scores of the true negatives were stored too."""
    cells, name = tables["labels"], pl.col("class")
    has_decisions = "predicted" in cells
    if not has_decisions:
        cells = cells.with_columns(predicted=False)
    if "scores" in tables:
        listed = cells.drop("score").with_columns(listed=True)
        cells = tables["scores"].join(listed, ["sample", "class"], "left", maintain_order="left")
        is_listed = pl.col("listed").is_not_null()
        cells = cells.with_columns(truth=pl.when(is_listed).then("truth").otherwise(False))
    rows = cells.filter(pl.col("truth").is_not_null()).with_columns(
        taken=pl.col("predicted").fill_null(False),
        is_wrong=pl.col("truth") != pl.col("predicted").fill_null(False),
        truth=pl.when("truth").then(name),
        predicted=name,
    )
    if "weight" in (samples := tables["samples"]):
        rows = rows.with_columns(weight=samples["weight"].gather(rows["sample"]))
    if "score" in rows:
        scores = rows["score"].cast(pl.Float64).to_numpy()
        rows = rows.with_columns(score=to_probability(scores, parameters["scores"]))
    threshold, by_class = parameters.get("threshold"), parameters.get("class_thresholds")
    if threshold is not None or by_class:
        cut = name.replace_strict(by_class or {}, default=threshold, return_dtype=pl.Float64)
        rows = rows.with_columns(suspicion=pl.when("is_wrong").then((pl.col("score") - cut).abs()))
    lowest = None
    if "scores" not in tables:
        lowest = math.inf if threshold is None else max([threshold, *(by_class or {}).values()])
    return Items.of(
        rows,
        threshold=threshold,
        class_thresholds=bool(by_class),
        has_decisions=has_decisions,
        lowest_threshold=lowest,
    )
