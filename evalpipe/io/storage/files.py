"""One file or folder at an address, wherever it lies."""

import gzip
import hashlib
import os
import unicodedata
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from io import BytesIO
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
from evalpipe.model.errors import explaining

GZIP_MAGIC = b"\x1f\x8b"
_GZIP_ERRORS = (OSError, EOFError, zlib.error)
_BLOCK = 8 << 20


def new_visit() -> str:
    return os.urandom(8).hex()


def without_gz(name: str) -> str:
    return name[:-3] if name.lower().endswith(".gz") else name


def sha256_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


@dataclass(frozen=True, slots=True)
class File:
    """It can be pickled, so a worker on another machine can read it too."""

    address: str
    visit: str = field(default_factory=new_visit, compare=False, repr=False)
    # The user's working directory, since a worker's own would give other messages.
    shown_from: str = field(default_factory=os.getcwd, compare=False, repr=False)

    @property
    def place(self) -> str:
        return for_display(self.address, Path(self.shown_from))

    @property
    def name(self) -> str:
        return split(self.address)[-1]

    def child(self, name: str) -> "File":
        return File(join(self.address, name), self.visit, self.shown_from)

    def kind(self) -> Kind | None:
        volume, path = locate(self.address, self.visit)
        return volume.kind(path)

    def exists(self) -> bool:
        return self.kind() is not None

    def is_in_zip(self) -> bool:
        return isinstance(locate(self.address, self.visit)[0], Archive)

    def children(self) -> list[str]:
        volume, path = locate(self.address, self.visit)
        return sorted(name for name in volume.children(path) if not is_hidden(name))

    def walk(self) -> list[str]:
        """The relative names of a folder's visible files, in a fixed order."""
        volume, path = locate(self.address, self.visit)
        names = [name for name in volume.walk(path) if not any(map(is_hidden, name.split("/")))]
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
        # Within a zip, the two ratios would multiply.
        most, total = expansion_limit(0 if self.is_in_zip() else size), 0
        cause, fix = "not a readable gzip file", "Check that it is whole, or compress it again."
        with explaining(self.place, cause, fix, *_GZIP_ERRORS), gzip.open(packed) as file:
            while block := file.read(_BLOCK):
                total += len(block)
                if total > most:
                    raise expands_too_far(self.place, most)
                yield block

    def _open(self) -> AbstractContextManager[IO[bytes]]:
        volume, path = locate(self.address, self.visit)
        return volume.open(path)
