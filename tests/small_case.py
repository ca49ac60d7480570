"""Ten rows worked by hand: TP 3, FN 1, FP 2, TN 4, so accuracy is 0.7 and recall 0.75."""

import subprocess
import sys

LABELS = [1, 1, 1, 1, 0, 0, 0, 0, 0, 0]
SCORES = [0.9, 0.8, 0.7, 0.2, 0.6, 0.55, 0.4, 0.3, 0.1, 0.05]
CONFIG = """\
task: binary
truth: data/truth.csv
predictions: data/scores.csv
intervals: {resamples: 50}
"""


def write_case(write, extra="", folder="project"):
    write(f"{folder}/data/truth.csv", "id,label\n" + _rows(LABELS))
    write(f"{folder}/data/scores.csv", "id,score\n" + _rows(SCORES))
    return write(f"{folder}/case.yaml", CONFIG + extra)


def _rows(values):
    return "".join(f"s{i},{value}\n" for i, value in enumerate(values))


def in_new_process(*arguments, before="", **options):
    """The command in a process of its own; `before` is Python to run first."""
    code = f"{before}\nfrom evalpipe.cli import main\nmain()"
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=False, **options)
