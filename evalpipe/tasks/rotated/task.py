"""The rotated detection task."""

from evalpipe.tasks.detection.evidence import DetectionEvidence
from evalpipe.tasks.detection.geometry.rotated import RotatedBoxes
from evalpipe.tasks.detection.load import Inputs
from evalpipe.tasks.detection.task import Detected, ObjectTask
from evalpipe.tasks.rotated.checks import review_angles, review_threshold
from evalpipe.tasks.rotated.settings import RotatedSettings
from evalpipe.tasks.spec import Analysis, Description


class RotatedTask(ObjectTask[RotatedSettings]):
    geometry = RotatedBoxes()
    packages = ("shapely",)

    def review(self, scored: Detected) -> None:
        super().review(scored)
        inputs, findings = scored.inputs, scored.job.findings
        formats = {scored.job.store.entries[role].format for role in inputs.source_rows}
        findings.add("gaussian_overlap", not formats.isdisjoint({"yolo", "ultralytics"}))
        for role in scored.models:
            review_angles(inputs, role, findings.about(role))
            if self.protocol.strictly_above:
                review_threshold(inputs.scenes[role], self.protocol, findings.about(role))

    def _description(self, inputs: Inputs, evidence: DetectionEvidence) -> Description:
        described = super()._description(inputs, evidence)
        described.covers += ("angle_unit", "angle_direction")
        return described

    def analyse(self, scored: Detected, headline: list[str]) -> Analysis:
        found, evidence = super().analyse(scored, headline), scored.evidence
        for name, rows in (("objects", evidence.objects), ("detections", evidence.detections)):
            found.columns[name]["corners"] = rows["points"].arr.to_list()
        return found
