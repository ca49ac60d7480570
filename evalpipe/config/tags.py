"""Tags that say what each config key affects. They go in the field's `Annotated` type."""

from enum import Enum


class Effect(Enum):
    METHOD = "It can change the value of a metric. This holds for every key without a tag."
    ANALYSIS = "It adds results or judges them, and changes the value of no metric."
    INPUT = "It says where data is, or describes a file rather than the test."
    DISPLAY = "It changes only the reports."


METHOD, ANALYSIS, INPUT, DISPLAY = Effect


class IfStated:
    """A second tag: a benchmark fixes this key only if it states the key."""


IF_STATED = IfStated()
