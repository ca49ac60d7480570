"""The config and services that a task uses to load its inputs."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Generic, cast

from typing_extensions import TypeVar

from evalpipe.config.loading import LoadedConfig
from evalpipe.config.models import Config
from evalpipe.io.storage.store import Memo, Store
from evalpipe.model.findings import Findings
from evalpipe.parallel.executor import Executor

if TYPE_CHECKING:
    import polars as pl

Settings = TypeVar("Settings", bound=Config, default=Config, covariant=True)


@dataclass(frozen=True)
class Job(Generic[Settings]):
    loaded: LoadedConfig
    executor: Executor = field(default_factory=Executor)
    store: Store = field(default_factory=Store)
    memo: Memo = field(default_factory=Memo)  # a sweep keeps the truth here
    is_earlier_run: bool = False  # recomputes a run of an earlier release, which checked less
    truth_ids: list["pl.Series"] = field(default_factory=list)  # as read, scored or not
    folds: "pl.DataFrame | None" = None  # of every sample, as runs/folds.py finds them

    def __post_init__(self) -> None:
        self.store.main_role = self.config.main_role

    @property
    def config(self) -> Settings:
        return cast(Settings, self.loaded.settings)

    @property
    def other_folds(self) -> "pl.Series | None":
        """The ids that `fold` leaves out, as text."""
        if self.folds is None or self.config.fold is None:
            return None
        [name] = self.config.fold.values()
        return self.folds["id"].filter(self.folds["fold"] != name)

    @property
    def findings(self) -> Findings:
        return self.store.findings
