"""Objects and detections, and their shapes, for the explorer."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from evalpipe.io.formats.boxes import BoxSet
from evalpipe.io.formats.rle import to_rles
from evalpipe.metrics.evidence import Stored
from evalpipe.model.items import OBJECT_SLICE, Drawing, Items, Shape, with_partners
from evalpipe.model.roles import Role
from evalpipe.tasks.outlines import mask_path, sampled_lines

if TYPE_CHECKING:
    from evalpipe.tasks.detection.task import Detected

_BOX = ("x", "y", "w", "h")


def object_items(stored: Stored, are_boxes: bool = True) -> Items:
    """An object carries the count of its true positive, so the detection is only drawn.

    A confident detection on nothing may have found an object that was never labelled, and a
    well-placed one of another class may have found a wrong label.
    """
    # A baseline's tables have no kinds of error.
    objects, detections = (
        table.with_columns(pl.lit(None, pl.String).alias(c) for c in wanted if c not in table)
        for table, wanted in (
            (stored.tables["objects"], ("error", "predicted_class")),
            (stored.tables["detections"], ("error", "true_class")),
        )
    )
    outcome, name, slices = pl.col("outcome"), pl.col("class"), pl.col(f"^{OBJECT_SLICE}.*$")
    kind = pl.when(outcome == "ignored").then(pl.lit("ignored"))
    is_found = pl.col("score").is_not_null()
    finders = detections.select(detection_row="row", score="score")
    truth = objects.join(finders, on="detection_row", how="left", maintain_order="left").select(
        "sample",
        "score",
        *_BOX,
        slices,
        truth=name,
        predicted=pl.when(is_found).then(name),
        taken=outcome == "tp",
        weight=(outcome != "ignored").cast(pl.Float64),
        kind=kind.when(pl.col("error").is_not_null())
        .then("error")
        .when(is_found)
        .then(pl.lit("low_score"))
        .otherwise(pl.lit("mismatched")),
        confused_with=pl.when(pl.col("predicted_class") != name).then("predicted_class"),
        side=pl.lit("truth"),
        source=pl.col("row").cast(pl.Int64),
    )
    predicted = detections.select(
        "sample",
        "score",
        *_BOX,
        slices,
        truth=pl.when(outcome == "tp").then(name),
        predicted=name,
        taken="counted",
        weight=(outcome == "fp").cast(pl.Float64),
        kind=kind.when(outcome == "fp").then(pl.col("error").fill_null("over_cap")),
        confused_with=pl.when(pl.col("true_class") != name).then("true_class"),
        suspicion=pl.when(pl.col("error").is_in(["background", "class"]), "counted").then("score"),
        side=pl.lit("predicted"),
        source=pl.col("row").cast(pl.Int64),
        found=pl.col("object_row").cast(pl.Int64),
    )
    threshold = stored.parameters.get("score_threshold")
    return Items.of(
        truth,
        with_partners(truth, predicted, _BOX),
        threshold=threshold,
        class_thresholds="class_thresholds" in stored.parameters,
        has_decisions=threshold is not None,
        draw=None if are_boxes else _draw,
    )


def _draw(scored: "Detected", sample: int, items: Mapping[Role, pl.DataFrame]) -> Drawing:
    inputs = scored.inputs

    def by_row(frame: pl.DataFrame, source: BoxSet) -> dict[int, Shape | None]:
        rows = frame.filter(sample=sample).iter_rows(named=True)
        if inputs.geometry.shape == "mask":
            assert inputs.sizes is not None
            size = int(inputs.sizes["height"][sample]), int(inputs.sizes["width"][sample])
            return {row["row"] + 1: _mask(row, source, size) for row in rows}
        if inputs.geometry.shape == "keypoint":
            return {row["row"] + 1: _pose(row, source) for row in rows}
        return {row["row"] + 1: Shape(f"M{'L'.join(_points(row))}z", False) for row in rows}

    truth, shapes = by_row(scored.evidence.objects, inputs.truth.boxes), {}
    for role, rows in items.items():
        predicted = by_row(scored.models[role].detections, inputs.models[role].boxes)
        shapes[role] = [
            (truth if side == "truth" else predicted).get(source)
            for side, source in rows.select("side", "source").iter_rows()
        ]
    return Drawing(shapes)


def _points(row: Mapping[str, Any]) -> list[str]:
    return [f"{x:.6g} {y:.6g}" for x, y in np.reshape(row["points"], (-1, 2)).tolist()]


def _pose(row: Mapping[str, Any], source: BoxSet) -> Shape | None:
    points = _points(row)
    shown = row.get("labelled") or [point != "0 0" for point in points]
    limbs = source.skeleton.limbs if source.skeleton else ()
    lines = [f"M{points[a]}L{points[b]}" for a, b in limbs if shown[a] and shown[b]]
    dots = [f"M{point}h0" for point, is_shown in zip(points, shown, strict=True) if is_shown]
    return Shape("".join(lines), filled=False, dots="".join(dots)) if dots else None


def _mask(row: Mapping[str, Any], source: BoxSet, size: tuple[int, int]) -> Shape | None:
    from pycocotools import mask

    assert source.segments is not None
    if not row["w"]:
        return None
    [rle] = to_rles([source.segments[row["row"]]], [size], str)
    x, y, w, h = (int(row[name]) for name in _BOX)
    xs, ys = x + sampled_lines(w, max(w, h)), y + sampled_lines(h, max(w, h))
    return Shape(mask_path(mask.decode(rle)[np.ix_(ys[:-1], xs[:-1])], xs, ys))
