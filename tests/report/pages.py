"""Reads what a report says."""

import re
from html import unescape

from evalpipe.report.outputs import Look, pdf_drafts
from evalpipe.runs.folder.run_folder import RunFolder


def text_of(html):
    """The words of a page, with a bar between the cells of a row."""
    html = re.sub(r"<(style|script|svg)\b.*?</\1>", "", html, flags=re.S)
    html = re.sub(r"</t[dh]>", " | ", re.sub("</?code>", "", html))
    return " ".join(unescape(re.sub(r"<[^>]+>", " ", html)).split())


def read(done, name="report.html"):
    assert done.folder.is_dir(), done.stderr
    return (done.folder / name).read_text(encoding="utf-8-sig")


def on_paper(done, language="en"):
    """The HTML that the PDF would be laid out from, which is quick to make."""
    return pdf_drafts(RunFolder.open(done.folder), Look(language))[0]


def first_page(done):
    return text_of(re.search(r'<section class="first.*?</section>', read(done), re.S)[0])


def topic_html(done, name):
    return re.search(rf'<h[23] id="{name}">.*?(?=<h[23] )', read(done), re.S)[0]


def topic(done, name):
    return text_of(topic_html(done, name))


def topics(html):
    """The ids of the sections and subsections."""
    return re.findall(r'<h[23] id="(\w+)"', html)
