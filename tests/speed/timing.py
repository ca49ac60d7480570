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
from dataclasses import dataclass, field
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


def require_agreement(ours: Timing, theirs: Timing, peer: str) -> None:
    for name, other in theirs.numbers.items():
        own = ours.numbers[name]
        if own != other and (None in (own, other) or not abs(own - other) <= AGREEMENT):
            raise Failure(f"{name} is {own} in evalpipe and {other} in {peer}")


@dataclass
class Bench:
    """Each program is timed once, however many cases use it."""

    data: Path
    scale: float
    repeats: int
    slow_repeats: int
    timed: dict = field(default_factory=dict)

    def workload(self, name: str, growth: int = 1) -> Path:
        scale = self.scale * growth
        folder = self.data / (name if math.isclose(scale, 1) else f"{name}-x{scale:g}")
        if not folder.is_dir():
            print(f"Writing {folder}", file=sys.stderr)
            partial = folder.with_name(f"{folder.name}.partial")
            _once(["tests.speed.workloads", name, partial, "--scale", scale])
            partial.rename(folder)
        return folder

    def evalpipe(self, config: dict | Path, formats: str) -> Timing:
        def run():
            with tempfile.TemporaryDirectory() as scratch:
                path, out = config, Path(scratch, "run")
                if isinstance(config, dict):
                    path = Path(scratch, "config.yaml")
                    path.write_text(json.dumps(config, default=str), encoding="utf-8")
                *cost, _ = _once(["evalpipe", "run", path, "--out", out, "--format", formats])
                # Only the overall values: the classes of a large record would swell this process.
                script = "import json, sys; print(json.dumps(json.load(sys.stdin)['metrics']))"
                with (out / "results.json").open("rb") as record:
                    text = subprocess.check_output([sys.executable, "-c", script], stdin=record)
                return *cost, {name: entry["value"] for name, entry in json.loads(text).items()}

        return self._repeated((repr(config), formats), run)

    def peer(self, *arguments) -> Timing:
        def run():
            *cost, output = _once(["tests.speed.peers", *arguments])
            return *cost, json.loads(output.splitlines()[-1])

        return self._repeated(arguments, run)

    def help(self) -> Timing:
        return self._repeated("help", lambda: (*_once(["evalpipe", "--help"])[:2], {}))

    def _repeated(self, key, run) -> Timing:
        if key not in self.timed:
            runs = [run()]
            wanted = self.slow_repeats if runs[0][0] > SLOW_SECONDS else self.repeats
            runs += [run() for _ in range(wanted - 1)]
            seconds, megabytes, numbers = zip(*runs, strict=True)
            self.timed[key] = Timing(median(seconds), median(megabytes), len(runs), numbers[-1])
        return self.timed[key]


def _once(arguments: list) -> tuple[float, float, str]:
    """Seconds, peak megabytes and standard output of `python -m ...`."""
    command = [sys.executable, "-m", *map(str, arguments)]
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as errors:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=out, stderr=errors, cwd=ROOT)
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
