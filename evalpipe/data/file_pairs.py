"""Pairs the truth's label maps with each model's, by name or by what a pattern's `*` matched."""

import re
from collections.abc import Mapping, Sized
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from evalpipe.config.addresses import split
from evalpipe.config.sources import TextFile
from evalpipe.data.image_index import ImageIndex
from evalpipe.data.job import Job
from evalpipe.data.sample_set import Partners, SampleSet, shown
from evalpipe.io.formats.label_maps import LABEL_MAP_ENDINGS
from evalpipe.io.formats.memory import Reduced, data_of, is_frame, position_names
from evalpipe.io.storage.files import without_gz
from evalpipe.model.errors import InputError, Problems, examples, try_each
from evalpipe.model.roles import PREDICTIONS, TRUTH, Role

Listing = dict[str, str]  # each image's name, and its file
NO_FILE = "(no file)"  # under `on_missing: empty`, it stands for a map without foreground

_WILDCARD = re.compile(r"(\*\*/|\*|\?|\[[^]/]+\])")


@dataclass
class Paired:
    ids: list[str]
    files: dict[Role, list[str]]  # by role, each in the order of the ids
    samples: SampleSet


def list_label_maps(job: Job) -> dict[Role, Listing]:
    found = dict(try_each(lambda role: (role, listing_of(job, role)), job.config.sources))
    return {
        role: _without_previews(job, role, own, found[PREDICTIONS if role == TRUTH else TRUTH])
        for role, own in found.items()
    }


def _is_gif(name: str) -> bool:
    return name.lower().endswith(".gif")


def _is_nifti(name: str) -> bool:
    return name.lower().endswith(".nii")


def _of_one_kind(job: Job, role: Role, files: list[str]) -> list[str]:
    """Skip NIfTI files that lie beside other label maps: they are usually the original scans."""
    others = [name for name in files if not _is_nifti(name)]
    if all(map(_is_gif, others)):
        return files
    skipped = list(filter(_is_nifti, files))
    job.findings.about(role).add("nifti_skipped", len(skipped), files=examples(skipped))
    return others


def _without_previews(job: Job, role: Role, own: Listing, others: Listing) -> Listing:
    """Among label maps of other formats, a GIF without a partner is a preview."""
    gifs = [name for name, file in own.items() if _is_gif(file)]
    if len(gifs) in (0, len(own)):
        return own
    partners = ImageIndex(list(others)).find(gifs)
    previews = {name: own[name] for name, at in zip(gifs, partners, strict=True) if at < 0}
    job.findings.about(role).add("gifs_skipped", len(previews), files=examples(previews.values()))
    return {name: file for name, file in own.items() if name not in previews}


def pair_files(
    job: Job, listings: dict[Role, Listing], on_missing: str, image_list: TextFile | None
) -> Paired:
    truth, problems = listings[TRUTH], Problems()
    lacks = "the truth has no label map for"
    if on_missing == "empty":
        truth = _with_unlabelled_images(job, listings)
        lacks = "the size is unknown, because no source has a label map for"
    names = sorted(truth)
    index = ImageIndex(names)
    samples = SampleSet(job, "image", pl.Series(names, dtype=pl.String), index)
    samples.keep_on_list(image_list, lacks, problems)
    columns = {TRUTH: ([truth[name] for name in names], np.arange(len(names)))}
    for role in job.config.models:
        partners = _partners(job, role, listings[role], truth, index)
        # An image that an Evaluator was never given has not been predicted as empty.
        is_fed = on_missing == "empty" and isinstance(job.config.sources[role].data, Reduced)
        samples.join(role, partners, "error" if is_fed else on_missing, problems)
        columns[role] = [*listings[role].values(), NO_FILE], partners.of_sample
    problems.raise_any()
    files = {role: [own[i] for i in at[samples.kept]] for role, (own, at) in columns.items()}
    ids = samples.ids.filter(samples.kept).to_list()
    for role, own in files.items():
        empty = [name for name, file in zip(ids, own, strict=True) if file == NO_FILE]
        job.findings.about(role).add("empty_maps", len(empty), side=role.side, ids=examples(empty))
    return Paired(ids, files, samples)


def _with_unlabelled_images(job: Job, listings: dict[Role, Listing]) -> Listing:
    """Add to the truth's listing every image that only a model has a map for."""
    truth = dict(listings[TRUTH])
    for role in job.config.models:
        own = list(listings[role])
        if list(truth.values()) == list(listings[role].values()) == [""]:
            continue  # two single files are one image
        if (ImageIndex(list(listings[TRUTH])).find(own) < 0).all():
            raise InputError(
                job.store.entries[role].place(),
                f"none of its names, such as {examples(own)}, is among the truth's, such as "
                f"{examples(listings[TRUTH])}",
                "If only the ends of the names differ, set `suffix` on each source.",
                "unmatched_samples",
            )
        found = ImageIndex(list(truth)).find(own)
        truth |= {name: NO_FILE for name, at in zip(own, found, strict=True) if at < 0}
    return truth


def _partners(job: Job, role: Role, own: Listing, truth: Listing, index: ImageIndex) -> Partners:
    def lacking(ids: pl.Series, unmatched: pl.Series) -> str:
        hint = "If the names differ, set `suffix`, or give patterns such as masks/label_*.png"
        theirs = f"; it has {shown(unmatched)}. {hint}" if len(unmatched) else ""
        return f"there is no label map for {shown(ids)}{theirs}"

    files, of_sample = list(own.values()), np.full(len(truth), -1)
    are_single_files = list(truth.values()) == [""] and files == [""]
    found = np.zeros(1, np.int64) if are_single_files else index.find(list(own))
    if (found < 0).any():
        true_keys = _wildcard_keys(job, TRUTH, dict(sorted(truth.items())))
        by_wildcards = ImageIndex(true_keys).find(_wildcard_keys(job, role, own))
        found = max(found, by_wildcards, key=lambda positions: int((positions >= 0).sum()))
    of_sample[found[found >= 0]] = np.flatnonzero(found >= 0)
    return Partners(
        of_sample,
        pl.Series(list(own), dtype=pl.String),
        lambda item: job.store.entries[role].place(files[item]),
        lacking,
        "the truth has no label map for",
        advice="If only one split was predicted, name its images in `image_list`. If an image "
        "without a file has no foreground, set `on_missing: empty`. ",
    )


def _wildcard_keys(job: Job, role: Role, listing: Listing) -> list[str]:
    """Return what the wildcards of the source's pattern matched in each file, or else its name."""
    pattern, entry = job.config.sources[role].path, job.store.entries[role]
    if not isinstance(pattern, str) or not entry.shards:
        return list(listing)
    pieces = _WILDCARD.split("/".join(split(pattern)))
    groups = {"**/": "((?:[^/]+/)*)", "*": "([^/]*)"}
    regex = "".join(
        groups.get(piece, "([^/])") if index % 2 else re.escape(piece)
        for index, piece in enumerate(pieces)
    )

    def key(name: str, file: str) -> str:
        path = "/".join(split(entry.file(file).address))
        if (match := re.fullmatch(regex, path)) is None:
            return name
        stem = without_gz(path).rpartition(".")[0]
        matched = (stem[match.start(n) : match.end(n)] for n in range(1, len(match.groups()) + 1))
        return "/".join(part.strip("/") for part in matched if part)

    return [key(name, file) for name, file in listing.items()]


def outcomes_of(job: Job, paired: Paired) -> list[Any] | None:
    """Return the counts that an Evaluator kept for each pair, or None if the maps are unread."""
    reduced = job.config.predictions.data
    if not isinstance(reduced, Reduced):
        return None
    samples = [reduced.samples[name] for name in paired.files[PREDICTIONS]]
    for role, names in paired.files.items():
        entry, is_a_folder = job.store.entries[role], job.config.sources[role].data is not reduced
        for name, sample in zip(names, samples, strict=True):
            if sample.outcome is None or (is_a_folder and sample.files.get(role, NO_FILE) != name):
                raise InputError(
                    entry.place(name),
                    "this file was paired differently when its batch arrived",
                    "Use the files' own names as ids, and leave the folders unchanged.",
                    "unmatched_samples",
                )
            if name != NO_FILE:
                entry.record(name, sample.digests[role])
    return [sample.outcome for sample in samples]


def _names_in_memory(job: Job, role: Role) -> list[str]:
    data, place = data_of(job.config.sources[role]), job.store.entries[role].place()
    if isinstance(data, Reduced):
        return list(data.samples)
    if isinstance(data, Mapping) and data:
        return list(map(str, data))
    if is_frame(data) or not isinstance(data, Sized) or not len(data):
        raise InputError(
            place,
            "this holds no label maps",
            "Pass a list, an array or a tensor of them, or name a folder.",
            "no_data",
        )
    others = [data_of(source) for source in job.config.sources.values()]
    if not all(isinstance(o, Sized) and not isinstance(o, Mapping) for o in others):
        raise InputError(
            place,
            "these label maps have no names, but those of another source do",
            "Pass {'data': {name: label map}}.",
            "unmatched_samples",
        )
    if len(lengths := {len(other) for other in others}) > 1:
        raise InputError(
            place,
            f"the sources hold from {min(lengths):,} to {max(lengths):,} label maps",
            "Give every source the same images, in the same order.",
            "size_mismatch",
        )
    return position_names(len(data))


def listing_of(job: Job, role: Role) -> Listing:
    source, endings = job.config.sources[role], LABEL_MAP_ENDINGS
    entry = job.store.open_source(role, source)
    if source.data is not None:
        entry.format = "arrays"
        return {name: name for name in _names_in_memory(job, role)}
    if source.format not in (None, "masks", "npy", "nifti"):
        raise InputError(
            entry.place(),
            "label maps are read from files",
            "Name a folder of PNG, TIFF, NIfTI or .npy files.",
            "unsupported_format",
        )
    entry.format = "masks"
    files = _of_one_kind(job, role, entry.files((".nii",) if source.format == "nifti" else endings))
    if all(_is_nifti(name or entry.name) for name in files):
        entry.format = "nifti"
    suffix = without_gz(source.suffix or "")
    suffix = next((suffix[: -len(e)] for e in endings if suffix.lower().endswith(e)), suffix)
    # Cityscapes keeps colour and instance maps beside the label maps; the suffix picks among them.
    chosen = [name for name in files if entry.stem(name).endswith(suffix)] or files
    entry.findings.add("files_skipped", len(files) - len(chosen), suffix=suffix)
    not_gifs = {entry.stem(name) for name in chosen if not _is_gif(name)}
    copies = dict.fromkeys(n for n in chosen if _is_gif(n) and entry.stem(n) in not_gifs)
    entry.findings.add("gifs_skipped", len(copies), files=examples(copies))
    listing: Listing = {}
    for name in (name for name in chosen if name not in copies):
        if (other := listing.setdefault(entry.stem(name).removesuffix(suffix), name)) != name:
            cause = f"'{other}' has the same name"
            raise InputError(entry.place(name), cause, "Keep one file per image.", "duplicate")
    return listing
