"""Proposes `records` and `columns` for JSON of a layout that no reader knows."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import Any

from evalpipe.init.json_survey import Pattern, Survey, names_an_image
from evalpipe.init.proposal import Reading
from evalpipe.io.formats.records.box_values import NotABox, read_box
from evalpipe.io.formats.records.paths import is_empty, written
from evalpipe.io.formats.tables.table import fold

# These match a key in lower case, with `_` for spaces. The likeliest comes first.
_BOX_KEYS = (
    r"box|rect|박스|상자|렉트",
    r"coord|좌표|position|location|위치|^@$",
    r"poly|point|seg|폴리곤",
)
_LABEL_KEYS = (
    r"^(label|class|category|cls|object|obj)_?(name|nm)$|^(클래스|라벨|레이블|객체|분류)_?(명|이름)$",
    r"^(label|class|category|cls|클래스|라벨|레이블|분류|종류|카테고리|정답|pred(icted|iction)?)$",
    r"label|class|categor|species|disease|diagnos|클래스|라벨|레이블|분류|종류|품목|품종|진단|예측",
    r"^(name|nm|이름|명칭|객체)$",
)
_SCORE_KEYS = (
    r"^(score|conf(idence)?|prob(ability)?)$",
    r"score|conf|prob|점수|신뢰도|확신도|확률",
)
_ID_KEYS = (r"^(id|아이디)$", r"file|image|img|파일|이미지|사진", r"id$|번호|식별")
_SIZE_KEYS = {
    "image_width": (r"width|^(img|image)_?w$|너비|가로|폭",),
    "image_height": (r"height|^(img|image)_?h$|높이|세로",),
}
_RESOLUTION = re.compile(r"\W*\d{2,5}\s*[,xX×*]\s*\d{2,5}\W*")
_NOT_CLASSES = (r"file|path|date|image|img|파일|경로|일자|날짜",)


@dataclass
class Mapping:
    records: Pattern
    why: str
    columns: dict[str, tuple[str, str]] = field(default_factory=dict)  # a role's path, and why

    def reading(self, role: str) -> Reading:
        return {
            f"{role}.format": ("json", "its keys are those of no known format"),
            f"{role}.records": (written(self.records), self.why),
            **{f"{role}.columns.{name}": guess for name, guess in self.columns.items()},
        }

    def path_to(self, pattern: Pattern) -> str:
        inside = pattern[len(self.records) :]
        if pattern[: len(self.records)] != self.records:
            return written(pattern)
        return ".".join("0" if part is None else part for part in inside) or "@"


def box_mapping(found: Survey, scored: bool) -> Mapping | None:
    boxes = _box_patterns(found)
    if not boxes:
        return None
    box = boxes[0]
    # The record is the nearest enclosing list item, or else the object that holds the box.
    depth = max((step + 1 for step, part in enumerate(box) if part is None), default=len(box) - 1)
    mapping = Mapping(box[: max(depth, 0)], "each of these holds a box")
    mapping.columns["box"] = (mapping.path_to(box), "it reads as a box")
    fields = {p: values for p, values in found.plain_values() if not _is_a_side(p, box, found)}
    own = {p: v for p, v in fields.items() if _is_within(p, mapping.records)}
    own |= {p: v for p, v in fields.items() if _runs_beside(p, mapping.records)}
    around = {p: v for p, v in fields.items() if p not in own and _has_one_value(p, mapping, found)}

    is_keyed = found.is_keyed(mapping.records)
    if not found.is_many:
        _name_images(mapping, {**own, **around}, is_keyed)
    if scored and (score := _by_key(own, _SCORE_KEYS)):
        mapping.columns["score"] = (mapping.path_to(score), "by its name")
    _name_sizes(mapping, found, around)
    _name_label(mapping, found, own, around, boxes)
    return mapping


def sample_mapping(found: Survey, scored: bool, others: Collection[str]) -> Mapping | None:
    """`others` holds the labels, ids and headers of the other source, as far as they are known."""
    records: Pattern = ()
    if not found.is_many and _maps_ids(found.trees[0], others):
        found = Survey(found.trees, is_many=False, root_is_keyed=True)
    if not found.is_many:
        items = [p for p in found.values if p[-1:] == (None,) and None not in p[:-1]]
        records = max(items, key=lambda p: len(found.values[p]), default=(None,))
    mapping = Mapping(records, "one file per sample" if found.is_many else "the longest list")
    fields = {
        pattern: values
        for pattern, values in found.plain_values()
        if pattern[: len(records)] == records and _is_single_below(pattern, len(records), found)
    }
    if not found.is_many and found.is_keyed(records):
        mapping.columns["id"] = ("$key", "the keys name the samples")
    elif not found.is_many:
        unique = {p: v for p, v in fields.items() if len(set(map(str, v))) == len(v)}
        named = {p: v for p, v in unique.items() if _rank(p, _LABEL_KEYS[:3]) is None}
        if key := _most_shared(named, others) or _by_key(named, _ID_KEYS):
            mapping.columns["id"] = (mapping.path_to(key), "its values are unique")
            del fields[key]
    score = _by_key(fields, _SCORE_KEYS) if scored else None
    labels = {p: v for p, v in fields.items() if p != score and _could_be_classes(p, v)}
    words = {p: v for p, v in labels.items() if _is_text(v) or _rank(p, _LABEL_KEYS) is not None}
    if label := _most_shared(words, others):
        mapping.columns["label"] = (mapping.path_to(label), "the other source has these values")
    elif label := _by_key(labels, _LABEL_KEYS):
        mapping.columns["label"] = (mapping.path_to(label), "by its name")
    elif score:
        mapping.columns["score"] = (mapping.path_to(score), "by its name")
    elif label := _most_shared(labels, others) or _of_fewest_values(labels):
        mapping.columns["label"] = (mapping.path_to(label), "it has few distinct values")
    return mapping if {"label", "score"} & set(mapping.columns) else None


def _maps_ids(tree: Any, others: Collection[str]) -> bool:
    """Whether the keys at the root are what the other source calls its samples."""
    keys = list(tree) if isinstance(tree, dict) else []
    return len(keys) > 1 and 2 * sum(key.casefold() in others for key in keys) > len(keys)


def _box_patterns(found: Survey) -> list[Pattern]:
    """Return the likeliest first: boxes before outlines, and common paths before rare ones."""
    ranked: list[tuple[bool, int, int, Pattern]] = []
    for pattern, values in found.values.items():
        filled = [value for value in values if not is_empty(value)]
        if not filled or not all(map(_is_box, filled)):
            continue
        if any(pattern[: len(other)] == other for *_, other in ranked):
            continue
        first = read_box(filled[0], None)
        rank = _rank(pattern, _BOX_KEYS)
        if rank is None and not first.keys and not isinstance(filled[0][0], list | dict):
            rank = len(_BOX_KEYS)  # numbers that may be anything
        ranked.append((first.is_outline, rank or 0, -len(filled), pattern))
    # A list of one box reads as a box, but the next file's list may hold two.
    ordered = sorted(ranked, key=lambda entry: entry[:3])
    return [_innermost(pattern, found) for *_, pattern in ordered]


def _innermost(pattern: Pattern, found: Survey) -> Pattern:
    items = [value for value in found.values.get((*pattern, None), ()) if not is_empty(value)]
    are_boxes = bool(items) and all(map(_is_box, items))
    is_of_parts = are_boxes and isinstance(items[0], list) and read_box(items[0], None).is_outline
    return _innermost((*pattern, None), found) if are_boxes and not is_of_parts else pattern


def _is_box(value: Any) -> bool:
    try:
        read_box(value, None)
    except NotABox:
        return False
    return True


def _is_a_side(pattern: Pattern, box: Pattern, found: Survey) -> bool:
    if pattern[: len(box)] != box:
        return False
    first = next(value for value in found.values[box] if not is_empty(value))
    return not isinstance(first, dict) or pattern[-1] in read_box(first, None).keys


def _is_within(pattern: Pattern, records: Pattern) -> bool:
    return pattern[: len(records)] == records and None not in pattern[len(records) :]


def _runs_beside(pattern: Pattern, records: Pattern) -> bool:
    return len(pattern) > 1 and pattern[-1] is None and pattern[:-2] == records[:-2] != records


def _has_one_value(pattern: Pattern, mapping: Mapping, found: Survey) -> bool:
    """Look in the objects that enclose a record, and in the lists that the record refers to."""
    lists = [pattern[: step + 1] for step, part in enumerate(pattern) if part is None]
    return all(
        items == mapping.records[: len(items)]
        or all(len(holder) <= 1 for holder in found.values[items[:-1]] if isinstance(holder, list))
        or items[-2:-1] in (("images",), ("categories",))
        for items in lists
    )


def _is_single_below(pattern: Pattern, depth: int, found: Survey) -> bool:
    lists = (pattern[:step] for step in range(depth, len(pattern)) if pattern[step] is None)
    return all(len(v) <= 1 for p in lists for v in found.values[p] if isinstance(v, list | dict))


def _name_images(mapping: Mapping, fields: dict[Pattern, list[Any]], is_keyed: bool) -> None:
    images = (pattern for pattern, values in fields.items() if all(map(names_an_image, values)))
    varying = [pattern for pattern in fields if None in pattern]
    if image := next(images, None) or (not is_keyed and _by_key(varying, _ID_KEYS[1:2])):
        mapping.columns["image"] = (mapping.path_to(image), "it holds the names of images")
    elif is_keyed:
        mapping.columns["image"] = ("$key", "the keys name the images")


def _name_sizes(mapping: Mapping, found: Survey, around: dict[Pattern, list[Any]]) -> None:
    numbers = [p for p, values in around.items() if all(str(v).isdigit() for v in values)]
    sides = {role: _by_key(numbers, keys) for role, keys in _SIZE_KEYS.items()}
    both = (
        pattern
        for pattern, values in found.values.items()
        if None not in pattern and _rank(pattern, (r"resol|size|해상도|크기",)) is not None
        if all(_RESOLUTION.fullmatch(str(value)) for value in values)
    )
    if None in sides.values():
        sides = dict.fromkeys(sides, next(both, None))
    for role, pattern in sides.items():
        if pattern is not None:
            mapping.columns[role] = (mapping.path_to(pattern), "by its name")


def _name_label(
    mapping: Mapping,
    found: Survey,
    own: dict[Pattern, list[Any]],
    around: dict[Pattern, list[Any]],
    boxes: list[Pattern],
) -> None:
    taken = {path for path, _ in mapping.columns.values()}
    own, around = (
        {
            p: v
            for p, v in fields.items()
            if _could_be_classes(p, v) and mapping.path_to(p) not in taken
        }
        for fields in (own, around)
    )
    words = [pattern for pattern, values in own.items() if _is_text(values)]
    listed = [p for p, v in around.items() if p[-3:-1] == ("categories", None) and _is_text(v)]
    refers = any(p[-1] == "category_id" for p in own)
    label = _by_key(words, _LABEL_KEYS) or (refers and _by_key(listed, _LABEL_KEYS[::-1]))
    label = label or _by_key(own, _LABEL_KEYS)
    step = _step_of_class(mapping.records, found)
    if step is not None and (not label or _differs_only_at(boxes, step)):
        mapping.records = (*mapping.records[:step], None, *mapping.records[step + 1 :])
        if not label:
            mapping.columns["label"] = ("$key", "the boxes are grouped under these keys")
        else:
            label = (*label[:step], None, *label[step + 1 :]) if label in own else label
    elif not label:
        label = _by_key(around, _LABEL_KEYS) or _of_fewest_values({p: own[p] for p in words})
    if label:
        mapping.columns["label"] = (mapping.path_to(label), "the likeliest field for the class")


def _step_of_class(records: Pattern, found: Survey) -> int | None:
    """Find the step of `records` whose key may be a class: its siblings hold similar lists."""
    keys = [step for step, part in enumerate(records) if part is not None]
    if not keys:
        return None
    step = keys[-1]
    holders = [holder for holder in found.values[records[:step]] if isinstance(holder, dict)]
    values = [value for holder in holders for value in holder.values() if not is_empty(value)]
    others = {key for holder in holders for key in holder} - {records[step]}
    shape = found.values[records[: step + 1]]
    like = _outline_of(next(value for value in shape if not is_empty(value)))
    return step if others and all(_outline_of(value) == like for value in values) else None


def _outline_of(value: Any) -> object:
    """What two lists of boxes have in common."""
    if isinstance(value, list):
        return "list", _outline_of(next(item for item in value if not is_empty(item)))
    return ("object", next(iter(value))) if isinstance(value, dict) else "value"


def _differs_only_at(boxes: list[Pattern], step: int) -> bool:
    first, *others = ((*box[:step], *box[step + 1 :]) for box in boxes)
    return first in others


def _rank(pattern: Pattern, likely: Iterable[str]) -> int | None:
    key = fold(next((part for part in reversed(pattern) if part is not None), "@"))
    return next((rank for rank, words in enumerate(likely) if re.search(words, key)), None)


def _by_key(patterns: Iterable[Pattern], likely: tuple[str, ...]) -> Pattern | None:
    ranks = {p: rank for p in patterns if (rank := _rank(p, likely)) is not None}
    return min(ranks, key=lambda p: (ranks[p], len(p)), default=None)


def _most_shared(fields: dict[Pattern, list[Any]], others: Collection[str]) -> Pattern | None:
    """Find the field that shares the most distinct values with the other source."""
    counts = {}
    for pattern, values in fields.items():
        texts = {str(value).casefold() for value in values}
        if 2 * (shared := sum(text in others for text in texts)) > len(texts):
            counts[pattern] = (shared, _rank(pattern, _LABEL_KEYS) is not None)
    return max(counts, key=lambda pattern: counts[pattern], default=None)


def _of_fewest_values(fields: dict[Pattern, list[Any]]) -> Pattern | None:
    counts = {pattern: len(set(map(str, values))) for pattern, values in fields.items()}
    return min(counts, key=lambda pattern: (counts[pattern] < 2, counts[pattern]), default=None)


def _could_be_classes(pattern: Pattern, values: list[Any]) -> bool:
    has_fractions = any(isinstance(value, float) and not value.is_integer() for value in values)
    is_other = _rank(pattern, _NOT_CLASSES) is not None
    is_named = _rank(pattern, _LABEL_KEYS[:3]) is not None
    return not has_fractions and not names_an_image(values[0]) and (is_named or not is_other)


def _is_text(values: list[Any]) -> bool:
    return any(isinstance(value, str) and not value.isdigit() for value in values)
