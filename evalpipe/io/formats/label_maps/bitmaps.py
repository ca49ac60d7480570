"""Label maps in PNG, GIF and BMP, and masks in JPEG."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from evalpipe.io.formats.images import UPRIGHT, opened, orientation_of
from evalpipe.io.formats.label_maps.label_map import (
    SAVE_AS_PNG,
    LabelMap,
    deep_colour,
    from_array,
    refuse_labels_in_alpha,
    several_images,
    shades_of_depth,
    with_palette,
)
from evalpipe.metrics.arrays import Array
from evalpipe.model.errors import InputError

if TYPE_CHECKING:
    from PIL.ImageFile import ImageFile

# The bits per pixel, by Pillow's name for the layout. Pillow stretches 2 and 4 bits to 0..255.
_SHALLOW_BITS = {"1": 1, "L;2": 2, "L;4": 4}
_JPEG = ("JPEG", "MPO")
_BMP_FILE_HEADER = 14  # bytes; the next header begins with its own length


def decode_bitmap(data: bytes, place: str) -> LabelMap:
    with opened(data, place) as image:
        arguments = image.tile[0].args if image.tile else ""
        layout = str(arguments[0] if isinstance(arguments, tuple) else arguments)
        _refuse_unsupported(image, layout, place)
        orientation = orientation_of(image)
        if image.format in _JPEG:
            pixels = np.asarray(image if image.mode == "L" else image.convert("RGB"))
            return replace(from_array(pixels, place), is_lossy=True, orientation=orientation)
        if image.format == "PNG" and layout == "L":
            return LabelMap(_png_pixels(data, image, "mono")[..., 0], orientation=orientation)
        if image.format == "PNG":
            with opened(data, place) as again:
                again.verify()  # decoding alone skips the checksums, so damage would go unseen
        if image.format == "BMP" and image.mode in ("1", "L"):
            return _grey_bmp(data, place, is_black_and_white=image.mode == "1")
        found = _channels(image, layout, place)
        # GIF has no grey type, and its writers reorder the palette freely.
        return replace(found, orientation=orientation, prefers_shades=image.format == "GIF")


def plain_rgb_png(data: bytes, place: str) -> Array | None:
    """Return the three channels of an upright 8-bit RGB PNG, or None for any other file."""
    if not data.startswith(b"\x89PNG"):
        return None
    with opened(data, place) as image:
        is_plain = bool(image.tile) and image.tile[0].args == "RGB"
        if not is_plain or "transparency" in image.info or orientation_of(image) != UPRIGHT:
            return None
        _refuse_unsupported(image, "RGB", place)
        return _png_pixels(data, image, "rgb")


def _png_pixels(data: bytes, image: "ImageFile", channels: str) -> Array:
    """Decode an 8-bit PNG with kornia-rs, which takes a quarter of Pillow's time."""
    import kornia_rs

    image.verify()
    pixels: Array = kornia_rs.io.decode_image_png_u8(data, (image.height, image.width), channels)
    return pixels


def _grey_bmp(data: bytes, place: str, is_black_and_white: bool) -> LabelMap:
    """Pillow infers a wrong bit depth from a grey palette, so we tint the palette first."""
    palette_at = _BMP_FILE_HEADER + int.from_bytes(data[14:18], "little")
    with opened(data[:palette_at] + b"\1" + data[palette_at + 1 :], place) as image:
        indices = np.asarray(image)
    if is_black_and_white and indices.max() <= 1:
        return LabelMap(indices, shades=shades_of_depth(1))
    return LabelMap(indices)


def _channels(image: "ImageFile", layout: str, place: str) -> LabelMap:
    pixels = np.asarray(image)
    if image.mode == "P":
        return with_palette(pixels, np.array(image.getpalette() or [], np.uint8).reshape(-1, 3))
    if image.mode == "LA":
        refuse_labels_in_alpha(pixels[..., 0], pixels[..., 1], place)
        return from_array(pixels[..., 0], place)
    if bits := _SHALLOW_BITS.get(layout):
        shades = shades_of_depth(bits)
        stored = from_array(pixels if bits == 1 else pixels // shades[1], place)
        return replace(stored, shades=shades)
    return from_array(pixels, place)


def _refuse_unsupported(image: "ImageFile", layout: str, place: str) -> None:
    if image.format not in ("PNG", "BMP", "GIF", *_JPEG):
        raise InputError(
            place,
            f"a {image.format} file may not preserve label values",
            SAVE_AS_PNG,
            "unsupported_format",
        )
    if getattr(image, "is_animated", False):
        raise several_images(place)
    if image.mode in ("RGB", "RGBA") and ";16" in layout:  # Pillow would drop the low bytes
        raise deep_colour(place)
