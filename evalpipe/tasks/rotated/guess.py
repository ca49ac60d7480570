"""Fills in a config for a detector of rotated boxes."""

import re
from contextlib import suppress

from evalpipe.init.boxes import fields_per_line, read_as_yolo
from evalpipe.init.proposal import ROLES, ConfigProposal
from evalpipe.io.formats.boxes import read_boxes
from evalpipe.io.formats.boxes.detect import detect_format
from evalpipe.io.formats.boxes.fields import ROTATION_NAMES
from evalpipe.io.formats.boxes.points import points_of
from evalpipe.io.formats.boxes.yolo import count_rotated_rectangles
from evalpipe.model.errors import InputError
from evalpipe.tasks.detection.guess import fill_sources

_BYTES_TRIED = 1 << 16
_FIELDS_IN_YOLO = 10  # a class, four corners and a score
_IN_XML = re.compile(rb'<box [^>]*rotation="-?[0.]*[1-9]')
_IN_HEADER = re.compile(rf"[^\n]*\b(x4|{'|'.join(ROTATION_NAMES)})\b", re.IGNORECASE)
_IN_JSON = re.compile(rb'"rbox"\s*:\s*\[|"bbox"\s*:\s*\[([^],[]+,){4}[^],[]+\]')


def recognises(proposal: ConfigProposal) -> bool:
    for role in ROLES:
        with suppress(InputError):
            if _states_rotation(proposal, role):
                return True
    if fields_per_line(proposal) != _FIELDS_IN_YOLO:
        return False
    boxes = read_as_yolo(proposal, "predictions", "rotated_box")
    return boxes is not None and count_rotated_rectangles(points_of(boxes.rows)) > 0


def fill(proposal: ConfigProposal, stated: str | None) -> None:
    proposal.guess("task", "rotated_detection", "" if stated else "the files hold rotated boxes")
    proposal.guess("protocol", "dota", "the most common for rotated boxes; or write coco")
    fill_sources(proposal, "rotated_box")


def _states_rotation(proposal: ConfigProposal, role: str) -> bool:
    """Most sources are decided by their first bytes, without being parsed."""
    entry = proposal.entry(role)
    if entry.is_folder or entry.ending == ".txt":
        is_text = not entry.is_folder or not entry.listing([".json", ".xml"])
        return is_text and detect_format(proposal.request(role)).format == "dota"
    if entry.ending == ".xml":
        return bool(_IN_XML.search(entry.consult()))
    if entry.ending == ".json":
        return bool(_IN_JSON.search(entry.consult()[:_BYTES_TRIED]))
    if entry.ending not in (".csv", ".tsv"):
        return False
    header = _IN_HEADER.match(entry.consult()[:_BYTES_TRIED].decode(errors="replace"))
    if header is None:
        return False
    any_reading = {"angle_unit": "degrees", "angle_direction": "clockwise", "box_format": "cxcywh"}
    keys = {} if header[1].lower() == "x4" else any_reading
    rows = read_boxes(proposal.request(role, "rotated_box", **keys)).rows
    return "points" in rows or bool((rows["angle"] != 0).any())
