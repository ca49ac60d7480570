"""Whether `init` was given poses or rotated boxes. A look at the first bytes spares most reads."""

import re
from contextlib import suppress

from evalpipe.init.proposal import ROLES, ConfigProposal
from evalpipe.io.formats.boxes import read_boxes
from evalpipe.io.formats.boxes.detect import detect_format
from evalpipe.io.formats.boxes.fields import ROTATION_NAMES
from evalpipe.io.formats.boxes.points import points_of
from evalpipe.io.formats.boxes.yolo import count_rotated_rectangles
from evalpipe.model.errors import InputError
from evalpipe.tasks.detection.guess_exports import yolo_lines

_FILES_TRIED, _BYTES_TRIED = 20, 1 << 16
_TURNED_BOX = re.compile(rb'<box [^>]*rotation="-?[0.]*[1-9]')
_TURNED_HEADER = re.compile(rf"[^\n]*\b(x4|{'|'.join(ROTATION_NAMES)})\b", re.IGNORECASE)
_TURNED_RESULT = re.compile(rb'"rbox"\s*:\s*\[|"bbox"\s*:\s*\[([^],[]+,){4}[^],[]+\]')


def predicts_poses(proposal: ConfigProposal) -> bool:
    truth, predictions = proposal.entry("truth"), proposal.entry("predictions")
    if predictions.ending == ".json" and not predictions.is_folder:
        has_poses = re.search(rb'"keypoints"\s*:\s*\[\s*-?\d', predictions.consult()[:_BYTES_TRIED])
        return bool(has_poses) and (truth.ending != ".json" or b'"keypoints"' in truth.consult())
    if _first_line_length(proposal) <= len(["class", "cx", "cy", "w", "h", "score"]):
        return False
    boxes = yolo_lines(proposal, "predictions", "box")
    return boxes is not None and boxes.keypoint_shape is not None


def holds_rotated_boxes(proposal: ConfigProposal) -> bool:
    for role in ROLES:
        with suppress(InputError):
            if _says_so(proposal, role):
                return True
    if _first_line_length(proposal) != 10:  # a class, four corners and a score
        return False
    boxes = yolo_lines(proposal, "predictions", "rotated_box")
    return boxes is not None and count_rotated_rectangles(points_of(boxes.rows)) > 0


def _says_so(proposal: ConfigProposal, role: str) -> bool:
    entry = proposal.entry(role)
    if entry.is_folder or entry.ending == ".txt":
        is_text = not entry.is_folder or not entry.listing([".json", ".xml"])
        return is_text and detect_format(proposal.request(role)).format == "dota"
    if entry.ending == ".xml":
        return bool(_TURNED_BOX.search(entry.consult()))
    if entry.ending == ".json":
        return bool(_TURNED_RESULT.search(entry.consult()[:_BYTES_TRIED]))
    if entry.ending not in (".csv", ".tsv"):
        return False
    header = _TURNED_HEADER.match(entry.consult()[:_BYTES_TRIED].decode(errors="replace"))
    if header is None:
        return False
    any_reading = {"angle_unit": "degrees", "angle_direction": "clockwise", "box_format": "cxcywh"}
    keys = {} if header[1].lower() == "x4" else any_reading
    rows = read_boxes(proposal.request(role, "rotated_box", **keys)).rows
    return "points" in rows or bool((rows["angle"] != 0).any())


def _first_line_length(proposal: ConfigProposal) -> int:
    """Of the predictions, where they are a folder of text."""
    entry = proposal.entry("predictions")
    names = entry.listing([".txt"])[:_FILES_TRIED] if entry.is_folder else []
    return max((len(entry.consult(name).partition(b"\n")[0].split()) for name in names), default=0)
