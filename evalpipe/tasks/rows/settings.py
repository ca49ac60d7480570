"""The config keys that these tasks share."""

from collections.abc import Iterator
from typing import Annotated

from evalpipe.config.models import Conflict
from evalpipe.config.sources import ScoreType
from evalpipe.config.tables import TableSettings
from evalpipe.config.tags import IF_STATED, INPUT
from evalpipe.config.values import Keyword, doc
from evalpipe.model.roles import Role


class RowSettings(TableSettings):
    score_type: Annotated[Annotated[ScoreType, Keyword] | None, INPUT, IF_STATED] = doc(
        "The kind of scores. Default: probability if all lie in [0, 1], else raw."
    )

    def score_type_of(self, role: Role) -> str | None:
        """As it was stated."""
        return self.models[role].score_type or self.score_type

    def conflicts(self) -> Iterator[Conflict]:
        yield from super().conflicts()
        for key, source in (("truth", self.truth), ("metadata", self.metadata)):
            if source and source.score_type:
                yield Conflict((key, "score_type"), "only a model has scores", "Remove it.")
