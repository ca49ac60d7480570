"""The config keys of every task whose samples are the rows of a table or an array."""

from typing import Annotated, Literal

from evalpipe.config.models import OnMissing
from evalpipe.config.study_design import Weighable
from evalpipe.config.values import Keyword, doc


class TableSettings(Weighable):
    on_missing: OnMissing = "error"
    pair_by: Annotated[Literal["position"], Keyword] | None = doc(
        "`position` pairs rows in their order, even if one side has ids. Default: by id, or by "
        "position where neither side has any."
    )
