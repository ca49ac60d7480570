"""Edits that cover their own tracks, and keys to sign with."""

import datetime
import hashlib
import io
import json

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import pkcs12

from evalpipe.runs.folder.manifest import report_id

PASSPHRASE = "open sesame"


def make_key(path, subject):
    key = rsa.generate_private_key(65537, 2048)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, subject)])
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    made = builder.sign(key, hashes.SHA256())
    locked = serialization.BestAvailableEncryption(PASSPHRASE.encode())
    path.write_bytes(pkcs12.serialize_key_and_certificates(b"k", key, made, None, locked))
    return made.fingerprint(hashes.SHA256()).hex()


def signed_again(pdf, key, replacing=None):
    """With a second signature, after replacing these attachments in the same update."""
    from pyhanko.pdf_utils import generic
    from pyhanko.pdf_utils.incremental_writer import IncrementalPdfFileWriter
    from pyhanko.sign import signers

    writer = IncrementalPdfFileWriter(io.BytesIO(pdf))
    for item in list(writer.root["/Names"]["/EmbeddedFiles"]["/Names"])[1::2]:
        spec = item.get_object()
        if data := (replacing or {}).get(spec["/UF"]):
            spec["/EF"]["/F"] = writer.add_object(generic.StreamObject(stream_data=data))
            writer.update_container(spec)
    signer = signers.SimpleSigner.load_pkcs12(key, passphrase=PASSPHRASE.encode())
    return signers.sign_pdf(writer, signers.PdfSignatureMetadata("Second"), signer).getvalue()


def edit_json(path, change):
    tree = json.loads(path.read_bytes())
    change(tree)
    path.write_text(json.dumps(tree, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


def cover_up(folder):
    """Redoes every digest and the report id, and drops the lines of files that are gone."""

    def redo(manifest):
        names = [name for name in manifest["outputs"] if (folder / name).is_file()]
        manifest["outputs"] = {
            name: hashlib.sha256((folder / name).read_bytes()).hexdigest() for name in names
        }
        if "results.json" in names:
            issued = datetime.datetime.fromisoformat(manifest["issued"])
            manifest["report_id"] = report_id(issued, (folder / "results.json").read_bytes(), {})

    edit_json(folder / "manifest.json", redo)


def claim_release(folder, release):
    edit_json(folder / "manifest.json", lambda tree: tree["versions"].update(evalpipe=release))
