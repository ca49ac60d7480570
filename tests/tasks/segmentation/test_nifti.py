"""What a volume's file may hold, and when two volumes lie on the same grid."""

import sys
from itertools import permutations

import nibabel
import numpy as np
import pytest

from tests.refusals import assert_refused

SPACING = (0.5, 1, 3)
TRUTH, PREDICTED = np.zeros((2, 6, 5, 7), np.uint8)
TRUTH[1, 1, 1] = PREDICTED[1, 1, 3] = 1  # two slices, or 6 mm, apart


def moved(x=0.0, flip=1, shear=0.0):
    return np.array([[0.5 * flip, 0, 0, x], [0, 1, shear, 0], [0, 0, 3, 0], [0, 0, 0, 1]])


def pixdim(*sizes):
    return [1, *sizes, 1, 1, 1, 1]


@pytest.fixture
def pair(segment, save_nifti):
    """The header's keys go to both files, or with `only` to one."""

    def invoke(store=np.asarray, only="tp", config=None, **header):
        for folder, voxels in (("t", TRUTH), ("p", PREDICTED)):
            if folder in only:
                save_nifti(f"{folder}/a.nii.gz", store(voxels), **({"spacing": SPACING} | header))
            else:
                save_nifti(f"{folder}/a.nii.gz", voxels, SPACING)
        return segment(**config or {})

    return invoke


READ = {
    "plain": ({}, set()),
    "NIfTI-2": ({"kind": nibabel.Nifti2Header}, set()),
    "big-endian": ({"store": lambda v: v.astype(">i2")}, set()),
    "floats": ({"store": lambda v: v.astype(np.float32), "only": "t"}, set()),
    "spare axes": ({"store": lambda v: v[..., None, None], "only": "p"}, set()),
    "rounded affine": ({"affine": moved(6e-5), "only": "p"}, set()),
    "a slope of 0": ({"scl_slope": 0, "scl_inter": 5}, set()),
    "negative pixdim": ({"pixdim": [0, -0.5, 1, 3, 0, 0, 0, 0]}, set()),
    "only a qform": ({"sform_code": 0, "affine": moved(9), "only": "p"}, set()),
    "microns": ({"spacing": (500, 1000, 3000), "xyzt_units": 3 + 8, "only": "t"}, set()),
    "one-hot": ({"store": lambda v: np.stack([1 - v, v], -1), "only": "p"}, {"maps_by_argmax"}),
    "no qform": ({"qform_code": 0, "only": "p"}, set()),
    "no unit": ({"xyzt_units": 0}, {"volumes_without_unit"}),
    "scaled": (
        {"store": lambda v: v * 2 + 4, "scl_slope": 0.5, "scl_inter": -2},
        {"volumes_scaled"},
    ),
    "stretched": (
        {"store": lambda v: v * 64, "scl_slope": 4 / 255, "scl_inter": 0},
        {"volumes_scaled"},
    ),
    "two forms": ({"affine": moved(9)}, {"volumes_with_two_forms"}),
    "no form": ({"sform_code": 0, "qform_code": 0, "only": "p"}, {"volumes_without_affine"}),
}


@pytest.mark.parametrize("name", READ)
def test_what_a_header_may_say(pair, name):
    keys, codes = READ[name]
    done = pair(**keys)
    assert done.value("mean_hd95") == pytest.approx(6, abs=1e-12)
    assert list(done.results["classes"]) == ["0", "1"]
    assert set(done.findings) == codes


DOUBTED = {
    "qforms_differ": {"qoffset_x": 9, "only": "p"},
    "spacing_against_affine": {"pixdim": pixdim(1, 1, 1), "qform_code": 0},
    "volumes_sheared": {"affine": moved(shear=1), "qform_code": 0},
    "spacing_replaced": {"config": {"spacing": [3, 1, 0.5]}},
    "spacing_assumed": {"pixdim": pixdim(0, 0, 0), "config": {"tolerance_mm": 1}},
}


@pytest.mark.parametrize("code", DOUBTED)
def test_what_casts_doubt_on_distances(pair, code):
    assert [name for name, f in pair(**DOUBTED[code]).findings.items() if f.get("doubt")] == [code]


def test_spacing_fills_in_for_a_header_that_was_left_at_1(pair):
    done = pair(spacing=(1, 1, 1), config={"spacing": SPACING})
    assert (done.value("mean_hd95"), done.findings) == (6, {})


REFUSED = {
    "shifted": ({"affine": moved(0.5)}, "size_mismatch", "affine.* 0.5 mm"),
    "mirrored": ({"affine": moved(flip=-1)}, "size_mismatch", "affine"),
    "resampled": ({"spacing": (1, 1, 1)}, "size_mismatch", "1×1×1 mm.*0.5×1×3 mm"),
    "cropped": ({"store": lambda v: v[1:]}, "size_mismatch", "5×5×7.*6×5×7"),
    "transposed": ({"store": np.transpose}, "size_mismatch", "7×5×6.*6×5×7.*axes"),
    "channels": ({"store": lambda v: np.stack([v, v], -1)}, "wrong_shape", r"\(6, 5, 7, 2\)"),
    "probabilities": ({"store": lambda v: v * 0.75}, "invalid_value", "value 0.75"),
    "scaled to a half": ({"scl_slope": 0.5, "scl_inter": 0}, "invalid_value", "value 0.5"),
    "NaN": ({"store": lambda v: np.where(v, np.nan, 0)}, "invalid_value", "value nan"),
    "complex": ({"store": lambda v: v.astype(np.complex64)}, "unsupported_format", "complex64"),
    "cut short": ({"dim": [3, 6, 5, 8, 1, 1, 1, 1]}, "unreadable_file", "30 bytes"),
    "more data": ({"dim": [3, 6, 5, 2, 1, 1, 1, 1]}, "unreadable_file", "150 bytes"),
    "huge": ({"dim": [3, 30000, 30000, 30000, 1, 1, 1, 1]}, "too_large", "1,073,741,824"),
    "negative size": ({"dim": [3, 6, -5, 7, 1, 1, 1, 1]}, "unreadable_file", "-5"),
    "unknown type": ({"datatype": 77}, "unreadable_file", "77"),
    "NaN affine": ({"srow_x": [np.nan] * 4}, "unreadable_file", "affine"),
    "half of a pair": ({"magic": b"ni1"}, "unreadable_file", "NIfTI header"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_what_is_refused(pair, name):
    keys, code, fact = REFUSED[name]
    assert_refused(pair(only="p", **keys), code, "a.nii.gz", fact)


@pytest.mark.parametrize("name", ["channels", "complex", "cut short", "huge"])
def test_a_sound_header_is_not_called_damaged(pair, name):
    assert "damaged" not in pair(only="p", **REFUSED[name][0]).stderr


def test_one_slice_is_a_2d_map(segment, save_nifti):
    truth, predicted = np.zeros((2, 7, 7, 1), np.uint8)
    truth[1:6, 1:6] = predicted[3, 3] = 1
    save_nifti("t/a.nii", truth), save_nifti("p/a.nii", predicted)
    flat, solid = segment(tolerance_mm=1), segment(tolerance_mm=1, spacing=[1, 1, 1])
    assert (flat.value("mean_nsd"), set(flat.findings)) == (0, {"volumes_of_one_slice"})
    assert solid.value("mean_nsd") == 6 / 26  # the centre twice, and its four neighbours


def test_an_array_pairs_with_a_nifti_truth_with_a_warning(segment, save, save_nifti):
    save_nifti("t/a_seg.nii.gz", TRUTH, SPACING), save("p/a.npy", PREDICTED[None])
    done = segment(truth={"suffix": "_seg.nii.gz"})
    assert (done.value("mean_hd95"), set(done.findings)) == (6, {"volumes_without_affine"})


def test_arrays_without_a_spacing_get_no_distances_unasked(segment, save):
    save("t/a.npy", TRUTH), save("p/a.npy", PREDICTED)
    done, asked = segment(), segment(metrics=["mean_hd95"])
    assert "mean_hd95" not in done.results["metrics"]
    assert (done.value("mean_case_dice"), set(done.findings)) == (0, {"volumes_without_spacing"})
    assert (asked.value("mean_hd95"), asked.findings["spacing_assumed"]["doubt"]) == (2, True)
    assert_refused(segment(spacing=[1, 1]), "invalid_setting", " 2 .*'a'.*6×5×7")


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_flipped_and_swapped_axes_are_undone(segment, tmp_path, order):
    affine = nibabel.affines.from_matvec(np.diag(SPACING), [5, -7, 11])
    turn = [[axis, -1 if axis != order[1] else 1] for axis in order]
    predicted = nibabel.Nifti1Image(PREDICTED, affine).as_reoriented(np.array(turn))
    for folder, image in (("t", nibabel.Nifti1Image(TRUTH, affine)), ("p", predicted)):
        (tmp_path / folder).mkdir()
        nibabel.save(image, tmp_path / folder / "a.nii")
    done = segment()
    assert done.value("mean_hd95") == 6
    assert set(done.findings) == {"volumes_reoriented", "volumes_without_unit"}


def test_a_header_without_a_unit_takes_its_partners(segment, save_nifti):
    save_nifti("t/a.nii", TRUTH, SPACING, xyzt_units=3)
    save_nifti("p/a.nii", PREDICTED, SPACING, xyzt_units=0)
    assert segment().value("mean_hd95") == pytest.approx(0.006)


def test_a_rounded_quaternion_is_no_fault(pair):
    swapped = np.array([[0, 1, 0, 0], [0.5, 0, 0, 0], [0, 0, -3, 0], [0, 0, 0, 1]])
    for rounded in (0.707107, 0.707106):  # the square root of a half, to either side
        done = pair(affine=swapped, quatern_b=rounded, quatern_c=rounded)
        assert (done.value("mean_hd95"), done.findings) == (6, {})


def test_nifti_beside_other_maps_is_scored_only_when_asked_for(segment, save, save_nifti):
    for folder, voxels in (("t", TRUTH), ("p", PREDICTED)):
        save(f"{folder}/a.png", [[0, 1]]), save_nifti(f"{folder}/a.nii", voxels, SPACING)
    assert segment().value("miou") == 1
    assert set(segment().findings) == {"nifti_skipped", "same_as_truth"}
    assert segment({"format": "nifti"}, {"format": "nifti"}).value("mean_hd95") == 6


@pytest.mark.parametrize("module", ["nibabel", "scipy.spatial"])
def test_a_missing_package_names_the_extra(segment, save_nifti, monkeypatch, module):
    save_nifti("t/a.nii", TRUTH), save_nifti("p/a.nii", PREDICTED)
    monkeypatch.setitem(sys.modules, module, None)
    done = segment()
    assert (done.status, "'medical' extra" in done.stderr) == (3, True)


def test_init_writes_a_config_that_measures_distances(cli, run, save_nifti, tmp_path):
    save_nifti("t/a-seg.nii.gz", TRUTH, SPACING), save_nifti("p/a.nii.gz", PREDICTED, SPACING)
    assert cli("init", "t", "p").status == 0
    assert run(tmp_path / "evalpipe.yaml").value("mean_hd95") == 6
    assert "criteria: [{metric: mean_case_dice" in (tmp_path / "evalpipe.yaml").read_text()
