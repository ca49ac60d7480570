"""Checks the fields that a reader of boxes does not use itself.

A reader lists the fields that it reads or knows to be harmless, and passes all others to a
`FieldLog`. A field that changes a box's meaning is applied, refused or raised as a doubt, depending
on its name and value. The remaining fields are listed in one note.
"""

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

import polars as pl

from evalpipe.io.formats.boxes.box_set import Request
from evalpipe.io.formats.labels import tidy
from evalpipe.io.formats.tables.table import bare
from evalpipe.model.errors import InputError, examples, shorten

ROTATED_TASK = "`task: detection` scores only upright boxes; use `task: rotated_detection`."

# Names for a box's rotation. Those in the second list may describe something else, such as a face.
ROTATION_NAMES = (
    "angle", "theta", "rotation", "rotate", "rotation_angle", "rot", "angle_deg", "angle_rad",
    "radian", "radians", "bbox_angle", "box_angle", "bbox_rotation",
    "각도", "회전", "회전각", "회전각도",
)  # fmt: skip
MAYBE_ROTATION_NAMES = ("degree", "degrees", "yaw", "heading", "orientation", "azimuth", "기울기")
_ROTATION_KEYS = set(map(bare, ROTATION_NAMES))
_DIFFICULT = {"difficult", "isdifficult"}
_CROWD = {"iscrowd", "crowd", "isgroupof", "groupof"}
_SCORES = ("score", "confidence", "conf")
# These say which objects count, so they mean nothing in predictions.
_TRUTH_ONLY_KEYS = {
    *_DIFFICULT, *_CROWD, "ignore", "ignored", "isignore", "isignored", "ignoreflag", "dontcare",
    "무시", "제외",
}  # fmt: skip
_MEANINGFUL_KEYS = {
    "deleted", "isdeleted", "invalid", "outside", "flipped", "rotated", "isrotated", "rbox",
    "rbbox", "obb", "rotatedbox", "rotatedbbox", "scalefactor", "zmin", "zmax", "z1", "z2",
}  # fmt: skip
# These locate or identify an object, so they are no attributes to slice by.
NOT_ATTRIBUTES = {
    "id", "image_id", "file_name", "category_id", "name", "label", "bbox", "segmentation",
    "keypoints", "points", "rle", "mask", "xmin", "ymin", "xmax", "ymax", "xtl", "ytl", "xbr",
    "ybr", "left", "top", "cx", "cy", "rx", "ry",
}  # fmt: skip
_BOX_FORMATS = {"bboxmode", "boxmode", "bboxformat", "boxformat"}
_NORMALIZED = {"normalized", "normalised", "isnormalized"}
_UNSET = {"", "-1", "false", "no", "n", "none", "null", "unspecified", "[]", "{}"}
# Detectron2's BoxMode is 1 for xywh and 0 for xyxy.
_FORMAT_WORDS = {
    "xywh": {"1", "xywh", "xywh_abs", "boxmode.xywh_abs", "coco", "ltwh"},
    "xyxy": {"0", "xyxy", "xyxy_abs", "boxmode.xyxy_abs", "pascal_voc", "ltrb"},
}


@dataclass
class Attributes:
    """The score and flags found among an object's free-form attributes."""

    score: object = None
    difficult: bool = False
    crowd: bool = False
    fields: Mapping[str, object] = field(default_factory=dict)  # all, if slices need them


class FieldLog:
    def __init__(self, request: Request, box_format: str = "xyxy") -> None:
        self.request, self.box_format = request, box_format
        self._unknown: dict[str, None] = {}
        self._doubted: dict[str, None] = {}

    def check_file(self, fields: Mapping[str, object], known: Collection[str], owner: str) -> None:
        """Check the fields of a file, an image or a class. `owner` is the prefix of their names."""
        for name, value in fields.items():
            if name not in known:
                turned = bare(name) in (*_ROTATION_KEYS, "degree", "degrees") and is_set(value)
                doubted = turned or self._changes_meaning(name, value)
                (self._doubted if doubted else self._unknown)[owner + name] = None

    def check_object(
        self, fields: Mapping[str, object], known: Collection[str], place: str
    ) -> None:
        for name, value in fields.items():
            if name in known:
                continue
            if bare(name) in _ROTATION_KEYS and as_number(value) is not None:
                self.refuse_rotation(value, place, name)
            else:
                may_rotate = bare(name) in MAYBE_ROTATION_NAMES and bool(as_number(value))
                doubted = may_rotate or self._changes_meaning(name, value)
                (self._doubted if doubted else self._unknown)[name] = None

    def read_attributes(
        self, fields: Mapping[str, object], known: Collection[str], place: str
    ) -> Attributes:
        """Extract an object's score, difficult flag and crowd flag, and check its other fields."""
        marks, others = Attributes(fields=fields if self.request.attributes else {}), {}
        for name, value in fields.items():
            if bare(name) in _SCORES:
                marks.score = value if marks.score in (None, "") else marks.score
            elif bare(name) in _DIFFICULT:
                marks.difficult |= self._flag(name, value)
            elif bare(name) in _CROWD:
                marks.crowd |= self._flag(name, value)
            else:
                others[name] = value
        self.check_object(others, known, place)
        return marks

    def refuse_rotation(self, angle: object, place: str, name: str = "rotation") -> None:
        if self.request.shape == "box" and not is_upright(angle):
            raise InputError(
                place,
                f"the box is rotated (`{name}` is {shorten(str(angle))})",
                f"{ROTATED_TASK} If the field is not the box's rotation, rename it.",
                "wrong_task",
            )
        if self.request.shape in ("rotated_box", "keypoint") and not is_upright(angle):
            self.doubt(name)

    def doubt(self, name: str) -> None:
        self._doubted[name] = None

    def report(self) -> None:
        entry = self.request.entry
        doubted = list(self._doubted)
        sliced = {bare(name.partition(".")[0]) for name in self.request.attributes}
        unknown = [n for n in self._unknown if n not in self._doubted and bare(n) not in sliced]
        side = entry.role.side
        entry.findings.add("fields_not_applied", len(doubted), side=side, fields=_listed(doubted))
        entry.findings.add("fields_unknown", len(unknown), side=side, fields=_listed(unknown))

    def _flag(self, name: str, value: object) -> bool:
        if as_number(value) == 1 or str(value).strip().lower() in ("true", "yes", "y"):
            return True
        if self._changes_meaning(name, value):
            self.doubt(name)
        return False

    def _changes_meaning(self, name: str, value: object) -> bool:
        key, source = bare(name), self.request.source
        if key in _BOX_FORMATS:
            words = _FORMAT_WORDS.get(self.box_format, {self.box_format})
            return source.box_format is None and str(value).lower() not in {*words, "none"}
        if key in _NORMALIZED:
            return source.normalized is None and is_set(value)
        return is_set(value) and (
            key in _MEANINGFUL_KEYS or (key in _TRUTH_ONLY_KEYS and not self.request.scored)
        )


def attribute_table(objects: Iterable[Mapping[str, object]]) -> pl.DataFrame:
    """Return each object's attributes as text. Nested ones are named like `metadata.source`."""
    rows = [_flattened(fields) for fields in objects]
    names = dict.fromkeys(name for row in rows for name in row if name not in NOT_ATTRIBUTES)
    columns = {name: [row.get(name) or None for row in rows] for name in names}
    return pl.DataFrame(columns, dict.fromkeys(names, pl.String))


def _flattened(fields: Mapping[str, object]) -> dict[str, str]:
    flat: dict[str, str] = {}
    for name, value in fields.items():
        if isinstance(value, Mapping):
            prefix = "" if name in ("attributes", "flags") else f"{name}."
            flat |= {prefix + key: text for key, text in _flattened(value).items()}
        elif isinstance(value, str | int | float):
            flat[name] = tidy(value)
    return flat


def may_matter(name: str) -> bool:
    """Whether a field can change a box's meaning, so that each of its values must be checked."""
    key = bare(name)
    kinds = (
        _ROTATION_KEYS,
        MAYBE_ROTATION_NAMES,
        _TRUTH_ONLY_KEYS,
        _MEANINGFUL_KEYS,
        _BOX_FORMATS,
        _NORMALIZED,
    )
    return any(key in names for names in kinds)


def is_set(value: object) -> bool:
    return str(value).strip().lower() not in _UNSET and as_number(value) != 0


def is_upright(angle: object) -> bool:
    """Whether an angle is a multiple of 180° or of π, which leaves a box unchanged."""
    turn = as_number(angle)
    if turn is None or not math.isfinite(turn):
        return not is_set(angle)
    in_radians = abs(turn) < 7 and abs(math.remainder(turn, math.pi)) < 1e-4
    return in_radians or abs(math.remainder(turn, 180)) < 1e-4


def as_number(value: object) -> float | None:
    try:
        return float(str(value).replace(",", ".").removesuffix("°"))
    except ValueError:
        return None


def _listed(names: list[str]) -> str:
    return examples(sorted(names), most=20)
