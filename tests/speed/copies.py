"""Times the search for copies: `python -m tests.speed.copies [TEST_IMAGES [TRAINING_IMAGES]]`.

It runs `evalpipe run` against a tenth of the training images and against all of them, and prints
the time and peak memory of each. The images are tiny, so reading them hides little of the search.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SIDE, PARTS, COPIES_IN_EACH = 24, 10, 20


def make(folder, test_images, training_images):
    """Each part of the training set starts with enlarged JPEG copies of test images."""
    import numpy as np
    from PIL import Image

    random, header = np.random.default_rng(0), f"P5 {SIDE} {SIDE} 255\n".encode()
    for name in ("test/0", "test/1", *(f"train/{part}" for part in range(PARTS))):
        (folder / name).mkdir(parents=True)
    for n in range(test_images):
        (folder / f"test/{n % 2}/{n}.pgm").write_bytes(header + random.bytes(SIDE * SIDE))
    for n in range(training_images):
        if n < PARTS * COPIES_IN_EACH:
            with Image.open(folder / f"test/{n % 2}/{n}.pgm") as image:
                image.resize((2 * SIDE, 2 * SIDE)).save(folder / f"train/{n % PARTS}/{n}.jpg")
        else:
            (folder / f"train/{n % PARTS}/{n}.pgm").write_bytes(header + random.bytes(SIDE * SIDE))
    scores = (f"{n}.pgm,{0.4 * (n % 2) + 0.6 * random.random()}\n" for n in range(test_images))
    (folder / "scores.csv").write_text("id,score\n" + "".join(scores))
    (folder / "case.yaml").write_text("task: binary\ntruth: test\npredictions: scores.csv\n")


def main(test_images=10_000, training_images=100_000):
    with tempfile.TemporaryDirectory() as scratch:
        # In another process, because a child's peak memory starts at its parent's.
        call = f"make(Path({scratch!r}), {test_images}, {training_images})"
        subprocess.run([sys.executable, "-c", f"from {__spec__.name} import *; {call}"], check=True)
        for parts, training in ((1, "train/0"), (PARTS, "train")):
            out, start = Path(scratch, f"out{parts}"), time.perf_counter()
            command = [sys.executable, "-m", "evalpipe", "run", f"{scratch}/case.yaml"]
            command += ["--set", f"training_set={scratch}/{training}", "--format", "json"]
            child = subprocess.Popen([*command, "--out", out, "-q"], stderr=subprocess.DEVNULL)
            usage, seconds = os.wait4(child.pid, 0)[2], time.perf_counter() - start
            overlap = json.loads((out / "results.json").read_text())["test_set"]["overlap"]
            print(
                f"{test_images:,} against {overlap['training_samples']:,}: {seconds:.1f} s, "
                f"{usage.ru_utime + usage.ru_stime:.1f} CPU s, {usage.ru_maxrss / 1024:.0f} MB, "
                f"{overlap['samples']} matches for {parts * COPIES_IN_EACH} copies"
            )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
