"""A small SVG canvas. Colours are attributes, since page CSS does not reach SVG in the PDF."""

import math
import unicodedata
from collections.abc import Callable, Iterable
from functools import lru_cache

from markupsafe import Markup, escape

from evalpipe.model.wording import printable

INK, MUTED, RULE = "#1c2530", "#566270", "#dde2e8"
# On every page, blue is the model's value or a correct answer, RED (an orange) is wrong or worse,
# and grey is a reference.
BLUE, RED, GREY = "#0b5fa5", "#d55e00", "#7c8794"
PALE_BLUE = "#8fbbe0"
# Lines avoid the colours that judge. Each has its own dash, so that they stay apart in grey print.
LINE_STYLES = (
    (BLUE, ""), (GREY, "6 3"), ("#8a4f9e", "2 2"),
    (INK, "8 3 2 3"), ("#56b4e9", "10 4"), ("#cc79a7", "1 4"),
)  # fmt: skip
FONT_SIZE = 10.5


class Canvas:
    def __init__(self, width: float, height: float, title: str) -> None:
        self.width, self.height, self.title = width, height, title
        self._parts: list[str] = []

    def add(self, tag: str, content: str | None = None, **attributes: float | str) -> None:
        pairs = (
            f'{name.replace("_", "-")}="{escape(v) if isinstance(v, str) else f"{v:.5g}"}"'
            for name, v in attributes.items()
            if v != ""
        )
        end = "/>" if content is None else f">{escape(printable(content))}</{tag}>"
        self._parts.append(f"<{tag} {' '.join(pairs)}{end}")

    def lines(
        self,
        strokes: Iterable[Iterable[tuple[float, float]]],
        colour: str,
        width: float = 1,
        dash: str = "",
    ) -> None:
        path = "".join(
            "M" + "L".join(dict.fromkeys(f"{x:.1f} {y:.1f}" for x, y in stroke))
            for stroke in strokes
        )
        if path.strip("M"):
            self.add(
                "path",
                d=path,
                fill="none",
                stroke=colour,
                stroke_width=width,
                stroke_dasharray=dash,
            )

    def text(
        self,
        x: float,
        y: float,
        content: str,
        anchor: str = "",
        fill: str = INK,
        turn: int = 0,
        **rest: float | str,
    ) -> None:
        """`y` is the middle of the line."""
        turned = f"rotate({turn} {x:.1f} {y:.1f})" if turn else ""
        baseline = y + 0.35 * float(rest.get("font_size", FONT_SIZE))
        self.add(
            "text",
            content,
            x=x,
            y=baseline,
            text_anchor=anchor,
            fill=fill,
            transform=turned,
            **rest,
        )

    def markup(self) -> Markup:
        return Markup(
            f'<svg xmlns="http://www.w3.org/2000/svg" role="img" '
            f'aria-label="{escape(printable(self.title))}" width="{self.width:.0f}" '
            f'height="{self.height:.0f}" viewBox="0 0 {self.width:.0f} {self.height:.0f}" '
            f'font-family="evalpipe-text, evalpipe-more, sans-serif" font-size="{FONT_SIZE}">'
            f"{''.join(self._parts)}</svg>"
        )


@lru_cache(4096)
def text_width(text: str, size: float = FONT_SIZE) -> float:
    """An estimate that errs wide."""

    def ems(char: str) -> float:
        if unicodedata.east_asian_width(char) in "WF" or char in "WMmw@%…":
            return 1.0
        return 0.33 if char in " .,:;'il|!()" else 0.72 if char.isupper() else 0.6

    return size * sum(map(ems, text))


def fit(text: str, width: float) -> str:
    text = " ".join(printable(text[:200]).split())
    if text_width(text) <= width:
        return text
    while text and text_width(text + "…") > width:
        text = text[:-1]
    return text + "…"


def ticks(low: float, high: float) -> list[float]:
    """Round values from at or below `low` to at or above `high`."""
    if high - low < 1e-9:
        low, high = low - 0.01, high + 0.01
    power = 10.0 ** math.floor(math.log10((high - low) / 5))
    step = next(power * m for m in (1, 2, 5, 10, 20) if (high - low) / (power * m) <= 6.001)
    first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
    return [round(i * step, 12) + 0.0 for i in range(first, last + 1)]


def scale(marks: list[float], start: float, end: float) -> Callable[[float], float]:
    return lambda value: start + (value - marks[0]) / (marks[-1] - marks[0]) * (end - start)
