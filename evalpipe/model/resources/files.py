"""Where the templates and configs are: inside a wheel, or beside the package in a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[2]
_ROOT = _PACKAGE / "shipped" if (_PACKAGE / "shipped").is_dir() else _PACKAGE.parent

TEMPLATES = _ROOT / "templates"
BENCHMARKS = _ROOT / "configs" / "benchmarks"
EXAMPLES = _ROOT / "configs" / "examples"
