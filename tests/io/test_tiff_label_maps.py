"""A TIFF gives the values that were written to it, whatever its type, layout and compression."""

import io
import subprocess
import sys
from itertools import product

import numpy as np
import pytest
import tifffile
from PIL import Image

from evalpipe.io.formats.label_maps import decode_label_map
from tests.refusals import refused

VALUES = np.random.default_rng(0).integers(0, 4, (21, 37))
BYTES = VALUES.astype(np.uint8)
SPREAD = {"u1": 80, "i1": -40, "u2": 20_000, "i2": -300, "u4": 70_000, "i4": -70_000}
SPREAD |= {"i8": -70_000, "u8": 70_000, "f2": -1, "f4": -70_000, "f8": -70_000}
COMPRESSIONS = [None, "zlib", "lzma", "packbits", "lzw", "zstd"]


def tiff(*pages, byteorder="<", bigtiff=False):
    """Each page is its pixels and tifffile's options."""
    file = io.BytesIO()
    with tifffile.TiffWriter(file, byteorder=byteorder, bigtiff=bigtiff) as writer:
        for pixels, options in pages:
            writer.write(pixels, **options)
    return file.getvalue()


def read(*pages, **options):
    return decode_label_map(tiff(*pages, **options), "a.tif")


@pytest.mark.parametrize("compression", COMPRESSIONS)
def test_every_sample_type_byte_order_and_layout(compression):
    layouts = [{}, {"tile": (16, 32)}, {"rowsperstrip": 4}]
    for kind, order, layout, predictor in product(SPREAD, "<>", layouts, (False, True)):
        if predictor and (compression in (None, "packbits") or kind in ("f2", "f8", "i8", "u8")):
            continue
        values = VALUES * SPREAD[kind]
        options = {"compression": compression, "predictor": predictor, **layout}
        found = read((values.astype(kind), options), byteorder=order).pixels
        assert np.array_equal(found, values), (kind, order, options)


@pytest.mark.parametrize("compression", [None, "lzw"])
def test_orientation_and_photometry_change_no_value(compression):
    for orientation, photometric in product(range(1, 9), ("minisblack", "miniswhite")):
        options = {"photometric": photometric, "extratags": [(274, "H", 1, orientation)]}
        found = read((BYTES, {"compression": compression, **options}))
        assert np.array_equal(found.pixels, VALUES)
        assert found.orientation == orientation


@pytest.mark.parametrize("compression", ["raw", "tiff_ccitt", "group3", "group4", "tiff_lzw"])
def test_one_bit(compression):
    file = io.BytesIO()
    Image.fromarray(VALUES > 1).save(file, "tiff", compression=compression)
    assert np.array_equal(decode_label_map(file.getvalue(), "a.tif").pixels, VALUES > 1)


@pytest.mark.parametrize("bits", [2, 4])
def test_two_and_four_bits(bits):
    assert np.array_equal(read((BYTES, {"bitspersample": bits})).pixels, VALUES)


@pytest.mark.parametrize("compression", [None, "lzw"])
def test_colours_palettes_and_equal_bands(compression):
    how = {"compression": compression}
    rgb = np.dstack([BYTES, BYTES * 0, BYTES * 2])
    for planes, pixels in (("contig", rgb), ("separate", np.moveaxis(rgb, 2, 0))):
        found = read((pixels, {"photometric": "rgb", "planarconfig": planes, **how}))
        assert found.is_rgb and np.array_equal(found.pixels, VALUES * 0x010002)
    table = np.zeros((3, 256), np.uint16)
    table[0, :4] = [0, 0x8000, 0xFFFF, 0x0101]
    found = read((BYTES, {"colormap": table, **how}))
    assert np.array_equal(found.pixels, VALUES)
    assert found.palette[:4].tolist() == [0, 0x800000, 0xFF0000, 0x010000]
    deep = np.dstack([VALUES * 300] * 3).astype(np.uint16)
    assert np.array_equal(read((deep, {"photometric": "rgb", **how})).pixels, VALUES * 300)


@pytest.mark.parametrize("compression", [None, "lzw"])
def test_overviews_and_a_mask_that_hides_nothing_are_harmless(compression):
    how = {"compression": compression}
    small = BYTES[::2, ::2], {"subfiletype": 1, **how}
    opaque = VALUES >= 0, {"subfiletype": 4, "photometric": "mask"}
    for pages in (
        [(BYTES, how), small],
        [small, (BYTES, how)],
        [(BYTES, {"subifds": 1, **how}), small],
        [(BYTES, how), opaque],
    ):
        assert np.array_equal(read(*pages).pixels, VALUES)
    assert np.array_equal(read((BYTES, how), small, bigtiff=True).pixels, VALUES)


HALF = np.indices(VALUES.shape)[1] < 10
BANDS = {"photometric": "minisblack", "planarconfig": "contig"}
REFUSED = {
    "two pages": ([(BYTES, {}), (BYTES, {})], "unsupported_format", "several images"),
    "a stack under one page": (
        [(np.stack([BYTES] * 2), {"truncate": True, "photometric": "minisblack"})],
        "unsupported_format",
        "several images",
    ),
    "a volume": (
        [(np.stack([BYTES] * 2), {"volumetric": True})],
        "unsupported_format",
        "several images",
    ),
    "a mask page": (
        [(BYTES, {}), (HALF, {"subfiletype": 4, "photometric": "mask"})],
        "ambiguous_input",
        "alpha",
    ),
    "alpha": (
        [(np.dstack([BYTES, HALF]), {**BANDS, "extrasamples": ["unassalpha"]})],
        "ambiguous_input",
        "alpha",
    ),
    "two bands": ([(np.dstack([BYTES, BYTES + 1]), BANDS)], "unsupported_format", "2 bands"),
    "scores": ([(np.zeros((4, 4, 6), "f4"), BANDS)], "unsupported_format", "argmax"),
    "ink": (
        [(np.dstack([BYTES] * 4), {"photometric": "separated"})],
        "unsupported_format",
        "SEPARATED",
    ),
    "too wide a value": ([(VALUES << 40, {})], "invalid_value", "3298534883328"),
    "another compression": ([(BYTES, {"compression": "png"})], "unsupported_format", "PNG"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_what_changes_the_meaning_is_refused(name):
    pages, code, fact = REFUSED[name]
    with refused(code, fact):
        read(*pages)


def test_a_map_above_pillows_limit_is_read_and_the_limit_is_left_alone(monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 10)
    assert np.array_equal(read((BYTES, {"compression": "lzw"})).pixels, VALUES)
    assert Image.MAX_IMAGE_PIXELS == 10


DAMAGE = """
import sys
from pathlib import Path
import numpy as np
sys.modules["imagecodecs"] = None  # as in an install without the test tools
from evalpipe.model.errors import InputError
from evalpipe.io.formats.label_maps import decode_label_map

rng, refused = np.random.default_rng(0), 0
for path in sorted(Path("maps").iterdir()):
    data = path.read_bytes()
    assert np.array_equal(decode_label_map(data, path.name).pixels, np.load("values.npy")), path
    for trial in range(40):
        changed = np.frombuffer(data, np.uint8).copy()
        changed[rng.integers(4, len(data), 3)] = rng.integers(256)
        try:
            decode_label_map(changed.tobytes()[: None if trial % 4 else 6 * trial], path.name)
        except InputError:
            refused += 1
print(refused)
"""


def test_damage_is_an_input_error_and_only_declared_libraries_are_needed(write):
    np.save("values.npy", VALUES)
    for compression in COMPRESSIONS:
        options = {"compression": compression, "predictor": compression not in (None, "packbits")}
        write(f"maps/{compression}.tif", tiff((BYTES, options)))
    Image.fromarray(BYTES).save("maps/grey.png")
    Image.fromarray(BYTES).convert("RGB").save("maps/rgb.png")
    done = subprocess.run([sys.executable, "-c", DAMAGE], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert int(done.stdout) > 100
