"""NIfTI-1 and NIfTI-2 label volumes. The voxels keep the order in which they are stored."""

import math
from typing import Any

import numpy as np

from evalpipe.io.formats.label_maps.label_map import (
    SAVE_CLASS_VALUES,
    Grid,
    LabelMap,
    Reading,
    from_array,
    from_class_axis,
    is_class_axis,
    refuse_large_volume,
)
from evalpipe.metrics.arrays import Array, Floats
from evalpipe.model.errors import InputError, first_line, lacks_extra

_MILLIMETRES = {0: 1.0, 1: 1000.0, 2: 1.0, 3: 0.001}  # by unit: unknown, metre, mm and micron
_UNIT_BITS = 0b111
_SAME = 1e-3  # headers hold float32, and writers round
_MOST_ROUNDING = 0.05
_QUATERNION_ERROR = 5e-3  # as a proportion of a voxel


def decode_nifti(data: bytes, place: str, reading: Reading) -> LabelMap:
    header = _header(data, place)
    try:
        stored, (slope, intercept) = _voxels(data, header, place), header.get_slope_inter()
        remarks = set[str]()
        if slope is not None and (slope, intercept) != (1, 0):
            stored = _scaled(stored, slope, intercept)
            remarks.add("volumes_scaled")
        volume = _one_volume(stored, place, reading)
        pixels = volume.pixels
        if pixels.shape[2:] == (1,) and reading.axes != 3:
            pixels = pixels[..., 0]
            remarks.add("volumes_of_one_slice")
        grid = _grid(header, pixels.ndim, remarks)
    except InputError:  # it is a ValueError too, and has a cause and a fix of its own
        raise
    except (_nibabel().spatialimages.HeaderDataError, KeyError, ValueError, OverflowError) as error:
        raise _unreadable(place, f"its header is damaged: {first_line(error)}") from None
    return LabelMap(pixels, grid=grid, remarks=volume.remarks | remarks)


def forms_differ(first: Floats, second: Floats, tolerance: float) -> bool:
    """Compare two affines, allowing for the rounding of a qform's quaternion.

    One of its four numbers is a square root of what the others leave, which magnifies their
    rounding near a half turn.
    """
    allowed = np.append(_QUATERNION_ERROR * np.linalg.norm(first[:, :3], axis=0), 0)
    return bool((abs(first - second) > np.maximum(allowed, tolerance)).any())


def _one_volume(voxels: Array, place: str, reading: Reading) -> LabelMap:
    if voxels.ndim < 4:
        return from_array(voxels, place, as_volume=True)
    if voxels.ndim > 4 or not is_class_axis(voxels, -1):
        raise InputError(
            place,
            f"it has the shape {voxels.shape}, so it holds several volumes, and they are neither "
            "one-hot channels nor probabilities that sum to 1",
            SAVE_CLASS_VALUES,
            "wrong_shape",
        )
    return from_class_axis(voxels, -1, place, reading)


def _nibabel() -> Any:
    try:
        import nibabel
    except ImportError:
        raise lacks_extra("NIfTI files need nibabel", "medical") from None
    return nibabel


def _unreadable(place: str, cause: str) -> InputError:
    return InputError(
        place,
        f"this is not a readable NIfTI file ({cause})",
        "Check that the file is complete, and save it as one .nii or .nii.gz file.",
        "unreadable_file",
    )


def _header(data: bytes, place: str) -> Any:
    nibabel = _nibabel()
    for kind in (nibabel.Nifti1Header, nibabel.Nifti2Header):
        if len(data) >= kind.sizeof_hdr:
            # Its own checks would silently correct faults, such as a spacing of 0.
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
            "Save one whole number per voxel.",
            "unsupported_format",
        )
    refuse_large_volume(shape, place)
    if (spare := len(data) - start - math.prod(shape) * dtype.itemsize) < 0:
        raise _unreadable(place, f"it ends {-spare:,} bytes early")
    if spare and np.frombuffer(data, np.uint8, offset=len(data) - spare).any():
        raise _unreadable(place, f"{spare:,} bytes follow the voxels that its header describes")
    shape = (*shape[:3], *(size for size in shape[3:] if size > 1))
    voxels: Array = np.ndarray(shape, dtype, data, start, order="F")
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
    _normalise_quaternion(header)
    sform, qform = (
        None if form is None else form[:3] * _MILLIMETRES[unit]
        for form, _ in (header.get_sform(coded=True), header.get_qform(coded=True))
    )
    forms: list[Floats] = [form for form in (sform, qform) if form is not None]
    if not all(np.isfinite(form).all() for form in forms):
        raise ValueError("its affine is not finite")
    if len(forms) == 2 and forms_differ(forms[0], forms[1], _SAME):
        remarks.add("volumes_with_two_forms")
    if forms and has_spacing:
        remarks |= _against_spacing(forms[0][:, :axes], spacing)
    sizes_mm = tuple(spacing.tolist()) if has_spacing else None
    return Grid(sizes_mm, sform, qform, _MILLIMETRES[unit] if unit else None)


def _normalise_quaternion(header: Any) -> None:
    """Rounding can make it longer than 1. nibabel refuses that, and nifti1_io normalises it."""
    fields = ("quatern_b", "quatern_c", "quatern_d")
    length = math.hypot(*(float(header[field]) for field in fields))
    if length > 1:
        for field in fields:
            header[field] = float(header[field]) / length


def _against_spacing(steps: Floats, spacing: Floats) -> set[str]:
    """Check what distances assume: that the axes are at right angles, in steps of `spacing`."""
    unit_steps = steps / spacing
    products = unit_steps.T @ unit_steps
    lengths = np.diag(products)
    if abs(products - np.diag(lengths)).max() > 10 * _SAME:
        return {"volumes_sheared"}
    return {"spacing_against_affine"} if abs(np.sqrt(lengths) - 1).max() > _SAME else set()
