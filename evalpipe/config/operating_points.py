"""The targets for which a threshold is chosen."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BeforeValidator, model_validator

from evalpipe.config.metric_names import as_limit, own_name
from evalpipe.config.values import Model, doc


def _as_metric(word: Any) -> Any:
    return own_name(word) if isinstance(word, str) else word


class OperatingTarget(Model):
    """A target that a threshold is chosen to meet."""

    counts_objects: ClassVar[bool] = False  # objects lie in images, and have no true negatives

    specificity: float | None = doc("The lowest acceptable specificity.", ge=0, le=1)
    precision: float | None = doc("The lowest acceptable precision.", ge=0, le=1)
    fpr: float | None = doc("The highest acceptable false positive rate.", ge=0, le=1)
    fppi: float | None = doc(
        "For objects: the highest acceptable number of false positives per image.", ge=0
    )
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
        name = self.target[0]
        if self.counts_objects and name in ("specificity", "fpr"):
            raise ValueError(
                f"objects have no true negatives, and so no {name}|"
                "Write {precision: 0.9}, {recall: 0.9}, {fppi: 0.5} or {best: f1}."
            )
        if name == "fppi" and not self.counts_objects:
            raise ValueError("only tasks that detect objects have fppi|Write {fpr: 0.05} instead.")
        return self
