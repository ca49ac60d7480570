"""What a test plan says about a run. planning.py works it out, and the plan's pages print it."""

from dataclasses import dataclass

from evalpipe.config.models import Config, Criterion
from evalpipe.model.results import Accounting, Finding, Method
from evalpipe.model.results.lab import SetChecks


@dataclass(frozen=True)
class PlannedCriterion:
    stated: Criterion
    min: float | None
    max: float | None
    method: str | None  # of its interval
    needed: int | None = None  # independent units, for 80% power
    is_approximate: bool = False
    counted: str = "samples"
    available: int | None = None  # in the test set; for `each`, in the smallest class or slice


@dataclass(frozen=True)
class PlannedRun:
    config: Config
    wording: str
    method: Method
    criteria: list[PlannedCriterion]
    inputs: dict[str, str]  # the digest of each, by role
    accounting: Accounting | None  # None without a truth
    classes: dict[str, int]
    slices: dict[str, dict[str, int]]
    checks: SetChecks | None
    findings: list[Finding]
