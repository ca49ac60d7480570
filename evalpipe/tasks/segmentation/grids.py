"""Whether two label maps lie on the same voxels, and what their headers leave in doubt."""

from collections.abc import Sequence

import numpy as np

from evalpipe.io.formats.label_maps import LabelMap
from evalpipe.io.formats.label_maps.grid import Grid, Spacing
from evalpipe.metrics.arrays import Floats
from evalpipe.model.errors import InputError

SAME_MM = 1e-3  # real pairs of headers differ by their rounding
_FIX = "Resample the prediction onto the truth's grid by nearest neighbour, and copy its header."


def shown(sizes: Sequence[float]) -> str:
    return "×".join(f"{size:g}" for size in sizes)


def require_same_grid(truth: LabelMap, predicted: LabelMap, place: str) -> None:
    ours, theirs = truth.pixels.shape, predicted.pixels.shape
    if ours != theirs and len(ours) == len(theirs) == 2 and truth.grid is None:
        raise InputError(
            place,
            f"its size is {theirs[1]}×{theirs[0]}, but the truth's is {ours[1]}×{ours[0]}",
            "Predict at the truth's size; resize label maps only by nearest neighbour.",
        )
    if ours != theirs:
        raise InputError(
            place,
            f"its shape is {shown(theirs)}, but the truth's is {shown(ours)}",
            "Put the axes in the truth's order. SimpleITK's arrays have them reversed."
            if sorted(ours) == sorted(theirs)
            else _FIX,
        )
    if truth.grid is None or predicted.grid is None:
        return
    own, other = truth.grid.spacing, predicted.grid.spacing
    if own and other and not is_same_spacing(own, other):
        raise InputError(
            place, f"its voxels are {shown(other)} mm, but the truth's are {shown(own)} mm", _FIX
        )
    if gap := _gap(truth.grid.affine, predicted.grid.affine, own):
        raise InputError(
            place,
            f"its affine differs from the truth's by up to {gap:.3g} mm, so it lies elsewhere",
            _FIX,
        )


def is_same_spacing(first: Spacing, second: Spacing) -> bool:
    return bool(np.allclose(first, second, rtol=0, atol=_tolerance(first)))


def remarks_on_pair(truth: Grid | None, predicted: Grid | None) -> frozenset[str]:
    """Of a pair that `require_same_grid` lets pass."""
    if truth is None and predicted is None:
        return frozenset()
    if truth is None or predicted is None or truth.affine is None or predicted.affine is None:
        return frozenset({"volumes_without_affine"})
    if _gap(truth.affine_by_qform, predicted.affine_by_qform, truth.spacing):
        return frozenset({"qforms_differ"})
    return frozenset()


def _tolerance(spacing: Spacing | None) -> float:
    """Under a microscope, a whole voxel may be smaller than the usual tolerance."""
    return min(SAME_MM, min(spacing or (1,)) / 100)


def _gap(first: Floats | None, second: Floats | None, spacing: Spacing | None) -> float | None:
    if first is None or second is None:
        return None
    gap = float(abs(first - second).max())
    return gap if gap > _tolerance(spacing) else None
