"""The keys for sampling weights, and for scoring groups of samples such as patients."""

from typing import Annotated, Literal

from evalpipe.config.models import Config
from evalpipe.config.values import Keyword, Label, Model, doc


class Aggregate(Model):
    """Scores each patient, lot or video once, instead of each of its samples."""

    by: Label = doc("A column of the truth or of `metadata`, such as the patient.", ...)
    score: Annotated[Literal["max", "mean"], Keyword] = doc(
        "How to combine the scores of a group's samples.", ...
    )


class Weighable(Config):
    weights: Label | None = doc("A column of sampling weights, in the truth or in `metadata`.")
    aggregate: Aggregate | None = doc(
        "Scores each group of samples once, as in {by: patient, score: max}."
    )

    @property
    def named_columns(self) -> list[str]:
        own = self.weights, self.aggregate.by if self.aggregate else None
        return [*super().named_columns, *filter(None, own)]
