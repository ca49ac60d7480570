"""The record behind a suite's results.json. The index, `compare` and `sweep` use it too."""

from typing import Annotated, Any, Literal

import msgspec

from evalpipe.model.results.lab import PlanFollowed, SetChecks
from evalpipe.model.results.parts import (
    Accounting,
    CriterionResult,
    Difference,
    Finding,
    Input,
    Method,
    Part,
    Value,
    Verdict,
    about,
)
from evalpipe.model.results.record import key_part, state_missing_intervals
from evalpipe.model.results.view import View

Change = Literal["better", "worse", "unclear"]
Sd = Annotated[float | None, about("The standard deviation of `values`, dividing by n - 1.")]
ByRun = Annotated[list[int | float | None], about("One value per run, in the order of `runs`.")]
ByRepeat = Annotated[
    list[float | None], about("With both repeats and folds: each repeat's mean over its folds.")
]


class Mean(Value, kw_only=True):
    """A metric's mean over an item's runs. For a single run, that run's value and interval."""

    sd: Sd
    values: ByRun
    repeat_means: ByRepeat = []


class MeanDifference(Difference, kw_only=True):
    """The mean over an item's runs of the model's value minus a baseline's."""

    sd: Sd
    values: ByRun
    change: Annotated[Change | None, about("What the test says of the model; null if none.")] = None


class MeanComparison(Part):
    """The model against one baseline."""

    metrics: dict[str, MeanDifference]


class SuiteCriterion(CriterionResult, kw_only=True):
    """A criterion over an item's runs. `value` is the mean; `over` is each, mean or each_repeat."""

    sd: Sd
    values: ByRun
    repeat_means: ByRepeat = []
    verdicts: Annotated[
        list[Verdict], about("The outcome of each repeat, or else of each fold, if each is judged.")
    ] = []


class RunError(Part):
    """Why a run could not be evaluated, or does not count."""

    code: Annotated[str, about("A stable name for the kind of error.")]
    message: Annotated[str, about("The error in English. Empty under `report.anonymize`.")] = ""


class RunSummary(Part):
    """One run of an item."""

    repeat: str | None = None
    fold: str | None = None
    folder: Annotated[str | None, about("Its run folder, from the suite's folder.")] = None
    id: Annotated[str | None, about("The id of its results.")] = None
    signature: str | None = None
    accounting: Accounting | None = None
    inputs: list[Input] = []
    findings: Annotated[list[Finding], about("Its warnings and doubts.")] = []
    errors: list[RunError] = []
    same_as: Annotated[str | None, about("An earlier run with the same inputs.")] = None
    test_set: Annotated[SetChecks | None, about("Its checks, without the pairs.")] = None
    plan: PlanFollowed | None = None


class ItemResults(Part):
    """One test item."""

    task: str
    verdict: Verdict | None
    metrics: dict[str, Mean]
    comparisons: dict[str, MeanComparison]
    criteria: list[SuiteCriterion]
    runs: list[RunSummary]
    method: Annotated[Method | None, about("That of its first run that was evaluated.")] = None
    view: View | None = None

    @property
    def open_doubts(self) -> list[Finding]:
        return [finding for run in self.runs for finding in run.findings if finding.is_open_doubt]

    @property
    def errors(self) -> list[RunError]:
        return [error for run in self.runs for error in run.errors]

    @property
    def repeats(self) -> list[str]:
        return list(dict.fromkeys(run.repeat for run in self.runs if run.repeat))

    @property
    def folds(self) -> list[str]:
        return list(dict.fromkeys(run.fold for run in self.runs if run.fold))

    @property
    def main_metrics(self) -> list[str]:
        """Those that criteria judge, and then the headline ones."""
        names = [*(c.metric for c in self.criteria), *(self.method.headline if self.method else ())]
        return [name for name in dict.fromkeys(names) if name in self.metrics]


class SuiteResults(Part):
    """The results of a suite: the same for the same inputs and settings."""

    schema_version: Annotated[int, about("The version of this format.")]
    verdict: Annotated[Verdict | None, about("The outcome of all items; null without criteria.")]
    items: dict[str, ItemResults]

    @property
    def open_doubts(self) -> list[Finding]:
        return [doubt for item in self.items.values() for doubt in item.open_doubts]

    @property
    def errors(self) -> list[RunError]:
        return [error for item in self.items.values() for error in item.errors]

    def to_dict(self) -> dict[str, Any]:
        """The content of results.json."""
        loaded: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(self))
        state_missing_intervals(loaded)
        return loaded

    def to_json(self) -> str:
        """The text of results.json."""
        return msgspec.json.format(msgspec.json.encode(self.to_dict()), indent=1).decode() + "\n"

    def to_flat_dict(self) -> dict[str, float]:
        """Defined values under keys such as `night/map` and `night/map_sd`, and `passed`."""
        flat = {"open_doubts": float(len(self.open_doubts)), "errors": float(len(self.errors))}
        if self.verdict is not None:
            flat["passed"] = float(self.verdict == "pass")
        for name, item in self.items.items():
            for metric, mean in item.metrics.items():
                key = f"{key_part(name)}/{key_part(metric)}"
                numbers = {key: mean.value, f"{key}_sd": mean.sd}
                flat |= {key: value for key, value in numbers.items() if value is not None}
        return flat

    def __repr__(self) -> str:
        verdicts = ", ".join(f"{name}={item.verdict}" for name, item in self.items.items())
        return f"SuiteResults({verdicts}, verdict={self.verdict})"
