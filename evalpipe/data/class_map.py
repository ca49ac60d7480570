"""Maps the labels of every source to one list of classes."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches

import numpy as np
import yaml

from evalpipe.data.checks.near_duplicates import near_duplicates
from evalpipe.data.checks.renumberings import likely_errors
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
    """Collects the classes as sources are added. The truth must be added first.

    If the classes are `declared`, any other label is an error. `merges` is the config's
    `class_map`. It is applied last, after a source's own keys, so class numbers and score columns
    refer to the classes before merging. A name that is `ignored`, or that `merges` maps to None,
    is a valid label but is not scored as a class.
    """

    def __init__(
        self,
        declared: Numbering | None,
        findings: Findings,
        merges: Mapping[str, str | None] | None = None,
        ignored: Collection[str] = (),
    ) -> None:
        self.declared, self.findings, self.merges = declared, findings, dict(merges or {})
        self._void = ignored
        self.ignored = {*ignored, *(name for name, to in self.merges.items() if to is None)}
        self._mentioned = [*self.merges, *filter(None, self.merges.values())]
        self._mentions = Lookup((name, self._mentioned.index(name)) for name in self._mentioned)
        self._unmerged: list[str] = list(declared.names) if declared else []
        spellings = (declared.names, declared.aliases) if declared else ()
        self.lookup = Lookup((text, i) for texts in spellings for i, text in enumerate(texts))
        # Predictions may use the truth's values. These map them to classes, and to its own names.
        self.truth_numbering: Numbering | None = None
        self._truth_as_written: Numbering | None = None
        self._labels_seen: list[str] = []
        self._left_out: set[str] = set()
        self._renamed: dict[str, str] = {}  # by the `label_map` of any source so far
        self._of_truth: set[str | None] = set()

    @property
    def names(self) -> list[str]:
        """The classes so far, in order of first appearance."""
        return self._classes_of(self._unmerged) if self.merges else self._unmerged

    def merged(self, name: str) -> str:
        """The name after `class_map`. A class that `class_map` leaves out keeps its name."""
        at = None if name in self._void else self._mentions.get(name)
        return name if at is None else self.merges.get(self._mentioned[at]) or self._mentioned[at]

    def _merged(self, names: Names) -> Names:
        return [name and self.merged(name) for name in names] if self.merges else names

    def _classes_of(self, names: Iterable[str]) -> list[str]:
        return [name for name in dict.fromkeys(map(self.merged, names)) if name not in self.ignored]

    def add_truth(self, labels: Labels) -> Names:
        if listed := labels.own or labels.categories:
            self._add_list(labels, listed)
        names = self._enter(self._spelled(labels), strict=True)
        if labels.categories and self.truth_numbering and not labels.source.label_offset:
            by_value = self.truth_numbering.name_all(labels.texts, numbered=True)
            names = [name or other for name, other in zip(names, by_value, strict=True)]
        self._review(labels, names)
        names = self._merged(names)
        self._of_truth.update(names)
        self._renamed |= labels.source.label_map
        self.refuse_unknown(labels, names)
        return names

    def add_as_written(self, labels: Labels) -> Names:
        """Adds each new label as a class, unless the classes are declared."""
        return self._merged(self._enter(self._spelled(labels), strict=True))

    def _add_list(self, labels: Labels, listed: Numbering) -> None:
        """Adds every class in the truth's list, including those that no sample has."""
        everything, values = replace(labels, texts=listed.values, numbered=True), listed.values
        if labels.own:  # this list applies after renumbering
            by_name = {k: name for k, name in labels.source.label_map.items() if whole(k) is None}
            source = labels.source.model_copy(update={"label_map": by_name, "label_offset": 0})
            everything = replace(everything, source=source)
        names = self._enter(self._spelled(everything), strict=True)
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
        names = self._merged(names)
        self._doubt_unmapped(labels, names)
        return names

    def would_score(self, labels: Labels) -> bool:
        """Whether `add` would find a class for every label. The map is not changed."""
        try:
            names = self._proposed(labels) if self.declared is None else self._peek(labels)
        except InputError:
            return False
        if labels.are_columns:
            listed = len(labels.own.names) if labels.own else len(names)
            return None not in names and len(set(names)) == len(names) == listed
        return None not in names

    def _proposed(self, labels: Labels) -> Names:
        """Each label's class, or the new class that it may become."""
        spelled, names = self._spelled(labels), self._peek(labels)
        numbers_are_names = any(whole(name) is not None for name in self._unmerged)
        words_may_be_new = any(names) or not numbers_are_names

        def new_class(text: str | None) -> str | None:
            # Among named classes, a number that matches nothing is a numbering error.
            may_be_new = text and (words_may_be_new if whole(text) is None else numbers_are_names)
            return text if may_be_new else None

        return [name or new_class(text) for name, text in zip(names, spelled, strict=True)]

    def peek(self, labels: Labels) -> Names:
        """Like `add`, but the map is not changed."""
        return self._merged(self._peek(labels))

    def _peek(self, labels: Labels) -> Names:
        return [self._known(text, self.lookup.get) for text in self._spelled(labels)]

    def refuse_repeated_columns(self, labels: Labels, place: str) -> None:
        """Only `class_map` may put several score columns into one class."""
        repeated = [name for name, n in Counter(self._peek(labels)).items() if name and n > 1]
        if repeated:
            raise InputError(
                place,
                f"several columns hold scores for the class {examples(repeated)}",
                "To merge classes and their scores, use `class_map` instead of `label_map`.",
                "duplicate",
            )

    def ensure(self, name: str) -> str | None:
        return self._merged(self._enter([name], strict=False))[0]

    def find(self, label: str) -> str | None:
        """The class that a label in the config stands for."""
        for numbering in (self.declared, self.truth_numbering):
            if numbering and (name := numbering.name_all([label], numbered=False)[0]):
                return self.merged(name)
        [found] = self._merged([self._known(label, self.lookup.get)])
        is_seen = not self.merges or found in self.ignored or found in self.names
        return found if is_seen else None

    def ordered(self) -> list[str]:
        listed = self.declared or self.truth_numbering
        first = self._classes_of(listed.names) if listed else []
        check_class_count(len(self.names), "truth and predictions")
        names = first + natural_order(set(self.names).difference(first))
        left_out = self._left_out.union(self.ignored)
        return [name for name in names if name not in left_out]

    def unlisted(self) -> set[str]:
        """The classes that neither `classes` nor the truth's own list names."""
        listed = self.declared or self.truth_numbering
        return set(self.names).difference(self._classes_of(listed.names) if listed else ())

    def column_order(self, width: int) -> list[str]:
        """The classes of unnamed columns: those before merging, unless only the merged ones fit."""
        order = self.ordered()
        if not self.merges:
            return order
        listed = self.declared or self.truth_numbering
        before = list(dict.fromkeys(listed.names)) if listed else natural_order(self._unmerged)
        return order if len(order) == width != len(before) else before

    def keep_only(self, labels: list[str] | None, place: str) -> None:
        """Leaves out all other classes, whose labels stay valid. Call it after the last source."""
        if labels is None:
            return
        kept = [self.find(label) for label in labels]
        if None in kept:
            label = labels[kept.index(None)]
            raise InputError(
                place, f"'{label}' is not a class", nearest(label, self.names), "unknown_class"
            )
        self._left_out = set(self.names).difference(kept)

    def left_out(self, names: Sequence[str | None]) -> list[int]:
        """The positions of the names that `only_classes` or `class_map` leaves out."""
        left_out = self._left_out | self.ignored
        return [i for i, name in enumerate(names) if name in left_out]

    def all_left_out(self) -> list[str]:
        names = list(dict.fromkeys(map(self.merged, self._unmerged)))
        return [names[at] for at in self.left_out(names)]

    def numbers(self, names: Names) -> Ints:
        """Each name's position in the final order, with -1 at the end for rows without a label."""
        position = {name: index for index, name in enumerate(self.ordered())}
        return np.array([*(position.get(name or "", -1) for name in names), -1])

    def refuse_unknown(self, labels: Labels, names: Names, likely: str | None = None) -> None:
        """`likely` is a config line to suggest: '' for none, or None to try the common errors."""
        unknown = [i for i, name in enumerate(names) if name is None]
        if not unknown:
            return
        known = labels.listed() or self._numbering_for(labels)
        if known is None or (labels.categories and self.declared):
            known = self.declared or Numbering(self.ordered(), self.ordered())
        if likely is None:
            options = likely_errors(labels, self.ordered())
            likely = next((line for line, other in options if self.would_score(other)), None)
        fix = labels.fix
        raise InputError(
            labels.place(unknown[0]),
            f"{labels.not_classes(unknown)}. The classes are {known.described()}",
            f"`{likely}` on this source would fit. Otherwise: {fix}" if likely else fix,
            "unknown_class",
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
            if text is None or text in self._void or find(text) is not None:
                continue
            if self.declared is None or self._mentions.get(text) is not None:
                self.lookup.add(text, len(self._unmerged))
                self._unmerged.append(text)
        return [self._known(text, find) for text in spelled]

    def _known(self, text: str | None, find: Callable[[str], int | None]) -> str | None:
        if text is None or text in self._void:
            return text
        if (index := find(text)) is not None:
            return self._unmerged[index]
        return None if self._mentions.get(text) is None else text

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

    def warn_of_near_duplicates(self) -> None:
        """Call it after the last source. Declared classes are assumed to be intended."""
        if self.declared is None:
            similar = near_duplicates(self.names)
            self.findings.add("label_twins", len(similar), labels=examples(similar))

    def report_unused_merges(self, other_names: Iterable[str] = ()) -> None:
        """Call it after the last source. A shared `class_map` may name classes that are absent."""
        seen = {self._mentions.get(name) for name in (*self._unmerged, *other_names)}
        unused = [name for at, name in enumerate(self.merges) if at not in seen]
        unmapped = [name for name in self._unmerged if self._mentions.get(name) is None]
        is_misspelt = any(get_close_matches(name, unmapped, cutoff=0.75) for name in unused)
        is_minor = len(unused) < len(self.merges) and not is_misspelt
        self.findings.add("class_map_unused", len(unused), minor=is_minor, classes=examples(unused))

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

        # Both sides often share a `label_map`, so an entry that only the truth uses is no error.
        self._labels_seen += labels.texts
        for listed in filter(None, (labels.own, labels.categories, self.declared)):
            self._labels_seen += [*listed.names, *listed.values, *listed.aliases]
        if labels.source.label_map:
            seen = {key: index for index, key in enumerate(labels.source.label_map)}
            used = set(map(Lookup(seen.items()).get, self._labels_seen))
            unused = [key for key, index in seen.items() if index not in used]
            side = labels.role.side
            findings.add(
                "label_map_unused", len(unused), minor=True, side=side, labels=examples(unused)
            )

    def _doubt_unmapped(self, labels: Labels, names: Names) -> None:
        """A source that lacks the others' `label_map` scores 0 on the renamed classes."""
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
        is_unambiguous = labels.own or labels.categories or labels.numbered or labels.named
        if numbering is None or is_unambiguous:
            return
        texts = labels.relabelled()
        as_read, as_names = (numbering.name_all(texts, False, named) for named in (False, True))
        if None not in as_names:
            readings = zip(texts, as_read, as_names, strict=True)
            pairs = [f"{text} → {read}" for text, read, name in readings if read != name]
            findings = self.findings.about(labels.role)
            findings.add("names_or_values", len(pairs), labels=examples(pairs))
