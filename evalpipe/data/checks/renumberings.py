"""Other ways to number a source's classes, each with the config line that selects it."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from evalpipe.data.source_labels import Labels
from evalpipe.io.formats.labels import COCO_IDS, Numbering, whole

Renumbering = tuple[str, Labels]

_NEEDS_NO_QUOTES = re.compile(r"(?!null$)-?\w([\w .+/-]*\w)?", re.IGNORECASE)


def likely_errors(labels: Labels, order: list[str]) -> list[Renumbering]:
    """Numbers that are off by one, or that count the classes from 0."""
    if not _are_numbers(labels.texts):
        return []
    options = []
    if all(whole(target) is not None for target in labels.source.label_map.values()):
        for offset in (labels.source.label_offset + 1, labels.source.label_offset - 1):
            source = labels.source.model_copy(update={"label_offset": offset})
            options.append((f"label_offset: {offset}", replace(labels, source=source)))
    if labels.own is None and labels.categories is None:
        options.append(_with_classes(labels, Numbering.from_zero(order)))
    return options


def usual_orders(
    labels: Labels, class_lists: Sequence[list[str]], find: Callable[[str], str | None]
) -> list[Renumbering]:
    """Classes in the order of their names as text, as ImageFolder has them, and COCO's two ways.

    `find` gives the class that a number stands for in the truth.
    """
    if not _are_numbers(labels.texts):
        return []
    numberings = [
        Numbering.from_zero(way(names)) for names in class_lists for way in (list, sorted)
    ]
    coco, from_zero = list(map(str, COCO_IDS)), [str(i) for i in range(len(COCO_IDS))]
    for ours, theirs in ((coco, from_zero), (from_zero, coco)):
        numberings.append(Numbering([find(value) or value for value in theirs], ours))
    options = []
    for numbering in numberings:
        names = numbering.name_all(labels.relabelled(), numbered=True)
        if None not in names:
            options += spellings(labels, [name or "" for name in names], numbering)
    return options


def spellings(labels: Labels, names: list[str], own: Numbering | None = None) -> list[Renumbering]:
    """Config lines that give each label its name, simplest first. `own` may list more classes."""
    options = []
    if labels.categories is None and _are_numbers(values := labels.relabelled()):
        own = own or Numbering.of(dict(zip(values, names, strict=True))).in_order_of_value()
        options.append(_with_classes(labels, own))
    keys = labels.categories.name_all(labels.texts, True) if labels.categories else labels.texts
    changed = {key: name for key, name in zip(keys, names, strict=True) if key and key != name}
    label_map = labels.source.label_map | changed
    source = labels.source.model_copy(update={"label_map": label_map})
    return [*options, (f"label_map: {_mapping(label_map)}", replace(labels, source=source))]


def _with_classes(labels: Labels, own: Numbering) -> Renumbering:
    if own.is_positional:
        text = f"[{', '.join(map(_scalar, own.names))}]"
    else:
        text = _mapping(dict(zip(own.values, own.names, strict=True)))
    return f"classes: {text}", replace(labels, own=own)


def _are_numbers(texts: list[str]) -> bool:
    return bool(texts) and all(whole(text) is not None for text in texts)


def _mapping(pairs: Mapping[str, str]) -> str:
    return "{" + ", ".join(f"{_scalar(k)}: {_scalar(v)}" for k, v in pairs.items()) + "}"


def _scalar(text: str) -> str:
    return text if _NEEDS_NO_QUOTES.fullmatch(text) else json.dumps(text, ensure_ascii=False)
