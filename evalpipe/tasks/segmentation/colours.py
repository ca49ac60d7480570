"""The value that each pixel code stores. A colour's value is its row in `colors`."""

from collections.abc import Callable, Collection

from evalpipe.config.sources import Source
from evalpipe.io.formats.labels import Numbering, whole
from evalpipe.metrics.arrays import Ints
from evalpipe.model.errors import InputError
from evalpipe.tasks.segmentation.counting import PALETTE, RGB


class Colours:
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
                "the label map is RGB, and nothing says which colour is which class",
                "Add `colors`, or save the class values as a grey or palette PNG. For a volume "
                "of three or four slices, give `spacing` three numbers.",
            )
        rgb = [code >> shift & 0xFF for shift in (16, 8, 0)]
        return InputError(
            place,
            f"the colour {rgb} is not in `colors`",
            "Add it to `colors`, or set `palette: index` on this source."
            if code >= PALETTE
            else "Add it to `colors`. Resizing or JPEG blends colours at the edges.",
        )
