"""What a label map's channels mean, whatever file they came from."""

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from evalpipe.io.formats.images import UPRIGHT
from evalpipe.io.formats.label_maps.grid import Grid
from evalpipe.metrics.arrays import Array
from evalpipe.model import limits
from evalpipe.model.errors import InputError

LOSSY_FIX = "Save the label maps as PNG, from their original values."
_GREY = 0x010101  # times a grey level gives its 0xRRGGBB


@dataclass(frozen=True)
class LabelMap:
    pixels: Array  # integers on two or three axes; 0xRRGGBB when `is_rgb`
    is_rgb: bool = False
    palette: Array | None = None  # 0xRRGGBB by pixel value
    shades: Array | None = None  # the grey that each value is shown as, if by a palette or few bits
    prefers_shades: bool = False
    nodata: int | None = None  # the value that the file marks as missing
    orientation: int = UPRIGHT  # as stated; it is not applied
    grid: Grid | None = None


@dataclass(frozen=True)
class Reading:
    """What the config says about a source's pixels."""

    has_colors: bool = False
    palette: Literal["index", "color"] | None = None
    axes: int = 0  # as many as `spacing` has numbers; 3 makes any 3-D array a volume


def as_read(stored: LabelMap, reading: Reading) -> LabelMap:
    """Without `colors`, a colour that is grey can only mean its level."""
    if reading.has_colors or (reading.palette == "index" and not stored.is_rgb):
        return replace(stored, shades=None)
    if stored.is_rgb:
        blue = stored.pixels & 0xFF
        if np.array_equal(blue * _GREY, stored.pixels):
            return replace(stored, pixels=blue.astype(np.uint8), is_rgb=False)
    elif stored.shades is not None and (reading.palette == "color" or stored.prefers_shades):
        return replace(stored, pixels=stored.shades[stored.pixels], palette=None, shades=None)
    return stored


def with_palette(indices: Array, colours: Array) -> LabelMap:
    """`colours` has a row of red, green and blue for each index that the file lists."""
    table = np.zeros((256, 3), np.uint8)
    table[: len(colours)] = colours
    is_grey = len(colours) > 0 and bool((table == table[:, :1]).all())
    return LabelMap(indices, palette=_packed(table), shades=table[:, 0] if is_grey else None)


def shades_of_depth(bits: int) -> Array:
    """Viewers, and optimisers that drop bits, take 1, 2 and 4 bits to span black to white."""
    return np.linspace(0, 255, 1 << bits).astype(np.uint8)


def holds_colours(pixels: Array) -> bool:
    return pixels.ndim == 3 and pixels.shape[2] in (3, 4) and pixels.dtype == np.uint8


def from_array(pixels: Array, place: str, as_volume: bool = False) -> LabelMap:
    if not as_volume and holds_colours(pixels) and pixels.size:
        colours = _packed(pixels)
        if pixels.shape[2] == 4:
            refuse_labels_in_alpha(colours, pixels[..., 3], place)
        return LabelMap(colours, is_rgb=True)
    has_its_axes = pixels.ndim == 2 or (as_volume and pixels.ndim == 3)
    if not has_its_axes or pixels.size == 0 or pixels.dtype.kind not in "biuf":
        raise InputError(
            place,
            f"an array of {pixels.dtype} with the shape {pixels.shape} is not a label map",
            "Save one class value a pixel; take the argmax of class scores first. For a volume of "
            "class values, give `spacing` three numbers.",
        )
    if pixels.dtype.kind == "b":
        return LabelMap((pixels.view(np.uint8) > 0).view(np.uint8))
    if pixels.dtype.itemsize > 2 or pixels.dtype.kind == "f":
        with np.errstate(invalid="ignore", over="ignore"):
            whole = pixels.astype(np.int32)
        if not np.array_equal(whole, pixels):
            raise InputError(
                place,
                f"the value {pixels[whole != pixels][0]} is not a class value",
                "Save whole numbers; apply a threshold to probabilities first, or take the argmax.",
            )
        pixels = whole
    return LabelMap(pixels)


def refuse_large_volume(shape: tuple[int, ...], place: str) -> None:
    if math.prod(shape) > limits.VOLUME_VOXELS:
        raise InputError(
            place,
            f"it holds more than the limit of {limits.VOLUME_VOXELS:,} voxels",
            "Cut the volumes into parts, or crop them.",
        )


def refuse_one_hot(volume: Array, place: str) -> None:
    """A stack with a 0/1 map for each class has three axes too."""
    for axis in (0, 2):
        if volume[0, 0].max() <= 1 and (np.count_nonzero(volume, axis=axis) == 1).all():
            raise InputError(
                place,
                f"an array with the shape {volume.shape} looks one-hot, and is not a label map",
                f"Take its argmax over axis {axis}. For a volume, give `spacing` three numbers.",
            )


def refuse_labels_in_alpha(values: Array, alpha: Array, place: str) -> None:
    """Alpha is harmless where it only repeats the values, as for a transparent background."""
    if alpha.min() == alpha.max():
        return
    values, alpha = values.ravel(), alpha.ravel()
    starts = np.append(True, (values[1:] != values[:-1]) | (alpha[1:] != alpha[:-1]))
    pairs = np.unique(np.column_stack([values[starts], alpha[starts]]), axis=0)
    if len(np.unique(pairs[:, 0])) < len(pairs):
        raise InputError(
            place,
            "its alpha channel tells apart pixels of one value, so labels may lie in it",
            "Save the channel that holds the labels as a grey PNG, without alpha.",
        )


def several_images(place: str) -> InputError:
    return InputError(place, "the file holds several images", "Save one label map a file.")


def lossy(place: str) -> InputError:
    return InputError(place, "JPEG compression invents labels at every edge", LOSSY_FIX)


def deep_colour(place: str) -> InputError:
    return InputError(
        place, "several 16-bit channels are not a label map", "Save a single channel."
    )


def _packed(rgb: Array) -> Array:
    packed: Array = (
        rgb[..., 0].astype(np.int32) << 16 | rgb[..., 1].astype(np.int32) << 8 | rgb[..., 2]
    )
    return packed
