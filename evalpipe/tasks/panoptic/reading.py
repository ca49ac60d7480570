"""Pairs the sources' images, finds their maps of segment ids, and collects the overlaps."""

from array import array
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from evalpipe.config.sources import Source
from evalpipe.data.image_index import ImageIndex, path_key, without_suffix
from evalpipe.data.job import Job
from evalpipe.data.sample_set import Partners, SampleSet, shown
from evalpipe.io.formats.label_maps import LABEL_MAP_ENDINGS
from evalpipe.io.formats.panoptic.coco import (
    NAME_BOTH,
    json_file,
    open_with_maps,
    read_coco_panoptic,
)
from evalpipe.io.formats.panoptic.id_maps import IdMap, PackedMap, decode_id_map
from evalpipe.io.formats.panoptic.in_memory import read_in_memory
from evalpipe.io.formats.panoptic.segment_set import SegmentSet
from evalpipe.io.storage.store import Entry
from evalpipe.metrics.arrays import Ints
from evalpipe.model.errors import InputError, Problems, examples, try_each
from evalpipe.model.roles import TRUTH, Role
from evalpipe.tasks.maps.pairs import ImagePairs, MapSource, Side
from evalpipe.tasks.panoptic.counting import count_sides
from evalpipe.tasks.panoptic.settings import PanopticSettings

_NO_FILE = ""
_CELL_COLUMNS = ("true_id", "id", "pixels")
_BAND_COLUMNS = ("band_pixels", "true_band", "band")


class PairedImages:
    """`images` has, for each role, the source's own position of every scored image."""

    def __init__(self, job: Job[PanopticSettings]) -> None:
        self.job, config, problems = job, job.config, Problems()
        roles = list(config.sources)
        self.sets = dict(zip(roles, try_each(self._read, roles), strict=True))
        truth = self.sets[TRUTH]
        self.index = ImageIndex(truth.names, truth.image_ids)
        self.samples = SampleSet(job, "image", pl.Series(truth.names, dtype=pl.String), self.index)
        self.samples.keep_on_list(config.image_list, "the truth has no image", problems)
        partners = {TRUTH: np.arange(len(truth.names))}
        for role in config.models:
            found = self._partners(role)
            self.samples.join(role, found, config.on_missing, problems)
            partners[role] = found.of_sample
        problems.raise_any()
        self.ids = self.samples.ids.filter(self.samples.kept)
        self.images: dict[Role, Ints] = {r: at[self.samples.kept] for r, at in partners.items()}
        for role, source in self.sets.items():
            if lacking := [at for at in self.images[role].tolist() if source.maps[at] == _NO_FILE]:
                problems.add(
                    source.image_place(lacking[0]),
                    f"there is no single map named {examples(source.names[at] for at in lacking)}",
                    "Add the files, or correct `file_name`.",
                    "file_not_found",
                )
        problems.raise_any()
        self.pairs = ImagePairs(job.executor, {role: self._source(role) for role in roles})

    def count(self) -> dict[Role, pl.DataFrame]:
        """Return, for each model, one row per pair of segments that overlap in an image."""
        job = self.job
        rows = {role: array("i") for role in job.config.models}  # these grow without a copy
        sizes = {role: list[int]() for role in rows}
        turned = {role: list[str]() for role in self.sets}
        count = partial(count_sides, boundary=job.config.boundary)
        for sample, counted in self.pairs.map(count, "Reading segments"):
            for at, role in enumerate(self.sets):
                if counted.turned[at]:
                    turned[role].append(self.ids[sample])
            for role, cells in zip(rows, counted.cells, strict=True):
                rows[role].frombytes(cells.tobytes())
                sizes[role].append(len(cells))
        for role, names in turned.items():
            code = f"{role.side}_maps_not_turned"
            job.findings.about(role).add(code, len(names), files=examples(names))
        columns = [*_CELL_COLUMNS, *(_BAND_COLUMNS if job.config.boundary else ())]
        return {
            role: pl.DataFrame(
                np.frombuffer(rows[role], np.intc).reshape(-1, len(columns)).astype(np.int64),
                columns,
                orient="row",
            ).with_columns(sample=np.repeat(np.arange(len(self.ids)), sizes[role]))
            for role in rows
        }

    def decode_again(self, role: Role, sample: int) -> IdMap:
        id_map = self.pairs.decode(role, sample)
        assert id_map is not None
        return id_map

    def place(self, role: Role, sample: int) -> str:
        """Return the location of an image's map, for a message."""
        own, image = self.sets[role], int(self.images[role][sample])
        name = own.maps[image]
        is_file = isinstance(name, str)
        return self.job.store.entries[role].place(str(name)) if is_file else own.image_place(image)

    def _source(self, role: Role) -> MapSource[IdMap]:
        maps = [self.sets[role].maps[image] for image in self.images[role].tolist()]

        def from_memory(sample: int) -> Side[IdMap]:
            packed, place = maps[sample], self.place(role, sample)
            assert isinstance(packed, PackedMap)
            return Side(packed.unpacked(place), place)

        names = [name if isinstance(name, str) else "" for name in maps]
        is_in_memory = self.job.config.sources[role].data is not None
        entry = self.job.store.entries[role]
        return MapSource(entry, names, decode_id_map, from_memory if is_in_memory else None)

    def _read(self, role: Role) -> SegmentSet:
        source, store = self.job.config.sources[role], self.job.store
        if source.data is not None:
            return read_in_memory(store.open_source(role, source), source)
        entry = open_with_maps(store, role, source)
        if source.format not in (None, "coco", "json") or source.records or source.columns:
            raise InputError(
                entry.place(),
                "panoptic segments are read only in COCO's panoptic format",
                "Remove `format`, `records` and `columns` from this source.",
                "unsupported_format",
            )
        written = read_coco_panoptic(entry, source, self.job.config.named_columns)
        return _with_files(written, entry, source)

    def _partners(self, role: Role) -> Partners:
        """Pair by `image_id`, and raise a doubt if the file names would pair differently."""
        truth, own = self.sets[TRUTH], self.sets[role]
        lacks_ids = own.image_ids is None or truth.image_ids is None
        if lacks_ids and (own.image_ids, len(own.names)) != (truth.image_ids, len(truth.names)):
            raise InputError(
                self.job.store.entries[role].place(),
                "images without ids can only be paired with the same number of images without ids",
                "Pass {'data': {image id: image}}, or the same images in the same order.",
                "unmatched_samples",
            )
        references = own.image_ids or own.names
        found = self.index.find(references, ids_first=True)
        by_name = ImageIndex(truth.names).find(own.names)
        if own.names != references and (by_name >= 0).all():
            crossed = [own.names[at] for at in np.flatnonzero(by_name != found) if found[at] >= 0]
            self.job.findings.about(role).add(
                "image_id_or_file", len(crossed), files=examples(crossed)
            )
        of_sample = np.full(len(truth.names), -1)
        of_sample[found[found >= 0]] = np.flatnonzero(found >= 0)

        def lacking(ids: pl.Series, unmatched: pl.Series) -> str:
            theirs = f"; it has the image ids {shown(unmatched)}" if len(unmatched) else ""
            return f"there is no prediction for the images {shown(ids)}{theirs}"

        ids = pl.Series(references, dtype=pl.String)
        return Partners(of_sample, ids, own.image_place, lacking, "the truth has no image")


def _with_files(written: SegmentSet, entry: Entry, source: Source) -> SegmentSet:
    """Find each `file_name` among the folder's files, so that no other path is ever opened."""
    files, wanted = entry.listing(LABEL_MAP_ENDINGS), written.names
    if not files:
        raise InputError(
            entry.place(json_file(entry)),
            "its maps of segment ids were not found",
            f"Put them in a folder named like the JSON file, without .json. Or: {NAME_BOTH}",
            "file_not_found",
        )
    # Photographs of the same names may lie beside the maps.
    endings = tuple({name[name.rfind(".") :].lower() for name in wanted})
    files = [name for name in files if name.lower().endswith(endings)] or files
    folder = _common_folder(files)
    found = ImageIndex([name.removeprefix(folder) for name in files]).find(wanted).tolist()
    maps = [files[at] if at >= 0 else _NO_FILE for at in found]
    unused = [name.removeprefix(folder) for name in sorted(set(files).difference(maps))]
    side = entry.role.side
    entry.findings.add("maps_not_listed", len(unused), side=side, files=examples(unused))
    names = without_suffix(list(map(path_key, wanted)), source.suffix)
    return replace(written, names=names, maps=maps)


def _common_folder(files: list[str]) -> str:
    folder = files[0][: files[0].find("/") + 1]
    return folder if all(name.startswith(folder) for name in files) else ""
