"""Findings about single cases, which pooled pixels would not show."""

import numpy as np

from evalpipe.metrics.arrays import ratio, run_starts, totals
from evalpipe.metrics.rates import RATES
from evalpipe.model.errors import examples
from evalpipe.model.findings import Findings
from evalpipe.tasks.segmentation.cases import CaseEvidence, case_rows, foreground
from evalpipe.tasks.segmentation.evidence import PixelEvidence
from evalpipe.tasks.segmentation.regions import Regions

# Pooled Dice hides misses when this share of cases has no overlap, and it reads this much higher.
_MANY_MISSED, _FAR_HIGHER = 0.2, 0.2


def warn_of_hidden_misses(evidence: PixelEvidence | CaseEvidence, findings: Findings) -> None:
    if isinstance(evidence, PixelEvidence):
        if not _may_hide_misses(evidence):
            return
        evidence = CaseEvidence(evidence, evidence.classes, case_rows(evidence), {})
    rows, size = evidence.rows, len(evidence.classes)
    held = totals(rows["class"], rows["truth"] > 0, size)
    missed = totals(rows["class"], (rows["truth"] > 0) & (rows["both"] == 0), size)
    pooled = RATES["dice"].of(evidence.plain)
    by_case = evidence.plain.mean_over_cases("case_dice")
    hidden = (ratio(missed, held) >= _MANY_MISSED) & (pooled - by_case >= _FAR_HIGHER)
    hidden &= evidence.foreground
    if hidden.any():
        worst = int(np.argmax(np.where(hidden, pooled - by_case, 0)))
        findings.add(
            "pooled_dice_hides_misses",
            int(hidden.sum()),
            name=evidence.classes[worst],
            missed=int(missed[worst]),
            cases=int(held[worst]),
            pooled=f"{pooled[worst]:.3f}",
            by_case=f"{by_case[worst]:.3f}",
        )


def _may_hide_misses(cells: PixelEvidence) -> bool:
    """A quick look that spares most runs a sort. The cells are in order of sample and truth."""
    size = len(cells.classes)
    starts = run_starts(cells.sample * (size + 1) + cells.truth)
    held = totals(cells.truth[starts], None, size)[:size]
    hit = totals(cells.truth[cells.truth == cells.predicted], None, size)
    return bool((ratio(held - hit, held) >= _MANY_MISSED).any())


def report_empty_masks(evidence: CaseEvidence, findings: Findings) -> None:
    rows = evidence.rows
    counted = evidence.foreground[rows["class"]]
    for code, side in (("masks_missed", "predicted"), ("masks_without_truth", "truth")):
        empty = np.flatnonzero(counted & (rows[side] == 0))
        names = [
            f"{evidence.ids[int(rows['sample'][at])]}: {evidence.classes[rows['class'][at]]}"
            for at in empty
        ]
        findings.add(code, len(names), cases=examples(names))
    neither = len(evidence) * int(evidence.foreground.sum()) - int(counted.sum())
    findings.add("masks_both_empty", neither)


def warn_of_labels_outside(cells: PixelEvidence, regions: Regions, findings: Findings) -> None:
    outside = cells.plain.occurs & ~regions.members.any(axis=1)
    if not (kept := foreground(cells.classes)).all():
        outside &= kept
    elif outside.any():  # the background has some other name
        outside[np.argmax(cells.plain.support * outside)] = False
    names = np.array(cells.classes, object)[outside]
    findings.add("labels_outside_regions", len(names), labels=examples(names))
