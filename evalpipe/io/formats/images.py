"""Opens image files within the pixel limit, and reads their size and orientation."""

import io
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from math import inf
from typing import TYPE_CHECKING, cast

import numpy as np

from evalpipe.model import limits
from evalpipe.model.errors import InputError, explaining

if TYPE_CHECKING:
    from PIL.Image import Image as Picture
    from PIL.ImageFile import ImageFile
    from PIL.TiffImagePlugin import TiffImageFile

PHOTO_ENDINGS = (
    ".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".gif", ".jfif",
    ".avif", ".ppm", ".pgm", ".jp2", ".jpeg2000", ".mpo",
)  # fmt: skip
_PLUGINS = {
    "PNG": "Png", "JPEG": "Jpeg", "TIFF": "Tiff", "BMP": "Bmp", "GIF": "Gif", "WEBP": "WebP",
    "PPM": "Ppm", "AVIF": "Avif", "JPEG2000": "Jpeg2K",
}  # fmt: skip
_WIDTH, _HEIGHT, ORIENTATION = 256, 257, 274  # TIFF and Exif tags
UPRIGHT, _QUARTER_TURNS = 1, (5, 6, 7, 8)


def too_many_pixels(place: str) -> InputError:
    return InputError(
        place,
        f"the image is larger than the limit of {limits.IMAGE_PIXELS:,} pixels",
        "Cut it into tiles.",
        "too_large",
    )


def unreadable(place: str, why: str) -> InputError:
    return InputError(
        place, f"this is not a readable image ({why})", "Save it again.", "unreadable_file"
    )


@contextmanager
def decoding(place: str) -> Iterator[None]:
    """Report any exception from the block as an InputError about the file."""
    # A decoder can raise almost any exception on a damaged file.
    with explaining(place, "this is not a readable image", "Save it again.", Exception):
        yield


class _WholeImagesOnly:
    """Stops Pillow from padding a truncated image with zeros while any thread of ours reads one.

    That switch is global, and WeasyPrint and many training scripts turn it on.
    """

    def __init__(self) -> None:
        self._lock, self._readers, self._before = threading.Lock(), 0, False

    def __enter__(self) -> None:
        from PIL import ImageFile

        with self._lock:
            self._before = ImageFile.LOAD_TRUNCATED_IMAGES or (self._readers > 0 and self._before)
            self._readers += 1
            ImageFile.LOAD_TRUNCATED_IMAGES = False

    def __exit__(self, *_: object) -> None:
        from PIL import ImageFile

        with self._lock:
            self._readers -= 1
            if not self._readers:
                ImageFile.LOAD_TRUNCATED_IMAGES = self._before


_WHOLE_IMAGES_ONLY = _WholeImagesOnly()


@contextmanager
def opened(data: bytes, place: str, most_pixels: int | None = None) -> Iterator["ImageFile"]:
    """Open an image. Pillow decodes lazily, so errors within the block are blamed on the file."""
    from PIL import Image

    with decoding(place), _WHOLE_IMAGES_ONLY, _identified(data, place) as image:
        if image.width * image.height > (most_pixels or limits.IMAGE_PIXELS):
            raise too_many_pixels(place)
        if image.format == "TIFF" and image.width * image.height > (Image.MAX_IMAGE_PIXELS or inf):
            # Pillow checks its own limit again when it allocates, so we allocate first.
            tags = cast("TiffImageFile", image).tag_v2
            image.im = Image.new(image.mode, (tags[_WIDTH], tags[_HEIGHT])).im
        yield image


def _identified(data: bytes, place: str) -> "ImageFile":
    """Open an image as Image.open does, but without Pillow's pixel limit.

    Real aerial tiles exceed that limit, and raising it would affect the whole process.
    """
    from PIL import Image

    for name, plugin in _PLUGINS.items():
        import_module(f"PIL.{plugin}ImagePlugin")
        factory, accepts = Image.OPEN[name]
        if accepts and accepts(data[:16]) is True:
            return factory(io.BytesIO(data), "")
    raise unreadable(place, "unknown format")


def upright_size(data: bytes, place: str) -> tuple[int, int]:
    """Return the width and height at which viewers and labelling tools show the image."""
    with opened(data, place) as image:
        # Pillow has already rotated a TIFF's size.
        is_turned = image.format != "TIFF" and orientation_of(image) in _QUARTER_TURNS
        return (image.height, image.width) if is_turned else image.size


def orientation_of(image: "Picture") -> int:
    # A PNG's eXIf chunk belongs before its pixels, and looking further would decode them.
    if image.format == "PNG" and "exif" not in image.info:
        return UPRIGHT
    stated = image.getexif().get(ORIENTATION)
    return stated if isinstance(stated, int) and 1 <= stated <= 8 else UPRIGHT


def viewable(image: "Picture", mode: str) -> "Picture":
    """Return the image upright, with 8 bits per channel."""
    from PIL import Image, ImageOps

    image = ImageOps.exif_transpose(image)
    if image.mode.startswith(("I", "F")):  # 16-bit scans would otherwise be clipped to white
        values = np.nan_to_num(np.asarray(image, np.float32))
        stretched = 255 * (values - values.min()) / (np.ptp(values) or 1)
        image = Image.fromarray(stretched.astype(np.uint8))
    return image.convert(mode)
