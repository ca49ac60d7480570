"""The config keys that these tasks share."""

from typing import Annotated, Literal

from evalpipe.config.study_design import Weighable
from evalpipe.config.tags import IF_STATED, INPUT
from evalpipe.config.values import Keyword, doc

ScoreType = Literal["probability", "logit", "log_probability", "raw"]


class RowSettings(Weighable):
    score_type: Annotated[Annotated[ScoreType, Keyword] | None, INPUT, IF_STATED] = doc(
        "What the scores are. Default: probability if all lie in [0, 1], else raw."
    )
