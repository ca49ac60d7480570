"""The targets for which a threshold is chosen."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, model_validator

from evalpipe.config.metric_names import as_limit, own_name
from evalpipe.config.values import Model, doc


def _as_metric(word: Any) -> Any:
    return own_name(word) if isinstance(word, str) else word


class OperatingTarget(Model):
    """A target that a threshold is chosen to meet."""

    specificity: float | None = doc("The lowest acceptable specificity.", ge=0, le=1)
    precision: float | None = doc("The lowest acceptable precision.", ge=0, le=1)
    fpr: float | None = doc("The highest acceptable false positive rate.", ge=0, le=1)
    recall: float | None = doc("The lowest acceptable recall.", gt=0, le=1)
    best: Annotated[Literal["f1"], BeforeValidator(_as_metric)] | None = doc(
        "The metric to maximise."
    )

    @property
    def target(self) -> tuple[str, float | None]:
        """A metric and its limit, which is None for the metric named by `best`."""
        if self.best:
            return self.best, None
        return next(iter(self.model_dump(exclude_none=True).items()))

    @model_validator(mode="before")
    @classmethod
    def _with_canonical_names(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        named = {own_name(str(key)): as_limit(value) for key, value in given.items()}
        return named if len(named) == len(given) else given

    @model_validator(mode="after")
    def _has_one(self) -> "OperatingTarget":
        if len(self.model_dump(exclude_none=True)) != 1:
            raise ValueError(
                "an operating point needs exactly one target|Write one target, such as "
                "{specificity: 0.95}."
            )
        return self
