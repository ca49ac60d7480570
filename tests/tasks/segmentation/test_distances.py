"""Surface distances, against working by hand and against SciPy's distance transform."""

import math

import numpy as np
import pytest
from scipy import ndimage

from evalpipe.metrics.distances import surface_distances


def volume(shape, *places):
    voxels = np.zeros(shape, np.uint8)
    for place in places:
        voxels[place] = 1
    return voxels


LINE, CUBE = np.s_[1:11, 1, 1], np.s_[1:8, 1:8, 1:8]
# Truth, prediction, spacing, and the values at a tolerance of 1 mm.
TRAPS = {
    "spacing is in the order of the axes": (
        volume((3, 3, 3), (1, 1, 0)),
        volume((3, 3, 3), (1, 1, 2)),
        (0.5, 0.5, 3),
        {"hd": 6, "assd": 6},
    ),
    "HD95 is directed, and ASSD and NSD are pooled": (
        volume((22, 3, 3), LINE),
        volume((22, 3, 3), LINE, (20, 1, 1)),
        (1, 1, 1),
        {"hd": 10, "hd95": 5, "assd": 10 / 21, "nsd": 20 / 21},
    ),
    "a hole has a border": (
        volume((9, 9, 9), CUBE),
        volume((9, 9, 9), CUBE) - volume((9, 9, 9), (4, 4, 4)),
        (1, 1, 1),
        {"hd": 2},
    ),
    "the tolerance itself is within": (
        volume((3, 3, 3), (1, 1, 1)),
        volume((3, 3, 3), (1, 2, 1)),
        (1, 1, 1),
        {"case_dice": 0, "nsd": 1},
    ),
    "beyond the array is outside": (
        np.ones((3, 3, 3), np.uint8),
        volume((3, 3, 3), (1, 1, 1)),
        (1, 1, 1),
        {"hd": math.sqrt(3), "nsd": 7 / 27},
    ),
}


@pytest.mark.parametrize("ending", [".nii.gz", ".npy"])
@pytest.mark.parametrize("name", TRAPS)
def test_worked_traps(segment, save, save_nifti, name, ending):
    *volumes, spacing, expected = TRAPS[name]
    for folder, voxels in zip("tp", volumes, strict=True):
        if ending == ".npy":
            save(f"{folder}/a.npy", voxels)
        else:
            save_nifti(f"{folder}/a.nii.gz", voxels, spacing)
    done = segment(tolerance_mm=1, spacing=spacing if ending == ".npy" else None)
    found = done.results["classes"]["1"]["metrics"]
    assert {name: found[name]["value"] for name in expected} == pytest.approx(expected, abs=1e-12)


def test_the_pooled_variant_is_medpys(segment, save_nifti):
    truth, predicted, *_ = TRAPS["HD95 is directed, and ASSD and NSD are pooled"]
    save_nifti("t/a.nii", truth), save_nifti("p/a.nii", predicted)
    done = segment(hd95_variant="pooled")
    assert done.value("mean_hd95") == 0
    assert "hd95_variant:pooled" in done.results["signature"]


def test_rounding_does_not_put_a_distance_past_the_tolerance():
    masks = volume((1, 4), (0, 0)) > 0, volume((1, 4), (0, 3)) > 0
    assert surface_distances(*masks, (0.1, 0.1), 0.3).nsd == 1


@pytest.mark.parametrize("seed", range(24))
def test_random_masks_agree_with_a_distance_transform(seed):
    rng = np.random.default_rng(seed)
    shape = rng.integers(1, 14, 2 + seed % 2)
    spacing = tuple(rng.uniform(0.3, 4, len(shape)))
    masks = [rng.random(shape) < rng.uniform(0.05, 0.95) for _ in range(2)]
    for mask in masks:
        mask.flat[rng.integers(mask.size)] = True
    borders = [mask & ~ndimage.binary_erosion(mask) for mask in masks]
    lists = [ndimage.distance_transform_edt(~b, spacing)[a] for a, b in (borders, borders[::-1])]
    every = np.concatenate(lists)
    hd95 = max(np.percentile(values, 95) for values in lists)
    stored = [np.asarray(mask, order=rng.choice(["C", "F"])) for mask in masks]
    assert surface_distances(*stored, spacing, 2) == pytest.approx(
        (every.max(), hd95, every.mean(), np.mean(every <= 2)), abs=1e-12
    )
