"""What explains a score. A task hands over tables, curves and a confusion matrix.

runs/diagnostics.py files them in `Diagnostics`, where some tables have a field of their own.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

from evalpipe.model.results.parts import Part, about


class Curve(Part):
    """Points of a curve. Long curves are thinned; metrics never come from them."""

    x: Annotated[list[float], about("FPR for `roc`, recall for `pr`, IoU for `ap_by_iou`.")]
    y: Annotated[list[float], about("Recall for `roc`, precision for `pr`, mAP for `ap_by_iou`.")]


Curves = Annotated[dict[str, Curve], about("Curves by kind: roc, pr or ap_by_iou.")]


class Confusion(Part):
    """A confusion matrix as its non-zero cells. Rows are truth."""

    labels: Annotated[list[str], about("The classes. The index past the last means no class.")]
    truth: Annotated[list[int], about("Each cell's row.")]
    predicted: Annotated[list[int], about("Each cell's column.")]
    counts: Annotated[list[int], about("Each cell's count.")]


class ConfusedPair(Part):
    """One class predicted as another."""

    truth: Annotated[str, about("The true class.")]
    predicted: Annotated[str | None, about("The predicted class; null for none.")]
    count: Annotated[int, about("How often.")]
    share: Annotated[float, about("That count divided by the true class's support.")]
    reverse: Annotated[int, about("How often it happened the other way round.")]


class Mistake(Part):
    """A wrong prediction with high confidence."""

    id: Annotated[str, about("The sample's id.")]
    truth: Annotated[str, about("Its true class.")]
    predicted: Annotated[str, about("The predicted class.")]
    score: Annotated[float, about("The model's score; for a binary task, of the positive class.")]


class ReliabilityBin(Part):
    """Samples of about the same confidence."""

    confidence: Annotated[float, about("Their mean predicted probability.")]
    observed: Annotated[float, about("The proportion for which the prediction came true.")]
    samples: Annotated[int, about("How many there are.")]


class ThresholdRow(Part):
    """Counts and rates at one score threshold."""

    threshold: Annotated[float, about("Scores at or above it count as positive.")]
    values: Annotated[dict[str, int | float | None], about("Values by metric name.")]
    follows_curve: Annotated[bool, about("It was added where recall falls steeply.")] = False


class ErrorKind(Part):
    """One of TIDE's six kinds of detection error."""

    count: Annotated[int, about("Detections of this kind, or objects for `missed`.")]
    ap_gain: Annotated[float | None, about("The mAP that fixing only this kind would gain.")]


class ErrorBreakdown(Part):
    """Detection errors over all scores, at one IoU threshold."""

    iou: Annotated[float, about("The IoU that a match needs.")]
    map: Annotated[float | None, about("mAP at that IoU, before any fix.")]
    kinds: Annotated[
        dict[str, ErrorKind], about("class, localisation, both, duplicate, background, missed.")
    ]


class WorstImage(Part):
    """An image with many errors."""

    id: Annotated[str, about("The image's name.")]
    values: Annotated[dict[str, int | float | None], about("Its own values, by metric name.")]


class DataTable(Part):
    """A task's own table, which reports show as a table, a chart or both, and write as CSV."""

    name: Annotated[str, about("Names its caption in the wording, and its CSV file.")]
    topic: Annotated[str, about("The subsection that shows it: an existing one, or its own.")]
    columns: Annotated[list[str], about("Each a metric's name, or a name in the wording.")]
    rows: Annotated[list[list[str | int | float | None]], about("Null where undefined.")]
    chart: Annotated[
        Literal["lines", "bars", "points", "boxes", "scatter", "agreement", "histogram"] | None,
        about(
            "lines: x, then one column per line. bars and points: label, value, and optionally low "
            "and high. boxes: label, minimum, lower quartile, median, upper quartile and maximum. "
            "scatter: x and y. agreement: the same, with the line y = x. histogram: a bin's two "
            "edges and its count."
        ),
    ] = None
    tabulated: Annotated[bool, about("Whether reports print the table too.")] = True
    section: Annotated[Literal["results", "failures"], about("Where a new topic goes.")] = "results"
    axis: Annotated[str | None, about("What the values are, named as a column is.")] = None
    axis_range: Annotated[tuple[float, float] | None, about("Lines are cut off outside it.")] = None
    details: Annotated[
        dict[str, str | int | float | None], about("The values within the caption.")
    ] = {}
    unit: Annotated[
        str | None, about("Of its numbers that are not counts. Empty if it has no name.")
    ] = None
    levels: Annotated[dict[str, float], about("A scatter's horizontal lines, by name.")] = {}

    @classmethod
    def of(cls, name: str, records: Iterable[Mapping[str, Any]], **rest: Any) -> Self:
        """From one mapping per row. It is its own topic unless `rest` names another."""
        rows = list(records)
        columns, topic = list(rows[0]) if rows else [], rest.pop("topic", name)
        return cls(name, topic, columns, [[row[key] for key in columns] for row in rows], **rest)

    def records(self) -> list[dict[str, Any]]:
        return [dict(zip(self.columns, row, strict=True)) for row in self.rows]


@dataclass(frozen=True)
class CurveSet:
    """The curves of the model, of one of its classes or of a baseline, by kind."""

    curves: dict[str, Curve]
    class_name: str | None = None
    baseline: str | None = None


Diagnostic = DataTable | CurveSet | Confusion


class Diagnostics(Part):
    """Why the score is what it is. A task has only the parts that suit it."""

    curves: Curves = {}
    class_curves: Annotated[dict[str, Curves], about("Curves by class.")] = {}
    baseline_curves: Annotated[dict[str, Curves], about("Curves by baseline.")] = {}
    confusion: Annotated[Confusion | None, about("The confusion matrix.")] = None
    confused_pairs: Annotated[list[ConfusedPair], about("The largest confusions.")] = []
    mistaken_for: Annotated[list[ConfusedPair], about("Each class's largest confusion.")] = []
    mistakes: Annotated[list[Mistake], about("The most confident mistakes.")] = []
    reliability: Annotated[list[ReliabilityBin], about("The reliability diagram's bins.")] = []
    thresholds: Annotated[list[ThresholdRow], about("A table over score thresholds.")] = []
    errors: Annotated[ErrorBreakdown | None, about("Detection errors by kind.")] = None
    worst_images: Annotated[list[WorstImage], about("The images with the most errors.")] = []
    exhibits: Annotated[list[DataTable], about("The task's own tables and charts.")] = []
