"""What the explorer lists, counts and draws, in one form for every task."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from evalpipe.model.roles import Role

OBJECT_SLICE = "slice.object."  # columns that start so are kept, and become filters

_NO_TEXT, _NO_NUMBER = pl.lit(None, pl.String), pl.lit(None, pl.Float64)
_DEFAULTS = {
    "truth": _NO_TEXT,
    "predicted": _NO_TEXT,  # while its score is at or above the threshold
    "otherwise": _NO_TEXT,  # what is predicted below the threshold
    "score": _NO_NUMBER,  # null where no threshold can change the item
    "taken": pl.lit(True),  # whether its score meets the run's own threshold
    "weight": pl.lit(1.0),  # what it adds to the counts; 0 for what is only drawn
    "kind": _NO_TEXT,  # the kind of error that it is when it is wrong, or "ignored"
    "suspicion": _NO_NUMBER,  # higher where the label is likelier to be wrong
    # For objects, which are one item in the truth and another in the prediction.
    "side": _NO_TEXT,  # "truth" or "predicted"
    "confused_with": _NO_TEXT,  # the class of the other side in the confusion matrix
    "partner": pl.lit(None, pl.Int64),  # the true object that a prediction found or confused
    "source": pl.lit(None, pl.Int64),  # what the task needs to find its shape in the inputs
    **dict.fromkeys(("x", "y", "w", "h"), _NO_NUMBER),
    # For tasks without classes. A higher `error` is worse.
    **dict.fromkeys(("true_value", "value", "error"), _NO_NUMBER),
}
ANSWER = pl.when("taken").then("predicted").otherwise("otherwise")  # at the run's own threshold


@dataclass(frozen=True)
class Shape:
    path: str  # SVG path data, in the image's coordinates
    filled: bool = True  # False for a frame around an object, which should stay visible
    dots: str | None = None  # keypoints, as a path of lines with no length
    box: Sequence[float] | None = None  # x, y, width and height, for an item that has none
    centre: Sequence[float] | None = None  # where a region's name goes


@dataclass(frozen=True)
class Drawing:
    """One sample: for each model, a shape or None for each of its items."""

    shapes: Mapping[Role, Sequence[Shape | None]]
    frame: Sequence[float] | None = None  # width and height, if the evidence does not have them
    ignored: Shape | None = None  # the pixels that are not scored
    plane: str | None = None  # of a volume, as an index such as `[:, :, 12]`


# Takes the task's `Scored` (the inputs are read again for it), a sample, and each model's items.
Draw = Callable[[Any, int, Mapping[Role, pl.DataFrame]], Drawing]


@dataclass(frozen=True)
class Items:
    """An item is a sample, a label, an object, a detection, or the pixels of one confusion.

    It is a true positive when its truth and its prediction name the same class. Otherwise it is a
    false negative of the one and a false positive of the other.
    """

    rows: pl.DataFrame  # in order of sample; `partner` is relative to the row's own position
    threshold: float | None = None
    class_thresholds: bool = False  # whether some classes have a threshold of their own
    has_decisions: bool = True  # False for scores without any threshold
    lowest_threshold: float | None = None  # below it, the run did not store every score
    positive: str | None = None  # the class whose counts are shown while none is chosen
    draw: Draw | None = None  # plain boxes need none

    @classmethod
    def of(cls, *frames: pl.DataFrame, **fields: Any) -> "Items":
        """Each frame has `sample`, and whichever of the other columns apply to it.

        In the frames, `partner` is a position in the first frame.
        """
        whole = [
            frame.select(
                pl.col("sample").cast(pl.Int64),
                *(name for name in frame.columns if name.startswith(OBJECT_SLICE)),
                **{name: pl.col(name) if name in frame else v for name, v in _DEFAULTS.items()},
            )
            for frame in frames
        ]
        rows = pl.concat(whole, how="diagonal_relaxed").with_row_index("before")
        rows = rows.sort("sample", maintain_order=True)
        offset = pl.col("before").arg_sort().cast(pl.Int64).gather("partner") - pl.int_range(
            pl.len()
        )
        return cls(rows.with_columns(partner=offset).drop("before"), **fields)

    def worst_samples_of(self, name: str, most: int) -> list[int]:
        """Those with the most false negatives and false positives of a class."""
        is_error = pl.col("truth").eq_missing(name) != ANSWER.eq_missing(name)
        errors = self.rows.filter(is_error, pl.col("weight") > 0)
        totals = errors.group_by("sample").agg(pl.col("weight").sum())
        ranked = totals.sort("weight", "sample", descending=[True, False])
        return ranked["sample"].head(most).to_list()

    def by_sample(self) -> pl.DataFrame:
        """Each sample's `errors` at the run's own threshold, and its highest `suspicion`."""
        is_wrong = pl.col("truth").ne_missing(ANSWER) & self.has_decisions
        errors = pl.coalesce("error", pl.col("weight") * is_wrong)
        return self.rows.group_by("sample").agg(pl.col("suspicion").max(), errors=errors.sum())


def with_partners(
    truth: pl.DataFrame, predicted: pl.DataFrame, near: Sequence[str]
) -> pl.DataFrame:
    """Gives `predicted` its `partner`: the object that it `found` (by `source`), or confused.

    The evidence does not say which object a confusion is with. Among those of the same two classes
    in a sample, it is taken to be the closest in the columns `near`.
    """
    objects, predicted = truth.with_row_index("partner"), predicted.with_row_index("own")
    hits = predicted.join(
        objects, left_on=["sample", "truth", "found"], right_on=["sample", "truth", "source"]
    )
    confusions = (
        predicted.join(
            objects,
            left_on=["sample", "confused_with", "predicted"],
            right_on=["sample", "truth", "confused_with"],
        )
        .sort(sum((pl.col(c) - pl.col(f"{c}_right")).abs() for c in near), "own", "partner")
        .unique("own", keep="first", maintain_order=True)
        .unique("partner", keep="first")
    )
    pairs = pl.concat(frame.select("own", "partner") for frame in (hits, confusions))
    return predicted.join(pairs.unique("own"), "own", "left", maintain_order="left")
