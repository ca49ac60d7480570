"""Slices by an attribute of the objects, such as `object.occluded` or `object.area`.

They work like COCO's size bands. Objects outside a slice are ignored, and so are the detections
matched to them. A detection prefers an object that counts, so each slice is matched again. An
unmatched detection is a false positive in every slice, unless it has the attribute too.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from evalpipe.io.formats.tables.table import PlacedTable, Table, fold, is_plain
from evalpipe.metrics.arrays import Ints
from evalpipe.model.errors import InputError, examples
from evalpipe.model.roles import PREDICTIONS, TRUTH, Role
from evalpipe.stats.slices import MISSING, ObjectColumns, ObjectSlices
from evalpipe.tasks.detection.evidence import DetectionEvidence
from evalpipe.tasks.detection.load import Inputs
from evalpipe.tasks.detection.settings import OBJECT_PREFIX

# Detections have these too. Each has its column in the evidence.
_SIZES = {"area": "area", "width": "w", "height": "h"}


@dataclass
class Attributes(ObjectColumns):
    inputs: Inputs
    models: Mapping[Role, DetectionEvidence]

    def has(self, column: str) -> bool:
        return column.startswith(OBJECT_PREFIX) and not self.inputs.columns.has(column)

    def get(self, column: str, place: str, numeric: bool) -> pl.Series:
        name, objects = column.removeprefix(OBJECT_PREFIX), self.models[PREDICTIONS].objects
        if size := _size_column(column):
            if not numeric:
                raise InputError(
                    place,
                    f"'{column}' is a size in pixels, so it needs bins",
                    f"List it under `slices`, as in {{column: {column}, bins: [32, 96]}}.",
                    "missing_setting",
                )
            if objects["own_area"].has_nulls():
                raise InputError(
                    place,
                    "the boxes are normalised, and the image sizes are unknown",
                    "Add `images: <folder>`, or use a truth that gives each image's size.",
                    "missing_value",
                )
            return objects[size]
        if (found := self._table.column(name)) is None:
            own = [other for other in self._table.frame.columns if fold(other) not in _SIZES]
            raise InputError(
                place,
                f"the truth's objects have no attribute '{name}'",
                f"Choose from {examples([OBJECT_PREFIX + n for n in (*own, *_SIZES)], most=40)}.",
                "missing_column",
            )
        if numeric:
            return self._table.numbers(found, optional=True).gather(objects["row"])
        return self._table.keys(found).cast(pl.String).gather(objects["row"])

    def sliced(
        self, column: str, of_object: pl.Series, binned: Callable[[pl.Series], pl.Series]
    ) -> ObjectSlices:
        return _Slices(self, of_object.fill_null(MISSING), _size_column(column), binned)

    @cached_property
    def _table(self) -> Table:
        """One row per row of the truth."""
        boxes = self.inputs.truth.boxes
        columns = [] if boxes.attributes is None else boxes.attributes.get_columns()
        columns = [c for c in columns if is_plain(c) and c.null_count() < len(c)]
        if "difficult" in boxes.rows and all(fold(c.name) != "difficult" for c in columns):
            columns.append(boxes.rows["difficult"].cast(pl.Int8))
        return PlacedTable(pl.DataFrame(columns), self.inputs.job.store.entries[TRUTH], boxes.place)


def _size_column(column: str) -> str | None:
    return _SIZES.get(fold(column.removeprefix(OBJECT_PREFIX)))


@dataclass
class _Slices(ObjectSlices):
    attributes: Attributes
    of_object: pl.Series
    size: str | None  # the column of objects and detections that is binned, if it is a size
    binned: Callable[[pl.Series], pl.Series]

    def samples(self, name: str) -> Ints:
        evidence = self.attributes.models[PREDICTIONS]
        counts = self._inside(evidence.objects, name).to_numpy() & ~evidence.ignored[:, 0]
        return np.unique(evidence.objects["sample"].to_numpy()[counts]).astype(np.int64)

    def evidence(self, role: Role, name: str) -> DetectionEvidence:
        whole = self.attributes.models[role]
        objects, detections = whole.objects, whole.detections
        objects = objects.with_columns(outside=~self._inside(objects, name))
        if self.size:
            detections = detections.with_columns(outside=~self._inside(detections, name))
        return self.attributes.inputs.scenes[role].matched(whole.protocol, objects, detections)

    def stored(self, role: Role) -> dict[str, pl.Series]:
        evidence = self.attributes.models[role]
        matched = self.of_object.gather(pl.Series(evidence.partner).replace(-1, None))
        if self.size:
            matched = matched.fill_null(self.binned(evidence.detections[self.size]))
        return {"objects": self.of_object, "detections": matched}

    def _inside(self, rows: pl.DataFrame, name: str) -> pl.Series:
        if self.size is None:
            return self.of_object == name
        inside = self.binned(rows[self.size]) == name
        if self.size == "area":  # as in COCO, an area on an edge is in both bins
            inside |= self.binned(pl.Series(np.nextafter(rows["area"].to_numpy(), -1))) == name
        return inside
