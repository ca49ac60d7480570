"""Signs the PDF with a PKCS#12 key, and checks such a signature. Needs the `sign` extra."""

import io
import logging
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from evalpipe.config.paths import for_display
from evalpipe.model.errors import explaining, lacks_extra
from evalpipe.runs.folder.manifest import Signer, time_of_issue, time_text

PASSPHRASE_VARIABLE = "EVALPIPE_SIGN_PASSPHRASE"
# The names of signature fields. An approver signs later than the report was issued.
ISSUER, APPROVER = "Issuer", "Approver"

_DATING_TOLERANCE = timedelta(hours=1)  # far longer than it takes to lay out a report

# A user can do nothing about the deprecated parts of cryptography that pyHanko imports.
warnings.filterwarnings("ignore", ".*deprecated", module="pyhanko")


def can_sign() -> bool:
    return find_spec("pyhanko") is not None


def looks_signed(pdf: bytes) -> bool:
    return b"/ByteRange" in pdf  # a signature's dictionary cannot be compressed


class SigningKey:
    def __init__(self, path: Path, passphrase: str | None) -> None:
        if not can_sign():
            raise lacks_extra("Signing needs pyHanko", "sign")
        from pyhanko.sign.signers import SimpleSigner

        fix = f"Use a PKCS#12 file, and put its passphrase in {PASSPHRASE_VARIABLE}."
        errors = (OSError, ValueError, TypeError, AttributeError)
        with explaining(for_display(path), "cannot open the signing key", fix, *errors):
            self._signer = SimpleSigner.load_pkcs12_data(
                path.read_bytes(), (), passphrase.encode() if passphrase else None
            )
        self.path = path
        self.signer = _described(self._signer.signing_cert)

    def warnings(self) -> list[str]:
        """What `verify` will say about the dates of a report that is issued and signed now."""
        return _date_warnings(self._signer.signing_cert, datetime.now(UTC), time_of_issue())

    def sign(self, pdf: bytes, attachments: Mapping[str, bytes], role: str = ISSUER) -> bytes:
        from pyhanko.pdf_utils.incremental_writer import IncrementalPdfFileWriter
        from pyhanko.sign import fields, signers

        writer, signed = IncrementalPdfFileWriter(io.BytesIO(pdf)), io.BytesIO()
        for name, data in attachments.items():
            _attach_json(writer, name, data)
        settings = signers.PdfSignatureMetadata(role, subfilter=fields.SigSeedSubFilter.PADES)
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
    problem: str | None
    warnings: list[str]  # about its dates; they do not make the signature invalid
    stamped: str | None = None  # the time, if this is a document time-stamp


def read_signatures(pdf: bytes) -> list[Signature]:
    """Signatures and document time-stamps in the order of signing; none if they are unreadable.

    Whom to trust is left to the reader.
    """
    from pyhanko.pdf_utils.generic import parse_pdf_date
    from pyhanko.pdf_utils.reader import PdfFileReader

    for name in ("pyhanko", "pyhanko_certvalidator"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    try:
        reader = PdfFileReader(io.BytesIO(pdf))
        first, *later = reader.embedded_signatures
        trailer = reader.trailer_view
        info = trailer["/Info"] if "/Info" in trailer else {}  # noqa: SIM401 (not a plain dict)
        issued = parse_pdf_date(info["/CreationDate"]) if "/CreationDate" in info else None
        # Only the first signature must have the report's date. Others may be added later.
        return [_checked(first, pdf, issued), *(_checked(other, pdf, None) for other in later)]
    except Exception:  # a damaged PDF fails in pyHanko in more ways than can be listed
        return []


def _checked(signature: Any, pdf: bytes, issued: datetime | None) -> Signature:
    from pyhanko.sign.validation import validate_pdf_signature, validate_pdf_timestamp
    from pyhanko_certvalidator import ValidationContext

    certificate, signed = signature.signer_cert, signature.self_reported_timestamp
    context = ValidationContext(trust_roots=[certificate], allow_fetching=False)
    status: Any
    if signature.sig_object_type == "/DocTimeStamp":
        status = validate_pdf_timestamp(signature, context)
        signed, stamped = status.timestamp, time_text(status.timestamp.astimezone(UTC))
    else:
        status, stamped = validate_pdf_signature(signature, context), None
    if issued and signed and signature.field_name == APPROVER:
        issued = max(issued, signed)
    warnings = _date_warnings(certificate, signed, issued) if signed else []
    return Signature(_described(certificate), _problem(signature, status, pdf), warnings, stamped)


def _problem(signature: Any, status: Any, pdf: bytes) -> str | None:
    """After the last signature, PAdES allows only time-stamps and validation data."""
    from pyhanko.sign.diff_analysis import ModificationLevel
    from pyhanko.sign.validation import SignatureCoverageLevel

    if not (status.intact and status.valid):
        return "is broken"
    if status.coverage == SignatureCoverageLevel.ENTIRE_FILE:
        return None
    reader, revision = signature.reader, signature.signed_revision
    is_updated = revision < reader.total_revisions - 1 and pdf.rstrip().endswith(b"%%EOF")
    if not is_updated or status.coverage != SignatureCoverageLevel.ENTIRE_REVISION:
        return "does not cover the whole file"
    signed_later = any(s.signed_revision > revision for s in reader.embedded_regular_signatures)
    allowed = ModificationLevel.FORM_FILLING if signed_later else ModificationLevel.LTA_UPDATES
    if status.modification_level > allowed or status.docmdp_ok is False:
        return "does not cover the content that was added after signing"
    return None


def _date_warnings(certificate: Any, signed: datetime, issued: datetime | None) -> list[str]:
    def shown(moment: datetime) -> str:
        return time_text(moment.astimezone(UTC))

    start, end, warnings = certificate.not_valid_before, certificate.not_valid_after, []
    if not start <= signed <= end:
        state = f"expired on {shown(end)}" if signed > end else f"is valid only from {shown(start)}"
        warnings.append(
            f"the certificate of '{certificate.subject.human_friendly}' {state}, but the "
            f"signature is dated {shown(signed)}"
        )
    if issued and abs(signed - issued) > _DATING_TOLERANCE:
        warnings.append(
            f"the report is dated {shown(issued)}, but its signature is dated {shown(signed)}; "
            "SOURCE_DATE_EPOCH can set a report's date"
        )
    return warnings


def _described(certificate: Any) -> Signer:
    return Signer(certificate.subject.human_friendly, certificate.sha256.hex())
