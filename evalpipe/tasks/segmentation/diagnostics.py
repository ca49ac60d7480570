"""The worst images or cases, and the spread of each metric over the cases."""

import numpy as np
import polars as pl

from evalpipe.metrics.arrays import ratio, totals
from evalpipe.model.results.diagnostics import DataTable
from evalpipe.tasks.segmentation.cases import CaseEvidence, case_rows
from evalpipe.tasks.segmentation.evidence import PixelEvidence

_TOPIC = "cases"
_CHARTED = ("case_dice", "hd95")
_QUARTILES = ["least", "lower_quartile", "median", "upper_quartile", "most"]

Row = list[str | int | float | None]


def worst_images(cells: PixelEvidence, most: int) -> DataTable:
    """By each image's own mean IoU, and then its pixel accuracy."""
    rows = case_rows(cells)
    iou = rows["both"] / (rows["truth"] + rows["predicted"] - rows["both"])
    iou_sum, classes, right, pixels = (
        totals(rows["sample"], values, len(cells))
        for values in (iou, None, rows["both"], rows["truth"])
    )
    values = {"miou": ratio(iou_sum, classes), "pixel_accuracy": ratio(right, pixels)}
    ranked = (
        pl.DataFrame({"id": cells.ids, **values})
        .filter(pl.col("miou") < 1)
        .fill_nan(None)
        .sort("miou", "pixel_accuracy", "id")
    )
    return DataTable.of("worst_images", ranked.head(most).to_dicts())


def worst_cases(evidence: CaseEvidence, most: int) -> DataTable:
    """By each case's mean Dice over the classes that it holds."""
    values = {f"mean_{name}": v for name, v in evidence.values.items() if name != "hd"}
    ranked = (
        pl.DataFrame({"sample": evidence.rows["sample"], **values})
        .filter(evidence.foreground[evidence.rows["class"]])
        .group_by("sample")
        .agg(pl.all().mean().round(12))  # Polars sums in any order
        .filter(pl.col("mean_case_dice") < 1)
        .sort("mean_case_dice", "sample")
    )
    rows = ranked.head(most).to_dicts()
    return DataTable.of("worst_images", ({"id": evidence.ids[r.pop("sample")], **r} for r in rows))


def case_tables(evidence: CaseEvidence) -> list[DataTable]:
    spreads = {name: _spread(evidence, name) for name in evidence.values}
    medians = {name: {row[0]: row[3] for row in rows} for name, rows in spreads.items()}
    return [
        _empty_masks(evidence),
        *(
            DataTable(
                f"{name}_spread", _TOPIC, ["class", *_QUARTILES], rows, "boxes", False, axis=name
            )
            for name, rows in spreads.items()
            if name in _CHARTED
        ),
        DataTable(
            "case_medians",
            _TOPIC,
            ["class", *medians],
            [[label, *(own[label] for own in medians.values())] for label in medians["case_dice"]],
        ),
    ]


def _spread(evidence: CaseEvidence, name: str) -> list[Row]:
    rows: list[Row] = []
    for label in np.flatnonzero(evidence.foreground):
        if len(values := evidence.values[name][evidence.rows["class"] == label]):
            quartiles = np.percentile(values, [0, 25, 50, 75, 100]).tolist()
            rows.append([evidence.classes[label], *quartiles])
    return rows


def _empty_masks(evidence: CaseEvidence) -> DataTable:
    rows, size = evidence.rows, len(evidence.classes)
    kinds = ~evidence.has_one_mask, rows["predicted"] == 0, rows["truth"] == 0
    counts = np.array([totals(rows["class"], kind, size) for kind in kinds], np.int64)
    counts = np.vstack([counts, len(evidence) - counts.sum(axis=0)])
    return DataTable(
        "empty_masks",
        _TOPIC,
        ["class", "both_masks", "truth_only", "prediction_only", "neither_mask"],
        [
            [evidence.classes[label], *counts[:, label].tolist()]
            for label in np.flatnonzero(evidence.foreground)
        ],
    )
