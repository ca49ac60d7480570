"""Fills in a config for a detector of rotated boxes."""

from evalpipe.init.proposal import ConfigProposal
from evalpipe.tasks.detection import guess, guess_points

recognises = guess_points.holds_rotated_boxes


def fill(proposal: ConfigProposal, stated: str | None) -> None:
    proposal.guess("task", "rotated_detection", "")
    proposal.guess("protocol", "dota", "the commonest for rotated boxes; or coco")
    guess.fill(proposal, "rotated_detection")
    if stated is None:
        proposal.guess("task", "rotated_detection", "the files hold rotated boxes")
