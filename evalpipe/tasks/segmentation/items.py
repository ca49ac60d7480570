"""The pixels of each confusion, and their shapes, for the explorer."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from evalpipe.metrics.arrays import Array, Ints
from evalpipe.metrics.class_numbers import as_indices
from evalpipe.metrics.evidence import Stored
from evalpipe.model.items import Drawing, Items, Shape
from evalpipe.model.roles import TRUTH, Role
from evalpipe.tasks.outlines import regions, sampled_lines
from evalpipe.tasks.segmentation.load import LabelMaps

if TYPE_CHECKING:
    from evalpipe.tasks.segmentation.checks import Segmented


def pixel_items(stored: Stored) -> Items:
    if "labels" not in stored.parameters:
        return Items.of(stored.tables["cells"].rename({"pixels": "weight"}), draw=_draw)
    # Regions may overlap, so each is compared with itself alone.
    region, both = pl.col("class"), pl.col("both_pixels")
    outcomes = (
        {"truth": region, "predicted": region, "weight": both},
        {"truth": region, "weight": pl.col("truth_pixels") - both},
        {"predicted": region, "weight": pl.col("predicted_pixels") - both},
    )
    frames = (stored.tables["cases"].select("sample", **columns) for columns in outcomes)
    return Items.of(*(frame.filter(pl.col("weight") > 0) for frame in frames), draw=_draw)


def _draw(scored: "Segmented", sample: int, items: Mapping[Role, pl.DataFrame]) -> Drawing:
    from evalpipe.tasks.segmentation.pictures import class_numbers, decoded, worst_plane

    inputs = scored.inputs
    maps = decoded(inputs, sample, items)
    if maps[TRUTH].pixels.ndim == 2:
        plane, shape = None, maps[TRUTH].pixels.shape
        ys, xs = (sampled_lines(length, max(shape)) for length in shape)
        truth, *models = (
            class_numbers(inputs, role, replace(own, pixels=own.pixels[np.ix_(ys[:-1], xs[:-1])]))
            for role, own in maps.items()
        )
    else:
        plane, (truth, *models) = worst_plane(inputs, sample, maps)
        ys, xs = (np.arange(length + 1) for length in truth.shape)
    shapes = {
        role: _shapes(inputs, rows, truth, predicted, (xs, ys))
        for (role, rows), predicted in zip(items.items(), models, strict=True)
    }
    ignored = regions(np.where(truth < 0, 0, -1), xs, ys).get(0) if truth.min() < 0 else None
    return Drawing(shapes, (int(xs[-1]), int(ys[-1])), ignored, plane)


def _shapes(
    inputs: LabelMaps, rows: pl.DataFrame, truth: Array, predicted: Array, lines: tuple[Ints, Ints]
) -> list[Shape | None]:
    if inputs.regions is None:
        classes = inputs.class_map.ordered()
        size = len(classes) + 1  # the last is for no class
        truth, predicted = (side.astype(np.int64) % size for side in (truth, predicted))
        cells = regions(truth * size + predicted, *lines)
        keys = as_indices(classes, rows["truth"]) * size + as_indices(classes, rows["predicted"])
        return [cells.get(key) for key in keys.tolist()]
    by_region, members = {}, np.pad(inputs.regions.members, ((0, 1), (0, 0)))
    for name, inside in zip(inputs.regions.names, members.T, strict=True):
        outcomes = np.where(truth < 0, 0, 2 * inside[truth] + inside[predicted])
        # A region's name goes where no smaller region is drawn over it.
        is_covered = members[:, members.sum(axis=0) < inside.sum()].sum(axis=1) > 0
        visible = regions(outcomes * ~(is_covered[truth] | is_covered[predicted]), *lines)
        by_region[name] = {
            outcome: replace(shape, centre=visible.get(outcome, shape).centre)
            for outcome, shape in regions(outcomes, *lines).items()
        }
    return [
        by_region[true or answer].get(2 * (true is not None) + (answer is not None))
        for true, answer in rows.select("truth", "predicted").iter_rows()
    ]
