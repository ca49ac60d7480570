"""Times whole processes.

A child's peak memory starts at its parent's, so this process imports nothing heavy and leaves the
making of workloads to another.
"""

import json
import math
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from statistics import median

ROOT = Path(__file__).resolve().parents[2]
SLOW_SECONDS = 8
AGREEMENT = 1e-9


class Failure(Exception):
    """A program failed, or its numbers differ from another's."""


@dataclass(frozen=True)
class Timing:
    seconds: float
    megabytes: float
    runs: int
    numbers: dict
    other: "Timing | None" = None  # of the same program under another evalpipe


@dataclass(frozen=True)
class Install:
    """A Python, and the folder that it starts in, which `-m` puts first on its path."""

    python: str = sys.executable
    folder: Path = ROOT

    @classmethod
    def other(cls, python: str, scratch: Path) -> "Install":
        """It starts where it finds these benchmarks, but not this checkout's evalpipe."""
        scratch.mkdir()
        (scratch / "tests").symlink_to(ROOT / "tests")
        return cls(python, scratch)

    def compiled_version(self) -> str:
        """pip compiled the peers when it installed them, but not an editable install."""
        script = (
            "import compileall, evalpipe.version; "
            "compileall.compile_dir(evalpipe.__path__[0], quiet=2); "
            "print(evalpipe.version.__version__)"
        )
        command = [self.python, "-c", script]
        return subprocess.check_output(command, cwd=self.folder, text=True).strip()


OURS = Install()
Program = Callable[[], tuple[float, float, dict]]  # one run's seconds, megabytes and numbers


@dataclass(frozen=True)
class Own:
    """A program that uses evalpipe, so another install can run it too."""

    run: Callable[[Install], tuple[float, float, dict]]

    def __call__(self) -> tuple[float, float, dict]:
        return self.run(OURS)


def require_agreement(ours: Timing, theirs: Timing, peer: str, within: float = AGREEMENT) -> None:
    for name, other in theirs.numbers.items():
        own = ours.numbers[name]
        if own != other and (None in (own, other) or not abs(own - other) <= within):
            raise Failure(f"{name} is {own} in evalpipe and {other} in {peer}")


@dataclass
class Bench:
    data: Path
    scale: float
    repeats: int
    slow_repeats: int
    torch_python: str = sys.executable
    other: Install | None = None

    def workload(self, name: str, growth: int = 1) -> Path:
        scale = self.scale * growth
        folder = self.data / (name if math.isclose(scale, 1) else f"{name}-x{scale:g}")
        if not folder.is_dir():
            print(f"Writing {folder}", file=sys.stderr)
            unfinished = folder.with_name(f"{folder.name}.partial")
            _once(["tests.speed.workloads", name, unfinished, "--scale", scale])
            unfinished.rename(folder)
        return folder

    def evalpipe(self, config: dict | Path, formats: str) -> Program:
        def run(install):
            with tempfile.TemporaryDirectory() as scratch:
                path, out = config, Path(scratch, "run")
                if isinstance(config, dict):
                    path = Path(scratch, "config.yaml")
                    path.write_text(json.dumps(config, default=str), encoding="utf-8")
                command = ["evalpipe", "run", path, "--out", out, "--format", formats]
                *cost, _ = _once(command, install)
                # Only the overall values: the classes of a large record would swell this process.
                script = (
                    "import json, sys; print(json.dumps(json.load(sys.stdin).get('metrics', {})))"
                )
                with (out / "results.json").open("rb") as record:
                    text = subprocess.check_output([sys.executable, "-c", script], stdin=record)
                return *cost, {name: entry["value"] for name, entry in json.loads(text).items()}

        return Own(run)

    def sweep(self, config: dict, checkpoints: list[Path]) -> Program:
        def run(install):
            with tempfile.TemporaryDirectory() as scratch:
                path, out = Path(scratch, "config.yaml"), Path(scratch, "sweep")
                path.write_text(json.dumps(config, default=str), encoding="utf-8")
                *cost, _ = _once(["evalpipe", "sweep", path, *checkpoints, "--out", out], install)
                runs = json.loads((out / "sweep.json").read_bytes())["runs"]
            return *cost, {
                f"{checkpoint['name']}/{name}": entry["value"]
                for checkpoint in runs
                for name, entry in checkpoint["metrics"].items()
            }

        return Own(run)

    def to_pdf(self, configs: list[dict]) -> Program:
        """One `run` after another, with the default formats. Its numbers are each item's values."""

        def run():
            costs, numbers = [], {}
            with tempfile.TemporaryDirectory() as scratch:
                for number, config in enumerate(configs):
                    path, out = Path(scratch, "config.yaml"), Path(scratch, str(number))
                    path.write_text(json.dumps(config, default=str), encoding="utf-8")
                    costs.append(_once(["evalpipe", "run", path, "--out", out])[:2])
                    results = json.loads((out / "results.json").read_bytes())
                    for name, item in (results.get("items") or {config["name"]: results}).items():
                        numbers |= {f"{name}/{m}": v["value"] for m, v in item["metrics"].items()}
            return sum(seconds for seconds, _ in costs), max(peak for _, peak in costs), numbers

        return run

    def explorer(self, config: dict) -> Timing:
        """The cost of `explore`; its numbers are the page's seconds to open and to filter."""
        with tempfile.TemporaryDirectory() as scratch:
            path, run, out = (Path(scratch, name) for name in ("config.yaml", "run", "explorer"))
            path.write_text(json.dumps(config, default=str), encoding="utf-8")
            _once(["evalpipe", "run", path, "--out", run, "--format", "json"])
            *cost, _ = _once(["evalpipe", "explore", run, "--out", out])
            return Timing(*cost, 1, json.loads(_once(["tests.speed.explorer", out])[2]))

    def in_memory(self, function: str, folder: Path, python: str = sys.executable) -> Program:
        """The program times itself, once it holds its data."""

        def run(install):
            _, megabytes, output = _once(["tests.speed.in_memory", function, folder], install)
            seconds, numbers = json.loads(output.splitlines()[-1])
            return seconds, megabytes, numbers

        is_own = function.startswith("evalpipe") and python == OURS.python
        return Own(run) if is_own else partial(run, Install(python))

    def has_torchmetrics(self) -> bool:
        script = (
            "import importlib.util, sys; sys.exit(not importlib.util.find_spec('torchmetrics'))"
        )
        return subprocess.call([self.torch_python, "-c", script]) == 0

    def peer(self, *arguments) -> Program:
        def run():
            *cost, output = _once(["tests.speed.peers", *arguments])
            return *cost, json.loads(output.splitlines()[-1])

        return run

    def help(self) -> Program:
        return Own(lambda install: (*_once(["evalpipe", "--help"], install)[:2], {}))

    def time(self, *programs: Program) -> list[Timing]:
        """With another install, each timing of evalpipe holds that one's too."""
        own = [i for i, program in enumerate(programs) if self.other and isinstance(program, Own)]
        timings = self._in_turns([*programs, *(partial(programs[i].run, self.other) for i in own)])
        for i, theirs in zip(own, timings[len(programs) :], strict=True):
            require_agreement(timings[i], theirs, "the other evalpipe")
            timings[i] = replace(timings[i], other=theirs)
        return timings[: len(programs)]

    def _in_turns(self, programs: list[Program]) -> list[Timing]:
        """The programs take turns, so that a drift in the machine's speed cannot favour one."""
        runs = [[program()] for program in programs]
        for turn in range(1, max(self.repeats, self.slow_repeats)):
            for program, done in zip(programs, runs, strict=True):
                if turn < (self.slow_repeats if done[0][0] > SLOW_SECONDS else self.repeats):
                    done.append(program())
        return [
            Timing(median(seconds), median(megabytes), len(seconds), numbers[-1])
            for seconds, megabytes, numbers in (zip(*done, strict=True) for done in runs)
        ]


def _once(arguments: list, install: Install = OURS) -> tuple[float, float, str]:
    """Seconds, peak megabytes and standard output of `python -m ...`."""
    command = [install.python, "-m", *map(str, arguments)]
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as errors:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=out, stderr=errors, cwd=install.folder)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        errors.seek(0)
        if process.returncode:
            last = " ".join(errors.read().decode().splitlines()[-3:])
            raise Failure(f"{' '.join(command[2:4])} ended with {process.returncode}: {last}")
        unit = 1 if sys.platform == "darwin" else 1024
        return seconds, usage.ru_maxrss * unit / 1e6, out.read().decode()
