"""What an object is: a box, a mask, a rotated box or a pose. Matching and AP serve them all."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import polars as pl

from evalpipe.data.job import Job
from evalpipe.io.formats.boxes import BoxSet, Shape
from evalpipe.model.findings import Findings
from evalpipe.tasks.detection.overlaps import Overlaps
from evalpipe.tasks.detection.written import Written

if TYPE_CHECKING:
    from PIL.Image import Image


@dataclass(frozen=True)
class Measured:
    """The written rows, each with its surrounding box (`x y w h x2 y2`) and its `own_area`."""

    objects: pl.DataFrame
    detections: pl.DataFrame
    overlaps: Overlaps


class Geometry(ABC):
    """`sizes` holds each scored image's width and height, or is None where they are unknown."""

    shape: ClassVar[Shape]  # what the readers must deliver
    needs_sizes: ClassVar[bool] = False
    counts_pixels: ClassVar[bool] = False  # normalised shapes must be scaled before they compare
    is_framed: ClassVar[bool] = True  # pictures show its surrounding box
    has_extent: ClassVar[bool] = True  # its size is its own area, which should not be 0

    @abstractmethod
    def measure(
        self, truth: Written, model: Written, sizes: pl.DataFrame | None, job: Job
    ) -> Measured: ...

    def check(
        self, truth: Written, model: Written, sizes: pl.DataFrame | None, measured: Measured
    ) -> None:
        """Raises InputError for shapes that cannot be scored."""
        return None

    @abstractmethod
    def review(
        self, side: Written, rows: pl.DataFrame, sizes: pl.DataFrame | None, findings: Findings
    ) -> None:
        """Findings about one side's measured rows."""

    def describe(self, truth: Written, model: Written) -> dict[str, str]:
        return {}

    def draw(
        self,
        picture: "Image",
        source: BoxSet,
        row: dict[str, Any],
        frame: tuple[float, float],
        colour: tuple[int, int, int],
    ) -> None:
        """Paints what a shape has beyond its surrounding box. `frame` is the image's own size."""
        return None
