"""Checks a PDF's signatures."""

from evalpipe.runs.folder import signing
from evalpipe.runs.folder.manifest import Signer
from evalpipe.runs.folder.run_folder import MANIFEST
from evalpipe.runs.folder.signing import looks_signed
from evalpipe.runs.verify.verification import Verification

_UNSIGNED = "the run is unsigned: digests show that it is consistent, not who issued it"


def check_signatures(pdf: bytes, name: str, recorded: Signer | None, found: Verification) -> bool:
    """Lists every signer. True if there is at least one and every signature is valid."""
    if recorded is None and not looks_signed(pdf):
        found.confirmed.append(_UNSIGNED)
        return False
    if not signing.can_sign():
        found.unchecked.append(
            "the signature was not checked: install evalpipe with its 'sign' extra"
        )
        return False
    signatures = signing.read_signatures(pdf)
    signers = [signature.signer for signature in signatures if not signature.stamped]
    is_valid = bool(signatures if recorded is None else signers)
    is_valid = is_valid and not any(signature.problem for signature in signatures)
    if not is_valid:
        found.differences.append(
            f"{name}: the signature is missing or broken, or the file changed after signing"
        )
    for number, signature in enumerate(signatures, 1):
        subject, digest = signature.signer.subject, signature.signer.sha256
        which = f"{name}: signature {number}, by '{subject}' (SHA-256 {digest})"
        found.notes += [f"{name}: {warning}" for warning in signature.warnings]
        if is_valid and signature.stamped:
            found.confirmed.append(
                f"{name} was time-stamped by '{subject}' (SHA-256 {digest}) at {signature.stamped}"
            )
        elif is_valid:
            found.confirmed.append(
                f"{name} is signed by '{subject}'. Check with the signer that the certificate's "
                f"SHA-256 is {digest}"
            )
        elif signature.problem:
            found.differences.append(f"{which}, {signature.problem}")
        else:
            found.notes.append(f"{which}, is valid by itself")
    if is_valid and not signers:
        found.confirmed.append(_UNSIGNED)
        return False
    if is_valid and recorded is not None and recorded != signers[0]:
        found.differences.append(
            f"{name} is not signed with the certificate that {MANIFEST} records"
        )
        return False
    if is_valid:
        names = " and ".join(f"'{signer.subject}'" for signer in signers)
        found.proved.append(f"the PDF and its attachments are unchanged since {names} signed them")
        found.not_proved.append("who holds a signing key")
    return is_valid
