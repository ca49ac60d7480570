import re

import pytest
from pypdf import PdfReader

from evalpipe.model.resources.files import TEMPLATES
from tests.conftest import ROOT
from tests.small_case import write_case

EXTENDS = '{% extends "evalpipe/report.html.j2" %}\n'


@pytest.fixture
def branded(run, write):
    def with_block(content, formats="html"):
        write(
            "project/look/report.html.j2",
            EXTENDS + "{% block sign_off %}" + content + "{% endblock %}",
        )
        return run(
            write_case(write, "declared: {tester: T}\nreport: {template: look}"), formats=formats
        )

    return with_block


def test_a_template_replaces_one_block_and_keeps_the_rest(branded):
    done = branded("<p>Recall is {{ results.metrics.recall.value | figure }}</p>{{ super() }}")
    page = (done.folder / "report.html").read_text(encoding="utf-8")
    assert "Recall is 0.7500" in page and "End of report" in page and "SHA-256" in page


@pytest.mark.parametrize(
    "content",
    [
        "{{ tittle }}",
        "{% if %}",
        "{{ results.__class__.__init__.__globals__ }}",
        "{{ results.to_frame().write_csv('stolen.csv') }}",
        "{{ results.metrics.clear() }}",
        '{% include "../data/truth.csv" %}',
    ],
)
def test_typos_and_escapes_from_the_sandbox_are_errors_with_a_line(branded, content):
    done = branded(content)
    assert (done.codes, done.folder.exists()) == (["invalid_setting"], False)
    assert "report.html.j2 in the template folder, line 2" in done.stderr


@pytest.mark.parametrize(
    "element",
    ['<img src="{}">', '<link rel="attachment" href="{}">', '<a rel="attachment" href="{}">a</a>'],
)
def test_a_linked_file_is_never_embedded(branded, write, element):
    done = branded(element.format(write("private.txt", "private").as_uri()), "pdf")
    assert (done.codes, "data: URL" in done.stderr) == (["invalid_setting"], True)


@pytest.mark.parametrize("content", [None, b"not an image"])
def test_a_missing_or_broken_logo_is_an_error(run, write, content):
    if content:
        write("project/logo.png", content)
    done = run(write_case(write, "report: {logo: logo.png}\n"), formats="html")
    assert (done.status, "logo.png" in done.stderr) == (2, True)


def test_every_block_and_variable_of_1_0_0_still_works(run, write):
    blocks = "head header summary footer contents declared accounting method results failures"
    blocks = f"{blocks} provenance sign_off content".split()
    variables = "{{ manifest.name }}/{{ title }}/{{ language }}/{{ logo }}/{{ on_paper }}"
    variables += "/{{ t.metric('recall') }}/{{ results.metrics.recall.value | figure }}"
    body = "".join(
        f"{{% block {b} %}}{{{{ super() }}}}[{b} {variables}]{{% endblock %}}" for b in blocks
    )
    write("project/look/report.html.j2", EXTENDS + body)
    write("project/look/style.css", "h1 { color: navy }")
    folder = run(
        write_case(write, "report: {template: look, title: T}\n"), formats="html,pdf"
    ).folder
    page = (folder / "report.html").read_text(encoding="utf-8")
    on_screen = re.findall(r"\[(\w+) case/T/en/None/False/Recall/0.7500]", page)
    assert sorted([*on_screen, "footer"]) == sorted(blocks)
    assert "h1 { color: navy }" in page and "prefers-color-scheme" not in page
    first = PdfReader(folder / "report.pdf").pages[0].extract_text()
    assert "[footer" in first and "case/T/en/None/True/Recall/0.7500]" in first


def test_the_docs_list_every_block():
    template = (TEMPLATES / "report.html.j2").read_text(encoding="utf-8")
    docs = (ROOT / "docs/reports.md").read_text(encoding="utf-8")
    assert [
        name for name in re.findall(r"{% block (\w+)", template) if f"`{name}`" not in docs
    ] == []
