"""NIfTI-1 and NIfTI-2 label volumes. The voxels keep the order in which they are stored."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from evalpipe.io.formats.label_maps.grid import Grid
from evalpipe.io.formats.label_maps.pixels import LabelMap, Reading, from_array, refuse_large_volume
from evalpipe.metrics.arrays import Array, Floats
from evalpipe.model.errors import InputError, first_line, lacks_extra

_MILLIMETRES = {0: 1.0, 1: 1000.0, 2: 1.0, 3: 0.001}  # by unit: unknown, metre, mm and micron
_UNIT_BITS = 0b111
_SAME = 1e-3  # headers hold float32, and writers round
_MOST_ROUNDING = 0.05


def decode_nifti(data: bytes, place: str, reading: Reading) -> LabelMap:
    header = _header(data, place)
    try:
        stored, (slope, intercept) = _voxels(data, header, place), header.get_slope_inter()
        remarks = set[str]()
        if slope is not None and (slope, intercept) != (1, 0):
            stored = _scaled(stored, slope, intercept)
            remarks.add("volumes_scaled")
        if stored.shape[2:] == (1,) and reading.axes != 3:
            stored = stored[..., 0]
            remarks.add("volumes_of_one_slice")
        grid = _grid(header, stored.ndim, remarks)
    except InputError:  # it is a ValueError too, and has a cause and a fix of its own
        raise
    except (_nibabel().spatialimages.HeaderDataError, KeyError, ValueError, OverflowError) as error:
        raise _unreadable(place, f"its header is damaged: {first_line(error)}") from None
    return replace(from_array(stored, place, as_volume=True), grid=grid)


def _nibabel() -> Any:
    try:
        import nibabel
    except ImportError:
        raise lacks_extra("NIfTI files need nibabel", "medical") from None
    return nibabel


def _unreadable(place: str, cause: str) -> InputError:
    return InputError(
        place,
        f"not a readable NIfTI file ({cause})",
        "Check that it is whole, and save it as one .nii file, or as .nii.gz if compressed.",
    )


def _header(data: bytes, place: str) -> Any:
    nibabel = _nibabel()
    for kind in (nibabel.Nifti1Header, nibabel.Nifti2Header):
        if len(data) >= kind.sizeof_hdr:
            # Its own checks would mend faults in silence, such as a spacing of 0.
            header = kind(data[: kind.sizeof_hdr], check=False)
            if header["sizeof_hdr"] == kind.sizeof_hdr and header["magic"] == kind.single_magic:
                return header
    raise _unreadable(place, "it does not begin with a NIfTI header")


def _voxels(data: bytes, header: Any, place: str) -> Array:
    shape, dtype = header.get_data_shape(), header.get_data_dtype()
    start = header.get_data_offset() or header.single_vox_offset
    if not 2 <= header["dim"][0] <= 7 or min(shape) < 1 or start < header.single_vox_offset:
        raise _unreadable(place, f"its header gives the shape {shape}, from byte {start}")
    if dtype.kind not in "iuf":
        raise InputError(
            place,
            f"its voxels are {header.get_value_label('datatype')}, not class values",
            "Save one whole number a voxel.",
        )
    if math.prod(shape[3:]) > 1:
        raise InputError(
            place,
            f"it has the shape {shape}, so it holds several volumes",
            "Save one 3-D volume of class values a file; take the argmax of channels first.",
        )
    refuse_large_volume(shape, place)
    if (spare := len(data) - start - math.prod(shape) * dtype.itemsize) < 0:
        raise _unreadable(place, f"it ends {-spare:,} bytes early")
    if spare and np.frombuffer(data, np.uint8, offset=len(data) - spare).any():
        raise _unreadable(place, f"{spare:,} bytes follow the voxels that its header describes")
    voxels: Array = np.ndarray(shape[:3], dtype, data, start, order="F")
    return voxels.astype(dtype.newbyteorder("="), copy=False)


def _scaled(stored: Array, slope: float, intercept: float) -> Array:
    """A writer that stretches labels over an integer type moves each by up to half a step."""
    values = stored * np.float64(slope) + intercept
    nearest = np.rint(values)
    step = abs(slope) if stored.dtype.kind in "iu" else 0
    return np.where(abs(values - nearest) <= min(step / 2 + 1e-5, _MOST_ROUNDING), nearest, values)


def _grid(header: Any, axes: int, remarks: set[str]) -> Grid:
    unit = int(header["xyzt_units"]) & _UNIT_BITS
    if unit not in _MILLIMETRES:
        raise ValueError(f"unknown unit {unit}")
    if unit == 0:
        remarks.add("volumes_without_unit")
    sizes = abs(header["pixdim"][1:4].astype(np.float64))
    has_spacing = bool(np.isfinite(sizes[:axes]).all() and sizes[:axes].all())
    spacing = sizes[:axes] * _MILLIMETRES[unit]

    header["pixdim"][0] = -1 if header["pixdim"][0] < 0 else 1  # the standard reads 0 as 1
    header["pixdim"][1:4] = sizes
    forms: list[Floats] = [
        form[:3] * _MILLIMETRES[unit]
        for form, _ in (header.get_sform(coded=True), header.get_qform(coded=True))
        if form is not None
    ]
    if not all(np.isfinite(form).all() for form in forms):
        raise ValueError("its affine is not finite")
    if len(forms) == 2 and abs(forms[0] - forms[1]).max() > _SAME:
        remarks.add("volumes_with_two_forms")
    if forms and has_spacing:
        remarks |= _against_spacing(forms[0][:, :axes], spacing)
    return Grid(
        tuple(spacing.tolist()) if has_spacing else None,
        forms[0] if forms else None,
        forms[-1] if forms else None,
        frozenset(remarks),
    )


def _against_spacing(steps: Floats, spacing: Floats) -> set[str]:
    """Distances take the axes to be `spacing` long, and at right angles."""
    unit_steps = steps / spacing
    products = unit_steps.T @ unit_steps
    lengths = np.diag(products)
    if abs(products - np.diag(lengths)).max() > 10 * _SAME:
        return {"volumes_sheared"}
    return {"spacing_against_affine"} if abs(np.sqrt(lengths) - 1).max() > _SAME else set()
