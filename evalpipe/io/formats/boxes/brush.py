"""Label Studio's brush: the RGBA bytes of a whole image, run-length coded in a stream of bits."""

import numpy as np

from evalpipe.io.formats.images import too_many_pixels
from evalpipe.io.formats.outlines import Patch
from evalpipe.model import limits
from evalpipe.model.errors import InputError

_CHANNELS = 4
_HALF_COVERED = 128  # the brush's edge is anti-aliased


class _Bits:
    def __init__(self, data: bytes) -> None:
        self._data, self._at = data, 0

    def take(self, count: int) -> int:
        first, self._at = self._at // 8, self._at + count
        last = -(-self._at // 8)
        if last > len(self._data):
            raise ValueError
        return int.from_bytes(self._data[first:last], "big") >> (-self._at % 8) & ((1 << count) - 1)


def brush_patch(coded: list[int], width: int, height: int, place: str) -> Patch:
    """The pixels whose alpha is at least half of the stroke's own."""
    if width * height > limits.IMAGE_PIXELS:
        raise too_many_pixels(place)
    try:
        values, lengths = _runs(_Bits(bytes(coded)), width * height * _CHANNELS)
    except ValueError:
        raise InputError(
            place, "the brush's `rle` does not cover its image", "Export the project again."
        ) from None
    # Alpha is every fourth byte, so a run holds as many alphas as it ends whole pixels.
    alphas = np.diff(np.cumsum(lengths) // _CHANNELS, prepend=0)
    levels = np.array(values)
    full = max(int(levels[alphas > 0].max()), 1)
    pixels = np.repeat(levels * 255 >= _HALF_COVERED * full, alphas)
    return Patch.of(0, 0, pixels.reshape(height, width))


def _runs(bits: _Bits, size: int) -> tuple[list[int], list[int]]:
    """The header gives the number of values, their width, and four widths for a run's length."""
    if bits.take(32) != size:
        raise ValueError
    value_width = bits.take(5) + 1
    length_widths = [bits.take(4) + 1 for _ in range(4)]
    values, lengths, left = list[int](), list[int](), size
    while left > 0:
        repeats = bits.take(1)
        count = bits.take(length_widths[bits.take(2)]) + 1
        values += [bits.take(value_width) for _ in range(1 if repeats else count)]
        lengths += [count] if repeats else [1] * count
        left -= count
    if left:
        raise ValueError
    return values, lengths
