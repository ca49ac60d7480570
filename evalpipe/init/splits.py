"""Finds the part of the truth that the predictions cover: an image list, or a subfolder."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from evalpipe.config.sources import TextFile
from evalpipe.data.image_index import ImageIndex
from evalpipe.init.nearby_files import names_in
from evalpipe.init.proposal import ConfigProposal, Reading, relative
from evalpipe.io.formats.class_lists import read_image_list
from evalpipe.io.storage.files import File
from evalpipe.io.storage.store import Store
from evalpipe.metrics.arrays import Ints
from evalpipe.model.errors import InputError

_LIST_NAME = re.compile(r".*(val|test|train|dev|list|split|fold).*\.txt", re.IGNORECASE)
_LIST_FOLDER = re.compile(r"image_?sets?|splits?|lists?", re.IGNORECASE)
_LARGEST_CHANCE = 0.001


def covered_split(
    proposal: ConfigProposal, truth: ImageIndex, predicted: Sequence[str], ids_first: bool = False
) -> Reading:
    """Return the smallest split that holds every predicted image, if it is less than the truth.

    Leaving out images without predictions would flatter a model that found nothing in them. So the
    split must equal the predicted images, or be so small that chance cannot explain the fit.
    """
    found = truth.find(predicted, ids_first)
    covered, total = np.unique(found[found >= 0]), len(truth.names)
    if len(covered) in (0, total):
        return {}
    best: Reading = {}
    size = total
    for reading, images in (*_image_lists(proposal, truth), *_subfolders(proposal, truth)):
        if len(images) < size and np.isin(covered, images).all():
            chance = (len(images) / total) ** len(covered)
            if len(images) == len(covered) or chance < _LARGEST_CHANCE:
                best, size = reading, len(images)
    why = f"the predictions cover this split, {size:,} of the truth's {total:,} images"
    return {key: (value, why) for key, (value, _) in best.items()}


def _image_lists(proposal: ConfigProposal, truth: ImageIndex) -> Iterator[tuple[Reading, Ints]]:
    """Shorter names come first, so that VOC's val.txt wins over its cat_val.txt."""
    for file in sorted(_list_files(proposal), key=lambda file: len(file.name)):
        with suppress(InputError):
            names = read_image_list(Store(), TextFile.model_validate({"path": file.address}))
            found = truth.find(list(names or ()))
            yield {"image_list": (relative(file.address), "")}, np.unique(found[found >= 0])


def _list_files(proposal: ConfigProposal) -> Iterator[File]:
    """Look up to three folders above the truth's files, and in folders such as ImageSets there."""
    entry = proposal.entry("truth")
    steps = ("", "..", "../..") if entry.shards else ("..", "../..", "../../..")
    for folder in dict.fromkeys(map(entry.file().child, steps)):
        for name in names_in(folder):
            child = folder.child(name)
            if _LIST_NAME.fullmatch(name):
                yield child
            elif _LIST_FOLDER.fullmatch(name) and child.kind() == "folder":
                yield from (child.child(n) for n in child.walk() if n.lower().endswith(".txt"))


def _subfolders(proposal: ConfigProposal, truth: ImageIndex) -> Iterator[tuple[Reading, Ints]]:
    entry, images = proposal.entry("truth"), defaultdict[str, list[int]](list)
    if entry.shards or not entry.is_folder:
        return
    for image, name in enumerate(truth.names):
        images[name.rpartition("/")[0]].append(image)
    for folder, own in images.items():
        if folder and (file := entry.file().child(folder)).kind() == "folder":
            yield {"truth.path": (relative(file.address), "")}, np.array(own)
