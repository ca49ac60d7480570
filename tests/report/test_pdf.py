import base64
import io
import json
import re
import shutil
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from pypdf import PdfReader

from evalpipe.report import printer
from evalpipe.report.pdf import to_pdf
from tests.conftest import ROOT
from tests.report.pages import on_paper
from tests.small_case import in_new_process, write_case

needs_poppler = pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs poppler-utils")


def test_the_pdf_is_a4_pdfa3_with_attachments_bookmarks_and_page_marks(run, write):
    folder = run(write_case(write, "criteria: [{metric: fn, max: 0}]\n"), formats="pdf").folder
    pdf = PdfReader(folder / "report.pdf")
    assert re.search(rb'pdfaid:part="3"', pdf.root_object["/Metadata"].get_data())
    assert pdf.attachments["config.yaml"] == [(folder / "config.yaml").read_bytes()]
    results = json.loads((folder / "results.json").read_bytes())
    del results["diagnostics"]["mistakes"]  # it lists samples
    assert json.loads(pdf.attachments["results.json"][0]) == results
    assert "1 Results" in [entry.title for entry in pdf.outline if not isinstance(entry, list)]
    texts = [page.extract_text() for page in pdf.pages]
    report_id = re.search(r"\d{8}T\d{6}Z-\w{8}", texts[0]).group()
    for number, (page, text) in enumerate(zip(pdf.pages, texts, strict=True), 1):
        assert [round(float(side)) for side in page.mediabox[2:]] == [595, 842]
        assert f"Page {number} of {len(texts)}" in text and report_id in text
    for expected in ("Fail", "0 of 1 acceptance criterion passed", "0.7500", "Majority baseline"):
        assert expected in texts[0]


@pytest.mark.parametrize(
    ("name", "mode"),
    [("logo.jpg", "CMYK"), ("logo.png", "RGBA"), ("logo.png", "I;16"), ("logo.svg", "RGB")],
)
def test_images_keep_to_pdfa(run, write, name, mode):
    """ISO 19005-3: 6.2.8 forbids smoothing, and 6.2.4.3 CMYK beside an RGB output intent."""
    Image.new(mode, (8, 8)).save(name.replace("svg", "png"))
    if name == "logo.svg":
        link = f"data:image/png;base64,{base64.b64encode(Path('logo.png').read_bytes()).decode()}"
        image = f'<image width="8" height="8" href="{link}"/>'
        write(name, f'<svg xmlns="http://www.w3.org/2000/svg" width="8" height="8">{image}</svg>')
    folder = run(write_case(write, f"report: {{logo: ../{name}}}\n"), formats="pdf").folder
    pdf = PdfReader(folder / "report.pdf")
    parts = [pdf.get_object(number) for number in pdf.xref[0]]
    images = [part for part in parts if isinstance(part, dict) and part.get("/Subtype") == "/Image"]
    assert "/DeviceRGB" in [image["/ColorSpace"] for image in images]
    for image in images:
        assert image["/ColorSpace"] != "/DeviceCMYK" and "/Interpolate" not in image


def test_the_sign_off_never_stands_alone_on_a_page(run, write):
    page = on_paper(run(write_case(write, "declared: {tester: T}\nreport: {length: short}")))
    start, provenance = page.partition("<main>")[0], page[page.index('<h2 id="provenance"') :]
    filler = '<div style="height: 160mm"></div>'  # leaves space for all but the sign-off
    pdf, _ = to_pdf([start + filler + provenance], {}, datetime(2026, 1, 1, tzinfo=UTC))
    first, last = (sheet.extract_text() for sheet in PdfReader(io.BytesIO(pdf)).pages)
    assert "SHA-256" in first and "Results ID" in last and "End of report" in last


def test_korean_needs_no_installed_font_and_other_scripts_are_named(write, monkeypatch):
    monkeypatch.setenv("FONTCONFIG_FILE", str(write("fonts.conf", "<fontconfig/>")))
    write("rows.csv", "label,predicted\n고양이,고양이\n뷁,café\ncafé,café\nก,ก\n")
    write("case.yaml", "task: multiclass\ntruth: rows.csv\npredictions: rows.csv\n")
    done = in_new_process("run", "case.yaml", "--out", "run", "--set", "report.language=ko")
    assert done.returncode == 0, done.stderr
    [warning] = [line for line in done.stderr.splitlines() if "No installed font" in line]
    assert re.findall(r"U\+(\w+)", warning) == ["0E01"] and "Noto" in warning


@needs_poppler
def test_many_classes_and_long_names_stay_on_the_page(run, write):
    rng = np.random.default_rng(0)
    truth = np.arange(3000) % 300
    predicted = np.where(rng.random(3000) < 0.7, truth, rng.integers(0, 300, 3000))
    rows = "".join(f"{a},{b}\n" for a, b in zip(truth, predicted, strict=True))
    write("rows.csv", "label,predicted\n" + rows)
    config = {"task": "multiclass", "truth": "rows.csv", "predictions": "rows.csv"}
    config |= {"classes": [f"{i}{'W' * 70}" for i in range(300)], "intervals": {"resamples": 20}}
    folder = run(config | {"declared": {"model": "f" * 400}}, formats="pdf").folder
    words = subprocess.check_output(["pdftotext", "-bbox", folder / "report.pdf", "-"], text=True)
    right_margin = 595.3 - 17 / 25.4 * 72
    assert max(map(float, re.findall(r'xMax="([\d.]+)"', words))) < right_margin + 2
    assert words.count("<page ") < 25
    assert len((folder / "tables/classes.csv").read_bytes().splitlines()) == 301


@needs_poppler
def test_korean_lines_break_between_words_and_the_text_stays_searchable(run, write):
    words = [chr(0xAC00 + 28 * i) * 6 + "다" for i in range(60)]
    extra = f"declared: {{limitations: {' '.join(words)}}}\nreport: {{language: ko, length: short}}"
    folder = run(write_case(write, extra), formats="pdf").folder
    text = subprocess.check_output(["pdftotext", folder / "report.pdf", "-"], encoding="utf-8")
    assert set(words) <= set(text.split())
    outline = PdfReader(folder / "report.pdf").outline
    assert "1 시험 결과" in [entry.title for entry in outline if not isinstance(entry, list)]


def test_a_second_process_makes_the_first_pdf(monkeypatch):
    monkeypatch.delitem(sys.modules, "weasyprint", raising=False)
    monkeypatch.setattr(printer, "to_pdf", lambda *job: (b"made here", []))
    job = (["<p>끝 end</p>"], {"a.txt": b"a"}, datetime(2026, 1, 1, tzinfo=UTC))
    with printer.printer_ready():
        pdf, _ = printer.start_pdf(*job)()
        assert printer.start_pdf(*job)() == (b"made here", [])
    made = PdfReader(io.BytesIO(pdf))
    assert ("end" in made.pages[0].extract_text(), made.attachments["a.txt"]) == (True, [b"a"])
    with printer.printer_ready():  # where that process fails, this one meets the error itself
        assert printer.start_pdf(['<img src="a.png">'], *job[1:])() == (b"made here", [])


def test_without_pango_the_rest_is_written_and_no_stale_pdf_stays(cli, write, monkeypatch):
    config = write_case(write)
    cli("run", config, "--out", "run")
    assert Path("run/report.pdf").exists()
    no_pango = "import cffi\ndef fail(*a):\n  raise OSError('no library')\ncffi.FFI.dlopen = fail"
    monkeypatch.setenv("PYTHONPATH", f"{write('site/sitecustomize.py', no_pango).parent}:{ROOT}")
    done = in_new_process("run", config, "--out", "run", "--force")
    assert (done.returncode, "libpango" in done.stderr) == (3, True)
    assert Path("run/report.html").exists() and not Path("run/report.pdf").exists()
    assert cli("verify", "run").status == 0
