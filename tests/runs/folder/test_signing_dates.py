"""Document time-stamps, and signatures whose dates do not fit."""

import io
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import pkcs12
from pyhanko.pdf_utils import generic
from pyhanko.pdf_utils.incremental_writer import IncrementalPdfFileWriter
from pyhanko.sign import signers, timestamps
from pyhanko_certvalidator import ValidationContext

import evalpipe
from evalpipe.runs.folder.signing import SigningKey
from tests.small_case import write_case

pytestmark = pytest.mark.usefixtures("cached_pdfs")


def key_valid_between(first_day, last_day, subject="the lab", usage=None):
    """The days count from today."""
    key = rsa.generate_private_key(65537, 2048)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, subject)])
    start, end = (datetime.now(UTC) + timedelta(days) for days in (first_day, last_day))
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, start, end)
    if usage:
        builder = builder.add_extension(x509.ExtendedKeyUsage([usage]), critical=True)
    certificate, unlocked = builder.sign(key, hashes.SHA256()), serialization.NoEncryption()
    path = Path("key.p12")
    path.write_bytes(pkcs12.serialize_key_and_certificates(b"k", key, certificate, None, unlocked))
    return path


def time_stamped(writer, with_validation_data=False):
    path = key_valid_between(-1, 1, "the clock", x509.ExtendedKeyUsageOID.TIME_STAMPING)
    key = signers.SimpleSigner.load_pkcs12(path)
    clock = timestamps.DummyTimeStamper(key.signing_cert, key.signing_key)
    context = ValidationContext(trust_roots=[key.signing_cert]) if with_validation_data else None
    return signers.PdfTimeStamper(clock).timestamp_pdf(writer, "sha256", context).getvalue()


def writer_of(folder):
    return IncrementalPdfFileWriter(io.BytesIO((folder / "report.pdf").read_bytes()))


@pytest.mark.parametrize("with_validation_data", [False, True])
def test_a_signature_holds_under_a_document_time_stamp(
    project, signed, write, with_validation_data
):
    pdf = time_stamped(writer_of(signed), with_validation_data)
    found = evalpipe.verify(write("stamped.pdf", pdf), data_root=project)
    assert found.ok, found
    assert "time-stamped by 'Common Name: the clock'" in " ".join(found.confirmed)
    assert "the clock" not in " ".join(found.proved)
    assert not evalpipe.verify(write("longer.pdf", pdf + b"\n% more\n"), data_root=project).ok


def test_a_time_stamp_hides_no_change(signed, write):
    writer = writer_of(signed)
    page = writer.find_page_for_modification(0)[0].get_object()
    page["/Rotate"] = generic.NumberObject(90)
    writer.update_container(page)
    found = evalpipe.verify(write("stamped.pdf", time_stamped(writer)))
    assert "added after signing" in " ".join(found.differences)


def test_a_time_stamp_is_no_signature(project, unsigned, write):
    found = evalpipe.verify(
        write("stamped.pdf", time_stamped(writer_of(unsigned))), data_root=project
    )
    assert found.ok and "unsigned" in " ".join(found.confirmed)


def test_run_and_verify_name_an_expired_certificate_and_a_backdated_report(
    cli, run, write, monkeypatch
):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "86400")
    done = run(write_case(write), "--sign", key_valid_between(-9, -2), formats="pdf")
    monkeypatch.delenv("SOURCE_DATE_EPOCH")
    for said in (done.stderr, cli("verify", done.folder).stdout):
        assert "'Common Name: the lab' expired on" in said
        assert "the report is dated 1970-01-02T00:00:00Z, but its signature" in said


def test_only_a_certificate_outside_its_dates_gets_a_warning(signed):
    assert SigningKey(key_valid_between(-1, 1), None).warnings() == []
    assert "is valid only from" in SigningKey(key_valid_between(2, 9), None).warnings()[0]
    assert "dated" not in " ".join(evalpipe.verify(signed).notes)
