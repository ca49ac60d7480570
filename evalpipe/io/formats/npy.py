"""NumPy arrays, from .npy files or from memory."""

import numpy as np

from evalpipe.io.formats.memory import digest_of_arrays
from evalpipe.io.formats.npy_layout import array_in
from evalpipe.io.storage.files import spooled
from evalpipe.io.storage.store import Entry
from evalpipe.metrics.arrays import Array, spans
from evalpipe.model.errors import InputError

_BLOCK_BYTES = 8 << 20


def map_array(entry: Entry) -> Array:
    """Return the rows of a file or its shards. A large array stays on disk."""
    entry.format, parts = "npy", entry.parts()
    arrays = [_checked(array_in(part.read_large(), part.place()), part) for part in parts]
    if not entry.shards:
        return arrays[0]
    for part, array in zip(parts, arrays, strict=True):
        is_text = array.dtype.kind == "U"
        if array.shape[1:] != arrays[0].shape[1:] or is_text != (arrays[0].dtype.kind == "U"):
            raise InputError(
                part.place(),
                f"it holds {array.dtype} in the shape {array.shape}, but {parts[0].name} holds "
                f"{arrays[0].dtype} in the shape {arrays[0].shape}",
                "Save the same columns in every shard.",
                "wrong_shape",
            )
    dtype = np.result_type(*{array.dtype for array in arrays})
    blocks = (
        array[span].astype(dtype).tobytes()
        for array in arrays
        for span in spans(len(array), max(_BLOCK_BYTES // array[:1].nbytes, 1))
    )
    return np.frombuffer(spooled(blocks), dtype).reshape(-1, *arrays[0].shape[1:])


def adopt_array(entry: Entry, array: Array) -> Array:
    array = np.ascontiguousarray(array)
    if array.dtype == object:  # as from pandas, where None and NaN mean no value
        texts = array.astype(str)
        gaps = np.isin(texts, ["None", "nan", "<NA>"])
        gaps[gaps] = [not isinstance(value, str) for value in array[gaps]]
        array = np.where(gaps, "", texts)
    array = _checked(array, entry)
    entry.record("", digest_of_arrays(array))
    return array


def _checked(array: Array, entry: Entry) -> Array:
    entry.format = "npy"
    if array.dtype.kind not in "biufUS" or array.dtype.itemsize == 0 or array.dtype.char == "g":
        raise InputError(
            entry.place(),
            f"the array holds {array.dtype}",
            "Save numbers or text.",
            "unsupported_format",
        )
    if array.ndim not in (1, 2) or array.size == 0:
        raise InputError(
            entry.place(),
            f"the array has the shape {array.shape}",
            "Save one row per sample, in the shape (samples,) or (samples, classes).",
            "wrong_shape",
        )
    if array.dtype.kind == "S":
        array = np.array([entry.decode(v) for v in array.ravel().tolist()]).reshape(array.shape)
    return array.astype(array.dtype.newbyteorder("="), copy=False)
