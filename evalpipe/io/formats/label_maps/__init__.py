"""Label maps from files and arrays. A reader gives the stored values, and this module interprets
them: as classes, as colours, or as scores that a threshold divides. Nothing is resized.
"""

import math
from dataclasses import replace

import numpy as np

from evalpipe.io.formats.images import too_many_pixels
from evalpipe.io.formats.label_maps.bitmaps import decode_bitmap
from evalpipe.io.formats.label_maps.label_map import (
    SAVE_AS_PNG,
    Grid,
    LabelMap,
    PackedMap,
    Reading,
    Spacing,
    from_array,
    from_class_axis,
    holds_colours,
    is_class_axis,
    refuse_large_volume,
)
from evalpipe.io.formats.npy_layout import array_in
from evalpipe.metrics.arrays import Array
from evalpipe.metrics.score_precision import meets
from evalpipe.model import limits
from evalpipe.model.errors import InputError

__all__ = [
    "LABEL_MAP_ENDINGS",
    "Grid",
    "LabelMap",
    "PackedMap",
    "Reading",
    "Spacing",
    "decode_label_map",
    "decode_scores",
    "label_map_of",
    "looks_continuous",
]

LABEL_MAP_ENDINGS = (".png", ".tif", ".tiff", ".npy", ".bmp", ".gif", ".jpg", ".jpeg", ".nii")
_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_GREY = 0x010101  # times a grey level gives its 0xRRGGBB
_BY_VALUE = Reading()
_FEWEST_MID_LEVELS = 8


def decode_label_map(data: bytes, place: str, reading: Reading = _BY_VALUE) -> LabelMap:
    return _interpreted(_stored_in_file(data, place, reading), place, reading)


def label_map_of(array: Array, place: str, reading: Reading = _BY_VALUE) -> LabelMap:
    return _interpreted(_stored_in_array(array, place, reading), place, reading)


def decode_scores(data: bytes, place: str) -> Array:
    """Return the values that a threshold would be compared with."""
    reading = Reading(threshold=0.5)
    return _scores(_stored_in_file(data, place, reading), place, reading)


def looks_continuous(pixels: Array) -> bool:
    """Whether 8- or 16-bit pixels are probabilities or smoothed edges, and not classes.

    Most pixels of such a map are dark or bright. Those between take many levels and seldom equal
    their neighbours, whereas a class fills whole regions.
    """
    if pixels.dtype.kind not in "iu" or (top := int(pixels.max())) < 128:
        return False
    is_middle = (pixels > top // 4) & (pixels < top - top // 4)
    if is_middle.mean() > 0.25 or len(np.unique(pixels[is_middle])) < _FEWEST_MID_LEVELS:
        return False
    is_flat = (pixels == np.roll(pixels, 1, 0)) & (pixels == np.roll(pixels, 1, 1))
    return bool(is_flat[is_middle].mean() < 0.5)


def _stored_in_file(data: bytes, place: str, reading: Reading) -> LabelMap:
    if place.lower().endswith((".npy", ".npy.gz")):
        return _stored_in_array(array_in(data, place), place, reading)
    if place.lower().endswith((".nii", ".nii.gz")):
        from evalpipe.io.formats.label_maps.nifti import decode_nifti

        return decode_nifti(data, place, reading)
    if data.startswith(_TIFF_STARTS):
        from evalpipe.io.formats.label_maps.tiff import decode_tiff

        return decode_tiff(data, place)
    return decode_bitmap(data, place)


def _stored_in_array(array: Array, place: str, reading: Reading) -> LabelMap:
    """Decide from its shape and values whether an array is an image, a volume or class channels."""
    if math.prod(sorted(array.shape)[-2:]) > limits.IMAGE_PIXELS:
        raise too_many_pixels(place)
    refuse_large_volume(array.shape, place)
    if array.ndim == 3 and reading.axes == 3:
        return from_array(array, place, as_volume=True)
    is_volume = array.ndim == 4
    if array.ndim == 4 and 1 in (array.shape[0], array.shape[3]):  # a batch or channel of one
        array = array[0] if len(array) == 1 else array[..., 0]
    elif array.ndim == 3 and 1 in (array.shape[0], array.shape[2]):
        array = array[..., 0] if array.shape[2] == 1 else array[0]
    is_rgb = not is_volume and holds_colours(array)
    if array.ndim > max(reading.axes, 2) and not (is_rgb and reading.has_colors):
        class_axes = [axis for axis in (0, -1) if is_class_axis(array, axis)]
        if len(class_axes) > 1:
            raise InputError(
                place,
                f"either end of the shape {array.shape} could be the axis of the classes",
                "Take the argmax first. If it is a volume, give `spacing` three numbers.",
                "ambiguous_input",
            )
        if class_axes:
            return from_class_axis(array, class_axes[0], place, reading)
    may_be_class_scores = array.dtype.kind == "f" and reading.threshold is None
    return from_array(array, place, as_volume=is_volume or not (is_rgb or may_be_class_scores))


def _interpreted(stored: LabelMap, place: str, reading: Reading) -> LabelMap:
    if reading.threshold is not None:
        mask = _thresholded(_scores(stored, place, reading), reading, place)
        return replace(stored, pixels=mask, is_rgb=False, palette=None, shades=None)
    if stored.is_lossy:
        raise InputError(
            place,
            "JPEG compression invents labels at every edge",
            f"{SAVE_AS_PNG} For masks of two classes, set `threshold: 128` on this source.",
            "missing_setting",
        )
    if not stored.is_rgb:
        stored = replace(stored, pixels=_whole_numbers(stored.pixels, place))
    if reading.has_colors or (reading.palette == "index" and not stored.is_rgb):
        return replace(stored, shades=None)
    if stored.is_rgb or reading.palette == "color" or stored.prefers_shades:
        return _as_grey(stored)
    return stored


def _as_grey(stored: LabelMap) -> LabelMap:
    """Replace colours or palette indices by their grey levels, if all of them are grey."""
    if stored.shades is not None:
        return replace(stored, pixels=stored.shades[stored.pixels], palette=None, shades=None)
    if stored.is_rgb:
        blue = stored.pixels & 0xFF
        if np.array_equal(blue * _GREY, stored.pixels):
            return replace(stored, pixels=blue.astype(np.uint8), is_rgb=False)
    return stored


def _whole_numbers(pixels: Array, place: str) -> Array:
    if pixels.dtype.itemsize <= 2 and pixels.dtype.kind != "f":
        return pixels
    with np.errstate(invalid="ignore", over="ignore"):
        whole = pixels.astype(np.int32)
    if not np.array_equal(whole, pixels):
        raise InputError(
            place,
            f"the value {pixels[whole != pixels][0]} is not a class value",
            "Save whole numbers, or set `threshold` on this source: 0.5 for probabilities, or 0 "
            "for logits.",
            "invalid_value",
        )
    return whole


def _scores(stored: LabelMap, place: str, reading: Reading) -> Array:
    if reading.palette == "index" and not stored.is_rgb:
        return stored.pixels
    grey = _as_grey(stored)
    if grey.is_rgb or grey.palette is not None:
        raise InputError(
            place,
            "`threshold` needs grey levels, but the image has colours",
            "Save the scores as a grey image, or remove `threshold`.",
            "conflicting_settings",
        )
    return grey.pixels


def _thresholded(scores: Array, reading: Reading, place: str) -> Array:
    """Give 1 at or above the threshold and 0 below it, comparing in the scores' own precision."""
    threshold = reading.threshold
    assert threshold is not None
    is_void = np.isin(scores, reading.void_values) if reading.void_values else np.False_
    if scores.dtype.kind == "f" and np.isnan(scores).any():
        raise InputError(place, "a score is NaN", "Give every pixel a score.", "missing_value")
    if scores.dtype.kind != "f" and 0 < threshold < 1:
        levels = scores[(scores > 0) & ~is_void]
        if levels.size and levels.min() < levels.max():
            raise InputError(
                place,
                f"its pixels are whole numbers up to {levels.max()}, so `threshold: {threshold:g}` "
                "would make all but 0 foreground",
                "Give the threshold in the pixels' own units, such as 128 for half of 255.",
                "invalid_setting",
            )
    mask: Array = meets(scores, threshold).view(np.uint8)
    if is_void.any():
        mask = mask.astype(np.int32)
        mask[is_void] = scores[is_void]
    return mask
