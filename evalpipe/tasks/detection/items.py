"""Objects and detections, for the explorer."""

import polars as pl

from evalpipe.metrics.evidence import Tables
from evalpipe.metrics.items import Items

_BOX = ("x", "y", "w", "h")


def object_items(tables: Tables, threshold: float | None) -> Items:
    """An object carries its hit's count, so a detection that hit is only drawn.

    A confident detection on nothing may have found an object that was never labelled, and a
    well-placed one of another class may have found a wrong label.
    """
    # A baseline's tables have no kinds of error.
    objects, detections = (
        table.with_columns(pl.lit(None, pl.String).alias(c) for c in wanted if c not in table)
        for table, wanted in (
            (tables["objects"], ("error", "predicted_class")),
            (tables["detections"], ("error", "true_class")),
        )
    )
    outcome, name = pl.col("outcome"), pl.col("class")
    kind = pl.when(outcome == "ignored").then(pl.lit("ignored")).otherwise("error")
    takers = detections.select(detection_row="row", score="score")
    of_objects = objects.join(takers, on="detection_row", how="left", maintain_order="left").select(
        "sample",
        "score",
        *_BOX,
        truth=name,
        predicted=pl.when(pl.col("score").is_not_null()).then(name),
        taken=outcome == "tp",
        weight=(outcome != "ignored").cast(pl.Float64),
        kind=kind,
        confused_with=pl.when(pl.col("predicted_class") != name).then("predicted_class"),
        side=pl.lit("truth"),
    )
    of_detections = detections.select(
        "sample",
        "score",
        *_BOX,
        truth=pl.when(outcome == "tp").then(name),
        predicted=name,
        taken="counted",
        weight=(outcome == "fp").cast(pl.Float64),
        kind=kind,
        confused_with=pl.when(pl.col("true_class") != name).then("true_class"),
        suspicion=pl.when(pl.col("error").is_in(["background", "class"]), "counted").then("score"),
        side=pl.lit("predicted"),
    )
    return Items.of(of_objects, of_detections, threshold=threshold)
