"""The rows of the simulation. A new one is a population and a line here."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from tests.stats.label_populations import several_labels
from tests.stats.lesions import lesions
from tests.stats.populations import LONG_TAIL, boxes, labels, pixels, scores


@dataclass(frozen=True)
class Case:
    population: Callable
    metric: str
    of_class: str | None = None
    # Judge the difference from a baseline at the true value, with the model this far below it.
    margin: float | None = None
    also: tuple[tuple[str, str | None], ...] = ()  # (metric, class) to judge on the same trials
    sizes: tuple[int, ...] = (10, 30, 300)
    values: tuple[float, ...] = (0.8, 0.95, 0.99)
    groupings: tuple[bool, ...] = (False, True)
    endless: int = 50_000  # the positives that stand in for an endless test set
    # AP of boxes reads high on small sets, so its truth is its mean over test sets of the size.
    truth_is_mean: bool = False
    draws: int = 25
    lower_is_better: bool = False  # the limit is then a `max`

    @property
    def judged(self):
        return [(self.metric, self.of_class), *self.also]


_detection = partial(Case, metric="map", endless=20_000, truth_is_mean=True)
_long_tail = partial(boxes, shares=LONG_TAIL, objects_an_image=4)

CASES = {
    "counts": Case(
        partial(scores, negatives=1), "recall", also=(("specificity", None), ("f1", None))
    ),
    "AUC": Case(scores, "roc_auc"),
    "AUC, spread": Case(partial(scores, spread=2), "roc_auc"),
    "AUC, balanced": Case(
        partial(scores, negatives=1),
        "roc_auc",
        sizes=(30, 100, 300),
        values=(0.6, 0.7, 0.8),
        groupings=(False,),
    ),
    "AP": Case(scores, "average_precision"),
    "mAP": _detection(boxes, also=(("ap", "0"),)),
    "mean IoU": Case(pixels, "miou", also=(("iou", "0"),)),
    "Dice by case": Case(lesions, "mean_case_dice", endless=200_000),
    "HD95": Case(lesions, "mean_hd95", values=(20, 5, 2), endless=200_000, lower_is_better=True),
    "four classes": Case(
        labels, "f1", "0", also=(("precision", "0"), ("f1_macro", None)), endless=20_000
    ),
    "multi-label counts": Case(
        several_labels,
        "f1_macro",
        also=(("f1_micro", None), ("subset_accuracy", None)),
        endless=20_000,
    ),
    "multi-label scores": Case(
        several_labels,
        "roc_auc_macro",
        also=(("roc_auc_micro", None), ("average_precision_macro", None)),
        endless=20_000,
    ),
    "multi-label loss": Case(
        several_labels,
        "hamming_loss",
        values=(0.2, 0.05, 0.01),
        endless=20_000,
        lower_is_better=True,
    ),
    "recall difference": Case(partial(scores, negatives=1), "recall", margin=0.05),
    "recall difference, nested": Case(
        partial(scores, negatives=1, shared=1), "recall", margin=0.02
    ),
    "AUC difference": Case(partial(scores, negatives=3, shared=0.8), "roc_auc", margin=0.02),
    "IoU difference": Case(pixels, "miou", also=(("iou", "0"),), margin=0.02, sizes=(10, 30)),
    "long tail": _detection(_long_tail, sizes=(200,), values=(0.4,), groupings=(False,), draws=50),
    "long tail difference": _detection(
        _long_tail, margin=0, sizes=(200,), values=(0.4,), groupings=(False,), draws=50
    ),
}
