"""The record behind sweep.json."""

from msgspec import Struct

from evalpipe.model.results import CriterionResult
from evalpipe.model.results.leaderboard import Leaderboard
from evalpipe.model.results.parts import Difference, Finding, Value, Verdict


class Checkpoint(Struct):
    name: str
    path: str
    sha256: str
    signature: str
    metrics: dict[str, Value]
    verdict: Verdict | None
    criteria: list[CriterionResult]
    findings: list[Finding]
    behind: Difference | None  # the best minus this one


class Unscored(Struct):
    name: str
    path: str
    error: str


class Sweep(Struct):
    metric: str
    best: str
    runs: list[Checkpoint]  # in the natural order of their names
    unscored: list[Unscored]
    ranking: Leaderboard
