# yaml-language-server: $schema=../evalpipe.schema.json
# An object detector: COCO truth, COCO results, and the same boxes under three other protocols.
task: detection
protocol: coco
truth: data/scenes/truth.json
predictions: data/scenes/detections.json
compare_protocols: [voc2007, voc2012, imagenet]
score_threshold: 0.5  # for counts, precision, recall and the confusion matrix; never for AP
images: data/scenes/images  # for pictures of the worst scenes

baselines: {one_threshold: data/scenes/detections_baseline.json}
slices: [background]  # a field of the truth's image records

criteria:
  - {metric: map, min: 0.60}
  - {metric: map50, min: 0.70}
  - {metric: ap, class: each, min: 0.40}
  - {metric: map, slice: {background: noisy}, min: 0.55}
  - {metric: map, baseline: one_threshold, min: 0}  # on the difference

declared:
  model: Blur, two thresholds and connected components, each classified by logistic regression
  intended_use: An example of a detection evaluation.
  dataset: >-
    60 synthetic scenes holding 310 digits from UCI's Optical Recognition of Handwritten Digits
    data set (Alpaydin, 1998), with stray strokes and, in half of the scenes, noise.
  labelling: Boxes are computed from where each digit was pasted. Classes are the data set's labels.
  threshold_source: The conventional 0.5, not tuned.
  separation: The classifier was fitted on 1,257 other digits, none of which is in a scene.
  limitations: >-
    The scenes are synthetic, and few digits are large. The scenes, the model's settings and the
    criteria were chosen together to illustrate a report, so this is not an independent test.
report: {title: Digit detector}
