"""The fonts that reports carry, from packages that are found but never imported."""

from importlib.util import find_spec
from pathlib import Path

from evalpipe.model.errors import MachineError
from evalpipe.model.resources.font_sources import CARRIED_IN, SOURCES


def korean_font(bold: bool = False) -> Path:
    """NanumGothic, which has all 11,172 Hangul syllables."""
    return _file("NanumGothicBold.ttf" if bold else "NanumGothic.ttf")


def fallback_font(bold: bool = False) -> Path:
    """DejaVu Sans, for the accented Latin letters and the symbols that NanumGothic lacks."""
    return _file("DejaVuSans-Bold.ttf" if bold else "DejaVuSans.ttf")


def monospace_font() -> Path:
    return _file("DejaVuSansMono.ttf")


def _file(name: str) -> Path:
    """In a checkout that was never built, the font comes from its source package."""
    for package, folder in ((CARRIED_IN, ""), SOURCES[name]):
        spec = find_spec(package)
        for home in (spec and spec.submodule_search_locations) or ():
            if (path := Path(home, folder, name)).is_file():
                return path
    raise MachineError(f"The font {name} is missing.\n  Fix: Install evalpipe again.")
