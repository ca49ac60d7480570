"""The colour of each class in pictures of label maps, and in their legend."""

import colorsys

# Paul Tol's colour-blind-safe sets, after a dark first colour, since class 0 is often background.
_FIRST = (
    "2b3440", "88ccee", "cc6677", "ddcc77", "117733", "aa4499", "44aa99", "ee7733", "999933",
    "4477aa", "ffaabb", "882255", "bbcc33", "332288",
)  # fmt: skip


def class_colours(count: int) -> list[tuple[int, ...]]:
    colours = [tuple(bytes.fromhex(code)) for code in _FIRST[:count]]
    for index in range(len(colours), count):
        rgb = colorsys.hls_to_rgb(index * 0.618034 % 1, 0.35 + index % 3 * 0.17, 0.65)
        colours.append(tuple(round(255 * part) for part in rgb))
    return colours
