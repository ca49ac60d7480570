"""The keys that say how the samples stand for a population: their weights, and their patients."""

from typing import Annotated, Literal

from evalpipe.config.models import Config
from evalpipe.config.values import Keyword, Label, Model, doc


class Aggregate(Model):
    """Scores whole patients, lots or videos in place of their samples."""

    by: Label = doc("A column of the truth or of `metadata`, such as the patient.", ...)
    score: Annotated[Literal["max", "mean"], Keyword] = doc(
        "Which of its samples' scores it takes.", ...
    )


class Weighable(Config):
    weights: Label | None = doc("A column of sampling weights, in the truth or in `metadata`.")
    aggregate: Aggregate | None = doc("Score each patient once, as {by: patient, score: max}.")

    @property
    def named_columns(self) -> list[str]:
        own = self.weights, self.aggregate.by if self.aggregate else None
        return [*super().named_columns, *filter(None, own)]
