"""Upright boxes."""

import polars as pl

from evalpipe.data.checks.other_readings import percent
from evalpipe.data.job import Job
from evalpipe.model.errors import InputError, counted, try_each
from evalpipe.model.findings import Findings
from evalpipe.model.roles import TRUTH
from evalpipe.tasks.detection.geometry import Geometry, Measured, SourceRows
from evalpipe.tasks.detection.other_readings import better_reading
from evalpipe.tasks.detection.overlaps import box_overlaps

_LARGEST_COORDINATE = 1e9
_MANY_OUTSIDE = _MANY_COPIES = 0.2


class Boxes(Geometry):
    shape = "box"

    def measure(
        self, truth: SourceRows, model: SourceRows, sizes: pl.DataFrame | None, job: Job
    ) -> Measured:
        in_pixels = sizes is not None or not any(
            s.normalized and len(s.rows) for s in (truth, model)
        )
        area = pl.col("w") * pl.col("h") if in_pixels else pl.lit(None, pl.Float64)
        objects, detections = (
            side.boxes(sizes).with_columns(own_area=area) for side in (truth, model)
        )
        if "area" in detections:  # of a mask that stood in for its box
            detections = detections.with_columns(own_area=pl.coalesce("area", "own_area"))
        return Measured(objects, detections, box_overlaps(objects, detections))

    def check(
        self, truth: SourceRows, model: SourceRows, sizes: pl.DataFrame | None, measured: Measured
    ) -> None:
        sides = ((truth, measured.objects), (model, measured.detections))
        try_each(lambda side: _refuse_bad_boxes(side[0], side[1], truth, model, sizes), sides)

    def review(
        self, side: SourceRows, rows: pl.DataFrame, sizes: pl.DataFrame | None, findings: Findings
    ) -> None:
        if side.role == TRUTH:
            distinct = rows.select("sample", "label", "x", "y", "w", "h").n_unique()
            copies = len(rows) - distinct
            findings.add("duplicate_objects", copies, minor=copies <= _MANY_COPIES * len(rows))
        numbers = side.rows.select(pl.max_horizontal(pl.col("a", "b", "c", "d").max())).item()
        if not side.normalized and numbers <= 1.0:
            findings.add("looks_normalized", len(rows), side=side.role.side)
        if side.normalized and numbers > 2:
            findings.add("looks_like_pixels", len(rows), side=side.role.side)
        review_placement(side, rows, sizes, findings)

    def describe(self, truth: SourceRows, model: SourceRows) -> dict[str, str]:
        return {
            key: f"{side.box_format},normalized" if side.normalized else side.box_format
            for key, side in (("truth_boxes", truth), ("predicted_boxes", model))
        }


def review_placement(
    side: SourceRows,
    rows: pl.DataFrame,
    sizes: pl.DataFrame | None,
    findings: Findings,
    **details: int,
) -> None:
    if sizes is not None:
        width, height = (sizes[name].gather(rows["sample"]) for name in ("width", "height"))
        beyond = (rows["x2"] > width + 1) | (rows["y2"] > height + 1)
        outside = int((beyond | (rows["x"] < -1) | (rows["y"] < -1)).sum())
        # The box of a truncated object may cross the edge, but its centre stays inside.
        x, y = (rows["x"] + rows["x2"]) / 2, (rows["y"] + rows["y2"]) / 2
        far = ((x > width) | (y > height)).arg_true()
        few = len(far) <= _MANY_OUTSIDE * len(rows)
        facts: dict[str, str | int] = {"side": side.role.side, "total": len(rows), **details}
        if not few:  # the size may be what is wrong, such as a placeholder of 1 by 1
            facts["size"] = f"{width[far[0]]:g} × {height[far[0]]:g}"
        findings.add("outside_image", outside, minor=few, **facts)


def _refuse_bad_boxes(
    owner: SourceRows,
    boxes: pl.DataFrame,
    truth: SourceRows,
    model: SourceRows,
    sizes: pl.DataFrame | None,
) -> None:
    is_finite = pl.all_horizontal(pl.col("x", "y", "x2", "y2").abs() < _LARGEST_COORDINATE)
    bad = boxes.filter(~(is_finite & (pl.col("w") >= 0) & (pl.col("h") >= 0)))
    if bad.is_empty():
        return
    row = owner.source.rows.row(bad["row"][0], named=True)
    numbers, fix = (
        ", ".join(f"{row[name]:g}" for name in "abcd"),
        "Check `box_format`, or correct the box.",
    )
    if boxes.select(is_finite.all()).item():
        cause = f"read as {owner.source.box_format}, the box {numbers} has a negative size"
        if guess := better_reading(truth, model, sizes):
            fix = (
                f"With `{guess.reading.line}` on `{guess.reading.side}`, {percent(guess.then)} "
                "of objects would have a matching box. Otherwise, correct the box."
            )
    else:
        cause, fix = f"the box {numbers} has an unusable number", "Correct that number."
    raise InputError(
        owner.source.place(bad["row"][0]),
        f"{cause} ({counted(len(bad), 'such box', 'such boxes')})",
        fix,
        "invalid_value",
    )
