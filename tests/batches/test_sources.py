"""What `evaluate` takes in place of a path."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

import evalpipe
from tests.batches.support import Tensor
from tests.refusals import refused

TRUTH, SCORES = [1, 0, 1, 0], [0.9, 0.6, 0.7, 0.2]


def accuracy(task, truth, predictions, out=None):
    config = {"task": task, "intervals": False, "truth": truth, "predictions": predictions}
    results = evalpipe.evaluate(config | {"report": {"formats": ["json"]}}, out=out)
    return results.metrics["accuracy"].value


@pytest.mark.parametrize(
    "form",
    [
        list,
        tuple,
        Tensor,
        lambda values: Tensor(values, "torch.bfloat16"),
        lambda values: {"data": values},
        lambda values: pl.LazyFrame({"id": range(4), "label": values}),
        lambda values: [{"id": np.int64(i), "label": value} for i, value in enumerate(values)],
    ],
)
def test_forms_of_a_source(form):
    assert accuracy("binary", form(TRUTH), form(SCORES), out="run") == 0.75
    assert Path("run/config.yaml").read_text().count("data: in memory") == 2


def test_a_list_of_words_holds_labels_even_beside_folders_of_those_names():
    assert accuracy("multiclass", ["cat", "dog"], ["cat", "fox"]) == 0.5
    for name in ("cat", "dog"):
        Path(name).mkdir()
    assert (
        accuracy("multiclass", ["cat", "dog", "n/a", "cat"], ["cat", "dog", "n/a", "dog"]) == 0.75
    )
    assert accuracy("multiclass", {"data": ["cat", "dog"]}, {"data": ["cat", "fox"]}) == 0.5


def test_a_list_of_files_holds_shards_even_if_they_are_missing(write):
    write("a.csv", "id,label,score\na,1,0.9\n")
    write("b.csv", "id,label,score\nb,0,0.6\n")
    assert accuracy("binary", ["a.csv", "b.csv"], [Path("a.csv"), Path("b.csv")]) == 0.5
    for missing in (["c.csv", "d.csv"], ["c.csv", "c.csv"], ["val", "data/test"]):
        with refused("file_not_found", "`truth`"):
            accuracy("multiclass", missing, missing)


def test_a_lazy_frame_that_fails_is_an_input_error():
    with refused("unreadable_file", "absent"):
        accuracy("binary", pl.LazyFrame({"label": TRUTH}).select("absent"), SCORES)


@pytest.mark.parametrize("out", [None, "run"])
def test_the_record_offers_the_evidence_tables(out):
    scores = np.array(SCORES)
    config = {"task": "binary", "truth": TRUTH, "predictions": scores, "intervals": False}
    config |= {"baselines": {"old": [0.1] * 4}, "report": {"formats": ["json"]}}
    results = evalpipe.evaluate(config, out=out)
    scores[:] = 0
    assert results.to_frame("samples").filter(correct=False)["id", "score"].rows() == [(1, 0.6)]
    assert results.to_frame("baseline-1/samples")["correct"].to_list() == [False, True] * 2
    with pytest.raises(ValueError, match=r"criteria, .*samples"):
        results.to_frame("sample")
    with pytest.raises(ValueError, match="diagnostics: true"):
        evalpipe.evaluate(config | {"metrics": ["accuracy"]}).to_frame("samples")
