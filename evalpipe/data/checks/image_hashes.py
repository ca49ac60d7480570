"""Finds resized and re-encoded copies of images.

The hash is pHash (Zauner 2010) with 256 bits. The search is multi-index hashing (Norouzi, Punjani
and Fleet 2012), which finds every match without comparing all pairs.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from evalpipe.io.formats.images import opened, viewable
from evalpipe.metrics.arrays import Array, Ints
from evalpipe.model.errors import InputError

HASH_BYTES = 32
# Two hashes this close differ by at most one bit in one of their 16 parts.
MOST_DIFFERING_BITS = 31

_SIDE, _FREQUENCIES, _PARTS, _PART_VALUES = 64, 16, 16, 1 << 16
_DCT = np.cos(np.outer(np.arange(_FREQUENCIES), 2 * np.arange(_SIDE) + 1) * np.pi / (2 * _SIDE))
_FLIPS = np.array([0, *(1 << bit for bit in range(16))])
_LEAST_CONTRAST = 4  # grey levels; the hash of a blank image is noise
_QUERIES_AT_ONCE, _CANDIDATES_AT_ONCE = 1024, 1 << 19


def perceptual_hash(data: bytes) -> bytes | None:
    """One bit for each of the 16 by 16 lowest frequencies: whether it is above their median.

    None for a blank image, or a file that cannot be decoded.
    """
    from PIL.Image import Resampling

    try:
        with opened(data, "") as image:
            image.draft("L", (4 * _SIDE, 4 * _SIDE))  # decodes a large JPEG at a smaller scale
            pixels = np.asarray(viewable(image, "L").resize((_SIDE, _SIDE), Resampling.LANCZOS))
    except InputError:
        return None
    if np.ptp(pixels) < _LEAST_CONTRAST:
        return None
    # Rounded, so that the zeros of a symmetric image are the same on every CPU.
    low = (_DCT @ pixels @ _DCT.T).round(6).ravel()
    return np.packbits(low > np.sort(low)[len(low) // 2 - 1]).tobytes()


def as_matrix(hashes: list[bytes]) -> Array:
    return np.frombuffer(b"".join(hashes), np.uint8).reshape(-1, HASH_BYTES)


class HashIndex:
    """A table for each 16-bit part of the hashes, from its value to the hashes that have it."""

    def __init__(self, hashes: Array) -> None:
        self._words = hashes.view(np.uint64)
        keys = _keys(hashes).ravel()
        self._members = np.argsort(keys, kind="stable") // _PARTS
        self._sizes = np.bincount(keys, minlength=_PARTS * _PART_VALUES)
        self._starts = np.cumsum(self._sizes) - self._sizes

    def matches(self, queries: Array) -> Iterator[tuple[Ints, Ints, Ints]]:
        """The query, the indexed hash and their distance, in batches. A pair may come twice."""
        for first in range(0, len(queries), _QUERIES_AT_ONCE):
            batch = queries[first : first + _QUERIES_AT_ONCE]
            buckets = (_keys(batch)[:, :, None] ^ _FLIPS).ravel()
            probes = np.flatnonzero(self._sizes[buckets])
            batch_of = np.cumsum(self._sizes[buckets[probes]]) // _CANDIDATES_AT_ONCE
            cuts = [0, *(np.flatnonzero(np.diff(batch_of)) + 1), len(probes)]
            for start, end in pairwise(cuts):
                some = probes[start:end]
                sizes, starts = self._sizes[buckets[some]], self._starts[buckets[some]]
                query = np.repeat(some // (_PARTS * len(_FLIPS)), sizes)
                offsets = np.repeat(starts - (np.cumsum(sizes) - sizes), sizes)
                found = self._members[offsets + np.arange(len(query))]
                differing = np.bitwise_count(batch.view(np.uint64)[query] ^ self._words[found])
                distance = differing.sum(axis=1, dtype=np.int64)
                is_near = distance <= MOST_DIFFERING_BITS
                yield query[is_near] + first, found[is_near], distance[is_near]


def _keys(hashes: Array) -> Ints:
    keys: Ints = hashes.view(np.uint16) + np.arange(_PARTS) * _PART_VALUES
    return keys
