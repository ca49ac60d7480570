"""Gives every source's labels their place in one list of classes."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from evalpipe.arrays import Array, Ints
from evalpipe.config.sources import Source
from evalpipe.errors import InputError, examples
from evalpipe.findings import Findings
from evalpipe.sources.labels import (
    Lookup,
    Numbering,
    check_class_count,
    natural_order,
    plain_numbers,
    relabel,
    whole,
)

Names = list[str | None]


@dataclass(frozen=True)
class Labels:
    """The distinct labels of one source, and all that says what they mean."""

    role: str
    texts: list[str]
    place: Callable[[int], str]  # where a label first occurs
    source: Source
    own: Numbering | None = None  # the source's `classes`
    categories: Numbering | None = None  # names that the file itself gives
    numbered: bool = False
    uses_truth_ids: bool = False


def distinct(series: pl.Series, place: str) -> tuple[list[str], Ints]:
    """The distinct labels as text, and each row's position among them; -1 for null."""
    values = series.drop_nulls().unique().sort()
    check_class_count(len(values), place)
    if series.dtype == pl.Int64 and not series.has_nulls():
        codes = np.searchsorted(values.to_numpy(), series.to_numpy())
    else:
        positions = pl.int_range(len(values), eager=True)
        codes = series.replace_strict(
            values, positions, default=-1, return_dtype=pl.Int64
        ).to_numpy()
    return values.cast(pl.String).to_list(), codes


def first_place(codes: Ints, place: Callable[[int], str]) -> Callable[[int], str]:
    return lambda label: place(int(np.argmax(codes == label)))


def as_names(classes: Sequence[str], indices: Array) -> pl.Series:
    """Class numbers as the user's names. A number past the last class gives null."""
    return pl.Series([*classes, None], dtype=pl.String).gather(indices)


def as_indices(classes: Sequence[str], names: pl.Series) -> Ints:
    """The inverse of `as_names`."""
    numbers = range(len(classes))
    return names.replace_strict(
        classes, numbers, default=len(classes), return_dtype=pl.Int64
    ).to_numpy()


class ClassBook:
    """Add the truth first. Declared classes close the book: other labels are errors."""

    def __init__(self, declared: Numbering | None, findings: Findings) -> None:
        self.declared, self.findings = declared, findings
        self.names: list[str] = list(declared.names) if declared else []
        self.lookup = declared.by_name if declared else Lookup()
        self.truth_numbering: Numbering | None = None

    def add_truth(self, labels: Labels) -> Names:
        listed = labels.own or labels.categories
        if listed is not None:
            # The list's unused entries are classes too, and predictions may use their values.
            everything = replace(labels, texts=listed.values, numbered=True)
            if labels.own:
                everything = replace(everything, source=_without_renumbering(labels.source))
            names = self._enter(self._spelled(everything), strict=True)
            names = self._renamed_by_value(listed, names) if labels.own is None else names
            values = listed.values
            if labels.own is None and labels.source.label_offset:
                values = relabel(values, labels.source, labels.place(0))
            named = {v: name for v, name in zip(values, names, strict=True) if name is not None}
            self.truth_numbering = Numbering.of(named)
        names = self._enter(self._spelled(labels), strict=True)
        if labels.categories and self.truth_numbering and not labels.source.label_offset:
            by_value = self.truth_numbering.name_all(labels.texts, numbered=True)
            names = [name or other for name, other in zip(names, by_value, strict=True)]
        self._warn_of_case(labels, names)
        self.refuse_unknown(labels, names)
        if self.declared is None:
            folded = Counter(name.casefold() for name in self.names)
            twins = natural_order(name for name in self.names if folded[name.casefold()] > 1)
            self.findings.warn("case_twins", len(twins), labels=examples(twins))
        return names

    def add(self, labels: Labels) -> Names:
        """Class names for a model's labels; None for those that are not classes."""
        spelled, names = self._spelled(labels), self.peek(labels)
        numbers_are_names = any(whole(name) is not None for name in self.names)

        def may_be_new(text: str) -> bool:
            # Among named classes, a number that matches nothing is a fault of numbering.
            if whole(text) is not None:
                return numbers_are_names
            return any(names) or not numbers_are_names

        names = self._enter(
            [
                n or (t if t and may_be_new(t) else None)
                for n, t in zip(names, spelled, strict=True)
            ],
            strict=False,
        )
        self._warn_of_case(labels, names)
        return names

    def peek(self, labels: Labels) -> Names:
        """As `add`, but it leaves the book unchanged."""
        found = (None if text is None else self.lookup.get(text) for text in self._spelled(labels))
        return [None if index is None else self.names[index] for index in found]

    def ensure(self, name: str) -> str | None:
        return self._enter([name], strict=False)[0]

    def find(self, label: str) -> str | None:
        """The class that a label in the config stands for."""
        for numbering in (self.declared, self.truth_numbering):
            if numbering and (name := numbering.name_all([label], numbered=False)[0]):
                return name
        index = self.lookup.get(label)
        return None if index is None else self.names[index]

    def ordered(self) -> list[str]:
        listed = self.declared or self.truth_numbering
        first = list(dict.fromkeys(listed.names)) if listed else []
        check_class_count(len(self.names), "truth and predictions")
        return first + natural_order(set(self.names).difference(first))

    def numbers(self, names: Names) -> Ints:
        """Each name's position in the final order, with -1 at the end for rows without a label."""
        position = {name: index for index, name in enumerate(self.ordered())}
        return np.array([*(position.get(name or "", -1) for name in names), -1])

    def refuse_unknown(self, labels: Labels, names: Names, likely: str | None = None) -> None:
        unknown = [i for i, name in enumerate(names) if name is None]
        if not unknown:
            return
        known = labels.own or labels.categories or self._numbering_for(labels)
        if known is None or (labels.categories and self.declared):
            known = self.declared or Numbering(self.ordered(), self.ordered())
        fix = (
            "Give this source its own `classes`, `label_map` or `label_offset`, or mend the labels."
        )
        if likely is None:
            fitting = (line for line, other in self.alternatives(labels) if None not in other)
            likely = next(fitting, None)
        raise InputError(
            labels.place(unknown[0]),
            f"these labels are not classes: {examples([labels.texts[i] for i in unknown])}. "
            f"The classes are {known.described()}",
            f"`{likely}` on this source would fit. If that is not it: {fix}" if likely else fix,
        )

    def alternatives(self, labels: Labels) -> list[tuple[str, Names]]:
        """Usual numbering slips: the config line that mends each, and the names it would give."""
        if not labels.texts or any(whole(text) is None for text in labels.texts):
            return []
        options = []
        for step in (1, -1):
            offset = labels.source.label_offset + step
            source = labels.source.model_copy(update={"label_offset": offset})
            if all(whole(target) is not None for target in source.label_map.values()):
                options.append(
                    (f"label_offset: {offset}", self.peek(replace(labels, source=source)))
                )
        order = self.ordered()
        if labels.own is None and labels.categories is None:
            from_zero = Numbering(order, [str(i) for i in range(len(order))])
            shown = ", ".join(order if len(order) <= 8 else [*order[:3], "…"])
            options.append((f"classes: [{shown}]", self.peek(replace(labels, own=from_zero))))
        return options

    def better_numbering(
        self, labels: Labels, names: Names, codes: Ints, truth: Sequence[str], classes: Ints
    ) -> tuple[str, float, float] | None:
        """A line under which labels agree far more often with the truth: (line, now, then).

        `codes` and `classes` pair labels with positions in `truth`.
        """
        position = {name: index for index, name in enumerate(truth)}

        def agreement(option: Names) -> float:
            numbers = np.array([position.get(name or "", -1) for name in option])
            return float((numbers[codes] == classes).mean())

        if not len(codes) or (now := agreement(names)) > 0.5:
            return None
        scored = [(agreement(option), line) for line, option in self.alternatives(labels)]
        then, line = max(scored, key=lambda pair: pair[0], default=(0.0, ""))
        return (line, now, then) if fits_far_better(now, then) else None

    def _numbering_for(self, labels: Labels) -> Numbering | None:
        if labels.uses_truth_ids:
            return self.truth_numbering or self.declared
        return self.declared or self.truth_numbering

    def _spelled(self, labels: Labels) -> Names:
        """Each label as the text to look up among the class names."""
        source, texts = labels.source, labels.texts
        if not texts:
            return []
        mapped = relabel(texts, source, labels.place(0))
        if labels.own is not None:
            return _mapped_by_name(labels, labels.own.name_all(mapped, labels.numbered))
        numbering = self._numbering_for(labels)
        if numbering is not None:
            named = _mapped_by_name(labels, numbering.name_all(mapped, labels.numbered))
            is_name = [whole(text) is None for text in mapped]
            spelled = [
                n or (t if ok else None) for n, t, ok in zip(named, mapped, is_name, strict=True)
            ]
        else:
            spelled = list(plain_numbers(mapped))
        if labels.categories is None or (source.label_offset and labels.role != "truth"):
            return spelled
        # The file names its own values, unless `label_map` says otherwise for one.
        in_file = labels.categories.name_all(texts, numbered=True)
        by_name = source.model_copy(update={"label_offset": 0})
        renamed = relabel([name or "" for name in in_file], by_name, labels.place(0))
        remapped = relabel(texts, by_name, labels.place(0))
        return [
            other if after != before else name or None
            for before, after, name, other in zip(texts, remapped, renamed, spelled, strict=True)
        ]

    def _enter(self, spelled: Names, strict: bool) -> Names:
        """`strict` keeps the truth's own `Cat` and `cat` apart."""
        names: Names = []
        for text in spelled:
            find = self.lookup.strict if strict and self.declared is None else self.lookup.get
            index = None if text is None else find(text)
            if index is None and text is not None and self.declared is None:
                index = len(self.names)
                self.lookup.add(text, index)
                self.names.append(text)
            names.append(None if index is None else self.names[index])
        return names

    def _renamed_by_value(self, categories: Numbering, names: Names) -> Names:
        """`classes: {1: ...}` may give a category another name than the file does."""
        if self.declared is None or self.declared.is_positional:
            return names
        by_value = self.declared.name_all(categories.values, numbered=True)
        renamed = [
            n or (v if v not in names else None) for n, v in zip(names, by_value, strict=True)
        ]
        changes = zip(categories.names, names, renamed, strict=True)
        pairs = [f"{old} → {new}" for old, name, new in changes if name is None and new]
        self.findings.warn("categories_renamed", len(pairs), labels=examples(pairs))
        return renamed

    def _warn_of_case(self, labels: Labels, names: Names) -> None:
        texts = (
            labels.categories.name_all(labels.texts, True) if labels.categories else labels.texts
        )
        pairs = [
            f"{text} → {name}"
            for text, name in zip(texts, names, strict=True)
            if text and name and text != name and text.casefold() == name.casefold()
        ]
        self.findings.about(labels.role).warn("label_case", len(pairs), labels=examples(pairs))


def fits_far_better(now: float, then: float) -> bool:
    return then >= 1.5 * now and then - now >= 0.15


def percent(share: float) -> str:
    return f"{share:.0%}"


def _mapped_by_name(labels: Labels, names: Names) -> Names:
    """`label_map` may speak of a class by its name, though the file holds its number."""
    pairs = list(labels.source.label_map.items())
    lookup = Lookup((key, i) for i, (key, _) in enumerate(pairs))
    mapped = []
    for text, name in zip(labels.texts, names, strict=True):
        if (at := lookup.get(text)) is not None:  # already replaced, perhaps by a new name
            name = name or (pairs[at][1] if whole(pairs[at][1]) is None else None)
        elif name and whole(name) is None and (at := lookup.get(name)) is not None:
            name = pairs[at][1]
        mapped.append(name)
    return mapped


def _without_renumbering(source: Source) -> Source:
    names = {key: name for key, name in source.label_map.items() if whole(key) is None}
    return source.model_copy(update={"label_map": names, "label_offset": 0})
