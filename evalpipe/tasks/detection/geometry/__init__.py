"""What an object is: a box, a mask, a rotated box or a pose. Matching and AP serve them all."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import polars as pl

from evalpipe.data.job import Job
from evalpipe.io.formats.boxes import BoxSet, Shape
from evalpipe.model.findings import Findings
from evalpipe.model.roles import Role
from evalpipe.tasks.detection.overlaps import Overlaps

BOX_FORMATS = ("xywh", "xyxy", "cxcywh")

if TYPE_CHECKING:
    from PIL.Image import Image


@dataclass(frozen=True)
class SourceRows:
    """A source's scored rows with `sample`, `label` and `a b c d`, and how the numbers are read."""

    role: Role
    source: BoxSet
    rows: pl.DataFrame
    box_format: str
    normalized: bool

    def boxes(self, sizes: pl.DataFrame | None) -> pl.DataFrame:
        return _as_boxes(self.rows, self.box_format, sizes if self.normalized else None)


def _as_boxes(rows: pl.DataFrame, box_format: str, scale: pl.DataFrame | None) -> pl.DataFrame:
    """Replaces `a b c d` with `x y w h x2 y2`. `scale` holds each image's width and height.

    Whatever was read is kept as read, since (x + w) - x can differ from w in the last bit.
    """
    a, b, c, d = (pl.col(name) for name in "abcd")
    if scale is not None:
        width, height = (scale[side].gather(rows["sample"]) for side in ("width", "height"))
        a, b, c, d = a * width, b * height, c * width, d * height
    if box_format == "xyxy":
        box = {"x": a, "y": b, "w": c - a, "h": d - b, "x2": c, "y2": d}
    else:
        x, y = (a - c / 2, b - d / 2) if box_format == "cxcywh" else (a, b)
        box = {"x": x, "y": y, "w": c, "h": d, "x2": x + c, "y2": y + d}
    if scale is not None:
        # 0.1 * 300 is not quite 30, and an IoU of exactly 0.5 must still match.
        box = {name: side.round(9) for name, side in box.items()}
    return rows.with_columns(**box).drop("a", "b", "c", "d")


@dataclass(frozen=True)
class Measured:
    """The source rows, each with its bounding box (`x y w h x2 y2`) and its `own_area`."""

    objects: pl.DataFrame
    detections: pl.DataFrame
    overlaps: Overlaps


class Geometry(ABC):
    """`sizes` holds each scored image's width and height, or is None where they are unknown."""

    shape: ClassVar[Shape]  # what the readers must deliver
    needs_sizes: ClassVar[bool] = False
    counts_pixels: ClassVar[bool] = False  # normalised shapes must be scaled before they compare
    is_framed: ClassVar[bool] = True  # pictures show its bounding box
    has_extent: ClassVar[bool] = True  # its size is its own area, which should not be 0

    @abstractmethod
    def measure(
        self, truth: SourceRows, model: SourceRows, sizes: pl.DataFrame | None, job: Job
    ) -> Measured: ...

    def check(
        self, truth: SourceRows, model: SourceRows, sizes: pl.DataFrame | None, measured: Measured
    ) -> None:
        """Raises InputError for shapes that cannot be scored."""
        return None

    @abstractmethod
    def review(
        self, side: SourceRows, rows: pl.DataFrame, sizes: pl.DataFrame | None, findings: Findings
    ) -> None:
        """Adds findings about the measured rows of the truth or of one model."""

    def describe(self, truth: SourceRows, model: SourceRows) -> dict[str, str]:
        return {}

    def draw(
        self,
        picture: "Image",
        source: BoxSet,
        row: dict[str, Any],
        frame: tuple[float, float],
        colour: tuple[int, int, int],
    ) -> None:
        """Draws the shape, but not its bounding box. `frame` is the image's original size."""
        return None
