"""The config keys that these tasks share."""

from typing import Annotated, Literal

from evalpipe.config.study_design import Weighable
from evalpipe.config.values import Keyword, doc

ScoreType = Literal["probability", "logit", "log_probability", "raw"]


class RowSettings(Weighable):
    pinned_keys = Weighable.pinned_keys | {"score_type"}

    score_type: Annotated[ScoreType, Keyword] | None = doc(
        "What the scores are. Default: probability if all lie in [0, 1], else raw."
    )
