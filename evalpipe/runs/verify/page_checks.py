"""Reads the text of a report's pages, and checks the report id and the verdict that they show."""

import io
import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from html.parser import HTMLParser
from typing import Any, get_args

from evalpipe.config.report import Language
from evalpipe.model.errors import counted
from evalpipe.model.wording import words
from evalpipe.runs.folder.run_folder import HTML, PDF, Folder
from evalpipe.runs.verify.pdf_checks import quiet_pypdf

_REPORT_ID = re.compile(r"\d{8}T\d{6}Z-[0-9a-f]{8}")
_CSS_CONTENT = re.compile(r"""\bcontent\s*:([^;}]*)""")
# Reports that are already issued keep these titles, however later ones are worded.
_TITLES = {
    "pass": ("Pass", "합격"),
    "fail": ("Fail", "불합격"),
    "inconclusive": ("Inconclusive", "판정 보류"),
    "none": ("No verdict", "판정 없음"),
}


@dataclass
class PdfPage:
    text: str = ""  # without white space, which depends on where lines break
    pieces: list[tuple[str, float]] = field(default_factory=list)  # each with its font size
    annotations: int = 0  # text boxes, stamps and the like, which are drawn over the text


def pdf_pages(pdf: bytes) -> list[PdfPage] | None:
    """None for a PDF that cannot be read."""
    from pypdf import PdfReader

    def collect(text: str, page_matrix: Any, text_matrix: Any, _: Any, size: float) -> None:
        scale = math.hypot(*page_matrix[:2]) * math.hypot(*text_matrix[:2])
        pages[-1].pieces += [(line, round(size * scale, 1)) for line in text.splitlines()]

    pages: list[PdfPage] = []
    try:
        with quiet_pypdf():
            for page in PdfReader(io.BytesIO(pdf)).pages:
                marks = (mark.get_object() for mark in page.annotations or ())
                pages.append(PdfPage(annotations=sum(map(_is_drawn_over_page, marks))))
                pages[-1].text = _squeezed(page.extract_text(visitor_text=collect))
    except Exception:  # a damaged PDF fails in more ways than can be listed
        return None
    return pages or None


def _is_drawn_over_page(annotation: Any) -> bool:
    """Reports have links, and signatures are checked separately. A popup belongs to a comment."""
    is_signature = annotation.get("/Subtype") == "/Widget" and (
        annotation.get_inherited("/FT") == "/Sig"
    )
    return not is_signature and annotation.get("/Subtype") not in ("/Link", "/Popup")


def report_ids(text: str) -> list[str]:
    return _REPORT_ID.findall(text)


def pdf_differences(pages: list[PdfPage], run: Folder) -> Iterator[str]:
    """Every page has the report id in its footer, and the first page states the verdict."""
    report_id = run.manifest.report_id
    # An amended report also names the one that it replaces.
    known = {report_id, *report_ids(str(run.config.to_dict()))}
    for number, page in enumerate(pages, 1):
        if page.annotations:
            yield (
                f"page {number} of {PDF} has {counted(page.annotations, 'annotation')}, such as a "
                "text box or a stamp, that the report was not issued with"
            )
        if report_id in page.text:
            continue
        if others := [other for other in report_ids(page.text) if other not in known]:
            yield f"page {number} of {PDF} is from report {others[0]}, not from {report_id}"
        elif not run.config.settings.report.template:  # a template may have its own footer
            yield f"page {number} of {PDF} does not show the report id {report_id}"
    if run.config.settings.report.template and all(report_id not in p.text for p in pages):
        yield f"{PDF} does not show the report id {report_id}"

    # The verdict is printed larger than the outcomes of single criteria. A template may add a
    # cover.
    titles: list[tuple[float, str]] = []
    for page in pages if run.config.settings.report.template else pages[:1]:
        titles += [(size, v) for text, size in page.pieces if (v := _verdict_titled(text))]
    largest = max((size for size, _ in titles), default=0)
    yield from _verdict_differences(
        PDF, {verdict for size, verdict in titles if size == largest}, run
    )


def html_differences(html: bytes, run: Folder) -> Iterator[str]:
    """The verdict comes before the outcomes of single criteria."""
    lines = text_lines(HTML, html)
    if not any(run.manifest.report_id in line for line in lines):
        yield f"{HTML} does not show the report id {run.manifest.report_id}"
    titles = filter(None, map(_verdict_titled, lines))
    yield from _verdict_differences(HTML, {first} if (first := next(titles, None)) else set(), run)


def added_verdicts(name: str, own: bytes, built_in: bytes, run: Folder) -> list[str]:
    """The lines that a template adds to a page and that hold the word for another verdict."""
    recorded = run.results.verdict or "none"
    others = "|".join(
        re.escape(title)
        for verdict in ("pass", "fail", "inconclusive")
        for title in _titles()[verdict]
        if verdict != recorded
    )
    pattern = re.compile(rf"(?<!\w)({others})(ed|es|s)?(?![a-z])", re.IGNORECASE)
    added = Counter(text_lines(name, own)) - Counter(text_lines(name, built_in))
    return [line for line in added if pattern.search(line)]


def text_lines(name: str, page: bytes) -> list[str]:
    """A page's lines. For HTML, the visible text, including what style sheets insert."""
    text = page.decode(errors="replace")
    if name != HTML:
        return text.splitlines()
    parser = _VisibleText()
    parser.feed(text)
    parser.close()
    return parser.lines


class _VisibleText(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.lines: list[str] = []

    def handle_data(self, data: str) -> None:
        if self.cdata_elem == "style":
            self.lines += [f"content:{value}" for value in _CSS_CONTENT.findall(data)]
        elif self.cdata_elem is None and data.strip():
            self.lines.append(" ".join(data.split()))


def _verdict_differences(name: str, shown: set[str], run: Folder) -> Iterator[str]:
    recorded = run.results.verdict or "none"
    if wrong := sorted(shown - {recorded}):
        yield f"{name} shows the verdict '{wrong[0]}', but the recorded verdict is '{recorded}'"
    elif not shown:
        yield f"{name} does not show the recorded verdict, '{recorded}'"


def _verdict_titled(text: str) -> str | None:
    """The verdict whose title is exactly this text, if any."""
    return _verdicts_by_title().get(_squeezed(text).casefold())


@cache
def _verdicts_by_title() -> dict[str, str]:
    return {_squeezed(t).casefold(): verdict for verdict, ts in _titles().items() for t in ts}


def _titles() -> dict[str, set[str]]:
    today = [words(language, "report")["verdict_titles"] for language in get_args(Language)]
    return {v: {*titles, *(table[v] for table in today)} for v, titles in _TITLES.items()}


def _squeezed(text: str) -> str:
    return "".join(text.replace("\u2060", "").split())
