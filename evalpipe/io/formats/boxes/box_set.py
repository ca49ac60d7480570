"""What every reader of boxes returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import polars as pl

from evalpipe.config.sources import Source
from evalpipe.io.formats.labels import Numbering
from evalpipe.io.formats.rle import Segment
from evalpipe.io.storage.store import Entry

Shape = Literal["box", "mask", "rotated_box", "keypoint"]

NUMBERS = ("a", "b", "c", "d")
IMAGE_SCHEMA = {"name": pl.String, "width": pl.Float64, "height": pl.Float64}


class Turn(NamedTuple):
    """What the numbers in a source's `angle` mean."""

    unit: str
    direction: str


class Skeleton(NamedTuple):
    names: list[str]  # of the keypoints; empty if they have none
    limbs: list[tuple[int, int]]  # the keypoints that pictures join, counted from 0


@dataclass(frozen=True)
class Request:
    entry: Entry
    source: Source
    scored: bool  # predictions rather than truth
    shape: Shape = "box"
    fields: bool = False  # keep the images' other fields, for slices and groups
    truth: "BoxSet | None" = None  # what the truth tells of how predictions are written


@dataclass
class BoxSet:
    """Boxes as written: nothing is shifted, scaled or clipped yet.

    `rows` has `image`, `label` and the four numbers `a b c d`; masks have `segments` in place of
    the numbers. It may have `score`, `area`, `crowd`, `difficult`, `id`, `ignore`, `has_box`,
    `file_name`, `class_name` (a name beside a numeric label) and its image's `width` and `height`.
    A rotated box has its corners in `points`, or else an `angle`. A pose has `points`, and in the
    truth `labelled` (a flag a point) and perhaps `num_keypoints`.
    `images` has `name`, `width` and `height`, and may have `labelled` and `id`, by which `rows`
    then name them. It is None when the format cannot name an image that has no box.
    """

    rows: pl.DataFrame
    place: Callable[[int], str]
    box_format: str
    normalized: bool = False
    numbered: bool = False  # labels are class values, not names
    score_last: bool = False  # only its place in the line says which number is the score
    named: bool = False  # labels are names, even if they are digits
    images: pl.DataFrame | None = None
    image_fields: pl.DataFrame | None = None  # by image, with a `name` column
    categories: Numbering | None = None
    refers_to_ids: bool = False  # a COCO results list, which uses the truth's ids
    segments: Sequence[Segment] | None = None
    other_ids: list[str] | None = None  # by image: what a results list may call it, such as a task
    ids_by_file: dict[str, dict[str, str]] | None = None  # of several COCO files: id to image name
    # LVIS: each image was searched for only some classes. This gives the table of lvis.py.
    searched: Callable[[], pl.DataFrame] | None = None
    images_without_lists: Sequence[str] = ()  # of such a file
    frequencies: dict[str, str] | None = None  # LVIS: r, c or f, by label
    keypoint_shape: tuple[int, int] | None = None  # of poses: points, and numbers a point
    skeleton: Skeleton | None = None
    sigmas: list[float] | None = None  # one a keypoint, where the data set states them
    turn: Turn | None = None
    project: bool = False  # an Ultralytics data set, which lists all of its images
    given: pl.Series | None = None  # of a dict an image, in memory: each image's id, in order
    by_position: bool = False  # those ids are only the images' positions


def images_named(names: Sequence[str]) -> pl.DataFrame:
    """`BoxSet.images`, where their sizes are not known."""
    return pl.DataFrame([(name, None, None) for name in names], IMAGE_SCHEMA, orient="row")


def with_usable_sizes(images: pl.DataFrame) -> pl.DataFrame:
    """Labelling tools write 0 or nothing for a size that they do not know."""
    sizes = (
        pl.col("width", "height").cast(pl.String).str.strip_chars().cast(pl.Float64, strict=False)
    )
    return images.with_columns(sizes).with_columns(
        pl.when(pl.col(side).is_between(1, 2**31)).then(side).alias(side)
        for side in ("width", "height")
    )
