"""Lists and reads a file or folder, whether it is on disk, remote, gzipped or in a zip."""

import gzip
import hashlib
import os
import tempfile
import unicodedata
import zlib
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from io import BytesIO
from itertools import chain
from mmap import ACCESS_READ, mmap
from pathlib import Path
from typing import IO

from evalpipe.config.addresses import for_display, join, split
from evalpipe.io.storage.file_systems import (
    Archive,
    Kind,
    expands_too_far,
    expansion_limit,
    is_hidden,
    locate,
)
from evalpipe.model.errors import MachineError, explaining

GZIP_MAGIC = b"\x1f\x8b"
_GZIP_ERRORS = (OSError, EOFError, zlib.error)
_BLOCK = 8 << 20
IN_MEMORY_BYTES = 32 << 20


def new_cache_key() -> str:
    """Files with the same key share open connections and zips. Each run has its own key."""
    return os.urandom(8).hex()


def without_gz(name: str) -> str:
    return name[:-3] if name.lower().endswith(".gz") else name


def sha256_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


@dataclass(frozen=True, slots=True)
class File:
    """It can be pickled, so a worker on another machine can read it too."""

    address: str
    cache_key: str = field(default_factory=new_cache_key, compare=False, repr=False)
    # The user's working directory, so that a worker's messages show the same paths.
    working_directory: str = field(default_factory=os.getcwd, compare=False, repr=False)

    @property
    def place(self) -> str:
        return for_display(self.address, Path(self.working_directory))

    @property
    def name(self) -> str:
        return split(self.address)[-1]

    def child(self, name: str) -> "File":
        return File(join(self.address, name), self.cache_key, self.working_directory)

    def kind(self) -> Kind | None:
        system, path = locate(self.address, self.cache_key)
        return system.kind(path)

    def exists(self) -> bool:
        return self.kind() is not None

    def is_in_zip(self) -> bool:
        return isinstance(locate(self.address, self.cache_key)[0], Archive)

    def children(self) -> list[str]:
        system, path = locate(self.address, self.cache_key)
        return sorted(name for name in system.children(path) if not is_hidden(name))

    def walk(self) -> list[str]:
        """The relative names of a folder's visible files, in a fixed order."""
        system, path = locate(self.address, self.cache_key)
        names = [name for name in system.walk(path) if not any(map(is_hidden, name.split("/")))]
        return sorted(names, key=lambda name: unicodedata.normalize("NFC", name))

    def read(self) -> tuple[bytes, str]:
        """The content, and the SHA-256 of the file as it is stored."""
        stored = self.stored()
        return self.expanded(stored), sha256_of(stored)

    def stored(self) -> bytes:
        with self._open() as file:
            return file.read()

    def head(self, size: int) -> bytes:
        """At most `size` bytes from the start of the file, as it is stored."""
        with self._open() as file:
            return file.read(size)

    def digest(self) -> str:
        digest = hashlib.sha256()
        for block in self.stored_blocks():
            digest.update(block)
        return digest.hexdigest()

    def stored_blocks(self) -> Iterator[bytes]:
        with self._open() as file:
            while block := file.read(_BLOCK):
                yield block

    def is_gzip(self, start: bytes) -> bool:
        return self.address.lower().endswith(".gz") and start.startswith(GZIP_MAGIC)

    def expanded(self, stored: bytes) -> bytes:
        if not self.is_gzip(stored):
            return stored
        return b"".join(self.expanded_blocks(BytesIO(stored), len(stored)))

    def expanded_blocks(self, packed: IO[bytes], size: int) -> Iterator[bytes]:
        # Inside a zip, the two compression ratios would multiply.
        most, total = expansion_limit(0 if self.is_in_zip() else size), 0
        cause, fix = "this is not a readable gzip file", "Copy or compress the file again."
        with explaining(self.place, cause, fix, *_GZIP_ERRORS), gzip.open(packed) as file:
            while block := file.read(_BLOCK):
                total += len(block)
                if total > most:
                    raise expands_too_far(self.place, most)
                yield block

    def _open(self) -> AbstractContextManager[IO[bytes]]:
        system, path = locate(self.address, self.cache_key)
        return system.open(path)


def spooled(blocks: Iterable[bytes]) -> bytes | mmap:
    """Joins the blocks in memory or, past a limit, in a memory-mapped temporary file.

    The input itself is never mapped. If another process truncated it, this one would crash, and
    if another rewrote it, the scored bytes would differ from the hashed ones.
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
            "  Fix: Set TMPDIR to a folder on a disk with enough free space."
        ) from None


def hashed(blocks: Iterable[bytes], update: Callable[[bytes], None]) -> Iterator[bytes]:
    """Each block is hashed on another thread while the caller uses it."""
    with ThreadPoolExecutor(1) as pool:
        for block in blocks:
            done = pool.submit(update, block)
            yield block
            done.result()
