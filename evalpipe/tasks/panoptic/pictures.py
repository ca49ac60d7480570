"""Draws an image's segments, each with its class name and in the colour of its outcome."""

import numpy as np
import polars as pl
from PIL import Image, ImageDraw, ImageFont

from evalpipe.data.photos import encoded, fitted, resized
from evalpipe.io.formats.panoptic.id_maps import IdMap
from evalpipe.metrics.arrays import Bools
from evalpipe.model.errors import shorten
from evalpipe.model.resources.fonts import korean_font
from evalpipe.model.resources.palette import OUTCOME_COLOURS
from evalpipe.model.wording import printable

_LONG_SIDE = 480
_MOST_NAMES = 25
_VOID, _EDGE = (255, 255, 255), (30, 30, 30)
_RIGHT, _WRONG, _IGNORED = (OUTCOME_COLOURS[name] for name in ("right", "wrong", "ignored"))
_COLOURS = {"tp": _RIGHT, "fn": _WRONG, "fp": _WRONG, "crowd": _IGNORED, "ignored": _IGNORED}


def draw_segments(
    truth: IdMap,
    predicted: IdMap,
    segments: pl.DataFrame,
    classes: list[str],
    photo: Image.Image | None,
) -> dict[str, bytes]:
    named = segments.with_columns(name=pl.Series(classes).gather(segments["label"]))
    return {
        "truth": _panel(truth, named.select("true_id", "outcome", "name"), photo),
        "predicted": _panel(predicted, named.select("predicted_id", "outcome", "name"), photo),
    }


def _panel(id_map: IdMap, segments: pl.DataFrame, photo: Image.Image | None) -> bytes:
    width, height = fitted((id_map.width, id_map.height), _LONG_SIDE)
    ids = id_map.sampled(
        np.arange(height) * id_map.height // height, np.arange(width) * id_map.width // width
    )
    by_id = {id_: _COLOURS[outcome] for id_, outcome, _ in segments.iter_rows()}
    colours = np.array([by_id.get(id_, _VOID) for id_ in id_map.ids.tolist()], np.uint8)
    pixels = colours[np.searchsorted(id_map.ids, ids)]
    pixels[1:][ids[1:] != ids[:-1]] = _EDGE
    pixels[:, 1:][ids[:, 1:] != ids[:, :-1]] = _EDGE
    picture = Image.fromarray(pixels)
    if photo is not None:
        picture = Image.blend(resized(photo, picture.size), picture, 0.55)
    # Errors come first, since a name is left out where an earlier one is in its way.
    rows = sorted(segments.drop_nulls().iter_rows(), key=lambda row: _COLOURS[row[1]] != _WRONG)
    _write_names(picture, [(ids == id_, name, by_id[id_]) for id_, _, name in rows[:_MOST_NAMES]])
    return encoded(picture, lossless=photo is None)


def _write_names(picture: Image.Image, regions: list[tuple[Bools, str, tuple[int, ...]]]) -> None:
    """Each goes on the widest row of its region, in its colour, since it may hide a small one."""
    draw, font = ImageDraw.Draw(picture), ImageFont.truetype(korean_font(bold=True), 14)
    taken = np.zeros((picture.height, picture.width), bool)
    for mask, name, colour in regions:
        if not mask.any():
            continue
        text, widths = shorten(" ".join(printable(name).split()), 18), mask.sum(axis=1)
        row = _middle(widths == widths.max())
        width, height = int(draw.textlength(text, font)) + 4, 18
        left = max(min(_middle(mask[row]) - width // 2, picture.width - width), 0)
        top = max(min(row - height // 2, picture.height - height), 0)
        if not (area := taken[top : top + height, left : left + width]).any():
            area[:] = True
            draw.text((left + 2, top), text, _EDGE, font, stroke_width=2, stroke_fill=colour)


def _middle(where: Bools) -> int:
    positions = np.flatnonzero(where)
    return int(positions[len(positions) // 2])
