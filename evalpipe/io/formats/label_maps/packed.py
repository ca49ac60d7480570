"""A label map that is kept in memory, compressed."""

import zlib
from dataclasses import dataclass, replace

import numpy as np

from evalpipe.io.formats.label_maps.pixels import LabelMap


@dataclass(frozen=True)
class PackedMap:
    without_pixels: LabelMap
    shape: tuple[int, ...]
    data: bytes

    @classmethod
    def of(cls, label_map: LabelMap) -> "PackedMap":
        pixels = label_map.pixels
        rest = replace(label_map, pixels=np.empty(0, pixels.dtype))
        return cls(rest, pixels.shape, zlib.compress(pixels.tobytes(), 1))

    def unpacked(self) -> LabelMap:
        pixels = np.frombuffer(zlib.decompress(self.data), self.without_pixels.pixels.dtype)
        return replace(self.without_pixels, pixels=pixels.reshape(self.shape))
