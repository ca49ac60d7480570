"""Runs batches of per-image work on threads, in processes or on a Dask cluster."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

from evalpipe.model.errors import MachineError, first_line, lacks_extra
from evalpipe.parallel.processes import map_in_processes

Item = TypeVar("Item")
Result = TypeVar("Result")
Progress = Callable[[str, int, int], None]  # stage, done, total

SCHEDULER_TIMEOUT = 10


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _first_process() -> int:
    """A forked child inherits the cached value."""
    return os.getpid()


def refuse_forked_process() -> None:
    """Call it before Polars is used. A fork copies its thread pool without the threads."""
    if _first_process() != os.getpid():
        raise MachineError(
            "This process was forked from one that had already used evalpipe, and Polars hangs "
            "after such a fork.\n"
            '  Fix: Start processes with spawn: multiprocessing.get_context("spawn").Pool().'
        )


class Executor:
    """Threads. Results come in the order of the items, so no number depends on timing."""

    def __init__(self, jobs: int | None = None, progress: Progress | None = None) -> None:
        refuse_forked_process()
        self.jobs = jobs or usable_cores()
        self.progress: Progress = progress or (lambda stage, done, total: None)

    def map(
        self, function: Callable[[Item], Result], items: Sequence[Item], stage: str | None = None
    ) -> Iterator[Result]:
        """Runs on threads, for work that needs this process's memory."""
        if self.jobs == 1 or len(items) < 2:
            yield from self._tracked(map(function, items), len(items), stage)
            return
        pool = ThreadPoolExecutor(self.jobs)
        try:
            yield from self._tracked(pool.map(function, items), len(items), stage)
        finally:
            pool.shutdown(cancel_futures=True)

    def distribute(
        self,
        function: Callable[[Item], Result],
        items: Sequence[Item],
        stage: str,
        in_processes: bool = False,
    ) -> Iterator[Result]:
        """For work that may run on another machine. The function and items must be picklable.

        `in_processes` is for long work that holds the interpreter lock.
        """
        workers = min(self.jobs, len(items))
        if in_processes and workers > 1 and (results := map_in_processes(function, items, workers)):
            return self._tracked(results, len(items), stage)
        return self.map(function, items, stage)

    def _tracked(
        self, results: Iterator[Result], total: int, stage: str | None
    ) -> Iterator[Result]:
        for done, result in enumerate(results, 1):
            if stage:
                self.progress(stage, done, total)
            yield result


class DaskExecutor(Executor):
    def __init__(
        self, scheduler: str, jobs: int | None = None, progress: Progress | None = None
    ) -> None:
        super().__init__(jobs, progress)
        self.scheduler = scheduler

    def distribute(
        self,
        function: Callable[[Item], Result],
        items: Sequence[Item],
        stage: str,
        in_processes: bool = False,
    ) -> Iterator[Result]:
        try:
            import distributed
        except ImportError:
            raise lacks_extra("--scheduler needs Dask", "dask") from None
        try:
            client = distributed.Client(
                self.scheduler, timeout=SCHEDULER_TIMEOUT, set_as_default=False
            )
        except (OSError, ValueError) as error:
            raise MachineError(
                f"Cannot reach the Dask scheduler at {self.scheduler}: {first_line(error)}\n"
                "  Fix: Check the address (tcp://HOST:PORT), or leave out --scheduler."
            ) from None
        with client:
            try:
                self._require_same_version("scheduler", client.run_on_scheduler)
                client.wait_for_workers(1, timeout=SCHEDULER_TIMEOUT)
                self._require_same_version("workers", client.run)
                futures = client.map(function, items, pure=False)

                def wait(future: distributed.Future) -> Result:
                    while True:
                        try:
                            result: Result = future.result(timeout=SCHEDULER_TIMEOUT)
                            return result
                        except TimeoutError:
                            if future.status == "error":  # the task itself raised it
                                raise
                            client.wait_for_workers(1, timeout=3 * SCHEDULER_TIMEOUT)

                yield from self._tracked(map(wait, futures), len(items), stage)
            except (
                OSError,
                ImportError,
                distributed.KilledWorker,
                distributed.CancelledError,
            ) as error:
                raise MachineError(
                    f"The Dask cluster at {self.scheduler} failed: "
                    f"{first_line(error)}\n  Fix: Start workers that have evalpipe installed."
                ) from None

    def _require_same_version(self, where: str, run_there: Callable[[Any], Any]) -> None:
        """The scheduler needs evalpipe too, because it unpickles the tasks."""
        ours = _installed_version()
        fix = f"Fix: Install evalpipe {ours} on the scheduler and on every worker."
        try:
            found = run_there(_installed_version)
        except ImportError as error:
            raise MachineError(
                f"The Dask {where} at {self.scheduler} cannot import evalpipe: "
                f"{first_line(error)}\n  {fix}"
            ) from None
        if other := set(found.values() if isinstance(found, dict) else [found]) - {ours}:
            raise MachineError(
                f"The version of evalpipe on the Dask {where} is {', '.join(sorted(other))}, "
                f"not {ours}.\n  {fix}"
            )


def _installed_version() -> str:
    from evalpipe.version import __version__

    return __version__


def executor_for(jobs: int | None, scheduler: str | None, progress: Progress | None) -> Executor:
    return DaskExecutor(scheduler, jobs, progress) if scheduler else Executor(jobs, progress)
