"""Fills in a config for semantic segmentation."""

import re
from itertools import product
from pathlib import PurePosixPath

import numpy as np

from evalpipe.init.nearby_files import class_lists, colour_tables
from evalpipe.init.proposal import ROLES, ConfigProposal, Reading, label_offsets
from evalpipe.io.formats.images import PHOTO_ENDINGS
from evalpipe.io.formats.label_maps import LABEL_MAP_ENDINGS, decode_label_map

_VOID_NAMES = ("void", "unlabeled", "unlabelled", "ignore")
_FILES_SAMPLED, _VOLUMES_SAMPLED = 100, 20
_USUAL_VOID = 255


def recognises(proposal: ConfigProposal) -> bool:
    truth, predictions = proposal.entry("truth"), proposal.entry("predictions")
    if not truth.is_folder:
        return truth.ending in LABEL_MAP_ENDINGS and truth.ending != ".npy"
    # Folders of photographs, with a table or JSON files for predictions, are a classifier's.
    photos = truth.listing(PHOTO_ENDINGS)
    in_folders = bool(photos) and all("/" in name for name in photos)
    has_maps = truth.listing(LABEL_MAP_ENDINGS) and predictions.listing(LABEL_MAP_ENDINGS)
    return bool(has_maps) or not (in_folders or proposal.is_json("truth"))


def fill(proposal: ConfigProposal, task: str | None) -> None:
    proposal.guess("task", "segmentation", "" if task else "the files are label maps")
    _settle_suffixes(proposal)
    values, predicted = (_values(proposal, role) for role in ROLES)
    legends: list[Reading] = []
    if values is None or predicted is None:
        for path, names in colour_tables(proposal):
            colors = {"colors": (path, "a table of colours beside the data")}
            legends.append({**colors, **_void_by_name(names)})
    elif values == {0, _USUAL_VOID} and predicted == {0, 1}:
        why = "the truth is 0/255, the predictions 0/1"
        proposal.guess("truth.label_map", {_USUAL_VOID: 1}, why)
        values = predicted
    elif values == {0, 1} and predicted == {0, _USUAL_VOID}:
        why = "the predictions are 0/255, the truth 0/1"
        proposal.guess("predictions.label_map", {_USUAL_VOID: 1}, why)
    if values is not None:
        for listed in class_lists(proposal):
            known = listed.numbering
            spare = {v for v in values if known.by_value.get(str(v)) is None}
            if spare <= {0, _USUAL_VOID} and values != {0, _USUAL_VOID}:
                void = {"ignore": (sorted(spare), "in the truth, but not among the classes")}
                void = void if spare else {}
                legends.append({**listed.under("classes"), **_void_by_name(known.names), **void})
        # In a mask of 0 and 255, that value is the foreground.
        is_void = _USUAL_VOID in values and len(values) > 2 and _USUAL_VOID - 1 not in values
        legends.append({"ignore": (_USUAL_VOID, "the usual void value")} if is_void else {})
    offsets: list[Reading] = [{}]
    # Between two classes, a shift could only hide an inverted model.
    if values is not None and predicted is not None and len(values - {_USUAL_VOID}) > 2:
        offsets += label_offsets("values")
    proposal.adopt_best("pixel_accuracy", legends or [{}], offsets)


def _void_by_name(names: list[str]) -> Reading:
    void = [name for name in names if name.casefold() in _VOID_NAMES]
    return {"ignore": (void, "by its name, not a class to score")} if void else {}


def _files(proposal: ConfigProposal, role: str) -> dict[str, str]:
    """Each file, and its stem without folders."""
    entry, suffix = proposal.entry(role), proposal.values.get(f"{role}.suffix", "")
    stems = {n: PurePosixPath(entry.stem(n)).name for n in entry.files(LABEL_MAP_ENDINGS)}
    return {name: stem for name, stem in stems.items() if stem.endswith(suffix)}


def _settle_suffixes(proposal: ConfigProposal) -> None:
    """The shortest ends whose removal pairs the most names."""

    def trimmed(role: str) -> dict[str, set[str]]:
        stems = list(_files(proposal, role).values())
        ends = {s[m.start() :] for s in stems[:8] for m in re.finditer(r"(?<=.)[_.-]", s)}
        # Cityscapes keeps colour and instance maps beside its `_labelIds` files.
        order = sorted(ends, key=lambda end: ("label" not in end.lower(), len(end), end))
        return {e: {s.removesuffix(e) for s in stems if s.endswith(e)} for e in ("", *order)}

    ours, theirs = trimmed("truth"), trimmed("predictions")
    ends = max(product(ours, theirs), key=lambda pair: len(ours[pair[0]] & theirs[pair[1]]))
    for role, end in zip(ROLES, ends, strict=True):
        if end:
            proposal.guess(f"{role}.suffix", end, "the names pair up once it is removed")


def _values(proposal: ConfigProposal, role: str) -> set[int] | None:
    """The pixel values in a sample of the files; None for RGB."""
    entry, names, values = proposal.entry(role), list(_files(proposal, role)), set[int]()
    most = _VOLUMES_SAMPLED if entry.listing((".nii",)) else _FILES_SAMPLED
    for name in names[:: len(names) // most + 1]:
        label_map = decode_label_map(entry.read(name), entry.place(name))
        if label_map.is_rgb:
            return None
        if label_map.pixels.ndim == 3:
            proposal.main_metric = "mean_case_dice"
        pixels = label_map.pixels.ravel("K")
        values.update(np.unique(pixels[np.append(True, pixels[1:] != pixels[:-1])]).tolist())
    return values
