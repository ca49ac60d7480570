"""Reads and hashes a large file on another core, while the command is still importing."""

from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

from evalpipe.io.files import File, sha256_of

_READ_WHOLE = (".json", ".csv")
_FEWEST_BYTES = 4 << 20
_waiting: dict[str, tuple[Future[bytes], Future[str]]] = {}


@contextmanager
def reading_ahead(path: object) -> Iterator[None]:
    """Anything but a large file on this machine is left to be read in its turn."""
    if isinstance(path, str) and path.lower().endswith(_READ_WHOLE):
        with suppress(OSError):
            if Path(path).stat().st_size >= _FEWEST_BYTES:
                _start(File(path))
    try:
        yield
    finally:
        _waiting.clear()


def take(file: File) -> tuple[bytes, Future[str]] | None:
    """The stored bytes and their digest, once, if the file was read ahead."""
    found = _waiting.pop(file.address, None)
    return found and (found[0].result(), found[1])


def _start(file: File) -> None:
    pool = ThreadPoolExecutor(1)
    stored = pool.submit(file.stored)
    _waiting[file.address] = stored, pool.submit(lambda: sha256_of(stored.result()))
    pool.shutdown(wait=False)
