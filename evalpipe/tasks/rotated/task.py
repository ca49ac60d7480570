"""The rotated detection task."""

from evalpipe.init.proposal import ConfigProposal
from evalpipe.metrics.evidence import Tables
from evalpipe.tasks.detection.geometry.rotated import RotatedBoxes
from evalpipe.tasks.detection.task import Detected, ObjectTask
from evalpipe.tasks.rotated.review import review_angles, review_threshold
from evalpipe.tasks.rotated.settings import RotatedSettings
from evalpipe.tasks.spec import Description


class RotatedTask(ObjectTask[RotatedSettings]):
    geometry = RotatedBoxes()
    has_layers = True
    packages = ("shapely",)

    def review(self, scored: Detected) -> None:
        super().review(scored)
        inputs, findings = scored.inputs, scored.job.findings
        formats = {scored.job.store.entries[role].format for role in inputs.written}
        findings.add("gaussian_overlap", not formats.isdisjoint({"yolo", "ultralytics"}))
        for role in scored.models:
            review_angles(inputs, role, findings.about(role))
            if self.protocol.strictly_above:
                review_threshold(inputs.batches[role], self.protocol, findings.about(role))

    def describe(self, scored: Detected) -> Description:
        described = super().describe(scored)
        described.covers += ("angle_unit", "angle_direction")
        return described

    def tables(self, scored: Detected) -> Tables:
        tables, evidence = super().tables(scored), scored.evidence
        for name, rows in (("objects", evidence.objects), ("detections", evidence.detections)):
            tables[name] = tables[name].with_columns(corners=rows["points"].arr.to_list())
        return tables

    @classmethod
    def recognises(cls, proposal: ConfigProposal) -> bool:
        from evalpipe.tasks.detection import guess_points

        return guess_points.holds_rotated_boxes(proposal)

    @classmethod
    def guess(cls, proposal: ConfigProposal, stated: str | None) -> None:
        proposal.guess("task", "rotated_detection", "")
        proposal.guess("protocol", "dota", "the commonest for rotated boxes; or coco")
        super().guess(proposal, "rotated_detection")
        if stated is None:
            proposal.guess("task", "rotated_detection", "the files hold rotated boxes")
