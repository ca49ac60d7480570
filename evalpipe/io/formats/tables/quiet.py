"""Keeps a library's panic off the terminal, where it would stand before our own error."""

import os
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

_STDERR = 2
_ONE_AT_A_TIME = threading.RLock()


@contextmanager
def library_silenced() -> Iterator[None]:
    """Rust writes to the descriptor itself. What is held is passed on unless the block fails."""
    with _ONE_AT_A_TIME, ExitStack() as stack:
        try:
            original = os.dup(_STDERR)
            stack.callback(os.close, original)
            held = stack.enter_context(tempfile.TemporaryFile())
        except OSError:  # no stderr, or no folder to write in
            held = None
        if held is None:
            yield
            return
        os.dup2(held.fileno(), _STDERR)
        try:
            yield
        finally:
            os.dup2(original, _STDERR)
        held.seek(0)
        if text := held.read():
            os.write(_STDERR, text)
