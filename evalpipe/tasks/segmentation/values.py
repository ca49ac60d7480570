"""From what a pixel stores to its class: colours, then `label_map`, then `label_offset`."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from evalpipe.arrays import Ints
from evalpipe.config.sources import Source
from evalpipe.errors import InputError, examples, nearest
from evalpipe.sources.class_lists import read_classes, read_colors
from evalpipe.sources.labels import Numbering, check_class_count, natural_order, relabel, whole
from evalpipe.tasks.segmentation.counting import PALETTE, RGB
from evalpipe.tasks.study import Job

IGNORE, UNKNOWN = -1, -2


class Legend:
    """The classes of a segmentation, and the ignore values, which are not among them."""

    def __init__(self, job: Job) -> None:
        self.job, config = job, job.config
        self.colors = read_colors(job.ledger, config.colors)
        self.own = {
            role: read_classes(job.ledger, f"{role}.classes", source.classes)
            for role, source in {"truth": config.truth, **config.models}.items()
        }
        self.numbering = read_classes(job.ledger, "classes", config.classes) or self.own["truth"]
        if self.numbering is None and self.colors and not config.truth.label_map:
            offset = config.truth.label_offset
            self.numbering = Numbering(
                list(self.colors), [str(i + offset) for i in range(len(self.colors))]
            )
        self.ignored = {self._ignored(label) for label in config.ignore}
        self.classes: list[str] = []

    def _ignored(self, label: str) -> str:
        number, numbering = whole(label), self.numbering
        name = numbering.name_all([label], numbered=True)[0] if numbering else None
        if name is None and number is None:
            raise InputError(
                self.job.loaded.place("ignore"),
                f"'{label}' is neither a pixel value nor a class",
                nearest(label, numbering.names)
                if numbering
                else "Give a value, or list `classes`.",
            )
        return name or str(number)

    def names(
        self, role: str, source: Source, codes: Ints, place: Callable[[int], str]
    ) -> list[str | None]:
        """Each code's class name or ignore value; None where it is neither."""
        if not len(codes):
            return []
        values = relabel(self.stored(source, codes, place), source, place(0))
        numbering, own = self.numbering, self.own[role]
        if numbering is None and own is None:
            return list(values)
        if own is not None and numbering is not None and own is not numbering:
            through = own.name_all(values, numbered=True)
            found = [None if name is None else numbering.by_name.get(name) for name in through]
            names = [None if index is None else numbering.names[index] for index in found]
        else:
            chosen = own or numbering
            assert chosen is not None
            names = chosen.name_all(values, numbered=True)
        return [n or (v if v in self.ignored else None) for n, v in zip(names, values, strict=True)]

    def stored(self, source: Source, codes: Ints, place: Callable[[int], str]) -> list[str]:
        row_of = {colour: row for row, colour in enumerate(self.colors.values())}
        by_colour = (source.palette or ("color" if self.colors else "index")) == "color"
        values = []
        for position, code in enumerate(codes.tolist()):
            index, colour = code >> 24 & 0xFF, code & 0xFFFFFF
            if code < RGB:
                values.append(code)
            elif colour in row_of and (code < PALETTE or by_colour):
                values.append(row_of[colour])
            elif code >= PALETTE and (not by_colour or str(index) in self.ignored):
                values.append(index)
            else:
                rgb = [colour >> 16, colour >> 8 & 0xFF, colour & 0xFF]
                fix = "Add it to `colors`. Resizing or JPEG blends colours at the edges."
                fix = (
                    "Add it to `colors`, or set `palette: index` on this source."
                    if code >= PALETTE
                    else fix
                )
                if not self.colors:
                    raise InputError(
                        place(position),
                        "the label map is RGB, and nothing says which colour is which class",
                        "Add `colors`, or save the class values as a grey or palette PNG.",
                    )
                raise InputError(place(position), f"the colour {rgb} is not in `colors`", fix)
        return [str(value) for value in values]

    def settle(self, seen: set[str]) -> None:
        listed = (
            list(dict.fromkeys(self.numbering.names)) if self.numbering else natural_order(seen)
        )
        self.classes = [name for name in listed if name not in self.ignored]
        check_class_count(len(self.classes), "the label maps")

    def numbers(self, names: list[str | None]) -> Ints:
        position = {name: index for index, name in enumerate(self.classes)} | dict.fromkeys(
            self.ignored, IGNORE
        )
        return np.array([position.get(name or "", UNKNOWN) for name in names], np.int64)

    def lenient(self, role: str, source: Source, codes: Ints) -> Ints:
        """For drawing, which also meets what was predicted under ignored pixels."""
        numbers = np.full(len(codes), UNKNOWN)
        for i in range(len(codes)):
            with suppress(InputError):
                numbers[i] = self.numbers(self.names(role, source, codes[i : i + 1], str))[0]
        return numbers

    def unknown(self, source: Source, codes: Ints, place: str, likely: str | None) -> InputError:
        assert self.numbering is not None or any(self.own.values())
        values = relabel(self.stored(source, codes, lambda _: place), source, place)
        known = self.numbering or next(filter(None, self.own.values()))
        fix = "Name a void value under `ignore`, or translate with `label_map` or `label_offset`."
        return InputError(
            place,
            f"the values {examples(values)} are not classes. The classes are {known.described()}",
            f"`{likely}` on this source would fit. If that is not it: {fix}" if likely else fix,
        )
