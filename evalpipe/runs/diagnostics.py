"""Files a task's tables and figures under the documented fields of results.json."""

from collections.abc import Iterable

from evalpipe.metrics.confusions import confused_pairs
from evalpipe.model.results.diagnostics import (
    Confusion,
    CurveSet,
    DataTable,
    Diagnostic,
    Diagnostics,
    ErrorBreakdown,
    ErrorKind,
    Mistake,
    ReliabilityBin,
    ThresholdRow,
    WorstImage,
)


def filed(figures: Iterable[Diagnostic]) -> Diagnostics:
    found = Diagnostics()
    for figure in figures:
        if isinstance(figure, Confusion):
            found.confusion = figure
            found.confused_pairs, found.mistaken_for = confused_pairs(figure)
        elif isinstance(figure, CurveSet):
            _file_curves(found, figure)
        else:
            _file_table(found, figure)
    return found


def listed_samples(figures: Iterable[Diagnostic]) -> list[str]:
    """The ids in the tables, in their order."""
    tables = [table for table in figures if isinstance(table, DataTable) and "id" in table.columns]
    return list(dict.fromkeys(row["id"] for table in tables for row in table.records()))


def _file_curves(found: Diagnostics, figure: CurveSet) -> None:
    if figure.class_name is not None:
        found.class_curves[figure.class_name] = figure.curves
    elif figure.baseline is None:
        found.curves = figure.curves
    elif figure.curves:
        found.baseline_curves[figure.baseline] = figure.curves


def _file_table(found: Diagnostics, table: DataTable) -> None:
    rows = table.records()
    match table.name:
        case "mistakes":
            found.mistakes = [Mistake(**row) for row in rows]
        case "reliability":
            found.reliability = [ReliabilityBin(**row) for row in rows]
        case "worst_images":
            found.worst_images = [WorstImage(row.pop("id"), row) for row in rows]
        case "thresholds":
            found.thresholds = [
                ThresholdRow(row.pop("threshold"), row, row.pop("follows_curve", False))
                for row in rows
            ]
        case "errors":
            kinds = {row.pop("kind"): ErrorKind(**row) for row in rows}
            found.errors = ErrorBreakdown(kinds=kinds, **table.details)  # type: ignore[arg-type]
        case _:
            found.exhibits.append(table)
