"""Label maps in batches and in memory."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import evalpipe
from evalpipe import InputError
from tests.batches.support import FEW_DRAWS, SCENES, Tensor, fed, numbers
from tests.refusals import refused

MASKS = SCENES / "masks"
NAMES = sorted(path.stem for path in (MASKS / "truth").iterdir())
CONFIG = {"task": "segmentation", "ignore": 255, **FEW_DRAWS}
PLAIN = {"task": "segmentation", "intervals": False}


@pytest.fixture(scope="module")
def maps():
    return [
        [np.array(Image.open(MASKS / side / f"{name}.png")).astype(np.int64) for name in NAMES]
        for side in ("truth", "predictions")
    ]


def from_files(**keys):
    files = {"truth": MASKS / "truth", "predictions": MASKS / "predictions"}
    return evalpipe.evaluate(CONFIG | files | keys)


@pytest.mark.parametrize("size", [1, 16])
def test_batches_equal_the_files_and_no_map_is_kept(maps, size):
    truth, predictions = maps
    evaluator = fed(CONFIG, size, truth=truth, predictions=[Tensor(m[None]) for m in predictions])
    assert numbers(evaluator.compute()) == numbers(from_files())
    assert len(pickle.dumps(evaluator)) < sum(m.size for m in truth) / 10


def test_ranks_meet_the_folders_and_the_metadata_of_the_config(maps):
    keys = {
        "truth": MASKS / "truth",
        "baselines": {"old": MASKS / "baseline"},
        "metadata": SCENES / "conditions.csv",
        "slices": ["background"],
        "exclude": [{"id": NAMES[3], "reason": "Blurred"}],
    }
    first, second = (
        fed(CONFIG | keys, 8, predictions=maps[1][r::2], ids=NAMES[r::2]) for r in (1, 0)
    )
    with refused("unmatched_samples", "'scene-01', 'scene-03'"):
        first.compute()
    results, expected = (
        first.merge(pickle.loads(pickle.dumps(second))).compute(),
        from_files(**keys),
    )
    assert numbers(results) == numbers(expected)
    assert results.findings == expected.findings and results.accounting == expected.accounting
    assert results.inputs[0] == expected.inputs[0]
    first.update(predictions=maps[1][:1], ids=["unlisted"])
    with refused("unmatched_samples", "truth.*'unlisted'"):
        first.compute()


def test_evaluate_takes_lists_and_maps_by_name(maps):
    truth, predictions = maps
    expected = numbers(from_files())
    assert numbers(from_files(truth=truth, predictions=predictions)) == expected
    named = {"data": dict(zip(NAMES, predictions, strict=True))}
    assert numbers(from_files(predictions=named)) == expected
    with refused("unmatched_samples", "^predictions"):
        from_files(predictions=predictions)
    with pytest.raises(InputError, match="from 59 to 60 label maps"):
        from_files(truth=truth, predictions=predictions[1:])


def test_a_run_folder_has_pictures_only_where_the_maps_are_still_there():
    config = PLAIN | {"report": {"formats": ["json", "html"]}, "ignore": -100}
    batch = {"truth": np.array([[[0, 1], [1, -100]]]), "predictions": Tensor([[[0, 1], [0, 0]]])}
    kept = evalpipe.evaluate(config | batch, out="kept")
    counted = fed(config, 1, **batch).compute(out="counted")
    assert kept.metrics["miou"].value == counted.metrics["miou"].value == 0.5
    assert [Path(run, "pictures").exists() for run in ("kept", "counted")] == [True, False]


@pytest.mark.parametrize(
    ("predictions", "code", "fact"),
    [
        (np.zeros((1, 3, 4, 4)), "wrong_shape", "argmax"),
        (np.full((1, 4, 4), 0.3), "invalid_value", "`threshold`"),
        (np.zeros((1, 4, 5), int), "size_mismatch", r"predictions \(batch 1\), index 0: .*5×4"),
    ],
)
def test_what_is_no_label_map_is_refused_at_once(predictions, code, fact):
    with refused(code, fact):
        fed(PLAIN, 1, truth=np.zeros((1, 4, 4), int), predictions=predictions)
