"""Predictions that give a class both by number and by name."""

import numpy as np
import polars as pl

from evalpipe.data.class_map import ClassMap
from evalpipe.data.source_labels import Labels, Names
from evalpipe.io.formats.boxes import BoxSet
from evalpipe.io.formats.labels import whole
from evalpipe.metrics.arrays import Ints
from evalpipe.model.errors import examples


def names_win(class_map: ClassMap, labels: Labels, boxes: BoxSet) -> bool:
    """A name needs no numbering, so it is the surer key, unless the config explains the numbers."""
    source, names = labels.source, boxes.rows.get_column("class_name", default=None)
    explained = labels.own or source.label_map or source.label_offset or boxes.numbered
    if explained or names is None or names.is_empty() or names.has_nulls():
        return False
    known = [class_map.lookup.get(name) is not None for name in names.unique()]
    return all(known) or (any(known) and None in class_map.peek(labels))


def warn_of_overruled_numbers(
    class_map: ClassMap, labels: Labels, codes: Ints, by_number: Names, number_codes: Ints
) -> None:
    named, numbered = np.array(class_map.peek(labels), object), np.array(by_number, object)
    differing = np.count_nonzero(named[codes] != numbered[number_codes])
    class_map.findings.about(labels.role).add("name_over_number", int(differing))


def stated_names(names: Names, codes: Ints, boxes: BoxSet) -> dict[str, str]:
    """The name that a source gives beside the number of each class."""
    return dict(_pairs(names, codes, boxes))


def doubt_other_names(
    class_map: ClassMap,
    labels: Labels,
    names: Names,
    codes: Ints,
    boxes: BoxSet,
    in_truth: dict[str, str],
) -> None:
    pairs = _pairs(names, codes, boxes)
    one_name_a_class = len(dict(pairs)) == len(pairs)
    renamed = labels.own or labels.source.label_map
    differing = []
    for name, stated in pairs:
        expected = name if whole(name) is None else in_truth.get(name, stated)
        is_a_class = class_map.lookup.get(stated) is not None
        may_be_a_class = one_name_a_class and not renamed
        is_same = expected.casefold() in (stated.casefold(), class_map.merged(stated).casefold())
        if not is_same and (is_a_class or may_be_a_class):
            differing.append(f"{stated} → {expected}")
    findings = class_map.findings.about(labels.role)
    findings.add("name_and_number_differ", len(differing), labels=examples(differing))


def _pairs(names: Names, codes: Ints, boxes: BoxSet) -> list[tuple[str, str]]:
    if "class_name" not in boxes.rows or boxes.named:
        return []
    frame = pl.DataFrame({"code": codes, "stated": boxes.rows["class_name"]}).drop_nulls()
    pairs = frame.unique(maintain_order=True).iter_rows()
    return [(name, stated) for code, stated in pairs if (name := names[code]) is not None]
