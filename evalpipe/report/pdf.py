"""HTML to PDF/A-3, with nothing fetched."""

import contextlib
import io
import logging
import re
from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import cache
from typing import Any
from xml.etree.ElementTree import Element

from evalpipe.model.errors import InputError, MachineError, first_line
from evalpipe.report.fonts import whole_faces

_PANGO_HINT = (
    "The PDF was not written, because WeasyPrint cannot load Pango ({cause}). "
    "The other outputs were.\n"
    "  Fix: On Debian or Ubuntu, `apt-get install libpango-1.0-0 libpangoft2-1.0-0 "
    "libharfbuzz-subset0`; on macOS, `brew install pango`. Or leave pdf out of --format."
)
SHORT_PAGES = 4
_HANGUL = "[\uac00-\ud7a3]"
_WITHIN_KOREAN_WORD = re.compile(rf"(?<={_HANGUL})(?=\S)|(?<=\S)(?={_HANGUL})")
_NOT_PROSE = ("head", "style", "script", "pre", "{http://www.w3.org/2000/svg}svg")


class _Log(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.messages.append(record.getMessage())


@cache
def load_engine() -> tuple[Any, Any]:
    """WeasyPrint's font configuration with our fonts in it, and the style sheet that names them."""
    try:
        with contextlib.redirect_stdout(io.StringIO()):  # it prints its own advice there
            import weasyprint
            from weasyprint.text.fonts import FontConfiguration
    except (OSError, ImportError) as error:
        raise MachineError(_PANGO_HINT.format(cause=first_line(error))) from None
    fonts = FontConfiguration()
    return fonts, weasyprint.CSS(string=whole_faces(), font_config=fonts)


def to_pdf(
    drafts: Sequence[str], attachments: Mapping[str, bytes], issued: datetime
) -> tuple[bytes, list[str]]:
    """The PDF of the first draft that is short enough, or of the last, and its warnings."""
    fonts, faces = load_engine()
    load_engine.cache_clear()  # a template's own fonts must not reach the next report
    import weasyprint
    from weasyprint.urls import FatalURLFetchingError, URLFetcher

    log, logger = _Log(), logging.getLogger("weasyprint")
    fetcher = URLFetcher(allowed_protocols={"data"}, fail_on_errors=True)
    files = [
        weasyprint.Attachment(
            file_obj=io.BytesIO(data),
            name=name,
            created=issued,
            modified=issued,
            relationship="Data",
        )
        for name, data in attachments.items()
    ]
    options = {"pdf_variant": "pdf/a-3b", "attachments": files}
    logger.addHandler(log)
    try:
        for draft in drafts:
            # Without a base, a relative link would be dropped in silence rather than refused.
            source = weasyprint.HTML(string=draft, url_fetcher=fetcher, base_url="file:///")
            _keep_korean_words_whole(source.etree_element)
            document = source.render(fonts, stylesheets=[faces], **options)
            if len(document.pages) <= SHORT_PAGES:
                break
        pdf: bytes = document.write_pdf(finisher=_without_smoothing, **options)
    except FatalURLFetchingError as error:
        raise InputError(
            "report.logo or report.template",
            f"it links to another file or address ({first_line(error)})",
            "Reports fetch nothing, so embed it as a data: URL.",
            "invalid_setting",
        ) from None
    finally:
        logger.removeHandler(log)
    return pdf, _warnings(log.messages)


def _keep_korean_words_whole(element: Element) -> None:
    """WeasyPrint lacks `word-break: keep-all`. Word joiners leave no trace in the PDF's text."""
    if element.tag in _NOT_PROSE:
        return
    if element.tag in ("h1", "h2", "h3"):
        element.set("data-bookmark", "".join(element.itertext()))
    element.text = _joined(element.text)
    for child in element:
        _keep_korean_words_whole(child)
        child.tail = _joined(child.tail)


def _joined(text: str | None) -> str | None:
    return text and _WITHIN_KOREAN_WORD.sub("\u2060", text)


def _without_smoothing(_: object, pdf: Any) -> None:
    """PDF/A forbids asking a viewer to smooth an image. CSS cannot reach those inside an SVG."""
    for part in pdf.objects:
        getattr(part, "extra", {}).pop("Interpolate", None)


def _warnings(messages: list[str]) -> list[str]:
    undrawn = " ".join(message for message in messages if ".notdef" in message)
    codes = sorted({int(code, 16) for code in re.findall(r"U\+([0-9A-Fa-f]{4,6})", undrawn)})
    warnings = [
        f"The PDF lacks an image: {m[:120]}" for m in messages if "Failed to load image" in m
    ]
    if codes:
        shown = ", ".join(f"{chr(code)} (U+{code:04X})" for code in codes[:10])
        warnings.append(
            f"No installed font has {shown}, so the PDF shows boxes there and is not valid PDF/A. "
            "Install a font that has them, such as Noto (fonts-noto-cjk, fonts-noto-core), then "
            "use `evalpipe render`."
        )
    return warnings
