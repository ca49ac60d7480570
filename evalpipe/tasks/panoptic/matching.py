"""Matches segments by panopticapi's rules.

Segments have `sample`, `id`, `label`, `is_thing` and `pixels`; true ones also `crowd` and `area`.
"""

import polars as pl

from evalpipe.io.formats.panoptic.id_maps import VOID

LEAST_IOU = 0.5  # a match needs more, so a segment can have only one
_SEGMENT = ["sample", "id"]


def overlapping(truth: pl.DataFrame, model: pl.DataFrame, cells: pl.DataFrame) -> pl.DataFrame:
    """The pairs of any classes whose masks match, with `mask_iou`, and `iou` as it is scored.

    IoU = shared / (true area + predicted pixels − shared − predicted pixels on void).
    """

    def iou(shared: str, true_area: str, area: pl.Expr) -> pl.Expr:
        on_void = (pl.col(shared) * (pl.col("true_id") == VOID)).sum().over(_SEGMENT)
        return pl.col(shared) / (pl.col(true_area) + area - pl.col(shared) - on_void)

    true = truth.select("sample", "crowd", "area", true_id="id", true_label="label")
    pairs = cells.join(true, on=["sample", "true_id"], how="left", maintain_order="left")
    by_masks = iou("pixels", "area", pl.col("pixels").sum().over(_SEGMENT))
    pairs = pairs.with_columns(mask_iou=by_masks, iou=by_masks)
    if "band" in cells:
        by_bands = iou("band_pixels", "true_band", pl.col("band"))
        pairs = pairs.with_columns(iou=pl.min_horizontal("iou", by_bands))
    return pairs.filter(~pl.col("crowd"), pl.col("mask_iou") > LEAST_IOU).join(
        model.select(*_SEGMENT, "label", "code"), on=_SEGMENT, maintain_order="left"
    )


def excused(crowds: pl.DataFrame, model: pl.DataFrame, cells: pl.DataFrame) -> pl.DataFrame:
    """The predictions that lie more than half on void and these crowds of their own class."""
    crowds = crowds.select("sample", true_id="id", crowd_label="label")
    forgiven = (pl.col("true_id") == VOID) | pl.col("crowd_label").eq_missing(pl.col("label"))
    return (
        cells.join(model.select(*_SEGMENT, "label"), on=_SEGMENT)
        .join(crowds, on=["sample", "true_id"], how="left")
        .group_by(_SEGMENT)
        .agg(is_excused=2 * (pl.col("pixels") * forgiven).sum() > pl.col("pixels").sum())
        .filter("is_excused")
    )


def last_crowds(truth: pl.DataFrame) -> pl.DataFrame:
    """Of several crowds of one class in an image, panopticapi knows only the last listed."""
    return truth.filter("crowd").unique(["sample", "label"], keep="last", maintain_order=True)


def outcomes(
    truth: pl.DataFrame, model: pl.DataFrame, cells: pl.DataFrame, pairs: pl.DataFrame
) -> pl.DataFrame:
    """A row for each true segment (tp, fn or crowd) and each other prediction (fp or ignored)."""
    pairs = pairs.filter(pl.col("iou") > LEAST_IOU)
    is_same = pl.col("label") == pl.col("true_label")
    hits, confused = pairs.filter(is_same), pairs.filter(~is_same)
    unmatched = (
        model.join(hits, on=_SEGMENT, how="anti")
        .join(excused(last_crowds(truth), model, cells), on=_SEGMENT, how="left")
        .join(confused.select(*_SEGMENT, confused_with="true_label"), on=_SEGMENT, how="left")
        .select(
            "sample",
            "label",
            "is_thing",
            "pixels",
            "confused_with",
            outcome=pl.when("is_excused").then(pl.lit("ignored")).otherwise(pl.lit("fp")),
            predicted_id="id",
        )
    )
    # An ignored prediction confuses nothing.
    confused = confused.join(
        unmatched.filter(outcome="fp").select("sample", id="predicted_id"), on=_SEGMENT, how="semi"
    )
    on = ["sample", "true_id"]
    true = (
        truth.rename({"id": "true_id"})
        .join(hits.select(*on, "iou", predicted_id="id"), on=on, how="left")
        .join(confused.select(*on, confused_with="label"), on=on, how="left")
        .select(
            "sample",
            "label",
            "is_thing",
            outcome=pl.when("crowd")
            .then(pl.lit("crowd"))
            .when(pl.col("iou").is_null())
            .then(pl.lit("fn"))
            .otherwise(pl.lit("tp")),
            iou="iou",
            true_id="true_id",
            predicted_id="predicted_id",
            pixels="pixels",
            confused_with="confused_with",
        )
    )
    both = pl.concat([true, unmatched], how="diagonal")
    return both.sort("sample", "true_id", "predicted_id", nulls_last=True)
