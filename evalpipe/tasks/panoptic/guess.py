"""Fills in a config for panoptic segments."""

from evalpipe.init.proposal import ConfigProposal, label_offsets
from evalpipe.io.formats.json_text import decode_json, json_bytes
from evalpipe.io.formats.panoptic.coco import json_file, lists_segments
from evalpipe.model.errors import InputError


def recognises(proposal: ConfigProposal) -> bool:
    if not proposal.is_json("truth"):
        return False
    entry = proposal.entry("truth")
    try:
        data = json_bytes(entry, json_file(entry))
        return b'"segments_info"' in data and lists_segments(decode_json(data, object, ""))
    except InputError:  # another task may recognise the files, or give a better error
        return False


def fill(proposal: ConfigProposal, stated: str | None) -> None:
    proposal.guess("task", "panoptic", "" if stated else "the truth lists `segments_info`")
    proposal.adopt_best("pq", [{}, *label_offsets("category ids")])
