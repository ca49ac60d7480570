"""What a task gives the runner, the report, `compare`, `init` and an Evaluator."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any, ClassVar, Generic

import polars as pl
from typing_extensions import TypeVar

from evalpipe.config.loading import LoadedConfig
from evalpipe.config.models import Config
from evalpipe.data.class_map import ClassMap
from evalpipe.data.columns import Columns
from evalpipe.data.job import Job
from evalpipe.init.proposal import ConfigProposal
from evalpipe.metrics.evidence import Evidence, Tables
from evalpipe.metrics.items import Items
from evalpipe.metrics.metric import Catalogue
from evalpipe.model.errors import InputError
from evalpipe.model.results import Accounting, Deviation, Majority, OperatingPoint, ProtocolResult
from evalpipe.model.results.diagnostics import Diagnostics
from evalpipe.model.results.view import View
from evalpipe.model.roles import PREDICTIONS, Role
from evalpipe.registry import task_class

Pictures = dict[str, dict[str, bytes]]  # sample id to {panel: JPEG or PNG bytes}


class Loaded:
    """A task's inputs, read and joined. A task may add whatever its later steps need."""

    batches: Mapping[Role, Any]  # for each model, what `Task.evidence` takes
    columns: Columns
    class_map: ClassMap  # of a task that has classes


S = TypeVar("S", bound=Config, default=Any)
L = TypeVar("L", bound=Loaded, default=Any)
E = TypeVar("E", bound=Evidence, default=Any)
Piece = TypeVar("Piece", default=Any)


@dataclass
class Scored(Generic[L, E]):
    """The inputs, with each model's evidence."""

    job: Job
    inputs: L
    models: dict[Role, E]

    @property
    def evidence(self) -> E:
        return self.models[PREDICTIONS]

    @property
    def baselines(self) -> dict[str, E]:
        return {role.baseline: model for role, model in self.models.items() if role.baseline}


@dataclass
class Description:
    """The settings as they were used. Keys that it leaves out still reach the signature."""

    settings: dict[str, str] = field(default_factory=dict)  # for people
    parameters: dict[str, Any] = field(default_factory=dict)  # what the data settled, as values
    covers: tuple[str, ...] = ()  # config and source keys that `settings` gives by other names
    deviations: list[Deviation] = field(default_factory=list)
    judges: tuple[str, ...] = ()  # keys whose deviations the task finds itself
    follows_protocol: bool = False
    equals_standard: str | None = None  # what its one deviation turns the main metric into

    def by_boundary_iou(self) -> "Description":
        """The metrics keep their names, so a deviation tells that they mean something else."""
        self.settings["overlap"] = "mask_and_boundary"
        self.deviations.append(Deviation("boundary", "false", "true"))
        self.equals_standard = None
        return self


@dataclass(frozen=True)
class Batch:
    """One call of `update`. It is not empty, and its sides and ids are equally long."""

    sides: dict[Role, Any]  # as the caller gave them; no truth where the config names one
    ids: pl.Series | None
    number: int  # from 1

    def place(self, role: Role, index: int | None = None) -> str:
        place = f"{role} (batch {self.number})"
        return place if index is None else f"{place}, index {index}"


class Feed(ABC, Generic[Piece]):
    """How a task takes batches from an Evaluator.

    A feed reduces each batch to a small piece, and in the end joins the pieces into sources in
    memory. The task's own `load` reads those as it reads files, so no check or number can differ
    between them. A feed is made anew after pickling, so it may keep what it has opened.
    """

    pairs_by_position: ClassVar[bool] = False  # whether a file can be paired without ids

    def ids_within(self, batch: Batch) -> pl.Series | None:
        """Ids that the batch itself carries. They serve where the caller gives none."""
        return None

    @abstractmethod
    def reduce(self, batch: Batch) -> Piece:
        """A piece can be pickled, and shares no memory with the caller, who may reuse it."""

    @abstractmethod
    def join(self, pieces: Sequence[Piece], ids: pl.Series | None) -> dict[Role, Any]:
        """The `data` of each side's source. The ids are unique. The pieces must stay unchanged."""


class Task(ABC, Generic[S, L, E]):
    """Only `load`, `pictures` and `layers` read files. `evidence` and `catalogue` are pure."""

    view: ClassVar[View]
    main_metric: ClassVar[str]
    has_layers: ClassVar[bool] = False
    # Those that touch the numbers, beside NumPy and Polars.
    packages: ClassVar[tuple[str, ...]] = ()
    # The module with `recognises` and `fill`. Only `init` imports it.
    guesser: ClassVar[str | None] = None

    def __init__(self, settings: S) -> None:
        self.settings = settings

    @abstractmethod
    def load(self, job: Job[S]) -> L: ...

    @abstractmethod
    def evidence(self, batch: Any) -> E: ...

    @abstractmethod
    def catalogue(self, evidence: E) -> Catalogue: ...

    @abstractmethod
    def restore(self, tables: Tables, classes: list[str], parameters: Mapping[str, Any]) -> E:
        """Evidence from a run folder's tables, with its classes numbered as in `classes`."""

    @abstractmethod
    def account(self, scored: Scored[L, E]) -> Accounting: ...

    def feed(self, loaded: LoadedConfig) -> Feed:
        """How an Evaluator's batches become sources that `load` reads."""
        raise InputError(loaded.place("task"), "this task takes no batches", "Use `evaluate`.")

    def review(self, scored: Scored[L, E]) -> None:
        """Adds findings about what can be scored, but may not be what the user meant."""
        return None

    def view_of(self, scored: Scored[L, E]) -> View:
        """For a task whose words depend on its data."""
        return self.view

    def describe(self, scored: Scored[L, E]) -> Description:
        return Description()

    def diagnose(self, scored: Scored[L, E]) -> Diagnostics:
        return Diagnostics()

    def tables(self, scored: Scored[L, E]) -> Tables:
        return scored.evidence.tables()

    def pictures(self, scored: Scored[L, E], diagnostics: Diagnostics) -> Pictures:
        return {}

    def items(self, tables: Tables, classes: list[str], parameters: Mapping[str, Any]) -> Items:
        """What the explorer shows, from a run folder's tables of the model or of a baseline."""
        return Items.of(tables["samples"].select("sample"))

    def parameters_of(self, baseline: str, parameters: Mapping[str, Any]) -> Mapping[str, Any]:
        """The model's parameters, changed where the config says otherwise for this baseline."""
        sources = self.settings.baselines[baseline], self.settings.predictions
        if not any(source.score_type for source in sources):
            return parameters
        stated = sources[0].score_type or getattr(self.settings, "score_type", None)
        return {**parameters, "scores": stated or "raw"}

    def layers(self, scored: Scored[L, E], sample: int) -> dict[str, bytes]:
        """With `has_layers`: PNGs named truth, predicted or errors, to lay over the photograph."""
        return {}

    def majority(self, evidence: E, metrics: list[str]) -> Majority | None:
        return None

    def operating_points(self, evidence: E) -> list[OperatingPoint]:
        return []

    def protocols(self, scored: Scored[L, E]) -> dict[str, ProtocolResult]:
        return {}

    @classmethod
    def recognises(cls, proposal: ConfigProposal) -> bool:
        """Whether `init` should take the files for this task's when the user names none."""
        return cls.guesser is not None and import_module(cls.guesser).recognises(proposal)

    @classmethod
    def guess(cls, proposal: ConfigProposal, stated: str | None) -> None:
        """Fills in the config. Where no task is stated, it may choose one of its kind."""
        if cls.guesser is None:
            proposal.guess("task", stated, "")
        else:
            import_module(cls.guesser).fill(proposal, stated)


def task_for(settings: Config) -> Task:
    task: Task = task_class(settings.task)(settings)
    return task
