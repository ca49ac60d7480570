"""What an LVIS file adds to COCO's: the classes that each image was searched for."""

from collections.abc import Sequence
from typing import Any

import msgspec
import polars as pl

from evalpipe.io.formats.boxes.coco_records import Key, keys
from evalpipe.io.formats.json_text import convert_json


class _Searched(msgspec.Struct, gc=False):
    neg_category_ids: list[Key] | None = None
    not_exhaustive_category_ids: list[Key] | None = None


IMAGE_KEYS = frozenset(_Searched.__struct_fields__)


def searched_classes(
    images: Sequence[dict[str, Any]], names: pl.Series, place: str
) -> pl.DataFrame:
    """`image`, `label` (a category's id) and `absent`; the other rows are not exhaustive."""
    lists = convert_json({"images": images}, dict[str, list[_Searched]], place)["images"]
    rows = [
        (name, label, absent)
        for name, image in zip(names, lists, strict=True)
        for absent, labels in (
            (True, image.neg_category_ids),
            (False, image.not_exhaustive_category_ids),
        )
        for label in labels or ()
    ]
    return pl.DataFrame(
        {
            "image": pl.Series([row[0] for row in rows], dtype=pl.String),
            "label": keys([row[1] for row in rows]).cast(pl.String),
            "absent": pl.Series([row[2] for row in rows], dtype=pl.Boolean),
        }
    )
