"""The record behind leaderboard.json."""

from evalpipe.model.results.parts import Difference, Finding, Part, Value, Verdict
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
    def is_adjusted(self) -> bool:
        """With several tests Holm's p-value decides, which a plain interval could contradict."""
        return sum(bool(run.behind and run.behind.p_holm is not None) for run in self.runs) > 1
