# yaml-language-server: $schema=../evalpipe.schema.json
# Supply `truth` (annotations/instances_val2017.json) and `predictions` (COCO results, RLE masks).
# Predictions must use COCO's category ids, or have a `label_map` from the model's 0..79.
# Given results with both a box and a mask, pycocotools takes their areas from the boxes, which
# moves AP by size. Compare with it on results that hold only masks.
benchmark:
  version: 1
  samples: 5000
  description: COCO 2017 instance segmentation (masks), validation set
task: instance_segmentation
protocol: coco
classes: {path: classes/coco.csv, value: value, name: name}  # by category id, 1..90 with gaps
metrics: [
  map, map50, map75, map_small, map_medium, map_large,
  mar1, mar10, mar100, mar_small, mar_medium, mar_large, ap,
]
