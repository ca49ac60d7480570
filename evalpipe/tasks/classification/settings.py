"""The config keys of the binary and multi-class tasks."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import BeforeValidator, Field

from evalpipe.config.models import Conflict, Limit, OnlyClasses
from evalpipe.config.operating_points import OperatingTarget
from evalpipe.config.tags import ANALYSIS, IF_STATED
from evalpipe.config.values import Label, as_list, doc
from evalpipe.model import limits
from evalpipe.model.roles import Role
from evalpipe.tasks.rows.settings import RowSettings

Prevalences = Annotated[
    list[Annotated[Limit, Field(ge=1e-9, le=1 - 1e-9)]],
    BeforeValidator(as_list, json_schema_input_type=list[float | str] | float | str),
]
Ranks = Annotated[
    list[Annotated[int, Field(ge=1, le=limits.CLASSES)]],
    BeforeValidator(as_list, json_schema_input_type=list[int] | int),
]


class ClassificationSettings(RowSettings):
    @property
    def has_grades(self) -> bool:
        return False

    def threshold_of(self, role: Role) -> float | None:
        """As it was stated."""
        return None


class BinarySettings(ClassificationSettings):
    source_keys = frozenset({"score_type", "threshold"})

    positive: Label | None = doc("The positive class. Needed unless labels are 0/1 or false/true.")
    threshold: float | None = doc(
        "Positive when score >= threshold. Default: 0.5, and none for raw scores."
    )
    operating_points: Annotated[list[OperatingTarget], ANALYSIS] = doc(
        "Targets to find a threshold for, such as {specificity: 0.95} or {best: f1}.", []
    )
    prevalence: Annotated[Prevalences, ANALYSIS] = doc(
        "Prevalences at which to report the positive and negative predictive values.", []
    )

    def threshold_of(self, role: Role) -> float | None:
        own = self.models[role].threshold
        return self.threshold if own is None else own

    @property
    def targets(self) -> list[tuple[str, float | None]]:
        return [point.target for point in self.operating_points]


class MulticlassSettings(ClassificationSettings):
    source_keys = frozenset({"cuts", "score_type"})

    top_k: Annotated[Ranks | None, ANALYSIS, IF_STATED] = doc(
        "The k of top-k accuracy. Default: [1, 5], or [1] for up to five classes."
    )
    class_weights: dict[Label, Annotated[float, Field(ge=0)]] | None = doc(
        "Weights for the `_weighted` averages. Default: support."
    )
    only_classes: OnlyClasses = None
    ordered: bool = doc("Whether the classes are ordered grades, in the order of `classes`.", False)

    @property
    def has_grades(self) -> bool:
        return self.ordered

    def conflicts(self) -> Iterator[Conflict]:
        yield from super().conflicts()
        if self.ordered and self.only_classes:
            yield Conflict(
                ("only_classes",),
                "a scale with grades left out has no distances",
                "Remove `ordered` or `only_classes`.",
            )
        for role, source in self.models.items():
            if source.cuts and not (self.ordered and self.classes):
                path = ("baselines", role.baseline) if role.baseline else ("predictions",)
                yield Conflict(
                    (*path, "cuts"),
                    "`cuts` needs a scale of grades",
                    "Set `ordered: true`, and list the grades in `classes`.",
                )
        for key, other in (("truth", self.truth), ("metadata", self.metadata)):
            if other and other.cuts:
                yield Conflict((key, "cuts"), "only a model's output is cut", "Remove `cuts`.")
