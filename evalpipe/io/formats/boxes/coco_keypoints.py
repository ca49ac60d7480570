"""The keypoints of COCO annotations and results."""

from collections.abc import Callable, Sequence
from typing import Any

import msgspec
import numpy as np
import polars as pl

from evalpipe.io.formats.boxes.box_set import NUMBERS, Request
from evalpipe.io.formats.boxes.points import bounds, keypoint_columns, points_of
from evalpipe.io.formats.boxes.record_reader import RecordReader
from evalpipe.io.formats.json_text import decode_json
from evalpipe.io.formats.rle import extent
from evalpipe.io.formats.uniform_json import on_one_line
from evalpipe.metrics.arrays import Floats, Ints, spans
from evalpipe.model.errors import InputError

Place = Callable[[int], str]

_POSES_AT_ONCE = 16_384  # enough for Polars to use several cores


class KeypointReader:
    """Takes the records batch by batch, and reads their keypoints together at the end."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self._texts: list[msgspec.Raw] = []
        self._sized_by: str | None = None

    def columns(self, reader: RecordReader, batch: list[Any], place: Place) -> dict[str, Any]:
        self._texts += [record.keypoints for record in batch]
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
        parts: list[Floats | list[list[float]]] = []
        lengths = np.zeros(len(self._texts), np.int64)
        for span in spans(len(self._texts), _POSES_AT_ONCE):
            if (table := as_table(self._texts[span])) is not None:
                parts.append(table.to_numpy(order="c"))
                lengths[span] = table.width
            else:
                parts.append([self._as_list(row, place) for row in range(span.start, span.stop)])
                lengths[span] = list(map(len, parts[-1]))
        count, numbers = self._shape(lengths, place)
        blank = [0.0] * count * numbers
        filled = [[row or blank for row in p] if isinstance(p, list) else p for p in parts]
        return np.concatenate([np.zeros((0, len(blank))), *filled]).reshape(-1, count, numbers)

    def _as_list(self, row: int, place: Place) -> list[float]:
        text = bytes(self._texts[row]) or b"null"
        return decode_json(text, list[float] | None, f"{place(row)}, `keypoints`") or []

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


def as_table(texts: Sequence[msgspec.Raw]) -> pl.DataFrame | None:
    """Flat JSON lists of one length are lines of CSV, which makes no Python object of a number.

    Anything else fails to parse, or gives another number of lines.
    """
    lines = b"".join(texts)
    if not lines.endswith(b"]"):
        return None
    if b"\n" in lines:
        lines = on_one_line(lines)
    names = [str(i) for i in range(bytes(texts[0]).count(b",") + 1)]
    ends = dict.fromkeys([names[0], names[-1]], pl.String)
    schema = dict.fromkeys(names, pl.Float64) | ends
    try:
        table = (
            pl.scan_csv(lines, has_header=False, schema=schema, quote_char=None, eol_char="]")
            .with_columns(pl.col(names[0]).str.strip_prefix("["))
            .with_columns(pl.col(list(ends)).str.strip_chars().cast(pl.Float64))
            .collect(engine="in-memory")
        )
    except pl.exceptions.PolarsError:
        return None
    return table if len(table) == len(texts) and not any(table.null_count().row(0)) else None
