"""Settings for a process that only runs the command. The Python API changes none of them."""

import atexit
import gc
import os
import signal
import sys
from contextlib import suppress
from typing import TextIO

from evalpipe.model.errors import MachineError


def prepare_process() -> None:
    # A run that is terminated, or loses its terminal, cleans up as an interrupted one does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):  # a console that lacks a character must not end a run
            stream.reconfigure(errors="backslashreplace")
    # No matrix product is ever computed, and BLAS's idle threads slow the start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # pydantic would search every installed package for plugins.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "true")
    # Imports and PDF layout make millions of objects and little garbage.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)


def cannot_print(error: OSError) -> MachineError:
    return MachineError(
        f"Cannot print to the standard output: {error.strerror or error}.\n"
        "  Fix: Free some disk space, or send the output elsewhere."
    )


def discard_output(stream: TextIO) -> None:
    """Python flushes the stream again at exit, and would change the exit status if that failed."""
    with suppress(OSError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
