"""The config keys of measurements."""

from typing import ClassVar

from evalpipe.config.models import Unit, WithoutClasses
from evalpipe.config.sources import SourceField
from evalpipe.config.values import doc
from evalpipe.model.roles import Role


class MeasurementSettings(WithoutClasses):
    main_role = Role("values")
    column_roles = frozenset({"value"})
    truth: ClassVar[None] = None  # type: ignore[misc, assignment]
    predictions: ClassVar[None] = None  # type: ignore[misc, assignment]
    training_set: ClassVar[None] = None  # type: ignore[misc]
    check_test_set: ClassVar[None] = None  # type: ignore[misc]
    input_columns: ClassVar[list[str]] = []  # type: ignore[misc]

    values: SourceField = doc("The measured values, with one per row.", ...)
    unit: Unit = None
    warmup: int = doc(
        "The number of rows to leave out at the start of each log.", 0, ge=0, le=10**12
    )
    higher_is_better: bool | None = doc(
        "Whether high values are good. Default: only for a rate, such as fps or images/s."
    )
