"""Checks a PDF's signatures, and that a run folder's files are the ones attached to it."""

import msgspec

from evalpipe.runs.folder import signing
from evalpipe.runs.folder.manifest import Manifest, Signer, encoded
from evalpipe.runs.folder.run_folder import CONFIG, MANIFEST, PDF, RESULTS, RunFolder
from evalpipe.runs.folder.signing import looks_signed
from evalpipe.runs.verify.attachments import read_attachments
from evalpipe.runs.verify.verification import Verification

ATTACHED = (RESULTS, CONFIG, MANIFEST)
_UNSIGNED = "the run is unsigned: digests show that it is consistent, not who issued it"


def check_signatures(pdf: bytes, name: str, recorded: Signer | None, found: Verification) -> bool:
    """Lists every signer. True if there is one, and every signature holds."""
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
    holds = bool(signatures if recorded is None else signers)
    holds = holds and not any(signature.fault for signature in signatures)
    if not holds:
        found.differences.append(
            f"{name}: the signature is missing or broken, or the file changed after signing"
        )
    for number, signature in enumerate(signatures, 1):
        subject, digest = signature.signer.subject, signature.signer.sha256
        which = f"{name}: signature {number}, by '{subject}' (SHA-256 {digest})"
        found.notes += [f"{name}: {warning}" for warning in signature.warnings]
        if holds and signature.stamped:
            found.confirmed.append(
                f"{name} was time-stamped by '{subject}' (SHA-256 {digest}) at {signature.stamped}"
            )
        elif holds:
            found.confirmed.append(
                f"{name} is signed by '{subject}'. Check with the signer that the certificate's "
                f"SHA-256 is {digest}"
            )
        elif signature.fault:
            found.differences.append(f"{which}, {signature.fault}")
        else:
            found.notes.append(f"{which}, holds by itself")
    if holds and not signers:
        found.confirmed.append(_UNSIGNED)
        return False
    if holds and recorded is not None and recorded != signers[0]:
        found.differences.append(f"{name} is signed by another certificate than {MANIFEST} records")
        return False
    if holds:
        names = " and ".join(f"'{signer.subject}'" for signer in signers)
        found.proved.append(f"the PDF and its attachments are as {names} signed them")
        found.not_proved.append("who holds a signing key")
    return holds


def check_pdf_of(run: RunFolder, by_1_0_0: bool, found: Verification) -> bool:
    """True if a signature covers the manifest, and through its digests every file."""
    pdf = run.read(PDF) or b""
    signed = check_signatures(pdf, PDF, run.manifest.signer, found)
    if not pdf:
        return False
    attached = read_attachments(pdf, ATTACHED)
    if attached is None:
        found.differences.append(f"{PDF}: its attachments cannot be read")
        return False
    for name in (RESULTS, CONFIG):
        if name not in attached or attached[name] != run.read(name):
            found.differences.append(f"{name} is not the one attached to {PDF}")
    if MANIFEST in attached:
        changes = _manifest_changes(run, attached[MANIFEST])
        found.differences += changes
        if signed and not changes:
            found.confirmed.append(f"the signature covers {MANIFEST}, and so every file's digest")
            found.proved.append("the signature covers every file of the run")
        return signed
    if run.manifest.signer is not None and not by_1_0_0:
        found.differences.append(f"{MANIFEST} is not attached to {PDF}, as signing leaves it")
    return False


def _manifest_changes(run: RunFolder, attached: bytes) -> list[str]:
    """The attached one lacks only the digest of the PDF that holds it."""
    try:
        signed = msgspec.json.decode(attached, type=Manifest)
    except msgspec.DecodeError:
        return [f"the {MANIFEST} attached to {PDF} cannot be read"]
    ours = run.manifest
    signed.outputs = dict(sorted({**signed.outputs, PDF: ours.outputs.get(PDF, "")}.items()))
    changes = [
        f"{MANIFEST}: `{field}` is not what was signed"
        for field in Manifest.__struct_fields__
        if field != "outputs" and getattr(signed, field) != getattr(ours, field)
    ]
    changes += [
        f"{MANIFEST}: the digest of {name} is not what was signed"
        for name in sorted({*signed.outputs, *ours.outputs})
        if signed.outputs.get(name) != ours.outputs.get(name)
    ]
    if not changes and encoded(signed) != run.read(MANIFEST):
        changes.append(f"{MANIFEST} is not the text that was signed")
    return changes
