"""HTML to PDF/A-3, with nothing fetched."""

import contextlib
import io
import logging
import re
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from evalpipe.errors import InputError, MachineError, first_line

_PANGO_HINT = (
    "The PDF was not written, because WeasyPrint cannot load Pango ({cause}). "
    "The other outputs were.\n"
    "  Fix: On Debian or Ubuntu, `apt-get install libpango-1.0-0 libpangoft2-1.0-0 "
    "libharfbuzz-subset0`; on macOS, `brew install pango`. Or leave pdf out of --format."
)


class _Log(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.messages.append(record.getMessage())


def to_pdf(
    html: str, attachments: Mapping[str, bytes], issued: datetime
) -> tuple[bytes, list[str]]:
    """The PDF, and warnings about what it could not draw."""
    try:
        with contextlib.redirect_stdout(io.StringIO()):  # it prints its own advice there
            import weasyprint
            from weasyprint.text.fonts import FontConfiguration
            from weasyprint.urls import FatalURLFetchingError, URLFetcher
    except (OSError, ImportError) as error:
        raise MachineError(_PANGO_HINT.format(cause=first_line(error))) from None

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
    logger.addHandler(log)
    try:
        # Without a base, a relative link would be dropped in silence rather than refused.
        document = weasyprint.HTML(string=html, url_fetcher=fetcher, base_url="file:///")
        pdf: bytes = document.write_pdf(
            font_config=FontConfiguration(),
            pdf_variant="pdf/a-3b",
            attachments=files,
            finisher=_without_smoothing,
        )
    except FatalURLFetchingError as error:
        raise InputError(
            "report.logo or report.template",
            f"it links to another file or address ({first_line(error)})",
            "Reports fetch nothing: embed it as a data: URL.",
        ) from None
    finally:
        logger.removeHandler(log)
    return pdf, _warnings(log.messages)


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
