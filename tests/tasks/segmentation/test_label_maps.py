"""Every format gives the values that it stores, or a clear error."""

import io
import struct
import zlib

import imagecodecs
import numpy as np
import pytest
from PIL import Image

from evalpipe.io.formats.label_maps import decode_label_map
from evalpipe.model.errors import InputError
from tests.refusals import assert_refused

VALUES = np.array([[0, 1, 2], [2, 1, 0]])
BYTES = VALUES.astype(np.uint8)


def encoded(content, form, **options):
    file = io.BytesIO()
    if form == "npy":
        np.save(file, content)
    else:
        image = Image.fromarray(content) if isinstance(content, np.ndarray) else content
        image.save(file, form, **options)
    return file.getvalue()


def with_palette(pixels):
    image = Image.fromarray(pixels)
    image.putpalette([0, 0, 0, 128, 0, 0, 0, 128, 0])
    return image


def png(width, height, depth, colour_type, rows):
    """For the kinds of PNG that Pillow cannot write."""

    def chunk(kind, body):
        checksum = struct.pack(">I", zlib.crc32(kind + body))
        return struct.pack(">I", len(body)) + kind + body + checksum

    header = struct.pack(">IIBBBBB", width, height, depth, colour_type, 0, 0, 0)
    pixels = zlib.compress(b"".join(b"\0" + row for row in rows))
    return (
        b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", pixels) + chunk(b"IEND", b"")
    )


def white_is_zero(pixels):
    """The same stored values, with only the photometric tag changed."""
    tag = struct.pack("<HHI", 262, 3, 1)
    data = encoded(pixels, "tiff")
    assert tag + b"\1" in data
    return data.replace(tag + b"\1", tag + b"\0")


READABLE = {
    "grey.png": (encoded(BYTES, "png"), VALUES),
    "transparent.png": (encoded(BYTES, "png", transparency=0), VALUES),
    "alpha.png": (encoded(np.dstack([BYTES, BYTES * 0 + 255]), "png"), VALUES),
    "palette.png": (encoded(with_palette(BYTES), "png"), VALUES),
    "1-bit.png": (encoded(VALUES > 0, "png"), VALUES > 0),
    "2-bit.png": (png(3, 2, 2, 0, [bytes([0b00011000]), bytes([0b10010000])]), VALUES),
    "4-bit.png": (png(3, 2, 4, 0, [b"\x01\x20", b"\x21\x00"]), VALUES),
    "16-bit.png": (encoded((VALUES * 300).astype(np.uint16), "png"), VALUES * 300),
    "grey.tif": (encoded(BYTES, "tiff"), VALUES),
    "lzw.tif": (encoded(BYTES, "tiff", compression="tiff_lzw"), VALUES),
    "palette.tif": (encoded(with_palette(BYTES), "tiff"), VALUES),
    "big-endian.tif": (encoded((VALUES * 300).astype(">u2"), "tiff"), VALUES * 300),
    "32-bit.tif": (encoded((VALUES * 70_000 - 1).astype(np.int32), "tiff"), VALUES * 70_000 - 1),
    "float.tif": (encoded(VALUES.astype(np.float32), "tiff"), VALUES),
    "white-is-zero.tif": (white_is_zero(BYTES), VALUES),
    "white-is-zero-1-bit.tif": (white_is_zero(VALUES > 0), VALUES > 0),
    "palette.bmp": (encoded(with_palette(BYTES), "bmp"), VALUES),
    "signed.npy": (encoded(VALUES - 1, "npy"), VALUES - 1),
    "small.npy": (encoded((VALUES - 1).astype(np.int8), "npy"), VALUES - 1),
    "bool.npy": (encoded(VALUES > 0, "npy"), VALUES > 0),
    "fortran.npy": (encoded(np.asfortranarray(VALUES.astype(">f8")), "npy"), VALUES),
    "channel-first.npy": (encoded(VALUES[None], "npy"), VALUES),
    "channel-last.npy": (encoded(VALUES[..., None], "npy"), VALUES),
}
REFUSED = {
    "a.jpg": (encoded(BYTES, "jpeg"), "missing_setting", "JPEG"),
    "renamed.png": (encoded(BYTES, "jpeg"), "missing_setting", "JPEG"),
    "jpeg.tif": (encoded(BYTES, "tiff", compression="jpeg"), "unsupported_format", "JPEG"),
    "webp.png": (encoded(BYTES, "webp"), "unsupported_format", "WEBP"),
    "pages.tif": (
        encoded(BYTES, "tiff", save_all=True, append_images=[Image.fromarray(BYTES)]),
        "unsupported_format",
        "several images",
    ),
    "deep.png": (
        imagecodecs.png_encode(np.ones((2, 2, 3), np.uint16)),
        "unsupported_format",
        "16-bit",
    ),
    "huge.png": (png(16_385, 16_384, 8, 0, [b""]), "too_large", "268,435,456"),
    "vast.png": (png(100_000, 100_000, 8, 0, [b""]), "too_large", "268,435,456"),
    "scores.npy": (encoded(np.zeros((5, 2, 2)), "npy"), "wrong_shape", "argmax"),
    "shares.npy": (encoded(VALUES / 4, "npy"), "invalid_value", "value 0.25"),
    "nan.npy": (encoded(VALUES * np.nan, "npy"), "invalid_value", "value nan"),
    "pickled.npy": (encoded(VALUES.astype(object), "npy"), "unsupported_format", "pickled"),
}


@pytest.mark.parametrize("name", READABLE)
def test_stored_values_are_scored_unchanged(save, segment, write, name):
    data, values = READABLE[name]
    write(f"t/{name}", data), save(f"p/{name.partition('.')[0]}.npy", values.astype(np.int64))
    done = segment()
    assert done.value("miou") == 1
    assert list(done.results["classes"]) == [str(int(value)) for value in np.unique(values)]


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("name", REFUSED)
def test_what_is_no_label_map_is_refused(segment, write, name):
    data, code, fact = REFUSED[name]
    write(f"t/{name}", data), write(f"p/{name}", data)
    assert_refused(segment(), code, f"{name}: ", fact)


def test_a_map_above_pillows_own_limit_is_read():
    side = 14_000
    data = png(side, side, 1, 0, [bytes(side // 8)] * side)
    assert decode_label_map(data, "a.png").pixels.shape == (side, side)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", READABLE)
def test_damage_gives_a_map_or_a_clear_error(name):
    (data, values), rng, refused = READABLE[name], np.random.default_rng(0), 0
    damaged = [data[:size] for size in rng.integers(0, len(data), 30)]
    for _ in range(120):
        changed = np.frombuffer(data, np.uint8).copy()
        changed[rng.integers(0, min(len(data), 200), rng.integers(1, 3))] = rng.integers(256)
        damaged.append(changed.tobytes())
    for content in damaged:
        try:
            pixels = decode_label_map(content, name).pixels
        except InputError as error:
            assert str(error).startswith(name)
            refused += 1
        else:
            assert pixels.ndim == 2
            if name.endswith(".png"):  # the one format with checksums
                assert np.array_equal(pixels, values)
    assert refused > 20
