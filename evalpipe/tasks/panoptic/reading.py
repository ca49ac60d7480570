"""Pairs the sources' images, sends their maps to workers, and gathers the counts."""

from array import array

import numpy as np
import polars as pl

from evalpipe.config.addresses import is_url
from evalpipe.data.image_index import ImageIndex
from evalpipe.data.job import Job
from evalpipe.data.sample_set import Partners, SampleSet, shown
from evalpipe.io.formats.panoptic.coco import open_with_maps, read_coco_panoptic
from evalpipe.io.formats.panoptic.id_maps import IdMap, PackedMap, decode_id_map
from evalpipe.io.formats.panoptic.in_memory import read_in_memory
from evalpipe.io.formats.panoptic.segment_set import SegmentSet
from evalpipe.metrics.arrays import Ints, spans
from evalpipe.model.errors import InputError, Problems, examples, try_each
from evalpipe.model.roles import TRUTH, Role
from evalpipe.tasks.maps.workers import Uncounted, gathered
from evalpipe.tasks.panoptic.counting import Batch, Stored, count_batch
from evalpipe.tasks.panoptic.map_files import NO_FILE, with_files
from evalpipe.tasks.panoptic.settings import PanopticSettings

_IMAGES_AT_ONCE = 25
# Decoding PNG holds the interpreter lock. Fewer pixels take less time than processes to start.
_PIXELS_FOR_PROCESSES = 150_000_000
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
            if lacking := [at for at in self.images[role].tolist() if source.maps[at] == NO_FILE]:
                problems.add(
                    source.image_place(lacking[0]),
                    f"there is no single map named {examples(source.names[at] for at in lacking)}",
                    "Add the files, or mend `file_name`.",
                )
        problems.raise_any()

    def count(self) -> dict[Role, pl.DataFrame]:
        """For each model, a row for each pair of ids that meet in an image."""
        job = self.job
        batches = [self._batch(span) for span in spans(len(self.ids), _IMAGES_AT_ONCE)]
        done = job.executor.distribute(count_batch, batches, "Reading segments", self._is_heavy())
        rows = {role: array("i") for role in job.config.models}  # these grow without a copy
        sizes = {role: list[int]() for role in rows}
        turned = {role: list[str]() for role in self.sets}
        for sample, counted in gathered(image for batch in done for image in batch):
            for at, role in enumerate(self.sets):
                if digest := counted.digests[at]:
                    job.store.entries[role].record(str(self._map(role, sample)), digest)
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
        content, entry = self._map(role, sample), self.job.store.entries[role]
        if isinstance(content, PackedMap):
            return content.unpacked(entry.place())
        return decode_id_map(entry.consult(content), entry.place(content))

    def stored(self, role: Role, sample: int) -> Stored:
        content = self._map(role, sample)
        if isinstance(content, PackedMap):
            return Stored(content, self.sets[role].image_place(self.images[role][sample]))
        file = self.job.store.entries[role].file(content)
        return Stored(file, file.place)

    def _map(self, role: Role, sample: int) -> str | PackedMap:
        return self.sets[role].maps[int(self.images[role][sample])]

    def _batch(self, span: slice) -> Batch:
        samples = range(span.start, span.stop)
        images = [[self.stored(role, sample) for role in self.sets] for sample in samples]
        return Batch(images, self.job.config.boundary)

    def _is_heavy(self) -> bool:
        """Judged by the first image. A bucket is mostly waited for, which threads do as well."""
        addresses = [self.job.store.entries[role].address for role in self.sets]
        if len(self.ids) <= _IMAGES_AT_ONCE or any(not a or is_url(a) for a in addresses):
            return False
        [first] = count_batch(self._batch(slice(0, 1)))
        if isinstance(first, Uncounted):
            return False
        pixels = int(first.cells[0][:, _CELL_COLUMNS.index("pixels")].sum())
        return pixels * len(self.ids) * len(self.sets) >= _PIXELS_FOR_PROCESSES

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
            )
        written = read_coco_panoptic(entry, source, self.job.config.named_columns)
        return with_files(written, entry, source)

    def _partners(self, role: Role) -> Partners:
        """By `image_id`. The files' names only cast doubt."""
        truth, own = self.sets[TRUTH], self.sets[role]
        lacks_ids = own.image_ids is None or truth.image_ids is None
        if lacks_ids and (own.image_ids, len(own.names)) != (truth.image_ids, len(truth.names)):
            raise InputError(
                self.job.store.entries[role].place(),
                "images without ids pair only with as many others without ids",
                "Pass {'data': {image id: image}}, or the same images in the same order.",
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

        def lacking(ids: pl.Series, strangers: pl.Series) -> str:
            theirs = f"; it has the image ids {shown(strangers)}" if len(strangers) else ""
            return f"there is no prediction for the images {shown(ids)}{theirs}"

        ids = pl.Series(references, dtype=pl.String)
        return Partners(of_sample, ids, own.image_place, lacking, "the truth has no image")
