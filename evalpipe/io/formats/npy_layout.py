"""Parses a .npy file. It is apart from npy.py, so that workers need not import Polars."""

import io
import math
import threading
import warnings
from mmap import mmap
from tokenize import TokenError

import numpy as np

from evalpipe.metrics.arrays import Array
from evalpipe.model.errors import InputError, explaining

_ERRORS = (ValueError, OSError, EOFError, SyntaxError, TypeError, OverflowError, TokenError)
# Version 3 differs from 2 only in the encoding of field names, and records are refused.
_HEADER_READERS = {
    (1, 0): np.lib.format.read_array_header_1_0,
    (2, 0): np.lib.format.read_array_header_2_0,
    (3, 0): np.lib.format.read_array_header_2_0,
}
_HEADER_BYTES = 1 << 16
_ONE_AT_A_TIME = threading.Lock()  # all threads share the warning filters


def array_in(content: bytes | mmap, place: str) -> Array:
    """Return a view of the content, in its stored byte order and layout."""
    fix = "Save it again with np.save."
    with explaining(place, "this is not a readable .npy array", fix, *_ERRORS):
        return _view(content, place)


def _view(content: bytes | mmap, place: str) -> Array:
    header = io.BytesIO(content[:_HEADER_BYTES])
    version = np.lib.format.read_magic(header)
    if version not in _HEADER_READERS:
        raise ValueError(f"unknown version {version}")
    with _ONE_AT_A_TIME, warnings.catch_warnings(action="ignore"):  # about files from Python 2
        shape, is_fortran, dtype = _HEADER_READERS[version](header)
    if dtype.hasobject:
        raise InputError(
            place,
            "the array holds pickled Python objects, which could run code and are refused",
            "Save numbers or text, such as np.save(path, array.astype(str)).",
            "unsupported_format",
        )
    end = header.tell() + math.prod(shape) * dtype.itemsize
    if end > len(content):
        raise ValueError(f"the file ends {end - len(content):,} bytes early")
    if content[end : end + 6] == np.lib.format.MAGIC_PREFIX:
        raise ValueError("several arrays were saved to it, one after another")
    return np.ndarray(shape, dtype, content, header.tell(), order="F" if is_fortran else "C")
