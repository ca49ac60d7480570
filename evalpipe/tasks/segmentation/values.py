"""Maps a pixel's stored value to its class: by `colors`, then `label_map`, then `label_offset`."""

from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from evalpipe.config.sources import Source
from evalpipe.data.class_map import ClassMap
from evalpipe.data.job import Job
from evalpipe.data.source_labels import Labels, Names
from evalpipe.io.formats.class_lists import read_classes, read_colors
from evalpipe.io.formats.labels import Lookup, Numbering, replacements, replacements_by_name, whole
from evalpipe.metrics.arrays import Ints
from evalpipe.model.errors import InputError, examples, nearest
from evalpipe.model.roles import CLASSES, PREDICTIONS, TRUTH, Role
from evalpipe.tasks.segmentation.cases import foreground
from evalpipe.tasks.segmentation.counting import PALETTE, RGB
from evalpipe.tasks.segmentation.settings import SegmentationSettings


class Colours:
    """Finds the value that a pixel stores. The value of a colour is its row in `colors`."""

    def __init__(self, by_name: dict[str, int]) -> None:
        self.rows = Numbering.from_zero(list(by_name))
        self._row_of = {colour: row for row, colour in enumerate(by_name.values())}

    def are_used(self, source: Source, code: int) -> bool:
        """Whether the pixel is read by its colour, and not by its value or palette index."""
        if code < PALETTE:
            return code >= RGB
        return (source.palette or ("color" if self._row_of else "index")) == "color"

    def as_classes(self, truth: Source, ignore: list[str]) -> Numbering | None:
        """The colours' names serve as the classes, unless the truth renumbers them."""
        targets = [target for target in truth.label_map.values() if target not in ignore]
        if not self._row_of or any(whole(target) is not None for target in targets):
            return None
        names = list(dict.fromkeys([*self.rows.names, *targets]))
        return Numbering(names, [str(i + truth.label_offset) for i in range(len(names))])

    def stored(
        self, source: Source, codes: Ints, ignored: Collection[str], place: Callable[[int], str]
    ) -> list[str]:
        values = []
        for position, code in enumerate(codes.tolist()):
            index, colour = code >> 24 & 0xFF, code & 0xFFFFFF
            if not self.are_used(source, code):
                values.append(index if code >= PALETTE else code)
            elif colour in self._row_of:
                values.append(self._row_of[colour])
            elif code >= PALETTE and str(index) in ignored:
                values.append(index)
            else:
                raise self._unlisted(code, place(position))
        return [str(value) for value in values]

    def _unlisted(self, code: int, place: str) -> InputError:
        if not self._row_of:
            return InputError(
                place,
                "the label map is RGB, but the config does not say which colour is which class",
                "Add `colors`, or save the class values as a grey or palette PNG. For a volume "
                "of three or four slices, give `spacing` three numbers.",
                "missing_setting",
            )
        rgb = [code >> shift & 0xFF for shift in (16, 8, 0)]
        return InputError(
            place,
            f"the colour {rgb} is not in `colors`",
            "Add it to `colors`, or set `palette: index` on this source."
            if code >= PALETTE
            else "Add it to `colors`. Resizing or JPEG blends colours at the edges.",
            "unknown_class",
        )


@dataclass(frozen=True)
class PixelLabels(Labels):
    """Pixels hold only values, and a value that has no name may be one to ignore."""

    ignored: Collection[str] = ()
    merged: Collection[str] = ()  # the names in `class_map`, which `classes` need not list
    colours: Numbering | None = None  # the colours' names, where the pixels are read by colour

    fix = (
        "Name a void value under `ignore`, or translate with `label_map` or `label_offset`. For "
        "probabilities or smoothed edges, set `threshold` on the source."
    )

    def listed(self) -> None:
        return None

    def not_classes(self, positions: list[int]) -> str:
        values = self.relabelled()
        return f"the values {examples([values[i] for i in positions])} are not classes"

    def spelled(self, numbering: Numbering | None, as_written: Numbering | None) -> Names:
        values = self.relabelled() if self.texts else []
        names = known_as = self._named(values, numbering, self.own)
        # `label_map` may refer to a value by this source's own name for it.
        if self.own:
            known_as = self.own.name_all(values, numbered=True)
        elif self.colours:
            known_as = self.colours.name_all(self.texts, numbered=True)
        by_value = replacements(self.texts, self.source)
        by_name = replacements_by_name(known_as, self.source)
        return [
            self._named([target], numbering, None)[0] if target and not mapped else name
            for name, target, mapped in zip(names, by_name, by_value, strict=True)
        ]

    def _named(self, values: list[str], classes: Numbering | None, own: Numbering | None) -> Names:
        if (numbering := own or classes) is None:
            return list(values)
        names = numbering.name_all(values, numbered=True)
        if own and classes:
            found = [None if name is None else classes.by_name.get(name) for name in names]
            names = [
                (name if name in self.merged else None) if index is None else classes.names[index]
                for name, index in zip(names, found, strict=True)
            ]
        return [n or (v if v in self.ignored else None) for n, v in zip(names, values, strict=True)]


class PixelReading:
    """What the config says about pixels. It turns their codes into labels for the class map."""

    def __init__(self, job: Job[SegmentationSettings]) -> None:
        self.job, config = job, job.config
        self.colours = Colours(read_colors(job.store, config.colors))
        self.own = {
            role: read_classes(job.store, role.class_list, source.classes)
            for role, source in config.sources.items()
        }
        self.numbering = (
            read_classes(job.store, CLASSES, config.classes)
            or self.own[TRUTH]
            or self.colours.as_classes(config.truth, config.ignore)
        )
        self._foreground = "1"  # the value that pixels at or above a threshold take
        self.ignored = {self._ignored(label) for label in config.ignore}
        self.class_map = ClassMap(self.numbering, job.findings, config.class_map, self.ignored)
        if self.numbering or any(whole(name) is None for name in config.class_map):
            own_names = (name for own in self.own.values() if own for name in own.names)
            self.class_map.report_unused_merges(own_names)  # a bare value need not occur
        for role, source in config.sources.items():
            self._refuse_unknown_map_keys(role, source)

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
                "unknown_class",
            )
        return name or str(number)

    def match_foreground(self, values: Mapping[Role, set[int]]) -> None:
        """Give thresholded masks the other side's foreground value, such as 255, if it has one."""
        sources = self.job.config.sources
        other = TRUTH if sources[TRUTH].threshold is None else PREDICTIONS
        foreground = {str(value) for value in values[other]} - {"0", *self.ignored}
        if self.numbering or sources[other].explains_labels:
            return
        if len(foreground) == 1:
            [self._foreground] = foreground
        thresholded = sources[PREDICTIONS if other == TRUTH else TRUTH]
        is_binary = thresholded.threshold is not None and not thresholded.explains_labels
        has_no_match = len(foreground) > 1 and "1" not in foreground
        if is_binary and has_no_match and not self.class_map.merges:
            raise InputError(
                self.job.store.entries[other].place(),
                f"it has the values {examples(sorted(map(int, foreground)))} besides 0, but "
                "`threshold` makes the other source binary",
                "Set `threshold` on this source too, or map its values with `label_map`.",
                "missing_setting",
            )

    def labels(self, role: Role, codes: Ints, place: Callable[[int], str]) -> PixelLabels:
        source = self.job.config.sources[role]
        stored = self.colours.stored(source, codes, self.ignored, place)
        if source.threshold is not None and not source.explains_labels:
            stored = [self._foreground if value == "1" else value for value in stored]
        by_colour = self.colours.are_used(source, int(codes.max(initial=0)))
        return PixelLabels(
            role,
            stored,
            place,
            source,
            self.own[role],
            ignored=self.ignored,
            merged={*self.class_map.merges, *filter(None, self.class_map.merges.values())},
            colours=self.colours.rows if by_colour else None,
        )

    def refuse_misnamed_colours(self, role: Role, codes: Ints) -> None:
        """`classes` in another order than `colors` would give a colour another class's name."""
        source = self.job.config.sources[role]
        if self.numbering is None or not self.colours.are_used(source, int(codes.max(initial=0))):
            return
        rows, place = self.colours.rows, self.job.loaded.place("colors")
        by_row, by_name = (replacements(texts, source) for texts in (rows.values, rows.names))
        classes = set(self.class_map.ordered())
        labels = replace(self.labels(role, codes[:0], lambda _: place), texts=rows.values)

        def misnamed(source: Source) -> list[str]:
            names = self.class_map.peek(replace(labels, source=source, colours=rows))
            return [
                f"'{colour}' would be scored as '{name}'"
                for colour, name, *mapped in zip(rows.names, names, by_row, by_name, strict=True)
                if colour != name and {colour, name} <= classes and not any(mapped)
            ]

        # An offset may be there to correct a source that was painted with the wrong rows.
        if (found := misnamed(source)) and misnamed(source.model_copy(update={"label_offset": 0})):
            raise InputError(
                place,
                f"a colour's value is its row, so the colour of {found[0]}",
                "List `classes` in the order of `colors`. A source that numbers them another way "
                "can have `classes` of its own.",
                "conflicting_settings",
            )

    def _refuse_unknown_map_keys(self, role: Role, source: Source) -> None:
        listed = self.own[role] or self.numbering
        known = [*(listed.names if listed else ()), *self.colours.rows.names]
        lookup = Lookup((name, 0) for name in known)
        for key in source.label_map:
            if whole(key) is None and lookup.get(key) is None:
                raise InputError(
                    self.job.store.open_source(role, source).place(),
                    f"its `label_map` has '{key}', which is neither a pixel value nor a class",
                    nearest(key, known) if known else "Give a value, or list `classes`.",
                    "unknown_class",
                )

    def refuse_foreground_zero(self, role: Role) -> None:
        """A missing map is filled with the value 0, so that value must be the background."""
        place, classes = self.job.loaded.place("on_missing"), self.class_map.ordered()
        [name] = self.class_map.peek(self.labels(role, np.zeros(1, np.int64), lambda _: place))
        backgrounds = list(compress(classes, ~foreground(classes)))
        is_void = role == TRUTH and name in self.class_map.ignored
        if is_void or (backgrounds and name in classes and name not in backgrounds):
            raise InputError(
                place,
                f"a missing map of `{role}` would be filled with the value 0, which is "
                + ("ignored" if is_void else f"the class '{name}'"),
                "Make 0 the background, or save a label map for every image.",
                "conflicting_settings",
            )

    def lenient(self, role: Role, codes: Ints) -> Ints:
        """Return class numbers for drawing. Unknown values may occur where the truth is ignored."""
        names: Names = [None] * len(codes)
        for i in range(len(codes)):
            with suppress(InputError):
                [names[i]] = self.class_map.peek(self.labels(role, codes[i : i + 1], str))
        return self.class_map.numbers(names)[:-1]
