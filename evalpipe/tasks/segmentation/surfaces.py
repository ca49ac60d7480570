"""Measures surface distances in a second pass over the label maps, once the classes are known."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from evalpipe.data.class_map import ClassMap
from evalpipe.io.formats.label_maps import LabelMap, Spacing
from evalpipe.metrics.arrays import Array, Bools, Floats, Ints
from evalpipe.metrics.distances import Distances, kd_tree, surface_distances
from evalpipe.model.errors import InputError, examples, nearest
from evalpipe.model.roles import PREDICTIONS, Role
from evalpipe.tasks.maps.pairs import Side
from evalpipe.tasks.segmentation.cases import IN_MILLIMETRES, OF_SURFACES, Columns, foreground
from evalpipe.tasks.segmentation.counting import with_empty_maps
from evalpipe.tasks.segmentation.evidence import PixelCells
from evalpipe.tasks.segmentation.grids import aligned, is_same_spacing, shown
from evalpipe.tasks.segmentation.reading import MapFiles
from evalpipe.tasks.segmentation.regions import Regions

_MOST_COMPARISONS = 16  # past this many values, a table is quicker


class Masks(NamedTuple):
    """The stored values that make up one class in a case."""

    truth: list[int]
    predicted: list[int]
    tolerance: float | None


class Case(NamedTuple):
    spacing: Spacing
    scored: list[int] | None  # the truth's values that count; None when all do
    masks: list[list[Masks]]  # for each model
    pooled_hd95: bool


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
        """Return, for each model, the columns to add to its rows."""
        kd_tree()  # its absence is reported from here, not from a worker
        found = {role: list[Distances]() for role in models}
        files, cases = self.files, self._cases(models)
        are_volumes = files.are_volumes or files.are_nifti
        for of_models in files.pairs.map_again(
            _measure_case, cases, "Measuring surfaces", are_volumes
        ):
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
        """Return the cases in which some class has both a true and a predicted mask."""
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

    def _tolerances(self, class_map: ClassMap) -> Floats:
        """Return each class's tolerance, or NaN where it has none."""
        stated = self.config.tolerance_mm
        classes = self.regions.names if self.regions else class_map.ordered()
        if not isinstance(stated, dict):
            return np.full(len(classes), np.nan if stated is None else stated)
        tolerances, place = np.full(len(classes), np.nan), self.job.loaded.place("tolerance_mm")
        for label, tolerance in stated.items():
            name = label if self.regions else class_map.find(label)
            if name is None or name not in classes:
                raise InputError(
                    place, f"'{label}' is not a class", nearest(label, classes), "unknown_class"
                )
            tolerances[classes.index(name)] = tolerance
        if (lacking := np.isnan(tolerances) & foreground(classes)).any():
            names = examples(np.array(classes, object)[lacking])
            raise InputError(
                place,
                f"there is no tolerance for {names}",
                "Give every foreground class a tolerance.",
                "missing_setting",
            )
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
                    "Give one number per axis, in the order of that shape.",
                    "invalid_setting",
                )
            spacings.append(tuple(np.broadcast_to(stated, len(shape)).tolist()))
            if own not in (None, ones) and own and not is_same_spacing(own, spacings[-1]):
                replaced.append(f"{name}: {shown(own)}")
        findings.add("spacing_assumed", len(assumed), cases=examples(assumed))
        findings.add("spacing_replaced", len(replaced), cases=examples(replaced))
        return spacings


def _measure_case(sides: list[Side[LabelMap] | None], case: Case) -> list[list[Distances]]:
    """Measure each class of each model. This runs on workers."""
    maps = [side.label_map for side in with_empty_maps(sides)]
    truth, *models = (maps[0].pixels, *(aligned(maps[0], own).pixels for own in maps[1:]))
    scored = None if case.scored is None else _mask(truth, case.scored)

    def measure(predicted: Array, masks: Masks) -> Distances:
        ours, theirs = _mask(truth, masks.truth), _mask(predicted, masks.predicted)
        if scored is not None:
            theirs &= scored
        return surface_distances(ours, theirs, case.spacing, masks.tolerance, case.pooled_hd95)

    return [
        [measure(pixels, masks) for masks in own]
        for pixels, own in zip(models, case.masks, strict=True)
    ]


def _mask(pixels: Array, values: list[int]) -> Bools:
    if len(values) > _MOST_COMPARISONS:
        return np.isin(pixels, values)
    mask: Bools = pixels == values[0]
    for value in values[1:]:
        mask |= pixels == value
    return mask
