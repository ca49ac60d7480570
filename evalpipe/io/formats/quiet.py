"""Keeps the image libraries' own complaints off the terminal: ours name the file and the fix."""

import ctypes
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any


class _Quiet:
    """The settings are the process's: the first thread in makes them, the last undoes them."""

    def __init__(self) -> None:
        self._lock, self._inside, self._undo = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if self._inside == 0:
                self._undo.enter_context(warnings.catch_warnings())
                warnings.filterwarnings("ignore", module=r"PIL\.|tifffile")
                self._undo.enter_context(_without_libtiff_messages())
            self._inside += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._inside -= 1
            if self._inside == 0:
                self._undo.close()


quiet = _Quiet()


@contextmanager
def _without_libtiff_messages() -> Iterator[None]:
    """libtiff writes to the process's stderr itself, and Pillow has no switch for that."""
    set_handler = _libtiff_set_error_handler()
    previous = set_handler(None) if set_handler else None
    try:
        yield
    finally:
        if set_handler:
            set_handler(previous)


@cache
def _libtiff_set_error_handler() -> Any:
    from PIL import _imaging

    function = getattr(ctypes.CDLL(_imaging.__file__), "TIFFSetErrorHandler", None)
    if function is not None:  # a build that links libtiff statically hides it
        function.argtypes, function.restype = [ctypes.c_void_p], ctypes.c_void_p
    return function
