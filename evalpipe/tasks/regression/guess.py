"""Regression and classification share one guess, which chooses the task with the columns."""

from evalpipe.init.proposal import ConfigProposal
from evalpipe.tasks.classification.guess import fill

__all__ = ["fill", "recognises"]


def recognises(proposal: ConfigProposal) -> bool:
    return False  # classification's guess is asked last, and may choose regression
