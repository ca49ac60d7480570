import datetime

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import pkcs12

from tests.commands.test_verify import edit, redo_manifest
from tests.small_case import write_case


@pytest.fixture
def certificate(write, monkeypatch):
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "test key")])
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    made = builder.sign(key, hashes.SHA256())
    locked = serialization.BestAvailableEncryption(b"open sesame")
    write("key.p12", pkcs12.serialize_key_and_certificates(b"k", key, made, None, locked))
    monkeypatch.setenv("EVALPIPE_SIGN_PASSPHRASE", "open sesame")
    return made


def test_a_signature_names_its_certificate_and_survives_no_edit(cli, run, write, certificate):
    folder = run(write_case(write), "--sign", "key.p12", formats="pdf").folder
    done = cli("verify", folder)
    assert done.status == 0
    assert certificate.fingerprint(hashes.SHA256()).hex() in done.stdout
    assert b"open sesame" not in (folder / "manifest.json").read_bytes()

    signed = (folder / "report.pdf").read_bytes()
    middle = len(signed) // 3
    flipped = signed[:middle] + bytes([signed[middle] ^ 1]) + signed[middle + 1 :]
    unsigned = signed[: signed.index(b"%%EOF") + 6]
    for forged in (flipped, signed + b"\n% more\n", unsigned):
        (folder / "report.pdf").write_bytes(forged)
        redo_manifest(folder, "report.pdf")
        done = cli("verify", folder)
        assert (done.status, "the signature is missing or broken" in done.stdout) == (1, True)

    (folder / "report.pdf").write_bytes(signed)
    redo_manifest(folder, "report.pdf")
    edit(folder / "results.json", b'"value": 0.75', b'"value": 0.95')
    assert "results.json is not the one attached" in cli("verify", folder).stdout


def test_a_wrong_passphrase_stops_before_any_work(run, write, certificate, monkeypatch):
    monkeypatch.setenv("EVALPIPE_SIGN_PASSPHRASE", "wrong")
    done = run(write_case(write), "--sign", "key.p12", formats="pdf")
    assert (done.status, done.folder.exists()) == (2, False)
    assert "EVALPIPE_SIGN_PASSPHRASE" in done.stderr


def test_signing_needs_a_pdf(run, write, certificate):
    assert run(write_case(write), "--sign", "key.p12").status == 2
