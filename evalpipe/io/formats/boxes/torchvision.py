"""Objects in torchvision's form: one dict of arrays per image.

To add a shape, write a function that reads it from one image's dict, and list it in _SHAPES.
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

import msgspec
import numpy as np
import polars as pl

from evalpipe.io.formats.boxes.box_set import NUMBERS, BoxSet, Request, Shape
from evalpipe.io.formats.boxes.drawing import doubt_scores
from evalpipe.io.formats.boxes.fields import FieldLog, is_set, may_matter
from evalpipe.io.formats.boxes.points import bounds, cell_names, keypoint_columns
from evalpipe.io.formats.labels import tidy
from evalpipe.io.formats.memory import are_exact_integers, as_array, as_ids, digest_of_arrays
from evalpipe.metrics.arrays import Array, Ints, running
from evalpipe.model.errors import InputError, examples

Image = Mapping[str, Any]

_TRUTH_FLAGS = {"iscrowd": "crowd", "difficult": "difficult"}
_KNOWN = {
    "boxes", "masks", "keypoints", "keypoints_scores", "labels", "scores", "area", "image_id",
    *_TRUTH_FLAGS,
}  # fmt: skip
_MASK_THRESHOLD = 0.5  # as in torchvision's own evaluation


class Shapes(NamedTuple):
    """One image's shapes. Each column, and `segments`, has one item per object."""

    columns: dict[str, Array]
    segments: list[Any] | None = None
    size: tuple[int, int] | None = None  # the image's height and width, if the shapes tell


class ImageObjects:
    """The objects of some images, in order."""

    def __init__(self) -> None:
        self.columns: dict[str, Array] = {}  # named as in BoxSet.rows
        self.segments: list[Any] = []
        self.counts: list[int] = []  # of objects, by image
        self.sizes: list[tuple[int, int] | None] = []
        self.other_keys: dict[str, object] = {}  # with one example value each
        self.ids: pl.Series | None = None

    @classmethod
    def joined(cls, parts: Sequence["ImageObjects"], ids: pl.Series | None) -> "ImageObjects":
        whole = cls()
        whole.columns = _joined([part.columns for part in parts])
        whole.segments = list(chain.from_iterable(part.segments for part in parts))
        whole.counts = list(chain.from_iterable(part.counts for part in parts))
        whole.sizes = list(chain.from_iterable(part.sizes for part in parts))
        for key, value in chain.from_iterable(part.other_keys.items() for part in parts):
            whole.other_keys[key] = whole.other_keys.get(key) or value
        whole.ids = ids
        return whole


def holds_images(records: Sequence[Any]) -> bool:
    return "labels" in records[0] or "boxes" in records[0] or "masks" in records[0]


def ids_within(images: Sequence[Any], place: str) -> pl.Series | None:
    if not all(isinstance(image, Mapping) and "image_id" in image for image in images):
        return None
    place = f"{place}, `image_id`"
    return as_ids([as_array(image["image_id"], place).reshape(-1) for image in images], place)


def objects_in(images: Sequence[Any], shape: Shape, scored: bool, place: str) -> ImageObjects:
    found, columns = ImageObjects(), []
    for index, image in enumerate(images):
        where = f"{place}, index {index}"
        if not isinstance(image, Mapping):
            raise InputError(
                where,
                f"a {type(image).__name__} does not describe an image",
                "Give one dict per image, with `boxes` or `masks`, `labels` and a model's "
                "`scores`.",
                "wrong_shape",
            )
        shapes, fields = _SHAPES[shape](image, where), _fields(image, scored, where)
        if shape == "keypoint" and not scored and len(fields["label"]):
            required(image, "boxes", where)
        _refuse_other_lengths(shapes, fields, where)
        columns.append(shapes.columns | fields)
        found.segments += shapes.segments or []
        found.counts.append(len(fields["label"]))
        found.sizes.append(shapes.size)
        for key in map(str, image.keys() - _KNOWN):
            if not found.other_keys.get(key):
                found.other_keys[key] = _set_value(image[key], where) if may_matter(key) else None
    found.columns = _joined(columns)
    return found


def read_image_objects(request: Request, objects: ImageObjects) -> BoxSet:
    entry, counts = request.entry, np.array(objects.counts)
    ids = pl.int_range(len(counts), eager=True) if objects.ids is None else objects.ids
    if len(repeated := ids.filter(~ids.is_first_distinct())):
        raise InputError(
            entry.place(),
            f"ids are repeated: {examples(repeated)}",
            "Give one dict per image.",
            "duplicate",
        )
    names, starts = ids.cast(pl.String), running(counts)
    image_of_row = np.repeat(np.arange(len(counts)), counts)

    def place(row: int) -> str:
        image = int(image_of_row[row])
        return f"{entry.place()}, image {names[image]}, index {row - starts[image]}"

    columns = dict(objects.columns)
    poses = columns.pop("keypoints", None)
    rows = pl.DataFrame({"image": ids.gather(image_of_row), **columns})
    if poses is not None:
        if not len(poses) and request.truth and request.truth.keypoint_shape:
            poses = np.zeros((0, *request.truth.keypoint_shape))
        rows = rows.with_columns(keypoint_columns(request, poses))
    if request.scored and len(bad := (~rows["score"].is_finite()).arg_true()):
        raise InputError(
            place(bad[0]),
            "the score is not a finite number",
            "Correct that value.",
            "invalid_value",
        )
    if "area" in rows:
        rows = rows.with_columns(pl.col("area").fill_nan(None))
    if "score" in rows and not request.scored:
        doubt_scores(request, rows.drop_in_place("score").fill_nan(None))
    log = FieldLog(request)
    log.check_object(objects.other_keys, (), entry.place())
    log.report()

    heights, widths = zip(*(size or (None, None) for size in objects.sizes), strict=True)
    images = pl.DataFrame({"name": names}).with_columns(
        width=pl.Series(widths, dtype=pl.Float64), height=pl.Series(heights, dtype=pl.Float64)
    )
    entry.format = "arrays"
    entry.record("", _digest(objects, names, counts))
    # A truth's numbers are ids, as COCO's, and order its images. Text is a name.
    if not request.scored and ids.dtype.is_integer():
        images = images.with_columns(id=ids)
    return BoxSet(
        rows,
        place,
        "cxcywh" if "angle" in rows else "xyxy",
        keypoint_shape=None if poses is None else (poses.shape[1], poses.shape[2]),
        numbered=rows["label"].dtype.is_integer(),
        images=images,
        refers_to_ids=request.scored and ids.dtype.is_integer(),
        segments=objects.segments if request.shape == "mask" else None,
        given=ids,
        by_position=objects.ids is None,
    )


def _digest(objects: ImageObjects, names: pl.Series, counts: Ints) -> str:
    described = msgspec.msgpack.encode(
        [names.to_list(), list(objects.columns), objects.sizes, objects.segments]
    )
    return digest_of_arrays(np.frombuffer(described, np.uint8), counts, *objects.columns.values())


def required(image: Image, key: str, place: str) -> Array:
    if key not in image:
        raise InputError(
            place,
            f"there is no `{key}`; the keys are {examples(image, most=12)}",
            "Add it. For an image without objects it is empty.",
            "missing_column",
        )
    return as_array(image[key], f"{place}, `{key}`")


def numbers(image: Image, key: str, place: str, width: int | None = None) -> Array:
    """Return a float64 copy with one number per object, or one row of `width` numbers."""
    array, each = required(image, key, place), () if width is None else (width,)
    if not array.size:
        return np.zeros((0, *each))
    if array.dtype.kind not in "biuf" or array.shape[1:] != each or not array.ndim:
        wanted = f"(objects,{'' if width is None else f' {width}'})"
        raise _wrong_shape(array, key, place, f"Give numbers in the shape {wanted}.")
    return array.astype(np.float64)


def _boxes(image: Image, place: str) -> Shapes:
    return Shapes(dict(zip(NUMBERS, numbers(image, "boxes", place, len(NUMBERS)).T, strict=True)))


def _masks(image: Image, place: str) -> Shapes:
    from pycocotools.mask import encode

    masks = required(image, "masks", place)
    if masks.ndim == 4 and masks.shape[1] == 1:
        masks = masks[:, 0]
    if masks.ndim != 3 and masks.shape[:1] == (0,):
        return Shapes({}, [])
    if masks.ndim != 3 or masks.dtype.kind not in "biuf" or 0 in masks.shape[1:]:
        fix = "Give numbers in the shape (objects, height, width)."
        raise _wrong_shape(masks, "masks", place, fix)
    segments = []
    for mask in masks:
        rle = encode(np.asfortranarray(_covered(mask, place)).view(np.uint8))
        segments.append(msgspec.json.encode({**rle, "counts": rle["counts"].decode()}))
    return Shapes({}, segments, (masks.shape[1], masks.shape[2]))


def _covered(mask: Array, place: str) -> Array:
    if mask.dtype.kind == "b":
        return mask
    covered, lowest, highest = mask > _MASK_THRESHOLD, mask.min(), mask.max()
    # Resizing can take a probability a rounding error past its bounds.
    is_probability = lowest >= -1e-3 and highest <= 1 + 1e-3
    if is_probability or (highest == 255 and np.array_equal(mask, covered * highest)):
        return covered
    raise InputError(
        place,
        f"a mask has values from {lowest:g} to {highest:g}",
        "Give booleans or probabilities. For logits, pass `masks > 0`.",
        "invalid_value",
    )


def _rotated_boxes(image: Image, place: str) -> Shapes:
    """Read four corners, or a centre, a size and an angle."""
    boxes = required(image, "boxes", place)
    if boxes.shape[1:] == (4, 2):
        boxes = boxes.reshape(-1, 8)
    columns = numbers({"boxes": boxes}, "boxes", place, 5 if boxes.shape[1:] == (5,) else 8).T
    return Shapes(dict(zip(cell_names(list(columns)), columns, strict=True)))


def _poses(image: Image, place: str) -> Shapes:
    """Read the keypoints. Without `boxes`, a pose's box is the bounding box of its keypoints."""
    poses = required(image, "keypoints", place)
    if not poses.size:
        poses = np.zeros((0, 1, 3))
    if poses.ndim != 3 or poses.shape[2] not in (2, 3) or poses.dtype.kind not in "iuf":
        fix = "Give numbers in the shape (objects, keypoints, 3), or with 2 for x and y alone."
        raise _wrong_shape(poses, "keypoints", place, fix)
    poses = poses.astype(np.float64)
    if "boxes" in image:
        box = _boxes(image, place).columns
    else:
        box = dict(zip(NUMBERS, bounds(poses[:, :, :2]), strict=True))
    if len(box["a"]) != len(poses):
        cause = f"there are {len(poses):,} poses, but {len(box['a']):,} boxes"
        raise InputError(
            place, cause, "Apply the same filter to all of the image's arrays.", "invalid_value"
        )
    return Shapes({"keypoints": poses, **box})


_SHAPES: dict[Shape, Callable[[Image, str], Shapes]] = {
    "box": _boxes,
    "mask": _masks,
    "rotated_box": _rotated_boxes,
    "keypoint": _poses,
}


def _fields(image: Image, scored: bool, place: str) -> dict[str, Array]:
    fields = {"label": _labels(image, place)}
    if scored or "scores" in image:
        fields["score"] = numbers(image, "scores", place)
    if scored:
        return fields
    if "area" in image:
        fields["area"] = numbers(image, "area", place)
        if not np.isfinite(fields["area"]).all():
            raise InputError(
                place, "an `area` is not a finite number", "Correct that value.", "invalid_value"
            )
    for key, column in _TRUTH_FLAGS.items():
        if key in image:
            flags = numbers(image, key, place)
            fields[column] = flags == 1
            if np.count_nonzero(flags) != np.count_nonzero(fields[column]):
                raise InputError(
                    place,
                    f"`{key}` holds values other than 0 and 1",
                    "Correct that value.",
                    "invalid_value",
                )
    return fields


def _labels(image: Image, place: str) -> Array:
    labels = required(image, "labels", place)
    if not labels.size:
        return np.zeros(0, np.int64)
    kind = labels.dtype.kind
    if labels.ndim == 1 and (kind in "iu" or (kind == "f" and are_exact_integers(labels))):
        return labels.astype(np.int64)
    if labels.ndim == 1 and all(isinstance(label, str) and label.strip() for label in labels):
        return np.array([tidy(label) for label in labels.tolist()])
    raise _wrong_shape(labels, "labels", place, "Give one whole number or one name per object.")


def _wrong_shape(array: Array, key: str, place: str, fix: str) -> InputError:
    return InputError(
        place, f"`{key}` holds {array.dtype} in the shape {array.shape}", fix, "wrong_shape"
    )


def _refuse_other_lengths(shapes: Shapes, fields: dict[str, Array], place: str) -> None:
    drawn = next(iter(shapes.columns.values()), shapes.segments)
    assert drawn is not None
    for name, column in fields.items():
        if len(column) != len(drawn):
            raise InputError(
                place,
                f"there are {len(drawn):,} objects, but {len(column):,} values of {name}",
                "Apply the same filter to all of the image's arrays.",
                "size_mismatch",
            )


def _set_value(value: Any, place: str) -> object:
    """Return a value that is neither zero nor empty, if there is one."""
    if value is None or isinstance(value, Mapping):
        return None
    return next(filter(is_set, as_array(value, place).reshape(-1).tolist()), None)


def _joined(parts: Sequence[dict[str, Array]]) -> dict[str, Array]:
    """Concatenate the images' columns. A missing flag becomes false, and a missing number NaN."""
    filled = [part for part in parts if len(part["label"])] or parts[:1]
    joined = {}
    for name in sorted(set().union(*filled)):
        example, *rest = (part[name] for part in filled if name in part)
        if others := {column.shape[1:] for column in rest} - {example.shape[1:]}:
            raise InputError(
                f"`{name}`",
                f"some objects have the shape {example.shape[1:]}, and others {min(others)}",
                "Give every object the same skeleton.",
                "wrong_shape",
            )
        absent = False if example.dtype == bool else np.nan
        joined[name] = np.concatenate(
            [part[name] if name in part else np.full(len(part["label"]), absent) for part in filled]
        )
    return joined
