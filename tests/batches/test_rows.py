"""The Evaluator's own rules, on classification."""

import json
import pickle
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import evalpipe
from evalpipe import Evaluator, InputError
from tests.batches.support import FEW_DRAWS, Tensor, codes, fed, in_bfloat16, numbers
from tests.refusals import refused

CLASSES = ["cat", "dog", "fox"]
CONFIG = {"task": "multiclass", "classes": CLASSES, **FEW_DRAWS}
BINARY = {"task": "binary", "intervals": False}


@pytest.fixture
def case():
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=41)
    logits = in_bfloat16(rng.normal(size=(41, 3)) + 2 * np.eye(3)[truth])
    ids = [f"s{i}" for i in range(41)]
    site = ["a", "b"] * 20 + ["a"]
    pl.DataFrame({"id": ids, "label": truth, "site": site}).write_csv("truth.csv")
    scores = pl.DataFrame(logits.astype(float), CLASSES)
    scores.with_columns(id=pl.Series(ids)).write_csv("scores.csv")
    return truth, logits, ids


def from_files(**keys):
    return evalpipe.evaluate(CONFIG | {"truth": "truth.csv", "predictions": "scores.csv"} | keys)


@pytest.mark.parametrize("size", [1, 7, 100])
@pytest.mark.parametrize(
    "form",
    [
        np.array,
        np.ndarray.tolist,
        Tensor,
        lambda a: Tensor(a, "torch.bfloat16"),
        lambda a: list(Tensor(a)),
    ],
)
def test_any_form_in_any_batching_equals_the_files(case, size, form):
    truth, logits, _ = case
    evaluator = fed(CONFIG, size, truth=Tensor(truth), predictions=form(logits))
    assert numbers(evaluator.compute()) == numbers(from_files())


def test_ranks_are_pickled_and_merged(case):
    truth, logits, ids = case
    ranks = [
        fed(CONFIG, 4, truth=truth[r::3], predictions=logits[r::3], ids=ids[r::3]) for r in range(3)
    ]
    whole = Evaluator(CONFIG)
    for rank in ranks:
        whole.merge(pickle.loads(pickle.dumps(rank)))
    # The rows' order can move the last bit of a standard error, in a file too.
    pl.read_csv("truth.csv").sort(pl.int_range(41) % 3, maintain_order=True).write_csv("truth.csv")
    assert numbers(whole.compute()) == numbers(from_files())
    assert ranks[0].compute().accounting.scored == 14


def test_a_truth_file_is_paired_by_id_and_gives_its_slices(case):
    _, logits, ids = case
    keys = {"slices": ["site"], "baselines": {"same": "scores.csv"}}
    config = CONFIG | keys | {"truth": "truth.csv"}
    results = fed(config, 8, predictions=logits[::-1], ids=ids[::-1]).compute()
    assert numbers(results) == numbers(from_files(**keys))
    assert "paired_by_position" not in codes(results)
    assert "paired_by_position" in codes(fed(config, 8, predictions=logits).compute())
    with refused("unmatched_samples", "1 .* 41 .*'s0'"):
        fed(config, 8, predictions=logits[1:], ids=ids[1:]).compute()


def test_ids_name_the_rows_of_a_file_that_has_none(case):
    truth, logits, _ = case
    np.save("truth.npy", truth)
    rows = np.arange(41)[::-1]
    evaluator = fed(CONFIG | {"truth": "truth.npy"}, 8, predictions=logits[rows], ids=Tensor(rows))
    assert numbers(evaluator.compute()) == numbers(from_files())


def test_a_padded_sampler_is_an_error_that_says_so():
    ranks = [fed(BINARY, 2, truth=[0, 1], predictions=[0.1, 0.9], ids=i) for i in ([0, 2], [1, 0])]
    with refused("duplicate", "'0'.*distributed sampler"):
        ranks[0].merge(ranks[1]).compute()


def test_the_caller_may_reuse_its_buffers():
    evaluator, truth, scores, ids = (
        Evaluator(BINARY),
        np.zeros(2, int),
        np.zeros(2),
        np.zeros(2, int),
    )
    for step in ([1, 1], [0.9, 0.2], [0, 1]), ([0, 0], [0.1, 0.3], [2, 3]):
        truth[:], scores[:], ids[:] = step
        evaluator.update(truth=Tensor(truth), predictions=scores, ids=ids)
    assert evaluator.compute().metrics["accuracy"].value == 0.75


def test_compute_keeps_the_batches_and_reset_forgets_them():
    evaluator = fed(BINARY, 2, truth=[0, 1], predictions=[0.1, 0.9])
    assert evaluator.compute().metrics["accuracy"].value == 1
    evaluator.update(truth=[], predictions=[])
    evaluator.update(truth=[[0], [1]], predictions=[[0.7], [0.2]])
    assert evaluator.compute().metrics["accuracy"].value == 0.5
    evaluator.reset()
    with pytest.raises(InputError, match="`update`"):
        evaluator.compute()


@pytest.mark.parametrize(
    ("batch", "code", "fact"),
    [
        ({"truth": [0, 1], "predictions": [0.5]}, "size_mismatch", "truth 2, predictions 1"),
        ({"truth": [0], "predictions": [0.5], "ids": [1, 2]}, "size_mismatch", "ids 2"),
        ({"truth": [0], "predictions": [0.5], "ids": [7]}, "missing_value", "`ids`"),
        ({"truth": [0], "predictions": [0.5], "ids": [0.5]}, "invalid_value", r"^ids .*0\.5"),
        ({"predictions": [0.5]}, "missing_setting", "`truth`"),
        ({"truth": [0], "predictions": {"logits": [0.5]}}, "wrong_shape", "dict"),
        ({"truth": [0], "predictions": Tensor(0.5)}, "wrong_shape", "single value"),
        (
            {"truth": [0, 1], "predictions": [[0.5], [0.1, 0.9]]},
            "unreadable_file",
            r"^predictions \(batch 2\)",
        ),
        ({"truth": [0], "predictions": np.zeros((1, 2, 2))}, "wrong_shape", r"shape \(1, 2, 2\)"),
        (
            {"truth": [0], "predictions": pl.DataFrame({"1": [0.9], "0": [0.1]})},
            "unsupported_format",
            "`classes`",
        ),
        ({"truth": [0], "predictions": np.ma.array([0.5], mask=True)}, "missing_value", "masked"),
    ],
)
def test_a_bad_batch_is_refused_and_leaves_no_trace(batch, code, fact):
    evaluator = fed(BINARY, 2, truth=[0, 1], predictions=[0.1, 0.9])
    with refused(code, fact):
        evaluator.update(**batch)
    assert evaluator.compute().accounting.scored == 2


def test_batches_of_other_widths_or_kinds_do_not_join():
    for truth, predictions in ([0], [[0.2, 0.8]]), (["1"], [0.3]):
        evaluator = fed(BINARY, 2, truth=[0, 1], predictions=[0.1, 0.9])
        evaluator.update(truth=truth, predictions=predictions)
        with refused("wrong_shape", r"\(2,\).*\(1,"):
            evaluator.compute()


def test_merging_what_would_be_counted_twice_or_paired_wrongly_is_refused(case):
    evaluator = fed(BINARY, 2, truth=[0, 1], predictions=[0.1, 0.9])
    with pytest.raises(InputError, match="count twice"):
        evaluator.merge(pickle.loads(pickle.dumps(evaluator)))
    with pytest.raises(InputError, match="configs differ"):
        evaluator.merge(Evaluator(BINARY | {"threshold": 0.3}))
    ranks = [fed(CONFIG | {"truth": "truth.csv"}, 8, predictions=case[1][r::2]) for r in (0, 1)]
    with pytest.raises(InputError, match="without ids, `truth`"):
        ranks[0].merge(ranks[1])
    with pytest.raises(InputError, match="remove `truth`"):
        ranks[0].update(truth=[0], predictions=[0])


def test_the_config_of_a_release_serves_and_a_run_folder_is_written(case, write):
    _, logits, ids = case
    config = write(
        "release.yaml",
        "task: multiclass\nclasses: [cat, dog, fox]\ntruth: truth.csv\nintervals: false\n"
        f"predictions: {{path: absent.csv, columns: {{id: file}}, sha256: {'0' * 64}}}\n"
        "report: {formats: [json, html]}\n",
    )
    results = fed(config, 8, predictions=logits, ids=ids).compute(out="run")
    assert json.loads(Path("run/results.json").read_text()) == results.to_dict()
    found = evalpipe.verify("run")
    assert not found.differences and "in memory" in found.unchecked[0]
