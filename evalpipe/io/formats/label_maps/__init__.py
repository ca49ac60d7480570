"""Label maps, read as the values that they store: nothing is converted, turned or resized."""

import math

from evalpipe.io.formats.images import too_many_pixels
from evalpipe.io.formats.label_maps.bitmaps import decode_bitmap
from evalpipe.io.formats.label_maps.pixels import (
    LabelMap,
    Reading,
    as_read,
    from_array,
    holds_colours,
    refuse_large_volume,
    refuse_one_hot,
)
from evalpipe.io.formats.npy_layout import array_in
from evalpipe.metrics.arrays import Array
from evalpipe.model import limits

__all__ = ["LABEL_MAP_ENDINGS", "LabelMap", "Reading", "decode_label_map", "label_map_of"]

# JPEG files are listed so that they are refused by name, not passed over.
LABEL_MAP_ENDINGS = (".png", ".tif", ".tiff", ".npy", ".bmp", ".gif", ".jpg", ".jpeg", ".nii")
_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_BY_VALUE = Reading()


def decode_label_map(data: bytes, place: str, reading: Reading = _BY_VALUE) -> LabelMap:
    if place.lower().endswith((".npy", ".npy.gz")):
        return label_map_of(array_in(data, place), place, reading)
    if place.lower().endswith((".nii", ".nii.gz")):
        from evalpipe.io.formats.label_maps.nifti import decode_nifti

        return decode_nifti(data, place, reading)
    if data.startswith(_TIFF_STARTS):
        from evalpipe.io.formats.label_maps.tiff import decode_tiff

        stored = decode_tiff(data, place)
    else:
        stored = decode_bitmap(data, place)
    return as_read(stored, reading)


def label_map_of(array: Array, place: str, reading: Reading = _BY_VALUE) -> LabelMap:
    if math.prod(sorted(array.shape)[-2:]) > limits.IMAGE_PIXELS:
        raise too_many_pixels(place)
    refuse_large_volume(array.shape, place)
    if array.ndim == 4 and 1 in (array.shape[0], array.shape[3]):  # one channel of a volume
        return from_array(array[0] if len(array) == 1 else array[..., 0], place, as_volume=True)
    if array.ndim == 3 and reading.axes == 3:
        return from_array(array, place, as_volume=True)
    if array.ndim == 3 and 1 in (array.shape[0], array.shape[2]):
        array = array[..., 0] if array.shape[2] == 1 else array[0]
    may_be_scores = array.dtype.kind == "f"
    if array.ndim == 3 and not holds_colours(array) and not may_be_scores:
        volume = from_array(array, place, as_volume=True)
        refuse_one_hot(volume.pixels, place)
        return volume
    return as_read(from_array(array, place), reading)
