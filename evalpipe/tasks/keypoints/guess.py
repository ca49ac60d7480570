"""Fills in a config for a pose model."""

from evalpipe.init.proposal import ConfigProposal
from evalpipe.tasks.detection import guess, guess_points

recognises = guess_points.predicts_poses


def fill(proposal: ConfigProposal, stated: str | None) -> None:
    guess.fill(proposal, "keypoints")
    if stated is None:
        why = "the predictions hold keypoints; write detection to score their boxes"
        proposal.guess("task", "keypoints", why)
