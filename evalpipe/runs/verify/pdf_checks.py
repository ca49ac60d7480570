"""Checks a PDF's signatures, and that its attachments match the run folder."""

import hashlib
import io
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import msgspec

from evalpipe.config.paths import map_paths
from evalpipe.config.yaml_text import parse_yaml
from evalpipe.model.errors import InputError
from evalpipe.runs.folder import disclosure, signing
from evalpipe.runs.folder.manifest import Manifest, Signer
from evalpipe.runs.folder.run_folder import CONFIG, MANIFEST, PDF, RESULTS, Folder
from evalpipe.runs.verify.differences import is_part_of
from evalpipe.runs.verify.verification import Verification

_UNSIGNED = "the run is unsigned: digests show that it is consistent, not who issued it"
_ATTACHED = (RESULTS, CONFIG, MANIFEST)
_DISCLOSED = (
    "report_id",
    "name",
    "issued",
    "versions",
    "machine",
    "logo",
    "template",
    "signer",
    "amendment",
)


@contextmanager
def quiet_pypdf() -> Iterator[None]:
    logger = logging.getLogger("pypdf")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        logger.setLevel(level)


def read_attachments(pdf: bytes, names: Sequence[str] = _ATTACHED) -> dict[str, bytes] | None:
    """None when the PDF is damaged, or holds two files under one of our names."""
    from pypdf import PdfReader

    try:
        with quiet_pypdf():
            files = PdfReader(io.BytesIO(pdf)).attachments
            found = {name: set(files[name]) for name in names if name in files}
    except Exception:  # a damaged PDF fails in more ways than can be listed
        return None
    if any(len(contents) != 1 for contents in found.values()):
        return None
    return {name: contents.pop() for name, contents in found.items()}


def check_signatures(pdf: bytes, name: str, recorded: Signer | None, found: Verification) -> bool:
    """Lists every signer. True if there is at least one and every signature is valid."""
    if recorded is None and not signing.looks_signed(pdf):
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


def check_pdf_of(run: Folder, found: Verification) -> bool:
    """True if a signature covers the manifest, and through its digests every file."""
    pdf = run.read(PDF) or b""
    signed = check_signatures(pdf, PDF, run.manifest.signer, found)
    if not pdf:
        return False
    attached = read_attachments(pdf)
    if attached is None:
        found.differences.append(f"{PDF}: its attachments cannot be read")
        return False
    found.differences += [
        f"{name} is not the one attached to {PDF}"
        for name in (RESULTS, CONFIG)
        if name not in attached or not _matches_run(run, name, attached[name])
    ]
    if MANIFEST not in attached:
        return False
    try:
        theirs = msgspec.json.decode(attached[MANIFEST], type=Manifest)
    except msgspec.DecodeError:
        found.differences.append(f"the {MANIFEST} attached to {PDF} cannot be read")
        return False
    changes = _manifest_changes(run, theirs)
    found.differences += changes
    covers_all_files = signed and bool(theirs.outputs)  # signing is what adds the digests
    if covers_all_files and not changes:
        found.confirmed.append(f"the signature covers {MANIFEST}, and so every file's digest")
        found.proved.append("the signature covers every file of the run")
    return covers_all_files


def _matches_run(run: Folder, name: str, data: bytes) -> bool:
    """Whether an attachment equals the folder's file, apart from what the PDF withholds."""
    stored = run.read(name)
    if stored is None or data == stored:
        return stored is not None
    try:
        if run.is_of_this_release:
            return data == disclosure.attachments(run)[name]
        if name == RESULTS:
            whole = disclosure.public_results(msgspec.json.decode(stored))
            return is_part_of(disclosure.public_results(msgspec.json.decode(data)), whole)
        ours, theirs = (parse_yaml(text, name).tree for text in (stored, data))
        return map_paths(ours, lambda _: "") == map_paths(theirs, lambda _: "")
    except (InputError, OSError, ValueError, LookupError, TypeError, AttributeError):
        return False  # one of the two is damaged


def _manifest_changes(run: Folder, attached: Manifest) -> list[str]:
    ours, what = run.manifest, "what was signed" if attached.outputs else f"what {PDF} records"
    digests = dict(attached.outputs)
    whole = digests.pop(MANIFEST, None)
    fields = _DISCLOSED if disclosure.is_public(attached) else Manifest.__struct_fields__
    changes = [
        f"{MANIFEST}: `{field}` is not {what}"
        for field in fields
        if field != "outputs" and getattr(attached, field) != getattr(ours, field)
    ]
    if not digests:
        return changes
    changes += [
        f"{MANIFEST}: the digest of {name} is not {what}"
        for name in sorted({*digests, *ours.outputs} - {PDF})
        if digests.get(name) != ours.outputs.get(name)
    ]
    if disclosure.is_public(attached) and not changes:
        # What was signed lacks only the digest of the PDF that holds the signature.
        line = f'"{PDF}": "{ours.outputs.get(PDF)}"'.encode()
        text = (run.read(MANIFEST) or b"").replace(line, f'"{PDF}": ""'.encode())
        if hashlib.sha256(text).hexdigest() != whole:
            changes.append(f"{MANIFEST} is not the text that was signed")
    return changes
