"""Gives every source's labels their place in one list of classes."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

import numpy as np
import yaml

from evalpipe.data.checks.near_duplicates import twins_among
from evalpipe.data.checks.renumberings import usual_slips
from evalpipe.data.source_labels import Labels, Names
from evalpipe.io.formats.labels import (
    Lookup,
    Numbering,
    check_class_count,
    natural_order,
    relabel,
    whole,
)
from evalpipe.metrics.arrays import Ints
from evalpipe.model.errors import InputError, examples, nearest
from evalpipe.model.findings import Findings


class ClassMap:
    """Add the truth first. Declared classes close the map: other labels are errors.

    An `ignored` name is a valid label, but no class.
    """

    def __init__(
        self, declared: Numbering | None, findings: Findings, ignored: Collection[str] = ()
    ) -> None:
        self.declared, self.findings, self.ignored = declared, findings, ignored
        self.names: list[str] = list(declared.names) if declared else []
        self.lookup = declared.by_name if declared else Lookup()
        # The truth's values, which predictions may use: with their classes, and as it names them.
        self.truth_numbering: Numbering | None = None
        self._truth_as_written: Numbering | None = None
        self._labels_met: list[str] = []
        self._left_out: set[str] = set()
        self._renamed: dict[str, str] = {}  # by the `label_map` of any source so far
        self._of_truth: set[str | None] = set()

    def add_truth(self, labels: Labels) -> Names:
        if listed := labels.own or labels.categories:
            self._add_list(labels, listed)
        names = self.add_as_written(labels)
        if labels.categories and self.truth_numbering and not labels.source.label_offset:
            by_value = self.truth_numbering.name_all(labels.texts, numbered=True)
            names = [name or other for name, other in zip(names, by_value, strict=True)]
        self._review(labels, names)
        self._of_truth.update(names)
        self._renamed |= labels.source.label_map
        self.refuse_unknown(labels, names)
        return names

    def add_as_written(self, labels: Labels) -> Names:
        """Unless the classes are declared, every label that is new becomes one."""
        return self._enter(self._spelled(labels), strict=True)

    def _add_list(self, labels: Labels, listed: Numbering) -> None:
        """The unused entries of the truth's list are classes too."""
        everything, values = replace(labels, texts=listed.values, numbered=True), listed.values
        if labels.own:  # its values are those that the renumbering leads to
            by_name = {k: name for k, name in labels.source.label_map.items() if whole(k) is None}
            source = labels.source.model_copy(update={"label_map": by_name, "label_offset": 0})
            everything = replace(everything, source=source)
        names = self.add_as_written(everything)
        if labels.own is None:
            names = self._renamed_by_value(listed, names)
            if labels.source.label_offset:
                values = relabel(values, labels.source, labels.place(0))
        rows = zip(values, names, listed.names, strict=True)
        named = {value: (name, written) for value, name, written in rows if name is not None}
        self.truth_numbering, self._truth_as_written = (
            Numbering.of({value: pair[i] for value, pair in named.items()}) for i in (0, 1)
        )

    def add(self, labels: Labels) -> Names:
        """Class names for a model's labels; None for those that are not classes."""
        names = self._enter(self._proposed(labels), strict=False)
        self._review(labels, names)
        self._doubt_names_read_as_values(labels)
        self._doubt_unmapped(labels, names)
        return names

    def would_score(self, labels: Labels) -> bool:
        """Whether `add` would find each label a class. It leaves the map unchanged."""
        try:
            names = self._proposed(labels) if self.declared is None else self.peek(labels)
        except InputError:
            return False
        if labels.are_columns:
            listed = len(labels.own.names) if labels.own else len(names)
            return None not in names and len(set(names)) == len(names) == listed
        return None not in names

    def _proposed(self, labels: Labels) -> Names:
        """Each label's class, or the new class that it may become."""
        spelled, names = self._spelled(labels), self.peek(labels)
        numbers_are_names = any(whole(name) is not None for name in self.names)
        words_may_be_new = any(names) or not numbers_are_names

        def new_class(text: str | None) -> str | None:
            # Among named classes, a number that matches nothing is a fault of numbering.
            may_be_new = text and (words_may_be_new if whole(text) is None else numbers_are_names)
            return text if may_be_new else None

        return [name or new_class(text) for name, text in zip(names, spelled, strict=True)]

    def peek(self, labels: Labels) -> Names:
        """As `add`, but it leaves the map unchanged."""
        return [self._known(text, self.lookup.get) for text in self._spelled(labels)]

    def ensure(self, name: str) -> str | None:
        return self._enter([name], strict=False)[0]

    def find(self, label: str) -> str | None:
        """The class that a label in the config stands for."""
        for numbering in (self.declared, self.truth_numbering):
            if numbering and (name := numbering.name_all([label], numbered=False)[0]):
                return name
        return self._known(label, self.lookup.get)

    def ordered(self) -> list[str]:
        listed = self.declared or self.truth_numbering
        first = list(dict.fromkeys(listed.names)) if listed else []
        check_class_count(len(self.names), "truth and predictions")
        names = first + natural_order(set(self.names).difference(first))
        left_out = self._left_out.union(self.ignored)
        return [name for name in names if name not in left_out]

    def keep_only(self, labels: list[str] | None, place: str) -> None:
        """Once all sources are in. The other classes stay known, but lose their place."""
        if labels is None:
            return
        kept = [self.find(label) for label in labels]
        if None in kept:
            label = labels[kept.index(None)]
            raise InputError(place, f"'{label}' is not a class", nearest(label, self.names))
        self._left_out = set(self.names).difference(kept)

    def left_out(self, names: Sequence[str | None]) -> list[int]:
        """The positions of the names that `keep_only` has left out."""
        return [i for i, name in enumerate(names) if name in self._left_out]

    def numbers(self, names: Names) -> Ints:
        """Each name's position in the final order, with -1 at the end for rows without a label."""
        position = {name: index for index, name in enumerate(self.ordered())}
        return np.array([*(position.get(name or "", -1) for name in names), -1])

    def refuse_unknown(self, labels: Labels, names: Names, likely: str | None = None) -> None:
        """`likely` is a line that was tried, or '' if none fits. None tries the usual ones."""
        unknown = [i for i, name in enumerate(names) if name is None]
        if not unknown:
            return
        known = labels.listed() or self._numbering_for(labels)
        if known is None or (labels.categories and self.declared):
            known = self.declared or Numbering(self.ordered(), self.ordered())
        if likely is None:
            options = usual_slips(labels, self.ordered())
            likely = next((line for line, other in options if self.would_score(other)), None)
        fix = labels.fix
        raise InputError(
            labels.place(unknown[0]),
            f"{labels.not_classes(unknown)}. The classes are {known.described()}",
            f"`{likely}` on this source would fit. If that is not it: {fix}" if likely else fix,
        )

    def _numbering_for(self, labels: Labels) -> Numbering | None:
        if labels.uses_truth_ids:
            return self.truth_numbering or self.declared
        return self.declared or self.truth_numbering

    def _spelled(self, labels: Labels) -> Names:
        numbering = self._numbering_for(labels)
        is_truths = numbering is self.truth_numbering
        return labels.spelled(numbering, self._truth_as_written if is_truths else numbering)

    def _enter(self, spelled: Names, strict: bool) -> Names:
        """`strict` keeps the truth's own `Cat` and `cat` apart."""
        find = self.lookup.strict if strict and self.declared is None else self.lookup.get
        for text in spelled:
            if text is not None and self.declared is None and self._known(text, find) is None:
                self.lookup.add(text, len(self.names))
                self.names.append(text)
        return [self._known(text, find) for text in spelled]

    def _known(self, text: str | None, find: Callable[[str], int | None]) -> str | None:
        if text is None or text in self.ignored:
            return text
        index = find(text)
        return None if index is None else self.names[index]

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
        self.findings.add("categories_renamed", len(pairs), labels=examples(pairs))
        return renamed

    def warn_of_twins(self) -> None:
        """Once all sources are in. Declared classes are as the user meant them."""
        if self.declared is None:
            twins = twins_among(self.names)
            self.findings.add("label_twins", len(twins), labels=examples(twins))

    def _review(self, labels: Labels, names: Names) -> None:
        findings = self.findings.about(labels.role)
        texts = (
            labels.categories.name_all(labels.texts, True) if labels.categories else labels.texts
        )
        pairs = [
            f"{text} → {name}"
            for text, name in zip(texts, names, strict=True)
            if text and name and text != name and text.casefold() == name.casefold()
        ]
        findings.add("label_case", len(pairs), labels=examples(pairs))

        # One map often serves both sides, so a label of the truth is no slip in the predictions'.
        self._labels_met += labels.texts
        for listed in filter(None, (labels.own, labels.categories, self.declared)):
            self._labels_met += [*listed.names, *listed.values, *listed.aliases]
        if labels.source.label_map:
            met = {key: index for index, key in enumerate(labels.source.label_map)}
            used = set(map(Lookup(met.items()).get, self._labels_met))
            idle = [key for key, index in met.items() if index not in used]
            side = labels.role.side
            findings.add(
                "label_map_unused", len(idle), minor=True, side=side, labels=examples(idle)
            )

    def _doubt_unmapped(self, labels: Labels, names: Names) -> None:
        """A source that lacks the others' `label_map` scores 0 on the classes that it makes."""
        wanted = {*self._of_truth, *self._renamed.values(), *self.ignored}
        kept = sorted(self._renamed.keys() & set(names) - wanted)
        entries = {**labels.source.label_map, **{name: self._renamed[name] for name in kept}}
        if kept:
            flow = yaml.safe_dump(entries, default_flow_style=True, allow_unicode=True, width=10**9)
            line, findings = f"label_map: {flow.strip()}", self.findings.about(labels.role)
            findings.add("labels_not_mapped", len(kept), labels=examples(kept), line=line)
        self._renamed |= labels.source.label_map

    def _doubt_names_read_as_values(self, labels: Labels) -> None:
        numbering = self._numbering_for(labels)
        says_which = labels.own or labels.categories or labels.numbered or labels.named
        if numbering is None or says_which:
            return
        texts = labels.relabelled()
        as_read, as_names = (numbering.name_all(texts, False, named) for named in (False, True))
        if None not in as_names:
            readings = zip(texts, as_read, as_names, strict=True)
            pairs = [f"{text} → {read}" for text, read, name in readings if read != name]
            findings = self.findings.about(labels.role)
            findings.add("names_or_values", len(pairs), labels=examples(pairs))
