"""The panoptic task."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from evalpipe.config.loading import LoadedConfig
from evalpipe.data.checks.independence import check_independence
from evalpipe.data.checks.too_good import check_copy
from evalpipe.data.job import Job
from evalpipe.data.photos import find_photos
from evalpipe.metrics.arrays import ratio, totals
from evalpipe.metrics.confusions import with_confusions
from evalpipe.metrics.counts import review_classes
from evalpipe.metrics.evidence import Tables
from evalpipe.metrics.items import Items
from evalpipe.metrics.metric import Catalogue
from evalpipe.model.digests import short_digest
from evalpipe.model.results import Accounting
from evalpipe.model.results.diagnostics import Diagnostics, WorstImage
from evalpipe.model.results.view import View
from evalpipe.model.roles import PREDICTIONS, TRUTH
from evalpipe.tasks.panoptic.evidence import PanopticEvidence
from evalpipe.tasks.panoptic.feed import SegmentFeed
from evalpipe.tasks.panoptic.load import Segments
from evalpipe.tasks.panoptic.metrics import panoptic_catalogue
from evalpipe.tasks.panoptic.settings import PanopticSettings
from evalpipe.tasks.spec import Description, Feed, Pictures, Scored, Task

MOST_WORST_IMAGES = 10
MOST_PICTURES = 4
Matched = Scored[Segments, PanopticEvidence]
_OUTCOME = pl.col("outcome")


class PanopticTask(Task[PanopticSettings, Segments, PanopticEvidence]):
    view = View("panoptic", "boxes", None, "pairs")
    main_metric = "pq"
    has_layers = True
    packages = ("kornia-rs", "pillow")
    guesser = "evalpipe.tasks.panoptic.guess"

    def load(self, job: Job[PanopticSettings]) -> Segments:
        return Segments(job)

    def feed(self, loaded: LoadedConfig) -> Feed:
        return SegmentFeed()

    def evidence(self, batch: PanopticEvidence) -> PanopticEvidence:
        """The search for a better numbering needs the matches, so `load` has made them."""
        return batch

    def catalogue(self, evidence: PanopticEvidence) -> Catalogue:
        return panoptic_catalogue()

    def restore(
        self, tables: Tables, classes: list[str], parameters: Mapping[str, Any]
    ) -> PanopticEvidence:
        return PanopticEvidence.from_tables(tables, classes)

    def account(self, scored: Matched) -> Accounting:
        inputs, tally = scored.inputs, scored.evidence.plain
        counts = {"pixels_read": inputs.pixels_read, "pixels_ignored": inputs.void_pixels}
        for role, word, ignored, kept in (
            (TRUTH, "objects", "crowd", tally.support),
            (PREDICTIONS, "detections", "ignored", tally.called),
        ):
            read = len(inputs.paired.sets[role].rows)
            counts |= {
                f"{word}_read": read,
                f"{word}_left_out": read - len(inputs.sides[role].rows),
                f"{word}_ignored": len(scored.evidence.segments.filter(outcome=ignored)),
                f"{word}_scored": int(kept.sum()),
            }
        return inputs.paired.samples.accounting(**counts)

    def review(self, scored: Matched) -> None:
        evidence = scored.evidence
        counted = evidence.by_outcome["tp"].sample, evidence.presence("truth")[0]
        recall = ratio(*(totals(samples, None, len(evidence)) for samples in counted))
        check_independence(scored.job, scored.inputs.columns, recall)
        for role, model in scored.models.items():
            if not any(len(model.by_outcome[outcome].sample) for outcome in ("fp", "fn")):
                check_copy(scored.job, role, model.ious == 1)
            tally, findings = model.plain, scored.job.findings.about(role)
            review_classes(tally, findings)
            if tally.support.any() and tally.called.any() and not tally.tp.any():
                findings.add("nothing_matched")

    def describe(self, scored: Matched) -> Description:
        described = Description({"on_missing": self.settings.on_missing})
        if self.settings.image_list:  # of the images, since their order moves no number
            described.settings["image_list"] = short_digest(sorted(scored.evidence.ids))
        return described.by_boundary_iou() if self.settings.boundary else described

    def diagnose(self, scored: Matched) -> Diagnostics:
        evidence = scored.evidence
        cells = _answers(evidence.segments, "label").fill_null(len(evidence.classes))
        found = with_confusions(
            evidence.classes, cells["truth"].to_numpy(), cells["predicted"].to_numpy()
        )
        worst = (
            evidence.segments.group_by("sample")
            .agg(**{outcome: _OUTCOME.eq(outcome).sum() for outcome in ("tp", "fp", "fn")})
            .filter(pl.col("fp") + pl.col("fn") > 0)
            .sort(pl.col("fp") + pl.col("fn"), "sample", descending=[True, False])
            .head(MOST_WORST_IMAGES)
        )
        found.worst_images = [
            WorstImage(evidence.ids[row.pop("sample")], row) for row in worst.to_dicts()
        ]
        return found

    def pictures(self, scored: Matched, diagnostics: Diagnostics) -> Pictures:
        names = [image.id for image in diagnostics.worst_images[:MOST_PICTURES]]
        photos, ids = find_photos(scored.job, names), scored.evidence.ids.to_list()
        return {name: _drawn(scored, ids.index(name), photos.get(name)) for name in names}

    def items(self, tables: Tables, classes: list[str], parameters: Mapping[str, Any]) -> Items:
        return Items.of(_answers(tables["segments"], "class"))

    def layers(self, scored: Matched, sample: int) -> dict[str, bytes]:
        return _drawn(scored, sample, None)


def _answers(segments: pl.DataFrame, label: str) -> pl.DataFrame:
    """Each scored segment's true and predicted class. A confusion is one row, not two."""
    is_lone_false = _OUTCOME.eq("fp") & pl.col("confused_with").is_null()
    return segments.filter(_OUTCOME.is_in(["tp", "fn"]) | is_lone_false).select(
        "sample",
        truth=pl.when(_OUTCOME.ne("fp")).then(label),
        predicted=pl.when(_OUTCOME.eq("fn")).then("confused_with").otherwise(label),
    )


def _drawn(scored: Matched, sample: int, photo: Any) -> dict[str, bytes]:
    from evalpipe.tasks.panoptic.pictures import draw_segments

    truth, model = (scored.inputs.paired.decode_again(r, sample) for r in (TRUTH, PREDICTIONS))
    return draw_segments(truth, model, scored.evidence.segments.filter(sample=sample), photo)
