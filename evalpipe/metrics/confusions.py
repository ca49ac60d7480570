"""A sparse confusion matrix, and the pairs in it that matter most."""

from collections.abc import Sequence

import polars as pl

from evalpipe.metrics.arrays import Array
from evalpipe.model.results.diagnostics import ConfusedPair, Confusion

MOST_PAIRS = 20


def confusion_matrix(
    classes: Sequence[str], truth: Array, predicted: Array, counts: Array | int = 1
) -> Confusion:
    """The index past the last class stands for no class: background, or the ignore value."""
    cells = (
        pl.DataFrame({"truth": truth, "predicted": predicted})
        .with_columns(count=pl.lit(counts, pl.Int64))
        .group_by("truth", "predicted")
        .agg(pl.col("count").sum())
        .sort("truth", "predicted")
    )
    return Confusion(list(classes), *(column.to_list() for column in cells))


def confused_pairs(matrix: Confusion) -> tuple[list[ConfusedPair], list[ConfusedPair]]:
    """The largest confusions between two classes, and each class's own largest."""
    columns = {"truth": matrix.truth, "predicted": matrix.predicted, "count": matrix.counts}
    cells, classes = pl.DataFrame(columns, dict.fromkeys(columns, pl.Int64)), matrix.labels
    mirrored = cells.select(truth="predicted", predicted="truth", reverse="count")
    wrong = (
        cells.with_columns(support=pl.col("count").sum().over("truth"))
        .filter(pl.col("truth") != pl.col("predicted"), pl.col("truth") < len(classes))
        .join(mirrored, on=["truth", "predicted"], how="left")
        .sort("count", "truth", "predicted", descending=[True, False, False])
    )
    names = [*classes, None]

    def pairs(frame: pl.DataFrame) -> list[ConfusedPair]:
        return [
            ConfusedPair(classes[row], names[column], count, count / support, reverse or 0)
            for row, column, count, support, reverse in frame.iter_rows()
        ]

    between_classes = wrong.filter(pl.col("predicted") < len(classes))
    largest_of_each = wrong.unique("truth", keep="first", maintain_order=True).sort("truth")
    return pairs(between_classes.head(MOST_PAIRS)), pairs(largest_of_each)
