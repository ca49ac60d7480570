"""Segments and their shapes, for the explorer."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import polars as pl

from evalpipe.io.formats.panoptic.id_maps import VOID
from evalpipe.metrics.evidence import Stored
from evalpipe.model.items import Drawing, Items, Shape, with_partners
from evalpipe.model.roles import TRUTH, Role
from evalpipe.tasks.outlines import regions, sampled_lines

if TYPE_CHECKING:
    from evalpipe.tasks.panoptic.task import Matched


def segment_items(stored: Stored) -> Items:
    """A true segment carries the count of its match, so the predicted one is only drawn."""
    outcome, name = pl.col("outcome"), pl.col("class")
    is_ignored, matched = outcome.is_in(["crowd", "ignored"]), pl.when(outcome == "tp").then(name)
    segments = stored.tables["segments"].with_columns(
        pl.col("true_id", "predicted_id", "pixels").cast(pl.Int64),
        confused_with=pl.when(~is_ignored).then("confused_with"),
        kind=pl.when(is_ignored).then(pl.lit("ignored")),
    )
    truth = segments.drop_nulls("true_id").with_columns(
        truth=name,
        predicted=matched,
        weight=(~is_ignored).cast(pl.Float64),
        side=pl.lit("truth"),
        source="true_id",
    )
    predicted = segments.drop_nulls("predicted_id").with_columns(
        truth=matched,
        predicted=name,
        weight=(outcome == "fp").cast(pl.Float64),
        side=pl.lit("predicted"),
        source="predicted_id",
        found="true_id",
    )
    return Items.of(truth, with_partners(truth, predicted, ["pixels"]), draw=_draw)


def _draw(scored: "Matched", sample: int, items: Mapping[Role, pl.DataFrame]) -> Drawing:
    maps = {role: scored.inputs.paired.decode_again(role, sample) for role in (TRUTH, *items)}
    frame = maps[TRUTH].width, maps[TRUTH].height
    xs, ys = (sampled_lines(length, max(frame)) for length in frame)
    traced = {role: regions(ids.sampled(ys[:-1], xs[:-1]), xs, ys) for role, ids in maps.items()}
    shapes: dict[Role, list[Shape | None]] = {
        role: [
            traced[TRUTH if side == "truth" else role].get(source)
            for side, source in rows.select("side", "source").iter_rows()
        ]
        for role, rows in items.items()
    }
    return Drawing(shapes, frame, traced[TRUTH].get(VOID))
