"""Where a file says that its voxels lie."""

from dataclasses import dataclass

from evalpipe.metrics.arrays import Floats

Spacing = tuple[float, ...]  # millimetres, in the order of the array's axes


@dataclass(frozen=True, eq=False)
class Grid:
    """Affines are in millimetres, and None where the header sets neither form."""

    spacing: Spacing | None
    affine: Floats | None  # the sform, or else the qform
    affine_by_qform: Floats | None  # the qform, or else the sform
    remarks: frozenset[str]  # finding codes for what the header holds besides
