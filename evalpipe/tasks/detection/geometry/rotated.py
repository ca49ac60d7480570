"""Rotated boxes, and any other shape with four corners, compared by the exact IoU of polygons."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from evalpipe.data.job import Job
from evalpipe.io.formats.boxes import BoxSet
from evalpipe.io.formats.boxes.points import as_column, bounds, points_of, turned_corners
from evalpipe.metrics.arrays import Array, Bools, Floats, spans
from evalpipe.metrics.matching import Pairs
from evalpipe.model.errors import InputError, counted, lacks_extra
from evalpipe.model.findings import Findings
from evalpipe.model.roles import TRUTH
from evalpipe.parallel.executor import Executor
from evalpipe.tasks.detection.geometry import Geometry, Measured, SourceRows
from evalpipe.tasks.detection.geometry.boxes import Boxes
from evalpipe.tasks.detection.geometry.points import pen, refuse_unusable, scaled_points
from evalpipe.tasks.detection.overlaps import Overlaps, Wanted, box_overlaps
from evalpipe.tasks.detection.protocols import Protocol

if TYPE_CHECKING:
    from PIL.Image import Image

_PAIRS_AT_ONCE = 2000
# Clipping leaves noise in the last digits, which must not decide an IoU that is on a threshold.
_DIGITS = 10
_MANY_CROSSED = 0.05
FULL_TURN = 2 * np.pi + 0.01


class RotatedBoxes(Geometry):
    shape = "rotated_box"
    is_framed = False

    def measure(
        self, truth: SourceRows, model: SourceRows, sizes: pl.DataFrame | None, job: Job
    ) -> Measured:
        objects, detections = (quadrilaterals(side, sizes) for side in (truth, model))
        overlaps = polygon_overlaps(objects, detections, job.executor)
        if sizes is None and any(side.normalized and len(side.rows) for side in (truth, model)):
            unknown = pl.lit(None, pl.Float64)
            objects, detections = (f.with_columns(own_area=unknown) for f in (objects, detections))
        return Measured(objects, detections, overlaps)

    def review(
        self, side: SourceRows, rows: pl.DataFrame, sizes: pl.DataFrame | None, findings: Findings
    ) -> None:
        Boxes().review(side, rows, sizes, findings)
        crossed = int(rows["crossed"].sum())
        is_systematic = side.role == TRUTH or crossed > _MANY_CROSSED * len(rows)
        findings.add(
            "corners_cross", crossed, side=side.role.side, total=len(rows), minor=not is_systematic
        )
        if (turn := side.source.turn) is not None:
            largest = float(np.abs(rows["angle"].to_numpy()).max())
            is_whole = (rows["angle"] == rows["angle"].round()).all()
            in_radians = largest <= FULL_TURN and not is_whole
            if largest and in_radians != (turn.unit == "radians"):
                shown = {"side": side.role.side, "largest": f"{largest:.4g}"}
                findings.add("angle_unit", len(rows), line=f"angle_unit: {turn.unit}", **shown)

    def describe(self, truth: SourceRows, model: SourceRows) -> dict[str, str]:
        def reading(side: SourceRows) -> str:
            parts = [side.box_format, *side.source.turn] if side.source.turn else ["corners"]
            return ",".join([*parts, "normalized"] if side.normalized else parts)

        return {"truth_boxes": reading(truth), "predicted_boxes": reading(model)}

    def draw(
        self,
        picture: "Image",
        source: BoxSet,
        row: dict[str, Any],
        frame: tuple[float, float],
        colour: tuple[int, int, int],
    ) -> None:
        draw, corners = pen(picture, row, frame)
        draw.line([*corners, *corners[:2]], colour, 3 if row["state"] == "wrong" else 1, "curve")


def quadrilaterals(side: SourceRows, sizes: pl.DataFrame | None) -> pl.DataFrame:
    """The rows with `points`, the box around them, `own_area`, and whether their sides cross."""
    corners = (
        scaled_points(side, sizes) if side.source.turn is None else _turned_corners(side, sizes)
    )
    refuse_unusable(side, corners)
    x, y, x2, y2 = bounds(corners)
    first, second, third, fourth = corners.transpose(1, 0, 2)
    edges = np.roll(corners, -1, axis=1) - corners
    bends = _cross(edges, np.roll(edges, -1, axis=1))
    # Two bends to the left and two to the right make a bow tie.
    crossed = ((bends > 0).sum(axis=1) == 2) & ((bends < 0).sum(axis=1) == 2)
    area = np.where(crossed, 0, np.abs(_cross(third - first, fourth - second)) / 2)
    box = {"x": x, "y": y, "w": x2 - x, "h": y2 - y, "x2": x2, "y2": y2}
    return side.rows.drop("a", "b", "c", "d").with_columns(
        as_column("points", corners),
        **box,
        own_area=area,
        crossed=crossed,
        convex=np.abs(np.sign(bends).sum(axis=1)) == 4,
    )


def _turned_corners(side: SourceRows, sizes: pl.DataFrame | None) -> Floats:
    turn = side.source.turn
    assert turn is not None
    if side.normalized and sizes is None and len(side.rows):
        raise InputError(
            side.source.place(side.rows["row"][0]),
            "a normalised box can be rotated only in pixels, and the image sizes are unknown",
            "Add `images: <folder>`, or the columns image_width and image_height.",
            "missing_value",
        )
    boxes = side.boxes(sizes)
    if len(negative := boxes.filter((pl.col("w") < 0) | (pl.col("h") < 0))):
        raise InputError(
            side.source.place(negative["row"][0]),
            f"read as {side.box_format}, its size is negative "
            f"({counted(len(negative), 'such box', 'such boxes')})",
            "Check `box_format`, or correct the box.",
            "invalid_value",
        )
    angle = boxes["angle"].to_numpy()
    radians = np.radians(angle) if turn.unit == "degrees" else angle
    low, size = boxes.select("x", "y").to_numpy(), boxes.select("w", "h").to_numpy()
    with np.errstate(all="ignore"):  # unusable numbers are refused next, with their location
        return turned_corners(low, size, radians if turn.direction == "clockwise" else -radians)


def _cross(one: Floats, other: Floats) -> Floats:
    return one[..., 0] * other[..., 1] - one[..., 1] * other[..., 0]


def polygon_overlaps(
    objects: pl.DataFrame, detections: pl.DataFrame, executor: Executor
) -> Overlaps:
    """Clipping is slow, so it is done only for pairs whose bounding boxes overlap enough."""
    shapely = _shapely()
    ours, theirs = (frame["own_area"].to_numpy() for frame in (objects, detections))
    ours_around, theirs_around = (
        (frame["w"] * frame["h"]).to_numpy() for frame in (objects, detections)
    )
    touching = box_overlaps(objects.with_columns(crowd=False), detections)
    corners = [points_of(frame) for frame in (objects, detections)]
    convex = [frame["convex"].to_numpy() for frame in (objects, detections)]

    def polygons(side: int, rows: Array) -> Any:
        shapes = shapely.polygons(corners[side][rows])
        odd = ~convex[side][rows]  # GEOS rejects a spike or a repeated corner
        shapes[odd] = shapely.make_valid(shapes[odd])
        return shapes

    def common_area(pairs: Pairs) -> Floats:
        are_convex = convex[0][pairs.object] & convex[1][pairs.detection]
        plain, odd, areas = pairs[are_convex], pairs[~are_convex], np.empty(len(are_convex))
        areas[are_convex] = shared_area(corners[0][plain.object], corners[1][plain.detection])
        shared = shapely.intersection(polygons(0, odd.object), polygons(1, odd.detection))
        areas[~are_convex] = shapely.area(shared)
        return areas

    known: dict[tuple[str, bool], tuple[Floats, Pairs]] = {}

    def overlaps(
        protocol: Protocol, floor: Floats, same_class: bool, wanted: Wanted = True
    ) -> Pairs:
        key = protocol.flags, same_class
        if key not in known or (floor < known[key][0]).any():
            lower = floor - 10.0**-_DIGITS  # so that the pairs on a strict threshold are known too
            known[key] = lower, clipped(protocol, lower, same_class)
        pairs = known[key][1]
        return pairs[pairs.iou >= floor[pairs.object]]

    def clipped(protocol: Protocol, floor: Floats, same_class: bool) -> Pairs:
        crowd: Bools = objects["crowd"].to_numpy() & (protocol.flags == "crowd")

        def iou(pairs: Pairs, common: Floats) -> Floats:
            own, other = theirs[pairs.detection], ours[pairs.object]
            union = np.where(crowd[pairs.object], own, own + other - common)
            overlap = np.divide(common, union, out=np.zeros(len(common)), where=union > 0)
            return overlap.round(_DIGITS)

        any_overlap = np.where(np.isfinite(floor), np.finfo(float).tiny, np.inf)
        pairs = touching(replace(protocol, pixel=0), any_overlap, same_class)
        both = ours_around[pairs.object] + theirs_around[pairs.detection]
        of_boxes = pairs.iou * both / (1 + pairs.iou)
        most = np.minimum(of_boxes, np.minimum(ours[pairs.object], theirs[pairs.detection]))
        pairs = pairs[(most > 0) & (iou(pairs, most) >= floor[pairs.object])]
        parts = [pairs[np.arange(len(pairs.iou))[s]] for s in spans(len(pairs.iou), _PAIRS_AT_ONCE)]
        common = np.concatenate([np.zeros(0), *executor.map(common_area, parts)])
        return replace(pairs, iou=iou(pairs, common))

    return overlaps


def _shapely() -> Any:
    try:
        import shapely
    except ImportError:
        raise lacks_extra("Rotated boxes need Shapely", "rotated") from None
    return shapely


def shared_area(ours: Floats, theirs: Floats) -> Floats:
    """The intersection area of pairs of convex shapes (pair × corner × (x, y)), in any winding.

    The first shape is clipped by each side of the second. Points outside are projected onto that
    side, so every shape keeps the same number of points. Shapely is several times slower.
    """
    x, y = (ours - theirs[:, :1]).T
    corners = (theirs - theirs[:, :1]).transpose(1, 2, 0)
    inward = np.sign(_signed_area(*corners.transpose(1, 0, 2)))
    for start, stop in zip(corners, np.roll(corners, -1, axis=0), strict=True):
        along = (stop - start) / np.hypot(*(stop - start))
        normal_x, normal_y = -along[1] * inward, along[0] * inward
        depth = (x - start[0]) * normal_x + (y - start[1]) * normal_y
        following = np.roll(depth, -1, axis=0)
        crosses = (depth < 0) != (following < 0)
        fraction = np.divide(depth, depth - following, out=np.zeros_like(depth), where=crosses)
        x, y, depth = (_with_crossings(values, fraction) for values in (x, y, depth))
        outside = depth.clip(max=0)
        x, y = x - outside * normal_x, y - outside * normal_y
    return np.abs(_signed_area(x, y))


def _with_crossings(values: Floats, fraction: Floats) -> Floats:
    """Inserts after each point another, this fraction of the way to the next."""
    between = values + fraction * (np.roll(values, -1, axis=0) - values)
    return np.stack([values, between], axis=1).reshape(2 * len(values), values.shape[1])


def _signed_area(x: Floats, y: Floats) -> Floats:
    area: Floats = (x * np.roll(y, -1, axis=0) - y * np.roll(x, -1, axis=0)).sum(axis=0) / 2
    return area
