"""Draws the truth and the detections, with their labels, on the worst images."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl
from PIL import Image, ImageDraw, ImageFont

from evalpipe.data.photos import encoded, find_photos, fitted, resized
from evalpipe.io.formats.boxes import BoxSet
from evalpipe.metrics.class_numbers import as_names
from evalpipe.metrics.matching import HIT, IGNORED
from evalpipe.model.errors import shorten
from evalpipe.model.resources.fonts import korean_font
from evalpipe.model.resources.palette import OUTCOME_COLOURS
from evalpipe.model.roles import PREDICTIONS
from evalpipe.model.wording import printable
from evalpipe.tasks.detection.evidence import DetectionEvidence
from evalpipe.tasks.detection.geometry import Geometry
from evalpipe.tasks.detection.load import Inputs
from evalpipe.tasks.spec import Pictures

MOST_PICTURES = 4
_MOST_LABELS = 15
_LABEL_HEIGHT = 18
_INK = (0, 0, 0)

Rectangle = tuple[float, float, float, float]  # left, top, right, bottom

_GAP = 2


def _panels(inputs: Inputs, evidence: DetectionEvidence) -> dict[str, tuple[pl.DataFrame, BoxSet]]:
    found = np.zeros(len(evidence.objects), bool)
    found[evidence.partner[evidence.confident & (evidence.outcome == HIT)]] = True
    return {
        "truth": (_with_state(evidence.objects, found, evidence.ignored[:, 0]), inputs.truth.boxes),
        "predicted": (
            _with_state(
                evidence.detections, evidence.outcome == HIT, evidence.outcome == IGNORED
            ).filter(evidence.confident),
            inputs.models[PREDICTIONS].boxes,
        ),
    }


def draw_worst(inputs: Inputs, evidence: DetectionEvidence, names: list[str]) -> Pictures:
    panels = _panels(inputs, evidence)
    pictures: Pictures = {}
    for name, photo in find_photos(inputs.job, names[:MOST_PICTURES]).items():
        sample = evidence.ids.to_list().index(name)
        frame: tuple[float, float] = (1, 1) if inputs.truth.boxes.normalized else photo.size
        if inputs.sizes is not None:
            frame = inputs.sizes["width"][sample], inputs.sizes["height"][sample]
        small = resized(photo, fitted(photo.size))
        pictures[name] = {
            panel: encoded(
                _drawn(
                    small,
                    rows.filter(sample=sample),
                    source,
                    inputs.geometry,
                    evidence.classes,
                    frame,
                )
            )
            for panel, (rows, source) in panels.items()
        }
    return pictures


def _with_state(rows: pl.DataFrame, right: np.ndarray, ignored: np.ndarray) -> pl.DataFrame:
    states = as_names(["wrong", "right", "ignored"], np.where(ignored, 2, right))
    return rows.with_columns(state=states)


def _drawn(
    photo: Image.Image,
    rows: pl.DataFrame,
    source: BoxSet,
    geometry: Geometry,
    classes: list[str],
    frame: tuple[float, float],
) -> Image.Image:
    picture = photo.copy()
    draw, font = ImageDraw.Draw(picture), ImageFont.truetype(korean_font(bold=True), 14)
    x_scale, y_scale = picture.width / frame[0], picture.height / frame[1]
    boxes = list(rows.sort("state", maintain_order=True).iter_rows(named=True))  # wrong ones on top
    outlines: list[Rectangle] = []
    for box in boxes:
        colour = OUTCOME_COLOURS[box["state"]]
        geometry.draw(picture, source, box, frame, colour)
        corners = (box["x"] * x_scale, box["y"] * y_scale, box["x2"] * x_scale, box["y2"] * y_scale)
        corners = tuple(np.clip(corners, -10, 10 + max(picture.size)).tolist())
        outlines.append(corners)
        if geometry.is_framed:
            draw.rectangle(corners, outline=colour, width=3 if box["state"] == "wrong" else 1)
    # Wrong boxes choose their labels' locations first.
    labelled = list(zip(boxes, outlines, strict=True))[::-1][:_MOST_LABELS]
    texts = [_label(box, classes) for box, _ in labelled]
    sizes = [(draw.textlength(text, font) + 4, _LABEL_HEIGHT) for text in texts]
    places = place_labels([outline for _, outline in labelled], sizes, picture.size)
    for (box, outline), place in zip(labelled, places, strict=True):
        if place and not touch(place, outline):  # a line leads from the label to its box
            x = min(max(place[0], outline[0]), outline[2])
            ends = (place[3], outline[1]) if place[3] < outline[1] else (place[1], outline[3])
            draw.line([(x, ends[0]), (x, ends[1])], fill=OUTCOME_COLOURS[box["state"]], width=2)
    for (box, _), text, place in zip(labelled, texts, places, strict=True):
        if place:
            draw.rectangle(place, fill=OUTCOME_COLOURS[box["state"]], outline=_INK)
            draw.text((place[0] + 2, place[1] + 1), text, fill=_INK, font=font)
    return picture


def _label(box: dict[str, Any], classes: list[str]) -> str:
    name = shorten(" ".join(printable(classes[box["label"]]).split()), 18)
    return f"{name} {box['score']:.2f}" if "score" in box else name


def place_labels(
    boxes: Sequence[Rectangle], sizes: Sequence[tuple[float, float]], frame: tuple[int, int]
) -> list[Rectangle | None]:
    """A location for each label that covers no other, or None. Earlier boxes choose first."""
    placed: list[Rectangle | None] = []
    for box, size in zip(boxes, sizes, strict=True):
        taken = [other for other in placed if other]
        free = (p for p in _locations(box, size, frame) if not any(touch(p, t) for t in taken))
        placed.append(next(free, None))
    return placed


def _locations(
    box: Rectangle, size: tuple[float, float], frame: tuple[int, int]
) -> Iterator[Rectangle]:
    """On the box's corners, outside and then inside, and then a line or two further off."""
    (left, top, right, bottom), (width, height) = box, size
    step = height + _GAP + 1
    levels = [top - height, bottom, top, bottom - height]
    levels += (y for n in (1, 2) for y in (top - height - n * step, bottom + n * step))
    for level in levels:
        for start in (left, right - width):
            x = max(min(start, frame[0] - width), 0)
            y = max(min(level, frame[1] - height), 0)
            yield x, y, x + width, y + height


def touch(one: Rectangle, other: Rectangle, gap: float = _GAP) -> bool:
    across = one[0] <= other[2] + gap and other[0] <= one[2] + gap
    return across and one[1] <= other[3] + gap and other[1] <= one[3] + gap
