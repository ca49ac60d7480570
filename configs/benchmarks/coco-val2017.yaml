# yaml-language-server: $schema=../evalpipe.schema.json
# Supply `truth` (annotations/instances_val2017.json) and `predictions` (a COCO results file).
# Predictions must use COCO's category ids, or have a `label_map` from the model's 0..79.
# Where pycocotools prints -1, the value here is undefined.
benchmark:
  version: 1
  samples: 5000
  description: COCO 2017 object detection (boxes), validation set
task: detection
protocol: coco
classes: {path: classes/coco.csv, value: value, name: name}  # by category id, 1..90 with gaps
metrics: [
  map, map50, map75, map_small, map_medium, map_large,
  mar1, mar10, mar100, mar_small, mar_medium, mar_large, ap,
]
