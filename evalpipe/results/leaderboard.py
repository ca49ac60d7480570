"""The record behind leaderboard.json."""

from evalpipe.results.parts import Difference, Part, Value, Verdict


class Standing(Part):
    rank: int
    name: str
    model: str | None
    report_id: str
    verdict: Verdict | None
    metrics: dict[str, Value]
    behind: Difference | None  # the leader minus this run


class Leaderboard(Part):
    task: str
    metric: str
    level: float
    samples: int
    truth_sha256: str
    runs: list[Standing]
