"""How far each keypoint lies from the truth, in the poses that were matched."""

import numpy as np
import polars as pl

from evalpipe.io.formats.boxes.points import as_column
from evalpipe.metrics.arrays import Floats
from evalpipe.metrics.matching import HIT
from evalpipe.model.results.diagnostics import DataTable
from evalpipe.tasks.detection.evidence import DetectionEvidence
from evalpipe.tasks.detection.geometry.poses import Similarity

_SPREAD = (0.05, 0.25, 0.5, 0.75, 0.95)
_COLUMNS = ["keypoint", "sigma", "keypoints_compared", "mean_error", "median_error", "similarity"]


class KeypointErrors:
    """The errors of the true positives, at any score. NaN where a keypoint is unlabelled."""

    def __init__(self, evidence: DetectionEvidence, sigmas: Floats) -> None:
        self.evidence, self.sigmas = evidence, sigmas
        self.hits = np.flatnonzero(evidence.outcome == HIT)
        partners = evidence.partner[self.hits]
        similarity = Similarity(evidence.objects, evidence.detections, sigmas)
        squared = similarity.squared_distances(self.hits, partners)
        squared[~similarity.labelled[partners]] = np.nan
        self.pixels, self.terms = np.sqrt(squared), similarity.terms(squared, partners)

    def column(self) -> pl.Series:
        """For each detection, its keypoints' errors in pixels; null unless it is a match."""
        lists = (
            as_column("errors", self.pixels).arr.to_list().list.eval(pl.element().fill_nan(None))
        )
        position = np.full(len(self.evidence.detections), -1)
        position[self.hits] = np.arange(len(self.hits))
        return lists.gather(pl.Series(position).replace(-1, None))

    def tables(self, names: list[str]) -> list[DataTable]:
        table: list[list[str | int | float | None]] = []
        spread: list[list[str | int | float | None]] = []
        for k, name in enumerate(names):
            compared = ~np.isnan(self.pixels[:, k])
            pixels, terms = self.pixels[compared, k], self.terms[compared, k]
            values: list[float | None] = [None, None, None]
            if len(pixels):
                values = [float(pixels.mean()), float(np.median(pixels)), float(terms.mean())]
                spread.append([name, *np.quantile(pixels, _SPREAD).tolist()])
            table.append([name, float(self.sigmas[k]), len(pixels), *values])
        if not spread:
            return []
        protocol = self.evidence.protocol
        details: dict[str, str | int | float | None] = {
            "poses": len(self.hits),
            "oks": f"{protocol.thresholds[protocol.reference]:.12g}",
        }
        heads = ["keypoint", "percentile_5", "percentile_25", "median_error"]
        heads += ["percentile_75", "percentile_95"]
        return [
            DataTable("keypoint_errors", "keypoints", _COLUMNS, table, details=details),
            DataTable(
                "keypoint_spread", "keypoints", heads, spread, "boxes", False, axis="keypoint_error"
            ),
        ]
