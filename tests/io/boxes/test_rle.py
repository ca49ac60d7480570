"""The check that stands before pycocotools' C code agrees with its encoder."""

import json

import numpy as np
import pytest
from pycocotools import mask

from evalpipe.io.formats.rle import to_rles
from evalpipe.model.errors import InputError
from tests.tasks.detection.scenes import encoded


def random_masks(rng, count):
    for _ in range(count):
        coarse = rng.random(rng.integers(1, 9, 2)) < rng.choice([0, 0.1, 0.5, 0.9, 1])
        yield np.kron(coarse, np.ones(rng.choice([1, 3, 70], 2), np.uint8))


def checked(rles):
    segments = [json.dumps(rle).encode() for rle in rles]
    return to_rles(segments, [tuple(rle["size"]) for rle in rles], lambda i: f"mask {i}")


def run_lengths(text):
    """COCO's compressed form, a character at a time. None if it is malformed."""
    runs, value, shift = [], 0, 0
    for code in (ord(character) - 48 for character in text):
        if not 0 <= code < 64 or shift == 30:
            return None
        value, shift = value | (code & 31) << shift, shift + 5
        if code < 32:
            value -= (code & 16 > 0) << shift
            runs.append(value + (runs[-2] if len(runs) > 2 else 0))
            value = shift = 0
    return None if shift else runs


def test_all_that_the_encoder_writes_is_accepted():
    masks = list(random_masks(np.random.default_rng(0), 200))
    areas = [mask.area(rle) for rle in checked([encoded(pixels) for pixels in masks])]
    assert areas == [pixels.sum() for pixels in masks]


def test_uncompressed_runs_give_the_same_mask():
    for rle in map(encoded, random_masks(np.random.default_rng(1), 50)):
        [ours] = checked([rle | {"counts": run_lengths(rle["counts"])}])
        assert ours["counts"].decode() == rle["counts"]


def test_a_changed_string_is_refused_exactly_when_it_no_longer_covers_the_image():
    rng = np.random.default_rng(2)
    for _ in range(300):
        rles, which = [encoded(pixels) for pixels in random_masks(rng, 3)], rng.integers(3)
        text = rles[which]["counts"]
        at, new = rng.integers(len(text)), chr(rng.integers(44, 116)) * rng.choice([0, 1, 1, 7])
        rles[which]["counts"] = text = text[:at] + new + text[at + rng.integers(2) :]
        runs = run_lengths(text)
        if runs and min(runs) >= 0 and sum(runs) == np.prod(rles[which]["size"]):
            assert len(checked(rles)) == 3
        else:
            with pytest.raises(InputError, match=f"mask {which}"):
                checked(rles)
