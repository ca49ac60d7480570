"""Pure arithmetic: the evidence of each sample, and the metrics that are computed from it."""

ENTRY_POINT_GROUP = "evalpipe.metrics"  # where other packages offer metrics
