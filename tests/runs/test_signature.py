"""Settings that move a number show in the signature line; those that cannot, do not."""

import numpy as np
import pytest
from PIL import Image

import evalpipe

RED, BLUE = [255, 0, 0], [0, 0, 255]


def segmentation(**keys):
    Image.fromarray(np.array([[RED, BLUE]], np.uint8)).save("truth.png")
    Image.fromarray(np.array([[0, 1]], np.uint8)).save("model.png")
    files = {"task": "segmentation", "truth": "truth.png", "predictions": "model.png"}
    return evalpipe.evaluate(files | {"intervals": False} | keys)


@pytest.mark.parametrize("in_a_file", [False, True])
def test_swapping_two_colours_changes_it(write, in_a_file):
    def with_colours(cat, dog):
        rows = "".join(f"{n},{r},{g},{b}\n" for n, (r, g, b) in (("cat", cat), ("dog", dog)))
        file = str(write("colours.csv", f"name,r,g,b\n{rows}"))
        return segmentation(colors=file if in_a_file else {"cat": cat, "dog": dog})

    right, wrong = with_colours(RED, BLUE), with_colours(BLUE, RED)
    assert (right.metrics["miou"].value, wrong.metrics["miou"].value) == (1, 0)
    assert right.signature != wrong.signature


def test_the_truth_column_changes_it_and_the_name_of_the_run_does_not(write):
    write("rows.csv", "id,first,second,predicted\na,x,y,x\nb,y,x,y\n")

    def signature(column, **keys):
        truth = {"path": "rows.csv", "columns": {"label": column}}
        config = {"task": "multiclass", "truth": truth, "predictions": "rows.csv", **keys}
        return evalpipe.evaluate(config).signature

    assert signature("first") != signature("second")
    assert signature("first") == signature("first", name="other", report={"language": "ko"})
