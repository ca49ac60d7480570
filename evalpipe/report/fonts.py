"""The @font-face rules of reports."""

import base64
import io
import logging
from functools import lru_cache
from pathlib import Path

from evalpipe.model.resources.fonts import fallback_font, korean_font, monospace_font

FONTS_GO_HERE = "<style data-fonts></style>"
_ASCII = frozenset(range(0x20, 0x7F))


def whole_faces() -> str:
    """For the PDF, which takes from each file only what it draws."""
    faces = [("evalpipe-mono", monospace_font(), False)]
    for bold in (False, True):
        faces.append(("evalpipe-text", korean_font(bold), bold))
        faces.append(("evalpipe-more", fallback_font(bold), bold))
    return "\n".join(_rule(family, bold, path.as_uri()) for family, path, bold in faces)


def with_fonts(page: str) -> str:
    """An HTML page with just the characters that it uses: whole Korean fonts would add 9 MB."""
    return page.replace(FONTS_GO_HERE, f"<style data-fonts>{cut_faces(page)}</style>", 1)


def cut_faces(text: str) -> str:
    wanted, rules = frozenset(map(ord, text)) | _ASCII, []
    for bold in (False, True):
        rule, covered = _face("evalpipe-text", korean_font(bold), wanted, bold)
        rules.append(rule)
        if rest := frozenset(code for code in wanted - covered if code > 0x7F):
            rules.append(_face("evalpipe-more", fallback_font(bold), rest, bold)[0])
    return "\n".join([*rules, _face("evalpipe-mono", monospace_font(), _ASCII, False)[0]])


@lru_cache(maxsize=128)  # the pages of a suite or a sweep mostly use the same characters
def _face(
    family: str, path: Path, wanted: frozenset[int], bold: bool
) -> tuple[str, frozenset[int]]:
    from fontTools import subset

    logging.getLogger("fontTools").setLevel(logging.ERROR)
    options = subset.Options(hinting=False, layout_features=[], notdef_outline=True, name_IDs=["*"])
    options.drop_tables += ["GSUB", "GPOS", "GDEF", "MATH", "kern", "FFTM"]
    with subset.load_font(str(path), options, dontLoadGlyphNames=True) as font:
        covered = wanted & set(font.getBestCmap())
        if not covered:
            return "", covered
        cutter, file = subset.Subsetter(options), io.BytesIO()
        cutter.populate(unicodes=covered)
        cutter.subset(font)
        font.save(file)
    url = f"data:font/ttf;base64,{base64.b64encode(file.getvalue()).decode()}"
    return _rule(family, bold, url), covered


def _rule(family: str, bold: bool, url: str) -> str:
    return f'@font-face{{font-family:{family};font-weight:{700 if bold else 400};src:url("{url}")}}'
