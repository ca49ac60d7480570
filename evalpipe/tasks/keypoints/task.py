"""The keypoints task."""

import polars as pl

from evalpipe.metrics.arrays import Floats
from evalpipe.model.errors import shorten
from evalpipe.model.results import Deviation
from evalpipe.model.roles import TRUTH
from evalpipe.tasks.detection.checks import compare_areas
from evalpipe.tasks.detection.evidence import DetectionEvidence
from evalpipe.tasks.detection.geometry.poses import PERSON_SIGMAS, Poses
from evalpipe.tasks.detection.load import Inputs
from evalpipe.tasks.detection.task import Detected, ObjectTask
from evalpipe.tasks.keypoints.checks import (
    keypoint_names,
    review_class_files,
    review_order,
    review_sigmas,
    review_tolerance,
)
from evalpipe.tasks.keypoints.figures import KeypointErrors
from evalpipe.tasks.keypoints.settings import KeypointSettings
from evalpipe.tasks.spec import Analysis, Description

_STANDARD = {"sigmas": "coco", "keypoint_area": "field"}


class KeypointTask(ObjectTask[KeypointSettings]):
    wording = "keypoints"

    def __init__(self, settings: KeypointSettings) -> None:
        super().__init__(settings)
        self.geometry = self.poses = Poses(settings.sigmas, settings.keypoint_area)

    def _sigmas(self, inputs: Inputs) -> Floats:
        sigmas = self.poses.sigmas(inputs.truth.boxes)
        assert sigmas is not None
        return sigmas

    def review(self, scored: Detected) -> None:
        super().review(scored)
        inputs, findings = scored.inputs, scored.job.findings
        if own := inputs.truth.boxes.sigmas:
            findings.add("sigmas_in_data_yaml", own != self._sigmas(inputs).tolist())
        elif self.settings.sigmas is None:
            review_sigmas(inputs.truth.boxes, findings)
            review_class_files(scored.job.store, findings)
        compare_areas(inputs, scored.evidence.objects.filter(~pl.col("ignore")), findings)
        review_tolerance(scored.evidence.objects, self._sigmas(inputs), findings)
        for role in scored.models:
            review_order(inputs, role, self._sigmas(inputs), findings.about(role))

    def _description(self, inputs: Inputs, evidence: DetectionEvidence) -> Description:
        described, sigmas = super()._description(inputs, evidence), self._sigmas(inputs).tolist()
        shown = [f"{sigma:.12g}" for sigma in sigmas]
        if shown == [f"{sigma:.12g}" for sigma in PERSON_SIGMAS.values()]:
            described.settings["sigmas"] = "coco"
        else:
            described.settings["sigmas"] = ", ".join(shown if len(set(shown)) > 1 else shown[:1])
        described.settings["keypoint_area"] = self.poses.area_rule(inputs.source_rows[TRUTH])
        # Either setting can make any pose match, so the first page must name them.
        for key, standard in _STANDARD.items():
            if (used := described.settings[key]) != standard:
                described.deviations.append(Deviation(key, standard, shorten(used, 120)))
                described.equals_standard = None
        described.judges += tuple(_STANDARD)
        return described

    def analyse(self, scored: Detected, headline: list[str]) -> Analysis:
        found = super().analyse(scored, headline)
        errors = KeypointErrors(scored.evidence, self._sigmas(scored.inputs))
        found.figures += errors.tables(keypoint_names(scored.inputs.truth.boxes))
        found.columns["detections"]["keypoint_errors"] = errors.column()
        return found
