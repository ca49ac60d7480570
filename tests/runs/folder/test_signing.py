import io
import shutil
import sys
from pathlib import Path

import pytest
from pypdf import PdfReader

import evalpipe
from tests.api.test_verify import edit
from tests.refusals import assert_refused
from tests.runs.folder.forging import PASSPHRASE, cover_up, make_key, signed_again
from tests.small_case import write_case


@pytest.fixture
def fingerprint(monkeypatch):
    monkeypatch.setenv("EVALPIPE_SIGN_PASSPHRASE", PASSPHRASE)
    return make_key(Path("key.p12"), "another key")


@pytest.mark.usefixtures("cached_pdfs")
def test_a_signature_names_its_certificate_and_survives_no_edit(cli, run, write, fingerprint):
    folder = run(write_case(write), "--sign", "key.p12", formats="pdf").folder
    done = cli("verify", folder)
    assert (done.status, fingerprint in done.stdout) == (0, True)
    assert PASSPHRASE.encode() not in (folder / "manifest.json").read_bytes()

    signed = (folder / "report.pdf").read_bytes()
    middle = len(signed) // 3
    flipped = signed[:middle] + bytes([signed[middle] ^ 1]) + signed[middle + 1 :]
    unsigned = signed[: signed.index(b"%%EOF") + 6]
    for forged in (flipped, signed + b"\n% more\n", unsigned):
        (folder / "report.pdf").write_bytes(forged)
        cover_up(folder)
        done = cli("verify", folder)
        assert (done.status, "the signature is missing or broken" in done.stdout) == (1, True)

    (folder / "report.pdf").write_bytes(signed)
    cover_up(folder)
    edit(folder / "results.json", b'"value": 0.75', b'"value": 0.95')
    assert "results.json is not the one attached" in cli("verify", folder).stdout


def test_the_signed_manifest_is_attached_as_pdf_a_3_asks(signed):
    pdf = PdfReader(io.BytesIO((signed / "report.pdf").read_bytes()))
    assert pdf.root_object.get("/Version", "/1.7") == "/1.7"
    names = pdf.root_object["/Names"]["/EmbeddedFiles"]["/Names"]
    assert names[::2] == ["config.yaml", "manifest.json", "results.json"]
    spec = names[3].get_object()
    assert names[3] in pdf.root_object["/AF"] and spec["/AFRelationship"] == "/Data"
    assert spec["/EF"]["/F"]["/Subtype"] == "/application/json"
    assert "/ModDate" in spec["/EF"]["/F"]["/Params"]


@pytest.mark.usefixtures("cached_pdfs")
def test_attachments_replaced_under_a_second_signature_are_not_the_first_signers(
    signed, fingerprint
):
    forged = (signed / "config.yaml").read_bytes() + b"# approved\n"
    (signed / "config.yaml").write_bytes(forged)
    pdf = signed / "report.pdf"
    pdf.write_bytes(signed_again(pdf.read_bytes(), "key.p12", {"config.yaml": forged}))
    cover_up(signed)
    for target in (signed, pdf):
        found = evalpipe.verify(target)
        assert [d for d in found.differences if "the lab" in d and "after signing" in d]
        assert fingerprint in " ".join(found.notes)
        assert "the lab" not in " ".join(found.confirmed + found.proved)


def test_a_second_signature_alone_lists_both_signers(project, signed, fingerprint):
    Path("both.pdf").write_bytes(signed_again((signed / "report.pdf").read_bytes(), "key.p12"))
    found = evalpipe.verify("both.pdf", data_root=project)
    assert found.ok and "the lab' and 'Common Name: another key" in found.conclusion


@pytest.mark.parametrize("kind", ["signed", "unsigned"])
def test_a_pdf_verifies_from_its_attachments_alone(cli, project, kind):
    shutil.copy(project / kind / "report.pdf", "received.pdf")
    for side in ("truth", "predicted"):
        shutil.copytree(project / side, f"data/{side}")
    done = cli("verify", "received.pdf", "--data-root", "data")
    assert done.status == 0, done.stdout
    assert "the pages: they were not compared" in done.stdout.splitlines()[-1]
    assert ("the lab" in done.stdout) == (kind == "signed")
    assert cli("verify", "received.pdf", "--data-root", "nowhere").status == 2

    shutil.copy("data/truth/a.png", "data/predicted/a.png")
    done = cli("verify", "received.pdf", "--data-root", "data")
    assert (done.status, "predictions: data/predicted" in done.stdout) == (1, True)
    assert "has changed" in done.stdout and "metrics.miou.value" in done.stdout


@pytest.mark.usefixtures("cached_pdfs")
def test_an_unsigned_pdf_needs_no_pyhanko_and_a_signed_one_says_so(signed, unsigned, monkeypatch):
    monkeypatch.setattr("evalpipe.runs.folder.signing.can_sign", lambda: False)
    assert evalpipe.verify(unsigned).ok
    assert "'sign' extra" in evalpipe.verify(signed).unchecked[0]


@pytest.mark.parametrize("content", [b"", b"%PDF-1.7 and no more", b"id,label\n"])
def test_a_file_that_is_no_report_is_refused(cli, write, content):
    done = cli("verify", write("report.pdf", content))
    assert_refused(done, "invalid_run", "report.pdf")


def test_without_pango_no_page_claims_a_signature(run, write, fingerprint, monkeypatch):
    monkeypatch.setitem(sys.modules, "weasyprint", None)
    done = run(write_case(write), "--sign", "key.p12", formats="html,pdf")
    assert (done.status, b"another key" in (done.folder / "report.html").read_bytes()) == (3, False)
    found = evalpipe.verify(done.folder)
    assert found.ok and "report.pdf is missing" in found.notes[0]


def test_a_wrong_passphrase_stops_before_any_work(run, write, fingerprint, monkeypatch):
    monkeypatch.setenv("EVALPIPE_SIGN_PASSPHRASE", "wrong")
    done = run(write_case(write), "--sign", "key.p12", formats="pdf")
    assert (done.status, done.folder.exists()) == (2, False)
    assert "EVALPIPE_SIGN_PASSPHRASE" in done.stderr


def test_signing_needs_a_pdf(run, write, fingerprint):
    assert run(write_case(write), "--sign", "key.p12").status == 2
