"""The name that each of a source's labels stands for.

A label passes through `label_map` and `label_offset`, and is then named by the source's own
`classes`, the file's categories or the run's numbering. `label_map` may speak of that name
instead of the label. Either way it applies once.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

from evalpipe.config.sources import Source
from evalpipe.io.formats.labels import (
    Numbering,
    plain_numbers,
    relabel,
    replacements,
    replacements_by_name,
    whole,
)
from evalpipe.model.errors import examples
from evalpipe.model.roles import TRUTH, Role

Names = list[str | None]


@dataclass(frozen=True)
class Labels:
    """The distinct labels of one source, and all that says what they mean."""

    role: Role
    texts: list[str]
    place: Callable[[int], str]  # where a label first occurs
    source: Source
    own: Numbering | None = None  # the source's `classes`
    categories: Numbering | None = None  # names that the file itself gives
    numbered: bool = False  # the format holds class values
    uses_truth_ids: bool = False
    named: bool = False  # the format holds class names, even if they are digits
    are_columns: bool = False  # each names a column of scores, so no two may share a class

    fix: ClassVar[str] = (
        "Give this source its own `classes`, `label_map` or `label_offset`, or correct the labels."
    )

    def listed(self) -> Numbering | None:
        """The list to show beside a label that is no class, if not the run's."""
        return self.own or self.categories

    def not_classes(self, positions: list[int]) -> str:
        return f"these labels are not classes: {examples([self.texts[i] for i in positions])}"

    def relabelled(self) -> list[str]:
        return relabel(self.texts, self.source, self.place(0))

    def spelled(self, numbering: Numbering | None, as_written: Numbering | None) -> Names:
        """The text to look up among the classes; None for a value that has no name.

        `as_written` is `numbering` before the truth's `label_map` renamed any of it.
        """
        if not self.texts:
            return []
        mapped = self.relabelled()
        if self.own is not None:
            names = self.own.name_all(mapped, self.numbered)
            return self._mapped_by_name(names, names)
        if numbering is None or as_written is None:
            spelled: Names = list(plain_numbers(mapped))
        else:
            names, written = (
                n.name_all(mapped, self.numbered, self.named) for n in (numbering, as_written)
            )
            spelled = [
                name or (text if whole(text) is None else None)
                for name, text in zip(self._mapped_by_name(names, written), mapped, strict=True)
            ]
        if self.categories is None or (self.source.label_offset and self.role != TRUTH):
            return spelled
        # The file names its own values, unless `label_map` gives one another value.
        in_file = self.categories.name_all(self.texts, numbered=True)
        targets = replacements(self.texts, self.source)
        renamed = replacements([name or "" for name in in_file], self.source)
        return [
            other if target not in (None, text) else new or name
            for text, target, name, new, other in zip(
                self.texts, targets, in_file, renamed, spelled, strict=True
            )
        ]

    def _mapped_by_name(self, names: Names, as_written: Names) -> Names:
        by_label = replacements(self.texts, self.source)
        by_name = replacements_by_name(as_written, self.source)
        return [
            renamed or name
            if target is None
            else name or (target if whole(target) is None else None)
            for name, target, renamed in zip(names, by_label, by_name, strict=True)
        ]
