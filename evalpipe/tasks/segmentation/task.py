"""The segmentation task."""

from functools import partial

import numpy as np
from msgspec.structs import replace

from evalpipe.config.loading import LoadedConfig
from evalpipe.data.checks.independence import check_independence
from evalpipe.data.checks.too_good import check_copy
from evalpipe.data.job import Job
from evalpipe.data.photos import find_photos
from evalpipe.metrics.arrays import Floats, ratio, totals
from evalpipe.metrics.confusions import confusion_matrix
from evalpipe.metrics.counts import review_classes
from evalpipe.metrics.evidence import Stored
from evalpipe.metrics.metric import Catalogue
from evalpipe.model.digests import short_digest
from evalpipe.model.items import Items
from evalpipe.model.results import Accounting
from evalpipe.model.results.diagnostics import Diagnostic
from evalpipe.model.results.view import View
from evalpipe.model.roles import PREDICTIONS, Role
from evalpipe.tasks.batches import Accumulator
from evalpipe.tasks.segmentation import case_review
from evalpipe.tasks.segmentation.batches import MapAccumulator
from evalpipe.tasks.segmentation.case_method import describe_cases
from evalpipe.tasks.segmentation.cases import CaseEvidence
from evalpipe.tasks.segmentation.damage import review_maps
from evalpipe.tasks.segmentation.diagnostics import case_tables, worst_cases, worst_images
from evalpipe.tasks.segmentation.evidence import PixelEvidence
from evalpipe.tasks.segmentation.grids import shown
from evalpipe.tasks.segmentation.items import pixel_items
from evalpipe.tasks.segmentation.load import LabelMaps
from evalpipe.tasks.segmentation.metrics import case_catalogue, segmentation_catalogue
from evalpipe.tasks.segmentation.misplaced import check_placement
from evalpipe.tasks.segmentation.settings import SegmentationSettings
from evalpipe.tasks.spec import Analysis, Description, Pictures, Scored, Task

MOST_WORST_IMAGES = 10
MOST_PICTURES = 4
_POOLED = {"dice", "mean_dice", "iou", "miou"}

Either = PixelEvidence | CaseEvidence
Segmented = Scored[LabelMaps, Either]


class SegmentationTask(Task[SegmentationSettings, LabelMaps, Either]):
    evidence_types = (CaseEvidence, PixelEvidence)
    packages = ("kornia-rs", "pillow", "tifffile")

    def load(self, job: Job[SegmentationSettings]) -> Segmented:
        inputs = LabelMaps(job)
        models: dict[Role, Either] = {
            role: batch if isinstance(batch, CaseEvidence) else PixelEvidence.of(batch)
            for role, batch in inputs.batches.items()
        }
        wording = "volumes" if inputs.files.are_volumes else "segmentation"
        return Scored(
            job,
            models,
            self._accounting(inputs, _cells(models[PREDICTIONS])),
            inputs.columns,
            inputs,
            self._description(models[PREDICTIONS]),
            View(wording, "pixels", None, "by_class"),
            inputs.class_map,
        )

    def accumulator(self, loaded: LoadedConfig) -> Accumulator:
        return MapAccumulator(loaded)

    def catalogue(self, evidence: Either) -> Catalogue:
        if isinstance(evidence, CaseEvidence):
            return case_catalogue(evidence)
        return segmentation_catalogue()

    def _accounting(self, inputs: LabelMaps, cells: PixelEvidence) -> Accounting:
        read = inputs.pixels_read
        kept, others = int(cells.support.sum()), inputs.pixels_of_other_classes
        pixels = {
            "pixels_read": read,
            "pixels_ignored": read - kept - others,
            "pixels_scored": kept,
        }
        unanswered = "no_class" if self.settings.only_classes else "ignore"
        pixels[f"pixels_predicted_as_{unanswered}"] = _unanswered(cells)
        if others:
            pixels["pixels_of_other_classes"] = others
        accounting = inputs.paired.samples.accounting(**pixels)
        return replace(accounting, unit="case") if inputs.files.are_volumes else accounting

    def review(self, scored: Segmented) -> None:
        evidence, findings = _cells(scored.evidence), scored.job.findings
        for role, model in scored.models.items():
            about, cells = findings.about(role), _cells(model)
            check_copy(scored.job, role, cells.truth == cells.predicted)
            check_placement(scored.inputs, role, cells, about)
            review_classes(model.plain, about)
            if not self.settings.only_classes:  # whose own note tells of these
                about.add("predicted_ignore", _unanswered(cells))
        read = scored.inputs.pixels_read
        kept = int(evidence.support.sum()) + scored.inputs.pixels_of_other_classes
        if read > kept:
            vanished = np.count_nonzero(evidence.support) < 2 or 2 * kept < read
            findings.add(
                "pixels_ignored", read - kept, share=f"{1 - kept / read:.1%}", minor=not vanished
            )
        classes = evidence.classes
        if "255" in classes and len(classes) > 2 and "254" not in classes:
            findings.add("void_as_class", minor=evidence.plain.predicted[classes.index("255")] > 0)
        review_maps(scored.inputs, evidence, findings)
        self._review_cases(scored)
        if scored.inputs.columns.tables:
            check_independence(scored.job, scored.inputs.columns, _foreground_iou(evidence))

    def _review_cases(self, scored: Segmented) -> None:
        config, inputs, findings = self.settings, scored.inputs, scored.job.findings
        is_by_case = isinstance(scored.evidence, CaseEvidence)
        judged = {criterion.metric for criterion in config.criteria}
        if not is_by_case or (judged & _POOLED and not judged & {"case_dice", "mean_case_dice"}):
            case_review.warn_of_hidden_misses(scored.evidence, findings)
        for role, model in scored.models.items():
            if isinstance(model, CaseEvidence):
                case_review.report_empty_masks(model, findings.about(role))
                if inputs.regions:
                    about = findings.about(role)
                    case_review.warn_of_labels_outside(model.cells, inputs.regions, about)
        has_spacing = config.spacing is not None or any(inputs.files.spacings)
        if inputs.files.are_volumes and not has_spacing and not inputs.has_distances:
            findings.add("volumes_without_spacing", shape=shown(inputs.files.shapes[0]))

    def _description(self, evidence: Either) -> Description:
        config = self.settings
        settings = {"ignore": ",".join(config.ignore) or "none", "on_missing": config.on_missing}
        if config.only_classes:
            settings["only_classes"] = ",".join(evidence.classes)
        if config.image_list:  # of the images, since their order in the list moves no number
            settings["image_list"] = short_digest(sorted(evidence.ids))
        if isinstance(evidence, CaseEvidence):
            return describe_cases(config, evidence, settings)
        return Description(settings)

    def analyse(self, scored: Segmented, headline: list[str]) -> Analysis:
        evidence, cells, found = scored.evidence, _cells(scored.evidence), list[Diagnostic]()
        if scored.inputs.regions is None:  # regions overlap, so one is not taken for another
            found += [confusion_matrix(cells.classes, cells.truth, cells.predicted, cells.pixels)]
        if isinstance(evidence, CaseEvidence):
            found += [worst_cases(evidence, MOST_WORST_IMAGES), *case_tables(evidence)]
        else:
            found += [worst_images(cells, MOST_WORST_IMAGES)]
        return Analysis(found, partial(_pictures, scored.inputs))

    def items(self, stored: Stored) -> Items:
        return pixel_items(stored)


def _pictures(inputs: LabelMaps, ids: list[str]) -> Pictures:
    from evalpipe.tasks.segmentation.pictures import draw_sample

    if not inputs.files.can_decode_again:
        return {}
    photos, pictures = find_photos(inputs.job, ids[:MOST_PICTURES]), {}
    for name in ids[:MOST_PICTURES]:
        index, panels = draw_sample(inputs, inputs.paired.ids.index(name), photos.get(name))
        pictures[name + index] = panels
    return pictures


def _cells(evidence: Either) -> PixelEvidence:
    return evidence.cells if isinstance(evidence, CaseEvidence) else evidence


def _foreground_iou(cells: PixelEvidence) -> Floats:
    """Of each image, over all classes but the commonest."""
    background, is_right = cells.support.argmax(), cells.truth == cells.predicted
    pixels = cells.pixels * ~(is_right & (cells.truth == background))
    common, union = (totals(cells.sample, p, len(cells)) for p in (pixels * is_right, pixels))
    return np.asarray(ratio(common, union))


def _unanswered(cells: PixelEvidence) -> int:
    """The pixels of a class that were predicted as no class."""
    return int(cells.pixels[cells.predicted == len(cells.classes)].sum())
