"""The records behind leaderboard.json and sweep.json."""

from typing import Literal

from msgspec import Struct

from evalpipe.model.results.parts import CriterionResult, Difference, Finding, Part, Value, Verdict
from evalpipe.model.results.suite import Mean, MeanDifference, SuiteResults
from evalpipe.model.results.view import View


class Standing(Part):
    rank: int
    name: str
    model: str | None
    report_id: str
    verdict: Verdict | None
    metrics: dict[str, Value]
    behind: Difference | None  # the leader minus this run
    doubts: list[Finding] = []  # those not accepted
    lacking: int = 0  # how many fewer samples it scored than the leader; if any, it has no `behind`
    relabelled: int | None = None  # if its truth is not the leader's: how many samples differ
    ahead_of: dict[str, Difference] = {}  # this run minus each lower one that it was tested against
    better_than: list[str] = []  # those of them for which the test is significant


class Leaderboard(Part):
    task: str
    metric: str
    level: float
    samples: int  # under `aggregate`, the units that they make
    truth_sha256: str
    runs: list[Standing]
    view: View | None = None
    aggregated_by: str | None = None

    @property
    def shown_as(self) -> View:
        assert self.view is not None
        return self.view

    @property
    def doubts(self) -> dict[str, list[Finding]]:
        return {run.name: run.doubts for run in self.runs}

    @property
    def is_adjusted(self) -> bool:
        """With several tests Holm's p-value decides, which a plain interval could contradict."""
        return sum(bool(run.behind and run.behind.p_holm is not None) for run in self.runs) > 1

    def standing_of(
        self, run: Standing
    ) -> Literal["best", "tied", "worse", "untested", "incomplete"]:
        leader = self.runs[0]
        if run is leader or run.lacking:
            return "incomplete" if run.lacking else "best"
        if run.behind is None or run.behind.p_holm is None:
            return "untested"
        return "worse" if run.name in leader.better_than else "tied"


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


class Step(Part):
    """One metric of one item in one release."""

    mean: Mean
    change: MeanDifference | None = None  # this release minus the one before it
    relabelled: int | None = None  # if the truth changed in between: how many samples differ
    not_comparable: str | None = None  # why there is no `change`


class History(Part):
    """Releases of a suite, in the order in which they were named."""

    suites: dict[str, SuiteResults]
    items: dict[str, dict[str, dict[str, Step]]]  # by item, metric and release

    @property
    def doubts(self) -> dict[str, list[Finding]]:
        return {name: suite.open_doubts for name, suite in self.suites.items()}
