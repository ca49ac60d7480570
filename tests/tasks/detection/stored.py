"""Reads a run folder's evidence back, as `compare` does."""

from types import SimpleNamespace

import polars as pl

from evalpipe.metrics.evidence import Stored
from evalpipe.tasks.detection.evidence import DetectionEvidence
from evalpipe.tasks.detection.metrics import detection_catalogue


def tables_of(done):
    return {path.stem: pl.read_parquet(path) for path in done.folder.glob("evidence/*.parquet")}


def evidence_of(done):
    name = done.results["method"]["settings"]["protocol"]
    config = SimpleNamespace(
        protocol_name=name, iou_thresholds=None, max_detections=None, group_weight=1
    )
    stored = Stored(
        tables_of(done), list(done.results["classes"]), {"score_threshold": 0.5}, config
    )
    return DetectionEvidence.from_stored(stored)


def restored(done, name):
    evidence = evidence_of(done)
    return detection_catalogue(evidence.protocol).select([name])[0].compute(evidence.plain)
