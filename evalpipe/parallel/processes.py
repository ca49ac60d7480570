"""Worker processes, for work that holds the interpreter lock."""

import gc
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from importlib import import_module
from typing import Any, TypeVar

from evalpipe.model.errors import MachineError

Item = TypeVar("Item")
Result = TypeVar("Result")

_ENVIRONMENT = {
    "OPENBLAS_NUM_THREADS": "1",
    # glibc gives each image-sized array back to the system, which costs more than filling it.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(64 << 20),
}
_ready: ContextVar[Any] = ContextVar("pool", default=None)


@contextmanager
def processes_ready(workers: int, module: str) -> Iterator[None]:
    """Starts one pool for the whole block. Its workers import `module` in the background."""
    pool = _new_pool(workers, module) if workers > 1 else None
    if pool is None:
        yield
        return
    pool.submit(int)  # workers start only when there is a task
    token = _ready.set(pool)
    try:
        yield
    except KeyboardInterrupt:
        pool.shutdown(kill_workers=True)
        raise
    finally:
        _ready.reset(token)
        pool.shutdown()


def map_in_processes(
    function: Callable[[Item], Result], items: Iterable[Item], workers: int
) -> Iterator[Result] | None:
    """Results in the order of the items, or None if this process cannot start others."""
    ready = _ready.get()
    if (pool := ready or _new_pool(workers)) is None:
        return None

    def results() -> Iterator[Result]:
        waiting: deque[Future[Result]] = deque()
        try:
            for item in items:
                waiting.append(pool.submit(function, item))
                if len(waiting) > 4 * workers:
                    yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()
        except BrokenExecutor:
            raise MachineError(
                "A worker process ended abruptly, perhaps for lack of memory.\n"
                "  Fix: Run with --jobs 1."
            ) from None
        finally:
            if waiting or pool is not ready:
                pool.shutdown(kill_workers=bool(waiting))

    return results()


def _new_pool(workers: int, module: str | None = None) -> Any:
    from multiprocessing import current_process

    # Unlike multiprocessing, loky neither forks our threads nor runs the user's script again.
    from loky import ProcessPoolExecutor

    if current_process().daemon:
        return None
    try:
        parent, _ = _pipe_to_workers()
        return ProcessPoolExecutor(
            workers, initializer=_prepare_worker, initargs=(parent, module), env=_ENVIRONMENT
        )
    except (OSError, NotImplementedError):  # no semaphores, as in some containers
        return None


@cache
def _pipe_to_workers() -> tuple[Any, Any]:
    """Nothing is ever sent. The system closes it when this process ends, even by `kill -9`."""
    from multiprocessing import Pipe

    return Pipe(duplex=False)


def _exit_with(parent: Any) -> None:
    with suppress(EOFError, OSError):
        parent.recv_bytes()
    os._exit(1)


def _prepare_worker(parent: Any, module: str | None) -> None:
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()
    # Ctrl-C reaches every process of the terminal; only the parent handles it.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if module is not None:
        # Imports make many objects and no garbage, and loky collects garbage after each task.
        gc.disable()
        import_module(module)
        gc.freeze()
        gc.enable()
