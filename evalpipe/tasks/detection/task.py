"""The detection and instance segmentation tasks."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

from evalpipe.config.loading import LoadedConfig
from evalpipe.data.job import Job
from evalpipe.data.photos import photo_folder
from evalpipe.metrics.evidence import Tables
from evalpipe.metrics.items import Items
from evalpipe.metrics.metric import Catalogue
from evalpipe.model.digests import short_digest
from evalpipe.model.errors import shorten
from evalpipe.model.results import Accounting, Deviation, OperatingPoint, ProtocolResult
from evalpipe.model.results.diagnostics import Diagnostics
from evalpipe.model.results.view import View
from evalpipe.model.roles import PREDICTIONS, TRUTH, Role
from evalpipe.model.wording import exact
from evalpipe.tasks.detection.bridge import bridge
from evalpipe.tasks.detection.diagnostics import Diagnosis
from evalpipe.tasks.detection.evidence import DetectionEvidence
from evalpipe.tasks.detection.federation import HIERARCHY, IMAGE_LABELS
from evalpipe.tasks.detection.feed import ObjectFeed
from evalpipe.tasks.detection.geometry import Geometry
from evalpipe.tasks.detection.geometry.boxes import Boxes
from evalpipe.tasks.detection.geometry.masks import Masks
from evalpipe.tasks.detection.items import object_items
from evalpipe.tasks.detection.load import Inputs
from evalpipe.tasks.detection.metrics import detection_catalogue
from evalpipe.tasks.detection.operating_points import (
    Aim,
    operating_point,
    warn_of_unmet,
    with_operating_points,
)
from evalpipe.tasks.detection.protocols import PROTOCOLS, Protocol, adjusted, thresholds_text
from evalpipe.tasks.detection.review import review_model, review_truth
from evalpipe.tasks.detection.scene import Scene
from evalpipe.tasks.detection.settings import DetectionSettings, InstanceSettings, ObjectSettings
from evalpipe.tasks.spec import Description, Feed, Pictures, Scored, Task

S = TypeVar("S", bound=ObjectSettings)
Detected = Scored[Inputs, DetectionEvidence]


class ObjectTask(Task[S, Inputs, DetectionEvidence]):
    """Finding objects of any geometry."""

    view = View("detection", "boxes", "pr", "pairs")
    main_metric = "map"
    guesser = "evalpipe.tasks.detection.guess"
    geometry: Geometry
    _diagnosis: Diagnosis | None = None

    @cached_property
    def protocol(self) -> Protocol:
        config = self.settings
        rules = adjusted(config.protocol_name, config.iou_thresholds, config.max_detections)
        return replace(rules, group_weight=config.group_weight)

    def load(self, job: Job[S]) -> Inputs:
        return Inputs(job, self.geometry)

    def feed(self, loaded: LoadedConfig) -> Feed:
        return ObjectFeed(self.geometry.shape)

    def evidence(self, batch: Scene) -> DetectionEvidence:
        return batch.evidence(self.protocol)

    def catalogue(self, evidence: DetectionEvidence) -> Catalogue:
        return with_operating_points(detection_catalogue(evidence.protocol), self.aims)

    @cached_property
    def aims(self) -> list[Aim]:
        aims = (Aim(*point.target) for point in self.settings.operating_points)
        return list({aim.name: aim for aim in aims}.values())

    def operating_points(self, evidence: DetectionEvidence) -> list[OperatingPoint]:
        return [operating_point(evidence, aim) for aim in self.aims]

    def restore(
        self, tables: Tables, classes: list[str], parameters: Mapping[str, Any]
    ) -> DetectionEvidence:
        threshold = parameters.get("score_threshold")
        evidence = DetectionEvidence.from_tables(tables, classes, self.protocol, threshold)
        return replace(evidence, class_thresholds=parameters.get("class_thresholds", {}))

    def review(self, scored: Detected) -> None:
        review_truth(scored.inputs, scored.evidence, scored.job.findings)
        for role, evidence in scored.models.items():
            review_model(scored.inputs, role, evidence, scored.job.findings.about(role))
        for aim in self.aims:
            warn_of_unmet(scored.evidence, aim, scored.job.findings)

    def describe(self, scored: Detected) -> Description:
        name, protocol, evidence = self.settings.protocol_name, self.protocol, scored.evidence
        official, used = (
            {"iou": thresholds_text(rules.thresholds), "max_detections": str(rules.cap or "none")}
            for rules in (PROTOCOLS[name], protocol)
        )
        described = Description(
            {"protocol": name, **used},
            covers=("box_format", "normalized"),
            deviations=[Deviation(k, official[k], used[k]) for k in used if used[k] != official[k]],
            judges=tuple(used),
            follows_protocol=True,
        )
        if protocol.group_weight != PROTOCOLS[name].group_weight:
            described.settings["group_of_weight"] = str(protocol.group_weight)
            described.deviations.append(
                Deviation("group_of_weight", "1", str(protocol.group_weight))
            )
        class_map = scored.inputs.class_map
        if class_map.left_out(class_map.names):
            chosen = described.settings["only_classes"] = ", ".join(evidence.classes)
            described.deviations.append(Deviation("only_classes", "-", shorten(chosen, 120)))
        only_iou_deviates = [deviation.setting for deviation in described.deviations] == ["iou"]
        if only_iou_deviates and len(PROTOCOLS[name].thresholds) > 1:
            described.equals_standard = {"0.5": "map50", "0.75": "map75"}.get(used["iou"])
        settings, written = described.settings, scored.inputs.written
        if evidence.score_threshold is not None:
            described.parameters["score_threshold"] = evidence.score_threshold
            settings["score_threshold"] = exact(evidence.score_threshold)
            settings["counts_iou"] = f"{protocol.thresholds[protocol.reference]:.12g}"
        if by_class := dict(evidence.class_thresholds):
            described.parameters["class_thresholds"] = by_class
            settings["class_thresholds"] = f"{len(by_class)}{short_digest(by_class)}"
        settings |= self.geometry.describe(written[TRUTH], written[PREDICTIONS])
        if self.settings.image_list:  # of the images, since their order moves no number
            settings["image_list"] = short_digest(sorted(evidence.ids))
        for role in (IMAGE_LABELS, HIERARCHY):
            if entry := scored.job.store.entries.get(role):
                settings[role.key] = f"#{entry.sha256[:8]}"
        if self.settings.blacklist:
            settings["blacklist"] = f"#{scored.job.store.entries[Role('blacklist')].sha256[:8]}"
            if name != "imagenet":
                described.deviations.append(Deviation("blacklist", "-", settings["blacklist"]))
        return described

    def account(self, scored: Detected) -> Accounting:
        inputs, evidence = scored.inputs, scored.evidence
        model, detections = inputs.models[PREDICTIONS], inputs.batches[PREDICTIONS].detections
        kept, admission = len(evidence), inputs.batches[PREDICTIONS].admission(self.protocol)
        copied = {"objects_copied": inputs.federation.copies} if inputs.federation.copies else {}
        dropped = {}
        if admission.kept is not None:
            dropped["detections_unusable"] = admission.unusable
            dropped["detections_unverified"] = admission.unverified
        within_cap = int(evidence.within_cap.sum())
        counts = {
            "images_without_objects": kept - evidence.objects["sample"].n_unique(),
            "objects_read": len(inputs.truth.boxes.rows),
            **copied,
            "objects_left_out": inputs.truth.left_out,
            "objects_ignored": int(evidence.ignored[:, 0].sum()),
            "objects_scored": int(evidence.support.sum()),
            "detections_read": len(model.boxes.rows),
            "detections_left_out": model.left_out,
            "detections_over_cap": len(detections) - within_cap - sum(dropped.values()),
            **dropped,
            "detections_scored": within_cap,
        }
        return inputs.images.samples.accounting(kept - detections["sample"].n_unique(), **counts)

    def protocols(self, scored: Detected) -> dict[str, ProtocolResult]:
        scene, names = scored.inputs.batches[PREDICTIONS], self.settings.other_protocols
        return {name: bridge(scene, scored.evidence, PROTOCOLS[name]) for name in names}

    def _diagnosed(self, scored: Detected) -> Diagnosis:
        """The record and the tables both need it."""
        if self._diagnosis is None or self._diagnosis.evidence is not scored.evidence:
            self._diagnosis = Diagnosis(scored.inputs.batches[PREDICTIONS], scored.evidence)
        return self._diagnosis

    def diagnose(self, scored: Detected) -> Diagnostics:
        return self._diagnosed(scored).record(scored.baselines)

    def tables(self, scored: Detected) -> Tables:
        tables, rows = scored.evidence.tables(), scored.inputs.truth.boxes.rows
        for name, columns in self._diagnosed(scored).columns().items():
            tables[name] = tables[name].with_columns(**columns)
        if scored.inputs.sizes is not None:
            sizes = scored.inputs.sizes.select("width", "height")
            tables["samples"] = tables["samples"].hstack(sizes)
        if "id" in rows:
            own_ids = rows["id"].gather(scored.evidence.objects["row"])
            tables["objects"] = tables["objects"].with_columns(annotation_id=own_ids)
        return tables

    def pictures(self, scored: Detected, diagnostics: Diagnostics) -> Pictures:
        if photo_folder(scored.job) is None:
            return {}
        from evalpipe.tasks.detection.pictures import draw_worst

        names = [image.id for image in diagnostics.worst_images]
        return draw_worst(scored.inputs, scored.evidence, names)

    def items(self, tables: Tables, classes: list[str], parameters: Mapping[str, Any]) -> Items:
        is_one_threshold = "class_thresholds" not in parameters
        return object_items(tables, parameters.get("score_threshold") if is_one_threshold else None)

    def layers(self, scored: Detected, sample: int) -> dict[str, bytes]:
        from evalpipe.tasks.detection.pictures import draw_layers

        return draw_layers(scored.inputs, scored.evidence, sample)


class DetectionTask(ObjectTask[DetectionSettings]):
    geometry = Boxes()


class InstanceTask(ObjectTask[InstanceSettings]):
    geometry = Masks()
    has_layers = True
    packages = ("pycocotools",)

    def describe(self, scored: Detected) -> Description:
        described = super().describe(scored)
        return described.by_boundary_iou() if self.settings.boundary else described
