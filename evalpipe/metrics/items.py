"""What the explorer lists, counts and draws, in one form for every task."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import polars as pl

# Draws one sample from the inputs, which are read again for it. It takes the task's `Scored` and
# the sample, and gives PNGs named truth, predicted or errors to lay over the photograph.
Layers = Callable[[Any, int], dict[str, bytes]]

_NO_CLASS, _NO_NUMBER = pl.lit(None, pl.String), pl.lit(None, pl.Float64)
_DEFAULTS = {
    "truth": _NO_CLASS,
    "predicted": _NO_CLASS,  # while its score is at or above the threshold
    "otherwise": _NO_CLASS,  # what is predicted below the threshold
    "score": _NO_NUMBER,  # null where no threshold can change the item
    "taken": pl.lit(True),  # whether the run's own threshold took it
    "weight": pl.lit(1.0),  # what it adds to the counts; 0 for what is only drawn
    "kind": _NO_CLASS,  # one of the run's kinds of error, or "ignored"
    "confused_with": _NO_CLASS,  # the confusion matrix's class for a side that has none
    "suspicion": _NO_NUMBER,  # higher where the label is likelier to be wrong
    "side": _NO_CLASS,  # whose box it has: "truth" or "predicted"
    **dict.fromkeys(("x", "y", "w", "h"), _NO_NUMBER),
}


@dataclass(frozen=True)
class Items:
    """An item is a sample, an object, a detection or some pixels.

    It is a hit when its truth and its prediction name the same class. Otherwise it is a miss of
    the one and a false alarm of the other.
    """

    rows: pl.DataFrame
    threshold: float | None = None
    positive: str | None = None  # the class whose counts are shown while none is chosen
    layers: Layers | None = None

    @classmethod
    def of(
        cls,
        *frames: pl.DataFrame,
        threshold: float | None = None,
        positive: str | None = None,
        layers: Layers | None = None,
    ) -> "Items":
        """Each frame has `sample`, and whichever of the other columns apply to it."""
        whole = [
            frame.select(
                pl.col("sample").cast(pl.Int64),
                **{name: pl.col(name) if name in frame else v for name, v in _DEFAULTS.items()},
            )
            for frame in frames
        ]
        rows = pl.concat(whole, how="vertical_relaxed").sort("sample", maintain_order=True)
        return cls(rows, threshold, positive, layers)

    def by_sample(self, as_share: bool) -> pl.DataFrame:
        """Each sample's `errors` at the run's own threshold, and its highest `suspicion`."""
        answer = pl.when("taken").then("predicted").otherwise("otherwise")
        errors = (pl.col("weight") * pl.col("truth").ne_missing(answer)).sum()
        return self.rows.group_by("sample").agg(
            pl.col("suspicion").max(),
            errors=(errors / pl.col("weight").sum()).fill_nan(0) if as_share else errors,
        )
