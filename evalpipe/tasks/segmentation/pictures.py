"""Draws an image's label maps, over its photograph if there is one, or a volume's worst slice."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np
from PIL import Image

from evalpipe.data.photos import encoded, fitted, resized
from evalpipe.io.formats.label_maps import LabelMap
from evalpipe.metrics.arrays import Array, Bools
from evalpipe.metrics.distances import bounding_box
from evalpipe.model.resources.palette import OUTCOME_COLOURS, class_colours
from evalpipe.model.roles import PREDICTIONS, TRUTH, Role
from evalpipe.tasks.segmentation.cases import foreground
from evalpipe.tasks.segmentation.counting import codes_of
from evalpipe.tasks.segmentation.grids import aligned
from evalpipe.tasks.segmentation.load import LabelMaps

_LONG_SIDE = 360
_VOID, _NO_REGION = (255, 255, 255), (225, 229, 234)
_RIGHT, _WRONG = OUTCOME_COLOURS["right"], OUTCOME_COLOURS["wrong"]
_LEAST_SHOWN = 48  # voxels across, around a small lesion


def draw_sample(
    inputs: LabelMaps, sample: int, photo: Image.Image | None = None
) -> tuple[str, dict[str, bytes]]:
    """For a volume, which plane it is, as an index such as ` [:, :, 12]`; and the panels."""
    maps, palette = decoded(inputs, sample, [PREDICTIONS]), _Palette(inputs)
    if maps[TRUTH].pixels.ndim == 3:
        index, planes = worst_plane(inputs, sample, maps)
        return f" {index}", palette.draw(*planes)
    size = fitted(maps[TRUTH].pixels.shape[::-1], _LONG_SIDE)
    small = {role: replace(own, pixels=_sampled(own.pixels, size)) for role, own in maps.items()}
    return "", palette.draw(*(class_numbers(inputs, *own) for own in small.items()), photo=photo)


def decoded(inputs: LabelMaps, sample: int, models: Iterable[Role]) -> dict[Role, LabelMap]:
    """The truth, and then each model's map on the truth's grid."""
    truth = inputs.files.decode_again(TRUTH, sample)
    predicted = {role: aligned(truth, inputs.files.decode_again(role, sample)) for role in models}
    return {TRUTH: truth, **predicted}


def worst_plane(
    inputs: LabelMaps, sample: int, maps: Mapping[Role, LabelMap]
) -> tuple[str, list[Array]]:
    """The index of the plane where the first model has the most wrong voxels, and each map's."""
    palette = _Palette(inputs)
    stated = inputs.job.config.spacing or inputs.files.spacings[sample] or 1.0
    spacing, is_nifti = np.broadcast_to(stated, 3), maps[TRUTH].grid is not None
    # The thickest axis is the one that was scanned plane by plane.
    axis = max((2, 1, 0) if is_nifti else (0, 1, 2), key=lambda own: round(spacing[own], 3))
    volumes = [np.moveaxis(class_numbers(inputs, *own), axis, 0) for own in maps.items()]
    at = int(np.argmax([palette.wrong(*pair).sum() for pair in zip(*volumes[:2], strict=True)]))
    planes, steps = [volume[at] for volume in volumes], np.delete(spacing, axis)
    if is_nifti:  # its first axis runs across
        planes, steps = [plane.T for plane in planes], steps[::-1]
    box = _around(np.logical_or.reduce([palette.is_object[plane] for plane in planes]))
    height, width = planes[0][box].shape * steps
    size = fitted((width, height), _LONG_SIDE)
    index = ", ".join(str(at) if own == axis else ":" for own in range(3))
    return f"[{index}]", [_sampled(plane[box], size) for plane in planes]


def _sampled(plane: Array, size: tuple[int, int]) -> Array:
    (height, width), (new_width, new_height) = plane.shape, size
    rows = np.arange(new_height) * height // new_height
    small: Array = plane[np.ix_(rows, np.arange(new_width) * width // new_width)]
    return small


def class_numbers(inputs: LabelMaps, role: Role, label_map: LabelMap) -> Array:
    """-1 is no class. It goes plane by plane, since a volume of 64-bit numbers would be large."""
    pixels = label_map.pixels
    flat = pixels.ravel("K")
    values = np.unique(flat[np.append(True, flat[1:] != flat[:-1])])
    table = np.maximum(inputs.reading.lenient(role, codes_of(label_map, values)), -1)
    classes = np.empty_like(pixels, np.min_scalar_type(-2 - table.max()))
    ours, theirs = (pixels.T, classes.T) if pixels.flags.f_contiguous else (pixels, classes)
    for plane, out in zip(ours, theirs, strict=True):
        out[:] = table[np.searchsorted(values, plane)]
    return classes


def _around(objects: Bools) -> tuple[slice, ...]:
    if not objects.any():
        return slice(None), slice(None)
    box = bounding_box(objects)
    side = max(_LEAST_SHOWN, *(3 * (span.stop - span.start) // 2 for span in box))
    starts = [
        max(min((span.start + span.stop - side) // 2, length - side), 0)
        for span, length in zip(box, objects.shape, strict=True)
    ]
    return tuple(slice(start, start + side) for start in starts)


class _Palette:
    """Tables by label. Their last entry, which -1 finds, is for no class."""

    def __init__(self, inputs: LabelMaps) -> None:
        labels, regions = inputs.class_map.ordered(), inputs.regions
        if regions is None:
            colours, kinds = list(class_colours(len(labels))), np.arange(len(labels))
            self.is_object = np.append(foreground(labels), False)
        else:
            # A label takes the colour of its smallest region, so that nested ones all show.
            own, members = class_colours(len(regions.names)), regions.members
            sizes = np.where(members, members.sum(axis=0), np.inf)
            colours = [own[row.argmin()] if row.min() < np.inf else _NO_REGION for row in sizes]
            kinds = np.unique(members, axis=0, return_inverse=True)[1].ravel()
            self.is_object = np.append(members.any(axis=1), False)
        self.colours, self.kinds = np.array([*colours, _VOID], np.uint8), np.append(kinds, -1)
        if regions is not None:  # a prediction of no class lies in no region
            self.kinds[~self.is_object] = -1

    def wrong(self, truth: Array, predicted: Array) -> Bools:
        found: Bools = (truth >= 0) & (self.kinds[truth] != self.kinds[predicted])
        return found

    def draw(
        self, truth: Array, predicted: Array, *, photo: Image.Image | None = None
    ) -> dict[str, bytes]:
        outcomes = np.where(truth < 0, 2, self.wrong(truth, predicted))
        errors = np.array([_RIGHT, _WRONG, _VOID], np.uint8)[outcomes]

        def shown(labels: Array) -> bytes:
            picture = Image.fromarray(self.colours[labels])
            if photo is None:
                return encoded(picture, lossless=True)
            return encoded(Image.blend(resized(photo, picture.size), picture, 0.65))

        return {
            "truth": shown(truth),
            "predicted": shown(predicted),
            "errors": encoded(Image.fromarray(errors), True),
        }
