"""The arithmetic of the metrics. Nothing here reads a file or a config.

rates.py              precision, recall, F1, Dice, IoU and specificity
ranking.py            ROC AUC and average precision from scores
matching.py           how COCO and PASCAL VOC match detections to objects
average_precision.py  the average precision of detections
operating_points.py   the best threshold for a target
distances.py          Hausdorff and surface distances
bands.py              Boundary IoU
evidence.py           per-sample results: how they are subset, stored and totalled
metric.py             what a metric declares, and a task's catalogue of them
"""

ENTRY_POINT_GROUP = "evalpipe.metrics"  # where other packages offer metrics
