"""Draws an image's segments, each in the colour of its outcome."""

import numpy as np
import polars as pl
from PIL import Image

from evalpipe.data.photos import encoded, fitted, resized
from evalpipe.io.formats.panoptic.id_maps import IdMap
from evalpipe.model.resources.palette import OUTCOME_COLOURS

_LONG_SIDE = 360
_VOID, _EDGE = (255, 255, 255), (30, 30, 30)
_RIGHT, _WRONG, _IGNORED = (OUTCOME_COLOURS[name] for name in ("right", "wrong", "ignored"))
_COLOURS = {"tp": _RIGHT, "fn": _WRONG, "fp": _WRONG, "crowd": _IGNORED, "ignored": _IGNORED}


def draw_segments(
    truth: IdMap, predicted: IdMap, segments: pl.DataFrame, photo: Image.Image | None
) -> dict[str, bytes]:
    return {
        "truth": _panel(truth, segments.select("true_id", "outcome"), photo),
        "predicted": _panel(predicted, segments.select("predicted_id", "outcome"), photo),
    }


def _panel(id_map: IdMap, outcomes: pl.DataFrame, photo: Image.Image | None) -> bytes:
    width, height = fitted((id_map.width, id_map.height), _LONG_SIDE)
    ids = id_map.sampled(
        np.arange(height) * id_map.height // height, np.arange(width) * id_map.width // width
    )
    by_id = {id_: _COLOURS[outcome] for id_, outcome in outcomes.iter_rows()}
    colours = np.array([by_id.get(id_, _VOID) for id_ in id_map.ids.tolist()], np.uint8)
    pixels = colours[np.searchsorted(id_map.ids, ids)]
    pixels[1:][ids[1:] != ids[:-1]] = _EDGE
    pixels[:, 1:][ids[:, 1:] != ids[:, :-1]] = _EDGE
    picture = Image.fromarray(pixels)
    if photo is None:
        return encoded(picture, lossless=True)
    return encoded(Image.blend(resized(photo, picture.size), picture, 0.55))
