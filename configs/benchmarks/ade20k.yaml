# yaml-language-server: $schema=../evalpipe.schema.json
# Supply `truth` (ADEChallengeData2016/annotations/validation) and `predictions` (PNG label maps of
# 1..150, at the truth's size). Predictions of 0..149 need `label_offset: 1`.
# The official kit averages IoU over all 150 classes, so a class with no truth and no prediction
# counts as 0. Here it is left out of the mean. The two agree whenever every class occurs.
benchmark:
  version: 1
  samples: 2000
  description: ADE20K scene parsing (SceneParse150), validation set
task: segmentation
classes: {path: classes/ade20k.csv, value: value, name: name}
ignore: 0  # unlabelled
metrics: [miou, pixel_accuracy, mean_class_accuracy, iou]
