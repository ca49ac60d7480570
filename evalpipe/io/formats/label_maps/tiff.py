"""Label maps in TIFF. tifffile reads the tags and gives values as they are stored."""

import io
import logging
import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from tifffile import COMPRESSION, FILETYPE, PHOTOMETRIC, PLANARCONFIG, PREDICTOR, TiffFile

from evalpipe.io.formats.images import UPRIGHT, decoding, opened, too_many_pixels, unreadable
from evalpipe.io.formats.label_maps.label_map import (
    SAVE_AS_PNG,
    SAVE_CLASS_VALUES,
    LabelMap,
    deep_colour,
    from_array,
    refuse_labels_in_alpha,
    several_images,
    shades_of_depth,
    with_palette,
)
from evalpipe.metrics.arrays import Array
from evalpipe.model import limits
from evalpipe.model.errors import InputError, shorten

Page = Any  # tifffile.TiffPage, whose attributes are too loosely typed to check

_JPEG = (COMPRESSION.OJPEG, COMPRESSION.JPEG, COMPRESSION.JPEG_LOSSY)
# What tifffile decodes with the standard library alone. The rest goes to Pillow's libtiff.
_PLAIN = (
    COMPRESSION.NONE, COMPRESSION.ADOBE_DEFLATE, COMPRESSION.DEFLATE, COMPRESSION.LZMA,
)  # fmt: skip
_WHOLE_NUMBER_PREDICTORS = (PREDICTOR.NONE, PREDICTOR.HORIZONTAL)
_ONE_CHANNEL = (
    PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.PALETTE, PHOTOMETRIC.MASK,
)  # fmt: skip
_MOST_PAGES = 64  # overviews halve each time, so more than this is a stack
_FILTERS = threading.Lock()


def decode_tiff(data: bytes, place: str) -> LabelMap:
    with decoding(place), _refusing_what_is_logged(place), TiffFile(io.BytesIO(data)) as tiff:
        page, masks = _main_page(tiff, place)
        found = _channels(page, _samples(data, page, place), place)
        for mask in masks:
            refuse_labels_in_alpha(found.pixels, _samples(data, mask, place)[..., 0], place)
        stated = page.tags.valueof("Orientation", UPRIGHT)
        orientation = int(stated) if stated in range(1, 9) else UPRIGHT
        return replace(found, nodata=_nodata(page), orientation=orientation)


@contextmanager
def _refusing_what_is_logged(place: str) -> Iterator[None]:
    """tifffile logs a broken tag or page and carries on without it."""
    logger, thread, errors = logging.getLogger("tifffile"), threading.get_ident(), []

    def is_from_another_thread(record: logging.LogRecord) -> bool:
        if threading.get_ident() == thread and record.levelno >= logging.ERROR:
            errors.append(record.getMessage())
        return threading.get_ident() != thread

    # A new list each time, since another thread may be going through the old one.
    with _FILTERS:
        logger.filters = [*logger.filters, is_from_another_thread]
    try:
        yield
    finally:
        with _FILTERS:
            logger.filters = [
                other for other in logger.filters if other is not is_from_another_thread
            ]
    if errors:
        raise unreadable(place, shorten(errors[0].rpartition("> ")[2]))


def _main_page(tiff: TiffFile, place: str) -> tuple[Page, list[Page]]:
    """Return the one full-size image and its transparency masks. Overviews are skipped."""
    pages: list[Page] = []
    for top in tiff.pages:
        pages += [top, *(top.pages or ())]
        if len(pages) > _MOST_PAGES:
            raise several_images(place)
    if not pages:
        raise unreadable(place, "it holds no image")
    full = [page for page in pages if not page.subfiletype & FILETYPE.REDUCEDIMAGE] or pages
    images = [page for page in full if not page.subfiletype & FILETYPE.MASK] or full
    # ImageJ and tifffile may describe a stack, and write a page for its first image alone.
    described = (tiff.imagej_metadata or {}).get("images", 1)
    is_stack = described > 1 or '"truncated": true' in images[0].description
    if len(images) > 1 or images[0].imagedepth > 1 or is_stack:
        raise several_images(place)
    return images[0], [page for page in full if page is not images[0]]


def _channels(page: Page, samples: Array, place: str) -> LabelMap:
    count, is_rgb = samples.shape[2], page.photometric == PHOTOMETRIC.RGB
    if not is_rgb and page.photometric not in _ONE_CHANNEL:
        name = getattr(page.photometric, "name", page.photometric)
        raise InputError(
            place, f"a {name} image holds no labels", SAVE_AS_PNG, "unsupported_format"
        )
    if is_rgb and samples.dtype == np.uint8:
        return from_array(samples, place)
    values = samples[..., 0]
    if count >= 3 and not (samples[..., 1:3] == samples[..., :1]).all():
        if is_rgb and page.bitspersample == 16:
            raise deep_colour(place)
        raise InputError(
            place,
            f"it holds {count} bands that differ",
            SAVE_CLASS_VALUES,
            "unsupported_format",
        )
    if count in (2, 4):
        if count == 2 and not any(page.extrasamples) and (samples[..., 1] != values).any():
            raise InputError(
                place,
                "it holds 2 bands that differ",
                "Save only the band that holds the labels.",
                "unsupported_format",
            )
        refuse_labels_in_alpha(values, samples[..., -1], place)
    found = from_array(values, place)
    if page.photometric == PHOTOMETRIC.PALETTE and page.bitspersample <= 8:
        return with_palette(found.pixels.view(np.uint8), (page.colormap.T[:256] >> 8))
    if page.photometric == PHOTOMETRIC.MINISBLACK and page.bitspersample in (1, 2, 4):
        return replace(found, shades=shades_of_depth(page.bitspersample))
    return found


def _nodata(page: Page) -> int | None:
    try:
        value = float(page.tags.valueof("GDAL_NODATA"))
    except (TypeError, ValueError):
        return None
    return int(value) if value.is_integer() else None


def _samples(data: bytes, page: Page, place: str) -> Array:
    """Return height × width × samples, in the stored type."""
    _refuse_unsupported(page, len(data), place)
    is_plain = page.compression in _PLAIN and page.predictor in _WHOLE_NUMBER_PREDICTORS
    if is_plain and page.bitspersample in (1, 8, 16, 32, 64):
        planes = page.asarray(squeeze=False, maxworkers=1)[:, 0]
        return np.concatenate(planes, axis=-1) if len(planes) > 1 else np.asarray(planes[0])
    is_interleaved = page.samplesperpixel == 1 or page.planarconfig == PLANARCONFIG.CONTIG
    is_whole_bytes = page.bitspersample in (8, 16, 32, 64)
    if is_interleaved and is_whole_bytes and page.predictor in _WHOLE_NUMBER_PREDICTORS:
        return _through_bytes(data, page, place)
    shown = _by_libtiff(data, page, place, {})
    if page.bitspersample in (2, 4):
        shown = shown // shades_of_depth(page.bitspersample)[1]
    if page.dtype.kind == "f" and page.parent.byteorder == ">":
        shown = shown.byteswap()  # libtiff has swapped them already, and Pillow does it again
    return np.atleast_3d(shown.view(np.uint8) > 0 if shown.dtype == bool else shown)


def _refuse_unsupported(page: Page, size: int, place: str) -> None:
    if page.compression in _JPEG:
        raise InputError(
            place,
            "JPEG compression invents labels at every edge",
            SAVE_AS_PNG,
            "unsupported_format",
        )
    tile = page.tilewidth * page.tilelength
    if max(page.imagewidth * page.imagelength, tile) > limits.IMAGE_PIXELS:
        raise too_many_pixels(place)
    if page.samplesperpixel > 4 or page.dtype is None:
        raise InputError(
            place,
            f"{page.samplesperpixel} bands of {page.bitspersample} bits are not a label map",
            SAVE_CLASS_VALUES,
            "unsupported_format",
        )
    # tifffile would fill what is missing with zeros.
    ends = [at + count for at, count in zip(page.dataoffsets, page.databytecounts, strict=True)]
    if len(ends) < math.prod(page.chunked) or max(ends) > size:
        raise unreadable(place, "part of it is missing")


def _through_bytes(data: bytes, page: Page, place: str) -> Array:
    """Decode the samples as plain bytes, because Pillow supports few types and converts some."""
    count, span = page.samplesperpixel, page.tilewidth or page.imagewidth
    width, size = math.ceil(page.imagewidth / span) * span, count * page.dtype.itemsize
    as_bytes = {
        "ImageWidth": width * size,
        "TileWidth": span * size,
        "BitsPerSample": 8,
        "SamplesPerPixel": 1,
        "SampleFormat": 1,
        "ExtraSamples": (),
        "Predictor": 1,
        "PhotometricInterpretation": 1,
    }
    raw = np.ascontiguousarray(_by_libtiff(data, page, place, as_bytes))
    stored: Array = raw.view(page.dtype.newbyteorder(page.parent.byteorder)).astype(
        page.dtype, copy=False
    )
    if page.predictor == PREDICTOR.HORIZONTAL:  # each row of a tile holds differences
        rows = stored.view(f"u{page.dtype.itemsize}").reshape(-1, span, count)
        stored = rows.cumsum(axis=1, dtype=rows.dtype).view(page.dtype)
    return stored.reshape(page.imagelength, width, count)[:, : page.imagewidth]


def _by_libtiff(data: bytes, page: Page, place: str, changes: dict[str, Any]) -> Array:
    """Decode a copy without the tags that would make Pillow rotate, invert or colour it."""
    from PIL.TiffImagePlugin import COMPRESSION_INFO

    if page.compression not in COMPRESSION_INFO:
        name = getattr(page.compression, "name", page.compression)
        raise InputError(
            place,
            f"the compression {name} is not supported",
            "Save it with Deflate, LZW or ZSTD.",
            "unsupported_format",
        )
    neutral: dict[str, Any] = {"Orientation": UPRIGHT, "XMP": b""}
    if page.photometric in _ONE_CHANNEL:
        neutral["PhotometricInterpretation"] = PHOTOMETRIC.MINISBLACK
    copy = io.BytesIO(data)
    with TiffFile(copy) as tiff:
        tags = tiff.pages[page.index].aspage().tags
        for name, value in (neutral | changes).items():
            if name in tags:
                tags[name].overwrite(value, dtype="I" if name.endswith("Width") else None)
    with opened(copy.getvalue(), place, most_pixels=32 * limits.IMAGE_PIXELS) as image:
        image.seek(page.index)
        return np.asarray(image)
