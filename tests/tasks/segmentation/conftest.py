import numpy as np
import pytest
from PIL import Image


@pytest.fixture
def save(tmp_path):
    """Saves rows of pixels, an array or a Pillow image."""

    def to_file(name, content, **options):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, list):
            content = np.array(content, np.uint8)
        if path.suffix == ".npy":
            np.save(path, content)
        else:
            image = Image.fromarray(content) if isinstance(content, np.ndarray) else content
            image.save(path, **options)
        return path

    return to_file


@pytest.fixture
def segment(run):
    """Scores the folder `p` against the folder `t`."""

    def invoke(truth=None, predictions=None, **keys):
        return run(
            {
                "task": "segmentation",
                "truth": {"path": "t", **(truth or {})},
                "predictions": {"path": "p", **(predictions or {})},
                "intervals": False,
                **keys,
            }
        )

    return invoke
