"""The config keys of regression."""

from typing import ClassVar

from evalpipe.config.models import Unit, WithoutClasses
from evalpipe.config.tables import TableSettings


class RegressionSettings(WithoutClasses, TableSettings):
    column_roles = frozenset({"value"})
    aggregate: ClassVar[None] = None  # type: ignore[misc]

    unit: Unit = None
