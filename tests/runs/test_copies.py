"""A model judged against its own file, or the truth against itself, passes nothing."""

import shutil

import pytest

import evalpipe
from tests.conftest import EXAMPLES

SCORES = "id,label,score,old\na,1,0.9,0.8\nb,0,0.4,0.6\nc,0,0.1,0.2\nd,1,0.7,0.3"


@pytest.mark.parametrize(
    ("baseline", "is_doubt"),
    [
        ({"path": "scored.csv"}, [True]),
        ({"path": "copy.csv"}, [False]),
        ({"path": "scored.csv", "threshold": 0.3}, []),
        ({"path": "scored.csv", "columns": {"score": "old"}}, []),
    ],
    ids=["the same file", "a copy", "another threshold", "another column"],
)
def test_a_baseline_that_is_the_model(write, baseline, is_doubt):
    write("scored.csv", SCORES), write("copy.csv", SCORES)
    config = {"task": "binary", "truth": "scored.csv", "predictions": "scored.csv"}
    criteria = [{"metric": "accuracy", "baseline": "old", "min": -0.01}]
    results = evalpipe.evaluate(config | {"baselines": {"old": baseline}, "criteria": criteria})
    assert [f.doubt for f in results.findings if f.code == "baseline_is_model"] == is_doubt
    assert results.verdict == ("inconclusive" if is_doubt == [True] else "pass")


def test_panoptic_truth_as_its_own_prediction(tmp_path):
    config = evalpipe.load_config(EXAMPLES / "panoptic.yaml") | {"intervals": False}
    shutil.copytree(EXAMPLES, tmp_path / "copy")
    copy = evalpipe.load_config(tmp_path / "copy/panoptic.yaml")["truth"]
    results = evalpipe.evaluate(
        config | {"predictions": copy, "criteria": [{"metric": "pq", "min": 0.5}]}
    )
    assert (results.metrics["pq"].value, results.verdict) == (1, "inconclusive")
    assert [doubt.code for doubt in results.open_doubts] == ["same_as_truth"]
