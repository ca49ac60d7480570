import pytest


@pytest.fixture
def score(run, write):
    """Runs a COCO data set and a results list through the command line."""

    def invoke(truth, results, source=None, **settings):
        config = {
            "task": "detection",
            "protocol": "coco",
            "truth": write("truth.json", truth),
            "predictions": {"path": write("results.json", results), **(source or {})},
            "intervals": False,
        }
        return run(config | settings)

    return invoke
