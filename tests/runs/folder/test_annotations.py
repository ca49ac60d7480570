"""A PDF editor's text boxes cover a page without changing its text."""

from pypdf import PdfWriter
from pypdf.annotations import FreeText

import evalpipe


def test_a_text_box_over_a_page_is_caught(project, tmp_path):
    writer = PdfWriter(clone_from=project / "unsigned/report.pdf")
    writer.add_annotation(0, FreeText(text="Pass", rect=(40, 600, 400, 720)))
    writer.write(tmp_path / "report.pdf")
    [difference] = evalpipe.verify(tmp_path / "report.pdf", data_root=project).differences
    assert "page 1" in difference and "1 annotation" in difference
