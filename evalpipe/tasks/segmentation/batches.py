"""Counts label maps as their batches arrive. A map is kept only for surface distances."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import polars as pl

from evalpipe.config.in_memory import Awaited
from evalpipe.config.loading import LoadedConfig
from evalpipe.data.file_pairs import Listing, listing_of
from evalpipe.data.image_index import ImageIndex
from evalpipe.data.job import Job
from evalpipe.io.formats.label_maps import LabelMap, PackedMap
from evalpipe.io.formats.memory import Compared, Reduced, position_names
from evalpipe.model.errors import InputError, examples
from evalpipe.model.roles import Role
from evalpipe.tasks.batches import Accumulator, Batch
from evalpipe.tasks.maps.pairs import Side
from evalpipe.tasks.segmentation.counting import Counted, count_sides, with_empty_maps
from evalpipe.tasks.segmentation.reading import adopt_side, read_side
from evalpipe.tasks.segmentation.settings import SegmentationSettings


class MapAccumulator(Accumulator[list[Compared]]):
    """Counts each sample when it arrives, reading its files if the config names folders.

    The task's `load` pairs the samples as usual, and then takes these counts from
    `data.file_pairs.outcomes_of` instead of reading the maps.
    """

    def __init__(self, loaded: LoadedConfig) -> None:
        self.job: Job[SegmentationSettings] = Job(loaded)

    def reduce(self, batch: Batch) -> list[Compared]:
        partners = {role: self._partners(role, batch.ids) for role in self._folders}
        roles, samples = self.job.config.sources, []
        for index, values in enumerate(zip(*batch.sides.values(), strict=True)):
            files = {role: name for role, names in partners.items() if (name := names[index])}
            sides = {role: read_side(self.job, role, name) for role, name in files.items()}
            for role, value in zip(batch.sides, values, strict=True):
                sides[role] = adopt_side(self.job, role, value, batch.place(role, index))
            # Pairing will refuse a sample that a source lacks, or leave it out.
            outcome = None
            if len(sides) == len(roles) or self.job.config.on_missing == "empty":
                outcome = self._counted(with_empty_maps([sides.get(role) for role in roles]))
            digests = {role: side.digest or "" for role, side in sides.items()}
            samples.append(Compared(outcome, files, digests))
        return samples

    def join(self, pieces: Sequence[list[Compared]], ids: pl.Series | None) -> dict[Role, Any]:
        samples = [sample for piece in pieces for sample in piece]
        names = position_names(len(samples)) if ids is None else ids.cast(pl.String).to_list()
        reduced = Reduced(dict(zip(names, samples, strict=True)))
        sources = self.job.config.sources
        return {role: reduced for role in sources if isinstance(sources[role].data, Awaited)}

    def _counted(self, sides: list[Side[LabelMap]]) -> Counted:
        counted = count_sides([*sides])
        if self.job.config.wants_distances(has_header_spacing=sides[0].label_map.grid is not None):
            counted.kept = [PackedMap.of(side.label_map) for side in sides]
        return counted

    @cached_property
    def _folders(self) -> dict[Role, tuple[Listing, ImageIndex]]:
        sources = self.job.config.sources
        listings = {
            role: listing_of(self.job, role)
            for role, source in sources.items()
            if not isinstance(source.data, Awaited)
        }
        for role, listing in listings.items():
            if "" in listing.values():
                raise InputError(
                    self.job.store.entries[role].place(),
                    f"batches cannot be paired with the single file {examples(listing)}",
                    "Name a folder with one file per sample.",
                    "unmatched_samples",
                )
        return {role: (listing, ImageIndex(list(listing))) for role, listing in listings.items()}

    def _partners(self, role: Role, ids: pl.Series | None) -> list[str | None]:
        assert ids is not None
        listing, index = self._folders[role]
        return [listing[index.names[at]] if at >= 0 else None for at in index.find_rows(ids)]
