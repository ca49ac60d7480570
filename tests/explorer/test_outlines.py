"""A traced outline holds exactly the pixels of its region."""

import re

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from evalpipe.tasks.outlines import regions


def filled(path, shape):
    """By the even-odd rule: each vertical edge flips every pixel to its right."""
    inside = np.zeros(shape, bool)
    for start_x, start_y, steps in re.findall(r"M(\d+) (\d+)([^z]*)z", path):
        x, y = int(start_x), int(start_y)
        for across, down in re.findall(r"h(-?\d+)v(-?\d+)", steps):
            x += int(across)
            inside[slice(*sorted((y, y + int(down)))), x:] ^= True
            y += int(down)
        assert (x, y) == (int(start_x), int(start_y))
    return inside


@given(
    arrays(np.int8, array_shapes(min_dims=2, max_dims=2, max_side=7), elements=st.integers(-1, 2))
)
def test_each_label_gets_its_own_pixels_its_box_and_a_centre_inside(labels):
    height, width = labels.shape
    shapes = regions(labels, np.arange(width + 1), np.arange(height + 1))
    assert shapes.keys() == set(labels[labels >= 0].tolist())
    for label, shape in shapes.items():
        assert (filled(shape.path, labels.shape) == (labels == label)).all()
        y, x = np.nonzero(labels == label)
        assert shape.box == [x.min(), y.min(), np.ptp(x) + 1, np.ptp(y) + 1]
        assert labels[int(shape.centre[1]), int(shape.centre[0])] == label
