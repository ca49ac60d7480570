"""Threads, and a real Dask scheduler with two worker processes on the loopback interface."""

import operator
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager

import pytest

from evalpipe.parallel import executor
from evalpipe.parallel.executor import DaskExecutor, Executor
from evalpipe.parallel.processes import map_in_processes, processes_ready
from tests.conftest import EXAMPLES
from tests.small_case import in_new_process, write_case

HOST = "127.0.0.1"
QUICK = "--set", "intervals.resamples=20"
# Loaded into each worker. It logs every finished task and, once armed, dies holding the next.
WATCHER = """
import os, signal
from pathlib import Path
from distributed import WorkerPlugin

class Watcher(WorkerPlugin):
    def setup(self, worker):
        self.log, self.armed = Path(f"{worker.name}.log"), Path(f"{worker.name}.armed")

    def transition(self, key, start, finish, **details):
        if finish == "executing" and self.armed.exists() and self.log.exists():
            os.kill(os.getpid(), signal.SIGKILL)
        if finish == "memory":
            with self.log.open("a") as log:
                print(key, file=log)

async def dask_setup(worker):
    await worker.plugin_add(Watcher(), name="watcher")
"""


def test_threads_give_results_in_the_order_of_the_items():
    second_done, steps = threading.Event(), []

    def work(item):
        assert item or second_done.wait(30)
        second_done.set()
        return item

    threads = Executor(2, lambda *step: steps.append(step))
    assert list(threads.map(work, [0, 1], "Work")) == [0, 1]
    assert steps == [("Work", 1, 2), ("Work", 2, 2)]


class Cluster:
    def __init__(self, folder, stack):
        import distributed

        self.folder, self.stack, self.workers = folder, stack, {}
        (folder / "watcher.py").write_text(WATCHER)
        scheduler = distributed.LocalCluster(
            n_workers=0, host=HOST, dashboard_address=f"{HOST}:0", protocol="tcp://"
        )
        self.address = stack.enter_context(scheduler).scheduler_address
        self.client = stack.enter_context(distributed.Client(self.address, set_as_default=False))

    def ready(self):
        """Two live workers that have logged nothing."""
        for path in [*self.folder.glob("*.log"), *self.folder.glob("*.armed")]:
            path.unlink()
        for name in ("first", "second"):
            if name not in self.workers or self.workers[name].poll() is not None:
                self.workers[name] = self.stack.enter_context(self._worker(name))
        self.client.wait_for_workers(2, timeout=120)
        return self

    def finished(self, name):
        return (self.folder / f"{name}.log").read_text().splitlines()

    @contextmanager
    def _worker(self, name):
        command = [sys.executable, "-m", "distributed.cli.dask_worker", self.address]
        command += ["--name", name, "--host", HOST, "--nthreads", "1", "--no-nanny"]
        command += ["--no-dashboard", "--dashboard-address", f"{HOST}:0", "--preload", "watcher.py"]
        command += ["--local-directory", str(self.folder)]
        with subprocess.Popen(command, cwd=self.folder, stderr=subprocess.DEVNULL) as process:
            try:
                yield process
            finally:
                process.kill()


@pytest.fixture(scope="module")
def shared_cluster(tmp_path_factory):
    dask = pytest.importorskip("dask")
    pytest.importorskip("distributed")  # first, or undoing the setting below removes its defaults
    with ExitStack() as stack:
        # Without stealing, a task leaves its worker only when that worker dies.
        stack.enter_context(dask.config.set({"distributed.scheduler.work-stealing": False}))
        yield Cluster(tmp_path_factory.mktemp("cluster"), stack)


@pytest.fixture
def cluster(shared_cluster):
    return shared_cluster.ready()


def record(done):
    assert done.status == 0, done.stderr
    return (done.folder / "results.json").read_bytes()


@pytest.mark.parametrize("example", ["segmentation.yaml", "instance_segmentation.yaml"])
def test_a_cluster_gives_the_local_bytes_even_when_a_worker_is_killed(run, cluster, example):
    config, flags = EXAMPLES / example, (*QUICK, "--scheduler", cluster.address)
    local = record(run(config, *QUICK))
    assert record(run(config, *flags)) == local
    tasks = len(cluster.finished("first") + cluster.finished("second"))

    (cluster.ready().folder / "second.armed").touch()
    assert record(run(config, *flags)) == local
    assert cluster.workers["second"].wait(30) == -signal.SIGKILL
    assert len(cluster.finished("second")) == 1
    assert len(cluster.finished("first")) >= tasks - 1 > 1


@pytest.fixture
def maps(tmp_path):
    for role in ("truth", "predictions"):
        shutil.copytree(EXAMPLES / "data" / "scenes" / "masks" / role, tmp_path / role)
    return {"task": "segmentation", "truth": "truth", "predictions": "predictions", "ignore": 255}


def test_a_file_that_workers_cannot_see_is_named(run, cluster, maps, tmp_path, monkeypatch):
    distribute = DaskExecutor.distribute

    def once_listed(*arguments):
        (tmp_path / "predictions" / "scene-07.png").unlink()
        return distribute(*arguments)

    monkeypatch.setattr(DaskExecutor, "distribute", once_listed)
    done = run(maps, "--scheduler", cluster.address)
    assert (done.status, done.folder.exists()) == (3, False)
    assert "scene-07.png: the worker cannot see this file" in done.stderr


def test_bad_input_found_by_a_worker_gets_the_local_message(run, cluster, maps, write):
    write("predictions/scene-07.png", b"not a picture")
    # Quietly, since a slow machine would add a line of progress.
    local, remote = run(maps, "-q"), run(maps, "-q", "--scheduler", cluster.address)
    assert (remote.status, remote.stderr) == (2, local.stderr)
    assert "scene-07.png" in remote.stderr


def test_workers_of_another_version_are_refused(run, cluster, maps, monkeypatch):
    monkeypatch.setattr("evalpipe.version.__version__", "99.0")
    done = run(maps, "--scheduler", cluster.address)  # the scheduler runs in this process
    assert done.status == 3
    assert "Dask workers is" in done.stderr and "not 99.0" in done.stderr


def test_a_scheduler_without_evalpipe_is_named(run, maps):
    pytest.importorskip("distributed")
    script = f"""
import sys, distributed
sys.modules["evalpipe"] = None
with distributed.LocalCluster(
    n_workers=0, host="{HOST}", dashboard_address="{HOST}:0", protocol="tcp://"
) as cluster:
    print(cluster.scheduler_address, flush=True)
    sys.stdin.read()
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", script], text=True, **pipes) as scheduler:
        address = scheduler.stdout.readline().strip()
        done = run(maps, "--scheduler", address)
    assert (done.status, "Traceback" in done.stderr) == (3, False)
    assert f"The Dask scheduler at {address} cannot import evalpipe" in done.stderr


def test_an_unreachable_scheduler_is_named(run, maps, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(executor, "SCHEDULER_TIMEOUT", 0.5)
    with socket.socket() as closed:
        closed.bind((HOST, 0))
        address = f"tcp://{HOST}:{closed.getsockname()[1]}"
    done = run(maps, "--scheduler", address)
    assert (done.status, done.folder.exists()) == (3, False)
    assert f"Cannot reach the Dask scheduler at {address}" in done.stderr


def test_a_scheduler_without_dask_installed_names_the_extra(run, maps, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    done = run(maps, "--scheduler", "unused")
    assert done.status == 3
    assert "'dask' extra" in done.stderr


def test_a_cluster_counts_and_measures_volumes_to_the_local_bytes(run, cluster):
    config = EXAMPLES / "volumes.yaml"
    assert record(run(config, *QUICK, "--scheduler", cluster.address)) == record(
        run(config, *QUICK)
    )
    tasks = cluster.finished("first") + cluster.finished("second")
    assert sum("measure_case" in task for task in tasks) == 36


def test_workers_started_early_serve_every_stage_and_then_end():
    def workers():
        return set(map_in_processes(operator.call, [os.getpid] * 8, 2))

    with processes_ready(2, "evalpipe.model.limits"):
        started = workers() | workers() | workers()
    assert len(started) <= 2 and os.getpid() not in started
    for pid in started:
        with pytest.raises(ProcessLookupError):
            os.kill(pid, 0)
    assert not started & workers()


def test_workers_end_when_their_parent_is_killed():
    script = """
import operator, os, time
from evalpipe.parallel.processes import map_in_processes, processes_ready
with processes_ready(2, "os"):
    print(*set(map_in_processes(operator.call, [os.getpid] * 8, 2)), flush=True)
    list(map_in_processes(time.sleep, [90, 90], 2))
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as parent:
        assert parent.stdout.readline().split()
        parent.kill()
        # The workers share the pipe, so it closes only when the last of them has ended.
        assert parent.communicate(timeout=60)[0] == b""


@pytest.mark.parametrize(("before", "status"), [("SIG_DFL", 130), ("SIG_IGN", 0)])
def test_a_hangup_interrupts_a_command_except_under_nohup(before, status):
    code = f"""
import signal, evalpipe.cli.printing
signal.signal(signal.SIGHUP, signal.{before})
evalpipe.cli.printing.print_benchmarks = lambda: signal.raise_signal(signal.SIGHUP)
"""
    assert in_new_process("benchmarks", before=code).returncode == status


def test_a_fork_works_before_an_evaluation_and_names_spawn_after_one(write):
    script = """
import multiprocessing, sys
from evalpipe import Evaluator, MachineError, evaluate, load_config
config = load_config(sys.argv[1])
def score():
    return evaluate(config).metrics["accuracy"].value
def update():
    Evaluator({"task": "binary"}).update(truth=[0, 1], predictions=[0.2, 0.9])
def forked(function):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        try:
            return pool.apply_async(function).get(60)
        except MachineError as error:
            return "spawn" in str(error)
print(forked(score), score(), forked(score), forked(update))
"""
    printed = subprocess.check_output([sys.executable, "-c", script, write_case(write)], text=True)
    assert printed.split() == ["0.7", "0.7", "True", "True"]


def test_a_suites_runs_go_to_the_cluster(run, cluster):
    config = EXAMPLES / "suites/cross-validation.yaml"
    assert record(run(config, "--scheduler", cluster.address)) == record(run(config, "-j", 1))
    assert len(cluster.finished("first") + cluster.finished("second")) >= 5
