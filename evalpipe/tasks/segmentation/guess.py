"""Fills in a config for semantic segmentation."""

import re
from contextlib import suppress
from itertools import product
from pathlib import PurePosixPath

import numpy as np

from evalpipe.init.nearby_files import class_lists, colour_tables
from evalpipe.init.proposal import ROLES, ConfigProposal, Reading, label_offsets
from evalpipe.io.formats.images import PHOTO_ENDINGS
from evalpipe.io.formats.label_maps import (
    LABEL_MAP_ENDINGS,
    decode_label_map,
    decode_scores,
    looks_continuous,
)
from evalpipe.io.formats.label_maps import Reading as PixelSettings
from evalpipe.io.formats.npy_layout import array_in
from evalpipe.io.storage.store import Entry
from evalpipe.model.errors import InputError

_VOID_NAMES = ("void", "unlabeled", "unlabelled", "ignore")
_FILES_SAMPLED, _VOLUMES_SAMPLED = 100, 20
_USUAL_VOID = 255
_SMALLEST_IMAGE, _ROWS_SAMPLED = 16, 4096


def recognises(proposal: ConfigProposal) -> bool:
    truth, predictions = proposal.entry("truth"), proposal.entry("predictions")
    if not truth.is_folder:
        return truth.ending in LABEL_MAP_ENDINGS and (truth.ending != ".npy" or _is_image(truth))
    # Folders of photographs, with a table or JSON files for predictions, are a classifier's.
    photos = truth.listing(PHOTO_ENDINGS)
    in_folders = bool(photos) and all("/" in name for name in photos)
    has_maps = truth.listing(LABEL_MAP_ENDINGS) and predictions.listing(LABEL_MAP_ENDINGS)
    return bool(has_maps) or not (in_folders or proposal.is_json("truth"))


def _is_image(entry: Entry) -> bool:
    """Whether .npy files hold pictures: unlike cells, pixels resemble all their neighbours."""
    for name in entry.files((".npy",))[:_VOLUMES_SAMPLED]:
        array = array_in(entry.part(name).read_large(), entry.place(name)).squeeze()
        if array.ndim != 2 or min(array.shape) < _SMALLEST_IMAGE or array.dtype.kind not in "biuf":
            return array.ndim > 2
        is_set = array[:_ROWS_SAMPLED] > array[:_ROWS_SAMPLED].mean()
        by_chance = 2 * is_set.mean() * (1 - is_set.mean())
        if by_chance:
            return all(np.diff(is_set, axis=axis).mean() < by_chance / 2 for axis in (0, 1))
    return False


def fill(proposal: ConfigProposal, task: str | None) -> None:
    proposal.guess("task", "segmentation", "" if task else "the files are label maps")
    _guess_suffixes(proposal)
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


def _guess_suffixes(proposal: ConfigProposal) -> None:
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


def _guess_threshold(proposal: ConfigProposal, role: str, names: list[str]) -> float | None:
    """Propose the middle of the scale for probabilities, logits and smoothed edges."""
    entry = proposal.entry(role)
    low, high, has_fractions, is_continuous = 0.0, 0.0, False, False
    with suppress(InputError):  # colours and class channels need no threshold
        for name in names[:_VOLUMES_SAMPLED]:
            scores = decode_scores(entry.read(name), entry.place(name))
            low, high = min(low, float(scores.min())), max(high, float(scores.max()))
            if scores.dtype.kind == "f":
                has_fractions |= bool((scores != np.rint(scores)).any())
                scores = np.nan_to_num(scores).clip(0, 0xFFFF).astype(np.uint16)
            is_jpeg = (name or entry.name).lower().endswith((".jpg", ".jpeg"))
            is_mask = is_jpeg and ((scores < 64) | (scores >= 192)).mean() > 0.9
            is_continuous |= is_mask or looks_continuous(scores)
    threshold: float
    if has_fractions and low < -1:
        threshold, why = 0, "the pixels look like logits"
    elif has_fractions and low > -0.01 and high < 1.01:
        threshold, why = 0.5, "the pixels look like probabilities"
    elif is_continuous and low == 0 and (128 <= high <= 0xFF or 0x8000 <= high <= 0xFFFF):
        threshold = 128 if high <= 0xFF else 0x8000
        why = "the pixels look like probabilities or smoothed edges, and this is half of the scale"
    else:
        return None
    proposal.guess(f"{role}.threshold", threshold, why)
    return threshold


def _values(proposal: ConfigProposal, role: str) -> set[int] | None:
    """Return the pixel values in a sample of the files, after any threshold; None for RGB."""
    entry, names, values = proposal.entry(role), list(_files(proposal, role)), set[int]()
    most = _VOLUMES_SAMPLED if entry.listing((".nii",)) else _FILES_SAMPLED
    names = names[:: len(names) // most + 1]
    reading = PixelSettings(threshold=_guess_threshold(proposal, role, names))
    for name in names:
        label_map = decode_label_map(entry.read(name), entry.place(name), reading)
        if label_map.is_rgb:
            return None
        pixels = label_map.pixels.ravel("K")
        values.update(np.unique(pixels[np.append(True, pixels[1:] != pixels[:-1])]).tolist())
    return values
