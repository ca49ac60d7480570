"""The colours of pictures, in reports and in the explorer. Each has one meaning."""

import colorsys

# Blue and orange stay apart under the common kinds of colour blindness.
OUTCOME_COLOURS = {"right": (86, 180, 233), "wrong": (255, 140, 0), "ignored": (190, 190, 190)}

# From Paul Tol's colour-blind-safe sets, without their blues and oranges, which mean right and
# wrong. The first is dark, since class 0 is often the background.
_FIRST = (
    "2b3440", "44aa99", "cc6677", "ddcc77", "117733", "aa4499", "999933", "ffaabb", "882255",
    "bbcc33", "332288",
)  # fmt: skip


def class_colours(count: int) -> list[tuple[int, ...]]:
    colours = [tuple(bytes.fromhex(code)) for code in _FIRST[:count]]
    for index in range(len(colours), count):
        turn = index * 0.618034 % 1
        degrees = 60 + 210 * turn + 90 * (turn >= 0.5)  # yellow to green, and violet to red
        rgb = colorsys.hls_to_rgb(degrees / 360, 0.35 + index % 3 * 0.17, 0.65)
        colours.append(tuple(round(255 * part) for part in rgb))
    return colours
