"""Reads, hashes and parses a large file on another core, while the command is still importing."""

from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from evalpipe.io.storage.files import File, sha256_of
from evalpipe.model.errors import InputError

if TYPE_CHECKING:
    from polars import DataFrame

_READ_WHOLE = (".json", ".csv")
_FEWEST_BYTES = 4 << 20
_waiting: dict[str, tuple[Future[bytes], Future[str]]] = {}
_parsing: list[tuple[bytes, Future["DataFrame | None"]]] = []


@contextmanager
def reading_ahead(path: object) -> Iterator[None]:
    """Anything but a large file on this machine is left to be read in its turn."""
    try:
        if isinstance(path, str) and path.lower().endswith(_READ_WHOLE):
            with suppress(OSError, InputError):
                if Path(path).stat().st_size >= _FEWEST_BYTES:
                    _start(File(path))
        yield
    finally:
        _waiting.clear()
        _parsing.clear()


def take(file: File) -> tuple[bytes, Future[str]] | None:
    """The stored bytes and their digest, once, if the file was read ahead."""
    found = _waiting.pop(file.address, None)
    return found and (found[0].result(), found[1])


def take_parsed(data: bytes) -> Future["DataFrame | None"] | None:
    """What `read_plain` gives, if these very bytes were parsed ahead. Nothing is held after."""
    stored, table = _parsing.pop() if _parsing else (None, None)
    return table if stored is data else None


def _start(file: File) -> None:
    pool = ThreadPoolExecutor(1)
    try:
        stored = pool.submit(file.stored)
        _waiting[file.address] = stored, pool.submit(lambda: sha256_of(stored.result()))
        if file.name.lower().endswith(".json"):
            _parse(pool, stored)
    finally:
        pool.shutdown(wait=False)


def _parse(pool: ThreadPoolExecutor, stored: Future[bytes]) -> None:
    # These imports give the read time to end.
    from polars import thread_pool_size

    from evalpipe.io.formats.plain_results import holds_boxes, keypoints_held, read_plain
    from evalpipe.io.formats.uniform_json import layout_of

    data = stored.result()
    if (layout := layout_of(data)) and (holds_boxes(layout) or keypoints_held(layout)):
        threads = min(thread_pool_size(), 2)  # one part is copied while another is parsed
        _parsing.append((data, pool.submit(read_plain, data, layout, threads)))
