"""A second pass over the label maps, for distances, whose masks need the settled classes."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from evalpipe.data.class_map import ClassMap
from evalpipe.io.formats.label_maps import Spacing
from evalpipe.metrics.arrays import Bools, Floats, Ints, spans
from evalpipe.model.errors import InputError, examples, nearest
from evalpipe.model.roles import PREDICTIONS, Role
from evalpipe.tasks.segmentation.cases import IN_MILLIMETRES, OF_SURFACES, Columns, foreground
from evalpipe.tasks.segmentation.distances import Distances, kd_tree
from evalpipe.tasks.segmentation.evidence import PixelCells
from evalpipe.tasks.segmentation.grids import is_same_spacing, shown
from evalpipe.tasks.segmentation.measuring import (
    Case,
    Masks,
    StoredCase,
    measure_case,
    measure_stored,
)
from evalpipe.tasks.segmentation.reading import MapFiles
from evalpipe.tasks.segmentation.regions import Regions


@dataclass
class Counts:
    """One model's cells, with the values that the files store for each, and its case rows."""

    cells: PixelCells
    true_values: Ints
    predicted_values: Ints
    rows: Columns

    def of_case(self, sample: int) -> slice:
        return slice(*np.searchsorted(self.cells.sample, [sample, sample + 1]))

    @property
    def has_both_masks(self) -> Bools:
        found: Bools = (self.rows["truth"] > 0) & (self.rows["predicted"] > 0)
        return found


class Surfaces:
    def __init__(
        self, files: MapFiles, ids: list[str], class_map: ClassMap, regions: Regions | None
    ) -> None:
        self.files, self.ids, self.regions = files, ids, regions
        self.job, self.config = files.job, files.job.config
        self.tolerances = self._tolerances(class_map)
        self.spacings = self._spacings()

    def by_case(self) -> Columns:
        extents = map(np.multiply, self.files.shapes, self.spacings)
        diagonal = np.array([np.linalg.norm(extent) for extent in extents], np.float64)
        stated = self.config.empty_distance_mm
        penalty = diagonal if stated is None else np.full(len(diagonal), stated, np.float64)
        return {"diagonal_mm": diagonal, "penalty_mm": penalty}

    def measure(self, models: dict[Role, Counts]) -> dict[Role, Columns]:
        """For each model, the columns to add to its rows."""
        kd_tree()  # its absence is reported from here, not from a worker
        found = {role: list[Distances]() for role in models}
        for of_models in self._measured(self._cases(models)):
            for role, distances in zip(models, of_models, strict=True):
                found[role] += distances
        return {role: self._columns(models[role], found[role]) for role in models}

    def _columns(self, counts: Counts, found: list[Distances]) -> Columns:
        values = np.full((len(counts.has_both_masks), len(OF_SURFACES)), np.nan)
        has_tolerance = ~np.isnan(self.tolerances[counts.rows["class"]])
        values[has_tolerance, OF_SURFACES.index("nsd")] = 0  # it stays where one mask is empty
        values[counts.has_both_masks] = np.reshape(found, (-1, len(OF_SURFACES)))
        names = IN_MILLIMETRES if self.config.tolerance_mm is None else OF_SURFACES
        return dict(zip(names, values.T, strict=False))

    def _cases(self, models: dict[Role, Counts]) -> dict[int, Case]:
        """Those in which some class has both its masks."""
        masks = [self._masks(counts) for counts in models.values()]
        main, cases = models[PREDICTIONS], {}
        for sample in sorted(set[int]().union(*masks)):
            own = main.of_case(sample)
            is_whole = main.cells.pixels[own].sum() == np.prod(self.files.shapes[sample])
            cases[sample] = Case(
                self.spacings[sample],
                None if is_whole else np.unique(main.true_values[own]).tolist(),
                [of_model.get(sample, []) for of_model in masks],
                self.config.hd95_variant == "pooled",
            )
        return cases

    def _masks(self, counts: Counts) -> dict[int, list[Masks]]:
        cells, both, masks = counts.cells, counts.has_both_masks, dict[int, list[Masks]]()
        for sample, label in zip(
            counts.rows["sample"][both], counts.rows["class"][both], strict=True
        ):
            own, tolerance = counts.of_case(sample), float(self.tolerances[label])
            labels = np.flatnonzero(self.regions.members[:, label]) if self.regions else label
            ours = counts.true_values[own][np.isin(cells.truth[own], labels)]
            theirs = counts.predicted_values[own][np.isin(cells.predicted[own], labels)]
            masks.setdefault(int(sample), []).append(
                Masks(
                    np.unique(ours).tolist(),
                    np.unique(theirs).tolist(),
                    None if np.isnan(tolerance) else tolerance,
                )
            )
        return masks

    def _measured(self, cases: dict[int, Case]) -> Iterator[list[list[Distances]]]:
        files, stage = self.files, "Measuring surfaces"
        if not files.are_all_stored:

            def measure(sample: int) -> list[list[Distances]]:
                maps = [files.decode_again(role, sample) for role in files.names]
                return measure_case(cases[sample], maps)

            yield from self.job.executor.map(measure, list(cases), stage)
            return
        stored = [self._stored(sample, case) for sample, case in cases.items()]
        batches = [stored[span] for span in spans(len(stored), files.at_once)]
        for batch in self.job.executor.distribute(measure_stored, batches, stage):
            yield from batch

    def _stored(self, sample: int, case: Case) -> StoredCase:
        files = self.files
        named = [(files.entries[role], names[sample]) for role, names in files.names.items()]
        return StoredCase(
            case,
            [entry.file(name) for entry, name in named],
            [entry.digests[entry.stored_name(name)] for entry, name in named],
            list(files.readings.values()),
        )

    def _tolerances(self, class_map: ClassMap) -> Floats:
        """By class; NaN where there is none."""
        stated = self.config.tolerance_mm
        classes = self.regions.names if self.regions else class_map.ordered()
        if not isinstance(stated, dict):
            return np.full(len(classes), np.nan if stated is None else stated)
        tolerances, place = np.full(len(classes), np.nan), self.job.loaded.place("tolerance_mm")
        for label, tolerance in stated.items():
            name = label if self.regions else class_map.find(label)
            if name is None or name not in classes:
                raise InputError(place, f"'{label}' is not a class", nearest(label, classes))
            tolerances[classes.index(name)] = tolerance
        if (lacking := np.isnan(tolerances) & foreground(classes)).any():
            names = examples(np.array(classes, object)[lacking])
            raise InputError(place, f"there is no tolerance for {names}", "Give each its own.")
        return tolerances

    def _spacings(self) -> list[Spacing]:
        stated, findings = self.config.spacing, self.job.findings
        spacings, assumed, replaced = [], [], []
        for name, shape, own in zip(self.ids, self.files.shapes, self.files.spacings, strict=True):
            ones = (1.0,) * len(shape)
            if stated is None:
                spacings.append(own or ones)
                if own is None:
                    assumed.append(name)
                continue
            if len(stated) not in (1, len(shape)):
                raise InputError(
                    self.job.loaded.place("spacing"),
                    f"there are {len(stated)} numbers, but '{name}' has the shape {shown(shape)}",
                    "Give one for each axis, in that order.",
                )
            spacings.append(tuple(np.broadcast_to(stated, len(shape)).tolist()))
            if own not in (None, ones) and own and not is_same_spacing(own, spacings[-1]):
                replaced.append(f"{name}: {shown(own)}")
        findings.add("spacing_assumed", len(assumed), cases=examples(assumed))
        findings.add("spacing_replaced", len(replaced), cases=examples(replaced))
        return spacings
