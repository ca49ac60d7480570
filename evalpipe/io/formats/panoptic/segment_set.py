"""One source's segments as written, in the form that both readers return."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any

import msgspec
import polars as pl

from evalpipe.io.formats.boxes.fields import FieldLog
from evalpipe.io.formats.json_text import Flag
from evalpipe.io.formats.labels import Numbering, tidy
from evalpipe.io.formats.panoptic.id_maps import PackedMap

ID_BITS = 31
_SCHEMA = {
    "image": pl.Int64,
    "id": pl.Int64,
    "label": pl.String,
    "crowd": pl.Boolean,
    "area": pl.Float64,
    "is_thing": pl.Boolean,
}


class SegmentRecord(msgspec.Struct, gc=False):
    id: Annotated[int, msgspec.Meta(ge=0, lt=1 << ID_BITS)]
    category_id: int | str
    iscrowd: Flag = None
    area: Annotated[float, msgspec.Meta(ge=0, le=2**53)] | None = None
    isthing: Flag = None


_KNOWN = {*SegmentRecord.__struct_fields__, "bbox", "score", "instance_id", "was_fused"}


@dataclass
class SegmentSet:
    """`rows` has `image` (a position), `id`, `label`, `crowd`, `area` and `is_thing`."""

    names: list[str]
    image_ids: list[str] | None
    maps: Sequence[str | PackedMap]  # a file's name, or pixels
    rows: pl.DataFrame
    image_place: Callable[[int], str]
    categories: Numbering | None = None
    things: list[bool | None] = field(default_factory=list)  # by category
    image_fields: list[dict[str, Any]] = field(default_factory=list)  # by image, for slices

    def place(self, row: int) -> str:
        return f"{self.image_place(self.rows['image'][row])}, segment {self.rows['id'][row]}"


def segment_rows(images: Sequence[Sequence[SegmentRecord]]) -> pl.DataFrame:
    records = [record for image in images for record in image]
    labels = {label: tidy(label) for label in {record.category_id for record in records}}
    columns = {
        "image": [at for at, image in enumerate(images) for _ in image],
        "id": [record.id for record in records],
        "label": [labels[record.category_id] for record in records],
        "crowd": [bool(record.iscrowd) for record in records],
        "area": [record.area for record in records],
        "is_thing": [as_flag(record.isthing) for record in records],
    }
    return pl.DataFrame(columns, _SCHEMA)


def as_flag(value: float | None) -> bool | None:
    return None if value is None else bool(value)


def log_other_fields(log: FieldLog, segments: Sequence[dict[str, Any]]) -> None:
    for segment in segments:
        if not segment.keys() <= _KNOWN:
            log.check_file(segment, _KNOWN, "")
