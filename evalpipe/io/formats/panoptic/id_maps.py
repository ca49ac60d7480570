"""Maps of segment ids, as runs of equal ids along the rows."""

import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from evalpipe.io.formats.images import UPRIGHT
from evalpipe.io.formats.label_maps import LabelMap, Reading, decode_label_map, label_map_of
from evalpipe.io.formats.label_maps.bitmaps import plain_rgb_png
from evalpipe.io.formats.memory import as_array
from evalpipe.metrics.arrays import Array, Ints, run_starts
from evalpipe.metrics.bands import Runs
from evalpipe.model import limits
from evalpipe.model.errors import InputError

VOID = 0
_BY_COLOUR = Reading(has_colors=True)
_CHANNEL_WEIGHTS = np.array([1, 256, 65536])


@dataclass(frozen=True)
class IdMap:
    height: int
    width: int
    runs: Runs  # together they cover the image
    ids: Ints  # the distinct ids, sorted
    at: Ints  # each run's index in `ids`
    is_turned: bool = False

    @property
    def shape(self) -> tuple[int, ...]:
        return self.height, self.width

    def sampled(self, rows: Ints, columns: Ints) -> Ints:
        positions = rows[:, None] * self.width + columns
        return self.ids[self.at[np.searchsorted(self.runs.stops, positions, "right")]]


@dataclass(frozen=True)
class PackedMap:
    """An in-memory map, compressed to about the size of its PNG."""

    height: int
    width: int
    content: bytes

    @classmethod
    def of(cls, value: Any, place: str) -> "PackedMap":
        pixels = as_array(value, place)
        if pixels.dtype.kind in "if":  # Transformers marks an image without segments by -1
            pixels = np.where(pixels == -1, VOID, pixels)
        found = _from_label_map(label_map_of(pixels, place, _BY_COLOUR), place)
        runs = np.stack([found.runs.lengths, found.ids[found.at]]).astype("<i4")
        return cls(found.height, found.width, zlib.compress(runs.tobytes(), 1))

    def runs(self) -> Array:
        """Return two rows: the length and the id of each run."""
        return np.frombuffer(zlib.decompress(self.content), "<i4").reshape(2, -1)

    def unpacked(self, place: str) -> IdMap:
        lengths, ids = self.runs().astype(np.int64)
        return _from_runs((self.height, self.width), np.cumsum(lengths) - lengths, ids, place)


def decode_id_map(data: bytes, place: str) -> IdMap:
    """A colour is the id R + 256·G + 65536·B. A single channel holds the ids themselves."""
    rgb = plain_rgb_png(data, place)
    if rgb is None:
        return _from_label_map(decode_label_map(data, place, _BY_COLOUR), place)
    # Comparing bytes is several times faster than making an id of every pixel.
    flat = rgb.reshape(-1)
    changes = np.append(0, np.flatnonzero(flat[3:] != flat[:-3]) // 3 + 1)
    starts = changes[run_starts(changes)]
    ids = rgb.reshape(-1, 3).take(starts, axis=0) @ _CHANNEL_WEIGHTS
    return _from_runs(rgb.shape[:2], starts, ids, place)


def _from_label_map(found: LabelMap, place: str) -> IdMap:
    if found.pixels.ndim != 2:
        raise InputError(
            place, "this is a volume", "Give one 2-D map of segment ids per image.", "wrong_shape"
        )
    flat = found.pixels.ravel()
    starts = run_starts(flat)
    ids = flat[starts].astype(np.int64)
    if found.is_rgb or found.palette is not None:
        colours = ids if found.palette is None else found.palette[ids].astype(np.int64)
        ids = colours >> 16 | colours & 0xFF00 | (colours & 0xFF) << 16
    if ids.min() < 0:
        raise InputError(
            place,
            f"{ids.min()} is not a segment id",
            "Number the segments from 1, and use 0 for void.",
            "invalid_value",
        )
    return _from_runs(found.pixels.shape, starts, ids, place, found.orientation != UPRIGHT)


def _from_runs(
    shape: tuple[int, ...], starts: Ints, ids: Ints, place: str, is_turned: bool = False
) -> IdMap:
    ordered = np.sort(ids)
    distinct = ordered[run_starts(ordered)]
    if len(distinct) > limits.VALUES_IN_A_LABEL_MAP:
        raise InputError(
            place,
            f"it holds more than the limit of {limits.VALUES_IN_A_LABEL_MAP:,} distinct values",
            "Check that this is a map of segment ids, not a photograph.",
            "too_large",
        )
    runs = Runs(starts, np.append(starts[1:], shape[0] * shape[1]))
    return IdMap(shape[0], shape[1], runs, distinct, np.searchsorted(distinct, ids), is_turned)
