"""Adds `records` and `columns` for JSON that is in no known format."""

from contextlib import suppress
from typing import Any

import polars as pl

from evalpipe.init.json_mapping import Mapping, box_mapping, sample_mapping
from evalpipe.init.json_survey import Survey, survey
from evalpipe.init.proposal import ConfigProposal
from evalpipe.io.formats.boxes import read_boxes
from evalpipe.io.formats.column_roles import class_in_header
from evalpipe.model.errors import InputError

_ROWS_COMPARED = 100_000


def unknown_boxes(proposal: ConfigProposal, role: str) -> Survey | None:
    """Return a survey of the source, if it is JSON in which no reader finds boxes."""
    if not proposal.is_json(role):
        return None
    with suppress(InputError):
        read_boxes(proposal.request(role, box_format="xywh"))
        return None
    found = survey(proposal.entry(role))
    # A fault in a file of a known format must be fixed, and a mapping would hide it.
    return None if found is None or any(map(_is_known_format, found.trees)) else found


def map_boxes(proposal: ConfigProposal, role: str) -> None:
    if found := unknown_boxes(proposal, role):
        _adopt(proposal, role, box_mapping(found, scored=role != "truth"), "boxes")


def map_samples(proposal: ConfigProposal, role: str, other: str) -> None:
    if not proposal.is_json(role) or _reads_as_samples(proposal, role):
        return
    if found := survey(proposal.entry(role)):
        mapping = sample_mapping(found, role != "truth", _words_of(proposal, other))
        _adopt(proposal, role, mapping, "labels")


def _adopt(proposal: ConfigProposal, role: str, mapping: Mapping | None, sought: str) -> None:
    if mapping is None:
        raise InputError(
            proposal.entry(role).place(),
            f"this JSON has the keys of no known format, and no {sought} were found in it",
            f"Add `format: json`, `records` and `columns` to `{role}`, or check `--task`.",
            "unsupported_format",
        )
    proposal.adopt(mapping.reading(role))


def _is_known_format(tree: Any) -> bool:
    first = tree[0] if isinstance(tree, list) and tree else None
    if isinstance(first, dict):
        is_coco = {"image_id", "category_id"} <= first.keys()
        return is_coco or ("data" in first and bool({"annotations", "predictions"} & first.keys()))
    if not isinstance(tree, dict):
        return False
    if not all(isinstance(tree.get(key), list) for key in ("images", "annotations", "categories")):
        return isinstance(tree.get("shapes"), list) and "imagePath" in tree
    return any(
        isinstance(item, dict) and {"image_id", "category_id", "bbox"} <= item.keys()
        for item in tree["annotations"][:1]
    )


def _reads_as_samples(proposal: ConfigProposal, role: str) -> bool:
    try:
        entry = proposal.rows(role).table.entry
    except InputError:
        return False
    return not (entry.is_folder and entry.format == "json")  # each file was read as one row


def _words_of(proposal: ConfigProposal, role: str) -> set[str]:
    try:
        table = proposal.rows(role).table
    except InputError:
        found = survey(proposal.entry(role))
        fields = found.plain_values() if found else ()
        return {str(value).casefold() for _, values in fields for value in values}
    words = {class_in_header(header).casefold() for header in table.frame.columns}
    for column in table.frame.head(_ROWS_COMPARED):
        if column.dtype == pl.String or column.dtype.is_integer():
            words.update(str(value).casefold() for value in column.unique())
    return words
