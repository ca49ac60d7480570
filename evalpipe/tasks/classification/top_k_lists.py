"""Why a metric is undefined for top-k lists."""

from dataclasses import replace

from evalpipe.metrics.metric import Metric
from evalpipe.tasks.classification.evidence import ClassTally


def with_reason_for_lists(metric: Metric[ClassTally]) -> Metric[ClassTally]:
    def why(tally: ClassTally, index: int) -> str:
        code = metric.why_undefined(tally, index)
        return "lists_too_short" if code == "no_scores" and tally.evidence.ranks_known else code

    return replace(metric, undefined=why)
