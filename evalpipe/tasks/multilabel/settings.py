"""The config keys of the multi-label task."""

from typing import Annotated

from evalpipe.config.models import Labels, OnlyClasses, OnMissing
from evalpipe.config.operating_points import OperatingTarget
from evalpipe.config.sources import ClassThresholds
from evalpipe.config.tags import ANALYSIS
from evalpipe.config.values import doc
from evalpipe.tasks.rows.settings import RowSettings


class MultilabelSettings(RowSettings):
    source_keys = frozenset({"score_type", "separator", "threshold"})

    threshold: float | None = doc(
        "A label is predicted when score >= threshold. Default: 0.5, and none for raw scores."
    )
    class_thresholds: ClassThresholds | None = doc(
        "A threshold for each class, as {class: threshold} or a file. Other classes take "
        "`threshold` or `score_threshold`."
    )
    operating_points: Annotated[list[OperatingTarget], ANALYSIS] = doc(
        "Targets for which to choose each label's threshold.", []
    )
    unknown: Labels = doc(
        "Values in the truth that mean a label is unknown, such as -1 or `empty`. The sample is "
        "left out for that label only.",
        [],
    )
    only_classes: OnlyClasses = None
    on_missing: OnMissing = "error"
