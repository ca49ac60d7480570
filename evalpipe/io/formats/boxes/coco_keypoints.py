"""The keypoints of COCO annotations and results."""

from collections.abc import Callable
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from evalpipe.io.formats.boxes.box_set import NUMBERS, Request
from evalpipe.io.formats.boxes.points import bounds, keypoint_columns, points_of
from evalpipe.io.formats.boxes.record_reader import RecordReader
from evalpipe.io.formats.rle import extent
from evalpipe.metrics.arrays import Floats, Ints
from evalpipe.model.errors import InputError

Place = Callable[[int], str]


class KeypointReader:
    """Takes the records batch by batch, and arranges their keypoints at the end."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self._numbers: list[Floats] = []
        self._lengths: list[int] = []
        self._sized_by: str | None = None

    def columns(self, reader: RecordReader, batch: list[Any], place: Place) -> dict[str, Any]:
        poses = [record.keypoints or () for record in batch]
        self._lengths += map(len, poses)
        self._numbers.append(np.fromiter(chain.from_iterable(poses), np.float64))
        if self.request.scored:
            return self._stated_boxes(reader, batch, place)
        stated = [record.num_keypoints for record in batch]
        return {"num_keypoints": pl.Series(stated, dtype=pl.Float64)}

    def with_poses(self, rows: pl.DataFrame, place: Place) -> pl.DataFrame:
        """A result without a stated box gets the one around its points."""
        rows = rows.with_columns(keypoint_columns(self.request, self._keypoints(place)))
        if not self.request.scored:
            return rows
        x, y, x2, y2 = bounds(points_of(rows))
        return rows.with_columns(
            pl.when("is_sized").then(name).otherwise(pl.Series(around))
            for name, around in zip(NUMBERS, (x, y, x2 - x, y2 - y), strict=True)
        ).drop("is_sized")

    def _stated_boxes(self, reader: RecordReader, batch: list[Any], place: Place) -> dict[str, Any]:
        """As in pycocotools, the first result decides what sizes all: box, mask or keypoints."""
        if self._sized_by is None and batch:
            has_mask = extent(reader.raw(batch[:1], "segmentation")[0], place(0)) is not None
            self._sized_by = "bbox" if batch[0].bbox else "mask" if has_mask else "keypoints"
            if self._sized_by != "bbox" and self.request.source.box_format not in (None, "xywh"):
                cause = "there is no `bbox`, so `box_format` would do nothing"
                raise InputError(place(0), cause, "Remove `box_format` from this source.")
        has_box = np.array([bool(record.bbox) for record in batch], bool)
        boxes, areas = np.zeros((len(batch), len(NUMBERS))), np.full(len(batch), np.nan)
        is_sized = has_box & (self._sized_by == "bbox")
        if given := np.flatnonzero(is_sized).tolist():
            if odd := [i for i in given if len(batch[i].bbox) != len(NUMBERS)]:
                cause = f"`bbox` has {len(batch[odd[0]].bbox)} numbers"
                raise InputError(place(odd[0]), cause, "Give x, y, width and height.")
            boxes[given] = [batch[i].bbox for i in given]
        elif self._sized_by == "mask":
            for i, segment in enumerate(reader.raw(batch, "segmentation")):
                if (found := extent(segment, place(i))) is not None:
                    boxes[i], areas[i], is_sized[i] = found.box, found.area, True
        sizes = {"area": pl.Series(areas, nan_to_null=True), "has_box": has_box}
        return dict(zip(NUMBERS, boxes.T, strict=True)) | sizes | {"is_sized": is_sized}

    def _keypoints(self, place: Place) -> Floats:
        """Row × keypoint × (x, y) or (x, y, v). An object without `keypoints` has none labelled."""
        lengths = np.array(self._lengths, np.int64)
        count, numbers = self._shape(lengths, place)
        keypoints = np.zeros((len(lengths), count, numbers))
        keypoints[lengths > 0] = np.concatenate(self._numbers).reshape(-1, count, numbers)
        return keypoints

    def _shape(self, lengths: Ints, place: Place) -> tuple[int, int]:
        """The commonest length settles the number of keypoints, unless the truth has."""
        known = self.request.truth.keypoint_shape if self.request.truth else None
        if not lengths.any() and not self.request.scored:
            raise InputError(
                self.request.entry.place(),
                "no annotation has `keypoints`",
                "Name the file with the keypoints, such as person_keypoints_val2017.json.",
            )
        usual = int(np.bincount(lengths, lengths > 0, 1).argmax())
        count = known[0] if known else usual // 3 or 1
        numbers = 2 if known and usual == 2 * count else 3
        misfits = (lengths != count * numbers) & ((lengths > 0) | self.request.scored)
        if not misfits.any():
            return count, numbers
        row = int(misfits.argmax())
        if not lengths[row]:
            raise InputError(place(row), "there is no `keypoints`", "Add it, or check `task`.")
        is_settled = known or usual == count * numbers
        skeleton = f", but the skeleton has {count} keypoints" if is_settled else ""
        raise InputError(
            place(row),
            f"`keypoints` has {lengths[row]} numbers{skeleton}",
            "Give x, y and v for each keypoint. One run scores one skeleton.",
        )
