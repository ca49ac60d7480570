"""Where the hits lie among the detections, so that no weighting matches boxes again."""

import numpy as np
import polars as pl

from evalpipe.metrics.arrays import Bools, running
from evalpipe.metrics.matching import HIT, IGNORED, Matches


class BandPlan:
    """For one size band, the positions that any weighting needs. A segment is threshold × class.

    A detection counts when its own area is in the band. The exceptions are few, and are kept
    apart: a hit from outside the band counts, and a detection on an ignored object does not.
    """

    def __init__(
        self,
        detections: pl.DataFrame,
        objects: pl.DataFrame,
        matches: Matches,
        inside: Bools,
        band: int,
        classes: int,
    ) -> None:
        """`objects` are those that count in the band, and `inside` marks its detections."""
        sample, label = (detections[name].to_numpy() for name in ("sample", "label"))
        candidates = matches.candidates
        outcomes = np.ascontiguousarray(matches.outcomes[:, band, :].T)
        inside, is_hit = np.ascontiguousarray(inside), outcomes == HIT
        counted_before = running(inside)
        class_starts = np.searchsorted(label, np.arange(classes))

        hit_cells = np.flatnonzero(is_hit)
        threshold = np.repeat(np.arange(len(outcomes)), np.count_nonzero(is_hit, axis=1))
        hits = candidates[hit_cells - threshold * len(candidates)]
        self.hit_sample = sample[hits]
        self.hit_rank = detections["rank"].to_numpy()[hits]
        self.segment = threshold * classes + label[hits]
        self.counted_sample = sample.compress(inside)
        self.counted_upto = counted_before[hits + 1]
        self.counted_start = np.tile(counted_before[class_starts], len(outcomes))

        change = (is_hit & ~inside[candidates]).astype(np.int8)
        change -= (outcomes == IGNORED) & inside[candidates]
        changed = np.flatnonzero(change != 0)
        row_starts = np.arange(len(outcomes))[:, None] * len(candidates)
        self.change = change.ravel()[changed]
        self.change_sample = sample[candidates[changed % max(len(candidates), 1)]]
        self.change_upto = np.searchsorted(changed, hit_cells, "right")
        self.change_start = np.searchsorted(
            changed, (row_starts + np.searchsorted(candidates, class_starts)).ravel()
        )

        self.object_sample, self.object_label = (
            objects["sample"].to_numpy(),
            objects["label"].to_numpy(),
        )
