"""The rows of the simulation. A new one is a population and a line here."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from tests.stats.label_populations import several_labels
from tests.stats.lesions import lesions
from tests.stats.measurements import latencies
from tests.stats.populations import LONG_TAIL, Design, boxes, labels, pixels, scores


@dataclass(frozen=True)
class Case:
    population: Callable
    metric: str
    of_class: str | None = None
    # Judge the difference from a baseline at the true value, with the model this far below it.
    margin: float | None = None
    also: tuple[tuple[str, str | None], ...] = ()  # (metric, class) to judge on the same trials
    values: tuple[float, ...] = (0.8, 0.95)
    designs: tuple[Design, ...] = ()  # in place of the usual three
    trials: int = 1000
    endless: int = 50_000  # the positives that stand in for an endless test set
    # AP of boxes reads high on small sets, so its truth is its mean over test sets of the size.
    truth_is_mean: bool = False
    resamples: int = 1000
    lower_is_better: bool = False  # the limit is then a `max`

    @property
    def judged(self):
        return [(self.metric, self.of_class), *self.also]


_detection = partial(Case, metric="map", endless=20_000, truth_is_mean=True, trials=300)
_long_tail = partial(boxes, shares=LONG_TAIL, objects_an_image=4)

CASES = {
    "binary": Case(partial(scores, negatives=1), "recall", also=(("f1", None),)),
    "AUC": Case(scores, "roc_auc"),
    "AUC, spread": Case(partial(scores, spread=2), "roc_auc"),
    "AP": Case(scores, "average_precision"),
    "four classes": Case(labels, "f1_macro", endless=20_000, trials=500),
    "multi-label": Case(
        several_labels,
        "f1_macro",
        also=(("roc_auc_macro", None), ("average_precision_macro", None)),
        endless=20_000,
        trials=300,
    ),
    "mAP": _detection(boxes, also=(("ap", "0"),)),
    "long tail": _detection(_long_tail, values=(0.4,), designs=(Design(200),)),
    "mean IoU": Case(pixels, "miou", trials=500),
    "Dice by case": Case(lesions, "mean_case_dice", endless=200_000, trials=500),
    "HD95": Case(
        lesions, "mean_hd95", values=(20, 5), endless=200_000, trials=500, lower_is_better=True
    ),
    "latency": Case(
        latencies, "mean", also=(("p95", None),), values=(20,), endless=10**6, lower_is_better=True
    ),
    "recall difference": Case(partial(scores, negatives=1), "recall", margin=0.05),
    "AUC difference": Case(partial(scores, negatives=3, shared=0.8), "roc_auc", margin=0.02),
}
