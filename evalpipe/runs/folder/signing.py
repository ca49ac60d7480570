"""Signs the PDF with a PKCS#12 key, and checks such a signature. Needs the `sign` extra."""

import io
import logging
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from evalpipe.config.paths import for_display
from evalpipe.model.errors import explaining, lacks_extra
from evalpipe.runs.folder.manifest import Signer, time_of_issue

PASSPHRASE_VARIABLE = "EVALPIPE_SIGN_PASSPHRASE"


def can_sign() -> bool:
    return find_spec("pyhanko") is not None


class SigningKey:
    def __init__(self, path: Path, passphrase: str | None) -> None:
        if not can_sign():
            raise lacks_extra("--sign needs pyHanko", "sign")
        from pyhanko.sign.signers import SimpleSigner

        fix = f"Name a PKCS#12 file, and give its passphrase in {PASSPHRASE_VARIABLE}."
        errors = (OSError, ValueError, TypeError, AttributeError)
        with explaining(for_display(path), "cannot open the signing key", fix, *errors):
            self._signer = SimpleSigner.load_pkcs12_data(
                path.read_bytes(), (), passphrase.encode() if passphrase else None
            )
        self.path = path
        self.signer = _described(self._signer.signing_cert)

    def sign(self, pdf: bytes, attachments: Mapping[str, bytes]) -> bytes:
        from pyhanko.pdf_utils.incremental_writer import IncrementalPdfFileWriter
        from pyhanko.sign import fields, signers

        writer, signed = IncrementalPdfFileWriter(io.BytesIO(pdf)), io.BytesIO()
        for name, data in attachments.items():
            _attach_json(writer, name, data)
        settings = signers.PdfSignatureMetadata("Issuer", subfilter=fields.SigSeedSubFilter.PADES)
        signers.sign_pdf(writer, settings, self._signer, output=signed)
        return signed.getvalue()


def _attach_json(writer: Any, name: str, data: bytes) -> None:
    """pyHanko's embed_file would declare PDF 2.0, which PDF/A-3 forbids, and not sort the names."""
    from pyhanko.pdf_utils import embed, generic

    params = embed.EmbeddedFileParams(modification_date=time_of_issue())
    stream = embed.EmbeddedFileObject.from_file_data(
        writer, data, params=params, mime_type="application/json"
    )
    spec = embed.FileSpec(name, name, stream, af_relationship=generic.pdf_name("/Data"))
    reference = writer.add_object(spec.as_pdf_object())
    names = writer.root["/Names"]["/EmbeddedFiles"]["/Names"]
    items = [*names, generic.pdf_string(name), reference]
    pairs = sorted(zip(items[::2], items[1::2], strict=True), key=lambda pair: str(pair[0]))
    names[:] = [item for pair in pairs for item in pair]
    writer.update_container(names)
    writer.root["/AF"].append(reference)
    writer.update_container(writer.root["/AF"])


@dataclass
class Signature:
    signer: Signer
    fault: str | None


def read_signatures(pdf: bytes) -> list[Signature]:
    """In the order of signing; none if they cannot be read. Whom to trust is left to the reader."""
    from pyhanko.pdf_utils.reader import PdfFileReader

    for name in ("pyhanko", "pyhanko_certvalidator"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    try:
        found = PdfFileReader(io.BytesIO(pdf)).embedded_regular_signatures
        return [Signature(_described(s.signer_cert), _fault(s, s is found[-1])) for s in found]
    except Exception:  # a damaged PDF fails in pyHanko in more ways than can be listed
        return []


def _fault(signature: Any, is_last: bool) -> str | None:
    from pyhanko.sign.diff_analysis import ModificationLevel
    from pyhanko.sign.validation import SignatureCoverageLevel, validate_pdf_signature
    from pyhanko_certvalidator import ValidationContext

    context = ValidationContext(trust_roots=[signature.signer_cert], allow_fetching=False)
    status = validate_pdf_signature(signature, context)
    if not (status.intact and status.valid):
        return "is broken"
    if status.coverage == SignatureCoverageLevel.ENTIRE_FILE:
        return None
    if is_last or status.coverage != SignatureCoverageLevel.ENTIRE_REVISION:
        return "does not cover the whole file"
    if not status.docmdp_ok or status.modification_level == ModificationLevel.OTHER:
        return "does not cover this content: more than a signature was added after it"
    return None


def _described(certificate: Any) -> Signer:
    return Signer(certificate.subject.human_friendly, certificate.sha256.hex())
