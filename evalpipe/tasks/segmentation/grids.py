"""Brings a prediction onto the truth's voxels where no resampling is needed, or refuses it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from evalpipe.io.formats.label_maps import Grid, LabelMap, Spacing
from evalpipe.io.formats.label_maps.nifti import forms_differ
from evalpipe.metrics.arrays import Floats
from evalpipe.model.errors import InputError

SAME_MM = 1e-3  # real pairs of headers differ by their rounding
_FIX = "Resample the prediction onto the truth's grid by nearest neighbour, and copy its header."


def shown(sizes: Sequence[float]) -> str:
    return "×".join(f"{size:g}" for size in sizes)


def aligned(truth: LabelMap, predicted: LabelMap) -> LabelMap:
    """Return the prediction in the truth's unit and axis order, as far as both headers tell."""
    if truth.grid is None or predicted.grid is None:
        return predicted
    grid = _in_unit_of(truth.grid, predicted.grid)
    pixels, axes = np.atleast_3d(predicted.pixels), predicted.pixels.ndim
    steps = _axis_permutation(truth.grid.affine, grid.affine)
    if steps is None or (axes == 2 and not steps[2, 2]):
        return replace(predicted, grid=grid)
    order, is_flipped = abs(steps).argmax(axis=0), steps.sum(axis=1) < 0
    # This maps an index of the new array to the index of the same voxel in the stored one.
    to_stored = np.eye(4)
    to_stored[:3] = np.column_stack([steps, is_flipped * (np.array(pixels.shape) - 1)])
    pixels = np.flip(pixels, tuple(np.flatnonzero(is_flipped).tolist())).transpose(order)
    sform, qform = (None if f is None else f @ to_stored for f in (grid.sform, grid.qform))
    spacing = grid.spacing and tuple(grid.spacing[axis] for axis in order[:axes])
    return replace(
        predicted,
        pixels=np.asfortranarray(pixels if axes == 3 else pixels[..., 0]),
        grid=Grid(spacing, sform, qform, grid.unit_mm),
        remarks=predicted.remarks | {"volumes_reoriented"},
    )


def _in_unit_of(truth: Grid, predicted: Grid) -> Grid:
    """A header without a unit has the other's, if their voxel sizes are the same numbers."""
    if (truth.unit_mm and predicted.unit_mm) or not (truth.spacing and predicted.spacing):
        return predicted
    scale = (truth.unit_mm or 1) / (predicted.unit_mm or 1)
    spacing = tuple(scale * size for size in predicted.spacing)
    if not is_same_spacing((min(truth.spacing),), (min(spacing),)):
        return predicted
    sform, qform = (None if f is None else scale * f for f in (predicted.sform, predicted.qform))
    return Grid(spacing, sform, qform, truth.unit_mm)


def _axis_permutation(truth: Floats | None, predicted: Floats | None) -> Floats | None:
    """Return the flips and swaps that lead from the truth's indices to the prediction's, if any."""
    if truth is None or predicted is None:
        return None
    steps: Floats = np.rint(np.linalg.pinv(predicted[:, :3]) @ truth[:, :3])
    is_permutation = all((abs(steps).sum(axis) == 1).all() for axis in (0, 1))
    return steps if is_permutation and not np.array_equal(steps, np.eye(3)) else None


def require_same_grid(truth: LabelMap, predicted: LabelMap, place: str) -> None:
    ours, theirs = truth.pixels.shape, predicted.pixels.shape
    if ours != theirs and len(ours) == len(theirs) == 2 and truth.grid is None:
        raise InputError(
            place,
            f"its size is {theirs[1]}×{theirs[0]}, but the truth's is {ours[1]}×{ours[0]}",
            "Predict at the truth's size; resize label maps only by nearest neighbour.",
            "size_mismatch",
        )
    if ours != theirs:
        fix = _FIX
        if sorted(ours) == sorted(theirs):
            fix = "Put the axes in the truth's order. SimpleITK's arrays have them reversed."
        elif ours in (theirs[1:], theirs[:-1]):
            fix = "If the extra axis holds class scores, such as logits, save their argmax."
        cause = f"its shape is {shown(theirs)}, but the truth's is {shown(ours)}"
        raise InputError(place, cause, fix, "size_mismatch")
    if truth.grid is None or predicted.grid is None:
        return
    own, other = truth.grid.spacing, predicted.grid.spacing
    if own and other and not is_same_spacing(own, other):
        raise InputError(
            place,
            f"its voxels are {shown(other)} mm, but the truth's are {shown(own)} mm",
            _FIX,
            "size_mismatch",
        )
    first, second = truth.grid.affine, predicted.grid.affine
    if first is None or second is None:
        return
    gap, tolerance = float(abs(first - second).max()), _tolerance(own)
    has_quaternion = truth.grid.sform is None or predicted.grid.sform is None
    if forms_differ(first, second, tolerance) if has_quaternion else gap > tolerance:
        raise InputError(
            place,
            f"its affine differs from the truth's by up to {gap:.3g} mm, so it covers other voxels",
            _FIX,
            "size_mismatch",
        )


def is_same_spacing(first: Spacing, second: Spacing) -> bool:
    return bool(np.allclose(first, second, rtol=0, atol=_tolerance(first)))


def remarks_on_pair(truth: Grid | None, predicted: Grid | None) -> frozenset[str]:
    """Return the codes of the findings about a pair that `require_same_grid` accepts."""
    if truth is None and predicted is None:
        return frozenset()
    if truth is None or predicted is None or truth.affine is None or predicted.affine is None:
        return frozenset({"volumes_without_affine"})
    if truth.qform is None or predicted.qform is None:
        return frozenset()
    differ = forms_differ(truth.qform, predicted.qform, _tolerance(truth.spacing))
    return frozenset({"qforms_differ"} if differ else ())


def _tolerance(spacing: Spacing | None) -> float:
    """Under a microscope, a whole voxel may be smaller than the usual tolerance."""
    return min(SAME_MM, min(spacing or (1,)) / 100)
