"""Times evalpipe and its peers as whole processes, and prints a Markdown table."""

import argparse
import os
import platform
import re
import shutil
import sys
import tempfile
from fnmatch import fnmatchcase
from pathlib import Path

from tests.speed.cases import CASES, ratios
from tests.speed.timing import AGREEMENT, OURS, SLOW_SECONDS, Bench, Failure, Install


def hardware():
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 1e9
    return (
        f"{model[1] if model else platform.machine()}, {cores} cores, {memory:.0f} GB, "
        f"{platform.system()}, Python {platform.python_version()}"
    )


def executable(name):
    """Links are not followed, since that would leave a virtual environment."""
    if not (found := shutil.which(name)):
        raise argparse.ArgumentTypeError(f"'{name}' is not a program")
    return str(Path(found).absolute())


def parse():
    parser = argparse.ArgumentParser("python -m tests.speed", description=__doc__)
    add = parser.add_argument
    add("cases", nargs="*", metavar="CASE", help=f"names or patterns: {', '.join(CASES)}")
    add("--data", type=Path, metavar="DIR", help="keep workloads here, and reuse them")
    add("--scale", type=float, default=1.0, help="multiply the size of every workload")
    add("--other", type=executable, metavar="PYTHON", help="also time this Python's evalpipe")
    add("--no-peers", action="store_true", help="time evalpipe alone")
    add("--skip-peer", action="append", default=[], metavar="NAME", help="leave one peer out")
    add("--repeats", type=int, default=5, metavar="N", help="runs of each program (default: 5)")
    add("--slow-repeats", type=int, metavar="N", help=f"runs of one over {SLOW_SECONDS} s")
    add(
        "--torch-python",
        default=sys.executable,
        metavar="PATH",
        help="a Python with torchmetrics[detection], faster-coco-eval and evalpipe's dependencies",
    )
    options, chosen = parser.parse_intermixed_args(), []
    for pattern in options.cases or ["*"]:
        matches = [name for name in CASES if fnmatchcase(name, pattern)]
        chosen += matches or parser.error(f"no case matches '{pattern}'")
    options.cases = list(dict.fromkeys(chosen))
    return options


def main():
    options, failed = parse(), False
    OURS.compiled_version()

    def wanted(peer):
        return not options.no_peers and peer not in options.skip_peer

    def show(*cells):
        print("|", " | ".join(map(str, cells)), "|", flush=True)

    def show_timing(case, program, timing, remark):
        cost = ("", "", "")
        if timing:
            cost = f"{timing.seconds:.2f}", f"{timing.megabytes:,.0f}", timing.runs
        show(case, program, *cost, remark)

    print(
        f"{hardware()}. Scale {options.scale:g}. Medians. A ratio on a peer's row is evalpipe's "
        f"figure over the peer's, and their numbers agree to {AGREEMENT:g}.\n"
    )
    show("Case", "Program", "Seconds", "Peak MB", "Runs", "Against the target")
    show("---", "---", "--:", "--:", "--:", "---")
    with tempfile.TemporaryDirectory() as scratch:
        data = Path(options.data or scratch).resolve()
        repeats = options.repeats, options.slow_repeats or options.repeats
        other = options.other and Install.other(options.other, Path(scratch, "other"))
        release = other and f"evalpipe {other.compiled_version()}"
        bench = Bench(data, options.scale, *repeats, options.torch_python, other)
        for case in options.cases:
            try:
                for row in CASES[case](bench, wanted):
                    show_timing(case, row.program, row.timing, row.remark)
                    if theirs := row.timing and row.timing.other:
                        show_timing(case, release, theirs, ratios(row.timing, theirs))
            except Failure as failure:
                failed = True
                show(case, "**failed**", "", "", "", failure)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
