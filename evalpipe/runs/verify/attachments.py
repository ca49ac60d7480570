"""The files attached to a PDF, read without the `sign` extra."""

import io
import logging
from collections.abc import Collection


def read_attachments(pdf: bytes, wanted: Collection[str]) -> dict[str, bytes] | None:
    """None when the PDF is damaged, or holds two files under one of these names."""
    from pypdf import PdfReader

    logger = logging.getLogger("pypdf")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        files = PdfReader(io.BytesIO(pdf)).attachments
        found = {name: set(files[name]) for name in wanted if name in files}
    except Exception:  # a damaged PDF fails in more ways than can be listed
        return None
    finally:
        logger.setLevel(level)
    if any(len(contents) != 1 for contents in found.values()):
        return None
    return {name: contents.pop() for name, contents in found.items()}
