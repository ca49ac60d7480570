"""Evaluate classification and vision models from a YAML file.

Only the names listed here are public. They load on first use, so the command starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from evalpipe.model.errors import DoubtWarning, InputError, MachineError
from evalpipe.version import __version__

if TYPE_CHECKING:
    from evalpipe.api.evaluator import Evaluator
    from evalpipe.api.run import evaluate, load_config
    from evalpipe.api.verify import verify
    from evalpipe.metrics.custom import CustomMetric
    from evalpipe.model.results import Results
    from evalpipe.model.results.suite import SuiteResults

__all__ = [
    "CustomMetric",
    "DoubtWarning",
    "Evaluator",
    "InputError",
    "MachineError",
    "Results",
    "SuiteResults",
    "__version__",
    "evaluate",
    "load_config",
    "verify",
]

_HOMES = {
    "CustomMetric": "metrics.custom",
    "Evaluator": "api.evaluator",
    "Results": "model.results",
    "SuiteResults": "model.results.suite",
    "evaluate": "api.run",
    "load_config": "api.run",
    "verify": "api.verify",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'evalpipe' has no attribute {name!r}")
    return getattr(import_module(f"evalpipe.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return list(__all__)
