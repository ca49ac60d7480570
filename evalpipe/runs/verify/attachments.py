"""The files attached to a PDF, and whether they are those of a run folder."""

import io
import logging
from collections.abc import Iterator
from contextlib import contextmanager

import msgspec

from evalpipe.runs.folder.manifest import Manifest, encoded
from evalpipe.runs.folder.run_folder import CONFIG, MANIFEST, PDF, RESULTS, RunFolder
from evalpipe.runs.verify.pdf_checks import check_signatures
from evalpipe.runs.verify.verification import Verification

_ATTACHED = (RESULTS, CONFIG, MANIFEST)


@contextmanager
def quiet_pypdf() -> Iterator[None]:
    logger = logging.getLogger("pypdf")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        logger.setLevel(level)


def read_attachments(pdf: bytes) -> dict[str, bytes] | None:
    """None when the PDF is damaged, or holds two files under one of our names."""
    from pypdf import PdfReader

    try:
        with quiet_pypdf():
            files = PdfReader(io.BytesIO(pdf)).attachments
            found = {name: set(files[name]) for name in _ATTACHED if name in files}
    except Exception:  # a damaged PDF fails in more ways than can be listed
        return None
    if any(len(contents) != 1 for contents in found.values()):
        return None
    return {name: contents.pop() for name, contents in found.items()}


def check_pdf_of(run: RunFolder, found: Verification) -> bool:
    """True if a signature covers the manifest, and through its digests every file."""
    pdf = run.read(PDF) or b""
    signed = check_signatures(pdf, PDF, run.manifest.signer, found)
    if not pdf:
        return False
    attached = read_attachments(pdf)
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
