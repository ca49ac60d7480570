"""Holds content that may be larger than memory."""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from mmap import ACCESS_READ, mmap

from evalpipe.model.errors import MachineError

IN_MEMORY_BYTES = 32 << 20


def private_copy(blocks: Iterable[bytes]) -> bytes | mmap:
    """Large content is mapped from a temporary file that has no name.

    Mapping the input itself would kill the process if another truncated it, and would score
    other bytes than were hashed if another rewrote it.
    """
    rest, held, size = iter(blocks), [], 0
    for block in rest:
        held.append(block)
        size += len(block)
        if size > IN_MEMORY_BYTES:
            return _mapped(chain(held, rest))
    return b"".join(held)


def _mapped(blocks: Iterable[bytes]) -> mmap:
    try:
        with tempfile.TemporaryFile() as file:
            for block in blocks:
                file.write(block)
            file.flush()
            return mmap(file.fileno(), 0, access=ACCESS_READ)
    except OSError as error:
        raise MachineError(
            f"Cannot keep a working copy of a large input ({error.strerror}).\n"
            "  Fix: Set TMPDIR to a folder on a disk that has room for it."
        ) from None


def hashed(blocks: Iterable[bytes], update: Callable[[bytes], None]) -> Iterator[bytes]:
    """Each block is hashed on another thread while the caller uses it."""
    with ThreadPoolExecutor(1) as pool:
        for block in blocks:
            done = pool.submit(update, block)
            yield block
            done.result()
