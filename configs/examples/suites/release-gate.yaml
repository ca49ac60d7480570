# yaml-language-server: $schema=../../evalpipe.schema.json
# A release gate: three models, none of which may be worse than the last release's.
protocol: coco
truth: ../data/scenes/truth.json
criteria:  # each applies to the items whose task has its metric
  - {metric: map, min: 0.50}
  - {metric: map, baseline: previous, max_drop: 1%}
  - {metric: accuracy, baseline: previous, max_drop: 1%}
items:
  boxes:
    task: detection
    predictions: ../data/scenes/detections.json
    baselines: {previous: ../data/scenes/detections_baseline.json}
  masks:
    task: instance_segmentation
    predictions: ../data/scenes/instances.json
    baselines: {previous: ../data/scenes/instances_baseline.json}
  digits:
    task: multiclass
    truth: ../data/digits/truth.csv
    predictions: ../data/digits/predictions.csv
    baselines: {previous: ../data/digits/baseline.csv}
report: {title: Release gate}
