"""Fills in a config for a pose model."""

import re

from evalpipe.init.boxes import fields_per_line, read_as_yolo
from evalpipe.init.proposal import ConfigProposal
from evalpipe.tasks.detection.guess import fill_sources

_BYTES_TRIED = 1 << 16
_FIELDS_OF_A_BOX = 6  # a class, four numbers and a score


def recognises(proposal: ConfigProposal) -> bool:
    truth, predictions = proposal.entry("truth"), proposal.entry("predictions")
    if predictions.ending == ".json" and not predictions.is_folder:
        has_poses = re.search(rb'"keypoints"\s*:\s*\[\s*-?\d', predictions.consult()[:_BYTES_TRIED])
        return bool(has_poses) and (truth.ending != ".json" or b'"keypoints"' in truth.consult())
    if fields_per_line(proposal) <= _FIELDS_OF_A_BOX:
        return False
    boxes = read_as_yolo(proposal, "predictions", "box")
    return boxes is not None and boxes.keypoint_shape is not None


def fill(proposal: ConfigProposal, stated: str | None) -> None:
    why = "the predictions hold keypoints; write detection to score their boxes"
    proposal.guess("task", "keypoints", "" if stated else why)
    fill_sources(proposal, "keypoint")
