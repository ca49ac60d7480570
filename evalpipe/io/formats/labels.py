"""Turns the labels in a file into classes."""

import math
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from evalpipe.config.sources import Source
from evalpipe.model import limits
from evalpipe.model.errors import InputError, examples

# COCO numbers its 80 classes from 1 to 90; the other ten were never labelled.
COCO_IDS = [i for i in range(1, 91) if i not in (12, 26, 29, 30, 45, 66, 68, 69, 71, 83)]
# Full-width digits count too.
_WHOLE = re.compile(r"(-?(?:[0\uff10]|[1-9\uff11-\uff19][0-9\uff10-\uff19]{0,17}))(?:[.,]0*)?")


def tidy(label: object) -> str:
    text = str(label).lower() if isinstance(label, bool) else str(label)
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").strip()


def whole(label: str) -> int | None:
    """The number that `3` or `3.0` stands for. `010` stays text."""
    match = _WHOLE.fullmatch(label)
    return int(match.group(1)) if match else None


def finite_number(value: Any) -> float | None:
    """Convert a JSON or YAML value to a finite number, or return None."""
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return number if math.isfinite(number) and not isinstance(value, bool) else None


def natural_order(labels: Iterable[str]) -> list[str]:
    """Sorted with `2` before `10`."""

    def key(label: str) -> tuple[object, ...]:
        number = whole(label)
        parts = re.split(r"([0-9]{1,18})", label.casefold())
        pieces = [int(part) if i % 2 else part for i, part in enumerate(parts)]
        return (number is None, number or 0, pieces, label)

    return sorted(labels, key=key)


def check_class_count(count: int, place: str) -> None:
    if count > limits.CLASSES:
        raise InputError(
            place,
            f"{count:,} distinct labels are more than the limit of {limits.CLASSES:,} classes",
            "Check that these are labels, not ids or scores.",
            "too_large",
        )


class Lookup:
    """Finds a label among known ones: as typed, then as a whole number, then in any case."""

    def __init__(self, known: Iterable[tuple[str, int]] = ()) -> None:
        self._exact: dict[str, int] = {}
        self._numbers: dict[int, int] = {}
        self._folded: dict[str, set[int]] = {}
        for text, index in known:
            self.add(text, index)

    def add(self, text: str, index: int) -> None:
        self._exact.setdefault(text, index)
        self._folded.setdefault(text.casefold(), set()).add(index)
        if (number := whole(text)) is not None:
            self._numbers.setdefault(number, index)

    def strict(self, label: str) -> int | None:
        if label in self._exact:
            return self._exact[label]
        number = whole(label)
        return None if number is None else self._numbers.get(number)

    def get(self, label: str) -> int | None:
        index = self.strict(label)
        matches = self._folded.get(label.casefold(), ())
        return next(iter(matches)) if index is None and len(matches) == 1 else index


@dataclass(frozen=True)
class Numbering:
    """Class names, and the value (or second name) that files may use for each."""

    names: list[str]
    values: list[str]
    aliases: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, names_by_value: Mapping[str, str]) -> "Numbering":
        return cls(list(names_by_value.values()), list(names_by_value))

    @classmethod
    def from_zero(cls, names: list[str]) -> "Numbering":
        return cls(names, [str(i) for i in range(len(names))])

    @classmethod
    def in_tree(cls, tree: Any) -> "Numbering | None":
        """From a list of names, or a mapping from number to name. None for anything else."""
        names = dict(enumerate(tree)) if isinstance(tree, list) else tree
        if not isinstance(names, dict) or not all(
            whole(tidy(value)) is not None and isinstance(name, str | int)
            for value, name in names.items()
        ):
            return None
        return cls([tidy(name) for name in names.values()], [tidy(value) for value in names])

    @cached_property
    def is_positional(self) -> bool:
        return self.values == [str(i) for i in range(len(self.values))]

    @cached_property
    def by_name(self) -> Lookup:
        return Lookup((t, i) for texts in (self.names, self.aliases) for i, t in enumerate(texts))

    @cached_property
    def by_value(self) -> Lookup:
        return Lookup((text, i) for i, text in enumerate(self.values))

    @cached_property
    def _has_numeric_names(self) -> bool:
        return any(whole(name) is not None for name in self.names)

    def in_order_of_value(self) -> "Numbering":
        """JSON writers sort keys as text, so a model's `id2label` often runs 0, 1, 10, 2."""
        numbers = [number for number in map(whole, self.values) if number is not None]
        if len(numbers) < len(self.values):
            return self
        order = sorted(range(len(numbers)), key=numbers.__getitem__)
        columns = (self.names, self.values, self.aliases)
        return Numbering(*([texts[i] for i in order] if texts else [] for texts in columns))

    def name_all(
        self, labels: Sequence[str], numbered: bool, named: bool = False
    ) -> list[str | None]:
        """Each label's class name, or None. A format may be known to hold values, or names."""
        lookups = [self.by_value, self.by_name]
        numeric_names = self._has_numeric_names
        if numbered and numeric_names:
            lookups = [self.by_value]
        elif numeric_names:
            # With names such as 1, 2, 3 a label could be either; a wrong choice shifts them all.
            all_values = not named and all(self.by_value.get(label) is not None for label in labels)
            lookups = [self.by_value if all_values and not self.is_positional else self.by_name]
        elif not numbered:
            lookups.reverse()
        found = [[lookup.get(label) for lookup in lookups] for label in labels]
        return [next((self.names[i] for i in row if i is not None), None) for row in found]

    def described(self) -> str:
        pairs = zip(self.values, self.names, strict=True)
        return examples([name if name == value else f"{value}: {name}" for value, name in pairs])


def replacements(labels: Sequence[str], source: Source) -> list[str | None]:
    """Look up each label in the source's `label_map`. None means that it is not listed."""
    targets = list(source.label_map.values())
    lookup = Lookup((key, i) for i, key in enumerate(source.label_map))
    return [None if (i := lookup.get(label)) is None else targets[i] for label in labels]


def replacements_by_name(names: Sequence[str | None], source: Source) -> list[str | None]:
    """As `replacements`, for class names. A key that is a number means a label, never a name."""
    return replacements([name if name and whole(name) is None else "" for name in names], source)


def relabel(labels: Sequence[str], source: Source, place: str) -> list[str]:
    """Apply the source's `label_map`, then its `label_offset`."""
    mapped = [new or old for old, new in zip(labels, replacements(labels, source), strict=True)]
    if not source.label_offset:
        return mapped
    numbers = [whole(label) for label in mapped]
    if None in numbers:
        raise InputError(
            place,
            f"`label_offset` cannot be added to the label '{mapped[numbers.index(None)]}'",
            "Use `label_map` or `classes` for labels that are not numbers.",
            "conflicting_settings",
        )
    return [str(number + source.label_offset) for number in numbers if number is not None]


def plain_numbers(labels: Sequence[str]) -> list[str]:
    """`1.0` as `1`, when every label is a whole number."""
    numbers = [whole(label) for label in labels]
    return list(labels) if None in numbers else [str(number) for number in numbers]
